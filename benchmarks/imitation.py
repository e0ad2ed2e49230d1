"""Imitation of Connect Four's scripted bot, and PPO from that start beside PPO from scratch.

python benchmarks/imitation.py [--seeds 1 2 3] [--recorded 20000] [--games 2000] [--limit 3M] [--keep DIR]
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from measuring import run_folder
from winning_moves import winning_columns

import sparring
from sparring.api.train import set_up
from sparring.settings import parse_count
from sparring.training.config.setup import Purpose

GAME = "connect_four"
EVERY = 32_768


def forced_agreement(run: Path) -> tuple[float, int]:
    """Among the held-out positions with a win or a block, the share where the likeliest move is the bot's."""
    setup, _ = set_up(run / "experiment.yaml", None, trust=False)
    share = setup.experiment.imitation.held_out
    held_out = setup.demonstrations["player"].split((share, share / 2), setup.random(Purpose.SPLIT))[0]
    rows = held_out.rows[held_out.row]
    boards = rows["observation"].reshape(-1, 6, 7, 2)
    rows = rows[(winning_columns(boards) | winning_columns(boards[..., ::-1])).any(axis=1)]
    logits, _ = sparring.load_policy(run).networks["player"].logits_and_values(rows["observation"])
    return (np.where(rows["legal"], logits, -np.inf).argmax(axis=1) == rows["action"]).mean(), len(rows)


class UntilEven:
    """It plays each snapshot against the bot, and stops the run when one scores 0.5, or at the limit."""

    def __init__(self, folder: Path, games: int, seed: int, limit: int) -> None:
        self.folder, self.games, self.seed, self.limit, self.scores = folder, games, seed, limit, {}

    def on_snapshot(self, member: Any, path: Path) -> None:
        score = sparring.match(GAME, path, "scripted", games=self.games, seed=self.seed).score
        self.scores[member.steps] = score
        if score >= 0.5 or member.steps >= self.limit:
            (self.folder / "stop").touch()


def steps_to_even(name: str, settings: dict[str, Any], games: int, seed: int, limit: int) -> None:
    """Train by self-play, with the default schedules, which run over 3M steps."""
    experiment = {"game": GAME, "algorithm": "ppo", "gate": {"kind": "steps", "every": EVERY}, **settings}
    with run_folder(None, "run") as folder:
        watch = UntilEven(folder, games, seed, limit)
        experiment |= {"evaluation": {"games": 0}, "seed": seed}
        sparring.train(experiment, out=folder, callbacks=[watch], progress=False)
    steps, score = list(watch.scores.items())[-1]
    reached = f"0.5 after {steps:,} steps" if score >= 0.5 else f"not 0.5 within {steps:,} steps"
    print(f"  PPO {name}: {reached}. Scores:", *(f"{each:.3f}" for each in watch.scores.values()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--recorded", type=int, default=20_000, help="The games in the log.")
    parser.add_argument("--games", type=int, default=2000, help="For each snapshot's score.")
    parser.add_argument("--limit", type=parse_count, default=3_000_000, help="The most steps of PPO.")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="A folder for the fits, which are then reused."
    )
    options = parser.parse_args()
    for seed in options.seeds:
        with run_folder(options.keep, f"imitation-{options.recorded}-{seed}") as folder:
            log, fit = folder / "scripted.jsonl", folder / "fit"
            if not fit.exists():
                folder.mkdir(parents=True)
                began = time.process_time()
                sparring.record(GAME, "scripted", games=options.recorded, seed=seed, out=log)
                recorded = time.process_time()
                result = sparring.imitate(GAME, log, out=fit, seed=seed, progress=False)
                print(
                    f"seed {seed}: {result.decisions:,} decisions, recorded in {recorded - began:.0f} s and "
                    f"fitted in {time.process_time() - recorded:.0f} s, with accuracy {result.accuracy:.3f}"
                )
            print("  agreement {:.3f} on {:,} forced moves".format(*forced_agreement(fit)), flush=True)
            start, network = {"start_from": str(fit)}, sparring.load_run(fit).experiment["network"]
            usual = {"warmup": 0, "learning_rate": 2e-3, "entropy": 0.2}
            for name, settings, limit in (
                ("from the fit", start, options.limit),
                ("from the fit, with the settings of a fresh start", start | {"ppo": usual}, EVERY),
                ("from scratch, with the same network", {"network": network}, options.limit),
            ):
                steps_to_even(name, settings, options.games, seed, limit)


if __name__ == "__main__":
    sparring.configure()
    main()
