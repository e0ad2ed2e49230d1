"""How strong a physics game's preset gets: against the bots, and against its own snapshots.

python benchmarks/physics_strength.py GAME [--seeds 0 1 2] [--games 1000] [--keep DIR] [--set KEY=VALUE]...
"""

import statistics

from scipy.stats import spearmanr
from seeded import seeded_parser, trained

import sparring
from sparring.runs.run import Run

EARLY = 0.1
TARGETS = {
    "against random": 0.95,
    "against scripted": 0.6,
    "rank correlation": 0.8,
    "strikers' gain": 0.15,
    "goalie's gain": 0.15,
}


def equal_sides(game: str, run: Run, games: int, seed: int) -> dict[str, float]:
    """The round-robin has all the snapshots, and a fifth of the games for each pair."""
    figures = {
        f"against {bot}": sparring.match(game, run, bot, games=games, seed=seed).score
        for bot in ("random", "scripted")
    }
    ratings = sparring.tournament(game, [f"{run.path}@all"], games=max(games // 5, 2), seed=seed).ratings
    ages = [member.steps for member in run.members]
    return figures | {"rank correlation": spearmanr(ages, ratings).statistic}


def unequal_sides(game: str, run: Run, games: int, seed: int) -> dict[str, float]:
    """A side's gain is its final score less its early one, both against the other side's early snapshot."""
    (strikers, early_strikers), (goalie, early_goalie) = (final_and_early(run, side) for side in (0, 1))
    pairs = (early_strikers, early_goalie), (strikers, early_goalie), (early_strikers, goalie)
    early, attack, defence = (sparring.match(game, *pair, games=games, seed=seed).score for pair in pairs)
    return {
        "early strikers' score": early,
        "strikers' gain": attack - early,
        "goalie's gain": early - defence,
    }


def final_and_early(run: Run, side: int) -> tuple[str, str]:
    members = [member for member in run.members if member.side == side]
    learner = members[0].learner
    steps = EARLY * run.status().learners[learner].steps
    early = min(members, key=lambda member: abs(member.steps - steps))
    return f"{run.path}@{learner}", f"{run.path}@{early.number}"


def line(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in figures.items())


def main() -> None:
    parser = seeded_parser(__doc__, games=1000)
    parser.add_argument("game", choices=["tennis", "soccer", "strikers_vs_goalie"])
    options = parser.parse_args()
    game, rows = options.game, []
    measure = unequal_sides if game == "strikers_vs_goalie" else equal_sides
    for seed, run in trained(game, options):
        rows.append(measure(game, run, options.games, seed))
        print(f"  {line(rows[-1])}", flush=True)
    print("mean:", line({name: statistics.mean(row[name] for row in rows) for name in rows[0]}))
    print("targets:", line({name: target for name, target in TARGETS.items() if name in rows[0]}))
    scripted = sparring.match(game, "scripted", "random", games=options.games).score
    print(f"scripted against random {scripted:.3f} (target 0.9)")


if __name__ == "__main__":
    sparring.configure()
    main()
