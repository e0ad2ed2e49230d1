from types import SimpleNamespace

import jax
import numpy as np
import pytest

from sparring.algorithms.algorithm import first_moments
from sparring.algorithms.replay import Buffer, TrainState, Transitions, fit
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec


def test_the_ring_keeps_the_newest_counted_rows_and_draws_only_what_it_holds():
    buffer = Buffer.empty(jax.numpy.zeros(4))
    buffer = buffer.with_newest(np.float32([1, 2, 3]), np.array([True, False, True]))
    assert set(buffer.draw(100, jax.random.key(0)).tolist()) == {1, 3}
    assert sorted(buffer.with_newest(np.float32([4, 5, 6]), np.ones(3, bool)).rows.tolist()) == [3, 4, 5, 6]


def test_no_place_is_written_twice_in_one_scatter(monkeypatch):
    """A GPU would apply the two writes in any order, and for each field apart."""
    places, buffer = [], Buffer.empty(jax.numpy.zeros(4))
    monkeypatch.setattr(type(buffer.rows.at[0]), "set", lambda self, *_, **__: places.append(self.index))
    buffer.with_newest(np.arange(7.0), np.ones(7, bool))
    assert places[0].tolist() == [4, 4, 4, 3, 0, 1, 2]  # The place 4 is dropped.


@pytest.mark.parametrize(("recency", "mean"), [(0, 1 / 2), (1, 2 / 3), (3, 4 / 5)])
def test_the_reservoir_weighs_time_by_its_recency(recency, mean):
    buffer, offer = Buffer.empty(jax.numpy.zeros(2000)), jax.jit(Buffer.with_sample)
    for index, times in enumerate(np.linspace(0, 1, 100_000, dtype=np.float32).reshape(200, -1)):
        buffer = offer(buffer, times, np.ones(500, bool), float(recency), np.uint32([0, index]))
    assert buffer.rows.mean() == pytest.approx(mean, abs=0.02)


def test_a_transition_leads_to_the_same_seats_next_decision_and_only_a_truncation_is_bootstrapped():
    """The first game terminates at step 3, and the second is truncated at step 6."""
    spec = GameSpec.symmetric("turns", Box((1,)), Discrete(2), turn_based=True)
    time, movers = np.arange(8), np.array([0, 1, 1, 0, 1, 0, 1, 0])
    acting, bootstrap = np.eye(2, dtype=bool)[movers, None], np.zeros((8, 1, 2), np.float32)
    bootstrap[6] = 10, 20
    lane = time.reshape(8, 1, 1)
    decisions = SimpleNamespace(
        observation=lane[..., None], legal=lane[..., None] > [[[[1, 4]]]], action=lane
    )
    done = np.isin(time, [3, 6])[:, None]
    steps = SimpleNamespace(
        decisions={"player": decisions}, acting=acting, own=acting, done=done, bootstrap=bootstrap
    )
    reward = np.float32(acting * (1 + lane))
    rows = Transitions.of(spec, "player", steps, reward, {"discount": 0.5})
    rows = jax.tree.map(lambda column: np.asarray(column[:7]), rows)  # The last decision is still open.
    assert rows.continues.tolist() == [True, True, False, False, True, False, False]
    assert rows.next_observation[rows.continues, 0].tolist() == [3, 2, 6]
    assert rows.next_legal[rows.continues].tolist() == [[True, False], [True, False], [True, True]]
    assert rows.reward.tolist() == [1, 2, 3, 4, 5, 6 + 0.5 * 10, 7 + 0.5 * 20]


def test_the_target_follows_the_parameters_by_its_rate_after_each_step():
    """Adam moves a parameter with a constant gradient by the learning rate: from 1 to 0.9, and then 0.8."""
    one, buffer = jax.numpy.ones(()), Buffer.empty(jax.numpy.zeros(1))
    start = TrainState(one, first_moments(one), 5 * one)
    end, seen = fit(lambda x, target, _: (x, target), start, buffer, jax.random.key(0), 2, 1, 0.1, 0.25)
    halfway = 0.75 * 5 + 0.25 * 0.9
    assert (end.parameters, end.target) == pytest.approx((0.8, 0.75 * halfway + 0.25 * 0.8), abs=1e-4)
    assert seen == pytest.approx((5 + halfway) / 2, abs=1e-4)
