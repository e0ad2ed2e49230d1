"""OpenSpiel games as hosted games."""

import os
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sparring.errors import GameError, InputError, suggest
from sparring.games import spaces
from sparring.games.adapters.copying import shallow_copy
from sparring.games.adapters.facts import COOPERATIVE, NAMED, Facts, known_facts, with_known_teams
from sparring.games.adapters.seating import infer_seats
from sparring.games.contract import Frame, HostedGame
from sparring.games.hosted.record import describe
from sparring.games.settings import GameSettings
from sparring.games.spec import GameSpec
from sparring.plugins import import_extra
from sparring.user_code import reported_as

_SEED_PARAMETER = "rng_seed"
_MOST_DEALS = 1000
_PROBE_DECISIONS = 64


def open_game(game_string: str, settings: GameSettings) -> HostedGame:
    """The game that OpenSpiel loads from a string like `go(board_size=9)`, with `settings.args` added."""
    game = load_game(game_string, settings.args)
    if reason := _refusal(game):
        raise InputError(f"openspiel:{game_string} cannot be used: {reason}.")
    settings = with_known_teams(settings, _names(game), _facts(game))
    try:
        with _quiet():
            _try_out(game)
            # A game that draws its own chance would hand its next draws to a copy.
            kind = OpenSpielGame if _draws_inside(game) else CopyableOpenSpielGame
            return kind(game, _describe(game, settings), ("teams",) * (settings.teams is None))
    except InputError:
        raise
    except Exception as error:  # The games that are written in Python can raise anything.
        why = error if isinstance(error, RuntimeError | GameError) else f"it {describe(error)}"
        raise InputError(f"openspiel:{game_string} cannot be played: {why}") from error


class OpenSpielGame:
    """This hosted game steps OpenSpiel's `game`."""

    def __init__(self, game: Any, spec: GameSpec, undecided: tuple[str, ...] = ()) -> None:
        self.game, self.spec, self.undecided = game, spec, undecided
        self._episode = _Episode(game)
        self._dtype = spaces.flat_dtype(spec.roles[0].observation)
        self._shape, self._num_actions = _tensor_shape(game), game.num_distinct_actions()
        kind = game.get_type()
        self._pays_early = kind.reward_model != kind.RewardModel.TERMINAL

    @property
    def state(self) -> Any:
        return self._episode.state

    def reset(self, seed: int) -> Frame:
        self._returns = [0.0] * self.spec.num_seats
        self._episode.start(seed)
        return self._frame()

    def step(self, actions: Mapping[int, Any]) -> Frame:
        self._episode.apply(actions)
        return self._frame()

    def render(self) -> str:
        return str(self.state)

    def describe(self, seat: int) -> str:
        """A seat is shown the whole state only if nothing in it is hidden. The text may be empty."""
        kind = self.game.get_type()
        if self.spec.perfect_information:
            return str(self.state).rstrip()
        if kind.provides_information_state_string:
            return self.state.information_state_string(seat).rstrip()
        return self.state.observation_string(seat).rstrip() if kind.provides_observation_string else ""

    def action_name(self, seat: int, action: int) -> str:
        return self.state.action_to_string(seat, action)

    def _frame(self) -> Frame:
        over, before = self.state.is_terminal(), self._returns
        if over or self._pays_early:
            self._returns = self.state.returns()  # `rewards()` would miss what is paid across chance moves.
        reward = [now - then for now, then in zip(self._returns, before, strict=True)]
        if over:
            return Frame({}, {}, reward, [False] * len(reward), terminated=True, utility=self._returns)
        observations, legal = {}, {}
        for seat, choices in self._episode.choices().items():
            observations[seat] = np.array(self._episode.tensor(seat), self._dtype).reshape(self._shape)
            legal[seat] = np.zeros(self._num_actions, bool)
            legal[seat][choices] = True
        return Frame(observations, legal, reward, [True] * len(reward))


class CopyableOpenSpielGame(OpenSpielGame):
    """This game can be searched."""

    def copy(self, seed: int) -> "CopyableOpenSpielGame":
        return shallow_copy(self, _episode=self._episode.copy(seed))

    def history(self) -> list[int]:
        """Give the moves and chance events so far, from which OpenSpiel can rebuild the state."""
        return self.state.history()

    def rollout(self, seed: int) -> list[float]:
        pyspiel, seats = _pyspiel(), range(self.spec.num_seats)
        bots = [pyspiel.make_uniform_random_bot(seat, seed ^ seat + 1) for seat in seats]
        return pyspiel.evaluate_bots(self.state.clone(), bots, seed)


class _Episode:
    """An episode holds OpenSpiel's state, and never leaves it at a chance node."""

    def __init__(self, game: Any) -> None:
        self._game, self._players = game, range(game.num_players())
        kind = game.get_type()
        self._remembers = kind.provides_information_state_tensor
        self._draws_inside = _draws_inside(game)
        self._has_chance = kind.chance_mode != kind.ChanceMode.DETERMINISTIC

    def start(self, seed: int) -> None:
        self._chance = random.Random(seed)
        for _ in range(_MOST_DEALS):  # A deal that ends the game at once holds no decision to learn from.
            self.state = self._seeded_game().new_initial_state()
            self._resolve_chance()
            if not self.state.is_terminal():
                return
        raise GameError("it ends before anyone has moved.")

    def copy(self, seed: int) -> "_Episode":
        chance = random.Random(seed) if self._has_chance else None  # Seeding costs more than a move.
        return shallow_copy(self, state=self.state.clone(), _chance=chance)

    def choices(self) -> dict[int, list[int]]:
        """The legal actions of each player to move. At a simultaneous node, some may have none."""
        state = self.state
        if not state.is_simultaneous_node():
            return {state.current_player(): state.legal_actions()}
        return {player: legal for player in self._players if (legal := state.legal_actions(player))}

    def tensor(self, player: int) -> list[float]:
        state = self.state
        return state.information_state_tensor(player) if self._remembers else state.observation_tensor(player)

    def apply(self, actions: Mapping[int, Any]) -> None:
        state = self.state
        if state.is_simultaneous_node():
            nothing = _pyspiel().INVALID_ACTION
            state.apply_actions([int(actions.get(player, nothing)) for player in self._players])
        else:
            state.apply_action(int(actions[state.current_player()]))
        self._resolve_chance()

    def _resolve_chance(self) -> None:
        while self.state.is_chance_node():
            outcomes, probabilities = zip(*self.state.chance_outcomes(), strict=True)
            self.state.apply_action(self._chance.choices(outcomes, probabilities)[0])

    def _seeded_game(self) -> Any:
        """A game that draws from a generator of its own can be seeded only by loading it again."""
        if not self._draws_inside:
            return self._game
        parameters = self._game.get_parameters() | {_SEED_PARAMETER: self._chance.getrandbits(31)}
        return _pyspiel().load_game(self._game.get_type().short_name, parameters)


def _draws_inside(game: Any) -> bool:
    kind = game.get_type()
    return bool(kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC)


def _pyspiel() -> Any:
    return sys.modules.get("pyspiel") or import_extra("pyspiel", "open-spiel")


@contextmanager
def _quiet() -> Iterator[None]:
    """OpenSpiel's C++ prints each error before raising it, and a warning for each load of some games."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def load_game(game_string: str, args: Mapping[str, Any] = {}) -> Any:
    """Give OpenSpiel's own game."""
    pyspiel = _pyspiel()
    name = game_string.partition("(")[0]
    if name.startswith("python_"):
        import_extra("open_spiel.python.games", "open-spiel")  # Registers the games written in Python.
    if name not in pyspiel.registered_names():
        raise InputError(f"OpenSpiel has no game '{name}'. {suggest(name, pyspiel.registered_names())}")
    with reported_as(f"OpenSpiel cannot load '{game_string}' with the args {args}: it"), _quiet():
        parameters = pyspiel.game_parameters_from_string(game_string) | dict(args)
        return pyspiel.load_game(parameters.pop("name"), parameters)


def _refusal(game: Any) -> str | None:
    kind = game.get_type()
    if kind.dynamics not in (kind.Dynamics.SEQUENTIAL, kind.Dynamics.SIMULTANEOUS):
        return "it is a mean-field game, and only sequential and simultaneous games have seats"
    if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
        return "it has no information-state or observation tensor for a network to read"
    if getattr(kind, "action_structs_only", False):
        return "its actions are structures, not numbers"
    if _draws_inside(game) and _SEED_PARAMETER not in game.get_parameters():
        return "it draws its own chance events and takes no seed"
    return None


def _names(game: Any) -> list[str]:
    return [f"player_{player}" for player in range(game.num_players())]


def _facts(game: Any) -> Facts | None:
    """OpenSpiel says if utilities are identical or have a constant sum, but not who is whose partner."""
    kind = game.get_type()
    if kind.utility == kind.Utility.IDENTICAL or game.num_players() == 1:
        return COOPERATIVE
    if game.num_players() == 2 and kind.utility != kind.Utility.GENERAL_SUM:
        return NAMED
    return known_facts("openspiel", kind.short_name)


def _describe(game: Any, settings: GameSettings) -> GameSpec:
    kind, players, canonical = game.get_type(), game.num_players(), _canonical(game)
    shape, facts = _tensor_shape(game), known_facts("openspiel", kind.short_name)
    if facts and facts.built_in and canonical == f"{kind.short_name}()":
        name, observation = kind.short_name, spaces.Box(shape, 0, 1, "int8")
    else:
        name, observation = f"openspiel:{canonical}", spaces.Box(shape, channels_first=len(shape) == 3)
    names, action = _names(game), spaces.Discrete(game.num_distinct_actions())
    turn_based, zero_sum = kind.dynamics == kind.Dynamics.SEQUENTIAL, kind.utility == kind.Utility.ZERO_SUM
    return GameSpec(
        name,
        *infer_seats(names, [observation] * players, [action] * players, settings),
        turn_based=turn_based,
        perfect_information=turn_based and kind.information == kind.Information.PERFECT_INFORMATION,
        zero_sum=zero_sum,
        deterministic=_is_deterministic(game),
        stake=max(game.max_utility(), -game.min_utility()) if zero_sum else None,
        append_seat=not _shows_seat(game) and players > 1,
    )


def _canonical(game: Any) -> str:
    """The game string with its parameters sorted, and without those that repeat a default."""
    pyspiel, defaults = _pyspiel(), game.get_type().parameter_specification
    given = pyspiel.game_parameters_from_string(str(game))
    return pyspiel.game_parameters_to_string({k: v for k, v in given.items() if v != defaults.get(k)})


def _tensor_shape(game: Any) -> tuple[int, ...]:
    """An observation may merge information sets, so the information state is preferred."""
    remembers = game.get_type().provides_information_state_tensor
    return tuple(game.information_state_tensor_shape() if remembers else game.observation_tensor_shape())


def _is_deterministic(game: Any) -> bool | None:
    """OpenSpiel does not say whether chance comes only in the deal, so random play looks for any after it."""
    kind = game.get_type()
    if kind.chance_mode == kind.ChanceMode.DETERMINISTIC:
        return True
    episode, chooser = _Episode(game), random.Random(0)
    episode.start(0)
    for decision in range(1, _PROBE_DECISIONS):
        moves = episode.state.move_number()
        episode.apply({player: chooser.choice(legal) for player, legal in episode.choices().items()})
        if episode.state.move_number() > moves + 1:
            return False
        if episode.state.is_terminal():
            episode.start(decision)
    return None


def _try_out(game: Any) -> None:
    """Make one random move. A game may not have what it declares, or may fail when it is played."""
    episode, size = _Episode(game), int(np.prod(_tensor_shape(game)))
    episode.start(0)
    choices = episode.choices()
    for player, legal in choices.items():
        if max(legal) >= (actions := game.num_distinct_actions()):
            raise GameError(f"it declares {actions} actions, and offers the action {max(legal)}.")
        if (given := len(episode.tensor(player))) != size or not size:
            raise GameError(
                f"it declares a tensor of the shape {_tensor_shape(game)}, and gives {given} values."
            )
    episode.apply({player: random.Random(0).choice(legal) for player, legal in choices.items()})


def _shows_seat(game: Any) -> bool:
    """Whether, through some random play, every tensor begins with its player, one-hot."""
    episode, chooser, one_hot = _Episode(game), random.Random(0), np.eye(game.num_players()).tolist()
    episode.start(0)
    seen: set[int] = set()
    for decision in range(1, _PROBE_DECISIONS):
        choices = episode.choices()
        if any(episode.tensor(player)[: len(one_hot)] != one_hot[player] for player in choices):
            return False
        seen.update(choices)
        episode.apply({player: chooser.choice(legal) for player, legal in choices.items()})
        if episode.state.is_terminal():
            episode.start(decision)
    return len(seen) == len(one_hot)
