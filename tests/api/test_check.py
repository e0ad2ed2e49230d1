"""`check` on runs and policy files."""

import json

import pytest

import sparring
from sparring.errors import InputError
from sparring.runs.folder import RunFolder

from toys.sweeps import command
from toys.synthetic_runs import write_run


@pytest.fixture
def folder(tmp_path):
    return RunFolder(write_run(tmp_path / "mon été", members=2).path)


def test_a_run_and_its_policies_are_described(folder):
    found = json.loads(command("check", folder.path, "--json"))
    assert (found["state"], found["population_size"]) == ("finished", 2)
    assert found["experiment"]["game"]["name"] == "toy"
    for policy in (folder.member_path(1), f"{folder.path}@1"):
        assert "choosing Discrete(3)" in command("check", policy)


def test_a_truncated_member_is_named(folder):
    member = folder.member_path(1)
    member.write_bytes(member.read_bytes()[:-3])
    for target in (folder.path, member):
        with pytest.raises(InputError, match=rf"\A.*{member.name} is cut short.*\Z"):
            sparring.check(target)


def test_a_run_of_a_newer_format_gets_one_line(folder):
    manifest = folder.path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match=r"\A.*format 99, from a newer Sparring.*\Z"):
        sparring.check(folder.path)


def test_a_run_takes_no_overrides(folder):
    with pytest.raises(InputError, match="takes no --set"):
        sparring.check(folder.path, overrides={"seed": 1})
