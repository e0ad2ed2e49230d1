"""One random policy in two forms: as Sparring's tables, and as OpenSpiel's."""

import zlib

import numpy as np
from open_spiel.python import policy
from open_spiel.python.algorithms import expected_game_score


def probabilities(seed, seat, observation, legal):
    """They depend only on what a network would see. A third are zero, so some states are never reached."""
    sight = zlib.crc32(np.asarray(observation, np.float32).tobytes())
    draws = np.random.default_rng([seed, seat, sight]).random(len(legal)) * legal
    weights = np.where((draws > 1 / 3) | (draws == draws.max()), draws, 0)
    return weights / weights.sum()


def profile(tree, seed):
    return [
        np.array([probabilities(seed, seat, *row) for row in zip(*tables, strict=True)])
        for seat, tables in enumerate(zip(tree.observations, tree.legal, strict=True))
    ]


def sight(spec, state, seat):
    remembers = state.get_game().get_type().provides_information_state_tensor
    tensor = state.information_state_tensor(seat) if remembers else state.observation_tensor(seat)
    return spec.encode(spec.seats[seat].role, seat, tensor), np.array(state.legal_actions_mask(seat), bool)


def returns(game, joint):
    """OpenSpiel's expected returns. It wants a policy for each player only if they take turns."""
    in_turns = game.get_type().dynamics == game.get_type().Dynamics.SEQUENTIAL
    policies = [joint] * game.num_players() if in_turns else joint
    return expected_game_score.policy_value(game.new_initial_state(), policies)


class Policy(policy.Policy):
    def __init__(self, game, spec, seed):
        super().__init__(game, list(range(game.num_players())))
        self.spec, self.seed = spec, seed

    def action_probabilities(self, state, player_id=None):
        seat = state.current_player() if player_id is None else player_id
        chances = probabilities(self.seed, seat, *sight(self.spec, state, seat))
        return {action: chances[action] for action in state.legal_actions(seat)}
