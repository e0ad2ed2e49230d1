"""At each step all the actors decide: first those in compiled code, and then the bots on the host."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped, UInt32

from sparring.compiling import bound, is_traced, staged
from sparring.errors import DivergenceError, GameError
from sparring.games import rules
from sparring.games.compiled import Deals, select
from sparring.games.contract import State, View
from sparring.games.spec import GameSpec, Role
from sparring.playing.batches import Batch
from sparring.playing.lanes import as_lanes, as_rows, padded, seated, to_lanes, to_seats
from sparring.playing.messages import Talk, exchange
from sparring.playing.players import LEARNER, NOBODY, Players, Slot, over_tiles
from sparring.policies.actors import Bot, Choice, Decisions, Inputs, Scene

_Pending = dict[str, tuple[Inputs, UInt32[Array, "N"]]]
"""The bots on the host are handed each role's inputs, with a seed for each row."""
_Question = tuple[_Pending, Any, Any, Any]
"""Beside those, a bot's scene is made from the seating, the memory and what the bot has consulted."""
_raised: dict[Bot, Exception] = {}
"""An error cannot pass through compiled code, so it waits here for `Faults.check`."""


class Faults(NamedTuple):
    """Faults are how compiled code, which cannot raise, tells the host what went wrong."""

    culprit: Int[Any, "..."]
    """The slot of a player that raised an error or made an impossible move."""
    stuck: Bool[Any, "..."]
    """A seat had to act, and had no legal action."""

    def check(self, spec: GameSpec, players: Players) -> None:
        if np.asarray(self.stuck).any():
            raise rules.LEGAL_ACTION.error(spec.name)
        if (culprit := Slot(int(np.asarray(self.culprit).max()))) == NOBODY:
            return
        if bot := players.bots_by_slot.get(culprit):
            raise _raised.pop(bot, _illegal(spec, bot))
        raise DivergenceError(
            f"A network's action was not finite. Are the observations of {spec.name} finite?"
        )


class Moves(NamedTuple):
    """Moves are what all the players did at one step. Dicts hold the lanes of each role."""

    actions: dict[str, Shaped[Any, "G L *action"]]
    decisions: dict[str, Decisions]
    memory: Float[Any, "G S M"]
    talk: Talk
    faults: Faults


def decide(
    batch: Batch,
    players: Players,
    seating: Array,
    memory: Array,
    view: View,
    states: State,
    key: Any,
    deals: Deals = None,
    program: Callable[..., tuple[Moves, _Pending]] | None = None,
) -> Moves:
    """Find every acting seat's move. On the host a fault raises at once, and in compiled code it is noted."""
    spec, traced = batch.game.spec, is_traced(key)
    program = program or partial(_decide_compiled, batch.rules, spec, players)
    moves, pending = program(seating, memory, view, states, deals, key)
    if not traced:
        jax.block_until_ready(moves.faults)
        batch.raise_deferred()
        moves.faults.check(spec, players)
    for slot, bot in players.bots_by_slot.items():
        if not bot.on_host:
            continue
        question = pending, seating, memory, bot.consult(batch, states) if hasattr(bot, "consult") else None
        if traced:
            moves = _call_back(spec, slot, bot, question, moves)
        else:
            actions, remembered = _ask(spec, slot, bot, question, (moves.actions, moves.memory))
            moves = moves._replace(actions=actions, memory=remembered)
    return moves


def decider(batch: Any, players: Players) -> Callable[..., Moves]:
    """Give `decide` with its first two arguments, for a loop on the host in which they stay the same."""
    program = bound(_decide_compiled, batch.rules, batch.game.spec, players)
    return partial(decide, batch, players, program=program)


@staged
def _decide_compiled(
    game: Any,
    spec: GameSpec,
    players: Players,
    seating: Int[Array, "G P"],
    memory: Float[Array, "G S M"],
    view: View,
    states: State,
    deals: Deals,
    key: PRNGKeyArray,
) -> tuple[Moves, _Pending]:
    slot, games = jnp.where(view.acting, seated(spec, seating), NOBODY), len(seating)
    talk = exchange(spec, players.networks, slot, view)
    choices, faults, pending = {}, [], {}
    keys = (
        None
        if deals is None
        else jax.random.split(jax.random.fold_in(key, len(spec.roles)), slot.shape)[deals]
    )
    for index, role in enumerate(spec.roles):
        inputs = _inputs(spec, role.name, view, slot, memory, talk)
        whole = inputs._replace(states=states, global_state=view.global_state, keys=keys)
        choice, fault, seeds = _choose(game, role, players, whole, jax.random.fold_in(key, index))
        choices[role.name] = jax.tree.map(lambda rows: as_lanes(rows, games), choice)
        faults.append(fault)
        if any(bot.on_host for bot in players.bots):
            pending[role.name] = inputs, seeds
    remembered = to_seats(spec, {role: choice.memory for role, choice in choices.items()}, 1)
    actions = {role: choice.action for role, choice in choices.items()}
    decisions = {role: choice.decisions for role, choice in choices.items() if choice.decisions}
    worst = jax.tree.map(lambda *each: jnp.stack(each).max(), *faults)
    return Moves(actions, decisions, select(slot != NOBODY, remembered, memory), talk, worst), pending


def _inputs(spec: GameSpec, role: str, view: View, slot: Array, memory: Array, talk: Talk) -> Inputs:
    game, seat = jnp.indices(slot.shape)
    by_seat = slot, game, seat, memory, talk.message, talk.inbox
    slot, game, seat, *own = (as_rows(to_lanes(spec, role, view.acting, each)) for each in by_seat)
    return Inputs(slot, game, seat, as_rows(view.observation[role]), as_rows(view.legal[role]), *own)


def _choose(
    game: Any, role: Role, players: Players, inputs: Inputs, key: PRNGKeyArray
) -> tuple[Choice, Faults, UInt32[Array, "N"]]:
    """Let the networks choose for every row, and each bot replace its own. A bot on the host gets seeds."""
    sample_key, bot_key = jax.random.split(key)
    action, memory, decisions = players.networks.act(game, role, inputs, sample_key)
    if players.learner is not None:
        made = players.learner.act(game, role, inputs, jax.random.fold_in(key, 2))
        action, memory = select(inputs.slot == LEARNER, made[:2], (action, memory))
        decisions = made.decisions
    decided, seeds = inputs.slot, jnp.zeros(len(action), jnp.uint32)

    def seeded(_: Array, rows: Array) -> Array:
        return jax.random.bits(jax.random.fold_in(bot_key, rows[0]), rows.shape, jnp.uint32)

    def chosen(bot: Bot, _: Array, rows: Array) -> tuple[Array, Array]:
        own = inputs.rows(rows)
        made = bot.act(game, role, own, jax.random.fold_in(bot_key, rows[0]))
        return made.action, own.memory if made.memory is None else padded(made.memory, players.memory_size)

    for slot, bot in players.bots_by_slot.items():
        if bot.on_host:
            seeds = over_tiles(seeded, inputs.slot - slot, 1, seeds)
            decided = jnp.where(decided == slot, NOBODY, decided)
        else:
            action, memory = over_tiles(partial(chosen, bot), inputs.slot - slot, 1, (action, memory))
    culprit = jnp.where(role.layout.contains(action, inputs.legal, jnp), NOBODY, decided).max()
    stuck = (inputs.slot != NOBODY) & ~role.layout.has_legal_action(inputs.legal, jnp)
    return Choice(action, memory, decisions), Faults(culprit, stuck.any()), seeds


def _ask(spec: GameSpec, slot: Slot, bot: Bot, question: _Question, so_far: Any) -> Any:
    """Give the actions and the memories so far, with those of a bot on the host filled in."""
    arrays = jax.tree.map(lambda each: np.array(each) if eqx.is_array(each) else each, (question, so_far))
    (pending, seating, before, consulted), (actions, memory) = arrays
    rows = {name: np.flatnonzero(inputs.slot == slot) for name, (inputs, _) in pending.items()}
    seeds = {name: pending[name][1][own] for name, own in rows.items()}
    scene = Scene(
        {name: pending[name][0].rows(own) for name, own in rows.items()},
        np.concatenate(list(seeds.values())),
        np.where((seated(spec, seating) == slot)[..., None], before, 0),
        consulted,
    )
    for name, own in scene.inputs.items():
        if len(own.game):
            role = spec.role(name)
            choice = bot.act(scene, role, own, seeds[name])
            if not role.layout.contains(choice.action, own.legal).all():
                raise _illegal(spec, bot)
            actions[name][own.game, rows[name] % spec.lanes(name)] = choice.action
            if choice.memory is not None:
                memory[own.game, own.seat, : bot.memory_size] = choice.memory
    return actions, memory


def _call_back(spec: GameSpec, slot: Slot, bot: Bot, question: _Question, moves: Moves) -> Moves:
    """Ask a bot on the host from compiled code. After an error, the networks move until the host is told."""

    def ask(question: _Question, so_far: Any) -> tuple[Any, np.bool]:
        try:
            so_far = so_far if bot in _raised else _ask(spec, slot, bot, question, so_far)
        except Exception as error:
            _raised[bot] = error
        return so_far, np.bool(bot in _raised)

    so_far = moves.actions, moves.memory
    (actions, memory), failed = io_callback(ask, (so_far, np.False_), question, so_far, ordered=True)
    faults = moves.faults._replace(culprit=jnp.where(failed, slot, moves.faults.culprit))
    return moves._replace(actions=actions, memory=memory, faults=faults)


def _illegal(spec: GameSpec, bot: Bot) -> GameError:
    return GameError(f"In {spec.name}, the bot {bot.name} chose an illegal action")
