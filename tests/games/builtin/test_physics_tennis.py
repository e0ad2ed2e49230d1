"""Tennis: the ball's flight, the net, the lines, and the mirror between the two seats."""

import jax
import numpy as np
import pytest

from sparring.games.builtin.physics import court
from sparring.games.builtin.physics.tennis import TIME_LIMIT, Tennis
from sparring.games.builtin.physics.vectors import Body, Vector

from toys.physics_episodes import GAMES, SCRIPTED, assert_close, played, seen

STILL = np.zeros((GAMES, 2, 3), np.float32)
SECONDS = 0.12


@jax.jit
@jax.vmap
def _step(rally, actions, gravity):
    game = jax.tree.unflatten(jax.tree.structure(Tennis()), [gravity, 1.0])
    after, reward = game.step(rally, actions, None)
    return after, reward, seen(game, after), game.status(after)


def step(rally, actions=STILL, gravity=9.81):
    return jax.device_get(_step(rally, actions, np.full(GAMES, gravity, np.float32)))


def out_of_reach(rally):
    """Both rackets are so high up that they play no part."""
    position = Vector(rally.rackets.position.x, np.full((GAMES, 2), 1e4, np.float32))
    return rally._replace(rackets=rally.rackets._replace(position=position))


def hit(x, y, across, up):
    """Seat 0 has hit these balls, and nobody will touch them."""
    x, y, across, up, hitter = (np.full(GAMES, each, np.float32) for each in (x, y, across, up, 1))
    ball = Body(Vector(x, y), Vector(across, up))
    return out_of_reach(played("tennis").at(0))._replace(ball=ball, hitter=hitter)


def let_fall(rally, gravity=9.81):
    for _ in range(50):
        rally = step(rally, gravity=gravity)[0]
    assert rally.result.all()
    return rally


@pytest.mark.parametrize("gravity", [3.71, 9.81])
def test_the_ball_flies_on_a_parabola(gravity):
    up = np.linspace(-5, 12, GAMES)
    position = step(hit(-6, 3, 7, up), gravity=gravity)[0].ball.position
    assert_close(position, (-6 + 7 * SECONDS, 3 + up * SECONDS - gravity * SECONDS**2 / 2))


def test_no_ball_is_fast_enough_to_pass_through_the_net():
    random = np.random.default_rng(0)
    speed, height = np.geomspace(10, 1e5, GAMES), random.uniform(0.5, court.NET_HEIGHT, GAMES)
    rally = let_fall(hit(-random.uniform(0.2, 1, GAMES), height, speed, 0))
    assert (rally.ball.position.x < 0).all()
    assert (rally.result == -1).all()


def test_a_shot_wins_only_if_it_comes_down_in_the_far_half():
    target, seconds = np.linspace(-10, 12, GAMES), 2.5
    up = (court.BALL_RADIUS - 2) / seconds + 9.81 * seconds / 2
    rally = let_fall(hit(-4, 2, (target + 4) / seconds, up))
    clear = (np.abs(target - 0.1) > 0.3) & (np.abs(target - 8) > 0.2)  # Of the net's shadow and the line.
    np.testing.assert_array_equal(rally.result[clear], np.where((target > 0) & (target < 8), 1, -1)[clear])


@pytest.mark.parametrize("gravity", [1.0, 9.81, 20.0])
def test_every_serve_is_good_and_either_side_may_serve(gravity):
    start = played("tennis", gravity=gravity).at(0)
    np.testing.assert_array_equal(let_fall(out_of_reach(start), gravity).result, start.hitter)
    assert abs(start.hitter.mean()) < 0.2


def test_the_ball_stays_above_the_ground_and_each_racket_in_its_half():
    states = played("tennis").states
    assert states.ball.position.y.min() == pytest.approx(court.BALL_RADIUS)
    assert -court.HALF_LENGTH <= states.rackets.position.x.min() < states.rackets.position.x.max() < 0


def test_the_ball_never_sticks_to_a_racket():
    record = played("tennis")
    moved = Vector(*(np.diff(each, axis=0) for each in jax.tree.leaves(record.states.ball.velocity)))
    assert np.hypot(moved.x, moved.y)[record.live[1:]].min() > 0.1


def test_the_seats_are_mirror_images():
    def swapped(rally):
        rackets, tilt = jax.tree.map(lambda both: both[:, ::-1], (rally.rackets, rally.tilt))
        ball = court.mirrored(rally.ball, -1)
        return court.Rally(ball, rackets, tilt, -rally.hitter, -rally.result, rally.clock)

    rally, actions = played("tennis").sample(GAMES)
    after, reward, observations, _ = step(rally, actions)
    assert (after.hitter != rally.hitter).any()
    assert after.result.any()
    mirror = step(swapped(rally), actions[:, ::-1])[:3]
    assert_close(mirror, (swapped(after), reward[:, ::-1], observations[:, ::-1]))


def test_players_run_half_as_fast_after_twelve_seconds():
    rally = played("tennis").at(0)
    clock = np.resize(np.int32([0, 100]), GAMES)
    speed = step(rally._replace(clock=clock), STILL + np.float32([1, 0, 0]))[0].rackets.velocity.x
    assert speed.min() > 1
    assert_close(speed[1::2], speed[::2] / 2)


def test_the_bots_keep_up_a_rally():
    hitter = played("tennis").states.hitter[:, SCRIPTED.all(axis=1)]
    assert np.median((np.diff(hitter, axis=0) != 0).sum(axis=0)) >= 5


def test_a_rally_is_drawn_at_the_time_limit():
    clock = np.resize(np.int32([TIME_LIMIT - 2, TIME_LIMIT - 1]), GAMES)
    status = step(hit(-4, 3, 5, 5)._replace(clock=clock))[3]
    np.testing.assert_array_equal(status.terminated, clock == TIME_LIMIT - 1)
    assert not status.utility.any()
