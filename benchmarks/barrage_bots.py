"""A Barrage policy against the four bots of the Pipeline PSRO paper, which are not in this repository.

python benchmarks/barrage_bots.py POLICY --bots DIR [--setups FILE] [--games 800] [--seed 1]

DIR is `manager/agents` of ahomentc/strategoevaluator. Both sides draw their set-ups from FILE, and the seats
alternate. As under the bots' own referee, a bot may repeat its moves, and a game is drawn if the last movable
pieces of both sides fall together. A game in which a bot fails or breaks a rule is counted apart.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np
from measuring import use_cores

import sparring
from sparring.games.builtin.stratego import rules, variants
from sparring.games.builtin.stratego.rules import StrategoState

BOTS = ("asmodeus/asmodeus.py", "celsius/celsius.py", "celsius1.1/celsius.py", "vixen/vixen.py")
BARRAGE = variants.VARIANTS["barrage"]
SIGNS = "FBs99821"
"""The protocol has these signs for Barrage's pieces, in their order."""
DIRECTIONS = ("DOWN", "UP", "LEFT", "RIGHT"), ("UP", "DOWN", "RIGHT", "LEFT")
"""It has these words for each seat's forward, back, right and left. The first seat is at the top."""


def place(seat: int, square: int) -> tuple[int, int]:
    """Give the protocol's x and y for a seat's own number of a square."""
    row, column = divmod(int(square), 10)
    return (column, 9 - row) if seat else (9 - column, row)


def move_of(seat: int, action: int) -> str:
    origin, direction, distance = rules.decode(BARRAGE, action)
    words = *place(seat, origin), DIRECTIONS[seat][direction], *([distance] if distance > 1 else [])
    return " ".join(map(str, words))


def drawn(state: StrategoState, seat: int) -> list[str]:
    """Draw the board's rows for the seat that is to move, or for any seat before the first move."""
    board = np.where(BARRAGE.land.reshape(10, 10), ".", "+")
    armies = (state.mover, state.waiting)[:: 1 if state.moves % 2 == seat else -1]
    for side, army, signs in zip((seat, 1 - seat), armies, (SIGNS, "#" * len(SIGNS)), strict=True):
        for piece in np.flatnonzero(army.alive):
            board[place(side, army.square[piece])[::-1]] = signs[piece]
    return ["".join(row) for row in board]


def outcome(before: StrategoState, after: StrategoState, action: int) -> str:
    origin, direction, distance = rules.decode(BARRAGE, action)
    target = origin + distance * BARRAGE.strides[direction]
    moving, struck = before.mover.square == origin, rules.turned(BARRAGE, before.waiting.square) == target
    if not struck.any():
        return "OK"
    left = after.waiting.alive[moving].item(), after.mover.alive[struck].item()
    word = {(True, False): "KILLS", (False, True): "DIES", (False, False): "BOTHDIE"}[left]
    return f"{word} {SIGNS[moving.argmax()]} {SIGNS[struck.argmax()]}"


class Bot:
    """A bot is a process that plays one game by the line protocol of its referee's manual."""

    def __init__(self, process: Any, seat: int) -> None:
        self._process, self._seat = process, seat
        self.tell(f"{('RED', 'BLUE')[seat]} sparring 10 10")
        for _ in range(BARRAGE.home_rows):
            process.stdout.readline()
        if seat == 0:
            self.tell("START")

    def tell(self, *lines: str) -> None:
        print(*lines, sep="\n", file=self._process.stdin, flush=True)

    def act(self, state: StrategoState, legal: np.ndarray) -> int | None:
        self.tell(*drawn(state, self._seat))
        words = self._process.stdout.readline().split()
        move = " ".join(words[:3] if words[3:] == ["1"] else words)
        return next((int(each) for each in np.flatnonzero(legal) if move_of(self._seat, each) == move), None)


@contextmanager
def started(program: Path, state: StrategoState, seat: int) -> Iterator[Bot]:
    home = drawn(state, seat)[slice(6, 10) if seat else slice(4)]
    command, pipe = [sys.executable, "-u", program, "".join(home)], subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=scratch, text=True) as process,
    ):
        try:
            yield Bot(process, seat)
        finally:
            process.kill()


class Referee:
    def __init__(self, game: Any) -> None:
        self._most_moves, self._reset = game.max_moves, eqx.filter_jit(game.reset)
        self._advance = jax.jit(lambda state, action: rules.advance(BARRAGE, state, action))
        self._observe, self._legal = eqx.filter_jit(game.observe), eqx.filter_jit(game.legal_actions)
        self._legal_moves = jax.jit(lambda state: rules.legal_actions(BARRAGE, state.mover, state.waiting))
        self._to_move = jax.jit(game.view.to_move)

    def play(self, policy: sparring.Policy, program: Path, seat: int, seed: int) -> str:
        """Say how a game ends for the policy, which has this seat."""
        state, player = jax.device_get(self._reset(jax.random.key(seed))), policy.start(seat, seed=seed)
        with started(program, state, 1 - seat) as bot:
            while state.moves < self._most_moves:
                is_ours = (mover := int(state.moves % 2)) == seat
                free = state._replace(mover=state.mover._replace(shuttles=np.int32(0)))
                legal = np.asarray(self._legal(state, seat) if is_ours else self._legal_moves(free))
                if not legal.any():
                    return "lost" if is_ours else "won"
                if is_ours:
                    action = self._to_move(state.mover, player.act(self._observe(state, seat), legal))
                elif (action := bot.act(state, legal)) is None:
                    return "the bot failed"
                before, state = state, jax.device_get(self._advance(state, np.int32(action)))
                fights_on = [_fights_on(army) for army in (state.waiting, state.mover)]
                if not all(fights_on):
                    return "drawn" if not any(fights_on) else "won" if fights_on[0] == is_ours else "lost"
                bot.tell(f"{move_of(mover, int(action))} {outcome(before, state, int(action))}")
        return "drawn"


def _fights_on(army: rules.Army) -> bool:
    """Say whether a side has its flag and a piece that can move."""
    return bool(army.alive[0] and (army.alive * BARRAGE.speeds).any())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy")
    parser.add_argument("--bots", type=Path, metavar="DIR", required=True)
    parser.add_argument("--setups", metavar="FILE", help="By default, the game's generator draws them.")
    parser.add_argument("--view", default="pieces", help="The policy was trained with this view.")
    parser.add_argument("--max-moves", type=int, default=200)
    parser.add_argument("--games", type=int, default=800, help="They are shared equally among the bots.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    use_cores(1)
    game = sparring.make_game(
        "stratego", max_moves=options.max_moves, setups=options.setups, view=options.view
    )
    referee, policy, total = Referee(game), sparring.load_policy(options.policy), Counter[str]()
    seeds = np.random.default_rng(options.seed).integers(2**31, size=(len(BOTS), options.games // len(BOTS)))
    for name, own in zip(BOTS, seeds.tolist(), strict=True):
        program = options.bots.resolve() / name
        endings = Counter(referee.play(policy, program, index % 2, seed) for index, seed in enumerate(own))
        print(f"{program.parent.name}: {dict(endings.most_common())}", flush=True)
        total += endings
    print(f"It won {total['won'] / total.total():.1%} of {total.total()} games: {dict(total.most_common())}")


if __name__ == "__main__":
    main()
