"""The scripted baseline's return on `coverage` at the paper's size.

python benchmarks/comms_baseline.py
"""

import numpy as np

import sparring
from sparring.comms import episodes
from sparring.playing.seating import gather
from sparring.policies.bots import ScriptedBot


def main() -> None:
    game = sparring.make_game("coverage", **sparring.check("coverage_paper")["game"]["args"], presence=0)
    players = gather([ScriptedBot()], game.spec.num_teams).players
    rewards = np.concatenate([batch.reward for batch in episodes.play(game, players, 1, 500, (0, 0))])
    returns = rewards.sum(axis=1)[:, list(game.spec.seats_of("cooperative"))].mean(axis=1)
    error = returns.std(ddof=1) / len(returns) ** 0.5
    print(f"random coverage at full size: {returns.mean():.2f} ± {error:.2f} an agent")


if __name__ == "__main__":
    sparring.configure()
    main()
