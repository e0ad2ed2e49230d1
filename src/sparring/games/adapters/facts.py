"""The table of facts holds what other libraries' pages say about their games, and their code does not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from sparring.errors import InputError
from sparring.games.settings import GameSettings, Teams
from sparring.games.symmetries import Symmetry, square
from sparring.settings import fold


@dataclass(frozen=True)
class Facts:
    """What is known about one game. By default, its agents' names give its teams."""

    allies: tuple[str, ...] | None = None
    """The agents whose names start with one of these form a team, and any others a second one."""
    allied_by: str | None = None
    """The argument that makes all the agents one team."""
    spec: Mapping[str, Any] = field(default_factory=dict)
    """These values go to the fields of `GameSpec`. What they leave out stays unknown."""
    refusal: str | None = None
    """This clause says why the game cannot be played."""
    history: int = 0
    """The observation leaves out the moves so far, of which there are at most this many."""
    built_in: bool = False
    """With default parameters, this is the built-in game of the same name, and shares its policies."""
    symmetries: Callable[[int], tuple[Symmetry, ...]] = lambda rows: ()
    """This function gives the symmetries of a board with so many rows, and its channels last."""

    def teams(self, names: Sequence[str], settings: GameSettings) -> Teams:
        if self.allied_by and fold(settings.args.get(self.allied_by)) in ("true", "1"):
            return "together"
        if self.allies is None:
            return "by_name"
        allies = tuple(name for name in names if name.startswith(self.allies))
        others = tuple(name for name in names if name not in allies)
        return (allies, others) if others else "together"


def _mirror(rows: int) -> tuple[Symmetry, ...]:
    return (Symmetry(np.fliplr, np.flip),)


def _half_turn(rows: int) -> tuple[Symmetry, ...]:
    return (Symmetry.of_cells(lambda board: np.rot90(board, 2), rows, rows),)


def _diagonals(rows: int) -> tuple[Symmetry, ...]:
    """Give the symmetries that keep Othello's first four stones as they are."""
    return Symmetry.of_cells(lambda board: board.swapaxes(0, 1), rows, rows), *_half_turn(rows)


_EVERYONE = ("",)
NAMED, COOPERATIVE = Facts(), Facts(_EVERYONE)
_CRYPTO, _WORLD_COMM = Facts(("alice", "bob")), Facts(("leadadversary", "adversary"))
_OPEN = {"perfect_information": True, "zero_sum": True, "truncates": False, "append_seat": False}
_BOARD = Facts(spec=_OPEN | {"deterministic": True, "stake": 1})
_CARDS = {"perfect_information": False, "truncates": False}
_PGX_CARDS = _CARDS | {"append_seat": True, "deterministic": True}

_TABLE: dict[str, dict[str, Facts]] = {
    "pettingzoo.classic": {
        "chess connect_four go tictactoe": _BOARD,
        "leduc_holdem texas_holdem*": Facts(spec=_CARDS | {"zero_sum": True}),
        "hanabi": Facts(_EVERYONE, spec=_CARDS),
        "rps": Facts(spec={"perfect_information": False, "zero_sum": True}),
    },
    "pettingzoo.butterfly": {"cooperative_pong knights_archers_zombies pistonball": COOPERATIVE},
    "pettingzoo.sisl": {"multiwalker pursuit waterworld": COOPERATIVE},
    "pettingzoo.atari": {"*pong": Facts(("first", "third")), "entombed_cooperative": COOPERATIVE, "*": NAMED},
    "mpe2": {
        "simple simple_adversary simple_push simple_tag": NAMED,
        "simple_formation simple_line simple_reference simple_speaker_listener simple_spread": COOPERATIVE,
        "collect_treasure": COOPERATIVE,
        "simple_crypto": _CRYPTO,
        "simple_world_comm": _WORLD_COMM,
    },
    "magent2": {"combined_arms": Facts(("red",)), "*": NAMED},
    "jaxmarl": {
        "MPE_simple_adversary MPE_simple_push MPE_simple_tag SMAX": NAMED,
        "MPE_simple_reference MPE_simple_speaker_listener MPE_simple_spread": COOPERATIVE,
        "HeuristicEnemySMAX overcooked jaxnav JaxRobotarium_*": COOPERATIVE,
        "ant_* halfcheetah_* hopper_* humanoid_* walker2d_*": COOPERATIVE,
        "MPE_simple_crypto": _CRYPTO,
        "MPE_simple_world_comm": _WORLD_COMM,
        "hanabi": Facts(_EVERYONE, spec={"perfect_information": False, "turn_based": True}),
        # Its deadline is a rule, and its prisoners need to know who they are.
        "switch_riddle": Facts(_EVERYONE, spec={"truncates": False, "append_seat": True}),
        "coin_game": Facts(allied_by="shared_rewards"),
        "storm*": Facts(refusal="it does not key observations and rewards by agent, as JaxMARL asks"),
        "MPE_simple_facmac*": Facts(refusal="its prey is scripted; MPE_simple_tag_v3 lets both sides play"),
        "LearnedPolicyEnemySMAX": Facts(refusal="its enemy needs a Flax policy; SMAX lets both sides play"),
    },
    "openspiel": {
        "kuhn_poker leduc_poker": Facts(built_in=True),
        "bridge euchre spades tiny_bridge_4p python_team_dominoes": Facts(("player_0", "player_2")),
        "lewis_signaling trade_comm": COOPERATIVE,
        # Each player is out for itself, though interests may overlap or alliances change with the deal.
        "bargaining colored_trails first_sealed_auction laser_tag matrix_* negotiation sheriff snake": NAMED,
        "crazy_eights dou_dizhu hearts *_poker oh_hell skat": NAMED,
    },
    "pgx": {
        "*chess *shogi": _BOARD,
        "connect_four": replace(_BOARD, symmetries=_mirror),
        "go_* tic_tac_toe": replace(_BOARD, symmetries=square),
        "hex": replace(_BOARD, symmetries=_half_turn),
        "othello": replace(_BOARD, symmetries=_diagonals),
        "backgammon": Facts(spec=_OPEN | {"deterministic": False, "stake": 3}),
        "kuhn_poker": Facts(spec=_PGX_CARDS | {"stake": 2}, history=3),
        "leduc_holdem": Facts(spec=_PGX_CARDS | {"stake": 13}, history=8),
        "sparrow_mahjong": Facts(spec=_PGX_CARDS),
        "bridge_bidding": Facts(refusal="pgx needs downloaded tables of deals for it"),
    },
}
"""The keys are libraries, and then patterns for games' names without versions. The first match holds."""


def known_facts(library: str, game: str) -> Facts | None:
    """The facts about a game, if the table has it. `library` may also be any module within a library."""
    head, _, version = game.rpartition("_v")
    name = head if version.isdecimal() else game
    games = next((games for package, games in _TABLE.items() if f"{library}.".startswith(f"{package}.")), {})
    matches = (facts for keys, facts in games.items() if any(fnmatchcase(name, key) for key in keys.split()))
    return next(matches, None)


def require_supported(library: str, game: str) -> None:
    """Refuse a game that is known not to work, with the reason."""
    if (facts := known_facts(library, game)) and facts.refusal:
        raise InputError(f"{library}:{game} cannot be played: {facts.refusal}.")


def with_known_teams(settings: GameSettings, names: Sequence[str], facts: Facts | None) -> GameSettings:
    """The settings, with the documented teams unless they state their own."""
    if facts is None or settings.teams is not None:
        return settings
    return settings.replace(teams=facts.teams(names, settings))
