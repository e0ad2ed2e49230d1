"""The `alphazero` section of an experiment, with the defaults that depend on the game."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field

from sparring.algorithms.settings import PlayingSettings, Schedule, default_schedule
from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.abilities import abilities
from sparring.games.catalog import Game
from sparring.games.hosted.game import Hosted
from sparring.games.spec import GameSpec
from sparring.playing.searchable import require_searchable
from sparring.policies.settings import NetworkSettings, image_shape, images
from sparring.settings import Count, Fraction, NonNegative, Positive, Whole

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm, Numbers
    from sparring.policies.actors import Actor
    from sparring.policies.network import Networks

_SHAPE = {"hidden", "channels", "kernels", "blocks"}
_KERNELS = (4, 1, 0), (2, 1, 0)
"""Without padding they leave few cells, and so little for the dense layers to read."""
_LEAST_SIDE, _SMALL_BOARD = 5, 49
_WINDOW_BYTES = 2**25
"""Every update copies the window, and every checkpoint writes it."""


class AlphaZeroSettings(PlayingSettings):
    """These are the settings of AlphaZero (Silver et al. 2018) with Gumbel search (Danihelka et al. 2022)."""

    replays: ClassVar[bool] = True

    games: Count | Literal["auto"] = "auto"
    """This many games run side by side. `auto` makes an update 4,096 steps, or 1,024 over 256 actions."""
    length: Annotated[Count, Field(ge=2)] | Literal["auto"] = "auto"  # type: ignore[assignment]
    """An update plays this many steps of each game, and a value's target looks no further. `auto` is
    whichever of 16, 32 and 64 is nearest to the length of a random game."""
    discount: Annotated[Fraction, Field(ge=1)] = 1.0
    """Search backs up the final utility, so nothing is discounted."""
    simulations: Annotated[Count, Field(ge=2)] = 16
    """The search makes this many simulations for each move of a training game."""
    considered: Annotated[Count, Field(ge=2)] | Literal["auto"] = "auto"
    """The search compares at most this many moves at its root. `auto` is half the simulations, up to 16."""
    opening: Whole = 8
    """A seat's first move is random half of the time, and that chance fades over this many of its moves."""
    random_moves: Annotated[Fraction, Field(le=0.5)] = 0.05
    """Any move has this further chance of being random."""
    temperature: Positive = 1.4
    """The search divides the logits by this at its root, so that no move is ever quite given up."""
    trace_decay: Fraction | Literal["auto"] = "auto"
    """This is the λ that mixes the search's value of a position with those of the positions after it. `auto`
    looks ahead by a third of a random game's length, on average."""
    window: Fraction = 0.25
    """This latest share of all the positions so far is replayed, up to `capacity`."""
    capacity: Count | Literal["auto"] = "auto"
    """The window holds at most this many positions. `auto` is as many as fit in 32 MiB."""
    reuse: Positive = 4.0
    """On average, a position is in this many minibatches."""
    minibatch: Count = 1024
    """A gradient step uses this many positions, each turned by one of the game's symmetries."""
    learning_rate: Schedule = default_schedule(3e-2, 3e-4)
    """This is Muon's step size in the hidden layers. Adam takes a quarter of it everywhere else."""
    weight_decay: NonNegative = 0.02
    """Each step shrinks the weights by this times the learning rate."""
    value_weight: NonNegative = 2.0
    """This weighs the value's loss against the policy's."""
    averaging: Annotated[Fraction, Field(gt=0)] = 0.05
    """At each gradient step, the network that plays moves this share of the way to the one being fitted."""
    value_unit: Positive | Literal["auto"] = "auto"
    """Values are learned in multiples of this utility. `auto` is the game's stake, or else the largest
    utility in random games."""

    def for_game(self, game: Game) -> Self:
        """Decide every `auto`, or refuse a game that cannot be searched."""
        from sparring.playing.calibration import mean_length, utility_unit

        require_searchable(game, self.simulations, "alphazero", "algorithm: ppo or magnet")
        spec, (role,) = game.spec, game.spec.roles
        moves = cache(lambda: mean_length(game))
        observation = spec.input_size(role.name) * spaces.flat_dtype(role.observation).itemsize
        example = observation + 3 * role.layout.size + 4  # In bytes, with the mask and the two targets.
        # Each may read those before it.
        defaults: dict[str, Callable[[], float]] = {
            "length": lambda: min((16, 32, 64), key=lambda length: abs(length - moves())),
            "games": lambda: max(1, (1024 if role.layout.size > 256 else 4096) // int(settings.length)),
            "capacity": lambda: max(_WINDOW_BYTES // example, 4 * settings.steps_per_update),
            "considered": lambda: min(max(2, self.simulations // 2), 16),
            "trace_decay": lambda: round(max(1 - 3 / moves(), 0.5), 2),
            "value_unit": lambda: utility_unit(game),
        }
        settings = self
        for key, default in defaults.items():
            if getattr(self, key) == "auto":
                settings = settings.replace(**{key: default()})
        if int(settings.capacity) < (steps := settings.steps_per_update):
            raise InputError(f"alphazero.capacity should hold at least one update, which is {steps:,} steps")
        if spec.stake not in (None, settings.value_unit):
            raise InputError(
                f"{spec.name} states its stake, so alphazero.value_unit can only be {spec.stake:g}"
            )
        return settings

    def network(self, game: Game, given: NetworkSettings) -> NetworkSettings:
        """Give the network, in a shape that suits search unless the experiment says anything of its shape."""
        spec = game.spec
        if spec.num_teams > 2 or (spec.num_teams == 2 and not spec.zero_sum):
            given = given.replace(values="teams")
        if shaped := for_board(spec, given):
            return shaped
        # Counts, such as the seeds in a pit, can be of any size.
        unbounded = spaces.flat_dtype(spec.roles[0].observation).kind == "f"
        normalise = given.normalise if "normalise" in given.model_fields_set else unbounded
        return given.replace(trunk="mlp", hidden=(128,), blocks=1, normalise=normalise)

    def usual_steps(self, game: Game) -> int:
        return 2_000_000 if _cells(game.spec) and not isinstance(game, Hosted) else 500_000

    def build(self, network: NetworkSettings, game: Game) -> "Algorithm":
        from sparring.algorithms.alphazero.learning import AlphaZero

        steps = max(1, round(self.reuse * self.steps_per_update / self.minibatch))
        symmetries = abilities(game).symmetries
        return AlphaZero(int(self.capacity), steps, self.minibatch, float(self.value_unit), symmetries)

    def actor(self, spec: GameSpec, networks: "Networks", numbers: "Numbers") -> "Actor":
        from sparring.algorithms.alphazero.self_play import SelfPlay
        from sparring.policies.searching import SHARPENING, Predictor

        network, is_bounded = networks[spec.roles[0].name], spec.stake is not None
        predictor = Predictor(network, float(self.value_unit), is_bounded, SHARPENING)
        shape = self.simulations, int(self.considered), self.opening
        return SelfPlay(predictor, *shape, numbers.settings["random_moves"], numbers.settings["temperature"])

    def footprint(self, step: int, activations: int, seats: int, learners: int) -> dict[str, int]:
        return {
            "capacity": step * int(self.capacity) * learners,
            "minibatch": 2 * activations * self.minibatch,
            "simulations": 2 * step * self.simulations * int(self.games),
        }


def for_board(spec: GameSpec, given: NetworkSettings) -> NetworkSettings | None:
    """Give the network as it is if it has a shape, or else one that reads the game's board, if it has one."""
    if given.trunk != "auto" or given.model_fields_set & _SHAPE:
        return given
    if not (cells := _cells(spec)):
        return None
    channels, width = (64, 128) if cells <= _SMALL_BOARD else (32, 192)
    return given.replace(trunk="conv", channels=(channels,) * 2, kernels=_KERNELS, hidden=(width,), blocks=1)


def _cells(spec: GameSpec) -> int:
    """Count the cells of the game's board, or give 0 if it has none that convolutions suit."""
    observation = spec.roles[0].observation
    boards = [image_shape(image)[:2] for image in images(observation)]
    if len(boards) != len(spaces.volumes(observation)) or any(min(sides) < _LEAST_SIDE for sides in boards):
        return 0
    return sum(rows * columns for rows, columns in boards)
