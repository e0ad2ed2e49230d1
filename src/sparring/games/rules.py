"""The rules that a game's output must keep, which hosted batches, compiled play and `check` all apply.

A rule reads a batch's arrays. `xp` is `numpy` or `jax.numpy`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sparring.errors import GameError
from sparring.games.contract import Outcome, View
from sparring.games.spec import GameSpec


class Rule(NamedTuple):
    """A rule is a condition on every `View`, or on every `Outcome`."""

    code: str
    """The code of its finding in `sparring check`."""
    breach: str
    """What a game did in breaking it, in words that follow the game's name."""
    source: type
    read: Callable[[GameSpec, Any, Any], Iterable[Any]]
    """A function of the spec, the source and `xp`. In its arrays, floats must be finite and booleans true."""

    def error(self, game: str) -> GameError:
        return GameError(f"{game} {self.breach}. Run: sparring check GAME")


def _observations(spec: GameSpec, view: View, xp: Any) -> Iterable[Any]:
    return view.observation.values()


def _global_state(spec: GameSpec, view: View, xp: Any) -> Iterable[Any]:
    return [] if view.global_state is None else [view.global_state]


def _able_to_act(spec: GameSpec, view: View, xp: Any) -> Iterator[Any]:
    for role, legal in view.legal.items():
        acting = view.acting[:, np.array(spec.seats_of(role))]
        yield spec.role(role).layout.has_legal_action(legal, xp) | ~acting


def _rewards(spec: GameSpec, outcome: Outcome, xp: Any) -> Iterable[Any]:
    return [outcome.reward]


def _final_utilities(spec: GameSpec, outcome: Outcome, xp: Any) -> Iterable[Any]:
    return [xp.where(outcome.done[:, None], outcome.utility, 0.0)]


RULES = (
    Rule("observation_not_finite", "gave an observation that is not finite", View, _observations),
    Rule("observation_not_finite", "gave a global state that is not finite", View, _global_state),
    LEGAL_ACTION := Rule(
        "no_legal_action",
        "left a seat with no legal action, where it should end or offer a pass",
        View,
        _able_to_act,
    ),
    Rule("reward_not_finite", "gave a reward that is not finite", Outcome, _rewards),
    FINITE_UTILITY := Rule(
        "reward_not_finite", "gave a utility that is not finite", Outcome, _final_utilities
    ),
)


def breaches(spec: GameSpec, output: View | Outcome) -> Iterator[tuple[Rule, int, str]]:
    """Yield each rule that NumPy arrays break, the first game that does, and the number at fault if any."""
    for rule, values, holds in _evaluate(spec, [output], np):
        if not holds.all():
            place = np.argwhere(~holds)[0].tolist()
            evidence = f" ({values[*place]} at element {place[-1]})" if values.dtype.kind == "f" else ""
            yield rule, place[0], evidence


def broken(spec: GameSpec, view: View, outcome: Outcome, xp: Any) -> Any:
    """Return Bool[G, R], true where a game broke a rule. Compiled code cannot raise, so it reports this."""
    found = dict.fromkeys(RULES, xp.zeros(len(view.acting), bool))
    for rule, _, holds in _evaluate(spec, [view, outcome], xp):
        found[rule] = found[rule] | ~holds.reshape(len(holds), -1).all(axis=1)
    return xp.stack(list(found.values()), axis=1)


def require_kept(game: str, flags: Any) -> None:
    """Raise a `GameError` for the first rule that `broken` flagged, along any leading axes."""
    if np.any(flags):
        raise RULES[np.nonzero(flags)[-1].min()].error(game)


def _evaluate(spec: GameSpec, outputs: list[Any], xp: Any) -> Iterator[tuple[Rule, Any, Any]]:
    """Yield the arrays that each rule reads, and where it holds. Integers always pass, and are left out."""
    for output in outputs:
        for rule in (rule for rule in RULES if isinstance(output, rule.source)):
            for values in rule.read(spec, output, xp):
                if values.dtype.kind in "bf":
                    yield rule, values, values if values.dtype.kind == "b" else xp.isfinite(values)
