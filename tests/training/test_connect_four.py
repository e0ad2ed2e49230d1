"""PPO's preset, cut short and judged in OpenSpiel. `benchmarks/strength.py` runs it to the end."""

import numpy as np
import pyspiel
import pytest

import sparring

RULES = pyspiel.load_game("connect_four")


def score(policy, seat, opponent, games=100):
    player, returns = policy.start(seat, seed=0), []
    for _ in range(games):
        state = RULES.new_initial_state()
        while not state.is_terminal():
            if state.current_player() == seat:
                stones = np.reshape(state.observation_tensor(0), (3, 6, 7))[[seat, 1 - seat], ::-1]
                state.apply_action(int(player.act(stones.transpose(1, 2, 0), state.legal_actions_mask())))
            else:
                state.apply_action(opponent(state))
        returns.append(state.returns()[seat])
    return (np.mean(returns) + 1) / 2


@pytest.mark.slow
def test_a_short_run_of_the_preset_beats_random_play_from_both_seats_and_a_small_search(tmp_path):
    overrides, random = {"evaluation.games": 0}, np.random.default_rng(0)
    run = sparring.train("connect_four_ppo", out=tmp_path, steps="300k", overrides=overrides, progress=False)
    policy = sparring.load_policy(run)
    search = pyspiel.MCTSBot(RULES, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, 10, 1000, False, 0, False)
    for seat in (0, 1):
        assert score(policy, seat, lambda state: random.choice(state.legal_actions())) > 0.8
    assert np.mean([score(policy, seat, search.step) for seat in (0, 1)]) > 0.6
