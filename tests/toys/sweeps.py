"""Small sweeps, and sweep folders with made-up curves."""

import json
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

import sparring
from sparring.cli.main import app
from sparring.sweeps.curves import Chunk, Series
from sparring.sweeps.folder import SettingFolder, SweepFolder
from sparring.sweeps.sweep_file import open_sweep

BAIRD = {"problem": "baird", "rule": "tdc", "alpha": 0.005, "steps": 100}
PSRO = {
    "game": {"name": "matrix", "args": {"size": 8, "seed": 0}},
    "steps": 12,
    "scheme": {"kind": "pipeline", "workers": 2},
    "algorithm": "mixing",
    "gate": {"kind": "steps", "every": 2},
}


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return file


def sweep(*files, **options):
    return sparring.sweep(*files, progress=False, **options)


def command(*arguments, status=0):
    """Its standard output or, if it is to fail, its standard error."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def made_up(out, name, axes, curves, base=BAIRD):
    """A sweep as if it had been run. `curves(**parameters)` gives its RMSPBE, a row for each seed."""
    plan = open_sweep(base | {"sweep": axes}, {}).plan(1, 0).model_copy(update={"name": name})
    (folder := SweepFolder(out)).create()
    for setting in plan.settings:
        values = np.array(curves(**setting.parameters), float)
        steps, diverged = 10 * np.arange(values.shape[1]), np.isnan(values).any(axis=1)
        series = {"rmspbe": Series(steps, values), "rmsve": Series(steps, 10 - values)}
        SettingFolder([out / plan.path_of(setting)]).add_chunk(
            Chunk(np.arange(len(values)), diverged, series)
        )
    folder.add_plan(plan.model_copy(update={"runs": len(values)}), folder.plans())
    return out


def stamps(out):
    """Which results there are, and when each was written."""
    return {file: file.stat().st_mtime_ns for file in out.rglob("seeds-*.safetensors")}


def assert_same_curves(first, second):
    keys = ["setting", "seed", "metric", "step"]
    ours, theirs = (
        sparring.load_results(out).astype({"setting": str, "metric": str}).sort_values(keys)
        for out in (first, second)
    )
    assert len(ours) > 0
    assert ours[keys].to_numpy().tolist() == theirs[keys].to_numpy().tolist()
    np.testing.assert_allclose(ours["value"], theirs["value"], rtol=1e-9, atol=1e-12)


def callback(name):
    return f"python:{Path(__file__).with_name('interrupting_callbacks.py')}:{name}"


def endless(folder):
    """A sweep of one run that goes on until it is stopped, and makes `folder / "begun"` as it does."""
    hook = f"class Note:\n  def on_update(self, _): open({str(folder / 'begun')!r}, 'a').close()"
    callbacks = [f"python:{write(folder / 'note.py', hook)}:Note"]
    return write(folder / "endless.json", PSRO | {"steps": 10**9, "callbacks": callbacks})


DEADLY = """
import os, signal
from sparring.prediction.choices import ProblemChoice
from sparring.prediction.problems import make_problems

def make(rng, memory):
    if memory > 8:
        os.kill(os.getpid(), signal.SIGKILL)
    return make_problems(ProblemChoice(kind="baird"), [0])[0]
"""


def deadly(folder):
    """A sweep whose second setting of three is killed, as by the kernel when memory runs out."""
    write(folder / "deadly.py", DEADLY)
    problem = {"factory": "python:deadly.py:make"}
    return write(
        folder / "deadly.json", BAIRD | {"problem": problem, "sweep": {"problem.args.memory": [1, 9, 2]}}
    )
