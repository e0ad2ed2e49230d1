"""The rules of the grid games, each restated in plain NumPy, and the figures of their paper."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

import sparring
from sparring.games.builtin.grids.agents import Agents
from sparring.games.builtin.grids.maps import shelves

GAMES, STEPS = 32, 24
MOVES = np.array([(0, 0), (0, 1), (0, -1), (-1, 0), (1, 0)])


@functools.cache
def played(name, **args):
    """The game, and for random moves: states before and after, actions, rewards and observations."""
    game = sparring.make_game(name, **args)
    return game, jax.device_get(_play(game, jax.random.split(jax.random.PRNGKey(0), GAMES)))


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, 0))
def _play(game, key):
    seats = jnp.arange(game.spec.num_seats)

    def step(state, key):
        actions = jax.random.choice(jax.random.fold_in(key, 1), jnp.array([0, 1, 1, 1, 2, 3, 4]), seats.shape)
        after, reward = game.step(state, tuple(actions), key)
        return after, (state, after, actions, reward, jax.vmap(lambda seat: game.observe(state, seat))(seats))

    return jax.lax.scan(step, game.reset(key), jax.random.split(key, STEPS))[1]


def each_step(record):
    for index in np.ndindex(GAMES, STEPS):
        yield jax.tree.map(lambda x, index=index: x[index], record)


def target(blocked, position, action):
    row, column = position + MOVES[action]
    inside = 0 <= row < len(blocked) and 0 <= column < len(blocked)
    return (row, column) if inside and not blocked[row, column] else tuple(position)


def crop(cells, position, view, outside):
    row, column = position
    return np.pad(cells, view // 2, constant_values=outside)[row : row + view, column : column + view]


@pytest.mark.parametrize("name", ["coverage", "coverage_split"])
def test_a_cell_pays_one_agent_once_and_each_sees_only_its_own_trail(name):
    game, record = played(name)
    for state, after, actions, reward, seen in each_step(record):
        reached = [target(state.blocked, *each) for each in zip(state.position, actions, strict=True)]
        assert reached == list(map(tuple, after.position))
        for cell in set(reached):
            pays = not state.visited[:, *cell].any() and (name == "coverage" or cell[1] >= 5)
            assert reward[[each == cell for each in reached]].sum() == pays
        for seat, view in enumerate(seen["view"] if name == "coverage" else seen):
            place = state.position[seat], game.agents.view
            expected = [crop(state.blocked, *place, True), crop(state.visited[seat], *place, False)]
            assert np.array_equal(view, expected)
    assert record[3].sum() > GAMES


def test_a_tie_for_a_cell_favours_no_seat():
    game, record = played("coverage_split")
    start = jax.tree.map(lambda x: x[0, 0], record[0])._replace(position=np.tile([5, 4], (4, 1)))
    keys = jax.random.split(jax.random.PRNGKey(1), 4000)
    rewards = jax.jit(jax.vmap(lambda key: game.step(start, (1,) * 4, key)[1]))(keys)
    assert np.mean(rewards, axis=0) == pytest.approx([0.25] * 4, abs=0.025)


def test_a_solid_wall_keeps_the_teams_apart_and_an_absent_agent_does_nothing():
    _, (states, _, _, rewards, _) = played("coverage_split", door=False)
    assert (states.position[..., 0, 1] < 5).all()
    assert (states.position[..., 1:, 1] > 5).all()
    assert rewards.sum(axis=(0, 1)).all()
    _, (states, _, _, rewards, _) = played("coverage", presence=0.0)
    assert not states.visited[:, :, 0].any()
    assert not rewards[..., 0].any()


def test_the_papers_maps_have_the_papers_cell_counts():
    cave = sparring.make_game("coverage", size=24)
    states = eqx.filter_jit(eqx.filter_vmap(cave.reset))(jax.random.split(jax.random.PRNGKey(0), 8))
    for blocked, position in zip(np.asarray(states.blocked), np.asarray(states.position), strict=True):
        assert (~blocked).sum() == 346
        assert ndimage.label(~blocked)[1] == 1
        assert not blocked[*position.T].any()
    rooms = sparring.make_game("coverage_split", size=24)
    assert (rooms.layout.paying & ~eqx.filter_jit(rooms.reset)(jax.random.PRNGKey(0)).blocked).sum() == 265
    assert (~shelves(12, 4)).sum() == 104


def test_agents_with_errands_never_share_a_cell_and_always_see_their_goal():
    game, record = played("path_planning")
    failed = 0
    for state, after, actions, reward, seen in each_step(record):
        now, then = ([*map(tuple, each.position)] for each in (state, after))
        assert len(set(then)) == len({*map(tuple, state.goal)}) == 6
        for seat in range(6):
            wanted = target(game.blocked, state.position[seat], actions[seat])
            if then[seat] != wanted:
                assert then[seat] == now[seat]
                assert wanted in now + then
                failed += 1
            (shown,) = np.argwhere(seen["view"][seat, 1]) - 2
            offset = state.goal[seat] - state.position[seat]
            assert np.abs(shown).max() == min(2, np.abs(offset).max())
            assert np.abs(shown - offset * 2 / max(2, np.abs(offset).max())).max() <= 0.5
        assert np.array_equal(reward, (after.position == after.goal).all(axis=1))
    assert failed > 100


@pytest.mark.parametrize("stretch", [False, True])
def test_the_graph_links_those_in_reach_which_stretches_by_tenths_until_all_are_linked(stretch):
    agents = Agents.checked("game", 24, 5, 1, 10, 3, False, 5.0, stretch, 1.0)
    random = np.random.default_rng(0)
    graph = eqx.filter_jit(agents.graph)
    for position in random.integers(24, size=(100, 6, 2)):
        present = np.arange(6) >= random.integers(2)
        distance, reach = np.linalg.norm(position[:, None] - position[None], axis=2), 5.0
        while stretch and connected_components((distance < reach)[present][:, present])[0] > 1:
            reach *= 1.1
        expected = (distance < reach) & np.outer(present, present) & ~np.eye(6, dtype=bool)
        assert np.array_equal(graph(position, present), expected)


def test_patience_ends_a_game_when_a_watched_agent_idles_on_paying_ground():
    game = sparring.make_game("coverage_split", patience=3, watched="self_interested")
    start, step = jax.tree.map(lambda x: x[0, 0], played("coverage_split")[1][0]), eqx.filter_jit(game.step)

    def lasts(seat):
        position = start.position.copy()
        position[seat] = (0, 9)
        state = start._replace(position=position)
        while not game.status(state).terminated:
            state, _ = step(state, (0,) * 4, jax.random.PRNGKey(0))
        return state.clock

    assert (lasts(0), lasts(1)) == (4, 32)


@pytest.mark.slow
def test_the_random_baseline_scores_as_the_originals_does():
    args = sparring.check("coverage_paper")["game"]["args"] | {"presence": 0}
    result = sparring.match("coverage", "scripted", "scripted", games=200, game_args=args)
    # Half of the games seat the first bot as the absent agent, who earns nothing.
    assert 2 * result.mean_return == pytest.approx(65.5, abs=1.5)


@pytest.mark.parametrize(
    ("name", "args", "cause"),
    [
        ("coverage", {"view": 8}, "should be odd"),
        ("coverage", {"free": 0}, "free"),
        ("coverage_split", {"watched": "liar"}, "should be a role"),
        ("path_planning", {"cooperators": 30}, "Raise 'size'"),
    ],
)
def test_impossible_arguments_are_named(name, args, cause):
    with pytest.raises(sparring.InputError, match=cause):
        sparring.make_game(name, **args)
