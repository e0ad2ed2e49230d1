"""This program uses each dependency once. Its commands share a process, which saves loading time."""

import contextlib
import io
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from sparring.cli.main import app

COMMANDS = {
    "base": [
        "train tic_tac_toe --steps 1 --out run --set ppo.games=16 --set evaluation.games=8",
        "status run",
        "check run",
        "plot run --out curves.png",
        "exploitability kuhn_poker random",
    ],
    "extras": [
        "check pettingzoo:tictactoe_v3 --games 2",
        "check pettingzoo:simple_tag_v4 --games 2",
        "check race:CartPole-v1 --games 2",
        "check openspiel:breakthrough --games 2",
        "check unity:tug --games 2",
        "watch pgx:tic_tac_toe random",
        "export run",
        "match tic_tac_toe policy.onnx random --games 2",
    ],
}

for command in COMMANDS[sys.argv[1]]:
    with contextlib.redirect_stdout(io.StringIO()):
        if app(command.split(), standalone_mode=False):
            sys.exit(f"With the lowest versions, this failed: sparring {command}")
if not Path("run/report.html").is_file():
    sys.exit("With the lowest versions, training leaves no report.")
if sys.argv[1] == "extras":
    from sparring.reporting.dashboard.server import serving

    with serving(Path(), "127.0.0.1", 0) as address:
        build_opener(ProxyHandler({})).open(address).close()  # Any status of failure raises.
