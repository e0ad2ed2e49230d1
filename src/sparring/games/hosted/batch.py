"""Many copies of a hosted game are stepped together, and each finished game is replaced at once."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any, Self

import numpy as np

from sparring.errors import InputError
from sparring.games.contract import HostedGame, Outcome, View
from sparring.games.hosted import arrays
from sparring.games.hosted.moves import native_actions
from sparring.games.hosted.record import FaultError, Move, Record, derive_seed
from sparring.games.hosted.runners import InProcess, InWorkers, ShardRunner
from sparring.games.spec import GameSpec


class HostedBatch:
    """The batch shows `count` games as NumPy arrays laid out like those of a compiled batch.

    Seeds and the record of moves stay in this process. So the games are the same with any number of
    workers, and a worker that hangs or dies takes nothing with it that its error message needs.
    After an error or `close`, `reset` starts afresh.
    """

    def __init__(
        self,
        make: Callable[[], HostedGame],
        spec: GameSpec,
        count: int,
        *,
        timeout: float,
        workers: int = 0,
        workers_optional: bool = False,
        has_graph: bool = False,
        code: str = "",
    ) -> None:
        if count < 1:
            raise InputError(f"A batch needs at least one game, not {count}")
        self.spec, self.count, self.workers = spec, count, min(workers, count)
        self._make, self._timeout, self._code = make, timeout, code
        self._workers_optional, self._has_graph = workers_optional, has_graph
        self._runner: ShardRunner | None = None
        self._deferred: BaseException | None = None
        self._places = [spec.place(seat) for seat in range(spec.num_seats)]

    def reset(self, seed: int, deals: Any = None) -> View:
        """Start every game anew. Episode e of game g is played from `derive_seed(seed, d, e)`.

        Here d is `deals[g]`, or by default g itself.
        """
        self._seed, self._episodes = seed, [0] * self.count
        self._deals = list(range(self.count)) if deals is None else deals.tolist()
        self._next_seeds = [derive_seed(seed, deal, 0) for deal in self._deals]
        self._infos: list[np.ndarray] = []
        self._records = [Record(seed) for seed in self._next_seeds]
        with self._reporting():
            self._runner = self._runner or self._start_runner()
            view = arrays.join(self._runner.call("reset", self._next_seeds))
            return self._advance(list(range(self.count)), view)

    def step(self, actions: Mapping[str, Any], active: Any = None) -> tuple[Outcome, View]:
        """Step the games with the actions [G, L, ...] of each role.

        Where `active[g]` is false, the game stands still: it keeps its view, and has no reward.
        """
        if self._runner is None:
            raise InputError("This batch has no games in progress. Call reset first.")
        with self._reporting():
            moves = self._moves(actions, np.ones(self.count, bool) if active is None else np.asarray(active))
            outcomes, views, infos = zip(*self._runner.call("step", moves, self._next_seeds), strict=True)
            outcome = arrays.join(list(outcomes))
            arrays.check(self.spec, outcome)
            self._infos.append(np.concatenate(infos))
            return outcome, self._advance(np.flatnonzero(outcome.done).tolist(), arrays.join(list(views)))

    def take_infos(self) -> np.ndarray:
        """Give, for each step since the last call or reset, the `Info` of each game that ended, or None."""
        infos, self._infos = self._infos, []
        return np.stack(infos)

    def ask(self, method: str) -> list[Any]:
        """Give what each game in progress returns from one of its methods, which takes no argument."""
        assert self._runner is not None
        with self._reporting(f"\nIt had been asked for {method}()."):
            return list(chain(*self._runner.call("ask", [method] * self.count)))

    def on_copies(self, method: str, requests: list[Any]) -> Any:
        """Call `step_copies` or `roll_out_copies` of the shards, with a request or None for each game.

        Compiled code calls this, and an error cannot pass through that. So the error waits for
        `raise_deferred`, and the answer is None until then.
        """
        if self._deferred is None:
            try:
                assert self._runner is not None
                with self._reporting("\nIt was a copy, which a search had made and played on."):
                    return arrays.join(self._runner.call(method, requests))
            except BaseException as error:
                self._deferred = error
        return None

    def raise_deferred(self) -> None:
        error, self._deferred = self._deferred, None
        if error is not None:
            raise error

    def with_graph(self, view: View) -> View:
        """Add the games' graphs to the view. Only players who talk need them, so they come apart."""
        if not self._has_graph:
            return view
        graphs = self.ask("graph")
        with self._reporting():
            return view._replace(graph=arrays.stacked_graphs(self.spec, graphs))

    def close(self) -> None:
        """Close the games and end the workers."""
        runner, self._runner = self._runner, None
        if runner is not None:
            runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_runner(self) -> ShardRunner:
        if self.workers:
            try:
                return InWorkers(self._make, self.spec, self.count, self._timeout, self.workers)
            except InputError:
                if not self._workers_optional:
                    raise
                self.workers = 0
        return InProcess(self._make, self.spec, self.count, self._timeout)

    @contextmanager
    def _reporting(self, doing: str = "") -> Iterator[None]:
        """Give a fault its seed and moves. Any error leaves the games half stepped, so it ends them."""
        try:
            yield
        except FaultError as fault:
            self.close()
            record = Record(self._next_seeds[fault.game]) if fault.resetting else self._records[fault.game]
            raise record.error(self.spec.name, fault.what + doing, self._code) from fault.__cause__
        except BaseException:
            self.close()
            raise

    def _moves(self, actions: Mapping[str, Any], active: np.ndarray) -> list[Move | None]:
        """Give each active game's move, checked and put on record."""
        native = {role.name: native_actions(self.spec, role, actions, self.count) for role in self.spec.roles}
        allowed = {
            role.name: role.layout.contains(np.asarray(actions[role.name]), self._legal[role.name]).tolist()
            for role in self.spec.roles
        }
        moves: list[Any] = [{} if each else None for each in active.tolist()]
        for record, move in zip(self._records, moves, strict=True):
            if move is not None:
                record.add(move)
        for game, seat in zip(*self._acting, strict=True):
            if (move := moves[game]) is not None:
                role, lane = self._places[seat]
                move[seat] = action = native[role][game][lane]
                if not allowed[role][game][lane]:
                    raise FaultError(game, f"was given the illegal action {action} for seat {seat}.")
        return moves

    def _advance(self, restarted: list[int], view: Any) -> View:
        """Open a record for each new game, and keep what the next step needs of the view."""
        for game in restarted:
            self._records[game] = Record(self._next_seeds[game])
            self._episodes[game] += 1
            self._next_seeds[game] = derive_seed(self._seed, self._deals[game], self._episodes[game])
        arrays.check(self.spec, view)
        self._acting = [axis.tolist() for axis in view.acting.nonzero()]
        self._legal = {role: legal.copy() for role, legal in view.legal.items()}
        return view
