"""How well matches and ratings tell policies apart.

python benchmarks/ratings.py places GAME           # a table of random players
python benchmarks/ratings.py coverage GAME A B     # how often the intervals of --within hold the truth
python benchmarks/ratings.py savings GAME A B      # the games that an interval needs, with replay and without
python benchmarks/ratings.py rate GAME [--run RUN] # `rate` and `@best`, after default training

GAME is any game, such as python:FILE:CLASS. `trained` as A or B is the policy of --run, or else of a new run.
"""

import argparse
import re
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

import sparring
from sparring.api.inputs import open_contest
from sparring.metagame import intervals
from sparring.playing.calibration import scoring_of
from sparring.playing.contests import Contest
from sparring.playing.rotation import Rotation


def places(options: argparse.Namespace) -> None:
    table = ["random"] * sparring.make_game(options.game).spec.num_teams
    result = sparring.match(options.game, *table, games=options.games or 2000, seed=options.seed)
    print(f"{result.games:,} games, replayed: {result.replayed}. Chance is {result.chance:.3f}.")
    for each in result.by_policy:
        print("first place {:.3f} (95%: {:.3f} to {:.3f})".format(each.places[0], *each.first_place_interval))


def coverage(options: argparse.Namespace) -> None:
    """Equal policies score a half. For others, the truth is a match so long that its error is negligible."""
    game, (first, second), _ = open_contest(options.game, options.policies, None, trust=True)
    table, truth = [*map(_reusable, (first, second), options.policies)], 0.5
    if len(set(options.policies)) > 1:
        truth = sparring.match(game, *table, games=options.games or 500_000, seed=0).score
    seeds = range(options.seed, options.seed + options.matches)
    results = [sparring.match(game, *table, within=options.within, seed=seed) for seed in seeds]
    covered = sum(each.score_interval[0] <= truth <= each.score_interval[1] for each in results)
    games = np.mean([each.games for each in results])
    print(f"{covered} of {len(results)} intervals hold {truth:.4f}, after {games:,.0f} games on average.")


def savings(options: argparse.Namespace) -> None:
    game, players, _ = open_contest(options.game, options.policies, None, trust=True)
    rotation, scoring, found = Rotation.of(game.spec, players, (0, 1)), scoring_of(game), []
    replayed = rotation.schedule(games := options.games or 100_000)
    with Contest.open(game, players, games, options.seed, greedy=False) as contest:
        for name, deals in (("Without", np.arange(games)), ("With", replayed.deals)):
            results = contest.play(replayed._replace(deals=deals)).results
            score = results.scored(game.spec, scoring.covering(game.spec, results.utility)).score
            variance = intervals.variance_of_total(intervals.deviations(score, results.home, deals)) / games
            lengths = _lengths_of_matches(score, results.home, deals, options.within)
            found.append((np.mean(lengths), variance))
            print(f"{name} replay: {np.mean(lengths):,.0f} games, the mean of {len(lengths)} matches.")
    print(
        "Replay saves {:.0%} of the games, and {:.0%} of the variance.".format(
            *1 - np.divide(found[1], found[0])
        )
    )


def rate(options: argparse.Namespace) -> None:
    run = shutil.copytree(options.run, options.scratch / "rated")
    print("Diagnoses before:", [each.kind for each in sparring.status(run).diagnoses])
    began = time.process_time()
    result = sparring.rate(run, games=options.games, seed=options.seed, progress=False, trust=True)
    print(f"Added {result.games:,} games in {time.process_time() - began:.0f} s. Settled: {result.settled}.")
    for each in result.ratings:
        print("{}: {:+.1f} (95%: {:+.1f} to {:+.1f})".format(each.policy, each.gap, *each.gap_interval))
    print("Diagnoses after:", [each.kind for each in sparring.status(run).diagnoses])
    fresh = sparring.match(
        run, f"{run}@best", run, games=options.games or 2000, seed=options.seed, trust=True
    )
    print(f"@best is {result.best}, and the final policy {result.final}.")
    print(
        "In a fresh match, @best scores {:.3f} (95%: {:.3f} to {:.3f}).".format(
            fresh.score, *fresh.score_interval
        )
    )


def _lengths_of_matches(score: np.ndarray, home: np.ndarray, deals: np.ndarray, within: float) -> list[int]:
    """Cut a long list of games into matches, each as long as the stopping rule makes it."""
    size, start, lengths = int((deals == 0).sum()), 0, []
    wanted = intervals.deals_wanted(within)
    while (end := start + size * wanted) <= len(score):
        found = intervals.interval(score[start:end], home[start:end], deals[start:end])
        played, wanted = wanted, intervals.deals_wanted(within, wanted, found)
        if wanted == played:
            lengths.append(end - start)
            start, wanted = end, intervals.deals_wanted(within)
    return lengths


def _reusable(player: object, name: str) -> object:
    """An open policy need not be read again for each match, and a bot goes by its name."""
    return player if isinstance(player, sparring.Policy) else name


def _train(options: argparse.Namespace) -> Path:
    flags = {"steps": options.steps, "seed": options.seed, "progress": False}
    experiment = {"game": options.game, "algorithm": options.algorithm}
    return sparring.train(experiment, out=options.scratch / "run", **flags).path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    topics = {each.__name__: each for each in (places, coverage, savings, rate)}
    parser.add_argument("topic", choices=topics)
    parser.add_argument("game")
    parser.add_argument("policies", nargs="*", default=["random", "random"])
    parser.add_argument("--run", type=Path, help="A trained run, which is left as it is.")
    parser.add_argument("--steps", help="The budget of a new run, in place of the default.")
    parser.add_argument("--algorithm", default="auto", help="The algorithm of a new run.")
    parser.add_argument("--games", type=int)
    parser.add_argument("--matches", type=int, default=200)
    parser.add_argument("--within", type=float, default=0.02)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sparring.configure(devices=1)
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        if options.topic == "rate" or any(name.startswith("trained") for name in options.policies):
            options.run = options.run or _train(options)
            options.policies = [
                re.sub("^trained", lambda _: str(options.run), name) for name in options.policies
            ]
        topics[options.topic](options)


if __name__ == "__main__":
    main()
