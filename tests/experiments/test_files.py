"""Every kind of YAML or JSON file, as people save it and as they spoil it."""

import copy
import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparring
from sparring.errors import InputError
from sparring.experiments.documents import dump_yaml
from sparring.experiments.loading import load_experiment
from sparring.sweeps.sweep_file import open_sweep

EXPERIMENT = {
    "game": {"name": "soccer", "args": {"team_size": 1}},
    "steps": 200_000,
    "network": {"hidden": [32, 16], "normalise": True},
    "ppo": {"learning_rate": {"start": 0.002, "end": 0.0001}, "gae_lambda": 0.5},
    "matchmaker": {"kind": "delta_uniform", "delta": 0.25},
    "opponents": {"fixed": {"scripted": 0.125}},
    "evaluation": {"bots": ["random", "scripted"]},
    "stages": [{"name": "First", "args": {"shaping": 0.5}}],
}
SWEEP = {
    "problem": "random_walk",
    "rule": {"kind": "vtrace_gtd2"},
    "steps": 2000,
    "sweep": {"alpha_h": [0.25, 0.5], "alpha": [0.125], "step_size.kind": ["secondary_adagrad"]},
}
META_PARAMETERS = {
    "agent": "TDC",
    "problem": "Baird",
    "steps": 2000,
    "metaParameters": {"alpha": [0.25, 0.5], "alpha_h": 0.125, "replay": [0, 2], "buffer_size": 100},
}
CLUSTER = {
    "account": "0123",
    "time": "2:59:00",
    "nodes": 40,
    "memPerCpu": "2G",
    "setup": ["module load 'é 1' # // x"],
    "options": {"mem_bind": "Local", "exclusive": True, "contiguous": False},
}
ML_AGENTS = {
    "default_settings": {"hyperparameters": {"learning_rate": 0.001, "learning_rate_schedule": "constant"}},
    "behaviors": {
        "pupil": {
            "trainer_type": "ppo",
            "max_steps": 200_000,
            "network_settings": {"normalize": True, "memory": {"memory_size": 16}},
            "self_play": {"window": 7},
        }
    },
    "environment_parameters": {"team_size": 1},
    "env_settings": {"seed": 40},
}
RESPELLINGS = [str, str.upper, str.title, lambda name: name.replace("_", "-")]
NUMBERS = [lambda number: number, float, str, lambda number: f"{number:e}"]
MISTAKES = [None, True, -1, 0, 0.5, 1e30, "", "x", "1,5", [], [[]], [1, "x"], {}, {"kind": 3}, {"1": None}]


def swept(path):
    found = sparring.check(path)
    return [setting["id"] for setting in found["settings"]], found["notes"]


def translated(path):
    experiment, origin = load_experiment(path, game="soccer")
    return experiment, [note.effect for note in origin.notes]


KINDS = pytest.mark.parametrize(
    ("data", "read"),
    [
        (EXPERIMENT, lambda path: load_experiment(path)[0]),
        (SWEEP, swept),
        (META_PARAMETERS, swept),
        (CLUSTER, sparring.check),
        (ML_AGENTS, translated),
    ],
    ids=["experiment", "sweep", "metaParameters", "cluster", "ML-Agents"],
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mes expériences")


def retyped(value, random):
    """Keys and Sparring's own lower-case words in any spelling, and numbers in any form."""
    if isinstance(value, dict):
        return {
            key if key == "problem" else random.choice(RESPELLINGS)(key): retyped(item, random)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [retyped(item, random) for item in value]
    if isinstance(value, str):
        return random.choice(RESPELLINGS)(value) if re.fullmatch(r"[a-z]\w*", value) else value
    return random.choice([value, str(value)]) if isinstance(value, bool) else random.choice(NUMBERS)(value)


def saved(data, folder, random):
    suffix = random.choice(["yaml", "YML", "json", "JSON"])
    if suffix.lower() == "json":
        text, comment = json.dumps(data, indent=random.choice([1, "\t"]), ensure_ascii=False), "//"
        text = re.sub(r"(?<=[^,{[])\n", ",\n", text)
    else:
        text, comment = dump_yaml(data), "#"
    text = "".join(line + random.choice(["", f" {comment} déjà vu, 2"]) + "\n" for line in text.splitlines())
    path = folder / f"essai nº 1.{suffix}"
    encoding = random.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
    path.write_text(text, encoding, newline=random.choice(["\n", "\r\n"]))
    return path


def places(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(*path, key), *places(value[key], (*path, key))]]


@KINDS
@settings(max_examples=20)
@given(random=st.randoms(use_true_random=True))
def test_any_way_of_writing_a_file_gives_the_same_result(folder, data, read, random):
    assert read(saved(retyped(data, random), folder, random)) == read(data)


@KINDS
@given(random=st.randoms(use_true_random=True))
def test_any_wrong_value_is_read_or_refused_but_never_crashes(data, read, random):
    holder = spoilt = copy.deepcopy(data)
    *path, last = random.choice(places(data))
    for key in path:
        holder = holder[key]
    holder[last] = random.choice(MISTAKES)
    with suppress(InputError):
        assert read(spoilt)


def test_a_cluster_file_may_spell_its_keys_as_sbatch_does(folder):
    (path := folder / "cluster.yaml").write_text("time: 10\naccount: 0123\nmem-per-cpu: 2G")
    assert {"account": "0123", "mem-per-cpu": "2G"}.items() <= sparring.check(path)["sbatch"].items()


def test_a_ghost_finds_its_master_in_any_letter_case():
    file = {"Pupil": {"trainer": "ppo"}, "Shadow": {"trainer": "Ghost", "ghost_master_brain": "PUPIL"}}
    assert load_experiment(file, game="soccer", behavior="shadow")[0].matchmaker.kind == "ghost"


def test_tables_are_found_beside_the_file_and_then_in_the_current_folder(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder / "gains d'été.csv").write_text("0,1\n-1,0")
    (tmp_path / "gains d'été.csv").write_text("0,2\n-2,0")
    (tmp_path / "later.csv").write_text("0,3\n-3,0")
    (folder / "e.yaml").write_text(
        "game: gains d'été.csv\nstages: [{name: a, args: {Payoffs: later.csv}}]", "utf-8"
    )
    experiment, _ = load_experiment(folder / "e.yaml")
    assert experiment.game.args == {"payoffs": [[0, 1], [-1, 0]]}
    assert experiment.stages[0].args == {"payoffs": [[0, 3], [-3, 0]]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("game: soccer\nopponents:\n  fixed: {random: 0.1, Random: 0.2}", "line 3: .*the same opponent"),
        ("game: soccer\nppo: {learning_rate: fast}", r"line 2: ppo.learning_rate: should be a number"),
        ("game: {name: soccer, args: {shaping: 0, Shaping: 1}}", "line 1: .*one argument"),
        ("problem:\nrule: td\nalpha: 1", "line 1: problem: is required"),
        ("time: 10\nmem-per-cpu: lots", "line 2: memPerCpu: should be"),
        ("time: 10\nmemPerCpu: 1G\nmem_per_cpu: 2G", "line 3: 'mem_per_cpu' is the same setting"),
        ("time: 10\noptions: {time: 20}", "line 2: .*--time has its own key"),
        ("time: 10\noptions: {qos: a, --QOS: b}", "line 2: .*the same flag as 'qos'"),
    ],
)
def test_what_is_ambiguous_gets_one_line_with_its_cause(folder, text, message):
    (folder / "e.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"\A.*e.yaml, {message}.*\Z"):
        sparring.check(folder / "e.yaml")


def test_two_sections_of_defaults_are_refused():
    with pytest.raises(InputError, match="'Default' is the same setting as 'default'"):
        load_experiment({"behaviors": {"default": {}, "Default": {}}}, game="soccer")


def test_a_cluster_file_is_not_taken_for_an_experiment():
    with pytest.raises(InputError, match="is a cluster file"):
        load_experiment(CLUSTER)


def test_swept_numbers_lose_their_quotes_and_a_problem_may_have_a_capital():
    grid = open_sweep({"problem": "baird", "rule": "tdc", "sweep": {"alpha": ["0.5", "1e-2"]}}, {}).grid
    assert [grid.parameters(index) for index in range(2)] == [{"alpha": 0.5}, {"alpha": 0.01}]
    file = {"Agent": "TDC", "Problem": "Baird", "MetaParameters": {"alpha": 0.1, "ratio": 1}}
    assert open_sweep(file, {}).plan(1, 0).subjects == {"Baird"}
