"""The translation of an ML-Agents file for a game that runs in Unity."""

import pytest

from sparring.experiments.loading import load_experiment
from sparring.games.engines.game import closing_engines

from toys.unity_build import build, journal

FILE = """\
behaviors:
  Other: {max_steps: 1}
  Tug:
    max_steps: 8000
    self_play: {swap_steps: 600, initial_elo: 1000}
env_settings: {num_envs: 3, max_lifetime_restarts: 4, timeout_wait: 200}
environment_parameters:
  gravity: 9.5
  wind: {sampler_type: uniform, sampler_parameters: {min_value: -1, max_value: 2, seed: 7}}
  mass:
    curriculum:
      - value: {sampler_type: gaussian, sampler_parameters: {mean: 3, st_dev: 0.5}}
        completion_criteria: {measure: reward, behavior: Tug, threshold: 0.8, min_lesson_length: 50}
      - value: {sampler_type: multirangeuniform, sampler_parameters: {intervals: [[1, 2], [4, 5]]}}
        completion_criteria: {measure: Elo, behavior: Tug, threshold: 1250}
      - value: 2
        completion_criteria: {measure: progress, threshold: 0.9}
      - value: 1
"""


@pytest.fixture(scope="module")
def tug(tmp_path_factory):
    with closing_engines():
        yield build(tmp_path_factory.mktemp("build"), arenas=1)


@pytest.fixture
def load(tug, tmp_path):
    def loaded(text, **flags):
        (tmp_path / "trainer.yaml").write_text(text)
        overrides = {"game.engine.survey": 10}
        experiment, origin = load_experiment(
            tmp_path / "trainer.yaml", overrides, game=f"unity:{tug}", **flags
        )
        return experiment, {note.key: note for note in origin.notes}

    return loaded


def test_samplers_lessons_and_swaps_go_to_the_engine(load, tug):
    experiment, notes = load(FILE)
    assert experiment.game.args == {
        "gravity": 9.5,
        "wind": {"uniform": [-1, 2], "seed": 7},
        "mass": [
            {"value": {"gaussian": [3, 0.5]}, "reward": 0.8, "games": 50, "role": "Tug"},
            {"value": {"intervals": [[1, 2], [4, 5]]}, "rating": 250, "role": "Tug"},
            {"value": 2, "progress": 0.9},
            {"value": 1},
        ],
    }
    assert {entry["name"] for entry in journal(tug, "parameter")} == {"gravity", "wind", "mass"}
    engine = experiment.game.engine
    assert (engine.processes, engine.restarts, engine.graphics, experiment.game.timeout) == (3, 4, True, 200)
    assert (experiment.steps, engine.swap_steps) == (8000 / 2, 600 / 2 / 3), "a team has two agents"
    assert {key for key, note in notes.items() if note.effect == "no effect"} == {"behaviors.Other"}


@pytest.mark.parametrize(
    ("defaults", "behavior", "steps"),
    [
        ("default_settings: {max_steps: 400}", None, 100),
        ("", None, 4000),
        ("default_settings: {}", "Pull", 4000),
    ],
)
def test_a_behaviour_without_a_section_has_the_defaults_or_else_the_one_that_competes(
    load, defaults, behavior, steps
):
    assert load(FILE.replace("  Tug:", "  Pull:") + defaults, behavior=behavior)[0].steps == steps
