"""Seeded mishaps to a small run. Each strikes a real process just before its n-th use of a file."""

import logging
import multiprocessing
import os
import resource
import shutil
import signal
import sys
from collections import Counter
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import sparring
from sparring.errors import InputError, SparringError

from toys.small_runs import SMALL, UPDATE, outcome

ORACLE = {
    "game": {"name": "matrix", "args": {"size": 6}},
    "algorithm": "mixing",
    "scheme": "sequential",
    "gate": {"kind": "steps", "every": 2},
    "steps": 8,
    "evaluation.every": 2,
}
PPO = SMALL | {
    "game": "tic_tac_toe",
    "stages": [{"name": "a", "steps": 2 * UPDATE}, {"name": "b", "steps": 4 * UPDATE}],
    "gate.every": 2 * UPDATE,
    "evaluation.every": 3 * UPDATE,
}
MISHAPS = ("kill", "kill", "kill", "fill", "move", "copy", "second", "cut")

_FILE_EVENTS = ("open", "os.rename", "os.remove", "os.mkdir", "os.truncate")
_PATIENCE = 300
# The server has imported JAX and has not started it, so a fork of it is safe and saves the import.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "sparring.api.train",
        "sparring.exact.compiled",
        "sparring.games.builtin.matrix",
        "scipy.optimize",
        "pytest",
    ]
)


def go_on(settings, folder):
    if (folder / "manifest.json").exists():
        return sparring.resume(folder, progress=False)
    return sparring.train({}, overrides=settings | {"checkpoint.seconds": 0}, out=folder, progress=False)


def contents(folder):
    files = (
        file for file in folder.rglob("*") if file.is_file() and file.name not in ("lock", "report.html")
    )
    return {file.relative_to(folder): file.read_bytes() for file in files}


def _victim(settings, folder, moment, pipe):
    """Go on with the run, and wait at that moment for the size to which files may still grow."""
    uses = count(1)

    def hook(event, details):
        is_pinned = event in ("os.rename", "os.remove")  # Those give a name within an open folder.
        if event in _FILE_EVENTS and (is_pinned or str(folder) in str(details[0])) and next(uses) == moment:
            pipe.send("waiting")
            resource.setrlimit(resource.RLIMIT_FSIZE, (pipe.recv(), resource.RLIM_INFINITY))

    logging.disable()
    sys.addaudithook(hook)
    try:
        go_on(settings, folder)
        pipe.send("finished")
    except SparringError as error:
        pipe.send(str(error))


class Trial:
    """One run, and what has been done to it. `other` is a finished run that may take its place."""

    def __init__(self, settings, place, other, random):
        self.settings, self.other, self.random = settings, other, random
        self._folders = (place / f"run-{number}" for number in count())
        self.folder, self.cut_files, self.tally = next(self._folders), set(), Counter()

    def suffer(self, mishap):
        if mishap == "cut":
            return self._cut()
        with self._started() as (process, pipe):
            if (said := _heard(pipe)) != "waiting":
                return self._require_explained(said)
            self.tally[mishap] += 1
            return getattr(self, f"_{mishap}")(process, pipe)

    def require_good_end(self, unbroken):
        """The run ends with the bits of an unbroken one, or else it names a file that was cut."""
        try:
            run = go_on(self.settings, self.folder)
        except InputError as error:
            self._require_explained(str(error))
            self._require_explained(_verdict(self.folder), may_finish=False)
            return "refused"
        found = *outcome(run)[:-1], run.status().policy_sha256
        assert found == (*outcome(unbroken)[:-1], unbroken.status().policy_sha256)
        self._require_explained(verdict := _verdict(self.folder))
        if verdict == "finished":
            assert (outcome(run), _timeless(run)) == (outcome(unbroken), _timeless(unbroken))
        return "unbroken" if verdict == "finished" else "unbroken weights, and damage named"

    @contextmanager
    def _started(self):
        ours, theirs = _PROCESSES.Pipe()
        arguments = self.settings, self.folder, self.random.randint(1, 90), theirs
        (process := _PROCESSES.Process(target=_victim, args=arguments)).start()
        theirs.close()
        try:
            yield process, ours
        finally:
            process.kill()
            process.join()
            ours.close()

    def _require_explained(self, said, *causes, may_finish=True):
        is_explained = any(cause in said for cause in (*self.cut_files, *causes))
        assert is_explained or (may_finish and said == "finished"), said

    def _kill(self, process, pipe):
        os.kill(process.pid, signal.SIGKILL)
        process.join()
        assert process.exitcode == -signal.SIGKILL

    def _fill(self, process, pipe):
        """As on a full disk, a write takes a part of its bytes and the next one fails."""
        self._require_explained(_released(pipe, self.random.randint(0, 4000)), "Could not write")

    def _move(self, process, pipe):
        old, self.folder = self.folder, next(self._folders)
        if old.exists():
            old.rename(self.folder)
        shutil.copytree(self.other, old)
        self._require_explained(_released(pipe), "was moved", "has just made a run")
        assert contents(old).items() >= contents(self.other).items()
        assert _verdict(old) == "finished"

    def _copy(self, process, pipe):
        old, self.folder = self.folder, next(self._folders)
        if old.exists():
            shutil.copytree(old, self.folder)
        self._require_explained(_released(pipe))

    def _second(self, process, pipe):
        refusals = "is in use by", "has just made a run"
        try:
            go_on(self.settings, self.folder)
        except InputError as error:
            self._require_explained(str(error), *refusals)
        self._require_explained(_released(pipe), *refusals)

    def _cut(self):
        files = sorted(name for name, content in contents(self.folder).items() if len(content) > 1)
        if files:
            file = self.folder / self.random.choice(files)
            os.truncate(file, self.random.randrange(file.stat().st_size - 1))
            self.cut_files.add(file.name)
            self.tally["cut"] += 1


def _heard(pipe):
    assert pipe.poll(_PATIENCE)
    return pipe.recv()


def _released(pipe, room=resource.RLIM_INFINITY):
    pipe.send(room)
    return _heard(pipe)


def _verdict(folder: Path):
    try:
        return sparring.check(folder)["state"]
    except InputError as error:
        return str(error)


def _timeless(run):
    return [row | {"seconds": 0} for row in run.evaluations()]
