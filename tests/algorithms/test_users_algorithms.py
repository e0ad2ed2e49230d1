"""Algorithms that users write, and their changes to PPO's loss."""

import pytest

import sparring

from toys.small_runs import FOLDER, UPDATE, last, outcome, train

FILE = FOLDER / "users_components.py"
DOMINANT = {"name": "matrix", "args": {"payoffs": [[0, -1], [1, 0]]}}
FIXED = {"evaluation.games": 0, "evaluation.every": 4 * UPDATE, "gate.every": 4 * UPDATE, "ppo.entropy": 0}
FIXED |= {"ppo.learning_rate": 1e-2}


def own(out, name, updates=1, **args):
    return train(
        DOMINANT, out, updates, FIXED | {"algorithm": f"python:{FILE}:{name}", "algorithm_args": args}
    )


@pytest.mark.slow
def test_a_subclass_of_ppo_is_ppo_but_for_its_loss(tmp_path):
    """The second run must not reuse the first one's compiled code, though only an attribute differs."""
    plain, same = train(DOMINANT, tmp_path / "plain", 4, FIXED), own(tmp_path / "same", "Scaled", 4)
    opposite = own(tmp_path / "opposite", "Scaled", 4, factor=-1.0)
    assert same.status().weights_sha256 == plain.status().weights_sha256
    assert same.status().exploitability < 0.25 < 0.75 < opposite.status().exploitability


@pytest.mark.slow
def test_a_whole_algorithm_learns_and_its_state_is_resumed(tmp_path):
    whole = own(tmp_path / "whole", "ActorCritic", 8)
    own(tmp_path / "half", "ActorCritic", 4)
    resumed = sparring.resume(tmp_path / "half", steps=8 * UPDATE, trust=True, progress=False)
    assert last(resumed, "user/updates") == 8
    assert outcome(resumed) == outcome(whole)
    assert whole.status().exploitability < 0.25  # Uniform play's is 0.5.


@pytest.mark.parametrize(
    ("name", "args", "complaint"),
    [
        ("Averaged", {}, r"Averaged.policy_loss \(FILE\) should give a loss for each decision.*shape \(\)"),
        ("Broken", {"way": "alone"}, r"Broken.improve \(FILE\) should give `weights._replace"),
        ("Broken", {"way": "grown"}, r"Broken.improve \(FILE\).*float32\[3\] as weights.state, in place of"),
        ("Broken", {"way": "vector"}, r"Broken.improve \(FILE\) should give one number for each name"),
        ("Broken", {"way": "other"}, r"Broken.improve \(FILE\) raised KeyError.*line \d+"),
        ("Mixed", {}, r"algorithm: .*Mixed has no method `start`"),
    ],
)
def test_a_wrong_return_is_refused_with_the_file_and_the_method(tmp_path, name, args, complaint):
    with pytest.raises(sparring.InputError, match=complaint.replace("FILE", ".*users_components.py")):
        own(tmp_path, name, **args)


def test_arguments_for_a_built_in_algorithm_are_refused(tmp_path):
    with pytest.raises(sparring.InputError, match="algorithm_args: they are for your own algorithm"):
        train(DOMINANT, tmp_path, 1, {"algorithm_args": {"clip": 0.1}})
