import dataclasses

import numpy as np
import pytest

import sparring
from sparring.errors import InputError
from sparring.games.catalog import make_game

from toys import small_runs
from toys.untrained_policies import make_policy

BOARD = np.zeros((6, 7, 2))


def recording(policy, **fields):
    return dataclasses.replace(policy, header=policy.header.model_copy(update=fields))


def test_a_policy_that_records_no_masks_presumes_them_in_a_game_with_turns():
    policy = make_policy(make_game("connect_four").spec)
    for call in (policy.act, policy.probabilities):
        with pytest.raises(InputError, match="needs the mask"):
            call(BOARD)
    assert policy.probabilities(BOARD, np.arange(7) == 4)[4] == 1
    assert recording(policy, masked=()).probabilities(BOARD).sum() == pytest.approx(1)


@pytest.mark.slow
def test_a_trained_policy_knows_of_a_mask_that_came_in_the_info(tmp_path):
    game = {"name": "python:toys.self_describing_games:Hinted", "args": {"rounds": 2}}
    run = small_runs.train(game, tmp_path, 1, {"evaluation.games": 0}, trust=True)
    with pytest.raises(InputError, match="needs the mask"):
        sparring.load_policy(run).act([0], seat=1)
