"""The user's bots are plain Python: one function for all games, or a new player for each seat of each."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from sparring import plugins, user_code
from sparring.errors import GameError, InputError
from sparring.games import spaces
from sparring.games.catalog import Game
from sparring.games.spec import GameSpec, Role
from sparring.objects import registry
from sparring.policies import openspiel
from sparring.policies.actors import Choice, Inputs, Scene, UnusableBotError

_Offers = Mapping[str, Callable[[], Any]]
"""These make the arguments that the user's function can ask for, by having parameters of their names."""
_OFFERED = ("spec", "game", "player_id", "rng", "seed")
"""A factory can ask for these."""
_ANY_NUMBER = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class _Player(NamedTuple):
    act: Callable[..., Any]
    wants: list[str]
    """These are the parameters that follow the observation and the mask."""
    holder: object = None
    """This object holds the state that `act` keeps."""


@dataclass(frozen=True, eq=False)
class PythonBot:
    """This bot calls the user's `act(observation, legal)` for each decision."""

    name: str
    spec: GameSpec
    function: Callable[..., Any]
    states: openspiel.States | None = None
    """In an OpenSpiel game, the user's code can ask for the `state`."""
    on_host, memory_size = True, 0

    def consult(self, batch: Any, states: Any) -> Any:
        return self.states and self.states.consult(batch, states)

    def act(self, game: Scene, role: Role, inputs: Inputs, random: np.ndarray) -> Choice:
        player = _Player(self.function, _wants(self.function))
        return Choice(self._actions(game, role, inputs, random, lambda *_: player))

    def _actions(
        self, scene: Scene, role: Role, inputs: Inputs, seeds: Any, player_of: Callable[..., _Player]
    ) -> np.ndarray:
        actions = []
        for row, (game, seat) in enumerate(zip(inputs.game.tolist(), inputs.seat.tolist(), strict=True)):
            observation, legal = (
                spaces.unflatten(role.observation, inputs.observation[row]),
                inputs.legal[row],
            )
            if role.mask_key:
                observation[role.mask_key] = legal.astype(np.int8)
            offers: dict[str, Any] = {
                "seat": partial(int, seat),
                "rng": partial(np.random.default_rng, seeds[row]),
            }
            if self.states:
                offers["state"] = partial(self.states.rebuild, scene.consulted, game)
            with self._reporting():
                act, wants, _ = player_of(game, seat, not inputs.memory[row, :1].any(), seeds[row])
                native = act(observation, legal, **_asked_for(wants, offers))
                actions.append(role.layout.from_native(native))
        return role.layout.clip(np.array(actions))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except UnusableBotError as error:
            raise InputError(f"{self.name} {error}") from None
        except Exception as error:
            what = user_code.describe_error(error)
            raise GameError(f"In {self.spec.name}, the bot {self.name} {what}") from error


@dataclass(frozen=True, eq=False)
class StatefulBot(PythonBot):
    """This bot's function is `start(seat)`, which gives the player of one seat in one game.

    A seat's memory is zero until its first move, which is how the bot knows that a game is new. The players
    are kept by their places in a batch, so batches that are in progress side by side each need a bot `apart`.
    """

    players: dict[tuple[int, int], _Player] = field(default_factory=dict, repr=False)
    memory_size = 1

    def apart(self) -> Self:
        return replace(self, players={})

    def act(self, game: Scene, role: Role, inputs: Inputs, random: np.ndarray) -> Choice:
        return Choice(self._actions(game, role, inputs, random, self._player), np.ones((len(random), 1)))

    def _player(self, game: int, seat: int, is_new: bool, seed: int) -> _Player:
        if is_new:
            self.players.pop((game, seat), None)
            made = self.function(seat, **_asked_for(_parameters(self.function), _seeded(seed)))
            player = _player_of(made, self.states, for_one_game=True)
            if player.holder and any(other.holder is player.holder for other in self.players.values()):
                raise UnusableBotError(
                    "gave two games the same player. `start` must make a new one each time."
                )
            self.players[game, seat] = player
        return self.players[game, seat]


def python_bot(reference: str, game: Game) -> PythonBot:
    """Make the bot that `python:FILE:FACTORY` names, or that was given as an object."""
    spec, states = game.spec, openspiel.States.of(game)
    parameters = _parameters(plugins.load_factory(reference))
    required = [
        name
        for name, each in parameters.items()
        if each.default is each.empty and each.kind not in _ANY_NUMBER
    ]
    try:
        if not registry.names_object(reference) and (unmet := [n for n in required if n not in _OFFERED]):
            raise UnusableBotError(
                f"needs the arguments {', '.join(unmet)}. Name a factory, which returns the function "
                "act(observation, legal). A factory's own arguments are written as NAME(KEY=VALUE)."
            )
        given = {"spec": spec} if "spec" in parameters else {}
        given |= {"game": _require_states(states).game} if "game" in required else {}

        def make(seat: int, seed: int) -> Any:
            own = _asked_for(required, {"player_id": partial(int, seat), **_seeded(seed)})
            return plugins.call_factory(reference, **given, **own)

        if "player_id" in required:
            return StatefulBot(reference, spec, make, states)
        made = plugins.call_factory(reference, **given)
        if callable(getattr(made, "start", None)):
            return StatefulBot(reference, spec, made.start, states)
        if openspiel.follows_a_game(made):
            return StatefulBot(reference, spec, make, _require_states(states))
        return PythonBot(reference, spec, _player_of(made, states, for_one_game=False).act, states)
    except UnusableBotError as error:
        raise InputError(f"{reference} {error}") from None


def _player_of(made: Any, states: openspiel.States | None, *, for_one_game: bool) -> _Player:
    if act := openspiel.as_function(made, for_one_game):
        _require_states(states)
        return _Player(act, _wants(act), made if openspiel.follows_a_game(made) else None)
    if not callable(act := getattr(made, "act", made)):
        source = "have `start` return" if for_one_game else "return"
        raise UnusableBotError(f"should {source} a function act(observation, legal), or an object with one")
    holder = getattr(act, "__self__", made)
    if not for_one_game and any(callable(getattr(each, "reset", None)) for each in (made, holder)):
        raise UnusableBotError(
            "has a `reset` method, so it seems to keep the state of a game. One bot plays many games at "
            "once, and their turns would be mixed in that state. Give it a method `start(seat)` that returns "
            "a new player for each game."
        )
    return _Player(act, _wants(act), holder if getattr(holder, "__dict__", True) else None)


def _require_states(states: openspiel.States | None) -> openspiel.States:
    if states is None:
        raise UnusableBotError(
            "needs OpenSpiel's own states. Name the game with the prefix `openspiel:`, as in "
            "openspiel:kuhn_poker. It must list its chance events, and not draw them itself."
        )
    return states


def _seeded(seed: int) -> _Offers:
    """Offer a generator or a seed for a new player, which are independent of those of its first move."""
    return {"rng": lambda: np.random.default_rng((seed, 1)), "seed": lambda: int(seed) >> 1}


def _asked_for(parameters: Iterable[str], offers: _Offers) -> dict[str, Any]:
    return {name: offers[name]() for name in parameters if name in offers}


def _wants(act: Callable[..., Any]) -> list[str]:
    parameters = enumerate(_parameters(act).values())
    return [each.name for place, each in parameters if place > 1 or each.kind is each.KEYWORD_ONLY]


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    with suppress(ValueError):  # A function that is written in C may have no signature.
        return inspect.signature(function).parameters
    return {}
