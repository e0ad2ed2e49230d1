"""A peer: Gumbel AlphaZero on pgx's Connect Four with mctx, by the recipe of pgx's `examples/alphazero`.

python benchmarks/pgx_alphazero.py --keep DIR [--sizes 1x8 1x16 2x32] [--seconds 600] [--seed 1]

The example's recipe is kept: a pre-activation residual network with batch normalisation, 32 simulations, the
game's result as the value target, Adam at 0.001, and 64 gradient steps that read each new position once. It
is sized for GPUs, where an iteration has 262,144 positions, and one core would finish only one or two of
those. So an iteration here has 4,096, and the network is smaller. Its time is CPU time, with compilation.
"""

import argparse
import functools
import multiprocessing
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import optax
import pgx
from flax import linen, serialization
from measuring import use_cores
from pgx.experimental import auto_reset

SIZES = ("1x8", "1x16", "2x32")
"""Each size is a number of residual blocks and their channels."""
GAMES, PLIES, SIMULATIONS, GRADIENT_STEPS = 32, 128, 32, 64
ENVIRONMENT, OPTIMISER = pgx.make("connect_four"), optax.adam(1e-3)


class Network(linen.Module):
    blocks: int
    channels: int

    @classmethod
    def of(cls, size: str) -> "Network":
        return cls(*map(int, size.split("x")))

    @linen.compact
    def __call__(self, boards: jax.Array, training: bool = False) -> tuple[jax.Array, jax.Array]:
        def activate(planes: jax.Array) -> jax.Array:
            return linen.relu(linen.BatchNorm(use_running_average=not training, momentum=0.9)(planes))

        def convolve(planes: jax.Array) -> jax.Array:
            return linen.Conv(self.channels, (3, 3))(planes)

        def head(planes: jax.Array, channels: int) -> jax.Array:
            return activate(linen.Conv(channels, (1, 1))(planes)).reshape(len(planes), -1)

        trunk = convolve(boards.astype(jnp.float32))
        for _ in range(self.blocks):
            trunk += convolve(activate(convolve(activate(trunk))))
        trunk = activate(trunk)
        value = linen.Dense(1)(linen.relu(linen.Dense(self.channels)(head(trunk, 1))))
        return linen.Dense(ENVIRONMENT.num_actions)(head(trunk, 2)), jnp.tanh(value[:, 0])


class Positions(NamedTuple):
    board: jax.Array
    policy: jax.Array
    result: jax.Array
    ended: jax.Array
    """The position's game ended within the iteration, so its result is known."""


def search(network: Network, simulations: int, noise: float, weights: Any, states: Any, key: Any) -> Any:
    def expand(weights: Any, key: Any, actions: jax.Array, before: Any) -> tuple[Any, Any]:
        after = jax.vmap(ENVIRONMENT.step)(before, actions)
        logits, value = network.apply(weights, after.observation)
        logits = jnp.where(after.legal_action_mask, jax.nn.log_softmax(logits), jnp.finfo(jnp.float32).min)
        goes_on = 1.0 - after.terminated
        reward = _reward_of_mover(before, after)
        output = mctx.RecurrentFnOutput(
            reward=reward, discount=-goes_on, prior_logits=logits, value=goes_on * value
        )
        return output, after

    logits, value = network.apply(weights, states.observation)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=states)
    illegal = ~states.legal_action_mask
    return mctx.gumbel_muzero_policy(weights, key, root, expand, simulations, illegal, gumbel_scale=noise)


@functools.partial(jax.jit, static_argnums=0)
def self_play(network: Network, weights: Any, key: Any) -> Positions:
    """Play an iteration's games, and give their positions shuffled into minibatches."""

    def move(states: Any, key: Any) -> tuple[Any, Positions]:
        search_key, reset_key = jax.random.split(key)
        found = search(network, SIMULATIONS, 1.0, weights, states, search_key)
        step = jax.vmap(auto_reset(ENVIRONMENT.step, ENVIRONMENT.init))
        after = step(states, found.action, jax.random.split(reset_key, GAMES))
        reward = _reward_of_mover(states, after)
        return after, Positions(states.observation, found.action_weights, reward, after.terminated)

    def pass_back(later: Positions, ply: Positions) -> tuple[Positions, Positions]:
        ply = ply._replace(
            result=jnp.where(ply.ended, ply.result, -later.result), ended=ply.ended | later.ended
        )
        return ply, ply

    start_key, move_key, order_key = jax.random.split(key, 3)
    states = jax.vmap(ENVIRONMENT.init)(jax.random.split(start_key, GAMES))
    plies = jax.lax.scan(move, states, jax.random.split(move_key, PLIES))[1]
    plies = jax.lax.scan(pass_back, jax.tree.map(lambda x: jnp.zeros_like(x[0]), plies), plies, reverse=True)[
        1
    ]
    order = jax.random.permutation(order_key, GAMES * PLIES).reshape(GRADIENT_STEPS, -1)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[order], plies)


# It is called from Python, as in the example, since a convolution's gradient is slow inside a loop of XLA's.
@functools.partial(jax.jit, static_argnums=0)
def learn(network: Network, weights: Any, optimiser: Any, positions: Positions) -> tuple[Any, Any, jax.Array]:
    def loss(parameters: Any) -> tuple[jax.Array, Any]:
        current = weights | {"params": parameters}
        (logits, value), statistics = network.apply(current, positions.board, True, mutable="batch_stats")
        value_loss = optax.l2_loss(value, positions.result) * positions.ended
        return (optax.softmax_cross_entropy(logits, positions.policy) + value_loss).mean(), statistics

    (total, statistics), gradient = jax.value_and_grad(loss, has_aux=True)(weights["params"])
    change, optimiser = OPTIMISER.update(gradient, optimiser)
    return statistics | {"params": optax.apply_updates(weights["params"], change)}, optimiser, total


def train(size: str, seconds: float, seed: int, file: Path) -> None:
    """Train until this process has used the time. The iteration that passes it still counts."""
    network, key, iterations = Network.of(size), jax.random.key(seed), 0
    weights = jax.jit(network.init)(key, jnp.zeros((1, *ENVIRONMENT.observation_shape)))
    optimiser = OPTIMISER.init(weights["params"])
    while not iterations or time.process_time() < seconds:
        iterations += 1
        minibatches = jax.device_get(self_play(network, weights, jax.random.fold_in(key, iterations)))
        for positions in zip(*minibatches, strict=True):
            weights, optimiser, loss = learn(network, weights, optimiser, Positions(*positions))
    file.write_bytes(serialization.to_bytes(weights))
    spent = f"{iterations * GAMES * PLIES:,} positions in {time.process_time():.0f} CPU s"
    print(f"pgx's AlphaZero, {size}, seed {seed}: {spent}, with a last loss of {loss:.2f}", flush=True)


def trained(keep: Path, size: str, seconds: float, seed: int) -> Path:
    """Give the file of a network's weights. If there is none, a process of its own trains it."""
    file = keep / f"pgx_alphazero-{size}-{seconds:g}s-{seed}.msgpack"
    if not file.exists():
        keep.mkdir(parents=True, exist_ok=True)
        process = multiprocessing.get_context("spawn").Process(target=train, args=(size, seconds, seed, file))
        process.start()
        process.join()
    return file


def player(size: str, file: Path, simulations: int) -> Callable[[Sequence[Sequence[int]]], list[int]]:
    """Make a function that gives the search's move, without noise, after each of these lists of moves."""
    network, weights = Network.of(size), serialization.msgpack_restore(file.read_bytes())

    def replay(state: Any, action: jax.Array) -> tuple[Any, None]:
        return jax.lax.cond(action < 0, lambda: state, lambda: ENVIRONMENT.step(state, action)), None

    @jax.jit
    def choose(moves: jax.Array) -> jax.Array:
        key = jax.random.key(0)
        states = jax.vmap(lambda row: jax.lax.scan(replay, ENVIRONMENT.init(key), row)[0])(moves)
        return search(network, simulations, 0.0, weights, states, key).action

    def play(games: Sequence[Sequence[int]]) -> list[int]:
        padded = np.full((-(-len(games) // GAMES) * GAMES, 42), -1)
        for row, moves in zip(padded, games, strict=False):
            row[: len(moves)] = moves
        return np.concatenate([choose(rows) for rows in padded.reshape(-1, GAMES, 42)])[: len(games)].tolist()

    return play


def _reward_of_mover(before: Any, after: Any) -> jax.Array:
    return jnp.take_along_axis(after.rewards, before.current_player[:, None], axis=1)[:, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", required=True, help="A folder for the weights.")
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="BLOCKSxCHANNELS")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    use_cores(1)  # The process that trains inherits this.
    for size in options.sizes:
        print(trained(options.keep, size, options.seconds, options.seed))


if __name__ == "__main__":
    main()
