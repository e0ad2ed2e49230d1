import pytest

import sparring
from sparring.reporting import report

from toys import diagnosed_runs
from toys.small_runs import StopAt
from toys.synthetic_runs import write_run


@pytest.mark.slow
def test_training_leaves_a_report_that_a_resume_brings_up_to_date(tmp_path):
    diagnosed_runs.train("none", tmp_path, callbacks=[StopAt(tmp_path, 5)])
    assert '"state":"stopped"' in (tmp_path / "report.html").read_text()
    sparring.resume(tmp_path, trust=True, progress=False)
    assert '"state":"finished"' in (tmp_path / "report.html").read_text()


def test_a_report_that_is_asked_for_verifies_the_members_too(tmp_path, caplog):
    member = write_run(tmp_path).path / "policies" / "000001.safetensors"
    member.write_bytes(member.read_bytes()[:-1] + b"?")
    report = sparring.report(tmp_path).read_text()
    assert '"state":"damaged"' in report
    assert str(member) in report
    assert str(member) in caplog.text


def test_a_report_that_fails_is_only_a_warning_and_leaves_no_stale_one(tmp_path, monkeypatch, caplog):
    report.leave_report(run := write_run(tmp_path))
    assert report.is_report(tmp_path / "report.html")
    monkeypatch.setattr(report, "run_page", lambda *_: 1 / 0)
    report.leave_report(run)
    assert "The run is saved, but has no new report" in caplog.text
    assert not (tmp_path / "report.html").exists()
