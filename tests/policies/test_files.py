import numpy as np

import sparring
from sparring.games.spaces import Box, Discrete
from sparring.games.spec import GameSpec
from sparring.policies.files import StoredPolicy
from sparring.storage.tensors import write_tensors

from toys.untrained_policies import make_policy


def test_a_policy_of_format_1_whose_action_was_multi_binary_opens_and_acts_as_it_did(tmp_path):
    policy = make_policy(GameSpec.symmetric("switches", Discrete(2), Box((3,), 0, 1), turn_based=False))
    policy.save(tmp_path / "new.safetensors")
    header = policy.header.model_dump(mode="json", exclude={"masked", "variant", "own_graph"})
    header["game"]["roles"][0]["action"]["dtype"] = "int8"
    write_tensors(
        tmp_path / "old.safetensors",
        "policy",
        header,
        StoredPolicy.read(tmp_path / "new.safetensors").weights,
    )
    old = sparring.load_policy(tmp_path / "old.safetensors")
    assert np.array_equal(old.act(1, greedy=True), policy.act(1, greedy=True))
