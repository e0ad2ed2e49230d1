"""Giving each opponent its share of games when only a few fit in memory.

Each game draws its opponent as it starts, so with everyone in memory the shares would be right
whatever the games' lengths. The ledger covers the rest: it counts the games that each opponent is
owed, and offers those who are owed most.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from sparring.training.schemes.matchmakers import Vector

EMPTY = -1
_WORTH_OF_A_RUNNING_GAME = 4


def settle(owed: Vector, shares: Vector, started: Vector) -> Vector:
    """Give what is owed after these games have started. Whoever has no share any more is owed nothing."""
    owed = np.where(shares > 0, owed + shares * started.sum() - started, 0.0)
    return owed - shares * owed.sum()


def offer(
    shares: Sequence[Vector],
    owed: Iterable[Vector],
    games: float,
    first_member: int,
    slots: np.ndarray,
    running: np.ndarray,
) -> tuple[np.ndarray, list[Vector]]:
    """Choose the members to hold in the slots and, for each side, each policy's odds in the next games.

    About `games` games will start. Policies before `first_member` need no slot. A slot with games
    `running` keeps its member. Odds are all zero if nobody on offer has a share.
    """
    wants = [np.where(p > 0, debt + games * p, 0) for p, debt in zip(shares, owed, strict=True)]
    crowded = np.count_nonzero(np.sum(shares, axis=0)[first_member:]) > len(slots)
    # In a crowd, half of the slots take no new games, so that they come free in time.
    room = max(1, len(slots) // (2 * len(shares))) if crowded else len(slots)
    chosen = [_most_owed(p, want, first_member, room) for p, want in zip(shares, wants, strict=True)]
    slots = _assign_slots(slots, running > 0, np.concatenate(chosen))
    odds = []
    for p, want, members in zip(shares, wants, chosen, strict=True):
        offered = members[np.isin(members, slots)]
        offered = offered if len(offered) else _already_held(p, want, slots, running)
        odds.append(_odds(p, want, offered, first_member))
    return slots, odds


def _most_owed(shares: Vector, want: Vector, first_member: int, room: int) -> np.ndarray:
    members = first_member + np.flatnonzero(shares[first_member:])
    return members[np.argsort(-want[members], kind="stable")[:room]]


def _assign_slots(slots: np.ndarray, busy: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    slots, wanted, held = slots.copy(), set(chosen.tolist()), set(slots.tolist())
    free = [slot for slot, member in enumerate(slots) if not busy[slot] and member not in wanted]
    free.sort(key=lambda slot: slots[slot] != EMPTY)
    for slot, member in zip(free, (m for m in dict.fromkeys(chosen.tolist()) if m not in held), strict=False):
        slots[slot] = member
    return slots


def _already_held(shares: Vector, want: Vector, slots: np.ndarray, running: np.ndarray) -> np.ndarray:
    """Choose one member that is already held, while those owed most wait for a slot.

    It leans to the busiest slot, since taking turns would keep every slot busy for ever.
    """
    held = np.flatnonzero((slots != EMPTY) & (shares[slots] > 0))
    priority = want[slots[held]] + _WORTH_OF_A_RUNNING_GAME * running[held]
    return slots[held[np.argsort(-priority, kind="stable")[:1]]]


def _odds(shares: Vector, want: Vector, offered: np.ndarray, first_member: int) -> Vector:
    """The members on offer stand in for all members, so that the past as a whole keeps its share."""
    odds = np.zeros_like(want)
    odds[:first_member] = want[:first_member].clip(0)
    if len(offered):
        weights = want[offered].clip(0) if (want[offered] > 0).any() else shares[offered]
        odds[offered] = max(0.0, want[first_member:].sum()) * weights / weights.sum()
    if not odds.any():
        odds[:first_member] = shares[:first_member]
    return odds / max(odds.sum(), 1e-300)
