import jax
import numpy as np
import pytest

from sparring.algorithms.replay import Store


def test_the_ring_keeps_the_newest_counted_rows_and_draws_only_what_it_holds():
    store = Store.empty(jax.numpy.zeros(4)).with_newest(np.float32([1, 2, 3]), np.array([True, False, True]))
    assert set(store.draw(100, jax.random.key(0)).tolist()) == {1, 3}
    assert sorted(store.with_newest(np.float32([4, 5, 6]), np.ones(3, bool)).rows.tolist()) == [3, 4, 5, 6]


def test_no_place_is_written_twice_in_one_scatter(monkeypatch):
    """A GPU would apply the two writes in any order, and for each field apart."""
    places, store = [], Store.empty(jax.numpy.zeros(4))
    monkeypatch.setattr(type(store.rows.at[0]), "set", lambda self, *_, **__: places.append(self.index))
    store.with_newest(np.arange(7.0), np.ones(7, bool))
    assert places[0].tolist() == [4, 4, 4, 3, 0, 1, 2]  # The place 4 is dropped.


@pytest.mark.parametrize(("recency", "mean"), [(0, 1 / 2), (1, 2 / 3), (3, 4 / 5)])
def test_the_reservoir_weighs_time_by_its_recency(recency, mean):
    store, offer = Store.empty(jax.numpy.zeros(2000)), jax.jit(Store.with_sample)
    for index, times in enumerate(np.linspace(0, 1, 100_000, dtype=np.float32).reshape(200, -1)):
        store = offer(store, times, np.ones(500, bool), float(recency), np.uint32([0, index]))
    assert store.rows.mean() == pytest.approx(mean, abs=0.02)
