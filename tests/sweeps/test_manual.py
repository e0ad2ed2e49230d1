"""The page on sweeps, followed to the letter, and the real files of the format that it reads."""

from pathlib import Path

import pytest

import sparring

from toys import shared_files
from toys.manual import follow
from toys.small_runs import SMALL, UPDATE
from toys.sweeps import command, sweep

CHECKOUT = Path(__file__).parents[2]

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _without_slurm(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def test_the_examples_work(tmp_path):
    printed = follow("guides/sweeps.md", command)
    assert (tmp_path / "schemes.pdf").is_file()
    assert [each.runs for each in sparring.results("confirmed")] == [2]
    assert printed[-1].endswith("4 settings, 40 runs: 12 finished. New in this launch: 28.\n")


def test_self_play_is_ranked_by_rating_and_a_diverged_run_stops_no_other():
    rates = [{"start": 1e-3, "end": 1e60, "shape": "exponential"}, SMALL["ppo.learning_rate"]]
    overrides = SMALL | {"steps": 8 * UPDATE, "sweep.ppo.learning_rate": rates}
    done = sweep({"game": "tic_tac_toe"}, out="out", overrides=overrides)
    assert (done.finished, done.diverged, done.failed) == (2, 1, 0)
    (best,) = sparring.results("out", best=True)
    assert (best.index, best.ranked_by, best.lower_is_better) == (1, "rating", False)
    assert best.metrics["rating"]["final"] == sparring.status(run := Path(best.folder, "seed-0")).rating
    assert ">rating<" in sparring.plot(run, out="run.svg").read_text()


def test_the_sample_cluster_files_give_the_jobs_of_their_own_launcher():
    samples = shared_files.require(shared_files.SHARED / "samples" / "sweeps")
    file, sizes = samples / "experiments" / "icml_2020" / "Baird" / "tdc" / "tdc.json", []
    for cluster in (samples / "clusters").glob("*.json"):
        sizes.append([job.runs for job in sweep(file, out="out", slurm=cluster, dry_run=True).jobs])
    assert sorted(sizes) == [[8] * 13, [64, 40], [104]]  # 8 x 1, 32 x 2 and 32 x 4.
