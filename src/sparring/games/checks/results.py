"""Faults that show in the results of finished games."""

from collections.abc import Iterator, Sequence

import numpy as np

from sparring.games.checks.findings import Finding, error, warning
from sparring.games.checks.playouts import Playout
from sparring.games.spec import GameSpec, rank_margins
from sparring.games.zero_sum import cancels, reverses, team_means

_FALSE_ALARM_RATE = 1e-3
_ENOUGH_GAMES = 20


def scores(playouts: Sequence[Playout]) -> np.ndarray:
    """Return [G, P], the share of the other teams that a team beat, a draw counting half."""
    return 0.5 + rank_margins(np.array([playout.rank for playout in playouts], float)) / 2


def inspect_results(spec: GameSpec, playouts: Sequence[Playout]) -> Iterator[Finding]:
    """Every playout must have finished, and the game must have at least two teams."""
    yield from _sums(spec, playouts)
    yield from _two_winners(spec, playouts)
    yield from _contradictions(spec, playouts)
    yield from _balance(spec, playouts)


def _evidence(playouts: Sequence[Playout], where: np.ndarray) -> str:
    first = playouts[int(where.argmax())]
    returns, utility = (values.round(4).tolist() for values in (first.returns, first.utility))
    return (
        f"({where.sum()} of {len(where)} games; seed {first.seed} gave returns {returns}, "
        f"utilities {utility} and ranks {np.asarray(first.rank).tolist()})"
    )


def _sums(spec: GameSpec, playouts: Sequence[Playout]) -> Iterator[Finding]:
    if spec.zero_sum and (where := ~cancels(spec.teams, [each.utility for each in playouts])).any():
        message = "The spec says zero_sum, but the utilities do not add up to zero."
        yield error("false_zero_sum", f"{message} {_evidence(playouts, where)}")
    if (where := ~cancels(spec.teams, [each.returns for each in playouts])).any():
        message = (
            "The rewards are not zero-sum, so the sides can raise their returns without winning more. If a "
            "high return is the aim, change nothing. If only beating the others counts, subtract the sides' "
            "mean from each side's reward."
        )
        yield warning("rewards_not_zero_sum", f"{message} {_evidence(playouts, where)}")


def _two_winners(spec: GameSpec, playouts: Sequence[Playout]) -> Iterator[Finding]:
    """Where results only say win or lose, two winners are a mistake that would be rated as a draw."""
    means = team_means(spec.teams, [each.utility for each in playouts])
    win = np.abs(means).max()
    wins, losses = np.isclose(means, win), np.isclose(means, -win)
    if spec.num_teams != 2 or win == 0 or not (wins | losses | (means == 0)).all():
        return
    where = wins.all(axis=1) & (scores(playouts) == 0.5).all(axis=1)
    if where.any():
        # Without a game that has a winner and a loser, this may be a cooperative game.
        level = error if spec.zero_sum or (wins.any(axis=1) & losses.any(axis=1)).any() else warning
        yield level("two_winners", f"Both teams won, which is rated as a draw. {_evidence(playouts, where)}")


def _contradictions(spec: GameSpec, playouts: Sequence[Playout]) -> Iterator[Finding]:
    score = scores(playouts)
    decided = (score != 0.5).any(axis=1).sum()

    def against_rank(by_seat: Sequence[np.ndarray]) -> np.ndarray:
        return reverses(spec.teams, score[:, spec.teams], by_seat)

    if (where := against_rank([each.utility for each in playouts])).any():
        message = "A team is ranked above one with a higher utility. Rank 0 is the winner."
        yield error("rank_contradicts_utility", f"{message} {_evidence(playouts, where)}")
    elif (where := against_rank([each.returns for each in playouts])).sum() > decided / 2:
        message = "The loser usually gets the higher return, so learners would learn to lose."
        yield warning("reward_contradicts_result", f"{message} {_evidence(playouts, where)}")


def _balance(spec: GameSpec, playouts: Sequence[Playout]) -> Iterator[Finding]:
    """By Hoeffding's bound, a fair team's summed lead d passes t with chance exp(-t² / (2 Σ d²)) at most."""
    lead = scores(playouts) - 0.5
    if len(lead) >= _ENOUGH_GAMES and not lead.any():
        yield warning("always_drawn", f"All {len(lead)} random games were drawn, so ratings may not move.")
    threshold = np.sqrt(2 * (lead**2).sum(axis=0) * np.log(spec.num_teams / _FALSE_ALARM_RATE))
    team = int(np.argmax(lead.sum(axis=0) - threshold))
    if lead[:, team].sum() > threshold[team]:
        names = ", ".join(seat.name for seat in spec.seats if seat.team == team)
        yield warning(
            "seat_advantage",
            f"Team {team} ({names}) scores {0.5 + lead[:, team].mean():.2f} in {len(lead)} random games, "
            "where an even game gives 0.50. Compare policies only with seats rotated.",
        )
