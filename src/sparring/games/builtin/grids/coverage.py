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
from sparring.games.builtin.grids.crew import Crew
from sparring.games.contract import Status
from sparring.games.spec import COOPERATIVE, GameSpec

NOBODY = -1


class Covering(NamedTuple):
    blocked: Bool[Array, "H W"]
    owner: Int[Array, "H W"]
    """The seat that came first."""
    visited: Bool[Array, "S H W"]
    position: Int[Array, "S 2"]
    present: Bool[Array, "S"]
    earned: Float[Array, "S"]
    idle: Int[Array, "S"]
    """Steps for which the seat has stood on paying ground and earned nothing."""
    clock: Int[Array, ""]


class Coverage(eqx.Module):
    """With `patience`, it ends early once all is covered, or a `watched` agent is idle for that long."""

    spec: GameSpec = eqx.field(static=True)
    crew: Crew
    layout: maps.Layout = eqx.field(static=True)
    patience: int = eqx.field(static=True)
    watched: str = eqx.field(static=True)

    def __init__(self, name: str, layout: maps.Layout, crew: Crew, patience: int, watched: str) -> None:
        self.spec, self.crew, self.layout = crew.spec(name, channels=2, places=1, layers=4), crew, layout
        self.patience, self.watched = patience, watched
        require_within(name, "patience", patience, 0, 10_000)
        if watched not in (roles := [role.name for role in self.spec.roles]):
            raise InputError(
                f"{name}: 'watched' should be a role, but is {watched!r}. {suggest(watched, roles)}"
            )

    def reset(self, key: PRNGKeyArray) -> Covering:
        """The cells that the agents start on are used up, and earn nothing."""
        map_key, crew_key, tie_key = jax.random.split(key, 3)
        blocked, position = self.layout.draw(self.crew.is_cooperator, map_key)
        owner, zeros = jnp.full(blocked.shape, NOBODY, jnp.int8), jnp.zeros(self.crew.seats, jnp.int32)
        visited, present = jnp.zeros((len(zeros), *blocked.shape), bool), self.crew.present(crew_key)
        state = Covering(blocked, owner, visited, position, present, zeros * 0.0, zeros, jnp.int32(0))
        return self._arrive(state, tie_key)[0]

    def step(self, state: Covering, actions: Any, key: PRNGKeyArray) -> tuple[Covering, Float[Array, "S"]]:
        position = grid.moved(state.blocked, state.position, jnp.asarray(actions) * state.present)
        state, first = self._arrive(state._replace(position=position), key)
        pays = grid.look_up(self.layout.paying, position)
        reward = (first & pays).astype(jnp.float32)
        idle = jnp.where(pays & ~first & state.present, state.idle + 1, 0)
        return state._replace(earned=state.earned + reward, idle=idle, clock=state.clock + 1), reward

    def status(self, state: Covering) -> Status:
        if not self.patience:
            return self.crew.status(state)
        stalled = state.idle[np.array(self.spec.seats_of(self.watched))].max() >= self.patience
        return self.crew.status(state, stalled | ((state.owner != NOBODY) | state.blocked).all())

    def observe(self, state: Covering, seat: Any) -> Any:
        """Obstacles, and the seat's own trail."""
        position = state.position[seat]
        view = grid.around(position, self.crew.view, state.blocked, state.visited[seat])
        return self.crew.observation(view, position)

    def legal_actions(self, state: Covering, seat: Any) -> Bool[Array, "A"]:
        return jnp.ones(grid.ACTION.n, bool)

    def global_state(self, state: Covering) -> dict[str, Array]:
        """Obstacles, covered cells, and where each team is."""
        standing = grid.marks(state.position, self.crew.size) & state.present[:, None, None]
        teams = [team.any(axis=0) for team in jnp.split(standing, [self.crew.self_interested])]
        return self.crew.whole([state.blocked, state.owner != NOBODY, *teams], state.clock)

    def graph(self, state: Covering) -> Bool[Array, "S S"]:
        return self.crew.graph(state.position, state.present)

    def private_map(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The trail, over the free cells."""
        obstacles, trail = self.crew.views(observations, 2)
        return trail, ~obstacles

    def scripted(self, state: Covering, seat: Any, key: PRNGKeyArray) -> Int[Array, ""]:
        """To a random neighbour that it has not been on itself, or else to any."""
        near, (rows, columns) = (
            grid.around(state.position[seat], 3, state.blocked, state.visited[seat]),
            1 + grid.MOVES[1:].T,
        )
        free, been = near[0, rows, columns] == 0, near[1, rows, columns] == 1
        choices = jnp.where((free & ~been).any(), free & ~been, free)
        return jnp.where(free.any(), 1 + grid.pick(choices, key), 0)

    def action_name(self, state: Covering, seat: int, action: int) -> str:
        return grid.MOVE_NAMES[action]

    def render(self, state: Covering) -> np.ndarray:
        from sparring.games.builtin.grids.picture import Picture

        picture = Picture(self.crew, state.blocked)
        picture.tint(np.asarray(state.owner), self.layout.paying)
        return picture.finish(state, np.asarray(self.graph(state)))

    def _arrive(self, state: Covering, key: PRNGKeyArray) -> tuple[Covering, Bool[Array, "S"]]:
        """Mark the cells that the agents stand on. Also gives those who were first on theirs."""
        crew, place = self.crew, grid.precedence(self.crew.seats, key)
        cells = grid.cell(state.position, crew.size)
        beaten = (cells[:, None] == cells[None]) & (place[None] < place[:, None]) & state.present[None]
        first = state.present & ~beaten.any(axis=1) & (grid.look_up(state.owner, state.position) == NOBODY)
        standing = grid.marks(state.position, crew.size) & state.present[:, None, None]
        claims = jnp.where(first, jnp.arange(crew.seats, dtype=jnp.int8), NOBODY)[:, None, None]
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
    """On a new random map in each game."""
    require_within("coverage", "free", free, 0.1, 1)
    crew = Crew.checked(
        "coverage", size, cooperators, self_interested, length, view, locate, reach, stretch, presence
    )
    return Coverage("coverage", maps.Cave(size, free), crew, patience, watched)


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
    """In two rooms."""
    name = "coverage_split"
    crew = Crew.checked(
        name, size, cooperators, self_interested, length, view, locate, reach, stretch, presence
    )
    return Coverage(name, maps.Rooms(size, door, together), crew, patience, watched)
