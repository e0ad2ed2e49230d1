"""A stand-in for a Unity build: a program that dials a trainer as a game with ML-Agents in it does.

    path = build(tmp_path, "tug", arenas=2, crash=100)  # Then train f"unity:{path}".
    journal(path, "game")  # What its processes have seen.

`main.py` lists the games and the switches, which a build also takes on its command line. It shares no code
with Sparring, and encodes by hand what Sparring reads with protobuf.
"""

import json
import sys
from pathlib import Path

_PROGRAM = """#!{python}
import sys

sys.path.insert(0, {tests!r})
from toys.unity_build.main import main

main([*{arguments!r}, *sys.argv[1:]])
"""


def build(folder, game="tug", **switches):
    """Write an executable into the folder, and return its path."""
    path = Path(folder).resolve() / f"{game}.x86_64"
    path.parent.mkdir(parents=True, exist_ok=True)
    arguments = [f"--game={game}", f"--journal={path}.jsonl", *flags(switches)]
    tests = str(Path(__file__).parents[2])
    path.write_text(_PROGRAM.format(python=sys.executable, tests=tests, arguments=arguments))
    path.chmod(0o755)
    return path


def flags(switches):
    spelt = {True: "--{name}", False: "--no-{name}"}
    return [
        (spelt[value] if isinstance(value, bool) else "--{name}={value}").format(
            name=name.replace("_", "-"), value=value
        )
        for name, value in switches.items()
    ]


def journal(path, event=None):
    """What the build's processes have noted, in order. Each entry has its `event` and its `pid`."""
    file = Path(f"{path}.jsonl")
    entries = map(json.loads, file.read_text().split("\n")[:-1] if file.exists() else ())
    return [entry for entry in entries if event in (None, entry["event"])]
