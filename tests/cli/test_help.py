import re

import typer
from typer.testing import CliRunner

from sparring.cli.main import app


def test_every_command_is_listed_once_under_a_job():
    printed = CliRunner().invoke(app, ["--help"]).output.partition("Train:")[2]
    assert sorted(re.findall(r"^  (\w+)  +[A-Z]", printed, re.MULTILINE)) == sorted(
        typer.main.get_command(app).commands
    )
