"""Results for a person to read. Names are the user's text, so nothing here is read as markup."""

from __future__ import annotations

import shlex
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring import plugins
from sparring.cli import checking, sweep_printing
from sparring.reporting import wording

if TYPE_CHECKING:
    from sparring.api.exploitability import Exploitability
    from sparring.games.checker import GameReport
    from sparring.playing.contests import MatchResult, TournamentResult
    from sparring.reporting.diagnoses.checks import DiagnosedStatus
    from sparring.runs.run import Status

_WIDEST_MATRIX = 12
_PENDING_SHOWN = 10
_PROSE_WIDTH = 78


def status(run: DiagnosedStatus) -> None:
    table(_status_rows(run))
    for message in run.damage:
        print(f"\nDamage: {message}")
    if run.activity:
        _activity(run.activity)
    for found in run.diagnoses:
        print(f"\n{found.summary}")
        for text in (found.evidence, f"What to try: {found.advice}"):
            print(textwrap.indent(textwrap.fill(text, _PROSE_WIDTH, break_on_hyphens=False), "  "))


def finished_run(run: DiagnosedStatus) -> None:
    """The status, where the report is, and what to run next."""
    from sparring.reporting.report import REPORT

    print(file=sys.stderr)
    status(run)
    if (report := Path(run.run, REPORT)).is_file():
        print(f"\nReport: {report}")
    print("\nNext:")
    for command in _next_commands(run):
        print(f"  {shlex.join(command)}")


def match(result: MatchResult) -> None:
    low, high = result.score_interval
    copies = f"{result.teams - 1} copies of " if result.teams > 2 else ""
    outcomes = ("first alone", "sharing first", "behind") if copies else ("won", "drawn", "lost")
    if result.scored_by == "baselines":
        outcomes = ("ahead by the baselines", "level", "behind")
    record = zip((result.wins, result.draws, result.losses), outcomes, strict=True)
    print(f"{result.policies[0]} against {copies}{result.policies[1]}, {result.games:,} games")
    table(
        [
            ("score", f"{result.score:.3f} (95%: {low:.3f} to {high:.3f})"),
            ("record", ", ".join(f"{count:,} {outcome}" for count, outcome in record)),
            ("mean return", f"{result.mean_return:+.3f}"),
            (
                "score by team",
                ", ".join(f"{team}: {score:.3f}" for team, score in result.score_by_team.items()),
            ),
        ]
    )
    print(wording.scoring(result.scored_by, result.stake, result.teams))


def tournament(result: TournamentResult) -> None:
    order = sorted(range(len(result.policies)), key=lambda index: -result.ratings[index])
    columns = order if len(order) <= _WIDEST_MATRIX else []
    rows = [("", "policy", "rating", "Nash", *(f"v {place}" for place in range(1, len(columns) + 1)))]
    for place, i in enumerate(order, 1):
        scores = ("-" if i == j else f"{result.scores[i][j]:.2f}" for j in columns)
        rating = wording.rating(result.ratings[i], *result.rating_intervals[i])
        rows.append((str(place), result.policies[i], rating, f"{result.nash[i]:.2f}", *scores))
    table(rows)
    print(f"\n{result.games:,} games a pair. Ratings are above the random bot, with 95% intervals.")
    print(wording.scoring(result.scored_by, result.stake, result.teams))
    if result.skills:
        print("\nOpenSkill, from line-ups drawn seat by seat:")
        table(("", result.policies[i], wording.skill(*result.skills[i])) for i in order)
    for cycle in result.cycles:
        print("Cycle: " + " beats ".join(result.policies[index] for index in (*cycle, cycle[0])))


def exploitability(result: Exploitability) -> None:
    bound = "" if result.exact else "at least "
    error = "" if result.exact else f" (standard error {result.standard_error:.4f})"
    table(
        [
            ("exploitability", f"{bound}{result.exploitability:.6f}{error}"),
            ("NashConv", f"{bound}{result.nash_conv:.6f}"),
        ]
    )
    print("Exact." if result.exact else f"A lower bound from a trained exploiter, because {result.reason}.")


def check(found: GameReport | dict[str, Any]) -> None:
    if isinstance(found, dict):
        (sweep_printing.check if found.keys() & {"axes", "cluster"} else checking.experiment)(found)
        return
    rows = [("game", found.description), ("path", found.kind), ("random games", f"{found.games:,}")]
    if found.mean_length is not None:
        rows.append(("mean length", f"{found.mean_length:.1f} steps"))
    if found.steps_per_second is not None:
        rows.append(("speed", f"{wording.amount(found.steps_per_second)} steps/s, the game alone"))
    if found.scores:
        rows.append(
            ("score by team", ", ".join(f"{team}: {score:.2f}" for team, score in enumerate(found.scores)))
        )
    table(rows)
    print()
    print(
        "\n".join(f"{finding.severity}: {finding.message}" for finding in found.findings)
        or "No faults found."
    )


def exported(written: dict[str, Any]) -> None:
    print(f"Wrote {written['path']}")
    table(
        (side[:-1], tensor["name"], f"{tensor['type']}[{', '.join(map(str, tensor['shape']))}]")
        for side in ("inputs", "outputs")
        for tensor in written.get(side, ())
    )
    for port, sensor in written.get("sensors", {}).items():
        print(f"In Unity, name the sensor for {port} '{sensor}'.")


def catalogue(names: dict[str, list[str]]) -> None:
    from sparring.experiments.sources import presets
    from sparring.games.catalog import BUILT_IN, LIBRARIES
    from sparring.policies.names import BOTS

    adapted = {f"{prefix}:...": f"As in {example}" for prefix, example in LIBRARIES.items()}
    described = {"games": BUILT_IN | adapted, "presets": presets(), "bots": BOTS}
    for section in names:
        print(section.capitalize())
        table(("", name, text) for name, text in described[section].items())
        print()


def _status_rows(run: Status) -> Iterator[tuple[str, str]]:
    yield "run", f"{run.run} ({run.state})"
    yield "game", run.game
    yield (
        "steps",
        f"{run.steps:,} of {run.budget:,}" + ("" if run.stage in (None, "main") else f", stage {run.stage}"),
    )
    if run.steps_per_second is not None:
        yield "time", f"{wording.duration(run.seconds)}, at {wording.amount(run.steps_per_second)} steps/s"
    yield "population", str(run.population_size)
    if run.exploitability is not None:
        yield "exploitability", f"{run.exploitability:.4f}"
    for name, learner in run.learners.items():
        who = f" of {name}" if sum(each.rating is not None for each in run.learners.values()) > 1 else ""
        if learner.rating is not None and learner.rating_interval is not None:
            verdict = wording.doubt(*learner.rating_interval) or "above random"
            yield f"rating{who}", f"{wording.rating(learner.rating, *learner.rating_interval)}, {verdict}"
            yield f"scores{who}", wording.scores(learner.scores)
            yield f"online Elo{who}", f"{learner.elo:.0f}"
        if learner.skill is not None:
            yield f"OpenSkill{who}", wording.skill(*learner.skill)
    if run.weights_sha256 is not None:
        yield "weights", run.weights_sha256
    if run.policy_sha256 is not None:
        yield "policy", run.policy_sha256


def _activity(activity: dict[str, Any]) -> None:
    age, rows = (
        max(0.0, time.time() - activity["written"]),
        [("worker", "where", "last heard", "done", "job")],
    )
    for worker in activity["workers"]:
        where = f"{worker['host']}, pid {worker['pid']}" if worker["pid"] else "not placed yet"
        heard = f"{worker['silent_seconds'] + age:.0f} s ago"
        rows.append((worker["name"], where, heard, f"{worker['jobs_done']:,}", worker["job"] or "idle"))
    print()
    table(rows)
    print(f"\n{activity['pending_count']:,} pending", *activity["pending"][:_PENDING_SHOWN], sep="\n  ")


def _next_commands(run: Status) -> Iterator[list[str]]:
    from sparring.runs.run import Run, imported_policies
    from sparring.training.config.experiment import Experiment

    stored = Run(run.run)
    experiment = Experiment.model_validate(stored.experiment)
    references = [
        *experiment.references(),
        *(policy.header.network.trunk for policy in imported_policies(stored)),
    ]
    trust = ["--trust"] if any(map(plugins.names_code, references)) else []
    more = ["--steps", str(2 * max(run.steps, run.budget))] if run.state == "finished" else []
    yield ["sparring", "resume", run.run, *more, *trust]
    game = experiment.game
    named = game.name if game == type(game)(name=game.name) and not plugins.names_code(game.name) else run.run
    if run.rating is not None:
        yield ["sparring", "match", named, run.run, list(run.scores)[-1], *trust]
    if run.rating is not None and len(run.learners) == 1:
        yield ["sparring", "tournament", named, f"{run.run}@all", *trust]
    if run.exploitability is not None:
        yield ["sparring", "exploitability", named, run.run, *trust]
    if experiment.network.messages:
        yield ["sparring", "comms", "evaluate", run.run, *trust]
    yield ["sparring", "dashboard", run.run]
    yield ["tensorboard", "--logdir", run.run]


def table(rows: Iterable[Sequence[str]]) -> None:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
