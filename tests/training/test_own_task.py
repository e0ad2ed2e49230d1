"""One's own Gymnasium task in a race, with its statistics, and other tools' ways with PPO."""

import shutil

import numpy as np
import pytest

import sparring
from sparring.errors import InputError
from sparring.experiments.other_names import OTHER_NAMES

from toys import tasks
from toys.manual import DOCS
from toys.small_runs import UPDATE, GameLog, StopAt, outcome, train

METRICS = {"metrics": ["days", "errand.run", "dayz"], "evaluation.games": 0}


def assert_infos_belong_to_their_games(run, log):
    for row, games in zip(run.metrics(), log.batches, strict=True):
        days = np.array([[seat["days"] for seat in info] for info in games.info])
        ran = np.array([[seat["errand"]["run"] for seat in info] for info in games.info])
        assert (days.max(axis=1) == games.length).all()
        assert (ran == games.utility).all()
        own = np.arange(len(days)), games.team
        assert (row["info/days"], row["info/errand.run"]) == pytest.approx(
            (days[own].mean(), ran[own].mean())
        )


@pytest.mark.slow
def test_a_class_is_raced_from_any_folder_and_its_statistics_are_logged(tmp_path, new_shell, caplog):
    shutil.copy(tasks.__file__, tmp_path / "mine.py")
    run = train("race:python:mine.py:Errand", tmp_path / "run", 4, METRICS, callbacks=[log := GameLog()])
    assert_infos_belong_to_their_games(run, log)
    assert caplog.text.count("no number 'dayz' in their last info. Did you mean 'days'?") == 1
    assert run.experiment["shaping"] is None
    assert 0.5 not in log.column("score")
    new_shell(tmp_path / "run")
    with pytest.raises(InputError, match="--trust"):
        sparring.match(run, run, "random")
    found = sparring.match(run, "random", run, games=200, trust=True)
    assert found.metrics == pytest.approx({"days": 15 / 8, "errand.run": 15 / 16}, abs=0.2)
    assert found.metrics["errand.run"] == pytest.approx(found.mean_return)
    assert found.score < 0.5
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text() + "\nEDITED = True\n")
    with pytest.raises(InputError, match=r"mine\.py has changed"):
        sparring.resume(run, steps=5 * UPDATE, trust=True)


@pytest.mark.slow
def test_statistics_come_from_workers_and_from_a_lone_copy(tmp_path):
    game = {"name": f"race:python:{tasks.__file__}:Errand", "workers": 0}
    run = train(game, tmp_path / "raced", 2, METRICS, workers=2, callbacks=[log := GameLog()])
    assert_infos_belong_to_their_games(run, log)
    game |= {"args": {"players": 1, "penalty": 5}, "workers": 2}
    run = train(game, tmp_path / "alone", 2, METRICS, callbacks=[log := GameLog()])
    assert_infos_belong_to_their_games(run, log)
    assert (log.column("returns") == log.column("utility")).all()


def test_a_compiled_game_has_no_info_to_log():
    with pytest.raises(InputError, match="metrics: only hosted games"):
        sparring.check({"game": "tic_tac_toe", "metrics": ["days"]})


def test_the_kl_weight_follows_its_target_and_resumes_exactly(tmp_path):
    def trained(name, target, **options):
        return train("tic_tac_toe", tmp_path / name, 8, {"ppo.kl_target": target}, **options)

    tight, loose = trained("tight", 1e-5), trained("loose", 10.0)
    weights = [[row["ppo/kl_weight"] for row in run.metrics()] for run in (tight, loose)]
    assert weights == [pytest.approx(0.2 * factor ** np.arange(8)) for factor in (1.5, 0.5)]
    assert tight.metrics()[-2]["ppo/kl"] < loose.metrics()[-2]["ppo/kl"]
    stopped = trained("stopped", 1e-5, callbacks=[StopAt(tmp_path / "stopped", 3)])
    assert outcome(sparring.resume(stopped, progress=False)) == outcome(tight)


def test_other_tools_names_get_the_hint_that_the_manuals_table_gives():
    rows = [line.split("|") for line in (DOCS / "guides/own-task.md").read_text().splitlines()]
    for theirs, ours in OTHER_NAMES.items():
        (row,) = (row for row in rows if len(row) > 4 and f"`{theirs}`" in row[2] + row[3])
        assert f"`{ours.split()[0].rstrip(',')}`" in row[1]
    for key, hint in (
        ("ppo.gamma", "ppo.discount"),
        ("n_epochs", "ppo.epochs"),
        ("ppo.batch_size", "ppo.minibatch"),
    ):
        with pytest.raises(InputError, match=f"Sparring calls it {hint}"):
            sparring.check("tic_tac_toe_ppo", overrides={key: 1})
