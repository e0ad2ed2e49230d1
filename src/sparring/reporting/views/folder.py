"""The page for a folder of runs and sweeps, and the one for what cannot be shown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sparring.reporting.views.comparison import Comparison, unreadable
from sparring.reporting.views.panels import Notice, Page, notice, sections, table
from sparring.reporting.views.sweep import Overview, sweep_cells
from sparring.reporting.wording import counted, first_few


def folder_page(
    title: str, runs: Comparison, sweeps: Sequence[tuple[str, str, Overview | None]], links: Sequence[str]
) -> Page:
    """Return a folder's page. Each sweep comes with its path, its name and, if readable, its overview.

    `links` lead to folders elsewhere.
    """
    rows = [
        {"Sweep": {"text": name, "path": path}, **(sweep_cells(found) if found else unreadable().cells)}
        for path, name, found in sweeps
    ]
    counts = Counter({"run": runs.total, "sweep": len(sweeps)})
    empty = notice("No runs here yet", "Runs and sweeps in this folder will appear as soon as they start.")
    return {
        "title": title,
        "subtitle": [counted(count, noun) for noun, count in counts.items() if count],
        "notices": [*runs.notices(), *_unfollowed(links), *([] if counts.total() else [empty])],
        "drawn": [run.path for run in runs.drawn],
        "sections": sections({"Sweeps": [table("Sweeps", rows)], **runs.panels()}),
    }


def absent_page(title: str) -> Page:
    waiting = notice(
        "This folder does not exist yet", "Its runs and sweeps will appear as soon as they start."
    )
    return {"title": title, "subtitle": [], "notices": [waiting], "sections": []}


def _unfollowed(links: Sequence[str]) -> Iterator[Notice]:
    if links:
        lines = first_few([f"{link} leads out of this folder." for link in links])
        advice = "To see the runs there, start the dashboard on a folder that holds both."
        yield notice("Some links are not followed", "\n".join([*lines, advice]))


def error_page(title: str, message: str) -> Page:
    problem = notice("This cannot be shown", message)
    return {"title": title, "subtitle": [], "state": "unreadable", "notices": [problem], "sections": []}
