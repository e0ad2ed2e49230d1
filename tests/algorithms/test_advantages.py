from collections import defaultdict
from contextlib import closing

import equinox as eqx
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring.algorithms import advantages
from sparring.algorithms.algorithm import Numbers
from sparring.algorithms.updating import paid
from sparring.games.catalog import make_game
from sparring.games.hosted.game import Hosted
from sparring.playing.batches import open_batch
from sparring.playing.lanes import to_seats
from sparring.playing.players import NetworkActor, Players
from sparring.playing.rollout import open_arena, roll
from sparring.policies.network import make_networks
from sparring.policies.settings import NetworkSettings
from sparring.training.opponents import OpponentDraw

from toys.small_runs import FOLDER, lesson

STEPS = 12
estimate = jax.jit(advantages.estimate)


def by_definition(decided, value, reward, done, bootstrap, discount, smoothing):
    """One seat's advantages as the paper's sum of discounted residuals; NaN while a transition is open."""

    def residuals(time):
        gathered = 0.0
        for later in range(time, STEPS):
            if later > time and decided[later]:
                return [gathered + discount * value[later] - value[time], *residuals(later)]
            gathered += reward[later]
            if done[later]:
                return [gathered + discount * bootstrap[later] - value[time]]
        return []

    found = [residuals(time) if decided[time] else [] for time in range(STEPS)]
    return [
        sum((discount * smoothing) ** k * delta for k, delta in enumerate(each)) if each else np.nan
        for each in found
    ]


@given(st.integers(0, 2**32 - 1), st.floats(0, 1), st.floats(0, 1))
def test_advantages_follow_the_definition_for_any_pattern_of_turns(seed, discount, smoothing):
    random = np.random.default_rng(seed)
    decided, done = random.random(STEPS) < 0.5, random.random(STEPS) < 0.2
    value, reward, bootstrap = random.normal(size=(3, STEPS))
    found = estimate(decided, value, reward, done, bootstrap, discount, smoothing)
    expected = by_definition(decided, value, reward, done, bootstrap, discount, smoothing)
    np.testing.assert_allclose(np.where(found.closed, found.advantage, np.nan), expected, atol=1e-4)
    assert (found.open == decided & np.isnan(expected)).all()


@eqx.filter_jit
def close(spec, unclosed, fresh):
    whole = jax.tree.map(lambda *each: jax.numpy.concatenate(each), unclosed, fresh)
    done = jax.numpy.broadcast_to(whole.done[..., None], whole.own.shape)
    found = advantages.estimate(whole.own, 0 * whole.reward, whole.reward, done, whole.bootstrap, 1.0, 1.0)
    serial = to_seats(spec, {role: lanes.observation[..., 0] for role, lanes in whole.decisions.items()}, 2)
    return advantages.still_open(whole, found), found, serial


def rollouts(game, seed, length):
    spec, seats = game.spec, game.spec.num_teams
    keys = np.random.default_rng(seed).integers(2**32, size=(60, 2), dtype=np.uint32)
    networks = make_networks(spec, ("player",), NetworkSettings(hidden=()).resolved(spec), keys[0])
    players = Players(NetworkActor(networks))
    draw = OpponentDraw(np.zeros(seats, np.int32), np.ones((seats, 1), np.float32), np.zeros(seats, np.int32))
    home = np.zeros(4, np.int32)
    with closing(open_batch(game, len(home))) as batch:
        arena = open_arena(batch, players, draw, home, keys[1])
        play, keys = (roll, keys[2:20]) if isinstance(game, Hosted) else (eqx.filter_jit(roll), keys[2:])
        for key in keys:
            arena, rollout = play(batch, players, draw, arena, length, key)
            yield rollout


@pytest.mark.parametrize(
    "name", [lesson("Irregular"), f"python:{FOLDER}/irregular_turns.py:make"], ids=["compiled", "hosted"]
)
@pytest.mark.parametrize("turn_based", [True, False])
def test_each_seats_training_rewards_add_up_to_the_games_own_return(name, turn_based):
    """Rollouts are shorter than games, so most transitions are carried over, some several times."""
    game = make_game(name, turn_based=turn_based)
    own_rewards = Numbers({"shaping": 1.0, "by_rank": 0.0}, np.eye(3, dtype=np.float32), np.ones(3, bool))
    for seed in range(5):
        unclosed, trained, returned = None, defaultdict(float), {}
        for rollout in rollouts(game, seed, length=3):
            fresh, results = jax.device_get(
                (eqx.filter_jit(paid)(game.spec, own_rewards, rollout), rollout.results)
            )
            if unclosed is None:
                unclosed = jax.tree.map(lambda x: np.zeros((3, *x.shape[1:]), x.dtype), fresh)
            unclosed, found, serial = jax.device_get(close(game.spec, unclosed, fresh))
            for time, index, seat in zip(*np.nonzero(found.closed), strict=True):
                trained[serial[time, index, seat], seat] += found.reward[time, index, seat]
            for time, index in zip(*np.nonzero(fresh.done), strict=True):
                mover = fresh.acting[time, index].argmax()
                returned[serial[3 + time, index, mover]] = results.utility[time, index]
        checked = [
            (total, returned[serial][seat]) for (serial, seat), total in trained.items() if serial in returned
        ]
        assert len(checked) > 20
        assert all(total == expected for total, expected in checked)
