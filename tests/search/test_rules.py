import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.search import rules
from sparring.search.tree import Edges


def edges(rows):
    """Each row has the visits and the means of three moves, and which of them are proven."""
    visits, mean, proven = (np.array(column, np.float32) for column in zip(*rows, strict=True))
    return Edges(np.full(visits.shape, 1 / 3, np.float32), visits, visits * mean, proven > 0, 0 * mean[:, 0])


def test_the_answer_is_the_most_visited_move_unless_a_proof_says_otherwise():
    cases = [
        ([5, 9, 2], [0.5, 0.1, 0.9], [0, 0, 0], 1),
        ([5, 5, 2], [0.1, 0.2, 0.9], [0, 0, 0], 1),
        ([1, 9, 2], [1.0, 1.0, 0.0], [1, 0, 0], 0),  # A known win beats one that only looks certain.
        ([9, 2, 1], [-1, -1, -1.0], [1, 0, 1], 1),  # A move that looks lost may yet not be.
        ([2, 9, 1], [0.0, -0.4, -1], [1, 0, 1], 0),
        ([2, 9, 1], [0.0, 0.4, -1], [1, 0, 1], 1),
        ([16, 0, 0], [0.0, 0, 0], [1, 0, 0], 0),  # A known draw beats a move that was never tried,
        ([15, 1, 0], [0.0, 0.1, 0], [1, 0, 0], 0),  # and one that looked a little better once.
        ([3, 9, 1], [-1, -1, -1.0], [1, 1, 1], 1),  # The loss that took longest to prove.
        ([9, 2, 1], [-2, -5, -6.0], [1, 0, 0], 0),  # In a game of amounts, a small loss beats a large one.
    ]
    assert jax.jit(rules.most_visited)(edges([case[:3] for case in cases]), 1.0).tolist() == [
        c[3] for c in cases
    ]


@pytest.mark.parametrize(
    ("row", "shares"),
    [
        (([30, 10, 20], [0.5, 0.49, 0.4], [0, 0, 0]), [0.75, 0.25, 0]),
        (([30, 2, 20], [0.99, 0.99, 1.0], [0, 0, 1]), [0, 0, 1]),
        (([8, 0, 8], [-1, 0, -1], [1, 0, 1]), [0, 1, 0]),  # Only an untried move is not known to lose.
    ],
)
def test_only_moves_that_are_as_good_as_the_best_are_drawn(row, shares):
    drawn = jax.jit(rules.drawn_among_best)(edges([row] * 2000), 1.0, jax.random.key(0))
    assert np.bincount(drawn, minlength=3) / 2000 == pytest.approx(shares, abs=0.03)


def test_puct_worked_by_hand():
    # With 9 visits in all, counting the node's own, the bonuses are 1.5 × (1/3) × 3 / (1 + n).
    rows = [
        ([5, 2, 1], [0.6, 0.3, 0.0], [0, 0, 0]),  # 0.85, 0.8, 0.75
        ([5, 2, 1], [0.5, 0.3, 0.0], [0, 0, 0]),  # 0.75, 0.8, 0.75
        ([5, 2, 1], [0.4, 0.3, 0.0], [0, 1, 0]),  # 0.65, 0.3, 0.75
    ]
    found = edges(rows)
    assert jax.jit(rules.PUCT(1.0))(found).tolist() == [0, 1, 2]
    assert jax.jit(rules.PUCT(50.0))(found._replace(total=50 * jnp.asarray(found.total))).tolist() == [
        0,
        1,
        2,
    ]
