"""Logs as another program would write them."""

import json

from sparring.games.spaces import Box, Dict, Discrete, MultiBinary, Tuple
from sparring.games.spec import GameSpec

SPEC = GameSpec.symmetric(
    "mixed",
    Dict({"hand": MultiBinary((2, 3)), "lead": Discrete(3, start=-1), "stack": Box((1,))}),
    Tuple((Discrete(3, start=1), Box((2,), 0, 10))),
    turn_based=True,
)


def decision(game=0, seat=0, stack=0.5, **changes):
    """A line of `SPEC`'s game. `stack` can serve to tell the lines apart."""
    observation = {"hand": [[1, 0, 0], [0, 0, 1]], "lead": -1, "stack": [stack]}
    line = {"observation": observation, "legal": [True, True, False], "action": [2, [0.0, 7.5]]}
    return {"game": game, "seat": seat} | line | changes


def seeing(**changes):
    return decision(observation=decision()["observation"] | changes)


def write(path, lines):
    path.write_text("".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines))
    return str(path)


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
