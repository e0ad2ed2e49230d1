"""A link and a game, with nothing of Sparring between them."""

import os
import subprocess
import time
from contextlib import closing, contextmanager

import numpy as np

from sparring.games.actions import ActionLayout
from sparring.games.engines.link import Options

_PATIENCE = 120
_DEFAULTS = Options()


def without_proxies():
    return {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}


class Session:
    def __init__(self, link, process):
        self.link, self.process = link, process
        self._deadline = time.monotonic() + _PATIENCE

    def waiting(self):
        assert time.monotonic() < self._deadline, "The game has hung."
        assert self.process.poll() is None, f"The game has ended: {self.process.stdout.read()}"

    def receive(self):
        return self.link.receive(self.waiting)

    def play(self, calls):
        """Give so many reports, each answered by `in_turn`."""
        reports = []
        for call in range(calls):
            reports.append(report := self.receive())
            self.link.act([in_turn(records, call) for records in report.records])
        return reports


@contextmanager
def session(link, *command, options=_DEFAULTS, parameters=None):
    """Start a game, greet it and reset it. Afterwards it must end because the link has closed."""
    arguments = [*map(str, command), *link.arguments(options)]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(arguments, env=without_proxies(), **output) as process:
        try:
            with closing(link):
                started = Session(link, process)
                link.greet(options, started.waiting)
                link.reset(parameters or {})
                yield started
            process.wait(_PATIENCE)
        finally:
            process.kill()


def in_turn(records, call):
    """Legal actions that vary with the call and the row. `ml_agents_oracle.py` has the same rule."""
    layout, rows = ActionLayout.of(records.behaviour.action), []
    for turn, legal in enumerate(records.legal[~records.done], call):
        allowed = map(np.flatnonzero, layout.by_branch(legal))
        rows.append([*(each[turn % len(each)] for each in allowed), *[turn % 9 / 4 - 1] * layout.continuous])
    return np.array(rows, layout.dtype).reshape(-1, layout.width)


def rows(reports):
    """Every record as a dict, in order."""
    return [
        {"call": call, "behaviour": records.behaviour}
        | {
            name: None if column is None else column[row]
            for name, column in list(records._asdict().items())[1:]
        }
        for call, report in enumerate(reports)
        for records in report.records
        for row in range(len(records.agent))
    ]
