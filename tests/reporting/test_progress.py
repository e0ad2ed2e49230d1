import pytest

import sparring
from sparring.reporting.progress import describe
from sparring.runs.records import Position, Rating, Standing
from sparring.training.callbacks import Progress

from toys.sweeps import BAIRD, PSRO


@pytest.mark.parametrize(
    ("value", "shown"),
    [(60, "60 ± 75 (not clearly above random),"), (-80, "-80 ± 75 (below random),"), (80, "80 ± 75,")],
)
def test_a_rating_that_may_be_chance_is_not_shown_as_progress(value, shown):
    rating = Rating(value=value, low=value - 75, high=value + 75)
    standings = {"main": Standing(steps=1, rating=rating, scores={"random": 0.6})}
    progress = Progress(Position(budget=2, stage_name="main"), 1, standings, None, {})
    assert describe(progress)[1] == f"rating {shown} score against random 0.60"


def test_a_rating_names_its_simulations():
    standings = {
        "main": Standing(steps=1, rating=Rating(value=9, low=8, high=10), scores={"search:64:a/b": 1})
    }
    progress = Progress(Position(budget=2, stage_name="main"), 1, standings, None, {})
    assert describe(progress, 0)[1] == "rating 9 ± 1 with 0 simulations, score against search:64:b 1.00"


def test_the_display_shows_a_run_and_a_sweep_as_plain_lines(tmp_path, capsys):
    sparring.train(PSRO, out=tmp_path / "run")
    assert capsys.readouterr().err.splitlines()[-1].startswith("12 of 12 steps, ")
    sparring.sweep(BAIRD, out=tmp_path / "sweep", runs=2)
    shown = capsys.readouterr().err.splitlines()
    assert shown == [f"Sweeping into {tmp_path / 'sweep'}", "0 of 2 runs", "2 of 2 runs"]
