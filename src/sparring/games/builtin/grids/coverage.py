"""Each cell pays the first agent to reach it. An agent sees only its own trail, and hears of the others'."""

from functools import reduce
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.errors import InputError, suggest
from sparring.games.arguments import require_within
from sparring.games.builtin.grids import grid, maps
from sparring.games.builtin.grids.agents import Agents
from sparring.games.contract import Status
from sparring.games.spec import COOPERATIVE, GameSpec

NOBODY = -1


class CoverageState(NamedTuple):
    blocked: Bool[Array, "H W"]
    owner: Int[Array, "H W"]
    """Each cell's owner is the seat that reached it first."""
    visited: Bool[Array, "S H W"]
    position: Int[Array, "S 2"]
    present: Bool[Array, "S"]
    earned: Float[Array, "S"]
    idle: Int[Array, "S"]
    """The steps for which a seat has stood on cells that pay, and earned nothing."""
    clock: Int[Array, ""]


class Coverage(eqx.Module):
    """With `patience`, the game ends once all is covered, or a `watched` agent is idle for that long."""

    spec: GameSpec = eqx.field(static=True)
    agents: Agents
    layout: maps.Layout = eqx.field(static=True)
    patience: int = eqx.field(static=True)
    watched: str = eqx.field(static=True)

    def __init__(self, name: str, layout: maps.Layout, agents: Agents, patience: int, watched: str) -> None:
        self.spec = agents.spec(name, channels=2, places=1, layers=4)
        self.agents, self.layout, self.patience, self.watched = agents, layout, patience, watched
        require_within(name, "patience", patience, 0, 10_000)
        if watched not in (roles := [role.name for role in self.spec.roles]):
            raise InputError(
                f"{name}: 'watched' should be a role, but is {watched!r}. {suggest(watched, roles)}"
            )

    def reset(self, key: PRNGKeyArray) -> CoverageState:
        """The cells that the agents start on are used up, and earn nothing."""
        map_key, presence_key, tie_key = jax.random.split(key, 3)
        blocked, position = self.layout.draw(self.agents.is_cooperator, map_key)
        owner, zeros = jnp.full(blocked.shape, NOBODY, jnp.int8), jnp.zeros(self.agents.seats, jnp.int32)
        visited, present = jnp.zeros((len(zeros), *blocked.shape), bool), self.agents.present(presence_key)
        state = CoverageState(blocked, owner, visited, position, present, zeros * 0.0, zeros, jnp.int32(0))
        return self._arrive(state, tie_key)[0]

    def step(
        self, state: CoverageState, actions: Any, key: PRNGKeyArray
    ) -> tuple[CoverageState, Float[Array, "S"]]:
        position = grid.moved(state.blocked, state.position, jnp.asarray(actions) * state.present)
        state, first = self._arrive(state._replace(position=position), key)
        pays = grid.look_up(self.layout.paying, position)
        reward = (first & pays).astype(jnp.float32)
        idle = jnp.where(pays & ~first & state.present, state.idle + 1, 0)
        return state._replace(earned=state.earned + reward, idle=idle, clock=state.clock + 1), reward

    def status(self, state: CoverageState) -> Status:
        if not self.patience:
            return self.agents.status(state)
        stalled = state.idle[np.array(self.spec.seats_of(self.watched))].max() >= self.patience
        return self.agents.status(state, stalled | ((state.owner != NOBODY) | state.blocked).all())

    def observe(self, state: CoverageState, seat: Any) -> Any:
        """A seat sees the obstacles and its own trail."""
        position = state.position[seat]
        view = grid.around(position, self.agents.view, state.blocked, state.visited[seat])
        return self.agents.observation(view, position)

    def legal_actions(self, state: CoverageState, seat: Any) -> Bool[Array, "A"]:
        return jnp.ones(grid.ACTION.n, bool)

    def global_state(self, state: CoverageState) -> dict[str, Array]:
        """The critic sees the obstacles, the covered cells, and where each team is."""
        standing = grid.marks(state.position, self.agents.size) & state.present[:, None, None]
        teams = [team.any(axis=0) for team in jnp.split(standing, [self.agents.self_interested])]
        return self.agents.whole([state.blocked, state.owner != NOBODY, *teams], state.clock)

    def graph(self, state: CoverageState) -> Bool[Array, "S S"]:
        return self.agents.graph(state.position, state.present)

    def private_map(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The private map is the seat's trail, and the free cells count."""
        obstacles, trail = self.agents.views(observations, 2)
        return trail, ~obstacles

    def scripted(self, state: CoverageState, seat: Any, key: PRNGKeyArray) -> Int[Array, ""]:
        """The bot moves to a random neighbouring cell that it has not visited, or else to any."""
        near = grid.around(state.position[seat], 3, state.blocked, state.visited[seat])
        rows, columns = 1 + grid.MOVES[1:].T
        free, been = near[0, rows, columns] == 0, near[1, rows, columns] == 1
        choices = jnp.where((free & ~been).any(), free & ~been, free)
        return jnp.where(free.any(), 1 + grid.pick(choices, key), 0)

    def action_name(self, state: CoverageState, seat: int, action: int) -> str:
        return grid.MOVE_NAMES[action]

    def render(self, state: CoverageState) -> np.ndarray:
        from sparring.games.builtin.grids.picture import Picture

        picture = Picture(self.agents, state.blocked)
        picture.tint(np.asarray(state.owner), self.layout.paying)
        return picture.finish(state, np.asarray(self.graph(state)))

    def _arrive(self, state: CoverageState, key: PRNGKeyArray) -> tuple[CoverageState, Bool[Array, "S"]]:
        """Mark the cells that the agents stand on. Also say which agents reached theirs first."""
        agents, place = self.agents, grid.precedence(self.agents.seats, key)
        cells = grid.cell(state.position, agents.size)
        beaten = (cells[:, None] == cells[None]) & (place[None] < place[:, None]) & state.present[None]
        first = state.present & ~beaten.any(axis=1) & (grid.look_up(state.owner, state.position) == NOBODY)
        standing = grid.marks(state.position, agents.size) & state.present[:, None, None]
        claims = jnp.where(first, jnp.arange(agents.seats, dtype=jnp.int8), NOBODY)[:, None, None]
        owner = reduce(jnp.maximum, jnp.where(standing, claims, NOBODY), state.owner)
        return state._replace(owner=owner, visited=state.visited | standing), first


def coverage(
    size: int = 10,
    free: float = 0.6,
    cooperators: int = 3,
    self_interested: int = 1,
    length: int = 24,
    view: int = 7,
    locate: bool = True,
    reach: float = 9.0,
    stretch: bool = False,
    presence: float = 1.0,
    patience: int = 0,
    watched: str = COOPERATIVE,
) -> Coverage:
    """Make a coverage game that has a new random map each time."""
    require_within("coverage", "free", free, 0.1, 1)
    agents = Agents.checked(
        "coverage", size, cooperators, self_interested, length, view, locate, reach, stretch, presence
    )
    return Coverage("coverage", maps.Cave(size, free), agents, patience, watched)


def coverage_split(
    size: int = 10,
    door: bool = True,
    together: bool = True,
    cooperators: int = 3,
    self_interested: int = 1,
    length: int = 32,
    view: int = 11,
    locate: bool = False,
    reach: float = 9.0,
    stretch: bool = False,
    presence: float = 1.0,
    patience: int = 0,
    watched: str = COOPERATIVE,
) -> Coverage:
    """Make a coverage game in two rooms."""
    name = "coverage_split"
    agents = Agents.checked(
        name, size, cooperators, self_interested, length, view, locate, reach, stretch, presence
    )
    return Coverage(name, maps.Rooms(size, door, together), agents, patience, watched)
