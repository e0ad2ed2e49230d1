"""Which games a run enumerates, and so trains as compiled games with an exact exploitability."""

import pytest

import sparring
from sparring.api.train import set_up
from sparring.training.config import stages

from toys.small_runs import UPDATE, train

DICE = "openspiel:liars_dice(dice_sides=5)"  # It has 51,175 nodes.
CATCH = "openspiel:catch(rows=9)"  # It hides nothing, and has 49,205.


@pytest.mark.parametrize(
    ("game", "hosted", "has_tree"),
    [
        ({"name": DICE}, False, True),
        ({"name": DICE, "tabulate": False}, True, True),
        ({"name": DICE, "tree_limit": "10k"}, True, False),
        ({"name": CATCH}, True, False),
        ({"name": CATCH, "tree_limit": "50k"}, False, True),
    ],
)
def test_a_tree_is_built_unasked_where_something_is_hidden(game, hosted, has_tree):
    setup, _ = set_up({"game": game, "algorithm": "ppo"}, {}, trust=False)
    assert (setup.hosted, setup.stages[0].tree is not None) == (hosted, has_tree)


@pytest.mark.slow
def test_a_run_that_began_hosted_goes_on_with_the_tree(tmp_path, monkeypatch):
    with monkeypatch.context() as release:
        release.setattr(stages, "LIMIT", 20_000)
        before = train(DICE, tmp_path, 2, {"game.workers": 0, "evaluation.games": 0})
    after = sparring.resume(tmp_path, steps=4 * UPDATE, progress=False)
    assert before.status().exploitability is None
    assert any("/games." in name for name in after.checkpoint().tensors)
    assert after.status().exploitability == pytest.approx(sparring.exploitability(DICE, after).exploitability)
