"""`match`, `tournament`, `rate` and `exploitability`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import (
    POLICY_HELP,
    Game,
    GameArgs,
    Greedy,
    Json,
    Policy,
    RunFolder,
    Seed,
    Trust,
    Within,
)
from sparring.cli.shell import flags, output, print_table
from sparring.reporting import wording

if TYPE_CHECKING:
    from sparring.api.exploitability import Exploitability
    from sparring.api.rating import RateResult
    from sparring.playing.matches import MatchResult, PolicyResult
    from sparring.playing.tournaments import TournamentResult

app = typer.Typer()

_WIDEST_MATRIX = 12


@app.command()
def match(
    context: Context,
    game: Game,
    first: Policy,
    second: Policy,
    others: Annotated[
        list[str] | None, Argument(help="For a mixed table, one more for each other team or seat.")
    ] = None,
    games: Annotated[
        str | None,
        Option(metavar="N", help="How many games; 1,000 by default. With --within, the most; a million."),
    ] = None,
    within: Within = None,
    seed: Seed = 0,
    greedy: Greedy = False,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play two policies, or a whole table of them, with seats rotated."""
    with output(as_json, _print_match) as show:
        show(sparring.match(game, first, second, *others or (), **flags(context)))


@app.command()
def tournament(
    context: Context,
    game: Game,
    policies: Annotated[list[str], Argument(help=f"{POLICY_HELP} RUN@all is every member.")],
    games: Annotated[str, Option(metavar="N", help="How many games for each pair.")] = "200",
    seed: Seed = 0,
    greedy: Greedy = False,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play every pair of policies, and rate them."""
    with output(as_json, _print_tournament) as show:
        show(sparring.tournament(game, policies, **flags(context)))


@app.command()
def rate(
    context: Context,
    run: RunFolder,
    games: Annotated[
        str | None,
        Option(metavar="N", help="How many games to add. By default, as many as are needed, up to 20,000."),
    ] = None,
    within: Within = None,
    seed: Seed = 0,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Add rating games to a run, until its policies can be told apart."""
    with output(as_json, _print_ratings) as show:
        show(sparring.rate(run, **flags(context)))


@app.command()
def exploitability(
    context: Context,
    game: Game,
    policy: Policy,
    learn: Annotated[bool, Option("--learn", help="Train an exploiter even if the game is small.")] = False,
    steps: Annotated[str | None, Option(metavar="N", help="The exploiter's budget.")] = None,
    budget: Annotated[
        str | None, Option(metavar="TIME", help="That budget as a time, such as 10min.")
    ] = None,
    games: Annotated[str | None, Option(metavar="N", help="Games that measure the exploiter.")] = None,
    seed: Seed = 0,
    greedy: Greedy = False,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """What a best response gains: exactly in a small game, and otherwise as a trained lower bound."""
    with output(as_json, _print_exploitability) as show:
        show(sparring.exploitability(game, policy, **flags(context)))


def _print_match(result: MatchResult) -> None:
    (first, *others), has_places = result.policies, result.teams > 2
    copies = f"{result.copies} copies of " if result.copies > 1 else ""
    deals = f" from {result.deals:,} deals" if result.replayed else ""
    print(f"{first} {'against' if len(others) < result.teams else 'at a table with'}", end=" ")
    print(f"{copies}{', '.join(others)}, {result.games:,} games{deals}")
    outcomes = (
        ("won (first alone)", "drawn (first, tied)", "lost") if has_places else ("won", "drawn", "lost")
    )
    if result.scored_by == "baselines":
        outcomes = ("ahead by the baselines", "level", "behind")
    record = zip((result.wins, result.draws, result.losses), outcomes, strict=True)
    rows = {"score": wording.with_interval(result.score, result.score_interval)}
    if has_places:
        chance = "" if result.chance is None else f", where an equal player has {result.chance:.3f}"
        rows["first place"] = wording.with_interval(result.places[0], result.first_place_interval) + chance
        rows["places"] = wording.places(result.places)
    rows["record"] = ", ".join(f"{count:,} {outcome}" for count, outcome in record)
    rows["mean return"] = f"{result.mean_return:+.3f}"
    rows["score by team"] = ", ".join(f"{team}: {score:.3f}" for team, score in result.score_by_team.items())
    print_table((rows | {f"info/{key}": f"{mean:.4g}" for key, mean in result.metrics.items()}).items())
    if len(others) > 1:
        print()
        print_table([("policy", "score", "first place", "mean return"), *map(_policy_row, result.by_policy)])
        print()
    print(wording.scoring(result.scored_by, result.stake, result.teams))
    if result.replayed is False:
        print(
            "Games with the same seed began differently, so replaying the deals could not cancel their luck."
        )


def _policy_row(result: PolicyResult) -> tuple[str, ...]:
    score = wording.with_interval(result.score, result.score_interval)
    first_place = wording.with_interval(result.places[0], result.first_place_interval)
    return result.policy, score, first_place, f"{result.mean_return:+.3f}"


def _print_tournament(result: TournamentResult) -> None:
    order = sorted(range(len(result.policies)), key=lambda index: -result.ratings[index])
    columns = order if len(order) <= _WIDEST_MATRIX else []
    rows = [("", "policy", "rating", "Nash", *(f"v {place}" for place in range(1, len(columns) + 1)))]
    digits = 3 if all(0.3 < score < 0.7 for row in result.scores for score in row) else 2
    for place, i in enumerate(order, 1):
        scores = ("-" if i == j else f"{result.scores[i][j]:.{digits}f}" for j in columns)
        rating = wording.rating(result.ratings[i], *result.rating_intervals[i])
        rows.append((str(place), result.policies[i], rating, f"{result.nash[i]:.2f}", *scores))
    print_table(rows)
    print(f"\n{result.games:,} games a pair. Ratings are above the random bot, with 95% intervals.")
    print("The Nash weights take these scores as exact, so among policies that are close they follow luck.")
    print(wording.scoring(result.scored_by, result.stake, result.teams))
    if result.skills:
        print("\nOpenSkill, from line-ups drawn seat by seat:")
        print_table(("", result.policies[i], wording.skill(*result.skills[i])) for i in order)
    for cycle in result.cycles:
        print("Cycle: " + " beats ".join(result.policies[index] for index in (*cycle, cycle[0])))


def _print_ratings(result: RateResult) -> None:
    rows = [("policy", "rating", "gap to the final policy", "")]
    for each in result.ratings:
        (low, high), gap = each.gap_interval, wording.rating(each.gap, *each.gap_interval)
        verdict = "weaker" if high < 0 else "stronger" if low > 0 else "not told apart"
        compared = ("", "final") if each.policy in result.final else (gap, verdict)
        side = f" on side {each.side}" if len(result.final) > 1 else ""
        rows.append((each.policy + side, wording.rating(each.rating, *each.rating_interval), *compared))
    print_table(rows)
    print(f"\nAdded {result.games:,} games. Ratings are above the random bot, with 95% intervals.")
    print(f"{result.run}@best is {' and '.join(result.best)}.")
    if not result.settled:
        print(f"Some gaps are not yet known to ±{result.within:.2g} in score. Run it again for more games.")


def _print_exploitability(result: Exploitability) -> None:
    bound = "" if result.exact else "at least "
    error = "" if result.exact else f" (standard error {result.standard_error:.4f})"
    figure = f"{bound}{result.exploitability:.6f}{error}"
    print_table([("exploitability", figure), ("NashConv", f"{bound}{result.nash_conv:.6f}")])
    print("Exact." if result.exact else f"A lower bound from a trained exploiter, because {result.reason}.")
