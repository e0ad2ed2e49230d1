"""A game's sequence form is worked out from its histories."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from sparring.exact.histories import NONE, Histories
from sparring.exact.limits import NotEnumerableError
from sparring.exact.tree import Level, Sequences, Tree


class _Seat(NamedTuple):
    views: Int[np.ndarray, "I"]
    sequences: Sequences
    leaves: Int[np.ndarray, "Z"]


def sequence_form(histories: Histories) -> Tree:
    """The tree of a game with perfect recall."""
    seats = [_seat(histories, seat) for seat in range(histories.spec.num_seats)]
    reach = histories.chance.copy()
    for nodes in histories.generations():
        reach[nodes] *= reach[histories.parents[nodes]]
    return Tree(
        histories.spec,
        observations=tuple(rows[s.views] for rows, s in zip(histories.observations, seats, strict=True)),
        legal=tuple(rows[s.views] for rows, s in zip(histories.legal, seats, strict=True)),
        sequences=tuple(seat.sequences for seat in seats),
        leaves=np.stack([seat.leaves for seat in seats]),
        payoffs=np.ascontiguousarray((reach[:, None] * histories.returns)[histories.over].T),
    )


def _seat(histories: Histories, seat: int) -> _Seat:
    answers, decisions = _last_decisions(histories, seat)
    states, examples = _information_states(histories, seat, decisions)
    views = histories.views[examples, seat]
    legal = histories.legal[seat][views]
    cells = np.flatnonzero(legal)

    answered = np.flatnonzero(answers != NONE)
    cell = states[histories.parents[answers[answered]]] * legal.shape[1]
    played = np.zeros(len(histories), np.intp)
    played[answered] = 1 + np.searchsorted(cells, cell + histories.actions[answers[answered], seat])
    _require_perfect_recall(histories, seat, played, states, examples)

    starts = 1 + np.append(0, legal.sum(axis=1).cumsum())
    bounds = np.append(np.unique(decisions[examples], return_index=True)[1], len(examples)).tolist()
    levels = tuple(Level(slice(a, b), slice(int(starts[a]), int(starts[b]))) for a, b in pairwise(bounds))
    sequences = Sequences(cells, cells // legal.shape[1], starts[:-1], played[examples], levels)
    return _Seat(views, sequences, played[histories.over])


def _last_decisions(histories: Histories, seat: int) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the node that the seat's last action led to, and how many actions it has taken."""
    acted = histories.actions[:, seat] != NONE
    answers, decisions = np.where(acted, np.arange(len(histories)), NONE), acted.astype(np.intp)
    for nodes in histories.generations():
        parents = histories.parents[nodes]
        answers[nodes] = np.where(acted[nodes], answers[nodes], answers[parents])
        decisions[nodes] += decisions[parents]
    return answers, decisions


def _information_states(
    histories: Histories, seat: int, decisions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's information state, numbered by the seat's decisions so far, and a node of each."""
    acting = np.flatnonzero(histories.views[:, seat] != NONE)
    keys = acting if histories.public else histories.views[acting, seat]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.lexsort((first, decisions[acting[first]]))
    states = np.full(len(histories), NONE)
    states[acting] = np.argsort(order)[inverse]
    return states, acting[first[order]]


def _require_perfect_recall(
    histories: Histories, seat: int, played: np.ndarray, states: np.ndarray, examples: np.ndarray
) -> None:
    """If each information state follows one last decision then, by induction, it follows one sequence."""
    acting = states != NONE
    if (played[acting] != played[examples[states[acting]]]).any():
        raise NotEnumerableError(
            histories.spec.name,
            f"it has imperfect recall, since {histories.spec.seats[seat].name} can forget "
            "what it saw or did earlier in a game",
        )
