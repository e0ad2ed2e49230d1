from toys.small_runs import run_command


def test_ctrl_c_while_the_command_loads_gives_no_traceback(tmp_path):
    (tmp_path / "typer.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    finished = run_command("list", env={"PYTHONPATH": str(tmp_path)})
    assert (finished.returncode, finished.stderr) == (130, "Interrupted.\n")
