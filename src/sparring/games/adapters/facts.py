"""What the libraries' documentation says about their games, and their code does not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from sparring.games.settings import GameSettings, Teams
from sparring.settings import fold


@dataclass(frozen=True)
class Facts:
    """A game without any is one whose agents' names give its teams."""

    allies: tuple[str, ...] | None = None
    """The agents whose names start with one of these form a team, and any others a second one."""
    allied_by: str | None = None
    """The argument that makes all the agents one team."""
    spec: Mapping[str, Any] = field(default_factory=dict)
    """Values for the fields of `GameSpec`."""

    def teams(self, names: Sequence[str], settings: GameSettings) -> Teams:
        if self.allied_by and fold(settings.args.get(self.allied_by)) in ("true", "1"):
            return "together"
        if self.allies is None:
            return "by_name"
        allies = tuple(name for name in names if name.startswith(self.allies))
        others = tuple(name for name in names if name not in allies)
        return (allies, others) if others else "together"


_EVERYONE = ("",)
NAMED, COOPERATIVE = Facts(), Facts(_EVERYONE)
_CRYPTO, _WORLD_COMM = Facts(("alice", "bob")), Facts(("leadadversary", "adversary"))
_BOARD = {"zero_sum": True, "perfect_information": True, "truncates": False, "append_seat": False, "stake": 1}
_HIDDEN = {"perfect_information": False, "append_seat": True}

_TABLE: dict[str, dict[str, Facts]] = {
    "pettingzoo.classic": {
        "chess connect_four go tictactoe": Facts(spec=_BOARD),
        "leduc_holdem texas_holdem*": Facts(spec={"zero_sum": True, "truncates": False}),
        "hanabi": Facts(_EVERYONE, spec={"truncates": False}),
        "rps": Facts(spec={"zero_sum": True}),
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
        "hanabi": Facts(_EVERYONE, spec={"turn_based": True}),
        # Its deadline is a rule, and its prisoners need to know who they are.
        "switch_riddle": Facts(_EVERYONE, spec={"truncates": False, "append_seat": True}),
        "coin_game": Facts(allied_by="shared_rewards"),
    },
    "openspiel": {
        "bridge euchre spades tiny_bridge_4p python_team_dominoes": Facts(("player_0", "player_2")),
        "lewis_signaling trade_comm": COOPERATIVE,
        # Each player is out for itself, though interests may overlap or alliances change with the deal.
        "bargaining colored_trails first_sealed_auction laser_tag matrix_* negotiation sheriff snake": NAMED,
        "crazy_eights dou_dizhu hearts *_poker oh_hell skat": NAMED,
    },
    "pgx": {
        "kuhn_poker": Facts(spec=_HIDDEN | {"stake": 2}),
        "leduc_holdem": Facts(spec=_HIDDEN | {"stake": 13}),
        "sparrow_mahjong": Facts(spec=_HIDDEN),
        "backgammon": Facts(spec={"stake": 3}),
        "*chess *shogi connect_four go_* hex othello tic_tac_toe": Facts(spec={"stake": 1}),
    },
}
"""By library, and then by patterns for the games' names without their versions. The first match holds."""


def known_facts(library: str, game: str) -> Facts | None:
    """The facts about a game, if the table has it. `library` may also be any module within a library."""
    head, _, version = game.rpartition("_v")
    name = head if version.isdecimal() else game
    games = next((games for package, games in _TABLE.items() if f"{library}.".startswith(f"{package}.")), {})
    matches = (facts for keys, facts in games.items() if any(fnmatchcase(name, key) for key in keys.split()))
    return next(matches, None)


def with_known_teams(settings: GameSettings, names: Sequence[str], facts: Facts | None) -> GameSettings:
    """The settings, with the documented teams unless they state their own."""
    if facts is None or settings.teams is not None:
        return settings
    return settings.replace(teams=facts.teams(names, settings))
