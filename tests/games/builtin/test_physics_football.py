"""Soccer, and strikers against a goalie: the walls, the goals, the controls and the teams."""

import jax
import numpy as np
import pytest

import sparring
from sparring.games.builtin.physics import observations, pitch, soccer, strikers
from sparring.games.builtin.physics.vectors import Body, Vector

from toys.physics_episodes import GAMES, SCRIPTED, assert_close, played, seen

SOCCER = soccer.Soccer()
IDLE = np.zeros((GAMES, 4, 3), np.int32)
ANGLES = np.linspace(0, 2 * np.pi, GAMES, endpoint=False)


@jax.jit
@jax.vmap
def _step(play, actions):
    after, reward = SOCCER.step(play, actions, None)
    return after, reward, seen(SOCCER, after), SOCCER.global_state(after)


def step(play, actions=IDLE):
    return jax.device_get(_step(play, actions))


def later(play, steps, actions=IDLE):
    for _ in range(steps):
        play = step(play, actions)[0]
    return play


def room(position):
    """The distance to the wall, from the corners of a polygon that follows it. Negative outside."""
    normal = np.exp(1j * np.linspace(0, 2 * np.pi, 721))
    wall = 6 * np.sign(normal.real) + 3j * np.sign(normal.imag) + 2 * normal
    return ((wall - (position.x + 1j * position.y)[..., None]) / normal).real.min(axis=-1)


def vector(numbers, shape=GAMES):
    numbers = np.broadcast_to(numbers, shape)
    return Vector(np.float32(numbers.real), np.float32(numbers.imag))


def arranged(ball, velocity=0, first=-1.5, heading=1):
    """Places are complex numbers. All but the first player stand in the middle of the pitch."""
    players = np.stack(np.broadcast_arrays(first, 1.5, 1.5j, -1.5j), axis=-1)
    return played("soccer").at(0)._replace(
        ball=Body(vector(ball), vector(velocity)),
        players=Body(vector(players, (GAMES, 4)), vector(0, (GAMES, 4))),
        heading=vector(np.asarray(heading)[..., None], (GAMES, 4)),
    )  # fmt: skip


def along_the_wall(gap):
    """Points all round the pitch but for the goals, this far from the wall, and the directions to it."""
    side, end = np.linspace(-6, 6, 32) + 3j, 6 + 1j * np.linspace(2.4, 3, 8)
    inner = np.concatenate([side, end, np.full(24, 6 + 3j)])
    normal = np.exp(1j * np.concatenate([np.full(32, np.pi / 2), np.zeros(8), np.linspace(0, np.pi / 2, 24)]))
    quarters = inner + (2 - gap) * normal, normal
    return [np.concatenate([each, -each, each.conj(), -each.conj()]) for each in quarters]


def first_player_does(action):
    actions = IDLE.copy()
    actions[:, 0] = action
    return actions


@pytest.mark.parametrize("speed", [5, pitch.FASTEST_BALL, 1e4])
def test_no_ball_is_fast_enough_to_pass_through_a_wall(speed):
    ball, normal = along_the_wall(gap=0.4)
    play = arranged(ball, speed * normal * np.exp(1j * np.random.default_rng(0).uniform(-1.4, 1.4, GAMES)))
    for _ in range(5):
        play = later(play, 1)
        assert room(play.ball.position)[play.goal == 0].min() > pitch.BALL_RADIUS - 1e-3
        assert (np.abs(play.ball.position.y[play.goal != 0]) < 2).all()


def test_a_ball_bounces_off_a_wall():
    ball, normal = along_the_wall(gap=0.9)
    velocity = later(arranged(ball, 8 * normal), 1).ball.velocity
    assert (((velocity.x + 1j * velocity.y) / normal).real < -4).all()


@pytest.mark.parametrize("pushes", [0, 12])
def test_a_ball_never_stays_at_a_wall_even_if_it_was_rammed_into_it(pushes):
    ball, normal = along_the_wall(gap=pitch.BALL_RADIUS)
    play = arranged(ball, first=ball - 1.2 * normal, heading=normal)
    for _ in range(pushes):
        play = later(play, 1, first_player_does((1, 0, 0)))
        assert room(play.ball.position)[play.goal == 0].min() > pitch.BALL_RADIUS - 1e-3
    play = later(play._replace(players=arranged(ball).players), 50)
    assert room(play.ball.position)[play.goal == 0].min() > 0.75


@pytest.mark.parametrize("name", ["soccer", "strikers_vs_goalie"])
def test_in_whole_games_everything_stays_on_the_pitch(name):
    states, _ = played(name).sample(4000)
    assert room(states.ball.position).min() == pytest.approx(pitch.BALL_RADIUS, abs=1e-3)
    assert room(states.players.position).min() == pytest.approx(pitch.PLAYER_RADIUS, abs=1e-3)


@pytest.mark.parametrize("end", [1, -1])
def test_a_goal_counts_only_between_the_posts(end):
    y = np.linspace(-2.9, 2.9, GAMES)
    play = later(arranged(6 * end + 1j * y, 10 * end), 3)
    np.testing.assert_array_equal(play.goal, end * (np.abs(y) < 2))


@pytest.mark.parametrize(
    ("action", "way", "turn"),
    [
        ((1, 0, 0), 1, 0),
        ((2, 0, 0), -1, 0),
        ((0, 1, 0), 1j, 0),
        ((0, 2, 0), -1j, 0),
        ((0, 0, 1), 0, 0.4),
        ((0, 0, 2), 0, -0.4),
    ],
)
def test_the_branches_are_forward_sideways_and_turn(action, way, turn):
    heading = np.exp(1j * ANGLES)
    play = later(arranged(4, first=-4, heading=heading), 1, first_player_does(action))
    assert_close(play.players.velocity[:, 0].unit(), vector(heading * way))
    assert_close(play.heading[:, 0], vector(heading * np.exp(1j * turn)))


def test_a_player_kicks_the_ball_the_way_that_it_faces():
    heading = np.exp(1j * ANGLES)
    play = arranged(-4.5 + 0.9 * heading * np.exp(0.5j), first=-4.5, heading=heading)
    velocity = later(play, 1, first_player_does((1, 0, 0))).ball.velocity
    assert_close(velocity.unit(), vector(heading))
    assert velocity.length().min() > 9


def test_nothing_tells_the_two_ends_apart():
    turned = jax.jit(jax.vmap(observations.ends_changed))
    play, actions = played("soccer").sample(GAMES)
    after, reward, seen, whole = step(play, actions)
    swapped = [2, 3, 0, 1]
    expected = turned(after), reward[:, swapped], seen[:, swapped], whole
    assert_close(step(turned(play), actions[:, swapped]), expected)
    assert np.abs(seen).max() < 4


def test_soccer_is_drawn_at_the_time_limit_and_only_then():
    record = played("soccer")
    drawn = record.utility[:, 0] == 0
    assert drawn.any()
    assert (record.live.sum(axis=0)[drawn] == soccer.TIME_LIMIT).all()
    np.testing.assert_array_equal(record.utility[:, 0], record.states.goal[-1])


def test_one_bot_goes_for_the_ball_while_the_other_guards():
    record = played("soccer")
    states = record.at((slice(15, None), SCRIPTED[:, 0]))
    live, blue = record.live[15:, SCRIPTED[:, 0]], states.players.position[..., :2]
    from_ball = np.hypot(*jax.tree.leaves(blue - states.ball.position[..., None]))
    assert np.median(from_ball.min(axis=-1)[live]) < 3
    assert np.median(np.hypot(blue.x + 8, blue.y).min(axis=-1)[live]) < 2


@pytest.mark.parametrize("size", [1, 3, 5])
def test_the_team_size_is_a_setting(size):
    game = sparring.make_game("soccer", team_size=size)
    assert game.spec.teams.tolist() == [0] * size + [1] * size
    state = jax.eval_shape(game.reset, jax.random.PRNGKey(0))
    assert jax.eval_shape(seen, game, state).shape == (2 * size, *game.spec.roles[0].observation.shape)
    assert jax.eval_shape(game.global_state, state).shape == game.spec.global_state.shape


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 5])
def test_the_bots_play_with_any_team_size(size):
    assert (
        sparring.match("soccer", "scripted", "random", games=200, game_args={"team_size": size}).score > 0.9
    )


def test_the_goalie_wins_by_clearing_the_ball_or_by_holding_out():
    record = played("strikers_vs_goalie")
    last = record.at(-1)
    scored, cleared, held = last.goal > 0, last.ball.position.x < -4, last.clock == strikers.TIME_LIMIT
    assert all(each.any() for each in (scored, cleared & ~held, held & ~cleared))
    assert (scored | cleared | held).all()
    np.testing.assert_array_equal(record.utility[:, strikers.GOALIE], np.where(scored, -1, 1))


def test_the_goalie_sees_more_than_a_striker():
    game, state = strikers.StrikersVsGoalie(), played("strikers_vs_goalie").at((0, 0))
    shapes = jax.eval_shape(lambda state: [game.observe(state, seat) for seat in range(3)], state)
    assert [each.shape for each in shapes] == [(32,), (32,), (36,)]
    assert [role.observation.shape for role in game.spec.roles] == [(32,), (36,)]
