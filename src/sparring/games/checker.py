"""Playing random games to find what would silently spoil training."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter

from sparring.errors import InputError
from sparring.games import conformance
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.checks import compiled, results
from sparring.games.checks.copies import inspect_copies
from sparring.games.checks.engines import inspect_engine
from sparring.games.checks.findings import Finding, error, warning
from sparring.games.checks.playouts import Playout, play_out, replays
from sparring.games.checks.symmetries import inspect_symmetries
from sparring.games.contract import HostedGame
from sparring.games.engines.game import Engine
from sparring.games.hosted.game import Hosted
from sparring.games.spec import GameSpec

_REPLAYS = 20
_REPLAY_SHARE = 0.25
_TIMED_GAMES, _TIMED_SHARE = 100, 0.1
_STOP_AT_ONCE = ("never_ends", "game_failed")  # Another such game could take as long again.


@dataclass(frozen=True)
class GameReport:
    """The report holds what `check_game` found. `dataclasses.asdict` makes it ready for JSON."""

    name: str
    description: str
    spec: dict[str, Any]
    kind: Literal["compiled", "hosted", "engine"]
    games: int
    """The number of random games that were played to their end."""
    mean_length: float | None
    steps_per_second: float | None
    """The speed of the game alone: a batch of 256 if it is compiled, and otherwise one copy or process."""
    scores: tuple[float, ...]
    """Each team's mean score. It is empty if there is one team, or no game ended."""
    findings: tuple[Finding, ...]
    """One finding for each code, with the errors first."""

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")


def check_game(game: Game, games: int = 1000, seed: int = 0, *, seconds: float = 10.0) -> GameReport:
    """Play `games` random games, or as many as fit in `seconds` once the game is compiled."""
    if games < 1 or seed < 0 or not seconds > 0:
        raise InputError(
            f"A check needs games >= 1, seed >= 0 and seconds > 0, not {games}, {seed}, {seconds}."
        )
    if isinstance(game, Engine):
        lengths, speed, scores, findings = inspect_engine(game, games, seed, seconds)
        length = float(np.mean(lengths)) if lengths else None
        report = _report(game.spec, "engine", [], findings, speed)
        return replace(report, games=len(lengths), mean_length=length, scores=scores)
    if isinstance(game, Hosted):
        playouts, findings = _play(game, games, seed, seconds)
        findings += _symmetries(game, game, findings, seed)
        if abilities(game).copy and game.spec.perfect_information and not _has_errors(findings):
            findings += inspect_copies(game, playouts[:_REPLAYS], time.monotonic() + seconds * _REPLAY_SHARE)
        speed = None if _has_errors(findings) else _speed(game.instance, playouts, seconds * _TIMED_SHARE)
        return _report(game.spec, "hosted", playouts, findings, speed)
    conformance.validate(game, type(game).__name__)
    stepped = compiled.AsHosted(game)
    playouts, findings = _play(stepped, games, seed, seconds)
    findings += _symmetries(game, stepped, findings, seed)
    findings += compiled.inspect_chance(game, seed)
    return _report(game.spec, "compiled", playouts, findings, compiled.steps_per_second(game, seed))


def _play(game: HostedGame, games: int, seed: int, seconds: float) -> tuple[list[Playout], list[Finding]]:
    generator, deadline = np.random.default_rng(seed), time.monotonic() + seconds * (1 - _REPLAY_SHARE)
    playouts: list[Playout] = []
    stopped = False
    while not (stopped or len(playouts) == games):
        playouts.append(play_out(game, int(generator.integers(2**31)), deadline))
        stopped = time.monotonic() > deadline or any(code in playouts[-1].findings for code in _STOP_AT_ONCE)
    findings = [finding for playout in playouts for finding in playout.findings.values()]
    if not findings and all(playout.rank is None for playout in playouts):
        message = f"No random game ended in {seconds:g} s ({playouts[0].steps} steps). It may never end."
        findings.append(warning("unfinished", message))
    repeatable = [each for each in playouts[:_REPLAYS] if not any(c in each.findings for c in _STOP_AT_ONCE)]
    return playouts, [*findings, *_replay(game, repeatable, time.monotonic() + seconds * _REPLAY_SHARE)]


def _replay(game: HostedGame, playouts: Sequence[Playout], deadline: float) -> Iterator[Finding]:
    for playout, again in replays(game, playouts, deadline):
        if (step := playout.first_difference(again)) is not None:
            yield error(
                "ignored_seed",
                f"Seed {playout.seed} and the same moves gave two games, which differ after {step} "
                "steps. Let reset seed the one source of chance, and clear all state.",
            )
            return


def _speed(game: HostedGame, playouts: Sequence[Playout], seconds: float) -> float | None:
    """Time games that are known to be sound, without the guards that cost more than a quick game's step."""
    timed = [again for _, again in replays(game, playouts[:_TIMED_GAMES], time.monotonic() + seconds)]
    steps, spent = sum(each.steps for each in timed), sum(each.seconds for each in timed)
    return steps / spent if steps and spent else None


def _symmetries(game: Game, stepped: HostedGame, findings: Sequence[Finding], seed: int) -> list[Finding]:
    """Verify the symmetries, unless an error has shown that the game cannot be played or repeated."""
    if _has_errors(findings):
        return []
    able = abilities(game)
    return list(inspect_symmetries(stepped, able.symmetries, able.deterministic, seed))


def _has_errors(findings: Sequence[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def _report(
    spec: GameSpec,
    kind: Literal["compiled", "hosted", "engine"],
    playouts: Sequence[Playout],
    findings: Sequence[Finding],
    speed: float | None,
) -> GameReport:
    finished = [playout for playout in playouts if playout.rank is not None]
    contested = bool(finished) and spec.num_teams > 1
    first: dict[str, Finding] = {}
    for finding in (*findings, *(results.inspect_results(spec, finished) if contested else ())):
        first.setdefault(finding.code, finding)
    return GameReport(
        name=spec.name,
        description=str(spec),
        spec=TypeAdapter(GameSpec).dump_python(spec, mode="json"),
        kind=kind,
        games=len(finished),
        mean_length=float(np.mean([playout.steps for playout in finished])) if finished else None,
        steps_per_second=speed,
        scores=tuple(results.scores(finished).mean(axis=0).tolist()) if contested else (),
        findings=tuple(sorted(first.values(), key=lambda finding: finding.severity)),
    )
