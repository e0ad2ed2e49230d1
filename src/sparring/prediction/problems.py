"""The built-in problems, and making each seed's problem."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from sparring import plugins
from sparring.errors import InputError
from sparring.prediction.choices import Features, ProblemChoice
from sparring.prediction.experience import Purpose, generator
from sparring.prediction.model import Problem

# Ghiassian et al. (2020) weigh Boyan's states thus, and not by visits. Their figures compare only with these.
_BOYAN_WEIGHTS = (
    *(0.07757417, 0.07680082, 0.0768048, 0.07680444, 0.0767995, 0.07680488, 0.07680497),
    *(0.07680541, 0.0768076, 0.07680623, 0.07680757, 0.07680545, 0.07757417),
)


def make_problems(choice: ProblemChoice, seeds: Sequence[int]) -> list[Problem]:
    """Make a problem for each seed. One that draws nothing is made, and so solved, only once."""
    rng = generator(seeds[0], Purpose.PROBLEM)
    untouched = rng.bit_generator.state
    first = _make(choice, rng)
    if rng.bit_generator.state == untouched and not rng.bit_generator.seed_seq.n_children_spawned:  # type: ignore[attr-defined]
        return [first] * len(seeds)
    problems = [first, *(_make(choice, generator(seed, Purpose.PROBLEM)) for seed in seeds[1:])]
    if any(problem.features.shape != first.features.shape for problem in problems):
        raise InputError(f"{choice.factory} should give every seed the same numbers of states and features.")
    return problems


def _make(choice: ProblemChoice, rng: np.random.Generator) -> Problem:
    if choice.factory:
        problem = plugins.call_factory(choice.factory, rng, **choice.args or {})
        if not isinstance(problem, Problem):
            raise InputError(f"{choice.factory} should return a sparring.prediction.model.Problem.")
        return problem
    if choice.kind == "random_walk":
        walk = random_walk(**choice.model_dump(exclude={"kind", "features"}))
        assert choice.features
        return replace(walk, features=represent(choice.features, walk.values, rng))
    return {"baird": baird, "boyan": boyan, "collision": lambda: collision(rng)}[choice.kind]()


def random_walk(states: int, left: float, left_reward: float, reward_scale: float) -> Problem:
    """Start in the middle and step left or right until falling off an end. The features are one-hot."""
    position = np.arange(states)
    transitions = np.eye(states + 1)[np.column_stack([position - 1, position + 1])]
    rewards = np.zeros_like(transitions)
    rewards[0, 0], rewards[-1, 1] = left_reward * reward_scale, reward_scale
    return Problem(
        features=np.eye(states),
        transitions=transitions,
        rewards=rewards,
        behaviour=np.full((states, 2), 0.5),
        target=np.tile([left, 1 - left], (states, 1)),
        start=np.eye(states)[states // 2],
        gamma=1.0,
    )


def baird() -> Problem:
    """Make Baird's (1995) star, where off-policy TD diverges. The target always jumps to the last state."""
    transitions = np.zeros((7, 2, 8))
    transitions[:, 0, :6], transitions[:, 1, 6] = 1 / 6, 1
    return Problem(
        features=np.column_stack([[1] * 6 + [2], np.diag([2] * 6 + [1])]),
        transitions=transitions,
        rewards=np.zeros_like(transitions),
        behaviour=np.tile([6 / 7, 1 / 7], (7, 1)),
        target=np.tile([0, 1], (7, 1)),
        start=np.eye(7)[6],
        gamma=0.99,
        initial_weights=np.array([1] * 7 + [10]),
    )


def boyan() -> Problem:
    """Make Boyan's (2002) on-policy chain, one state longer, with features that interpolate between four."""
    position = np.arange(13)
    transitions = np.eye(14)[np.column_stack([position + 1, position + 1 + (position < 11)])]
    rewards = np.full_like(transitions, -3)
    rewards[:, :, -1] = -2
    return Problem(
        features=np.maximum(0, 1 - np.abs(position[:, None] - 4 * np.arange(4)) / 4),
        transitions=transitions,
        rewards=rewards,
        behaviour=np.full((13, 2), 0.5),
        target=np.full((13, 2), 0.5),
        start=np.eye(13)[0],
        gamma=1.0,
        state_weights=np.array(_BOYAN_WEIGHTS),
    )


def collision(rng: np.random.Generator) -> Problem:
    """Make a drive at a wall, which pays 1 unless one turns away. Each state has three random bits of six."""
    codes = np.eye(6)[list(itertools.combinations(range(6), 3))].sum(1)
    transitions = np.eye(9)[np.column_stack([np.arange(1, 9), np.full(8, 8)])]
    rewards = np.zeros_like(transitions)
    rewards[7, 0] = 1
    return Problem(
        features=rng.choice(codes, 8, replace=False),
        transitions=transitions,
        rewards=rewards,
        behaviour=np.repeat([[1, 0], [0.5, 0.5]], 4, axis=0),
        target=np.tile([1, 0], (8, 1)),
        start=np.repeat([0.25, 0], 4),
        gamma=0.9,
    )


def represent(
    choice: Features, values: Float[np.ndarray, "N"], rng: np.random.Generator
) -> Float[np.ndarray, "N F"]:
    """Make a walk's features. All but tiles have rows of unit length."""
    states = len(values)
    if choice.tilings and choice.tiles:
        return _tiles(states, choice.tilings, choice.tiles)
    if choice.size:
        rows = _clusters(values, choice.size, choice.kind == "outer_clusters", rng)
    elif choice.kind == "dependent":
        lag = np.arange(states)[:, None] - np.arange(states // 2 + 1)
        rows = ((lag >= 0) & (lag < states - states // 2)).astype(float)
    else:
        rows = np.eye(states) if choice.kind == "tabular" else 1 - np.eye(states)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _clusters(values: np.ndarray, size: int, outer: bool, rng: np.random.Generator) -> np.ndarray:
    """Cut the states, in order of value, into groups. `outer` takes the lowest and the highest in turn."""
    order = np.argsort(values, kind="stable")
    if outer:
        order = np.column_stack([order, order[::-1]]).ravel()[: len(values)]
    cuts = np.sort(rng.choice(np.arange(1, len(values)), size - 1, replace=False))
    return rng.random((size, size))[np.searchsorted(cuts, np.argsort(order), side="right")]


def _tiles(states: int, tilings: int, tiles: int) -> np.ndarray:
    """Tile the states: tiling j puts s in tile floor(s × tiles / (N - 1) + j / tilings), wrapped round."""
    state, tiling = np.ogrid[:states, :tilings]
    tile = (state * tiles * tilings + tiling * (states - 1)) // ((states - 1) * tilings) % tiles
    return np.eye(tiles)[tile].reshape(states, tilings * tiles)
