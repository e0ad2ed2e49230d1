"""Each diagnosis on a real run that was made to have its fault."""

import pytest
from playwright.sync_api import expect

import sparring
from sparring.api.train import set_up

from toys import browser_pages, diagnosed_runs
from toys.browser_pages import visiting
from toys.small_runs import run_command

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with browser_pages.chromium() as launched:
        yield launched


def kinds(run):
    return {found.kind for found in sparring.status(run).diagnoses}


@pytest.mark.parametrize("fault", [fault for fault in diagnosed_runs.FAULTS if fault != "cycling"])
def test_a_run_made_to_have_a_fault_is_told_so(fault, browser, tmp_path):
    made, run = {fault} - {"none"}, diagnosed_runs.train(fault, tmp_path)
    assert made <= kinds(run) <= made | diagnosed_runs.SIDE_EFFECTS.get(fault, set())
    found = sparring.status(run).diagnoses
    with visiting(browser, (tmp_path / "report.html").as_uri()) as page:
        expect(page.locator(".diagnosis")).to_have_text(
            [f"{each.summary}{each.evidence}What to try. {each.advice}" for each in found]
        )


class StopFarFromEquilibrium:
    """A cycle also passes near the equilibrium, where a learner loses to nobody."""

    def on_start(self, run):
        self.stop = run.path / "stop"

    def on_update(self, progress):
        if progress.position.updates > 40 and progress.metrics.get("exploitability", 0) > 0.7:
            self.stop.touch()


def test_plain_self_play_on_rock_paper_scissors_cycles_and_forgets(tmp_path):
    run = diagnosed_runs.train("cycling", tmp_path, callbacks=[StopFarFromEquilibrium()])
    assert {"cycling", "forgetting"} <= kinds(run)
    assert sparring.status(run).diagnoses[0].evidence.startswith("@")
    assert run.evaluations()[-1]["random_exploitability"] == pytest.approx(0, abs=1e-9)
    printed = " ".join(run_command("status", tmp_path).stdout.split())
    report = (tmp_path / "report.html").read_text()
    for found in sparring.status(run).diagnoses:
        for text in (found.summary, found.evidence, found.advice):
            assert text in printed
            assert text in report


def test_the_narrow_cycle_of_the_default_settings_is_seen_too(tmp_path):
    experiment = {"game": "rock_paper_scissors", "matchmaker": "latest"}
    assert kinds(sparring.train(experiment, out=tmp_path, steps="300k", progress=False)) == {"cycling"}
    assert "scheme=pipeline, and leave out matchmaker." in sparring.status(tmp_path).diagnoses[0].advice
    set_up({"game": "rock_paper_scissors"}, {"scheme": "pipeline"}, trust=False)
