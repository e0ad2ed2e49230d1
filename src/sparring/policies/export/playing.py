"""These bots play an exported file with onnxruntime, so what is measured is the file that a game ships."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring import plugins
from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.spec import GameSpec, Role
from sparring.policies.actors import Choice, Inputs, Scene
from sparring.policies.export import layout
from sparring.policies.export.files import GLOBAL_STATE, TEAM, OnnxFile, caption, import_onnx
from sparring.policies.export.graph import Graph
from sparring.policies.export.layout import Arrays, Layout
from sparring.policies.export.writing import layouts_of
from sparring.policies.transfer import require_transferable, seen_as


class Session:
    """A session runs a file with random numbers that we draw, since a runtime's follow no seed of ours."""

    def __init__(self, file: OnnxFile) -> None:
        onnx, runtime = import_onnx(), plugins.import_extra("onnxruntime", "onnxruntime>=1.20")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            model = onnx.shape_inference.infer_shapes(file.content, strict_mode=True)
            self.ports = {each.name: _port(onnx, each) for each in model.graph.input}
            self._state_port = self.ports.pop(GLOBAL_STATE, None)
            self._noise = _with_noise_as_inputs(model.graph)
            self._session = runtime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # Neither library's errors share a base class.
            raise InputError(f"{file.name} is damaged: {error}") from error
        self._outputs = [each.name for each in model.graph.output]

    def run(self, values: Arrays, rows: int, random: np.random.Generator) -> Arrays:
        fed = {
            name: np.asarray(values[name], dtype).reshape(rows, *shape)
            for name, (shape, dtype) in self.ports.items()
        }
        if self._state_port:
            fed[GLOBAL_STATE] = np.zeros((rows, *self._state_port[0]), np.float32)
        for name, (is_normal, size) in self._noise.items():
            fed[name] = (random.standard_normal if is_normal else random.random)((rows, size), np.float32)
        return dict(zip(self._outputs, self._session.run(self._outputs, fed), strict=True))


@dataclass(frozen=True, eq=False)
class OnnxBot:
    """This bot plays a file that decides for one seat at a time."""

    name: str
    session: Session
    layouts: dict[str, Layout]
    memory_size: int
    seats: np.ndarray = field(repr=False)
    """The file is told that each of the game's seats is this one."""
    greedy: bool = False
    on_host = True

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(self.layouts)

    def act(self, game: Any, role: Role, inputs: Inputs, random: np.ndarray) -> Choice:
        ports, generator = self.layouts[role.name], np.random.default_rng(random)
        parts, memory = _native_parts(role, inputs.observation), inputs.memory[:, : self.memory_size]
        values = ports.feed(layout.Inputs(parts, self.seats[inputs.seat], inputs.legal, memory))
        outputs = self.session.run(values, len(memory), generator)
        return Choice(*ports.read(outputs, np.asarray(inputs.legal), None if self.greedy else generator))


@dataclass(frozen=True, eq=False)
class OnnxTeam:
    """This bot plays a team's file, which decides for all the seats that it has in a game at once."""

    name: str
    session: Session
    layouts: dict[str, Layout]
    memory_size: int
    spec: GameSpec
    greedy: bool = False
    on_host = True

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(self.layouts)

    def consult(self, batch: Any, states: Any) -> Any:
        """Give who hears whom, where the game decides that."""
        return batch.view(states, graph=True).graph if "graph" in self.session.ports else None

    def act(self, game: Scene, role: Role, inputs: Inputs, random: np.ndarray) -> Choice:
        """Each role's call runs the whole file, with the same random numbers, and keeps that role's part."""
        games = np.unique(np.concatenate([own.game for own in game.inputs.values()]))
        acting, masks = np.zeros((len(games), self.spec.num_seats), bool), {}
        values: Arrays = {}
        for name, ports in self.layouts.items():
            own, seats = game.inputs[name], list(self.spec.seats_of(name))
            acting[np.searchsorted(games, own.game), own.seat] = True
            seen, masks[name] = (self._spread(name, games, own, x) for x in (own.observation, own.legal))
            parts, memory = _native_parts(self.spec.role(name), seen), game.memory[games][:, seats]
            values |= ports.feed(layout.Inputs(parts, None, masks[name], memory[..., : self.memory_size]))
        values |= {"acting": acting} | ({} if game.consulted is None else {"graph": game.consulted[games]})
        outputs = self.session.run(values, len(games), generator := np.random.default_rng(game.seeds))
        found = self.layouts[role.name].read(outputs, masks[role.name], None if self.greedy else generator)
        return Choice(
            *(None if each is None else each[self._places(role.name, games, inputs)] for each in found)
        )

    def _places(self, role: str, games: np.ndarray, rows: Inputs) -> tuple[np.ndarray, np.ndarray]:
        return np.searchsorted(games, rows.game), np.searchsorted(self.spec.seats_of(role), rows.seat)

    def _spread(self, role: str, games: np.ndarray, rows: Inputs, column: Any) -> np.ndarray:
        """Arrange a column by game and seat, with zeros for the seats that do not act."""
        spread = np.zeros((len(games), len(self.spec.seats_of(role)), column.shape[1]), column.dtype)
        spread[self._places(role, games, rows)] = column
        return spread


def onnx_bot(file: OnnxFile, spec: GameSpec, *, transfer: bool = False) -> OnnxBot | OnnxTeam:
    """Open a file for a game, which with `transfer` may be another variant than the one that it knows."""
    header = file.header
    if header.game is None:
        if file.caption != caption(header.roles, spec):
            raise _misfit(file, spec)
        header = header.model_copy(update={"takes_seat": spec.append_seat})
    else:
        require_transferable(file.name, header.game, header.roles, spec, asked=transfer)
    trained_on, session = header.game or spec, Session(file)
    layouts = layouts_of(header, trained_on)
    if header.layout == TEAM:
        if trained_on.seats != spec.seats:
            raise InputError(f"{file.name} decides for exactly the seats of {trained_on}, and this is {spec}")
        return OnnxTeam(file.name, session, layouts, header.memory, spec)
    layouts[header.roles[0]].add_inputs(expected := Graph())
    if session.ports != {each["name"]: (each["shape"][1:], each["type"]) for each in expected.inputs}:
        raise _misfit(file, spec)
    return OnnxBot(file.name, session, layouts, header.memory, np.array(seen_as(trained_on, spec)))


def _misfit(file: OnnxFile, spec: GameSpec) -> InputError:
    return InputError(
        f"{file.name} does not fit this game, or was exported when Sparring read the game otherwise. Export "
        f"its policy again.\n  It plays: {file.caption}\n  This is:  {spec}"
    )


def _native_parts(role: Role, encoded: Any) -> list[np.ndarray]:
    """Give each leaf's native values, with the leading axes of the encoded observations."""
    return [spaces.leaf_value(leaf, flat) for leaf, flat in spaces.split(role.observation, encoded)]


def _port(onnx: Any, value: Any) -> tuple[list[int], str]:
    tensor = value.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return [axis.dim_value for axis in tensor.shape.dim[1:]], dtype.name


def _with_noise_as_inputs(graph: Any) -> dict[str, tuple[bool, int]]:
    """Replace each node that draws random numbers by an input. Say whether it is normal, and how wide."""
    known, noise = {each.name: each for each in graph.value_info}, {}
    for node in [each for each in graph.node if each.op_type in ("RandomUniformLike", "RandomNormalLike")]:
        drawn = known[node.output[0]]
        noise[drawn.name] = node.op_type == "RandomNormalLike", drawn.type.tensor_type.shape.dim[1].dim_value
        graph.input.append(drawn)
        graph.node.remove(node)
    graph.ClearField("value_info")
    return noise
