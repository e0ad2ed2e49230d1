"""The layout of actions, against Gymnasium's own `contains` and `sample` on random spaces."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces as gym
from gymnasium.utils.env_checker import data_equivalence
from pydantic import TypeAdapter
from scipy import stats

from sparring.games import compiled
from sparring.games.actions import ActionLayout
from sparring.games.adapters.gym_spaces import action_space
from sparring.games.adapters.masks import flat_mask
from sparring.games.contract import View
from sparring.games.hosted.moves import native_actions, random_actions
from sparring.games.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from sparring.games.spec import GameSpec

from toys.mixed_actions import ACTION, Archery, random_space

ARCHERY = Archery.spec.roles[0].layout


def random_cases(count=150):
    for seed in range(count):
        random = np.random.default_rng(seed)
        space = random_space(random)
        space.seed(seed)
        yield random, space, GameSpec.symmetric("any", Discrete(1), action_space(space), turn_based=False)


def gymnasium_mask(space, random):
    """A mask that `space.sample` takes, which leaves at most two choices in a branch."""

    def branches(counts):
        if np.ndim(counts):
            return tuple(map(branches, counts))
        return np.isin(np.arange(counts), random.integers(counts, size=2)).astype(np.int8)

    if isinstance(space, gym.Dict):
        return {name: gymnasium_mask(part, random) for name, part in space.items()}
    if isinstance(space, gym.Tuple):
        return tuple(gymnasium_mask(part, random) for part in space)
    if isinstance(space, gym.MultiBinary):
        return random.integers(3, size=space.shape, dtype=np.int8)
    if isinstance(space, gym.Box):
        return None
    return branches(space.n if isinstance(space, gym.Discrete) else space.nvec)


def test_choices_come_first_and_count_from_zero():
    assert (ARCHERY.branches, ARCHERY.continuous, ARCHERY.shape) == ((3, 2, 2), 1, (4,))
    assert ARCHERY.from_native({"shot": ([4.5], 2), "switches": [0, 1]}).tolist() == [1, 0, 1, 4.5]
    assert ActionLayout.of(action_space(ACTION)) == ARCHERY


@pytest.mark.filterwarnings("error")
def test_random_actions_and_a_policys_wildest_lie_in_the_declared_space():
    for random, space, spec in random_cases():
        role, layout = spec.roles[0], spec.roles[0].layout
        legal = np.ones((3, 2, layout.mask_size), bool)
        drawn = random_actions(spec, View(None, {}, {role.name: legal}), random)[role.name]
        choices, values = layout.split(drawn)
        wild = layout.scale(layout.join(choices, random.normal(0, 30, values.shape)))
        for actions in (drawn, wild):
            assert layout.contains(actions, legal).all()
            assert space.contains(layout.to_native(actions[0, 0, ...]))
            natives = native_actions(spec, role, {role.name: actions}, 3)
            assert all(space.contains(lane) for game in natives for lane in game)


def test_gymnasiums_samples_survive_the_round_trip_and_a_stored_spec_keeps_its_layout():
    for _, space, spec in random_cases():
        stored = TypeAdapter(GameSpec).validate_json(TypeAdapter(GameSpec).dump_json(spec))
        native = space.sample()
        again = stored.roles[0].layout.to_native(spec.roles[0].layout.from_native(native))
        assert space.contains(again)
        assert data_equivalence(gym.flatten(space, again), gym.flatten(space, native))


def test_a_mask_allows_exactly_what_gymnasium_samples_under_it():
    for random, space, spec in random_cases(40):
        layout, mask = spec.roles[0].layout, gymnasium_mask(space, random)
        if not layout.branches:
            continue
        legal = np.tile(flat_mask(layout.space, mask).astype(bool), (30, 1))
        theirs = np.stack([layout.from_native(space.sample(mask)) for _ in legal])
        ours = layout.sample(legal, random.random((30, layout.width)))
        for actions in (theirs, ours):
            met = [set(choice.tolist()) for choice in layout.split(actions)[0]]
            assert met == [set(np.flatnonzero(branch)) for branch in layout.by_branch(legal[0])]


@pytest.mark.parametrize(
    ("mask", "words"),
    [({"shots": None}, "keys"), ({"shot": (None, [1, 1]), "switches": [1] * 5}, "3 values, not 2")],
)
def test_a_nested_mask_that_does_not_fit_is_refused(mask, words):
    with pytest.raises(ValueError, match=words):
        flat_mask(ARCHERY.space, mask)


@pytest.mark.parametrize(
    ("aim", "bow", "switch", "inside"),
    [
        (6, 2, 1, True),
        *((aim, 2, 1, False) for aim in (6.01, 1.99, np.nan)),
        *((4, bow, 1, False) for bow in (0, 3, 4, 1.5)),
        (4, 2, 2, False),
    ],
)
def test_contains_refuses_each_way_of_leaving_the_space_or_the_mask(aim, bow, switch, inside):
    action = ARCHERY.from_native({"shot": ([aim], bow), "switches": [0, switch]})
    legal = np.array([1, 1, 0, 1, 1, 1, 1], bool)
    assert ARCHERY.contains(action, legal) == inside
    assert ARCHERY.contains(jnp.array(action), jnp.array(legal), jnp) == inside


def test_samples_are_uniform_and_their_parts_independent():
    layout = ActionLayout.of(Tuple((Box((3,), (2, -np.inf, 5), (6, np.inf, np.inf)), MultiDiscrete((4, 2)))))
    legal = np.tile(np.array([0, 1, 1, 1, 1, 1], bool), (6000, 1))
    uniform = np.random.default_rng(0).random((6000, layout.width), np.float32)
    uniform[0] = 0
    actions = layout.sample(legal, uniform)
    np.testing.assert_allclose(jax.jit(lambda *x: layout.sample(*x, jnp))(legal, uniform), actions, atol=1e-6)
    values, choices = layout.to_native(actions)
    for column, (low, width) in zip(values.T, [(2, 4), (-1, 2), (5, 2)], strict=True):
        assert stats.kstest(column, stats.uniform(low, width).cdf).pvalue > 0.01
    cells = np.bincount(4 * (choices[:, 0] - 1) + 2 * choices[:, 1] + (values[:, 0] > 4), minlength=12)
    assert stats.chisquare(cells).pvalue > 0.01


def test_a_compiled_game_gets_each_seats_native_action():
    space = Dict({"keys": MultiBinary(2), "gear": Discrete(3, start=-1), "pedal": Box((), 0, 1)})
    spec = GameSpec.symmetric("cars", Discrete(1), space, turn_based=False)
    lanes = {"player": jnp.array([[0, 1, 0, 0.25], [1, 1, 2, 0.5]])}
    second = jax.jit(lambda seat: compiled.seat_actions(spec, lanes)[seat])(1)
    found = {name: (part.tolist(), part.dtype.name) for name, part in second.items()}
    assert found == {"keys": ([1, 1], "int8"), "gear": (1, "int32"), "pedal": (0.5, "float32")}
    actions = compiled.seat_actions(spec, lanes)
    assert actions[:]["gear"].tolist() == [action["gear"] for action in actions] == [-1, 1]
