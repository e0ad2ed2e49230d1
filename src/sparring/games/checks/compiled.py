"""What only a compiled game needs: stepping it from Python, its promises about chance, and its speed."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from sparring.games import compiled
from sparring.games.abilities import abilities
from sparring.games.checks.findings import Finding, error
from sparring.games.contract import CompiledGame, Frame, State, View
from sparring.games.spec import GameSpec
from sparring.user_code import describe_error

BATCH, _SCAN_STEPS, _TIMED_SECONDS = 256, 16, 0.2
_DEAL_SAMPLES = 4096
_DEAL_SIGMAS = 6


class AsHosted:
    """This gives a compiled game the hosted interface, so that one inspection serves both kinds."""

    def __init__(self, game: CompiledGame) -> None:
        self.game, self.spec = game, game.spec
        self._reset = jax.jit(self._pure_reset)
        self._step = jax.jit(self._pure_step)
        # Compiling here keeps it out of the time allowed for play.
        self.reset(0)
        self._step(self._state, self._key, self._joint({}))

    def reset(self, seed: int) -> Frame:
        return self._frame(*self._reset(np.uint32(seed)))

    def step(self, actions: Mapping[int, Any]) -> Frame:
        return self._frame(*self._step(self._state, self._key, self._joint(actions)))

    def _joint(self, actions: Mapping[int, Any]) -> dict[str, np.ndarray]:
        """Lay the seats' native actions out as each role's lanes."""
        spec = self.spec
        joint = {r.name: np.zeros((spec.lanes(r.name), *r.layout.shape), r.layout.dtype) for r in spec.roles}
        for seat, action in actions.items():
            role, lane = spec.place(seat)
            joint[role][lane] = spec.role(role).layout.from_native(action)
        return joint

    def _pure_reset(self, seed: Array) -> tuple[Any, ...]:
        key, reset_key = jax.random.split(jax.random.key(seed))
        state = jax.tree.map(lambda x: x[0], compiled.reset(self.game, reset_key, 1))
        return state, key, jnp.zeros(self.spec.num_seats), *_output(self.game, state)

    def _pure_step(self, state: State, key: PRNGKeyArray, joint: dict[str, Array]) -> tuple[Any, ...]:
        key, step_key = jax.random.split(key)
        state, reward = self.game.step(state, compiled.seat_actions(self.spec, joint), step_key)
        return _strong(state), key, reward, *_output(self.game, state)

    def _frame(self, state: State, key: PRNGKeyArray, *arrays: Any) -> Frame:
        self._state, self._key = state, key
        reward, status, observations, masks, whole = jax.tree.map(np.asarray, arrays)
        alive = np.ones(self.spec.num_seats, bool) if status.alive is None else status.alive
        shown = alive if status.truncated else status.acting
        seen = [] if status.terminated else np.flatnonzero(shown).tolist()
        return Frame(
            {seat: observations[seat] for seat in seen},
            {seat: masks[seat] for seat in seen},
            reward,
            alive.tolist(),
            bool(status.terminated),
            bool(status.truncated),
            status.utility,
            status.rank,
            whole,
        )


def inspect_chance(game: Any, seed: int) -> Iterator[Finding]:
    """Check that all chance comes from the keys, and that `deals` and `deterministic` are true."""
    if _program(game) != _program(game):
        yield error(
            "ignored_seed",
            "Tracing the game twice gave two programs, so it draws numbers outside JAX, and each draw is "
            "frozen for a whole run. Use jax.random with the key that reset and step are given.",
        )
    key = jax.random.key(seed)
    if abilities(game).deals:
        try:
            problem = _false_deals(game, key) or _chance_in_step(game, key, "`deals`")
        except Exception as raised:
            problem = f"`deals` should give stacked states and probabilities, but {describe_error(raised)}"
        if problem:
            yield error("false_deals", problem)
    elif game.spec.deterministic and (problem := _chance_in_step(game, key, "`deterministic`")):
        yield error("false_deterministic", problem)


def steps_per_second(game: CompiledGame, seed: int) -> float:
    """Measure the rate of a batch under random play, observations included, once compiled."""
    key = jax.random.key(seed)
    run = eqx.filter_jit(_random_play)
    start = eqx.filter_jit(_start)(game, key)
    noise = _noise(game.spec, seed, _SCAN_STEPS)
    carry = jax.block_until_ready(run(game, start, noise, key))
    calls, began = 0, time.perf_counter()
    while (seconds := time.perf_counter() - began) < _TIMED_SECONDS:
        carry, calls = jax.block_until_ready(run(game, carry, noise, key)), calls + 1
    return calls * BATCH * _SCAN_STEPS / seconds


def _strong(state: State) -> State:
    return jax.tree.map(lambda x: jnp.asarray(x).astype(jnp.asarray(x).dtype), state)


def _output(game: Any, state: State) -> tuple[Any, ...]:
    spec = game.spec
    seats = [jnp.int32(seat) if spec.roles_are_alike else seat for seat in range(spec.num_seats)]
    roles = [spec.role(seat.role) for seat in spec.seats]
    observations = [game.observe(state, seat) for seat in seats]
    masks = [compiled.legal_actions(game, role, state, seat) for role, seat in zip(roles, seats, strict=True)]
    whole = None if spec.global_state is None else game.global_state(state)
    return game.status(state), observations, masks, whole


def _program(game: CompiledGame) -> str:
    def play(key: PRNGKeyArray, noise: dict[str, Array]) -> Any:
        return _random_play(game, _start(game, key), noise, key)

    return jax.jit(play).lower(jax.random.key(0), _noise(game.spec, 0, 1)).as_text()


def _start(game: CompiledGame, key: PRNGKeyArray) -> tuple[State, View]:
    states = compiled.reset(game, key, BATCH)
    return states, compiled.view(game, states)


def _noise(spec: GameSpec, seed: int, steps: int) -> dict[str, Array]:
    """Draw the random numbers [T, G, L, _] ahead, so that they are no part of the game's time."""
    generator = np.random.default_rng(seed)
    shapes = {role.name: (steps, BATCH, spec.lanes(role.name), role.layout.width) for role in spec.roles}
    return {role: jnp.asarray(generator.random(shape, np.float32)) for role, shape in shapes.items()}


def _random_actions(spec: GameSpec, view: View, noise: dict[str, Array]) -> dict[str, Array]:
    return {
        role.name: role.layout.sample(view.legal[role.name], noise[role.name], jnp) for role in spec.roles
    }


def _random_play(
    game: CompiledGame, start: tuple[State, View], noise: dict[str, Array], key: PRNGKeyArray
) -> tuple[State, View]:
    def move(carry: tuple[State, View], inputs: Any) -> tuple[tuple[State, View], None]:
        states, _ = compiled.step(game, carry[0], _random_actions(game.spec, carry[1], inputs[0]), inputs[1])
        return (states, compiled.view(game, states)), None

    return jax.lax.scan(move, start, (noise, jax.random.split(key, len(next(iter(noise.values()))))))[0]


def _rows(states: State) -> list[bytes]:
    leaves = [jax.random.key_data(x) if _is_key(x) else x for x in jax.tree.leaves(states)]
    table = np.column_stack([np.asarray(x, float).reshape(len(x), -1) for x in leaves])
    return [row.tobytes() for row in table]


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _false_deals(game: Any, key: PRNGKeyArray) -> str | None:
    states, probabilities = game.deals()
    chances: defaultdict[bytes, float] = defaultdict(float)
    for row, chance in zip(_rows(states), np.asarray(probabilities).tolist(), strict=True):
        chances[row] += chance
    if not np.isclose(total := sum(chances.values()), 1, atol=1e-4) or min(chances.values()) < 0:
        return f"The probabilities of `deals` must be positive and add up to 1, not {total:g}."
    counts = Counter(_rows(eqx.filter_jit(compiled.reset)(game, key, _DEAL_SAMPLES)))
    if unlisted := sum(count for row, count in counts.items() if row not in chances):
        return f"{unlisted} of {_DEAL_SAMPLES} resets gave a state that `deals` does not list."
    for row, chance in chances.items():
        expected = chance * _DEAL_SAMPLES
        if abs(counts[row] - expected) > _DEAL_SIGMAS * (1 + np.sqrt(expected * max(1 - chance, 0))):
            return f"A deal of probability {chance:.3g} came up in {counts[row]} of {_DEAL_SAMPLES} resets."
    return None


def _chance_in_step(game: CompiledGame, key: PRNGKeyArray, promise: str) -> str | None:
    """Step the same states and actions with two keys, along random games."""

    def move(states: State, inputs: Any) -> tuple[State, Any]:
        noise, key = inputs
        actions = _random_actions(game.spec, compiled.view(game, states), noise)
        twice = [compiled.step_in_place(game, states, actions, each) for each in jax.random.split(key)]
        same = jax.tree.leaves(jax.tree.map(lambda a, b: ((a == b) | (a != a)).all(), *twice))
        return compiled.step(game, states, actions, key)[0], jnp.stack(same).all()

    inputs = _noise(game.spec, 0, 4 * _SCAN_STEPS), jax.random.split(key, 4 * _SCAN_STEPS)
    same = jax.jit(lambda inputs: jax.lax.scan(move, compiled.reset(game, key, BATCH), inputs)[1])(inputs)
    if same.all():
        return None
    return f"{promise} promises that `step` ignores its key, but two keys gave two results."
