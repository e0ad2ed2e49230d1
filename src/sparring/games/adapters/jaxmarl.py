"""JaxMARL's environments, on the compiled path. With no declared result, the higher return wins."""

import contextlib
import inspect
import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.errors import InputError, suggest
from sparring.games import spaces
from sparring.games.actions import ActionLayout
from sparring.games.adapters.facts import known_facts, require_supported, with_known_teams
from sparring.games.adapters.inference import random_teams
from sparring.games.adapters.seating import infer_seats
from sparring.games.arguments import UnknownArgumentError, check_arguments, with_truth_values
from sparring.games.checks.compiled import AsHosted
from sparring.games.contract import CompiledGame, Status
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings
from sparring.games.spec import GameSpec
from sparring.plugins import import_extra
from sparring.user_code import reported_as

_WORLD_STATE = "world_state"


@contextlib.contextmanager
def _broadcasting_quietly() -> Iterator[None]:
    """JaxMARL broadcasts freely, and prints to standard output, which may have to hold only JSON."""
    with jax.numpy_rank_promotion("allow"), contextlib.redirect_stdout(io.StringIO()):
        yield


class JaxMarlState(NamedTuple):
    inner: Any
    observations: dict[str, Array]
    """Observations are kept, since not every environment can derive them from its state alone."""
    alive: Bool[Array, "S"]
    returns: Float[Array, "S"]
    elapsed: Int[Array, ""]
    done: Bool[Array, ""]


class JaxMarlGame(eqx.Module):
    env: Any = eqx.field(static=True)
    spec: GameSpec = eqx.field(static=True)

    @_broadcasting_quietly()
    def reset(self, key: PRNGKeyArray) -> JaxMarlState:
        observations, inner = self.env.reset(key)
        seats = self.spec.num_seats
        return JaxMarlState(
            inner, observations, jnp.ones(seats, bool), jnp.zeros(seats), jnp.int32(0), jnp.bool_(False)
        )

    @_broadcasting_quietly()
    def step(
        self, state: JaxMarlState, actions: Any, key: PRNGKeyArray
    ) -> tuple[JaxMarlState, Float[Array, "S"]]:
        agents = self.env.agents
        joint = {name: _typed(actions[seat], self.env.action_space(name)) for seat, name in enumerate(agents)}
        # `step` would put a new game in place of a finished one, and lose its last observation.
        observations, inner, rewards, dones, _ = self.env.step_env(key, state.inner, joint)
        reward = jnp.stack([rewards[name] for name in agents]).astype(jnp.float32).reshape(-1)
        gone = jnp.stack([dones[name] for name in agents]).reshape(-1)
        # A time limit marks every agent as done, which is not the same as having left.
        alive = state.alive & ~(gone & ~gone.all())
        done = jnp.reshape(dones["__all__"], ())
        returns = state.returns + reward
        return JaxMarlState(inner, observations, alive, returns, state.elapsed + 1, done), reward

    def status(self, state: JaxMarlState) -> Status:
        acting = state.alive & ~state.done
        if self.spec.turn_based:  # A waiting seat may only pass, which is the last action.
            acting &= jnp.stack(_masks(self.env, state.inner))[:, :-1].any(axis=1)
        truncated = state.done & self._out_of_time(state)
        return Status(acting, state.done & ~truncated, state.returns, truncated, state.alive)

    def observe(self, state: JaxMarlState, seat: Any) -> Array:
        return _pick([state.observations[name] for name in self.env.agents], seat)

    def legal_actions(self, state: JaxMarlState, seat: Any) -> Bool[Array, "A"]:
        return _pick(_masks(self.env, state.inner), seat)

    def global_state(self, state: JaxMarlState) -> Array:
        return state.observations[_WORLD_STATE]

    def render(self, state: JaxMarlState) -> np.ndarray:
        from sparring.games.adapters import pictures

        return pictures.of_jaxmarl(self.spec.name, self.env, state.inner)

    def _out_of_time(self, state: JaxMarlState) -> Any:
        if not self.spec.truncates:
            return False
        units = getattr(getattr(state.inner, "state", state.inner), "unit_alive", None)
        if units is None:
            return state.elapsed >= _time_limit(self.env)
        # A SMAX battle may be decided on its very last step.
        return units[: self.env.num_allies].any() & units[self.env.num_allies :].any()


@_broadcasting_quietly()
def open_game(game_id: str, settings: GameSettings) -> CompiledGame:
    """The environment that `jaxmarl.make` knows by this id. `settings.args` go to its constructor."""
    library = _import_quietly()
    known = {_plain(each): each for each in library.registered_envs}
    if _plain(game_id) not in known:
        raise InputError(f"JaxMARL has no environment '{game_id}'. {suggest(game_id, known)}")
    game_id = known[_plain(game_id)]
    require_supported("jaxmarl", game_id)
    with reported_as(f"jaxmarl:{game_id} cannot be opened: it"):
        env = _make(library, game_id, settings)
        game = JaxMarlGame(env, _describe(env, game_id, settings))
    if settings.teams is not None or known_facts("jaxmarl", game_id):
        return game
    teams = random_teams(Hosted(lambda: AsHosted(game), settings.replace(workers=0)))
    return JaxMarlGame(env, _describe(env, game_id, settings.replace(teams=teams)))


def _import_quietly() -> Any:
    """Importing JaxMARL undoes any redirection of the standard streams, and then prints."""
    streams = sys.stdout, sys.stderr, sys.__stdout__
    vars(sys)["__stdout__"] = io.StringIO()
    try:
        return import_extra("jaxmarl", "jaxmarl")
    finally:
        sys.stdout, sys.stderr, vars(sys)["__stdout__"] = streams


def _plain(game_id: str) -> str:
    return game_id.lower().replace("-", "_")


def _make(library: Any, game_id: str, settings: GameSettings) -> Any:
    default, args = library.make(game_id), settings.args
    if not args:
        return default
    # The constructors swallow unknown keywords, so a misspelt one has to be caught here.
    inner = getattr(default, "_env", default)
    classes = dict.fromkeys((*type(default).__mro__, *type(inner).__mro__))
    known = {key: each for cls in reversed(classes) for key, each in _parameters(cls).items()}
    for key in args.keys() - known.keys() - vars(inner).keys():
        raise UnknownArgumentError(f"jaxmarl:{game_id} has no argument '{key}'. {suggest(key, known)}")
    signature = inspect.Signature([known[key] for key in args if key in known])
    name, named = f"jaxmarl:{game_id}", {key: args[key] for key in signature.parameters}
    others = with_truth_values(name, {key: args[key] for key in args if key not in named}, settings.text_args)
    args = others | check_arguments(name, signature, named, settings.text_args)
    return library.make(game_id, **{k: _native(library, game_id, k, v) for k, v in args.items()})


def _parameters(cls: type) -> dict[str, inspect.Parameter]:
    every = inspect.signature(cls).parameters.values()
    named = [each for each in every if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    return {each.name: each.replace(kind=each.KEYWORD_ONLY) for each in named}


def _native(library: Any, game_id: str, key: str, value: Any) -> Any:
    """What an experiment file can say, as the object that the constructor expects."""
    if isinstance(value, list) and all(isinstance(each, int | float) for each in value):
        return jnp.array(value)
    if isinstance(value, str) and (key == "scenario" or (key, game_id) == ("layout", "overcooked")):
        games = library.environments
        table = games.smax.smax_env.MAP_NAME_TO_SCENARIO if key == "scenario" else games.overcooked_layouts
        if value not in table:
            raise InputError(f"jaxmarl:{game_id} has no {key} '{value}'. {suggest(value, table)}")
        return table[value]
    return value


def _describe(env: Any, game_id: str, settings: GameSettings) -> GameSpec:
    names = list(env.agents)
    if len(names) < 2:
        raise InputError(f"jaxmarl:{game_id} has one agent, so there is no opponent.")
    known = known_facts("jaxmarl", game_id)
    settings = with_known_teams(settings, names, known)
    first, _ = jax.eval_shape(env.reset, jax.random.key(0))
    observations = [_observation_space(env.observation_space(name), first[name]) for name in names]
    actions = [_action_space(env.action_space(name)) for name in names]
    seats, roles = infer_seats(names, observations, actions, settings)
    facts = {"turn_based": False, "truncates": _time_limit(env) > 0, **(known.spec if known else {})}
    state = spaces.Box(first[_WORLD_STATE].shape) if _WORLD_STATE in first else None
    return GameSpec(f"jaxmarl:{game_id}", seats, roles, global_state=state, **facts)


def _time_limit(env: Any) -> int:
    """The most steps in a game, or 0 if only its rules end it."""
    if hasattr(env, "num_outer_steps"):
        return int(env.num_inner_steps * env.num_outer_steps)
    return getattr(env, "max_steps", 0)


def _observation_space(declared: Any, actual: jax.ShapeDtypeStruct) -> spaces.Space:
    """Some declared spaces have the wrong shape or type, so a real observation overrules them."""
    if hasattr(declared, "num_categories"):
        return spaces.MultiDiscrete(tuple(declared.num_categories))
    if hasattr(declared, "low") and (declared.shape, declared.dtype) == (actual.shape, actual.dtype):
        return spaces.Box(actual.shape, declared.low, declared.high, actual.dtype)
    return spaces.Box(actual.shape, dtype=actual.dtype)


def _action_space(declared: Any) -> spaces.Space:
    if isinstance(parts := getattr(declared, "spaces", None), Mapping):
        return spaces.Dict({name: _action_space(part) for name, part in parts.items()})
    if parts is not None:
        return spaces.Tuple(tuple(map(_action_space, parts)))
    if hasattr(declared, "n"):
        return spaces.Discrete(int(declared.n))
    if hasattr(declared, "num_categories"):
        return spaces.MultiDiscrete(tuple(declared.num_categories))
    return spaces.Box(declared.shape, declared.low, declared.high)


def _typed(action: Any, declared: Any) -> Any:
    """A dict or a tuple has no type of its own. Its parts stay int32 and float32, the library's defaults."""
    return action.astype(declared.dtype) if hasattr(declared, "dtype") else action


@_broadcasting_quietly()
def _masks(env: Any, inner: Any) -> list[Array]:
    try:
        masks = (env.get_legal_moves if hasattr(env, "get_legal_moves") else env.get_avail_actions)(inner)
    except NotImplementedError:  # The base class's way of saying that everything is allowed.
        with jax.ensure_compile_time_eval():
            layouts = {name: ActionLayout.of(_action_space(env.action_space(name))) for name in env.agents}
            masks = {name: np.ones(layout.mask_size) for name, layout in layouts.items()}
    return [jnp.asarray(masks[name], bool) for name in env.agents]


def _pick(by_seat: Sequence[Array], seat: Any) -> Array:
    return by_seat[seat] if isinstance(seat, int) else jnp.stack(by_seat)[seat]
