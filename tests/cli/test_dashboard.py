import json
import re
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest

import sparring

from toys.small_runs import run_command, start_command
from toys.synthetic_runs import write_run


def test_the_report_goes_into_the_run_and_needs_no_jax_server_or_users_code(tmp_path):
    write_run(tmp_path, game="python:absent.py:Game")
    unwanted = "{'jax', 'starlette', 'uvicorn', 'matplotlib', 'pandas'}"
    script = f"import sys, sparring; sparring.report(sys.argv[1]); assert not {unwanted} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert 10_000 < (tmp_path / "report.html").stat().st_size < 60_000


def test_the_report_command_names_its_file(tmp_path):
    write_run(tmp_path / "run")
    finished = run_command("report", "run", "--out", "mine.html", "--json", cwd=tmp_path)
    assert json.loads(finished.stdout) == {"path": "mine.html"}
    assert sparring.report(tmp_path / "run", tmp_path / "mine.html") == tmp_path / "mine.html"


@pytest.mark.parametrize(
    ("out", "message"),
    [("thesis.html", "not an earlier report"), ("a.txt", "end in .html"), ("no/a.html", "exists")],
)
def test_a_report_replaces_only_a_report(out, message, tmp_path):
    (tmp_path / "thesis.html").write_text("mine")
    with pytest.raises(sparring.InputError, match=message):
        sparring.report(write_run(tmp_path / "run"), tmp_path / out)
    assert (tmp_path / "thesis.html").read_text() == "mine"


def test_the_dashboard_listens_on_loopback_until_ctrl_c(tmp_path):
    with start_command("dashboard", tmp_path, "--port", 0) as process:
        try:
            address = re.search(r"http\S+", process.stderr.readline())[0]
            sockets = psutil.Process(process.pid).net_connections()
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)
    assert [tuple(each.laddr) for each in sockets] == [("127.0.0.1", urlsplit(address).port)]


def test_bad_arguments_and_a_missing_extra_are_explained(tmp_path, monkeypatch):
    with pytest.raises(sparring.InputError, match="at most 65,535"):
        sparring.dashboard(tmp_path, port=70_000)
    with pytest.raises(sparring.InputError, match="--host is empty"):
        sparring.dashboard(tmp_path / "absent", host="")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(sparring.InputError, match="pip install 'uvicorn'"):
        sparring.dashboard(tmp_path / "absent")
