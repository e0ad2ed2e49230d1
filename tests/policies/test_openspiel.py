"""OpenSpiel's own policies and bots as players."""

from contextlib import closing

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import mcts
from open_spiel.python.bots.uniform_random import UniformRandomBot

import sparring
from sparring.errors import InputError
from sparring.exact.tabular import compiled_form
from sparring.playing.batches import open_batch
from sparring.playing.playout import evaluate
from sparring.playing.seating import gather
from sparring.policies.openspiel import States
from sparring.runs.policies import parse_policy

from toys import small_runs, spiel_policies

KUHN = "openspiel:kuhn_poker"
GOOFSPIEL = "openspiel:goofspiel(num_cards=3,imp_info=True)"


class Follower(pyspiel.Bot):
    """It keeps a state of its own, which it has only from being told of every move."""

    def __init__(self, game):
        super().__init__()
        self.game = game

    def restart(self):
        self.state = self.game.new_initial_state()

    def inform_action(self, state, player, action):
        assert (state.history(), state.current_player()) == (self.state.history(), player)
        self.state.apply_action(action)

    def step(self, state):
        assert state.history() == self.state.history()
        self.state.apply_action(action := state.legal_actions()[-1])
        return action


def forms(name):
    return (hosted := sparring.make_game(name)), compiled_form(hosted)


def utilities(game, bots, games):
    """The first bot has the first seat."""
    players = gather([parse_policy(bot).player(game) for bot in bots], 2).players
    with closing(open_batch(game, 64)) as batch:
        seating, random = np.tile([1, 2], (games, 1)), np.random.default_rng(0)
        return evaluate(batch, players, seating, np.zeros(games, int), random).results.utility[:, 0]


@pytest.mark.parametrize("name", ["openspiel:leduc_poker", GOOFSPIEL])
def test_the_state_of_a_tabulated_node_shows_what_the_node_does(name):
    _, game = forms(name)
    states, histories = States.of(game), game.histories
    for node in np.random.default_rng(0).permutation(len(histories))[:300].tolist():
        state = states.rebuild([node], 0)
        assert state.is_terminal() == histories.over[node]
        assert state.returns() == histories.returns[node].tolist() or not state.is_terminal()
        for seat in np.flatnonzero(histories.views[node] >= 0).tolist():
            seen, _ = spiel_policies.sight(game.spec, state, seat)
            assert (seen == histories.observations[seat][histories.views[node, seat]]).all()


@pytest.mark.slow
def test_a_policy_earns_what_openspiel_expects_whether_the_game_is_hosted_or_tabulated():
    for game in (both := forms(GOOFSPIEL)):
        mine = spiel_policies.Policy(theirs := both[0].instance.game, game.spec, seed=1)
        found = utilities(game, [mine, mine], 1500)
        assert found.mean() == pytest.approx(
            spiel_policies.returns(theirs, mine)[0], abs=3 * float(found.std()) / 1500**0.5
        )


def test_policies_in_cpp_are_told_apart():
    game = pyspiel.load_game("kuhn_poker")
    states = policy.TabularPolicy(game).state_lookup
    passing, betting = (pyspiel.TabularPolicy({key: [(action, 1.0)] for key in states}) for action in (0, 1))
    assert sparring.match(KUHN, betting, passing, games=8).mean_return == 1


def test_a_bot_that_follows_a_game_is_told_of_each_move_of_its_own_game():
    for game in (both := forms(KUHN)):
        assert set(utilities(game, [Follower, Follower(both[0].instance.game)], 200)) == {-2, 2}


def test_search_bots_and_bots_for_one_seat():
    name, game = "openspiel:tic_tac_toe", pyspiel.load_game("tic_tac_toe")
    in_cpp = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 300, 100, True, 0, False)
    random = np.random.RandomState(0)
    in_python = mcts.MCTSBot(game, 2, 60, mcts.RandomRolloutEvaluator(1, random), random_state=random)
    seated = "python:open_spiel.python.bots.uniform_random:UniformRandomBot"
    assert sparring.match(name, in_cpp, seated, games=16).score > 0.85
    assert (
        sparring.match(
            name,
            in_python,
            lambda player_id, seed: pyspiel.make_uniform_random_bot(player_id, seed),
            games=16,
        ).score
        > 0.7
    )
    for bound in (pyspiel.make_uniform_random_bot(0, 0), UniformRandomBot(0, random)):
        with pytest.raises(
            InputError, match=r"was made for another seat than 1\. Give a factory with .*player_id"
        ):
            sparring.match(name, bound, seated, games=16)


def test_a_game_without_openspiels_states_is_refused():
    for player in (
        "python:open_spiel.python.policy:UniformRandomPolicy",
        policy.UniformRandomPolicy(pyspiel.load_game("kuhn_poker")),
    ):
        with pytest.raises(InputError, match="Name the game with the prefix `openspiel:`"):
            sparring.match("kuhn_poker", player, "random")


@pytest.mark.slow
def test_a_run_on_a_tabulated_game_learns_to_beat_a_policy_and_a_bot_that_always_bet(tmp_path):
    uniform = "python:open_spiel.python.policy:UniformRandomPolicy"
    run = small_runs.train(KUHN, tmp_path, 20, {"opponents.fixed": {Follower: 0.9, uniform: 0.1}})
    assert sparring.match(KUHN, run, Follower, games=1000).mean_return > 0.15  # A best response earns 1/3.
    assert uniform in run.status().scores
