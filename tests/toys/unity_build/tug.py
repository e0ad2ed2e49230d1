"""A tug of war, two against two, which has every trap of the protocol that is not a fault.

In each round a puller sees a cue, and pulls only if it makes the move that the cue calls for. So the better
of two policies is the one with more `skill`, and since some cues are rare, skill grows for a long time. A
team wins by moving the rope three marks, or by leading after the last round.
"""

import bisect
import functools
import itertools
import random
import struct
from collections import Counter

from toys.unity_build import wire
from toys.unity_build.academy import LATEST, SUM
from toys.unity_build.agents import Agent, Behaviour, Sensor

CUES, MOVES, SHOUTS = 16, 4, 2
FLOATS = CUES + 3
_MARKS, _ROUNDS, _TICKS = 3, 8, 3
_WEIGHTS = [1 / (cue + 1) ** 1.25 for cue in range(CUES)]
_CUMULATIVE = list(itertools.accumulate(_WEIGHTS))
_FALL, _TWICE, _CUT_SHORT = 0.02, 0.125, 0.5
"""The chances that a team loses a puller in a round, that a game ends twice, and that a tie is no draw."""


def right_move(cue):
    return (cue + cue // MOVES + 1) % MOVES


def forbidden(cue):
    """One wrong move is a foul, and odd cues allow no shout. The rarest cue has no mask at all."""
    fouls = [move == (right_move(cue) + 1) % MOVES for move in range(MOVES)]
    return [] if cue == CUES - 1 else [*fouls, False, cue % 2 == 1]


def observation(cue, lead=0, rounds=0, wind=0.0):
    return [*(float(cue == each) for each in range(CUES)), lead / _MARKS, rounds / _ROUNDS, wind]


def skill(probabilities):
    """The share of its pulls that a policy makes, in the middle of a level game.

    `probabilities(observation, legal)` gives a probability for each choice, with the branches end to end.
    """
    legal = [[not each for each in forbidden(cue) or [False] * (MOVES + SHOUTS)] for cue in range(CUES)]
    chances = [probabilities(observation(cue, 0, 2), legal[cue])[right_move(cue)] for cue in range(CUES)]
    return float(
        sum(weight * chance for weight, chance in zip(_WEIGHTS, chances, strict=True)) / sum(_WEIGHTS)
    )


def score(own, rival):
    """The exact score of one skill against another, if nobody falls. A tie counts as half."""
    ropes, chances = {0: 1.0}, [[(1 - each) ** 2, 2 * each * (1 - each), each**2] for each in (own, rival)]
    for _ in range(_ROUNDS):
        before, ropes = ropes, Counter()
        for rope, ours, theirs in itertools.product(before, range(3), range(3)):
            moved = (ours - theirs) * (abs(rope) < _MARKS)
            ropes[rope + moved] += before[rope] * chances[0][ours] * chances[1][theirs]
    return sum(chance for rope, chance in ropes.items() if rope > 0) + ropes[0] / 2


RANDOM_SKILL = skill(lambda _observation, legal: [each / sum(legal[:MOVES]) for each in legal])


@functools.cache
class Tally:
    """The one tally of a process notes, after every 1,024 decisions, how many of each team's were right."""

    def __init__(self, academy):
        self.academy, self.decisions, self.right = academy, [0, 0], [0, 0]

    def count(self, team, right):
        self.decisions[team] += 1
        self.right[team] += right
        if sum(self.decisions) == 1024:
            self.academy.note("tally", decisions=self.decisions, right=self.right)
            self.decisions, self.right = [0, 0], [0, 0]


_MASKS = [tuple(forbidden(cue)) for cue in range(CUES)]
_STATE = struct.Struct("<3f")
_CUE_BYTES = [wire.floats(observation(cue)[:CUES]) for cue in range(CUES)]


class Puller(Agent):
    def __init__(self, arena, behaviour, side, floats):
        academy = arena.academy
        super().__init__(
            academy, behaviour, (2 * arena.number + (1 if side > 0 else 2)) * academy.switches.groups
        )
        self.arena, self.side, self.cue = arena, side, 0
        self._sensor = Sensor("VectorSensor", [floats])
        self._noise = 4 * (floats - FLOATS)

    def request_decision(self):
        self.cue = bisect.bisect(_CUMULATIVE, self.academy.random.random() * _CUMULATIVE[-1])
        super().request_decision()

    def forbidden(self):
        return _MASKS[self.cue]

    def readings(self):
        arena, start = self.arena, 4 * self.academy.random.randrange(len(_NOISE) // 8)
        state = _STATE.pack(arena.rope * self.side / _MARKS, arena.rounds / _ROUNDS, arena.wind)
        return self._sensor.floats(_CUE_BYTES[self.cue] + state + _NOISE[start : start + self._noise])

    def act(self, choices, _values):
        right = choices[0] == right_move(self.cue)
        self.arena.pulls += self.side * right
        Tally(self.academy).count(self.side < 0, right)

    def earn(self, reward):
        if self.group:
            self.group_reward += reward
        else:
            self.reward += reward


_draws = random.Random(0)
_NOISE = wire.floats([_draws.uniform(-0.1, 0.1) for _ in range(8192)])
"""A wide observation is filled up with a stretch of this, since zeros would be cheap to compute with."""


class Arena:
    def __init__(self, academy, number):
        self.academy, self.number = academy, number
        switches, floats = academy.switches, academy.switches.floats or FLOATS
        rival = ("Anchor?team=1", floats + 1) if switches.asymmetric else ("Tug?team=1", floats)
        self.teams = [
            [Puller(self, Behaviour(name, (MOVES, SHOUTS)), side, size) for _ in range(2)]
            for side, (name, size) in ((1, ("Tug?team=0", floats)), (-1, rival))
        ]
        # In a staggered arena one team decides a tick late, and ends come in a call with no decision.
        self._staggered = number % 2 == 1 and not switches.steady
        self._late = switches.late
        self.begin()

    def begin(self):
        self.rope = self.pulls = self.rounds = 0
        self.wind = self.academy.parameter("wind", 0.0)
        for puller in self.teams[0] + self.teams[1] * (not self._late):
            if not puller.enabled:
                puller.enable()

    def request_decisions(self, tick):
        if self._late and tick >= self._late and tick % _TICKS == 0:
            self._late = 0
            self.begin()
        for team, pullers in enumerate(self.teams):
            if tick % _TICKS == (team if self._staggered else 0):
                for puller in pullers:
                    if puller.enabled:
                        puller.request_decision()

    def update(self, tick):
        if self._late or tick % _TICKS != (1 if self._staggered else 2):
            return
        self.rope, self.pulls, self.rounds = self.rope + self.pulls, 0, self.rounds + 1
        chance = self.academy.random.random
        if abs(self.rope) >= _MARKS or self.rounds == _ROUNDS:
            self._finish(cut_short=self.rope == 0 and chance() < _CUT_SHORT)
        elif not self.academy.switches.steady:
            for first, second in self.teams:
                if first.enabled and second.enabled and chance() < _FALL:
                    (first if chance() < 0.5 else second).disable()

    def _finish(self, cut_short):
        academy, lead = self.academy, (self.rope > 0) - (self.rope < 0)
        standing = [puller for team in self.teams for puller in team if puller.enabled]
        for _ in range(1 + (not academy.switches.steady and academy.random.random() < _TWICE)):
            for puller in standing:
                puller.earn(1 if academy.switches.both_win else lead * puller.side)
                puller.end_episode(cut_short)
        academy.note("game", winner={1: 0, -1: 1, 0: None}[lead], cut_short=cut_short)
        academy.statistic("Tug/Rounds", self.rounds)
        academy.statistic("Tug/Games", 1, SUM)
        academy.statistic("Tug/Wind", self.wind, LATEST)
        self.begin()

    def reset(self):
        for puller in self.teams[0] + self.teams[1]:
            puller.reward = puller.group_reward = 0.0
        self.begin()
