"""The layers that networks are made of. Each takes a batch of rows."""

import math
from collections.abc import Sequence
from itertools import pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.kernels.operations import ACTIVATIONS, convolve, dense, head

_HIDDEN_GAIN = math.sqrt(2)
_SAME_SIZE = (3, 1, 1)
_HEADS = 4
_ABSENT = -1e8


class Dense(eqx.Module):
    """A dense layer is x W + b, with W drawn at a standard deviation of gain / sqrt(inputs)."""

    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, "outputs"]

    def __init__(self, inputs: int, outputs: int, key: PRNGKeyArray, gain: float = _HIDDEN_GAIN) -> None:
        self.weight = jax.random.normal(key, (inputs, outputs)) * gain / math.sqrt(inputs)
        self.bias = jnp.zeros(outputs)

    def __call__(
        self, x: Float[Array, "N inputs"], activation: str | None = None
    ) -> Float[Array, "N outputs"]:
        return dense(x, self.weight, self.bias, activation)


class Head(eqx.Module):
    """A head is a dense layer with few outputs, whose weights are kept transposed."""

    weight: Float[Array, "outputs inputs"]
    bias: Float[Array, "outputs"]

    def __init__(self, inputs: int, outputs: int, key: PRNGKeyArray, gain: float) -> None:
        layer = Dense(inputs, outputs, key, gain)
        self.weight, self.bias = layer.weight.T, layer.bias

    def __call__(self, x: Float[Array, "N inputs"]) -> Float[Array, "N outputs"]:
        return head(x, self.weight, self.bias)


class SquareHead(eqx.Module):
    """All squares share a linear map from their features to the logits of the actions that start there.

    Its input is each square's features in turn, and then features of the whole, which every square sees. In
    the trunk `pieces`, the pieces take the place of the squares.
    """

    local: Head
    whole: Float[Array, "moves _"]
    squares: int = eqx.field(static=True)

    def __init__(
        self, inputs: int, outputs: int, squares: int, channels: int, key: PRNGKeyArray, gain: float
    ) -> None:
        self.local = Head(channels, outputs // squares, key, gain)
        self.whole, self.squares = jnp.zeros((outputs // squares, inputs - squares * channels)), squares

    def __call__(self, x: Float[Array, "N inputs"]) -> Float[Array, "N outputs"]:
        moves, channels = self.local.weight.shape
        split = self.squares * channels
        logits = self.local(x[:, :split].reshape(-1, channels)).reshape(len(x), self.squares, moves)
        return (logits + jnp.einsum("ni,oi->no", x[:, split:], self.whole)[:, None]).reshape(len(x), -1)


class MLP(eqx.Module):
    """Each dense layer is followed by the activation."""

    layers: tuple[Dense, ...]
    activation: str = eqx.field(static=True)

    def __init__(self, widths: Sequence[int], activation: str, key: PRNGKeyArray) -> None:
        sizes = pairwise(widths)
        self.layers = tuple(Dense(*pair, jax.random.fold_in(key, i)) for i, pair in enumerate(sizes))
        self.activation = activation

    def __call__(self, x: Float[Array, "N inputs"]) -> Float[Array, "N outputs"]:
        for layer in self.layers:
            x = layer(x, self.activation)
        return x

    def beside(self, shared: Float[Array, "G _"], x: Float[Array, "G*L _"]) -> Float[Array, "G*L outputs"]:
        """Apply the layers to each row of `x` after its game's `shared`, which is multiplied only once."""
        lanes, split = len(x) // len(shared), shared.shape[1]
        if lanes == 1 or not self.layers:
            return self(jnp.concatenate([jnp.repeat(shared, lanes, axis=0), x], axis=1))
        first, *others = self.layers
        common = dense(shared, first.weight[:split], first.bias, None)
        own = dense(x, first.weight[split:], jnp.zeros_like(first.bias), None)
        x = ACTIVATIONS[self.activation](own + jnp.repeat(common, lanes, axis=0))
        for layer in others:
            x = layer(x, self.activation)
        return x


class Conv(eqx.Module):
    """A convolution has zero padding, and keeps its weights as a dense layer over a patch."""

    dense: Dense
    kernel: tuple[int, int, int] = eqx.field(static=True)
    """Its side, stride and padding."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        key: PRNGKeyArray,
        kernel: tuple[int, int, int] = _SAME_SIZE,
        gain: float = _HIDDEN_GAIN,
    ) -> None:
        self.dense, self.kernel = Dense(kernel[0] ** 2 * inputs, outputs, key, gain), kernel

    @property
    def weights(self) -> Float[Array, "side side inputs outputs"]:
        return self.dense.weight.reshape(self.kernel[0], self.kernel[0], -1, len(self.dense.bias))

    def __call__(
        self, x: Float[Array, "N height width inputs"], activation: str | None = None
    ) -> Float[Array, "N _ _ outputs"]:
        return convolve(x, self.weights, self.dense.bias, *self.kernel[1:], activation)


class Attention(eqx.Module):
    """Pooling by multi-head attention (Lee et al. 2019) sums up a set of rows, whatever their order.

    Dense layers read each row beside a context, so a row can be judged by how it relates to the observer.
    Each head takes a mean of its share of the features, weighted by its own softmax over the rows that are
    present. Means cannot count, so the share of the rows that are present follows them.
    """

    mlp: MLP
    scores: Head

    def __init__(self, inputs: int, width: int, activation: str, key: PRNGKeyArray) -> None:
        """`inputs` counts the context and one row."""
        mlp_key, scores_key = jax.random.split(key)
        width = _HEADS * math.ceil(width / _HEADS)
        self.mlp = MLP((inputs, width, width), activation, mlp_key)
        self.scores = Head(width, _HEADS, scores_key, gain=1.0)

    @property
    def width(self) -> int:
        return self.scores.weight.shape[1] + 1

    def __call__(
        self, rows: Float[Array, "N R _"], present: Bool[Array, "N R"], context: Float[Array, "N _"]
    ) -> Float[Array, "N width"]:
        count, most, _ = rows.shape
        features = self.mlp.beside(context, rows.reshape(count * most, -1))
        scores = jnp.where(present[..., None], self.scores(features).reshape(count, most, _HEADS), _ABSENT)
        weights = jax.nn.softmax(scores, axis=1) * present[..., None]
        means = (weights[..., None] * features.reshape(count, most, _HEADS, -1)).sum(axis=1)
        return jnp.hstack([means.reshape(count, -1), present.mean(axis=1, keepdims=True)])


class GRU(eqx.Module):
    """The gated recurrent unit (Cho et al. 2014) is split so that its inputs' half can run outside a loop."""

    inputs: Dense
    recurrent: Dense

    def __init__(self, inputs: int, width: int, key: PRNGKeyArray) -> None:
        first, second = jax.random.split(key)
        self.inputs = Dense(inputs, 3 * width, first, gain=1.0)
        self.recurrent = Dense(width, 3 * width, second, gain=1.0)

    def advance(self, drive: Float[Array, "N 3*M"], memory: Float[Array, "N M"]) -> Float[Array, "N M"]:
        """Return the next memory, given `self.inputs(x)`."""
        reset_x, keep_x, new_x = jnp.split(drive, 3, axis=-1)
        reset_h, keep_h, new_h = jnp.split(self.recurrent(memory), 3, axis=-1)
        keep = jax.nn.sigmoid(keep_x + keep_h)
        return keep * memory + (1 - keep) * jnp.tanh(new_x + jax.nn.sigmoid(reset_x + reset_h) * new_h)


class Normaliser(eqx.Module):
    """The inputs' running mean and variance are saved with the weights, but get no gradient."""

    mean: Float[Array, "D"]
    variance: Float[Array, "D"]
    count: Float[Array, ""]

    @classmethod
    def fresh(cls, size: int) -> "Normaliser":
        return cls(jnp.zeros(size), jnp.ones(size), jnp.zeros(()))

    def __call__(self, x: Float[Array, "N D"]) -> Float[Array, "N D"]:
        mean, variance = jax.lax.stop_gradient((self.mean, self.variance))
        return jnp.clip((x - mean[None]) * jax.lax.rsqrt(variance + 1e-8)[None], -5.0, 5.0)

    def including(self, x: Float[Array, "N D"], counted: Bool[Array, "N"]) -> "Normaliser":
        """Return the statistics of everything seen so far and the counted rows (Chan et al. 1979)."""
        added = counted.sum()
        weight = counted[:, None] / jnp.maximum(added, 1)
        x = jnp.where(counted[:, None], x, 0.0)
        mean = (weight * x).sum(axis=0)
        variance = (weight * (x - mean[None]) ** 2).sum(axis=0)
        share, shift = added / jnp.maximum(self.count + added, 1), mean - self.mean
        merged = (1 - share) * self.variance + share * variance + share * (1 - share) * shift**2
        return Normaliser(self.mean + share * shift, merged, self.count + added)
