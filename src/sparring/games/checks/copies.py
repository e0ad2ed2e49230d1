"""A search plays on copies of a hosted game. These faults would let it spoil the game, or foresee it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sparring.games.checks.findings import Finding, error, warning
from sparring.games.checks.playouts import Playout, digest, replays
from sparring.games.contract import Frame
from sparring.games.hosted.game import Hosted


class _Copying:
    """This game plays each move on a copy first, and counts the copies that then differ from it."""

    def __init__(self, game: Hosted) -> None:
        self.spec, self.reset, self._game = game.spec, game.reset, game
        self.moves = self.differences = 0

    def step(self, actions: Mapping[int, Any]) -> Frame:
        original: Any = self._game.instance
        foreseen = digest(original.copy(self.moves).step(actions))
        frame = self._game.step(actions)
        self.moves += 1
        self.differences += digest(frame) != foreseen
        return frame


def inspect_copies(game: Hosted, playouts: Sequence[Playout], deadline: float) -> Iterator[Finding]:
    """Play again some games that are known to repeat, with a copy before every move."""
    copying = _Copying(game)
    for playout, again in replays(copying, playouts, deadline):
        failure = again.findings.get("game_failed")
        if failure or playout.first_difference(again) is not None:
            found = f"failed: {failure.message}" if failure else "changed the game itself."
            advice = "`copy(seed)` must give a game that shares no state with the original."
            yield error("shared_copy", f"{advice} With seed {playout.seed}, a move on a copy {found}")
            return
    if copying.differences and game.spec.deterministic:
        yield error("false_deterministic", "The game declares `deterministic`, but a copy went another way.")
    elif copying.moves and not (copying.differences or game.spec.deterministic):
        yield warning(
            "foreseen_chance",
            f"In {copying.moves:,} moves, a copy always went as the game did. If `step` has chance, `copy` "
            "must seed it anew, or a search knows the dice. If it has none, declare `deterministic`.",
        )
