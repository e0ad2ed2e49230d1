"""A sweep's progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LINE_SECONDS = 10.0


@contextmanager
def progress_of(runs: int, *, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the number of runs that have just ended."""
    if not shown:
        yield lambda count: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(
            *columns, console=Console(stderr=True), refresh_per_second=2, redirect_stdout=False
        ) as bar:
            task = bar.add_task("Runs", total=runs)
            yield lambda count: bar.advance(task, count)
    else:
        yield _Lines(runs).advance


class _Lines:
    def __init__(self, runs: int) -> None:
        self._runs, self._done, self._shown_at = runs, 0, -float("inf")
        self.advance(0)

    def advance(self, count: int) -> None:
        self._done += count
        if time.monotonic() - self._shown_at >= _LINE_SECONDS or self._done == self._runs:
            self._shown_at = time.monotonic()
            print(f"{self._done:,} of {self._runs:,} runs", file=sys.stderr, flush=True)
