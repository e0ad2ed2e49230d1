"""The `network` section of an experiment."""

import logging
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from sparring import plugins
from sparring.errors import SettingError, require, suggest
from sparring.games import spaces
from sparring.games.spec import GameSpec, Role
from sparring.settings import Count, Positive, Settings, Whole

logger = logging.getLogger("sparring")

_CONVOLVING = ("conv", "residual", "squares")
_TRUNKS = ("auto", "mlp", "conv", "residual", "squares", "pieces", "table")
_BY_ORIGIN = ("squares", "pieces")
"""These trunks end in features for each square or piece, from which its own actions' logits come."""
_SMALLEST_IMAGE = 8  # On smaller boards, dense layers learn more per second on a CPU.
_LARGEST_BOARD = 20  # Larger images are halved by each convolution, so that the cost stays bounded.
_LONGEST_SIDE = 32  # Of a board of pieces, every offset on which has weights.

Kernel = tuple[Count, Count, Whole]
"""A convolution's side, stride and padding."""


class MessageSettings(Settings):
    """Seats that act together can send each other messages. A plain number stands for `size`."""

    size: Count | None = 32
    """A last layer of this width makes the message. With null, the trunk's own output is the message."""
    private: Whole = 0
    """That layer has this many more outputs, which only the seat reads, so the message can be narrow."""
    taps: Annotated[Count, Field(ge=2, le=8)] = 2
    """The graph layer reads the seat's own message, and an aggregate from each of `taps` − 1 hops."""
    aggregation: Literal["mean", "symmetric", "median"] = "mean"
    """Messages are combined by their mean, their sum under D^-½ A D^-½, or each coordinate's median."""
    clip: Positive | None = None
    """A message that is heard is first scaled down to this norm."""
    links: Literal["teams", "everyone"] = "teams"
    """This says who hears whom in a game without a graph. With `everyone`, opponents listen too."""
    hidden: Annotated[tuple[Count, ...], Field(min_length=1)] = (64, 64)
    """These are the widths of the graph layer, and of the dense layers after it."""

    @model_validator(mode="after")
    def _private_has_a_layer(self) -> Self:
        if self.private and self.size is None:
            raise ValueError("`private` widens the message's layer, so it needs a `size`")
        return self


def _from_size(value: Any) -> Any:
    if isinstance(value, bool):
        return {} if value else None
    if isinstance(value, int | float | str):
        return None if value in (0, "0") else {"size": value}
    return value


class NetworkSettings(Settings):
    """Each role's network has a trunk, optional messages and memory, and then an actor and a critic."""

    trunk: str = "auto"
    """The trunk is `mlp`, `conv`, `residual`, `squares` or `pieces` (with an action head for each square or
    piece), or your own `python:FILE:FACTORY`. `auto` is `conv` for images of 8 x 8 or more, and otherwise
    `mlp`."""
    hidden: tuple[Count, ...] = (128, 128)
    """These are the widths of the dense layers, which follow the convolutions if there are any."""
    channels: tuple[Count, ...] = (16, 32)
    """These are the widths of the convolutions. In a residual trunk, a block of two more follows each. In
    `pieces`, they are the widths of each layer's sum over pairs."""
    kernels: tuple[Kernel, ...] | None = None
    """These give each convolution's `[side, stride, padding]`. By default a convolution is 3 x 3, and halves
    an image that is over 20 pixels wide."""
    attention: Count = 64
    """Attention reads each row of an observation of variable length through two layers of this width. The
    critic of `ppo.baseline: counterfactual` reads team-mates in the same way. In `pieces`, each piece has
    this many features."""
    blocks: Whole = 0
    """This many residual blocks follow the dense layers. Each has two more layers, as wide as the last."""
    activation: Literal["relu", "tanh", "swish"] = "relu"
    """This function follows each hidden layer."""
    memory: Whole = 0
    """A GRU of this width follows the trunk. With 0 the network has no memory."""
    messages: Annotated[MessageSettings | None, BeforeValidator(_from_size)] = None
    critic: Literal["auto", "shared", "separate", "central"] = "auto"
    """The critic shares the actor's trunk, has a separate one, or is central and also sees the game's global
    state. `auto` is `central` in a simultaneous game that has such a state, and otherwise `shared`."""
    critic_hidden: tuple[Count, ...] | None = None
    """This replaces `hidden` in a critic that has a trunk of its own."""
    state_channels: tuple[Count, ...] | None = None
    """This replaces `channels` and `kernels` for the images of the global state."""
    state_kernels: tuple[Kernel, ...] | None = None
    """These are the kernels of the convolutions in `state_channels`."""
    values: Literal["own", "teams"] = "own"
    """The critic gives the seat's `own` value, or those of all `teams`. AlphaZero takes them all where one
    team's gain is not simply the other's loss."""
    normalise: bool = False
    """If this is true, observations are standardised by running statistics, and clipped to 5 deviations."""
    action_scale: Positive = 1.0
    """This multiplies a Gaussian's mean and deviation, so it is the first deviation if actions span ±1."""

    @field_validator("trunk")
    @classmethod
    def _known_trunk(cls, trunk: str) -> str:
        if trunk.startswith(plugins.PREFIX):
            return trunk
        if trunk.lower() not in _TRUNKS:
            raise ValueError(f"unknown trunk '{trunk}'. {suggest(trunk, (*_TRUNKS, 'python:FILE:FACTORY'))}")
        return trunk.lower()

    def resolved(self, spec: GameSpec) -> "NetworkSettings":
        """Return these settings with every `auto` decided, after checking that they suit the game."""
        critic = self.critic
        if critic == "auto":
            critic = "shared" if spec.global_state is None or spec.turn_based else "central"
        trunk = self._trunk_for(spec, critic)
        if trunk in ("conv", "residual") and not any(images(role.observation) for role in spec.roles):
            problem = f"{trunk} needs an observation with three axes, unlike {spec}"
            raise SettingError("network.trunk", problem)
        if trunk == "squares" and not (self.channels and all(map(_acts_by_square, spec.roles))):
            raise SettingError(
                "network.trunk",
                "squares needs some channels, one board, and the same number of discrete actions for each of "
                f"its squares, and reads nothing of variable length. The game is {spec}. Use conv or mlp.",
            )
        if trunk == "pieces" and not (self.channels and all(map(_acts_by_piece, spec.roles))):
            raise SettingError(
                "network.trunk",
                "pieces needs some channels, boxes of variable length whose rows start with a place, with "
                f"bounds from 0 to at most {_LONGEST_SIDE - 1}, and the same number of discrete actions "
                f"for each row of the first box. The game is {spec}. Use conv or mlp.",
            )
        if self.blocks and (trunk in _BY_ORIGIN or not self.hidden):
            problem = "they need a hidden layer, in a trunk other than squares or pieces"
            raise SettingError("network.blocks", problem)
        if critic == "central" and spec.global_state is None:
            raise SettingError("network.critic", f"{spec.name} has no global state. Use shared or separate.")
        if self.messages:
            key, alike = "network.messages", len({role.observation for role in spec.roles}) == 1
            require(not spec.turn_based, key, f"seats talk as they act together, and {spec.name} has turns")
            require(trunk not in _BY_ORIGIN, key, f"the {trunk} trunk keeps the board to itself. Use conv.")
            require(self.messages.size or alike, f"{key}.size", "roles that see different things need one")
        resolved = self.replace(trunk=trunk, critic=critic)
        resolved._require_kernels_fit(spec)
        return resolved

    def for_state(self) -> "NetworkSettings":
        """Return these settings as the convolutions over the global state read them."""
        if self.state_channels is None:
            return self
        return self.replace(channels=self.state_channels, kernels=self.state_kernels)

    def convolutions(self, image: spaces.Box) -> list[tuple[Kernel, tuple[int, int, int]]]:
        """Return each convolution over this image, with the height, width and channels that it gives."""
        (height, width, _), found = image_shape(image), []
        for index, channels in enumerate(self.channels):
            usual = (3, 2 if max(height, width) > _LARGEST_BOARD else 1, 1)
            side, stride, padding = kernel = self.kernels[index] if self.kernels else usual
            height, width = ((each + 2 * padding - side) // stride + 1 for each in (height, width))
            found.append((kernel, (height, width, channels)))
        return found

    def _trunk_for(self, spec: GameSpec, critic: str) -> str:
        """Convolutions never run over a guessed axis, so `auto` leaves a doubtful image to dense layers."""
        seen = [box for role in spec.roles for box in spaces.volumes(role.observation)]
        state = spaces.volumes(spec.global_state) if spec.global_state and critic == "central" else []
        large = any(min(image_shape(box)[:2]) >= _SMALLEST_IMAGE for box in seen if images(box))
        trunk = ("conv" if large else "mlp") if self.trunk == "auto" else self.trunk
        for box in dict.fromkeys(box for box in (*seen, *state) if not images(box)):
            doubt = f"{spec.name} does not say which axis of {box} holds the channels"
            if trunk in _CONVOLVING:
                raise SettingError("game.channels", f"{doubt}. Set it to first or last.")
            could_be_large = min(box.shape[1], max(box.shape[::2])) >= _SMALLEST_IMAGE
            if self.trunk == "auto" and box in seen and could_be_large:
                logger.warning("%s, so dense layers read it. For convolutions, set game.channels.", doubt)
        return trunk

    def _require_kernels_fit(self, spec: GameSpec) -> None:
        if self.state_kernels and self.state_channels is None:
            raise SettingError("network.state_kernels", "they need state_channels")
        seen = [image for role in spec.roles for image in images(role.observation)]
        state = images(spec.global_state) if spec.global_state and self.critic == "central" else []
        prefix = "" if self.state_channels is None else "state_"
        for key, settings, boxes in (("", self, seen), (prefix, self.for_state(), state)):
            if not settings.kernels:
                continue
            if self.trunk not in ("conv", "residual") or len(settings.kernels) != len(settings.channels):
                problem = f"a conv or residual trunk takes one for each of {key}channels"
                raise SettingError(f"network.{key}kernels", problem)
            for image in boxes:
                if min(min(shape) for _, shape in settings.convolutions(image)) < 1:
                    raise SettingError(f"network.{key}kernels", f"they leave nothing of the image {image}")


def _acts_by_square(role: Role) -> bool:
    boards = [image_shape(image) for image in images(role.observation)]
    if len(boards) != 1 or spaces.sets(role.observation) or not role.layout.single_choice:
        return False
    return role.layout.size % (boards[0][0] * boards[0][1]) == 0


def _acts_by_piece(role: Role) -> bool:
    sets = spaces.sets(role.observation)
    if not sets or not role.layout.single_choice or role.layout.size % sets[0].shape[0]:
        return False
    lows, highs = zip(*map(_bounds_of_places, sets), strict=True)
    return min(box.shape[1] for box in sets) >= 2 and min(lows) >= 0 and max(highs) < _LONGEST_SIDE


def _bounds_of_places(box: spaces.Box) -> tuple[float, float]:
    low, high = (bound.reshape(box.shape)[:, :2] for bound in box.bounds())
    return low.min(), high.max()


def board_side(space: spaces.Space) -> int:
    """Return the side of a square board that holds every place that the space's pieces can have."""
    return 1 + round(max(_bounds_of_places(box)[1] for box in spaces.sets(space)))


def images(space: spaces.Space) -> list[spaces.Box]:
    """Return the parts of an observation that convolutions can read, since their channel axis is known."""
    return [box for box in spaces.volumes(space) if box.channels_first is not None]


def image_shape(image: spaces.Box) -> tuple[int, ...]:
    """Return the height, the width and the channels."""
    return (*image.shape[1:], image.shape[0]) if image.channels_first else image.shape
