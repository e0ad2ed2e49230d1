import pytest

from sparring.reporting.progress import describe
from sparring.runs.records import Position, Rating, Standing
from sparring.training.callbacks import Progress


@pytest.mark.parametrize(
    ("value", "shown"),
    [(60, "60 ± 75 (not clearly above random),"), (-80, "-80 ± 75 (below random),"), (80, "80 ± 75,")],
)
def test_a_rating_that_may_be_chance_is_not_shown_as_progress(value, shown):
    rating = Rating(value=value, low=value - 75, high=value + 75)
    standings = {"main": Standing(steps=1, rating=rating, scores={"random": 0.6})}
    progress = Progress(Position(budget=2, stage_name="main"), 1, standings, None, {})
    assert describe(progress)[1] == f"rating {shown} score against random 0.60"
