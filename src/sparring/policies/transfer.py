"""`transfer:POLICY` plays another variant of a policy's game, in which a seat sees and does the same things.

The variant may have other seats. A network that is told its seat then takes each for one that it knows.
"""

import re
from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.spec import GameSpec
from sparring.policies.files import Header, require_same_game
from sparring.policies.names import TRANSFER
from sparring.policies.network import Intake, Networks


class Reseated(Intake):
    """This intake first replaces the one-hot seat by the one that the network knows it as."""

    seats: tuple[int, ...] = eqx.field(static=True, kw_only=True)
    known_seats: int = eqx.field(static=True, kw_only=True)

    def __call__(self, encoded: Shaped[Array, "N D"]) -> Float[Array, "N _"]:
        observation, seat = jnp.split(encoded.astype(jnp.float32), [self.space.size], axis=1)
        known = seat @ np.eye(self.known_seats, dtype=np.float32)[list(self.seats)]
        return super().__call__(jnp.hstack([observation, known]))


def require_transferable(
    name: str, trained_on: GameSpec, roles: Collection[str], given: GameSpec, *, asked: bool
) -> None:
    """Refuse a policy of another game, and one of another variant unless its transfer was `asked` for."""
    obstacle = _obstacle(trained_on, roles, given)
    if asked and obstacle:
        raise InputError(
            f"{name} cannot play this game, since {obstacle}.\n  It plays: {trained_on}\n  This is:  {given}"
        )
    try:
        if not asked:
            require_same_game(name, trained_on, given)
    except InputError as error:
        offer = f"\nIts spaces fit this variant. To let it play all the same, name it {TRANSFER}{name}"
        raise InputError(f"{error}{'' if obstacle else offer}") from None


def transferred(header: Header, given: GameSpec) -> Header:
    """Give the header of the same weights as a policy of another variant."""
    teams = np.arange(given.num_teams) % header.game.num_teams
    mixture = [
        each.model_copy(update={"odds": tuple(each.odds[t] for t in teams)}) for each in header.mixture
    ]
    changes = {"game": given, "trained_on": header.trained_on or header.game, "variant": None}
    return header.model_copy(update=changes | {"mixture": tuple(mixture)})


def reseated(networks: Networks, header: Header) -> Networks:
    """Let networks that were built for `header.trained_on` read the observations of `header.game`."""
    if (trained_on := header.trained_on) is None or not trained_on.append_seat:
        return networks
    seats: dict[str, Any] = {"seats": seen_as(trained_on, header.game), "known_seats": trained_on.num_seats}

    def changed(intake: Intake) -> Reseated:
        return Reseated(**{each.name: getattr(intake, each.name) for each in fields(Intake)}, **seats)

    return {
        role: eqx.tree_at(lambda n: n.intake, each, changed(each.intake)) for role, each in networks.items()
    }


def seen_as(trained_on: GameSpec, given: GameSpec) -> tuple[int, ...]:
    """Take each seat for the one with its place in its team. Further teams and places count round again."""

    def known(number: int) -> int:
        seat = given.seats[number]
        place = sum((each.team, each.role) == (seat.team, seat.role) for each in given.seats[:number])
        of_role = trained_on.seats_of(seat.role) or (0,)
        alike = [n for n in of_role if trained_on.teams[n] == seat.team % trained_on.num_teams] or of_role
        return alike[place % len(alike)]

    return tuple(map(known, range(given.num_seats)))


def _obstacle(trained_on: GameSpec, roles: Collection[str], given: GameSpec) -> str | None:
    if (_family(trained_on), trained_on.version) != (_family(given), given.version):
        return "that is no variant of its own"
    if missing := set(roles) - {role.name for role in given.roles}:
        return f"that has no role {', '.join(sorted(missing))}"
    for ours, theirs in ((trained_on.role(role), given.role(role)) for role in roles):
        if _unbounded(ours.observation) != _unbounded(theirs.observation):
            return "the observations differ"
        if ours.layout != theirs.layout:
            return "the actions differ"
    return None if trained_on.append_seat == given.append_seat else "only one of the two tells it its seat"


def _family(spec: GameSpec) -> str:
    """Leave out what a name says of the variant: OpenSpiel's parameters, or a matrix's hash."""
    return re.sub(r"^openspiel:|\(.*|(?<=^matrix)_.*", "", spec.name)


def _unbounded(space: spaces.Space) -> list[Any]:
    """List the parts without their bounds, which often grow with the number of players."""
    free: dict[str, Any] = {"low": None, "high": None, "channels_first": None}
    return [(path, replace(x, **free) if isinstance(x, spaces.Box) else x) for path, x in spaces.paths(space)]
