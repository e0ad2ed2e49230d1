"""Levels on fresh seeds, as policy files and as ONNX, and in Connect Four the immediate wins that they miss.

python benchmarks/levels.py connect_four [--scores 0.1,0.25,0.4] [--policy RUN] [--seeds 1] [--games 4000]
python benchmarks/levels.py connect_four_ppo
python benchmarks/levels.py python:../shared/faults/thorns.py:Thorns --scores 0.45,0.475 --games 2000
"""

import time
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from measuring import run_folder
from seeded import seeded_parser, trained
from winning_moves import winning_columns

import sparring
from sparring.playing.matches import match
from sparring.playing.recording import recorded_games
from sparring.policies.actors import Choice, Inputs
from sparring.policies.network import Network

SHARES = (0.0, 0.04, 0.08, 0.15, 0.25, 0.35, 0.5)


class Careless(eqx.Module):
    """It plays as the network does, except that this share of its moves are random."""

    network: Network
    share: np.ndarray
    name, on_host, memory_size = "careless", False, 0

    def act(self, game: object, role: object, inputs: Inputs, random: jax.Array) -> Choice:
        coin, move = jax.random.split(random)
        logits, _ = self.network.logits_and_values(inputs.observation)
        logits = jnp.where(jax.random.bernoulli(coin, self.share, (len(logits), 1)), 0.0, logits)
        return Choice(jax.random.categorical(move, jnp.where(inputs.legal, logits, -jnp.inf)))


def missed_wins(player: object, policy: sparring.Policy, games: int, seed: int) -> str:
    played = recorded_games(sparring.make_game("connect_four"), [player, policy], games, seed, False, True)
    _, boards, _, actions = map(
        np.array, zip(*(decision for game in played for decision in game), strict=True)
    )
    wins = winning_columns(boards.reshape(-1, 6, 7, 2))
    chances, taken = wins.any(axis=1).sum(), wins[np.arange(len(wins)), actions].sum()
    return f"misses {chances - taken} of {chances} wins ({1 - taken / max(chances, 1):.1%})"


def compare_with_random_moves(levels: dict[str, float], run: Path, games: int, seed: int) -> None:
    game, policy = sparring.make_game("connect_four"), sparring.load_policy(run)

    def careless(share: float) -> Careless:
        return Careless(policy.networks["player"], np.asarray(share, np.float32))

    scores = [match(game, [careless(share), policy], games // 2, seed).score for share in SHARES]
    print(f"  the policy itself {missed_wins(policy, policy, games // 2, seed)}")
    for path, score in levels.items():
        share = np.interp(-score, -np.minimum.accumulate(scores), SHARES)
        mixed = match(game, [careless(share), policy], games, seed + 1).score
        print(f"  {Path(path).stem} {missed_wins(sparring.load_policy(path), policy, games, seed)}")
        missed = missed_wins(careless(share), policy, games, seed)
        print(f"    a mix with {share:.1%} random moves scores {mixed:.3f}, and {missed}")


def main() -> None:
    parser = seeded_parser(__doc__, games=4000)
    parser.add_argument("experiment")
    parser.add_argument("--scores", default="0.1,0.25,0.4")
    parser.add_argument("--policy", type=Path, help="A run of the experiment, in place of training one.")
    parser.set_defaults(seeds=[1])
    options = parser.parse_args()
    given = [(seed, options.policy) for seed in options.seeds]
    for seed, run in given if options.policy else trained(options.experiment, options):
        with run_folder(None, "levels") as folder:
            began, fresh, scores = time.process_time(), 1000 + seed, {}
            made = sparring.levels(
                run, run, scores=options.scores, out=folder, seed=seed, trust=True, progress=False
            )
            print(f"seed {seed}: the levels took {time.process_time() - began:.0f} s", flush=True)
            for level in made.levels:
                exported = sparring.export(level.path, Path(level.path).with_suffix(".onnx"))["path"]
                as_file, as_onnx = (
                    sparring.match(run, each, run, games=options.games, seed=fresh, trust=True)
                    for each in (level.path, exported)
                )
                scores[level.path], (low, high) = as_file.score, as_file.score_interval
                print(
                    f"  {level.target:g}: temperature {level.temperature:.2f}, on a fresh seed "
                    f"{as_file.score:.3f} ± {(high - low) / 2:.3f}, as ONNX {as_onnx.score:.3f}",
                    flush=True,
                )
            if sparring.status(run).game == "connect_four":
                compare_with_random_moves(scores, Path(run), options.games, fresh)


if __name__ == "__main__":
    sparring.configure()
    main()
