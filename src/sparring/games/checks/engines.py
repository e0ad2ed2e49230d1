"""Random play in an engine shows the faults of its process, and games that could not be rated."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparring.errors import GameError
from sparring.games.checks.findings import Finding, error, warning
from sparring.games.engines.episodes import Episode
from sparring.games.engines.game import Engine
from sparring.games.engines.outcomes import REASONS, Verdict
from sparring.games.engines.survey import random_play
from sparring.games.spec import rank_margins, ranks_of


class Inspection(NamedTuple):
    lengths: list[int]
    steps_per_second: float | None
    scores: tuple[float, ...]
    findings: list[Finding]


def inspect_engine(game: Engine, games: int, seed: int, seconds: float) -> Inspection:
    """Play the first process until so many games have ended, or for so long."""
    instance, teams, began = game.instances[0], game.survey.teams, time.monotonic()
    verdicts: list[Verdict] = []
    steps, findings = Counter[Episode](), []
    try:
        for _, reading, _ in random_play(instance, game.parameters(0), seed):
            verdicts += game.referee.judge(reading.ended, teams, home=0)
            steps.update({agent.episode for agents in reading.deciding for agent in agents})
            if len(verdicts) >= games or time.monotonic() > began + seconds:
                break
    except GameError as failure:
        findings.append(error("game_failed", str(failure)))
    if instance.first_failure:
        findings.append(error("game_failed", instance.first_failure))
    if not (verdicts or findings):
        findings.append(warning("unfinished", f"No random game ended in {seconds:g} s. It may never end."))
    verdicts = verdicts[:games]
    signs = np.array([each.signs for each in verdicts if not each.unrated]).reshape(-1, len(teams))
    contested = len(signs) and len(teams) > 1
    return Inspection(
        [steps[each.episode] for each in verdicts],
        sum(n for episode, n in steps.items() if episode.team == teams[0]) / (time.monotonic() - began),
        tuple((0.5 + rank_margins(ranks_of(signs)).mean(axis=0) / 2).tolist()) if contested else (),
        [*findings, *_unrated(verdicts)],
    )


def _unrated(verdicts: list[Verdict]) -> Iterator[Finding]:
    counts = Counter(each.unrated for each in verdicts)
    for reason, code in (("both_won", "two_winners"), ("cut_short", "cut_short")):
        if count := counts[reason]:  # type: ignore[index]
            yield warning(code, f"{REASONS[reason]} ({count} of {len(verdicts)} games)")  # type: ignore[index]
