import sparring
from sparring.cli.runs import print_ending

from toys.small_runs import UPDATE, StopAt, train


def test_a_stopped_run_says_at_which_step_its_figures_were_measured(tmp_path, capsys):
    run = train("kuhn_poker", tmp_path, 8, {"evaluation.every": 4 * UPDATE}, callbacks=[StopAt(tmp_path, 6)])
    (evaluation,), status = run.evaluations(), sparring.status(run)
    assert (status.steps, status.evaluated_at) == (6 * UPDATE, 4 * UPDATE)
    assert status.exploitability == evaluation["exploitability"]
    assert evaluation["seconds"] > run.metrics()[2]["seconds"]  # It includes its own update's time.
    print_ending(status)
    assert f"at step {4 * UPDATE:,}, which gave these figures" in capsys.readouterr().out

    print_ending(sparring.status(sparring.resume(run, progress=False)))
    assert "last evaluation" not in capsys.readouterr().out
