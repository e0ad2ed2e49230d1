"""Each agent earns 1 for every step that ends on its goal. They block each other, unseen."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.errors import InputError
from sparring.games.arguments import require_within
from sparring.games.builtin.grids import grid, maps
from sparring.games.builtin.grids.agents import Agents
from sparring.games.contract import Status
from sparring.games.spec import GameSpec

_NAME = "path_planning"


class PlanningState(NamedTuple):
    position: Int[Array, "S 2"]
    goal: Int[Array, "S 2"]
    present: Bool[Array, "S"]
    earned: Float[Array, "S"]
    clock: Int[Array, ""]


class PathPlanning(eqx.Module):
    """The agents move one at a time, in a new random order at each step. A move into another fails."""

    spec: GameSpec = eqx.field(static=True)
    agents: Agents
    shelf: int = eqx.field(static=True)

    def __init__(self, agents: Agents, shelf: int) -> None:
        self.spec = agents.spec(_NAME, channels=3, places=2, layers=agents.seats)
        self.agents, self.shelf = agents, shelf
        if (free := (~self.blocked).sum()) < 2 * agents.seats:
            raise InputError(
                f"{_NAME}: {agents.seats} agents need a start and a goal each, and the map has {free} free "
                "cells. Raise 'size'."
            )

    @property
    def blocked(self) -> Bool[np.ndarray, "H W"]:
        return maps.shelves(self.agents.size, self.shelf)

    def reset(self, key: PRNGKeyArray) -> PlanningState:
        """No two agents share a cell as a start or a goal, though an agent may start on its own goal."""

        def place(taken: Array, keys: PRNGKeyArray) -> tuple[Array, Array]:
            ends = jax.vmap(lambda key: grid.pick_position(~taken, key))(keys)
            return taken | grid.marks(ends, self.agents.size).any(axis=0), ends

        key, presence_key = jax.random.split(key)
        keys, present = jax.random.split(key, (self.agents.seats, 2)), self.agents.present(presence_key)
        _, ends = jax.lax.scan(place, jnp.asarray(self.blocked), keys)
        return PlanningState(ends[:, 0], ends[:, 1], present, jnp.zeros(len(ends)), jnp.int32(0))

    def step(
        self, state: PlanningState, actions: Any, key: PRNGKeyArray
    ) -> tuple[PlanningState, Float[Array, "S"]]:
        size, place = self.agents.size, grid.precedence(self.agents.seats, key)
        moves = jnp.asarray(actions) * state.present
        wanted = grid.cell(grid.moved(self.blocked, state.position, moves), size)

        def move(turn: Array, cells: Array) -> Array:
            target = jnp.where(place == turn, wanted, 0).sum()
            return jnp.where((place == turn) & ~(state.present & (cells == target)).any(), target, cells)

        cells = jax.lax.fori_loop(0, len(place), move, grid.cell(state.position, size))
        reward = (state.present & (cells == grid.cell(state.goal, size))).astype(jnp.float32)
        position = jnp.stack(jnp.divmod(cells, size), axis=1)
        return state._replace(position=position, earned=state.earned + reward, clock=state.clock + 1), reward

    def status(self, state: PlanningState) -> Status:
        return self.agents.status(state)

    def observe(self, state: PlanningState, seat: Any) -> Any:
        """A seat sees the obstacles, itself and its goal. A distant goal is shown on the view's border."""
        position, goal, view = state.position[seat], state.goal[seat], self.agents.view
        offset, half = goal - position, view // 2
        shown = jnp.round(offset * half / jnp.maximum(jnp.abs(offset).max(), half)).astype(jnp.int32)
        channels = jnp.pad(grid.around(position, view, self.blocked), ((0, 2), (0, 0), (0, 0)))
        # Compared with each cell instead, the goal's place would be computed again for every one.
        rows, columns = half + jnp.stack([shown, 0 * shown], axis=1)
        channels = channels.at[np.array([1, 2]), rows, columns].set(1)
        return self.agents.observation(channels, position, goal)

    def legal_actions(self, state: PlanningState, seat: Any) -> Bool[Array, "A"]:
        return jnp.ones(grid.ACTION.n, bool)

    def global_state(self, state: PlanningState) -> dict[str, Array]:
        """Each agent has a layer, with 1 for an obstacle, 2 for the agent and 3 for its goal."""
        agents, goals = (grid.marks(each, self.agents.size) for each in (state.position, state.goal))
        layers = jnp.maximum(2 * agents, 3 * goals) * state.present[:, None, None] + self.blocked[None]
        return self.agents.whole(list(layers), state.clock)

    def graph(self, state: PlanningState) -> Bool[Array, "S S"]:
        return self.agents.graph(state.position, state.present)

    def private_map(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The private map is the seat's goal, and the free cells and the border count."""
        obstacles, goal, _ = self.agents.views(observations, 3)
        border = np.pad(np.zeros((self.agents.view - 2,) * 2, bool), 1, constant_values=True)
        return goal, ~obstacles | border[None]

    def action_name(self, state: PlanningState, seat: int, action: int) -> str:
        return grid.MOVE_NAMES[action]

    def render(self, state: PlanningState) -> np.ndarray:
        from sparring.games.builtin.grids.picture import Picture

        picture = Picture(self.agents, self.blocked)
        picture.goals(np.asarray(state.goal), np.asarray(state.present))
        return picture.finish(state, np.asarray(self.graph(state)))


def path_planning(
    size: int = 7,
    shelf: int = 2,
    cooperators: int = 5,
    self_interested: int = 1,
    length: int = 16,
    view: int = 5,
    locate: bool = True,
    reach: float = 5.0,
    stretch: bool = False,
    presence: float = 1.0,
) -> PathPlanning:
    """Make a path-planning game in a warehouse whose shelves are `shelf` cells long."""
    require_within(_NAME, "shelf", shelf, 1, 62)
    agents = Agents.checked(
        _NAME, size, cooperators, self_interested, length, view, locate, reach, stretch, presence
    )
    return PathPlanning(agents, shelf)
