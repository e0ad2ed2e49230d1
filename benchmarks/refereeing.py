"""Games of Connect Four between players from different libraries, under OpenSpiel's rules."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyspiel

import sparring

GAME = pyspiel.load_game("connect_four")

Player = Callable[[Sequence[Sequence[int]]], list[int]]
"""A player is given each game's moves so far, and gives its next."""


class Record(NamedTuple):
    wins: int
    draws: int
    losses: int

    @property
    def score(self) -> float:
        return (self.wins + self.draws / 2) / sum(self)

    def __str__(self) -> str:
        error = math.sqrt(((self.wins + self.draws / 4) / sum(self) - self.score**2) / sum(self))
        return f"{self.score:.3f} ± {error:.3f} ({self.wins} won, {self.draws} drawn, {self.losses} lost)"


def state_after(moves: Sequence[int]) -> pyspiel.State:
    state = GAME.new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


def ours(policy: str, seed: int = 0) -> Player:
    """Make a player of a POLICY's best moves. Without search, those are its likeliest."""
    seeds = itertools.count(seed * 1000)
    return lambda games: [
        each.best for each in sparring.analyse("connect_four", policy, *games, seed=next(seeds))
    ]


def openspiels_mcts(simulations: int, seed: int) -> Player:
    """Make OpenSpiel's own bot, with a UCT constant of 2, one random rollout a simulation, and no solver."""
    rollout = pyspiel.RandomRolloutEvaluator(1, seed)
    bot = pyspiel.MCTSBot(GAME, rollout, 2.0, simulations, 1000, False, seed, False)
    return lambda games: [bot.step(state_after(moves)) for moves in games]


def match(first: Player, second: Player, games: int, opening: int = 0) -> Record:
    """Give the first player's record. Each opening of so many random moves is played from both seats."""
    openings = np.random.default_rng(0).permutation(list(itertools.product(range(7), repeat=opening)))
    states = [state_after(openings[game // 2 % len(openings)].tolist()) for game in range(games)]
    while not all(state.is_terminal() for state in states):
        for side, player in enumerate((first, second)):
            own = [state for game, state in enumerate(states) if state.current_player() == (game + side) % 2]
            for state, move in zip(own, player([each.history() for each in own]) if own else (), strict=True):
                state.apply_action(move)
    results = [state.returns()[game % 2] for game, state in enumerate(states)]
    return Record(*map(results.count, (1, 0, -1)))
