"""The `network` section of an experiment."""

from typing import Literal

from pydantic import field_validator

from sparring import plugins
from sparring.errors import SettingError, suggest
from sparring.games import spaces
from sparring.games.spec import GameSpec, Role
from sparring.settings import Count, Settings, Whole

_TRUNKS = ("auto", "mlp", "conv", "residual", "squares", "table")
_SMALLEST_IMAGE = 8  # On smaller boards, dense layers learn more per second on a CPU.


class NetworkSettings(Settings):
    """The network of each role: a trunk, optional messages and memory, then an actor and a critic."""

    trunk: str = "auto"
    """`mlp`, `conv`, `residual`, `squares` (a per-square action head), or `python:FILE:FACTORY`.
    `auto` is `conv` for images of 8 x 8 or more."""
    hidden: tuple[Count, ...] = (128, 128)
    """Widths of the dense layers, which follow the convolutions if there are any."""
    channels: tuple[Count, ...] = (16, 32)
    """Widths of the 3 x 3 convolutions. In a residual trunk, each is followed by a block of two more."""
    activation: Literal["relu", "tanh", "swish"] = "relu"
    """What follows each hidden layer."""
    memory: Whole = 0
    """Width of a GRU after the trunk; 0 for none."""
    messages: Whole = 0
    """Width of the message that each seat sends along the game's graph; 0 for none."""
    critic: Literal["auto", "shared", "separate", "central"] = "auto"
    """The value comes from the actor's trunk, from one of its own, or from one that also sees the game's
    global state. `auto` is `central` for simultaneous games that have one, and otherwise `shared`."""
    normalise: bool = False
    """Standardise observations by their running mean and variance, and clip them to 5 deviations."""

    @field_validator("trunk")
    @classmethod
    def _known_trunk(cls, trunk: str) -> str:
        if trunk.startswith(plugins.PREFIX):
            return trunk
        if trunk.lower() not in _TRUNKS:
            raise ValueError(f"unknown trunk '{trunk}'. {suggest(trunk, (*_TRUNKS, 'python:FILE:FACTORY'))}")
        return trunk.lower()

    def resolved(self, spec: GameSpec) -> "NetworkSettings":
        """These settings with every `auto` decided, after checking that they suit the game."""
        sides = [min(image_shape(leaf)[:2]) for role in spec.roles for leaf in images(role.observation)]
        trunk, critic = self.trunk, self.critic
        if trunk == "auto":
            trunk = "conv" if max(sides, default=0) >= _SMALLEST_IMAGE else "mlp"
        if critic == "auto":
            critic = "shared" if spec.global_state is None or spec.turn_based else "central"
        if trunk in ("conv", "residual") and not sides:
            raise SettingError(
                "network.trunk", f"{trunk} needs an observation with three axes, unlike {spec}"
            )
        if trunk == "squares" and not (self.channels and all(map(_acts_by_square, spec.roles))):
            raise SettingError(
                "network.trunk",
                "squares needs some channels, one board, and the same number of discrete actions for each of "
                f"its squares. The game is {spec}. Use conv or mlp.",
            )
        if critic == "central" and spec.global_state is None:
            raise SettingError("network.critic", f"{spec.name} has no global state. Use shared or separate.")
        if self.messages and spec.turn_based:
            raise SettingError(
                "network.messages", f"seats talk as they act together, and {spec.name} has turns"
            )
        return self.replace(trunk=trunk, critic=critic)


def _acts_by_square(role: Role) -> bool:
    boards = [image_shape(image) for image in images(role.observation)]
    if len(boards) != 1 or not isinstance(role.action, spaces.Discrete):
        return False
    return role.action.n % (boards[0][0] * boards[0][1]) == 0


def images(space: spaces.Space) -> list[spaces.Box]:
    """The parts of an observation that convolutions can read."""
    return [leaf for leaf in spaces.leaves(space) if isinstance(leaf, spaces.Box) and len(leaf.shape) == 3]


def image_shape(image: spaces.Box) -> tuple[int, ...]:
    """Height, width and channels."""
    return (*image.shape[1:], image.shape[0]) if image.channels_first else image.shape
