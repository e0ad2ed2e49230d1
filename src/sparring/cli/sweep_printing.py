"""What the commands about sweeps print."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Any

from sparring.cli import checking
from sparring.reporting.wording import counted

if TYPE_CHECKING:
    from sparring.sweeps.launching import Outcome
    from sparring.sweeps.rows import Result


def outcome(found: Outcome) -> None:
    for (_, flags, submitted), jobs in groupby(found.jobs, lambda job: (job.array, job.sbatch, job.id)):
        if flags:
            print(f"Submitted {submitted}: {flags}" if submitted else flags)
        for number, job in enumerate(jobs):
            settings = "; ".join(f"{name} {_spans(indices)}" for name, indices in job.settings.items())
            print(f"  job {number}: {counted(job.runs, 'run')} of {settings}")
    others = {"of them diverged": found.diverged, "failed": found.failed, "queued": found.queued}
    states = "".join(f", {count:,} {state}" for state, count in others.items() if count)
    print(
        f"{counted(found.settings, 'setting')}, {counted(found.runs, 'run')}: "
        f"{found.finished:,} finished{states}. New in this launch: {found.launched:,}."
    )


def results(found: list[Result], style: str, by: str, best: bool) -> None:
    from sparring.reporting.plots import tables

    if style == "latex":
        print((tables.as_latex_comparison if best else tables.as_latex)(found, by), end="")
    else:
        print(tables.as_csv(found) if style == "csv" else tables.as_text(found), end="")


def check(found: dict[str, Any]) -> None:
    """What `check_sweep` gives."""
    from sparring.experiments.documents import dump_yaml
    from sparring.reporting.plots.tables import aligned
    from sparring.sweeps.identity import spell

    if "cluster" in found:
        print(dump_yaml(found), end="")
        if found["cluster"]["setup"]:
            print("\n# The lines of `setup` are shell commands. Each job runs them, as you.")
        return
    keys = list(found["axes"])
    rows = [
        [str(each["index"]), *(spell(each["parameters"][key]) for key in keys), each["id"] or "-"]
        for each in found["settings"]
    ]
    print(
        "Setting 0, resolved:",
        dump_yaml(found["experiment"]),
        *aligned([["index", *keys, "id"], *rows]),
        sep="\n",
    )
    repeats = (
        "" if found["distinct"] in (None, found["count"]) else f", of which {found['distinct']:,} differ"
    )
    print(f"\n{found['name']} has {counted(found['count'], 'setting')}{repeats}.", *found["notes"], sep="\n")
    checking.code(found["code"])


def _spans(indices: list[int]) -> str:
    """0, 1, 2, 5 as 0-2,5."""
    groups = (
        [index for _, index in run] for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0])
    )
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in groups)
