import json
import re
from pathlib import Path

import pytest
from scipy.stats import norm
from typer.testing import CliRunner

import sparring
from sparring.algorithms.settings import Schedule
from sparring.cli.main import app
from sparring.errors import InputError
from sparring.experiments.loading import load_experiment
from sparring.training.schemes.matchmakers import Ghost, Latest, Window

from toys.unity_files import CURRENT, CURRICULUM, FLAT, GHOST, TRANSITIONAL, UNEQUAL, silent_keys


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "trainer.yaml").write_text(text)
        return tmp_path / "trainer.yaml"

    return written


@pytest.fixture
def load(write):
    def loaded(text, game="tennis", overrides=None, **flags):
        experiment, origin = load_experiment(write(text), overrides, game=game, **flags)
        return experiment, {note.key: note for note in origin.notes}

    return loaded


def behavior(keys):
    return "behaviors:\n  One:\n" + "".join(f"    {line}\n" for line in keys.splitlines())


SAMPLED = behavior("max_steps: 8000") + (
    "environment_parameters:\n  shaping: {sampler_type: gaussian, sampler_parameters: {st_dev: 0.5}}\n"
)


@pytest.mark.parametrize("text", [FLAT, TRANSITIONAL, CURRENT], ids=["flat", "transitional", "current"])
def test_three_formats_give_one_experiment(load, text):
    experiment, _ = load(text)
    ppo, network = experiment.ppo, experiment.network
    assert (experiment.steps, experiment.gate.every) == (200_000, 5000)
    assert experiment.matchmaker == Window(size=7, latest=0.25)
    assert (ppo.games, ppo.length, ppo.minibatch, ppo.epochs) == (64, 32, 256, 2)
    assert (ppo.discount, ppo.gae_lambda) == (0.95, 0.9)
    assert ppo.learning_rate == Schedule(start=1e-3, end=1e-10)
    assert (ppo.clip, ppo.entropy) == (Schedule(start=0.3, end=0.1), Schedule(start=0.01, end=1e-5))
    assert (network.hidden, network.memory, network.normalise) == ((24, 24, 24), 8, True)
    assert (network.activation, network.critic, experiment.curiosity) == ("swish", "separate", None)


def test_a_ghost_brain_becomes_the_ghost_matchmaker(load):
    experiment, notes = load(GHOST, "soccer")
    assert (experiment.matchmaker, experiment.opponents.in_memory) == (Ghost(p=0.7, k=7), 4)
    assert experiment.steps == 200_000, "steps of the scene, whatever the team's size"
    assert experiment.ppo.steps_per_update == 1024, "but the buffer counts both players' decisions"
    curiosity = experiment.curiosity
    assert (curiosity.strength.start, curiosity.hidden, curiosity.discount) == (0.05, (24, 24), 0.9)
    assert (notes["Shadow.beta"].line, notes["Shadow.beta"].effect) == (22, "no effect")
    assert load(GHOST, "soccer", behavior="shadow")[0] == experiment


@pytest.mark.parametrize(
    ("game", "overrides", "steps"),
    [("soccer", {}, 100_000), ("soccer", {"game.args.team_size": 4}, 50_000), ("kuhn_poker", {}, 400_000)],
)
def test_agent_steps_become_steps_of_the_game(load, game, overrides, steps):
    experiment, notes = load(CURRENT, game, overrides)
    assert (experiment.steps, experiment.gate.every) == (steps, steps // 40)
    assert f"{steps:,} steps" in notes["behaviors.Racket.max_steps"].reason


def test_without_self_play_every_team_learns_and_counts(load):
    experiment, _ = load(behavior("max_steps: 8000\nself_play: null"), "soccer")
    assert (experiment.matchmaker, experiment.steps) == (Latest(), 2000)


def test_unequal_sides_take_their_namesakes_and_learn_in_turns(load):
    experiment, notes = load(UNEQUAL, "strikers_vs_goalie")
    goalie, striker = experiment.learners["goalie"], experiment.learners["striker"]
    assert (goalie.gate.every, striker.gate.every) == (1000, 500)
    assert (goalie.matchmaker.size, striker.matchmaker.size) == (3, 5)
    assert (experiment.steps, experiment.scheme.turn) == (6000 + 3000, 3000)
    assert (experiment.ppo.baseline, experiment.stages[0].rewards) == ("counterfactual", "team")
    assert "the mean of its members' own rewards" in notes["behaviors.Goalie.trainer_type"].reason
    assert experiment.ppo.learning_rate.start == 0.001
    assert notes["behaviors.Striker.hyperparameters.learning_rate"].effect == "approximated"
    assert notes["behaviors.Walker"].effect == "no effect"
    assert load(UNEQUAL, "strikers_vs_goalie", behavior="Striker")[0].ppo.learning_rate.start == 0.002


def test_sides_with_other_names_are_given_in_order(load):
    text = UNEQUAL.replace("Goalie", "Cat").replace("Striker", "Dog")
    with pytest.raises(InputError, match=r"in the order (\w+), \w+\. With self-play: Cat, Dog") as refusal:
        load(text, "strikers_vs_goalie")
    first, second = re.search(r"order (\w+), (\w+)", str(refusal.value)).groups()
    learners = load(text, "strikers_vs_goalie", behavior="Dog, Cat")[0].learners
    assert (learners[first].matchmaker.size, learners[second].matchmaker.size) == (5, 3)


def test_lessons_become_stages(load):
    experiment, notes = load(CURRICULUM, "soccer")
    assert (experiment.game.args, experiment.steps) == ({"team_size": 1}, 2000)
    assert [(stage.name, stage.steps, stage.args["shaping"]) for stage in experiment.stages] == [
        ("Easy", 200, 1),
        ("Harder", 600, 0.5),
        ("Bare", None, 0),
    ]
    assert "no argument 'wind'" in notes["environment_parameters.wind"].reason
    by_elo = CURRICULUM.replace("progress", "Elo").replace("0.1,", "1100,").replace("0.4}", "1250}")
    assert [stage.rating for stage in load(by_elo, "soccer")[0].stages] == [100, 250, None]


@pytest.mark.parametrize(
    "text", [CURRICULUM.replace("progress", "reward"), SAMPLED], ids=["lessons", "sampler"]
)
def test_a_stated_argument_replaces_what_cannot_be_followed(load, text):
    experiment, _ = load(text, "soccer", {"game.args.shaping": 2})
    assert (experiment.game.args["shaping"], [stage.args for stage in experiment.stages]) == (2, [{}])


def test_a_gaussian_without_spread_is_its_mean_which_is_1_by_default(load):
    assert load(SAMPLED.replace("0.5", "0"))[0].game.args == {"shaping": 1}


def test_ppo_has_ml_agents_own_loss_and_scale_of_actions(load):
    experiment, _ = load(CURRENT)
    ppo = experiment.ppo
    assert (ppo.ratio, ppo.mean_entropy, ppo.value_clip, ppo.max_gradient_norm) == (
        "each",
        True,
        "clip",
        None,
    )
    assert experiment.network.action_scale == 1 / 3


@pytest.mark.parametrize(
    ("keys", "width", "ignored"),
    [("", 64, None), (", network_settings: {hidden_units: 256}", 256, "encoding_size")],
)
def test_encoding_size_counts_only_without_network_settings(load, keys, width, ignored):
    experiment, notes = load(
        behavior(f"reward_signals: {{extrinsic: {{}}, curiosity: {{encoding_size: 64{keys}}}}}")
    )
    assert experiment.curiosity.hidden == (width, width)
    assert next((key.rpartition(".")[2] for key in notes if "curiosity" in key), None) == ignored


def test_sac_has_ml_agents_own_entropy_and_weight_of_reward(load):
    text = behavior("trainer_type: sac\ninit_entcoef: 0.05\nreward_signals: {extrinsic: {strength: 4}}")
    sac = load(text, "kuhn_poker")[0].sac
    assert (sac.entropy, sac.temperature, sac.reward_unit) == (Schedule(start=0.2, end=0.2), 0.05, 0.25)


def test_sac_keeps_its_ratio_of_steps_to_gradient_steps(load):
    text = behavior("trainer_type: sac\nhyperparameters: {steps_per_update: 8, tau: 0.01}\nself_play: {}")
    experiment, _ = load(text, "rock_paper_scissors")
    sac = experiment.sac
    assert (experiment.algorithm, sac.target_rate, sac.capacity, sac.minibatch) == ("sac", 0.01, 50_000, 128)
    assert sac.steps_per_update / sac.gradient_steps == 8


def test_sac_aims_at_ml_agents_entropy_of_continuous_actions(load):
    experiment, _ = load(behavior("trainer_type: sac\ninit_entcoef: 0.05"))
    assert norm(scale=experiment.sac.deviation.end).entropy() == pytest.approx(-1, abs=0.001)
    assert (experiment.sac.continuous_temperature, experiment.network.action_scale) == (0.05, 1)


@pytest.mark.parametrize(("steps", "halfway"), [(0, 0.8), (500, 0), (1000, 0.4), (4000, 0.7)])
def test_cloning_fades_over_its_steps(load, tmp_path, steps, halfway):
    (tmp_path / "a.demo").touch()
    cloning = f"behavioral_cloning: {{demo_path: a.demo, strength: 0.8, steps: {steps}}}"
    imitation = load(behavior(f"max_steps: 1000\n{cloning}"))[0].imitation
    assert (imitation.files, imitation.weight.at(0)) == ((str(tmp_path / "a.demo"),), 0.8)
    assert imitation.weight.at(0.5) == pytest.approx(halfway)


def test_flags_apply_to_the_translation(load):
    experiment, _ = load(CURRENT, None, {"game": "tennis", "ppo.epochs": 9}, steps="1k", seed=4)
    assert (experiment.ppo.epochs, experiment.steps, experiment.seed) == (9, 1000, 4)


@pytest.mark.parametrize(
    ("text", "game"),
    [
        (GHOST, "tennis"),
        (FLAT, "tennis"),
        (CURRENT, "soccer"),
        (UNEQUAL, "strikers_vs_goalie"),
        (CURRICULUM, "soccer"),
    ],
    ids=["ghost", "flat", "current", "unequal", "curriculum"],
)
def test_every_key_changes_the_experiment_or_has_a_note(write, text, game):
    assert silent_keys(write(text), game) == []


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (CURRENT, {"game": None}, r"name no game.*--game tennis"),
        (CURRENT, {"game": "tenis"}, r"'tennis'"),
        (CURRENT, {"behavior": "Bat"}, r"no such behaviour. It has Racket"),
        (UNEQUAL, {}, r"--behavior NAME. With self-play: Goalie, Striker. Without self-play: Walker"),
        (UNEQUAL, {"behavior": "Goalie,Striker"}, r"tennis takes one"),
        (UNEQUAL, {"behavior": "Walker"}, r"line 13: Walker: Sparring has no trainer 'a_plugin'"),
        (UNEQUAL.replace("poca", "ppo", 1), {"game": "strikers_vs_goalie"}, r"line 8.*one trainer"),
        (behavior("reward_signals:\n  rnd: {}"), {}, r"line 4.*no rnd"),
        (behavior("reward_signals:\n  gail: {demo_path: a.demo}"), {}, r"line 4.*no gail"),
        (behavior("reward_signals:\n  curiosity: {}"), {}, r"line 3.*needs 'extrinsic'"),
        (behavior("behavioral_cloning: {demo_path: a.demo}"), {}, r"no file .*a\.demo"),
        (behavior("batch_size: 8\nhyperparameters:\n  batch_size: 9"), {}, r"line 5.*line 3.*Keep one"),
        (behavior("trainer_type:"), {}, r"line 3.*should be text, not empty"),
        (behavior("hyperparameters: 3"), {}, r"line 3.*should be a section"),
        (CURRENT.replace("lambd", "lamda"), {}, r"line 14: lamda: unknown key.*'lambd'"),
        (CURRENT.replace("1e-3", "fast"), {}, r"line 4: learning_rate: should be a number"),
        (CURRENT.replace("window: 7", "window: 0"), {}, r"line 6: self_play.window: should be at least 1"),
        (CURRENT.replace("env_settings", "env_setings"), {}, r"line 30.*'env_settings'"),
        (CURRENT.replace("units: 24", "units: 1e6"), {}, r"line 1[67]: network.*GiB of memory"),
        (CURRENT.replace("ppo", "sac"), {"game": "kuhn_poker"}, r"line 9.*takes no memory"),
        (GHOST.replace("brain: Pupil", "brain: Pupyl"), {}, r"line 18.*Pupil"),
        (CURRICULUM.replace("value: 1.0", "value: high"), {}, r"line 9.*should be a number"),
        (SAMPLED, {}, r"line 5: shaping: .*anew for each game.*--set game.args.shaping=1$"),
        (CURRICULUM.replace("progress", "reward"), {"game": "soccer"}, r"line \d+: shaping: .*shaping=0$"),
        (CURRICULUM.replace("value: 1.0", "value: 900"), {"game": "soccer"}, r"line 9.*from 0 to 100"),
        (behavior("init_path: old/One.pt"), {}, r"line 3.*init_path.*start_from"),
        (behavior("network_settings: {deterministic: true}"), {}, r"line 3.*--greedy"),
        (behavior("curriculum: {measure: reward}"), {}, r"line 3.*environment_parameters"),
        (CURRENT + "parameter_randomization: {mass: 1}", {}, r"environment_parameters"),
        ("checkpoint_settings: {initialize_from: old}\n" + behavior("beta: 0"), {}, r"line 1.*start_from"),
        ("behaviors:\n", {}, r"no behaviour to train"),
        ("game: tennis", {"behavior": "Racket"}, r"--behavior is for ML-Agents files"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_refusal_names_the_line_and_the_cause(write, text, flags, message):
    with pytest.raises(InputError, match=message):
        sparring.check(write(text), **{"game": "tennis"} | flags)


def test_check_prints_an_experiment_that_reads_back(write, caplog):
    command = ["check", str(write(CURRENT)), "--game", "tennis"]
    found = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert {"key": "behaviors.Racket.summary_freq", "line": 24, "effect": "no effect"}.items() <= next(
        note for note in found["notes"] if note["key"].endswith("summary_freq")
    ).items()
    assert not caplog.records
    printed = CliRunner().invoke(app, command).stdout
    assert all(note["key"] in printed for note in found.pop("notes"))
    assert sparring.check(write(printed)) == found


def test_the_manual_shows_the_notes_of_its_example(write):
    page = (Path(__file__).parents[2] / "docs" / "guides/ml-agents.md").read_text()
    example, notes = re.findall(r"```(?:yaml|text).*?\n(.*?)```", page, re.DOTALL)
    assert CliRunner().invoke(app, ["check", str(write(example)), "--game", "tennis"]).stdout.endswith(notes)
