"""The stand-in's command line. Like a real build, it passes over the arguments that it does not know."""

import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction

import grpc

from toys.unity_build import tasks, tug
from toys.unity_build.academy import Academy

GAMES = {
    "tug": tug.Arena,
    "camera": tasks.Camera,
    "buffer": tasks.Buffer,
    "aim": tasks.Aim,
    "lock": tasks.Lock,
    "sacrifice": tasks.Sacrifice,
}
SWITCHES = {
    "mlagents-port": (int, None, "The trainer's port."),
    "journal": (str, os.devnull, "The file in which it notes what happens."),
    "game": (str, "tug", f"One of {', '.join(GAMES)}."),
    "arenas": (int, 8, "The arenas in each of the areas that the trainer asks for."),
    "protocol": (str, "1.5.0", "Before 1.3.0, actions have the old layout."),
    "package": (str, "3.0.0", "From 3.0.0, images have their channels first."),
    "floats": (int, 0, "tug: the size of an observation, which noise fills up."),
    "groups": (bool, True, "tug: the result is a group's reward, and not each agent's own."),
    "steady": (bool, False, "tug: all agents decide together, nobody falls, and no game ends twice."),
    "asymmetric": (bool, False, "tug: team 1 has the behaviour Anchor, which sees one float more."),
    "late": (int, 0, "tug: team 1 joins after so many ticks."),
    "both-win": (bool, False, "tug: every game pays 1 to both teams."),
    "pixels": (str, "png", f"camera: one of {', '.join(tasks.PIXELS)}."),
    "axis-kinds": (bool, True, "camera: the sensor says which axes are spatial, as old ones did not."),
    "blind": (bool, False, "camera, buffer: the agent has only its vector sensor."),
    "hybrid": (bool, False, "aim: there is a branch beside the continuous value."),
    "crash": (int, None, "It dies at this call."),
    "hang": (int, None, "It hangs at this call."),
    "nan": (int, None, "A reward is NaN at this call."),
    "oversize": (int, None, "This call is padded."),
    "mebibytes": (int, 257, "The size of that padding."),
    "once": (bool, False, "Only the first process that gets that far has the fault."),
    "stop": (int, None, "Stop is pressed in the editor at this call."),
}


class Scene:
    def __init__(self, academy):
        switches = academy.switches
        self.arenas = [GAMES[switches.game](academy, each) for each in range(switches.arenas * academy.areas)]

    def request_decisions(self, tick):
        for arena in self.arenas:
            arena.request_decisions(tick)

    def update(self, tick):
        for arena in self.arenas:
            arena.update(tick)

    def reset(self):
        for arena in self.arenas:
            arena.reset()


def main(arguments):
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    for name, (kind, default, meaning) in SWITCHES.items():
        how = {"action": BooleanOptionalAction} if kind is bool else {"type": kind}
        parser.add_argument(f"--{name}", default=default, help=meaning, **how)
    academy = Academy(parser.parse_known_args(arguments)[0])
    academy.connect()
    try:
        academy.run(Scene)
    except grpc.RpcError as error:
        sys.exit(f"The connection to the trainer has failed: {error.code()}")
