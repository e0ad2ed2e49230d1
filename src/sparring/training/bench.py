"""A fixed number of slots for frozen weights, so that a new opponent changes no shape."""

from typing import Any

import jax
import numpy as np

from sparring.games.spec import GameSpec
from sparring.playing.players import Stack
from sparring.policies.network import outline_networks
from sparring.policies.settings import NetworkSettings
from sparring.policies.weights import Tensors, is_array_or_shape, to_tensors


class Bench:
    """Its arrays are on the host, and are overwritten in place between calls of compiled code."""

    def __init__(self, spec: GameSpec, roles: tuple[str, ...], settings: NetworkSettings, slots: int) -> None:
        def room(leaf: Any) -> Any:
            return np.zeros((slots, *leaf.shape), leaf.dtype) if is_array_or_shape(leaf) else leaf

        self.stack = Stack(jax.tree.map(room, outline_networks(spec, roles, settings)), slots)
        self.arrays = to_tensors(self.stack.networks)

    def put(self, slot: int, weights: Tensors) -> None:
        """Roles that the bench or the policy lacks are passed over."""
        for name in self.arrays.keys() & weights.keys():
            self.arrays[name][slot] = weights[name]

    def fill(self, arrays: Tensors) -> None:
        """Become a copy of the bench that has these arrays."""
        for name, array in self.arrays.items():
            array[...] = arrays[name]
