"""Each subcommand hands its flags on whole, so they must be its verb's keyword arguments."""

import inspect

import pytest
import typer

import sparring
from sparring.cli.main import app

from toys.sweeps import command

TOP = typer.main.get_command(app).commands
COMMANDS = {name: each for name, each in TOP.items() if name != "comms"}
COMMANDS |= {f"comms_{name}": each for name, each in TOP["comms"].commands.items()}
OF_THE_COMMAND_ALONE = {"as_json", "style", "allow_host"}


@pytest.mark.parametrize("verb", COMMANDS)
def test_a_flag_has_the_name_and_the_default_of_its_verbs_argument(verb):
    arguments = inspect.signature(getattr(sparring, verb)).parameters
    for flag in COMMANDS[verb].params:
        if flag.param_type_name == "option" and flag.name not in OF_THE_COMMAND_ALONE:
            default = arguments[flag.name].default
            assert flag.required or str(flag.default) == str(None if default == () else default), flag.name


def test_a_flag_that_is_zero_or_false_is_passed_on_and_one_without_a_value_is_not(monkeypatch):
    calls = []
    monkeypatch.setattr(sparring, "results", lambda folders, **flags: calls.append(flags) or [])
    command("results", "out", "--higher", "--select-runs", 0, "--format", "csv")
    assert calls == [{"by": "auc", "lower": False, "select_runs": 0, "best": False, "as_launched": False}]
