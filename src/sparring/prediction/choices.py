"""The sections of a prediction experiment that choose a kind: the problem, the rule and the step size."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from sparring import plugins
from sparring.settings import Count, Fraction, NonNegative, Number, Positive, Settings

Size = Annotated[Count, Field(le=256)]
Decay = Annotated[Number, Field(ge=0, lt=1)]


class Choice(Settings):
    """A kind with the keys that it takes. Any other key is refused, and is left out of a dump."""

    TAKES: ClassVar[dict[str, dict[str, Any]]]
    """For each kind, its keys with their defaults. The first kind is the default one."""
    CODE: ClassVar[str] = ""
    """The key that holds the reference of kind `python`."""

    @classmethod
    def takes(cls, kind: str, key: str) -> bool:
        return key in cls.TAKES.get(kind, ())

    @model_validator(mode="before")
    @classmethod
    def _fill(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {cls.CODE: value} if cls.CODE and value.startswith(plugins.PREFIX) else {"kind": value}
        if not isinstance(value, dict):
            return value
        given = {key: item for key, item in value.items() if item is not None}
        kind = given.setdefault("kind", "python" if cls.CODE in given else next(iter(cls.TAKES)))
        if not (isinstance(kind, str) and kind in cls.TAKES):
            return given
        for key in given:
            takers = [other for other, keys in cls.TAKES.items() if key in keys]
            if takers and kind not in takers:
                raise ValueError(f"{key}: has no effect on {kind}, only on {', '.join(takers)}. Remove it")
        if kind == "python" and cls.CODE not in given:
            raise ValueError(f"{cls.CODE}: is required, as in python:mine.py:name")
        return cls.TAKES[kind] | given

    @model_serializer(mode="wrap")
    def _dump(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key.rstrip("_"): value for key, value in handler(self).items() if value is not None}


class Features(Choice):
    """How a random walk's states are represented."""

    TAKES: ClassVar = {
        "tabular": {},
        "inverted": {},
        "dependent": {},
        "clusters": {"size": 3},
        "outer_clusters": {"size": 3},
        "tiles": {"tilings": 2, "tiles": 4},
    }

    kind: Literal[*TAKES]  # type: ignore[valid-type]
    size: Size | None = None
    """Groups of states that share a random vector, and the length of that vector."""
    tilings: Annotated[Count, Field(le=16)] | None = None
    """Grids, each shifted against the last."""
    tiles: Annotated[Count, Field(le=32)] | None = None
    """Cells in each grid."""


class ProblemChoice(Choice):
    """What is predicted. `python:FILE:FACTORY` is your own."""

    TAKES: ClassVar = {
        "random_walk": {
            "states": 5,
            "features": "tabular",
            "left": 0.4,
            "left_reward": -1.0,
            "reward_scale": 1.0,
        },
        "baird": {},
        "boyan": {},
        "collision": {},
        "python": {"factory": None, "args": {}},
    }
    CODE = "factory"

    kind: Literal[*TAKES]  # type: ignore[valid-type]
    states: Annotated[Size, Field(ge=2)] | None = None
    """The length of the walk."""
    features: Features | None = None
    left: Fraction | None = None
    """The target policy's probability of going left. The behaviour's is a half."""
    left_reward: Number | None = None
    """For leaving on the left. Leaving on the right pays 1."""
    reward_scale: Number | None = None
    """Multiplies both rewards."""
    factory: str | None = None
    """`python:FILE:FACTORY`, which takes a NumPy generator and returns a `Problem`."""
    args: dict[str, Any] | None = None
    """Further arguments of the factory."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.features and self.states and (self.features.size or 0) > self.states:
            raise ValueError(f"features.size: {self.states} states form at most {self.states} clusters")
        return self


class RuleChoice(Choice):
    """The direction of an update. `python:FILE:FUNCTION` is your own."""

    TAKES: ClassVar = {
        "td": {"lambda": 0.0},
        "vtrace": {},
        "gtd2": {"lambda": 0.0, "ideal_h": False},
        "tdc": {"lambda": 0.0, "ideal_h": False},
        "tdrc": {"beta": 1.0},
        "regularised_gtd2": {"beta": 1.0},
        "tdc++": {"beta": 1.0},
        "htd": {"lambda": 0.0},
        "vtrace_gtd2": {},
        "etd": {"lambda": 0.0},
        "etdc": {},
        "smoothed_tdc": {"average": "ema", "span": 8, "ideal_h": False},
        "linear_kernel": {},
        "gaussian_kernel": {"bandwidth": 0.5},
        "lstd": {},
        "python": {"function": None, "args": {}, "lambda": 0.0, "ideal_h": False},
    }
    CODE = "function"

    kind: Literal[*TAKES]  # type: ignore[valid-type]
    lambda_: Fraction | None = Field(default=None, alias="lambda")
    """The decay of the eligibility trace."""
    ideal_h: bool | None = None
    """Take h from the model at every update, in place of learning it."""
    beta: NonNegative | None = None
    """The weight of the regulariser of h."""
    average: Literal["ema", "ema_x", "buffer", "window"] | None = None
    """How the TD error is smoothed."""
    span: Annotated[Count, Field(le=1024)] | None = None
    """Steps that the average covers."""
    bandwidth: Positive | None = None
    """Of the Gaussian kernel."""
    function: str | None = None
    """`python:FILE:FUNCTION`, which maps a transition, w and h to their two directions."""
    args: dict[str, Number] | None = None
    """Further arguments of the function."""

    @property
    def paired(self) -> bool:
        """Whether a sample is two independent transitions."""
        return self.kind in ("linear_kernel", "gaussian_kernel")

    @property
    def learns_h(self) -> bool:
        return not (self.kind in ("td", "vtrace", "etd", "lstd") or self.paired or self.ideal_h)

    @property
    def remembers(self) -> bool:
        """Whether an update depends on the transitions before it, which then have to come in order."""
        return bool(self.lambda_) or self.kind in ("etd", "etdc", "smoothed_tdc")

    def numbers(self) -> dict[str, float]:
        """The arguments of the rule's function."""
        own = {"beta": self.beta, "bandwidth": self.bandwidth}
        return self.args or {name: value for name, value in own.items() if value is not None}


class StepSizeChoice(Choice):
    """How a direction becomes a step."""

    TAKES: ClassVar = {
        "constant": {},
        "adagrad": {},
        "amsgrad": {"momentum": 0.9, "curve": 0.999},
        "schedule": {"n0": 100.0},
        "secondary_adagrad": {},
        "adagrad_p_norm": {"p": 2.0},
    }

    kind: Literal[*TAKES]  # type: ignore[valid-type]
    momentum: Decay | None = None
    """The decay of the average direction."""
    curve: Decay | None = None
    """The decay of the average squared direction."""
    n0: NonNegative | None = None
    """About the number of steps after which the step size has halved."""
    p: Annotated[Number, Field(ge=1, le=32)] | None = None
    """The norm by which the steps of h are divided."""

    def numbers(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.TAKES[self.kind]}
