"""A trunk turns rows of encoded observations into rows of features."""

import math
from itertools import pairwise, starmap
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sparring import plugins, user_code
from sparring.games import spaces
from sparring.kernels.operations import ACTIVATIONS
from sparring.policies.layers import MLP, Attention, Conv, Dense, Head, SquareHead
from sparring.policies.pieces import PieceTrunk
from sparring.policies.settings import NetworkSettings, image_shape, images


class Tower(eqx.Module):
    """A tower is the convolutions over one image. In a residual one, each leads into a block of two more."""

    stages: tuple[tuple[Conv, ...], ...]
    image: spaces.Box = eqx.field(static=True)
    activation: str = eqx.field(static=True)
    width: int = eqx.field(static=True)

    def __init__(self, image: spaces.Box, settings: NetworkSettings, key: PRNGKeyArray) -> None:
        shape, stages = image_shape(image), []
        for index, (kernel, result) in enumerate(settings.convolutions(image)):
            keys, channels = jax.random.split(jax.random.fold_in(key, index), 3), result[2]
            stage = [Conv(shape[2], channels, keys[0], kernel)]
            if settings.trunk == "residual":
                stage += [Conv(channels, channels, keys[1]), Conv(channels, channels, keys[2], gain=0.1)]
            stages.append(tuple(stage))
            shape = result
        self.stages, self.image, self.activation = tuple(stages), image, settings.activation
        self.width = math.prod(shape)

    def __call__(self, flat: Float[Array, "N _"]) -> Float[Array, "N width"]:
        x = _channels_last(self.image, flat)
        for entry, *block in self.stages:
            x = entry(x, self.activation)
            if block:
                x = ACTIVATIONS[self.activation](x + block[1](block[0](x, self.activation)))
        return x.reshape(-1, self.width)


class Towers(eqx.Module):
    """Each image goes through a tower, if the trunk has convolutions, and each set through attention.

    The rest passes as it is. What is neither a set nor a box with three axes is also the attention's context.
    """

    towers: tuple[Tower, ...]
    attention: tuple[Attention, ...]
    space: spaces.Space = eqx.field(static=True)
    width: int = eqx.field(static=True)

    def __init__(
        self, space: spaces.Space, inputs: int, settings: NetworkSettings, key: PRNGKeyArray
    ) -> None:
        read = images(space) if settings.trunk in ("conv", "residual") else []
        self.towers = tuple(
            Tower(image, settings, jax.random.fold_in(key, i)) for i, image in enumerate(read)
        )
        sets = spaces.sets(space)
        context = inputs - sum(box.size for box in (*sets, *spaces.volumes(space)))
        self.attention = tuple(
            Attention(
                context + box.shape[1], settings.attention, settings.activation, jax.random.fold_in(key, i)
            )
            for i, box in enumerate(sets, len(read))
        )
        made = sum(each.width for each in self.towers) + sum(each.width for each in self.attention)
        self.space, self.width = space, inputs - sum(box.size for box in (*read, *sets)) + made

    def __call__(self, x: Float[Array, "N D"]) -> Float[Array, "N width"]:
        if not (self.towers or self.attention):
            return x
        parts, rest = list(spaces.split(self.space, x)), x[:, self.space.size :]
        context = [part for leaf, part in parts if not (spaces.sets(leaf) or spaces.volumes(leaf))]
        towers, attention = iter(self.towers), iter(self.attention)

        def read(leaf: spaces.Leaf, part: Float[Array, "N _"]) -> Float[Array, "N _"]:
            if spaces.sets(leaf):
                rows = part.reshape(-1, *leaf.shape)
                return next(attention)(rows, jnp.abs(rows).max(axis=2) > 0, jnp.hstack([*context, rest]))
            return next(towers)(part) if self.towers and images(leaf) else part

        return jnp.concatenate([*starmap(read, parts), rest], axis=1)


class TowerTrunk(eqx.Module):
    """Dense layers read the towers' features and the rest of the observation."""

    towers: Towers
    mlp: MLP

    def __init__(
        self, space: spaces.Space, inputs: int, settings: NetworkSettings, key: PRNGKeyArray
    ) -> None:
        towers_key, dense_key = jax.random.split(key)
        self.towers = Towers(space, inputs, settings, towers_key)
        self.mlp = MLP((self.towers.width, *settings.hidden), settings.activation, dense_key)

    def __call__(self, x: Float[Array, "N D"]) -> Float[Array, "N F"]:
        return self.mlp(self.towers(x))


class SquareTrunk(eqx.Module):
    """The convolutions of this trunk keep a board's size, for a `SquareHead`.

    The rest of the observation is added to every square after the first convolution. The features are each
    square's, and then those of dense layers over the squares' mean and the rest.
    """

    convolutions: tuple[Conv, ...]
    context: Dense | None
    mlp: MLP
    space: spaces.Space = eqx.field(static=True)

    def __init__(
        self, space: spaces.Space, inputs: int, settings: NetworkSettings, key: PRNGKeyArray
    ) -> None:
        (board,) = images(space)
        widths, rest = (image_shape(board)[2], *settings.channels), inputs - board.size
        keys = jax.random.split(key, len(widths) + 1)
        self.convolutions = tuple(Conv(pair[0], pair[1], keys[i]) for i, pair in enumerate(pairwise(widths)))
        self.context = Dense(rest, widths[1], keys[-2], gain=0.5) if rest else None
        self.mlp = MLP((widths[-1] + rest, *settings.hidden), settings.activation, keys[-1])
        self.space = space

    def __call__(self, x: Float[Array, "N D"]) -> Float[Array, "N F"]:
        activation, (first, *others) = self.mlp.activation, self.convolutions
        board, rest = self._parts(x)
        if self.context is None:
            board = first(board, activation)
        else:
            board = ACTIVATIONS[activation](first(board) + self.context(rest)[:, None, None])
        for convolution in others:
            board = convolution(board, activation)
        whole = self.mlp(jnp.concatenate([board.mean(axis=(1, 2)), rest], axis=1))
        return jnp.concatenate([board.reshape(len(x), -1), whole], axis=1)

    @property
    def origins(self) -> tuple[int, int]:
        """Actions start from this many squares, each of which has this many features."""
        rows, columns, _ = image_shape(images(self.space)[0])
        return rows * columns, len(self.convolutions[-1].dense.bias)

    def _parts(self, x: Float[Array, "N D"]) -> tuple[Float[Array, "N rows columns _"], Float[Array, "N _"]]:
        (image,), parts = images(self.space), list(spaces.split(self.space, x))
        board = next(part for leaf, part in parts if images(leaf))
        rest = [*(part for leaf, part in parts if not images(leaf)), x[:, self.space.size :]]
        return _channels_last(image, board), jnp.concatenate(rest, axis=1)


class UserTrunk(eqx.Module):
    """The user's module maps one observation to features. The seat, if appended, goes round it."""

    module: Any
    space: spaces.Space = eqx.field(static=True)

    def __call__(self, x: Float[Array, "N D"]) -> Float[Array, "N F"]:
        parts = (
            part.reshape(-1, *leaf.shape) if isinstance(leaf, spaces.Box) else part
            for leaf, part in spaces.split(self.space, x)
        )
        features = jax.vmap(self.module)(spaces.assemble(self.space, parts))
        return jnp.concatenate([features.reshape(len(x), -1), x[:, self.space.size :]], axis=1)


class Lookup(eqx.Module):
    """A lookup is one-hot over the known observations, so the actor's head is a table that oracles write."""

    keys: Float[Array, "F D"]

    def __call__(self, x: Float[Array, "N D"]) -> Float[Array, "N F"]:
        products = jnp.matmul(x, self.keys.T, precision="highest")  # TensorFloat-32 could pick another row.
        nearness = products - 0.5 * (self.keys**2).sum(axis=1)[None]
        return (nearness.argmax(axis=1)[:, None] == jnp.arange(len(self.keys))[None]).astype(jnp.float32)


class Deepened(eqx.Module):
    """Residual blocks of two dense layers follow another trunk."""

    trunk: "Trunk"
    blocks: tuple[tuple[Dense, Dense], ...]
    activation: str = eqx.field(static=True)

    def __init__(self, trunk: "Trunk", width: int, settings: NetworkSettings, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, (settings.blocks, 2))
        self.blocks = tuple((Dense(width, width, a), Dense(width, width, b, gain=0.1)) for a, b in keys)
        self.trunk, self.activation = trunk, settings.activation

    def __call__(self, x: Float[Array, "N D"]) -> Float[Array, "N F"]:
        x = self.trunk(x)
        for first, second in self.blocks:
            x = ACTIVATIONS[self.activation](x + second(first(x, self.activation)))
        return x


Trunk = MLP | TowerTrunk | SquareTrunk | PieceTrunk | UserTrunk | Lookup | Deepened


def make_trunk(
    space: spaces.Space, inputs: int, settings: NetworkSettings, key: PRNGKeyArray
) -> tuple[Trunk, int]:
    """Return a trunk for vectors of length `inputs` that start with a value of `space`, and its width."""
    trunk: Trunk
    if settings.trunk == "table":
        return Lookup(jnp.zeros((settings.hidden[0], inputs))), settings.hidden[0]
    if settings.blocks:
        key, blocks_key = jax.random.split(key)
        trunk, width = make_trunk(space, inputs, settings.replace(blocks=0), key)
        return Deepened(trunk, width, settings, blocks_key), width
    if settings.trunk.startswith(plugins.PREFIX):
        trunk = UserTrunk(plugins.call_factory(settings.trunk, space, key), space)
    elif settings.trunk == "squares":
        trunk = SquareTrunk(space, inputs, settings, key)
    elif settings.trunk == "pieces":
        trunk = PieceTrunk(space, inputs, settings, key)
    elif spaces.sets(space) or (settings.trunk != "mlp" and images(space)):
        trunk = TowerTrunk(space, inputs, settings, key)
    else:
        trunk = MLP((inputs, *settings.hidden), settings.activation, key)
        return trunk, (inputs, *settings.hidden)[-1]
    with user_code.reported_as(f"{settings.trunk} cannot read a {space}: it"):
        return trunk, eqx.filter_eval_shape(trunk, jax.ShapeDtypeStruct((1, inputs), jnp.float32)).shape[1]


def make_actor(trunk: Trunk, inputs: int, outputs: int, key: PRNGKeyArray) -> Head | SquareHead:
    """Make the layer that gives the logits. It starts small, so that the first policy is nearly uniform."""
    if isinstance(trunk, SquareTrunk | PieceTrunk):
        return SquareHead(inputs, outputs, *trunk.origins, key, gain=0.01)
    return Head(inputs, outputs, key, gain=0.01)


def _channels_last(image: spaces.Box, flat: Float[Array, "N _"]) -> Float[Array, "N height width channels"]:
    x = flat.reshape(-1, *image.shape)
    return x.transpose(0, 2, 3, 1) if image.channels_first else x
