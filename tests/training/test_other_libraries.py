"""Training on other people's games, where the game's name is the only thing that changes."""

import numpy as np
import pytest
from pettingzoo.classic import tictactoe_v3

import sparring
from sparring.errors import GameError

from toys import library_games
from toys.small_runs import UPDATE, own, train

TIC_TAC_TOE = "pettingzoo:pettingzoo.classic.tictactoe_v3"
RATED = (*library_games.MPE, "openspiel:kuhn_poker(players=3)", "pgx:leduc_holdem", "race:CartPole-v1")
FRAGILE = """
import os
from pettingzoo.classic import tictactoe_v3

class Fragile(tictactoe_v3.raw_env):
    def step(self, action):
        if os.path.exists({flag!r}):
            raise RuntimeError("the board is on fire")
        super().step(action)
"""


@pytest.mark.slow
@pytest.mark.parametrize("game", [*library_games.HOSTED, *library_games.COMPILED, "race:CartPole-v1"])
def test_a_short_run_completes(tmp_path, game):
    small = {
        "ppo.games": 4,
        "ppo.length": 16,
        "evaluation.games": 2 * (game in RATED),
        "evaluation.rivals": 0,
        "gate.every": "1M",
    }
    overrides = small | {"evaluation.every": "1M", "game.workers": 0, "game.tabulate": False}
    run = sparring.train(game, out=tmp_path, steps=256, overrides=overrides, progress=False)
    assert (run.status().state, run.status().steps) == ("finished", 256)
    assert run.status().weights_sha256 != run.members[0].sha256
    assert np.isfinite([value for row in run.metrics() for key, value in row.items() if "/" in key]).all()


@pytest.mark.slow
def test_pettingzoos_tic_tac_toe_is_learned_with_default_settings(tmp_path):
    run = sparring.train(TIC_TAC_TOE, out=tmp_path, steps="150k", progress=False)
    assert sparring.match(TIC_TAC_TOE, run, "random").score > 0.85


@pytest.mark.slow
def test_a_policy_acts_on_native_observations_and_workers_change_no_result(tmp_path):
    runs = [
        train(
            TIC_TAC_TOE,
            tmp_path / str(n),
            25,
            {"game.workers": n, "evaluation.every": "1M", "gate.every": "4k"},
        )
        for n in (0, 2)
    ]
    assert runs[0].status().weights_sha256 == runs[1].status().weights_sha256
    policy, env, random, points = (
        sparring.load_policy(runs[0].path / "policy.safetensors"),
        tictactoe_v3.env(),
        np.random.default_rng(0),
        0,
    )
    for game in range(200):
        env.reset(seed=game)
        ours, player = env.agents[game % 2], policy.start(seed=game)
        for agent in env.agent_iter():
            observation, reward, terminated, _, _ = env.last()
            points += reward * (agent == ours)
            mask = observation["action_mask"]
            env.step(
                None
                if terminated
                else player.act(observation)
                if agent == ours
                else random.choice(np.flatnonzero(mask))
            )
    assert points / 200 > 0.25
    with pytest.raises(sparring.InputError, match="not a list of actions"):
        policy.act(observation, [0, 4, 8])
    with pytest.raises(sparring.InputError, match="needs an observation of"):
        policy.act(np.zeros(5))
    assert sparring.match(TIC_TAC_TOE, policy, own("dice"), games=200).score > 0.6


@pytest.mark.slow
def test_a_game_that_raises_is_reported_with_its_seed_and_the_run_resumes(tmp_path):
    flag, code = tmp_path / "fire", tmp_path / "fragile.py"
    code.write_text(FRAGILE.format(flag=str(flag)))

    class Arson:
        def on_update(self, progress):
            if progress.position.updates == 2:
                flag.touch()

    with pytest.raises(GameError, match=r"(?s)(?=.*on fire)(?=.*seed \d+)(?=.*moves)"):
        train(
            f"python:{code}:Fragile",
            tmp_path / "run",
            4,
            {"checkpoint.seconds": 0, "game.workers": 0},
            callbacks=[Arson()],
        )
    assert sparring.status(tmp_path / "run").steps == 2 * UPDATE
    flag.unlink()
    assert sparring.resume(tmp_path / "run", trust=True, progress=False).status().steps == 4 * UPDATE
