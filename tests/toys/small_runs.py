"""Small experiments, and the user's side of each extension point."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import sparring

FOLDER = Path(__file__).parent
SMALL = {
    "network.hidden": [32],
    "ppo.games": 64,
    "ppo.length": 8,
    "ppo.epochs": 2,
    "ppo.minibatch": 128,
    "ppo.learning_rate": {"start": 1e-2, "end": 1e-3},
    "ppo.entropy": {"start": 0.02, "end": 0.005},
    "ppo.gae_lambda": 0.9,
    "evaluation.games": 32,
}
UPDATE = 64 * 8
TESTS_ONLY = ("XLA_FLAGS", "PJRT_NPROC")
USERS_ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in TESTS_ONLY}
QUICK_START = {name: os.environ[name] for name in TESTS_ONLY if name in os.environ}
"""For a command that does little work: it compiles as the tests do, and shares their cache."""


def lesson(name):
    return f"python:{FOLDER / 'learning_games.py'}:{name}"


def own(name):
    return f"python:{FOLDER / 'small_runs.py'}:{name}"


def train(game, out, updates, settings=None, **options):
    """A small run. Runs with the same shapes share their compiled code."""
    overrides = SMALL | (settings or {})
    steps = None if updates is None else updates * UPDATE
    return sparring.train(
        {"game": game}, out=out, steps=steps, overrides=overrides, progress=False, **options
    )


def flags(settings=None):
    """`SMALL` for the command line."""
    return [part for key, value in (SMALL | (settings or {})).items() for part in ("--set", f"{key}={value}")]


def start_command(*arguments, env=None, **options):
    command = [sys.executable, "-m", "sparring", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=USERS_ENVIRONMENT | (env or {}), **pipes | options)


def run_command(*arguments, **options):
    with start_command(*arguments, **options) as process:
        stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


def answer(*arguments, **options):
    """A command's JSON. Long training is quicker this way, since the tests' own code is not optimised."""
    finished = run_command(*arguments, "--json", **options)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def last(run, key, learner=None):
    return [row[key] for row in run.metrics() if key in row and learner in (None, row["learner"])][-1]


def outcome(run):
    """All that a run's seed decides."""
    status = run.status()
    rows = [{key: value for key, value in row.items() if key != "seconds"} for row in run.metrics()]
    ratings = [run.rating(member.number) for member in run.members]
    return status.steps, status.weights_sha256, status.learners, run.members, ratings, rows


def assert_started_anew(run, member, steps):
    """The run has taken another's member as its first weights, and nothing else from there."""
    founder, status = run.members[0], run.status()
    assert (founder.sha256, founder.steps) == (member.sha256, 0)
    assert status.steps == sum(learner.steps for learner in status.learners.values()) == steps < member.steps
    assert all(each.steps <= steps for each in run.members)


class StopAt:
    """Asks the run to stop, as `sparring stop` does."""

    def __init__(self, folder, updates):
        self.file, self.updates = Path(folder) / "stop", updates

    def on_update(self, progress):
        if progress.position.updates == self.updates:
            self.file.touch()


class GameLog:
    def __init__(self):
        self.batches = []

    def on_games(self, games):
        self.batches.append(games)
        return {"longest": games.length.max()}

    def column(self, name, learner=None):
        return np.concatenate(
            [getattr(games, name) for games in self.batches if learner in (None, games.learner)]
        )


def first_legal():
    return lambda observation, legal: int(np.argmax(legal))


def dice():
    return lambda observation, legal, rng: rng.choice(np.flatnonzero(legal))


def cheat():
    return lambda observation, legal: 0


def crash():
    return lambda observation, legal: 1 / 0


class Oldest:
    """A matchmaker that always picks the first snapshot."""

    def shares(self, history):
        return np.arange(len(history) + 1) == 0


class Broken:
    def shares(self, history):
        return [1.0]


class AfterGames:
    """A gate."""

    def __init__(self, games):
        self.games = games

    def opens(self, spell):
        return len(spell.scores) >= self.games


def last_legal():
    return lambda observation, legal: int(np.flatnonzero(legal)[-1])
