"""`match`, `tournament` and `exploitability`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Context, Option

import sparring
from sparring.cli.options import POLICY_HELP, Game, GameArgs, Greedy, Json, Policy, Seed, Trust
from sparring.cli.shell import flags, output, print_table
from sparring.reporting import wording

if TYPE_CHECKING:
    from sparring.api.exploitability import Exploitability
    from sparring.playing.contests import MatchResult, TournamentResult

app = typer.Typer()

_WIDEST_MATRIX = 12


@app.command()
def match(
    context: Context,
    game: Game,
    first: Policy,
    second: Policy,
    games: Annotated[str, Option(metavar="N", help="How many games.")] = "1000",
    seed: Seed = 0,
    greedy: Greedy = False,
    game_args: GameArgs = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play two policies against each other, with seats rotated."""
    with output(as_json, _print_match) as show:
        show(sparring.match(game, first, second, **flags(context)))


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
    low, high = result.score_interval
    copies = f"{result.teams - 1} copies of " if result.teams > 2 else ""
    outcomes = ("first alone", "sharing first", "behind") if copies else ("won", "drawn", "lost")
    if result.scored_by == "baselines":
        outcomes = ("ahead by the baselines", "level", "behind")
    record = zip((result.wins, result.draws, result.losses), outcomes, strict=True)
    print(f"{result.policies[0]} against {copies}{result.policies[1]}, {result.games:,} games")
    by_team = (f"{team}: {score:.3f}" for team, score in result.score_by_team.items())
    rows = {
        "score": f"{result.score:.3f} (95%: {low:.3f} to {high:.3f})",
        "record": ", ".join(f"{count:,} {outcome}" for count, outcome in record),
        "mean return": f"{result.mean_return:+.3f}",
        "score by team": ", ".join(by_team),
    }
    print_table(rows.items())
    print(wording.scoring(result.scored_by, result.stake, result.teams))


def _print_tournament(result: TournamentResult) -> None:
    order = sorted(range(len(result.policies)), key=lambda index: -result.ratings[index])
    columns = order if len(order) <= _WIDEST_MATRIX else []
    rows = [("", "policy", "rating", "Nash", *(f"v {place}" for place in range(1, len(columns) + 1)))]
    for place, i in enumerate(order, 1):
        scores = ("-" if i == j else f"{result.scores[i][j]:.2f}" for j in columns)
        rating = wording.rating(result.ratings[i], *result.rating_intervals[i])
        rows.append((str(place), result.policies[i], rating, f"{result.nash[i]:.2f}", *scores))
    print_table(rows)
    print(f"\n{result.games:,} games a pair. Ratings are above the random bot, with 95% intervals.")
    print(wording.scoring(result.scored_by, result.stake, result.teams))
    if result.skills:
        print("\nOpenSkill, from line-ups drawn seat by seat:")
        print_table(("", result.policies[i], wording.skill(*result.skills[i])) for i in order)
    for cycle in result.cycles:
        print("Cycle: " + " beats ".join(result.policies[index] for index in (*cycle, cycle[0])))


def _print_exploitability(result: Exploitability) -> None:
    bound = "" if result.exact else "at least "
    error = "" if result.exact else f" (standard error {result.standard_error:.4f})"
    figure = f"{bound}{result.exploitability:.6f}{error}"
    print_table([("exploitability", figure), ("NashConv", f"{bound}{result.nash_conv:.6f}")])
    print("Exact." if result.exact else f"A lower bound from a trained exploiter, because {result.reason}.")
