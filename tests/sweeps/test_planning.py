"""From a file to its settings, as `check` lists them."""

import itertools
import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring.errors import InputError
from sparring.experiments.documents import Document
from sparring.sweeps.setting import path_name
from sparring.sweeps.sweep_file import open_sweep, read_grid

from toys.sweeps import BAIRD, PSRO, command, write
from toys.unity_files import FLAT

MANUAL = """{
    "agent": "gtd2", // The example of the format's manual.
    "problem": "randomwalk_inverted",
    "metaParameters": {"alpha": [0.5, 0.25], "beta": [0.1, 0.01], "use_ideal_h": false, "lambda": [0, 0.9]}
}"""


def ids(source, **options):
    return [setting["id"] for setting in sparring.check(source, **options)["settings"]]


@given(st.lists(st.integers(1, 4), max_size=4))
def test_the_first_key_varies_fastest(lengths):
    axes = {f"key{9 - number}": [*range(length)] for number, length in enumerate(lengths)}
    _, grid = read_grid(Document.from_data({"sweep": axes}, "file"), {})
    expected = [[*values[::-1]] for values in itertools.product(*reversed(axes.values()))]
    assert [[*grid.parameters(index).values()] for index in range(grid.count)] == expected


@given(st.text())
def test_any_text_becomes_one_plain_part_of_a_path(text):
    assert re.fullmatch(r"[^./\\\s_-][^/\\\s'\"$`;*%]*", name := path_name(text))
    assert len(name.encode()) <= 100


def test_check_lists_the_settings_and_says_how_beta_was_read(tmp_path):
    file = write(tmp_path / "manual.json", MANUAL)
    text = command("check", file)
    assert re.search(
        r"^index +alpha +beta +lambda +id\n0 +0.5 +0.1 +0 .*\n1 +0.25 +0.1 +0 ", text, re.MULTILINE
    )
    assert re.search(r"^6 +0.5 +0.01 +0.9 ", text, re.MULTILINE)
    assert "manual has 8 settings.\nbeta is read as the step size" in text
    found = json.loads(
        command("check", file, "--json", "--set", "agent=TDRC", "--set", "metaParameters.lambda=0")
    )
    assert found["count"] == 4
    assert "beta is read as the regulariser" in found["notes"][0]


def test_a_setting_is_what_it_resolves_to_however_it_is_written():
    first, second, other = ids(BAIRD | {"sweep": {"ratio": [1, 1.0, 2]}})
    assert first == second != other
    spelt_out = {"steps": "1e2", "alpha": 5e-3, "rule": {"kind": "TDC", "lambda": 0}, "problem": "baird"}
    meta = {"agent": "TDC", "problem": "Baird", "steps": 100, "metaParameters": {"ratio": 1, "alpha": 0.005}}
    assert ids(BAIRD) == ids(spelt_out) == ids(meta) == [first]
    changes = {"steps": 101, "record_every": 5, "problem": "boyan", "step_size": "adagrad"}
    assert len({first, *(ids(BAIRD | {key: value})[0] for key, value in changes.items())}) == 5


def test_an_id_follows_the_content_of_a_file_and_not_its_place(tmp_path, monkeypatch):
    def identify(folder, table, code):
        monkeypatch.syspath_prepend(tmp_path / folder)  # As a new process would find the neighbour.
        write(tmp_path / folder / "game.csv", f"0,{table}\n-{table},0\n")
        write(
            tmp_path / folder / "hooks.py",
            "import limits\nclass Hook:\n  def on_update(self, progress): pass",
        )
        write(tmp_path / folder / "limits.py", code)
        game = {"name": "matrix", "args": {"payoffs": "game.csv"}}
        experiment = PSRO | {"game": game, "callbacks": ["python:hooks.py:Hook"], "sweep": {}}
        sys.modules.pop("limits", None)
        return ids(write(tmp_path / folder / "psro.json", experiment), trust=True)

    here = identify("here", 1, "MOST = 1")
    assert identify("there", 1, "MOST = 1") == here
    assert identify("here", 2, "MOST = 1") != here != identify("here", 1, "MOST = 2")


def test_how_often_a_run_saves_is_no_part_of_its_id():
    assert len({*ids(PSRO | {"sweep": {"checkpoint.seconds": [1, 2]}})}) == 1


def test_set_adds_replaces_and_pins_lists():
    file = BAIRD | {"sweep": {"rule": {"lambda": [0, 0.5]}, "ratio": [1, 2], "alpha": [0.1, 0.2]}}
    found = sparring.check(file, overrides={"sweep.rule.lambda": [0.9], "ratio": 8, "sweep.steps": [10, 20]})
    assert found["axes"] == {"rule.lambda": [0.9], "alpha": [0.1, 0.2], "steps": [10, 20]}
    assert (found["experiment"]["ratio"], found["experiment"]["rule"]["lambda"]) == (8, 0.9)


def test_presets_and_ml_agents_files_are_swept_too(tmp_path):
    assert len({*ids("matrix_psro", overrides={"sweep.scheme.kind": ["pipeline", "sequential"]})}) == 2
    file = write(tmp_path / "unity.yaml", FLAT + "sweep:\n  ppo.epochs: [7, 8]\n")
    found = sparring.check(file, game="tic_tac_toe")
    assert (found["distinct"], found["experiment"]["ppo"]["epochs"]) == (2, 7)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("  - alpha", r"line 4: sweep should map keys to lists"),
        ("  ratio: 2", r"line 5: sweep: ratio should be a list"),
        ("  ratio: []", r"line 5: sweep: ratio should be a list"),
        ("  seed: [1, 2]", r"line 5.*--runs"),
        ("  ratoi: [1, 2]", r"line 5: ratoi: unknown key.*'ratio'"),
        ("  ratio: [1, 2, -1]", r"line 5: ratio: should be at least 0"),
        ("  rule.lambda: [0]\n  rule: {lambda: [1]}", r"line 6.*swept twice"),
        (
            "\n".join(f"  key{number}: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]" for number in range(12)),
            "1,000,000,000,000 settings",
        ),
    ],
    ids=range(8),
)
def test_a_bad_sweep_is_refused_with_its_line_before_anything_is_written(tmp_path, section, message):
    file = write(tmp_path / "bad.yaml", f"problem: baird\nrule: tdc\nalpha: 0.1\nsweep:\n{section}\n")
    assert re.search(message, command("check", file, status=2))
    assert re.search(message, command("sweep", file, "--out", tmp_path / "out", status=2))
    assert not (tmp_path / "out").exists()


def test_train_sends_a_sweep_to_the_right_command(tmp_path):
    assert "`sparring sweep`" in command("train", write(tmp_path / "manual.json", MANUAL), status=2)


def settings_of(file):
    return [point.experiment for point in open_sweep(file, {}).plan(1, 0).settings]


@pytest.mark.parametrize("key", ["rule.kind", "rule"])
def test_a_swept_kind_keeps_the_keys_that_it_takes(key):
    file = BAIRD | {"rule": {"kind": "htd", "Lambda": 0.4}, "sweep": {key: ["htd", "ETD", "tdrc"]}}
    assert [each["rule"] for each in settings_of(file)] == [
        {"kind": "htd", "lambda": 0.4},
        {"kind": "etd", "lambda": 0.4},
        {"kind": "tdrc", "beta": 1},
    ]


def test_a_swept_scheme_keeps_the_keys_that_it_takes():
    scheme = {"kind": "naive", "workers": 2, "exploration": 0.25}
    file = PSRO | {"scheme": scheme, "sweep": {"scheme.kind": ["dch", "sequential"]}}
    found = [(each["scheme"]["workers"], each["scheme"]["exploration"]) for each in settings_of(file)]
    assert found == [(2, 0.25), (1, 0.25)]


def test_a_slip_is_refused_although_the_kind_is_changed():
    with pytest.raises(InputError, match=r"rule\.lamda: unknown key"):
        settings_of(BAIRD | {"rule": {"kind": "htd", "lamda": 0.4}, "sweep": {"rule.kind": ["td"]}})
