import importlib
import pkgutil

import numpy as np
import pettingzoo.classic
import pytest

from sparring.games.catalog import make_game
from sparring.games.hosted.moves import random_actions
from sparring.games.settings import GameSettings

from toys import library_games

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The old environment creation API")]


def test_the_list_holds_every_classic_game():
    installed = {m.name for m in pkgutil.iter_modules(pettingzoo.classic.__path__) if m.name[-1].isdigit()}
    assert {name.rpartition(".")[2] for name in library_games.PETTINGZOO_CLASSIC} == installed


@pytest.mark.parametrize("name", library_games.HOSTED)
def test_random_play_finishes_games_whose_rewards_sum_to_their_utilities(name):
    game, generator = make_game(GameSettings(name=name, workers=0)), np.random.default_rng(0)
    returns, active = np.zeros((2, game.spec.num_seats)), np.ones(2, bool)
    with game.batch(2) as batch:
        view = batch.reset(0)
        while active.any():
            outcome, view = batch.step(random_actions(game.spec, view, generator), active=active)
            returns += outcome.reward
            np.testing.assert_allclose(outcome.utility[outcome.done], returns[outcome.done], atol=1e-3)
            active &= ~outcome.done
    if game.spec.zero_sum:
        np.testing.assert_allclose(returns.sum(axis=1), 0, atol=1e-5)


@pytest.mark.parametrize("name", [name for name in library_games.PETTINGZOO_CLASSIC if "rps" not in name])
def test_classic_games_match_the_library_with_all_its_wrappers(name):
    game, env = make_game(name), importlib.import_module(name.partition(":")[2]).env()
    generator, frame = np.random.default_rng(1), game.reset(4)
    env.reset(seed=4)
    owed = -np.array(frame.reward)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        seat, action = env.possible_agents.index(agent), None
        owed[seat] += reward
        if not (terminated or truncated):
            np.testing.assert_equal(frame.observations[seat], observation)
            action = int(generator.choice(np.flatnonzero(observation["action_mask"])))
            frame = game.step({seat: action})
            owed -= frame.reward
        env.step(action)
    assert frame.terminated
    assert not owed.any()
