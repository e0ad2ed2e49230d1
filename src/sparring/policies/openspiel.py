"""OpenSpiel's policies and bots decide from its states, which are rebuilt here from the games of a batch."""

import functools
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Self

import numpy as np

from sparring.exact.histories import NONE, Histories
from sparring.exact.tabular import TabularGame
from sparring.games.adapters.openspiel import CopyableOpenSpielGame, load_game
from sparring.games.catalog import Game
from sparring.policies.actors import UnusableBotError

_STATES_KEPT = 20_000
_ADVICE = "Give a factory with a parameter `player_id`, which is then called for each seat of each game."


class States:
    """These are the states of OpenSpiel's `game`. If it has been tabulated, its `histories` are given."""

    def __init__(self, game: Any, histories: Histories | None) -> None:
        self.game, self._histories = game, histories
        self._at_node = functools.lru_cache(_STATES_KEPT)(self._at_node)  # type: ignore[method-assign]

    @classmethod
    def of(cls, game: Game) -> Self | None:
        """Give the states of a game that has OpenSpiel's, and whose moves determine them."""
        if isinstance(game, TabularGame):
            return cls(load_game(game.spec.name.removeprefix("openspiel:")), game.histories)
        instance = getattr(game, "instance", None)
        return cls(instance.game, None) if isinstance(instance, CopyableOpenSpielGame) else None

    def consult(self, batch: Any, nodes: Any) -> Any:
        """Give each game's node or else, for hosted games, a way to ask for their moves once."""
        return functools.cache(lambda: batch.copies.ask("history")) if nodes is None else nodes

    def rebuild(self, consulted: Any, game: int) -> Any:
        """Give a game's state, which the caller may change."""
        if not callable(consulted):
            return self._at_node(int(consulted[game])).clone()
        state = self.game.new_initial_state()
        for actions in _moves(state, consulted()[game]):
            _apply(state, actions)
        return state

    def _at_node(self, node: int) -> Any:
        """A node is one of the chance outcomes of its parent's move, and those are numbered in order."""
        histories = self._histories
        assert histories is not None
        parent, actions = int(histories.parents[node]), histories.actions[node]
        state = self.game.new_initial_state() if parent == NONE else self._at_node(parent).clone()
        if parent != NONE:
            _apply(state, actions.tolist() if state.is_simultaneous_node() else [int(actions.max())])
        eldest = histories.parents.searchsorted(histories.parents[node])
        place = int((histories.actions[eldest:node] == actions).all(axis=1).sum())
        outcomes = (each for each in _past_chance(state) if parent != NONE or not each.is_terminal())
        return next(islice(outcomes, place, None))


def as_function(made: Any, for_one_game: bool) -> Callable[..., int] | None:
    """Give a bot's `act` if this is one of OpenSpiel's policies or bots."""
    if _is_bot(made):
        return _InformedBot(made) if for_one_game else functools.partial(_restart_and_step, made)
    return functools.partial(_sample, made) if hasattr(made, "action_probabilities") else None


def follows_a_game(made: Any) -> bool:
    """Say whether this is a bot that wants to be told of each move, and so can play only one game."""
    return _is_bot(made) and any(
        _defines(made, name) for name in ("restart", "inform_action", "inform_actions")
    )


def _sample(
    policy: Any, observation: Any, legal: Any, seat: int, rng: np.random.Generator, state: Any
) -> int:
    if _defines(policy, "action_probabilities"):
        found = policy.action_probabilities(state, seat)
    else:  # In C++, only this method takes the seat, and a subclass's binding may hide it.
        found = sys.modules["pyspiel"].Policy.get_state_policy(policy, state, seat)
    actions, odds = zip(*dict(found).items(), strict=True)
    return actions[rng.choice(len(odds), p=np.divide(odds, np.sum(odds, dtype=float)))]


def _restart_and_step(bot: Any, observation: Any, legal: Any, seat: int, state: Any) -> int:
    """One bot plays all the games. One in Python that has only a `step` has nothing to restart."""
    if _defines(bot, "restart_at") or not _defines(bot, "step"):
        try:
            bot.restart_at(state)
        except sys.modules["pyspiel"].SpielError as error:
            raise UnusableBotError(f"cannot be restarted at a state. {_ADVICE}") from error
    return _step(bot, state, seat)


class _InformedBot:
    """This player tells its bot of the other seats' moves and of chance events, as `evaluate_bots` does."""

    def __init__(self, bot: Any) -> None:
        self._bot, self._known = bot, None
        bot.restart()

    def __call__(self, observation: Any, legal: Any, seat: int, state: Any) -> int:
        known = self._known = self._known or state.get_game().new_initial_state()
        for actions in _moves(known, state.history()[len(known.history()) :]):
            if known.is_simultaneous_node():
                self._bot.inform_actions(known.clone(), actions)
            elif (mover := known.current_player()) != seat:
                self._bot.inform_action(known.clone(), mover, actions[0])
            _apply(known, actions)
        return _step(self._bot, state, seat)


def _step(bot: Any, state: Any, seat: int) -> int:
    """A bot that was made for another seat is stopped first, since one in C++ would crash the process."""
    if _defines(bot, "player_id"):
        is_elsewhere = callable(bot.player_id) and bot.player_id() != seat
    else:
        is_elsewhere = not _defines(bot, "step") and bot.provides_policy() and not bot.get_policy(state)
    if is_elsewhere:
        raise UnusableBotError(f"was made for another seat than {seat}. {_ADVICE}")
    return bot.step(state)


def _is_bot(made: Any) -> bool:
    return (library := sys.modules.get("pyspiel")) is not None and isinstance(made, library.Bot)


def _defines(made: Any, method: str) -> bool:
    """Say whether a class that is written in Python gives an object this method."""
    return hasattr(getattr(made, method, None), "__code__")


def _moves(state: Any, history: list[int]) -> Iterator[list[int]]:
    """Cut a history into moves, each of which the caller applies to the state before it takes the next."""
    start = 0
    while start < len(history):
        end = start + (state.num_players() if state.is_simultaneous_node() else 1)
        yield history[start:end]
        start = end


def _apply(state: Any, actions: list[int]) -> None:
    if state.is_simultaneous_node():
        state.apply_actions(actions)
    else:
        state.apply_action(actions[0])


def _past_chance(state: Any) -> Iterator[Any]:
    if not state.is_chance_node():
        yield state
        return
    for outcome, probability in state.chance_outcomes():
        if probability > 0:
            yield from _past_chance(state.child(outcome))
