"""Games for one team. Each pays at most 1 an episode, and only to a trainer that has one feature."""

import functools
import itertools

from toys.unity_build import wire
from toys.unity_build.academy import LATEST
from toys.unity_build.agents import PLAIN, SPATIAL, VARIABLE, Agent, Behaviour, Sensor

HEIGHT, WIDTH = 20, 24
PIXELS = {
    "png": (3, [0, 1, 2]),
    "floats": (3, []),
    "grey": (1, []),
    "first": (2, []),
    "joined": (5, [0, 0, 0, 1, 2, 3, 4, -1, -1]),
}
"""The ways to send an image, each with its number of channels and its mapping."""


class Solo(Agent):
    """An arena of one agent, who decides at every tick. `play` gives the reward once an episode is over."""

    def __init__(self, academy, _number):
        super().__init__(academy, Behaviour(f"{type(self).__name__}?team=0", *self.actions(academy.switches)))
        self.random = academy.random
        self.enable()
        self.reset()

    def request_decisions(self, _tick):
        self.request_decision()

    def act(self, choices, values):
        self._action = choices, values

    def update(self, _tick):
        if (reward := self.play(*self._action)) is not None:
            self.reward += reward
            self.academy.note("game", reward=float(reward))
            self.end_episode()
            self.reset()


def image(channels, target, decoy):
    """Pixels [height][width][channel]: a square in one quarter, in the first channel, and one in the last."""

    def pixel(row, column):
        quarter = 2 * (2 * row // HEIGHT) + 2 * column // WIDTH
        lit = 1 <= row % (HEIGHT // 2) < 9 and 2 <= column % (WIDTH // 2) < 10
        shown = {channels - 1: decoy, 0: target}
        return [240 if lit and shown.get(channel) == quarter else 0 for channel in range(channels)]

    return [[pixel(row, column) for column in range(WIDTH)] for row in range(HEIGHT)]


@functools.cache
def camera_reading(pixels, package, named_axes, target, decoy):
    channels, mapping = PIXELS[pixels]
    rows, first = image(channels, target, decoy), package >= "3"
    shape, kinds = ([HEIGHT, WIDTH, channels], [SPATIAL, SPATIAL, PLAIN])
    if first:
        shape, kinds = [channels, HEIGHT, WIDTH], [PLAIN, SPATIAL, SPATIAL]
    sensor = Sensor("CameraSensor", shape, kinds * named_axes, mapping)
    if pixels == "floats":
        places = itertools.product(*map(range, shape))
        values = [rows[b][c][a] if first else rows[a][b][c] for a, b, c in places]
        return sensor.floats(wire.floats([value / 255 for value in values]))
    owners = mapping or {1: [0, 0, 0], 2: [0, 1, -1]}[channels]

    def planes(pixel):  # Planes of one channel differ, and those of none are bright.
        offsets = [-15, 0, 15] * 3 if owners[:2] == [0, 0] and pixel[0] else [0] * 9
        return [255 if c < 0 else pixel[c] + offsets[i] * (c == 0) for i, c in enumerate(owners)]

    files = [[[planes(p)[at : at + 3] for p in row] for row in rows] for at in range(0, len(owners), 3)]
    return sensor.pngs(*map(wire.png, files))


class Camera(Solo):
    """Name the quarter that has the square of the first channel. Chance earns 0.25."""

    _vector = Sensor("VectorSensor", [2])

    def actions(self, _switches):
        return ((4,),)

    def reset(self):
        self.target, self.decoy = self.random.randrange(4), self.random.randrange(4)

    def readings(self):
        switches = self.academy.switches
        seen = camera_reading(switches.pixels, switches.package, switches.axis_kinds, self.target, self.decoy)
        return seen * (not switches.blind) + self._vector.floats(wire.floats([1.0, self.random.random()]))

    def play(self, choices, _values):
        return choices[0] == self.target


class Buffer(Solo):
    """Name the colour of the one marked thing, among up to six. Chance earns a third."""

    _things, _vector = Sensor("BufferSensor", [6, 4], [VARIABLE, PLAIN]), Sensor("VectorSensor", [1])

    def actions(self, _switches):
        return ((3,),)

    def reset(self):
        self.colours = [self.random.randrange(3) for _ in range(self.random.randint(1, 6))]
        self.marked = self.random.randrange(len(self.colours))

    def readings(self):
        rows = [[i == self.marked, c == 0, c == 1, c == 2] for i, c in enumerate(self.colours)]
        packed = b"".join(map(wire.floats, rows)).ljust(4 * 6 * 4, b"\0")
        seen = self._things.floats(packed) * (not self.academy.switches.blind)
        return seen + self._vector.floats(wire.floats([1.0]))

    def play(self, choices, _values):
        return choices[0] == self.colours[self.marked]


class Aim(Solo):
    """Aim within 0.3 of the target, and if `hybrid` name its colour too. One fixed aim earns under 0.4."""

    _vector = Sensor("VectorSensor", [2])

    def actions(self, switches):
        return (2,) * switches.hybrid, 1

    def reset(self):
        self.target, self.colour = self.random.uniform(-0.8, 0.8), self.random.randrange(2)

    def readings(self):
        return self._vector.floats(wire.floats([self.target, self.colour]))

    def play(self, choices, values):
        return abs(values[0] - self.target) < 0.3 and choices in ([], [self.colour])


COMBINATION = (2, 1, 3, 0, 1, 1, 2, 3, 0, 2, 3, 1)


class Lock(Solo):
    """Enter as many digits of the combination as the parameter `length` says, and by default all.

    A wrong digit ends the episode, so chance opens the whole lock once in 17 million tries.
    """

    _vector = Sensor("VectorSensor", [len(COMBINATION)])

    def actions(self, _switches):
        return ((4,),)

    def reset(self):
        self.entered, self.length = 0, round(self.academy.parameter("length", len(COMBINATION)))

    def readings(self):
        return self._vector.floats(wire.floats([place == self.entered for place in range(len(COMBINATION))]))

    def play(self, choices, _values):
        right = choices[0] == COMBINATION[self.entered]
        self.entered += 1
        if right and self.entered < self.length:
            return None
        self.academy.statistic("Lock/Length", self.length, LATEST)
        return right


class Escaper(Agent):
    _vector = Sensor("VectorSensor", [3])

    def __init__(self, arena, fights):
        super().__init__(arena.academy, Behaviour("Sacrifice?team=0", (2,)), arena.number + 1)
        self.arena, self.fights, self.choice = arena, fights, 0

    def readings(self):
        return self._vector.floats(wire.floats([self.fights, self.arena.slain, self.arena.age / 3]))

    def act(self, choices, _values):
        self.choice = choices[0]


class Sacrifice:
    """One of a group of two may attack the dragon at its first decision, and dies of it.

    The group then earns 1, three ticks later. Otherwise it earns 0.3, which is all that the attacker is ever
    sent, so a trainer that does not credit the dead learns to hold back.
    """

    def __init__(self, academy, number):
        self.academy, self.number = academy, number
        self.agents = [Escaper(self, fights) for fights in (True, False)]
        self.reset()

    def reset(self):
        self.age, self.slain = 0, False
        for agent in self.agents:
            if not agent.enabled:
                agent.enable()

    def request_decisions(self, _tick):
        for agent in self.agents:
            if agent.enabled:
                agent.request_decision()

    def update(self, _tick):
        if self.age == 0 and self.agents[0].choice == 1:
            self.slain = True
            self.agents[0].disable()
        self.age += 1
        if self.age == 4:
            reward = 1.0 if self.slain else 0.3
            for agent in self.agents[self.slain :]:
                agent.group_reward += reward
                agent.end_episode()
            self.academy.note("game", reward=reward)
            self.reset()
