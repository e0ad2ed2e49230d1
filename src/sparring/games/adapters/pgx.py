"""pgx's games, on the compiled path.

pgx draws the first mover's id at random; here seat 0 always moves first. Its pokers show only cards and
chips, which merges information states, so the betting history and the seat are added.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Int8, PRNGKeyArray

from sparring.errors import InputError, suggest
from sparring.games import spaces
from sparring.games.adapters.facts import Facts, known_facts, require_supported
from sparring.games.arguments import check_arguments
from sparring.games.contract import CompiledGame, Status
from sparring.games.settings import GameSettings
from sparring.games.spec import GameSpec
from sparring.games.symmetries import Symmetry
from sparring.plugins import import_extra
from sparring.user_code import reported_as


class PgxState(NamedTuple):
    inner: Any
    """pgx's state, never reset in place, so the last observation is the finished game's."""
    players: Int[Array, "S"]
    """Each seat's id in pgx."""
    returns: Float[Array, "S"]
    history: Int8[Array, "T A"]
    """A poker's moves so far, one-hot. Other games have no rows."""


class PgxGame(eqx.Module):
    env: Any = eqx.field(static=True)
    spec: GameSpec = eqx.field(static=True)

    @property
    def symmetries(self) -> tuple[Symmetry, ...]:
        board = next(spaces.leaves(self.spec.roles[0].observation))
        return _facts(self.env).symmetries(board.shape[0])

    @jax.numpy_rank_promotion("allow")
    def reset(self, key: PRNGKeyArray) -> PgxState:
        inner, seats = self.env.init(key), self.spec.num_seats
        # Sparrow mahjong shuffles the whole order of play, and not only who starts.
        players = getattr(inner, "_shuffled_players", (inner.current_player + jnp.arange(seats)) % seats)
        history = jnp.zeros((_facts(self.env).history, len(inner.legal_action_mask)), jnp.int8)
        return PgxState(inner, players, jnp.zeros(seats, jnp.float32), history)

    @jax.numpy_rank_promotion("allow")
    def step(
        self, state: PgxState, actions: Int[Array, "S"], key: PRNGKeyArray
    ) -> tuple[PgxState, Float[Array, "S"]]:
        action = actions[jnp.argmax(_to_move(state))]
        inner = self.env.step(state.inner, action, key)
        reward = inner.rewards[state.players]
        slots, width = state.history.shape
        played = jnp.outer(jnp.arange(slots) == state.history.sum(), jnp.arange(width) == action)
        return PgxState(inner, state.players, state.returns + reward, state.history + played), reward

    def status(self, state: PgxState) -> Status:
        return Status(_to_move(state) & ~state.inner.terminated, state.inner.terminated, state.returns)

    def observe(self, state: PgxState, seat: Any) -> Any:
        """pgx keeps only the mover's observation, so a waiting seat sees zeros in its place."""
        observation = state.inner.observation * _to_move(state)[seat]
        return {"observation": observation, "history": state.history} if len(state.history) else observation

    def legal_actions(self, state: PgxState, seat: Any) -> Bool[Array, "A"]:
        return state.inner.legal_action_mask

    def render(self, state: PgxState) -> Any:
        from sparring.games.adapters import pictures

        return pictures.of_pgx(state.inner)


@jax.numpy_rank_promotion("allow")
def open_game(game_id: str, settings: GameSettings) -> CompiledGame:
    """The game that `pgx.make` knows by this id. `settings.args` go to its class."""
    if settings.teams is not None or settings.roles is not None:
        raise InputError(f"In pgx:{game_id} every seat plays for itself. Remove game.teams and game.roles.")
    env = _make(game_id.lower(), settings.args)
    with reported_as(f"pgx:{game_id} cannot start with the arguments {settings.args}: it"):
        return PgxGame(env, _describe(env))


def _make(game_id: str, args: dict[str, Any]) -> Any:
    pgx = import_extra("pgx", "pgx")
    known = {each.replace("-", "_"): each for each in pgx.available_envs()}
    name, plain = f"pgx:{game_id}", game_id.replace("-", "_")
    require_supported("pgx", plain)
    if plain not in known:
        raise InputError(f"pgx has no game '{game_id}'. {suggest(game_id, known.values())}")
    env = pgx.make(known[plain])
    if env.num_players == 1:
        raise InputError(
            f"{name} has one player, so there is no opponent. Choose a game such as pgx:othello."
        )
    if not args:
        return env
    implied = {"size": int(plain.rpartition("x")[2])} if plain.startswith("go_") else {}
    args = check_arguments(name, type(env), implied | args)
    if args.get("size", 2) < 2:
        raise InputError(f"{name}: 'size' should be at least 2, but is {args['size']}.")
    return type(env)(**args)


def _describe(env: Any) -> GameSpec:
    first = jax.eval_shape(env.init, jax.random.key(0))
    low, high = (0, 1) if first.observation.dtype == bool else (None, None)
    observation: spaces.Space = spaces.Box(first.observation.shape, low, high, first.observation.dtype)
    actions, facts = len(first.legal_action_mask), _facts(env)
    if facts.history:
        history = spaces.MultiBinary((facts.history, actions))
        observation = spaces.Dict({"observation": observation, "history": history})
    stated = {"turn_based": True, "zero_sum": True, "version": int(env.version.lstrip("v")), **facts.spec}
    action = spaces.Discrete(actions)
    return GameSpec.symmetric(f"pgx:{env.id}", observation, action, players=env.num_players, **stated)


def _facts(env: Any) -> Facts:
    return known_facts("pgx", env.id) or Facts()


def _to_move(state: PgxState) -> Bool[Array, "S"]:
    return state.players == state.inner.current_player
