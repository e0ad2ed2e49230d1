"""The speed of the communication presets on one core, and the scripted baseline at the paper's size.

python benchmarks/comms_speed.py [PRESET ...] [--updates N]

Each stage is timed by itself, with compilation left out, and the whole run's time is projected from that.
"""

import argparse

from measuring import matrix_product_rate, run_folder, use_cores

import sparring

PRESETS = ("coverage_split", "coverage_split_paper", "coverage_paper", "path_planning_paper")
TARGET, AT_RATE = 20_000, 84e9


def stage_speed(preset: str, stage: dict, steps: int) -> float:
    with run_folder(None, preset) as folder:
        overrides = {"stages": [stage | {"steps": steps}]}
        return (
            sparring.train(preset, out=folder, overrides=overrides, progress=False).status().steps_per_second
        )


def measure(preset: str, updates: int | None) -> None:
    experiment, paper = sparring.check(preset, overrides={"seed": 0}), preset.endswith("_paper")
    stages, ppo = experiment["stages"], experiment["ppo"]
    steps = (updates or (2 if paper else 100)) * ppo["games"] * ppo["length"]
    before = matrix_product_rate()
    speeds = [stage_speed(preset, stage, steps) for stage in stages]
    rate = max(before, matrix_product_rate())
    seconds = sum(stage["steps"] / speed for stage, speed in zip(stages, speeds, strict=True))
    overall = sum(stage["steps"] for stage in stages) / seconds
    print(
        f"{preset}: {overall:,.0f} joint steps/s (by stage {', '.join(f'{each:,.0f}' for each in speeds)}) "
        f"at {rate / 1e9:.0f} GFLOP/s;",
        f"the run takes {seconds / 3600:.1f} hours" if paper else f"target {TARGET * rate / AT_RATE:,.0f}",
        flush=True,
    )


def baseline() -> None:
    import numpy as np

    from sparring.comms import episodes
    from sparring.playing.seating import gather
    from sparring.policies.bots import ScriptedBot

    game = sparring.make_game("coverage", **sparring.check("coverage_paper")["game"]["args"], presence=0)
    players = gather([ScriptedBot()], game.spec.num_teams).players
    rewards = np.concatenate([batch.reward for batch in episodes.play(game, players, 1, 500, (0, 0))])
    returns = rewards.sum(axis=1)[:, list(game.spec.seats_of("cooperative"))].mean(axis=1)
    error = returns.std(ddof=1) / len(returns) ** 0.5
    print(f"random coverage at full size: {returns.mean():.2f} ± {error:.2f} an agent (target 65.5 ± 1.5)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=PRESETS)
    parser.add_argument(
        "--updates", type=int, help="Of each stage; by default 100, or 2 at the paper's size."
    )
    options = parser.parse_args()
    use_cores(1)
    for preset in options.presets:
        measure(preset, options.updates)
    baseline()


if __name__ == "__main__":
    sparring.configure()
    main()
