"""A trained policy, and the player that takes it through one game."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.compiling import new_key, on_device
from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.adapters.masks import flat_mask
from sparring.games.migration import presumed_masked
from sparring.games.spec import GameSpec, Role
from sparring.policies.distributions import distribution
from sparring.policies.files import Header, StoredPolicy
from sparring.policies.messages import default_graph, deliver, hearing
from sparring.policies.network import Network, Networks, outline_networks
from sparring.policies.transfer import reseated
from sparring.policies.values import require_value, value_of
from sparring.policies.weights import from_tensors, to_tensors


@dataclass(frozen=True, eq=False)
class Policy:
    """A policy has a network for each role that it can play, or is a mixture of such policies."""

    name: str
    header: Header
    members: tuple[Networks, ...]
    """These are the networks of each policy in a mixture. Any other policy has one entry."""

    @property
    def networks(self) -> Networks:
        """These are the policy's networks, by role. A mixture refuses to give them."""
        if self.header.mixture:
            raise InputError(f"{self.name} is a mixture. Name one of its policies, as RUN@N or RUN@LEARNER.")
        return self.members[0]

    @property
    def game(self) -> GameSpec:
        return self.header.game

    @property
    def roles(self) -> tuple[str, ...]:
        return self.header.roles

    def save(self, path: str | Path) -> None:
        """Write a policy file, which needs nothing else in order to load."""
        weights = to_tensors(self.members if self.header.mixture else self.networks)
        StoredPolicy(self.header, weights).write(Path(path))

    def start(
        self, seat: int | str | None = None, *, seed: int | None = None, greedy: bool = False
    ) -> "Player":
        """Start a game, and return the player that plays it.

        `seat` is a number or a name, and can be left out where it changes nothing. `seed` fixes the player's
        choices, and a `greedy` player always takes its most likely action.
        """
        return Player(self, seat, seed, greedy)

    def act(
        self,
        observation: Any,
        legal: Any = None,
        *,
        seat: int | str | None = None,
        seed: int | None = None,
        greedy: bool = False,
    ) -> Any:
        """Return an action for one observation. A mixture or a policy with memory needs `start`."""
        return self._for_one_decision(seat, seed, greedy).act(observation, legal)

    def probabilities(
        self, observation: Any, legal: Any = None, *, seat: int | str | None = None
    ) -> np.ndarray:
        """Return the probability of each discrete choice. A mixture or a policy with memory needs `start`."""
        return self._for_one_decision(seat, 0, False).probabilities(observation, legal)

    def value(self, observation: Any, *, seat: int | str | None = None, global_state: Any = None) -> float:
        """Return what the seat that is to act can expect to gain from here on, as the critic judges it.

        A central critic needs the game's `global_state` too. A mixture or a policy with memory needs `start`.
        """
        return self._for_one_decision(seat, 0, False).value(observation, global_state=global_state)

    def _for_one_decision(self, seat: int | str | None, seed: int | None, greedy: bool) -> "Player":
        if self.header.network.memory or self.header.mixture:
            kept = "has memory" if self.header.network.memory else "keeps one member for a whole game"
            raise InputError(f"{self.name} {kept}. Call policy.start() for each game, then player.act().")
        return self.start(seat, seed=seed, greedy=greedy)


def restore_policy(stored: StoredPolicy, name: str) -> Policy:
    """Build a stored policy's networks. That runs the code of its trunk, which the caller must trust."""
    header, built_for = stored.header, stored.header.trained_on or stored.header.game
    roles = [each.roles for each in header.mixture] or [header.roles]
    outlines = {
        each: reseated(outline_networks(built_for, each, header.network), header) for each in set(roles)
    }
    prefixes = [f"{index}." for index in range(len(header.mixture))] or [""]
    members = (
        from_tensors(outlines[each], stored.weights, name, prefix)
        for each, prefix in zip(roles, prefixes, strict=True)
    )
    return Policy(name, header, on_device(tuple(members)))


class Player:
    """A player is a policy during one game. It keeps each seat's memory, and what a mixture drew."""

    def __init__(self, policy: Policy, seat: int | str | None, seed: int | None, greedy: bool) -> None:
        self._policy, self._greedy = policy, greedy
        self._seat = None if seat is None else self._policy.game.seat_number(seat)
        self._random = np.random.default_rng(seed)
        odds = policy.header.odds()
        self._members = [policy.members[self._random.choice(len(each), p=each / each.sum())] for each in odds]
        self._memory = np.zeros((policy.game.num_seats, 1, policy.header.network.memory), np.float32)

    def act(self, observation: Any, legal: Any = None, *, seat: int | str | None = None) -> Any:
        """Return an action for the game's own observation. Any mask goes in `legal` or in the observation."""
        index = self._seat_for(seat)
        return self.act_together({index: observation}, {index: legal})[index]

    def act_together(
        self, observations: Mapping[Any, Any], legal: Mapping[Any, Any] | None = None, *, graph: Any = None
    ) -> dict[Any, Any]:
        """Return an action for each seat in `observations`. These seats hear each other's messages.

        `graph` is true where the row's seat hears the column's. Without it, team-mates hear each other or, if
        the game has a graph of its own, everyone does.
        """
        seats = {key: self._policy.game.seat_number(key) for key in observations}
        masks = legal or {}
        inputs = {seat: self._encode(seat, observations[key], masks.get(key)) for key, seat in seats.items()}
        inbox = self._inbox({seat: encoded for seat, (encoded, _) in inputs.items()}, graph)
        return {key: self._decide(seat, *inputs[seat], inbox[seat]) for key, seat in seats.items()}

    def probabilities(
        self, observation: Any, legal: Any = None, *, seat: int | str | None = None
    ) -> np.ndarray:
        """Return the probability that `act` would give each discrete action, and keep the memory as it is."""
        index = self._seat_for(seat)
        role, network = self._role_and_network(index)
        encoded, mask = self._encode(index, observation, legal)
        logits, _ = _forward(network, encoded, self._memory[index], self._inbox({}, None)[index])
        if not (branches := distribution(role.layout, logits, jnp.asarray(mask)).branches):
            raise InputError(f"{self._policy.name} has continuous actions, which have no probabilities")
        return np.concatenate([branch.probability[0] for branch in branches])

    def value(self, observation: Any, *, seat: int | str | None = None, global_state: Any = None) -> float:
        """Return the critic's value of an observation, and keep the memory as it is."""
        policy, index = self._policy, self._seat_for(seat)
        require_value(policy.name, policy.header)
        (_, network), state = self._role_and_network(index), None
        if network.reads_global_state:
            state = _encoded_state(policy, global_state)
        inputs = self._observed(index, observation), self._memory[index], self._inbox({}, None)[index]
        return float(value_of(policy.header, np.asarray(_judge(network, *inputs, state)[1])[0]))

    def _decide(self, seat: int, encoded: np.ndarray, mask: np.ndarray, inbox: np.ndarray) -> Any:
        role, network = self._role_and_network(seat)
        logits, self._memory[seat] = _forward(network, encoded, self._memory[seat], inbox)
        action = np.array(_choose(role.layout, logits, mask, new_key(self._random), self._greedy))
        return role.layout.to_native(action[0, ...])

    def _inbox(self, encoded: Mapping[int, np.ndarray], graph: Any) -> np.ndarray:
        seats, network = self._policy.game.num_seats, next(iter(self._members[0].values()))
        if not (network.channel and encoded):
            return np.zeros((seats, 1, network.inbox_size), np.float32)
        if graph is not None and np.shape(graph) != (seats, seats):
            raise InputError(
                f"graph should be {seats} x {seats}, true where the row's seat hears the column's"
            )
        messages = np.zeros((1, seats, network.message_size), np.float32)
        for seat, row in encoded.items():
            messages[0, seat] = _speak(self._role_and_network(seat)[1], row)[0]
        sending = np.isin(np.arange(seats), list(encoded))
        if graph is None and not self._policy.header.own_graph:
            graph = default_graph(self._policy.game.teams, [network.channel])[0]
        heard = hearing(sending[None], None if graph is None else np.asarray(graph, bool)[None])
        return np.asarray(_deliver(network.channel, heard, jnp.asarray(messages)))[0, :, None]

    def _observed(self, seat: int, observation: Any) -> np.ndarray:
        role, _ = self._role_and_network(seat)
        space = role.observation
        try:
            return self._policy.game.encode(role.name, seat, role.keyed(observation))[None]
        except (ValueError, KeyError, IndexError, TypeError) as error:
            raise InputError(f"{self._policy.name} needs an observation of {space}: {error}") from error

    def _encode(self, seat: int, observation: Any, legal: Any) -> tuple[np.ndarray, np.ndarray]:
        (role, _), encoded = self._role_and_network(seat), self._observed(seat, observation)
        if legal is None and role.mask_key and isinstance(observation, Mapping):
            legal = observation.get(role.mask_key)
        if legal is None and _is_masked(self._policy.header, role):
            raise InputError(
                f"In {self._policy.game.name}, an action may be illegal, so {self._policy.name} "
                f"needs the mask. Pass `legal`: {role.layout.mask_size} values, true where legal."
            )
        return encoded, _mask(role.layout, legal)[None]

    def _role_and_network(self, seat: int) -> tuple[Role, Network]:
        policy, place = self._policy, self._policy.game.seats[seat]
        if place.role not in policy.roles:
            raise InputError(f"{policy.name} plays {', '.join(policy.roles)}, and not {place.role}")
        return policy.game.role(place.role), self._members[place.team][place.role]

    def _seat_for(self, seat: int | str | None) -> int:
        if seat is not None:
            return self._policy.game.seat_number(seat)
        if self._seat is not None:
            return self._seat
        game, roles = self._policy.game, self._policy.roles
        if game.append_seat or len(roles) > 1 or np.ptp(self._policy.header.odds(), axis=0).any():
            raise InputError(f"In {game.name}, a policy needs to know its seat. Pass seat=NUMBER_OR_NAME.")
        return game.seats_of(roles[0])[0]


def _encoded_state(policy: Policy, state: Any) -> np.ndarray:
    space = policy.game.global_state
    assert space is not None
    if state is None:
        raise InputError(f"{policy.name} has a central critic. Pass `global_state`, a value of {space}.")
    try:
        return spaces.flatten(space, state, spaces.flat_dtype(space))[None]
    except (ValueError, KeyError, IndexError, TypeError) as error:
        raise InputError(f"{policy.name} needs a global state of {space}: {error}") from error


def _is_masked(header: Header, role: Role) -> bool:
    return role.name in (presumed_masked(header.game) if header.masked is None else header.masked)


def _mask(layout: ActionLayout, legal: Any) -> np.ndarray:
    size = layout.mask_size
    if legal is None or not size:
        return np.ones(size, bool)
    try:
        mask = flat_mask(layout.space, legal)
    except ValueError as error:
        raise InputError(f"legal should be a mask, but {error}") from error
    if mask.shape != (size,) or not np.isin(mask, (0, 1)).all():
        raise InputError(
            f"legal should be a mask of {size} values, true where legal, and not a list of actions"
        )
    if not layout.has_legal_action(mask):
        raise InputError("The mask allows no action. Is it this seat's turn?")
    return mask.astype(bool)


_forward: Any = eqx.filter_jit(Network.__call__)
_judge: Any = eqx.filter_jit(Network.logits_and_value)
_speak: Any = eqx.filter_jit(Network.perceive)
_deliver = eqx.filter_jit(deliver)


@eqx.filter_jit
def _choose(layout: ActionLayout, logits: Array, legal: Any, key: Any, greedy: bool) -> Array:
    choices = distribution(layout, logits, legal)
    return layout.scale(choices.mode() if greedy else choices.sample(key), jnp)
