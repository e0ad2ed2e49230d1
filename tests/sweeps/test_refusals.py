"""Files as people save them are read, or are refused in words that fit."""

import json

import pytest

from toys.sweeps import command, write

META = {"agent": "GTD2", "problem": "Boyan", "steps": 50, "metaParameters": {"alpha": 0.1, "ratio": 2}}


@pytest.mark.parametrize(("values", "found"), [([0.5, None], "null"), ([[0.5], 1], "a list in a list")])
def test_the_value_at_fault_in_a_list_is_named(tmp_path, values, found):
    file = write(tmp_path / "meta.json", META | {"metaParameters": {"alpha": values, "ratio": 1}})
    assert f"alpha has {found}." in command("check", file, status=2)


def test_spaces_around_a_name_change_nothing(tmp_path):
    files = (
        write(tmp_path / "a.json", META),
        write(tmp_path / "b.json", META | {"agent": " GTD2 ", "problem": "Boyan "}),
    )
    plain, spaced = (json.loads(command("check", file, "--json"))["settings"] for file in files)
    assert plain == spaced


@pytest.mark.parametrize(
    ("assignment", "message"),
    [("seed=3", "Give the first seed with --seed"), ("metaParameters.colour=3", "has no key 'colour'")],
)
def test_an_override_without_effect_is_refused_and_the_file_is_not_blamed(tmp_path, assignment, message):
    error = command("check", write(tmp_path / "meta.json", META), "--set", assignment, status=2)
    assert error.startswith(f"Error: --set {assignment}: ")
    assert message in error
    command("check", tmp_path / "meta.json", "--set", "metaParameters.alpha=3", "--set", "steps=9")


def test_a_payoff_table_in_a_code_fence_is_told_so(tmp_path):
    error = command("check", write(tmp_path / "table.csv", "```\n0,2\n-2,0\n```\n"), status=2)
    assert "line 1 has ```. Remove the code fence" in error
