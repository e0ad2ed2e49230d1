"""Experiment files in the `agent` / `problem` / `metaParameters` format, read as prediction settings."""

import difflib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from typing import Any

from pydantic import ValidationError

from sparring.errors import InputError, suggest
from sparring.experiments.documents import Document, nested, spelling
from sparring.experiments.parsing import unquoted
from sparring.experiments.validation import validate
from sparring.prediction.choices import Choice, Features, ProblemChoice, RuleChoice, StepSizeChoice
from sparring.prediction.names import read_agent, read_problem
from sparring.prediction.settings import Prediction
from sparring.settings import fold, parse_count

SECTION = "metaParameters"
_TOP_LEVEL = {"steps": "steps", "subsample": "record_every", "measures": "measures"}
_TOP_NAMES = ("agent", "problem", SECTION, "representation", "nstates", "nsteps", *_TOP_LEVEL)
_PLACES = {
    "alpha": "alpha",
    "ratio": "ratio",
    "alpha_h": "alpha_h",
    "h_variance": "initial_h",
    "replay": "replay",
    "buffer_size": "capacity",
    "batch_size": "batch",
    "lambda": "rule.lambda",
    "use_ideal_h": "rule.ideal_h",
    "reg_h": "rule.beta",
    "averageType": "rule.average",
    "buffer": "rule.span",
    "bandwidth": "rule.bandwidth",
    "n0": "step_size.n0",
    "momentum": "step_size.momentum",
    "curve": "step_size.curve",
    "p_norm": "step_size.p",
    "reward_scale": "problem.reward_scale",
    "size": "problem.features.size",
    "tilings": "problem.features.tilings",
    "tiles": "problem.features.tiles",
}
_CHOICES: dict[str, type[Choice]] = {
    "rule": RuleChoice,
    "step_size": StepSizeChoice,
    "problem": ProblemChoice,
    "problem.features": Features,
}
_OF_H = ("ratio", "alpha_h", "initial_h")
_WITHOUT_H = {"secondary_adagrad": "constant", "adagrad_p_norm": "adagrad"}
_BATCH_POINTS = 300
_NEAR = 0.7
_KEYS = (*_PLACES, "beta")
_STILL_H = "There is no ratio or alpha_h, so the step size of h is 0."
DRIVEN_BY_H = ("gtd2", "regularised_gtd2", "vtrace_gtd2")
"""These rules learn nothing while h stays at 0."""


@dataclass(frozen=True)
class Translation:
    """A translation has a file's settings, and makes each when it is asked for."""

    name: str
    """The name is the agent's."""
    axes: dict[str, list[Any]]
    """These are the swept keys, in the file's order. The first varies fastest."""
    notes: list[str]
    """The notes say how the file was read, where that is not plain."""
    _document: Document = field(repr=False)
    _base: dict[str, Any] = field(repr=False)
    """The names of the agent and the problem stand for these values, by dotted native key."""
    _sources: dict[str, tuple[str, ...]] = field(repr=False)
    """This says where in the file the value of each dotted native key is."""

    @property
    def problem(self) -> str:
        return self._document.data["problem"]

    @property
    def count(self) -> int:
        return math.prod(len(values) for values in self.axes.values())

    def parameters(self, index: int) -> dict[str, Any]:
        """Return all the meta-parameters of one setting, under the file's names. Indices wrap round."""
        return self._document.data[SECTION] | combination(self.axes, index)

    def setting(self, index: int) -> Prediction:
        """Make a setting. Two indices give the same one if they differ only in a key without effect."""
        data = self._document.data | {SECTION: self.parameters(index)}
        given = {key: reduce(getitem, path, data) for key, path in self._sources.items()}
        native = _settle(self._base | given)
        try:
            return Prediction.model_validate(nested(native))
        except ValidationError:
            return validate(Prediction, self._located(native))

    def _located(self, native: Mapping[str, Any]) -> Document:
        """Build the same data more slowly, so that a message gets the file's own line and name."""
        document = Document.from_data({}, self._document.source)
        for key, value in native.items():
            path = self._sources.get(key, ("problem" if key.startswith("problem") else "agent",))
            document = document.with_override(key, value, f"{self._document.where(path)} ({path[-1]})")
        return document


def combination(axes: Mapping[str, list[Any]], index: int) -> dict[str, Any]:
    """Return the combination of values that has this number, with the first key varying fastest."""
    chosen = {}
    for key, values in axes.items():
        index, position = divmod(index, len(values))
        chosen[key] = values[position]
    return chosen


def is_meta_parameters(document: Document) -> bool:
    keys = set(map(fold, document.data))
    return spelling(SECTION, keys) in keys or {"agent", "problem"} <= keys


def translate(document: Document) -> Translation:
    """Read the file, and check each of its values once, without expanding the sweep."""
    document = _tidied(document)
    _refuse_slips(document)
    meta = document.data[SECTION]
    base = _read_name(document, "agent") | _read_name(document, "problem")
    sources, notes = _top_level(document, base)
    for key in meta:
        place, note = _place(key, meta, base, document.data["agent"])
        sources |= {place: (SECTION, key)} if place else {}
        notes += [note] if note else []
    if RuleChoice(kind=base["rule.kind"]).paired and "batch" not in sources:
        base["batch"] = 1
        notes.append("There is no batch_size, so each update takes one pair of independent transitions.")
    notes += _remarks(sources, meta, base)
    axes = {key: values for key, values in meta.items() if isinstance(values, list)}
    translation, stride = Translation(document.data["agent"], axes, notes, document, base, sources), 1
    translation.setting(0)
    for values in axes.values():
        for position in range(1, len(values)):
            translation.setting(position * stride)
        stride *= len(values)
    if base["rule.kind"] in DRIVEN_BY_H and _STILL_H in notes:
        raise InputError(
            f"{document.where([SECTION])}: {translation.name} moves its weights only by h, and h has no "
            'step size. Add one, as in "ratio": 1.'
        )
    return translation


def _number(value: Any) -> Any:
    """Take the quotes from numbers, since "0" would count as true and be sorted as text."""
    if isinstance(value, list):
        return [_number(item) for item in value]
    return number if type(number := unquoted(value)) in (int, float) else value


def _tidied(document: Document) -> Document:
    """Respell the keys and check their values. A misspelt key would count as unknown, and only get a note."""
    document = document.respelt((), _TOP_NAMES)
    if not isinstance(document.data.get(SECTION), dict):
        where = document.where([SECTION])
        raise InputError(f'{where}: {SECTION} should be a section, as in {{"alpha": 0.1}}.')
    document = document.respelt((SECTION,), _KEYS)
    meta = document.data[SECTION]
    for key, value in meta.items():
        values = value if isinstance(value, list) else [value]
        where = document.where([SECTION, key])
        if not values or any(isinstance(item, dict) for item in values):
            raise InputError(f"{where}: {key} should be one value, or a list of at least one.")
        if None in values or any(isinstance(item, list) for item in values):
            found = "null" if None in values else "a list in a list"
            raise InputError(f"{where}: {key} has {found}. Put a number or a name in its place.")
        if key == "use_ideal_h" and any(item not in (True, False) for item in values):
            raise InputError(f"{where}: {key} should be true or false, unquoted.")
    texts = {key: value.strip() for key, value in document.data.items() if isinstance(value, str)}
    return replace(
        document, data=document.data | texts | {SECTION: {key: _number(meta[key]) for key in meta}}
    )


def slip_in(key: str, *, swept: bool) -> str | None:
    """Say why a meta-parameter is refused, if it is. A single value that resembles no known key passes."""
    if key in _KEYS:
        return None
    if near := difflib.get_close_matches(fold(key), _KEYS, n=1, cutoff=_NEAR):
        return f"unknown key. Did you mean '{near[0]}'?"
    return f"unknown key, so sweeping it would change nothing. {suggest(key, _KEYS)}" if swept else None


def _refuse_slips(document: Document) -> None:
    """Refuse misspelt keys, which would change the result. Keys for other programs are common, and pass."""
    slips: dict[tuple[str, ...], str | None] = {
        (SECTION, key): slip_in(key, swept=isinstance(value, list) and len(value) > 1)
        for key, value in document.data[SECTION].items()
    }
    for key in (key for key in document.data if key not in _TOP_NAMES):
        if spelling(key, _KEYS) in _KEYS:
            slips[key,] = f"it belongs in {SECTION}."
        elif near := difflib.get_close_matches(fold(key), (*_TOP_NAMES, *_KEYS), n=1, cutoff=_NEAR):
            slips[key,] = f"unknown key. Did you mean '{near[0]}'?"
    if lines := [f"{document.where(path)}: {path[-1]}: {slip}" for path, slip in slips.items() if slip]:
        raise InputError("\n".join(lines))


def require_known(overrides: Mapping[str, Any]) -> None:
    """Refuse an override that would have no effect. A file may hold other programs' keys, but it may not."""
    for dotted_key, value in overrides.items():
        first, _, inner = dotted_key.partition(".")
        key, known = (
            (inner, _KEYS) if inner and spelling(first, [SECTION]) == SECTION else (first, _TOP_NAMES)
        )
        if spelling(key, known) not in known:
            hint = "Give the first seed with --seed." if fold(key) == "seed" else suggest(key, known)
            raise InputError(f"--set {dotted_key}={value}: a {SECTION} file has no key '{key}'. {hint}")


def _read_name(document: Document, key: str) -> dict[str, Any]:
    name = document.data.get(key)
    if not isinstance(name, str):
        example = "TDC" if key == "agent" else "Baird"
        raise InputError(f'{document.where([key])}: {key} should be a name, as in "{key}": "{example}".')
    try:
        return read_agent(name) if key == "agent" else read_problem(name, document.data.get("representation"))
    except InputError as error:
        raise InputError(f"{document.where([key])}: {error}") from None


def _top_level(document: Document, base: Mapping[str, Any]) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    places, read = dict(_TOP_LEVEL), ["agent", "problem", SECTION]
    if re.fullmatch(r"chain\d{4}", document.data["problem"], re.IGNORECASE):
        places |= {"nstates": "problem.states"} | ({} if "steps" in document.data else {"nsteps": "steps"})
        read.append("representation")
    sources: dict[str, tuple[str, ...]] = {places[key]: (key,) for key in document.data if key in places}
    return sources, [_unknown(key) for key in document.data if key not in (*places, *read)]


def _place(key: str, meta: Mapping[str, Any], base: Mapping[str, Any], agent: str) -> tuple[str, str]:
    """Return the native key of a meta-parameter, if it has an effect, and a note, if one is needed."""
    if key == "beta":
        regularised = "beta" in RuleChoice.TAKES[base["rule.kind"]]
        alias, meaning = ("reg_h", "regulariser") if regularised else ("alpha_h", "step size")
        if alias in meta:
            return "", f"beta has no effect, since {alias} is given."
        if _takes(base, _PLACES[alias]):
            return _PLACES[alias], f"beta is read as the {meaning} of the secondary weights h."
    elif key not in _PLACES:
        return "", _unknown(key)
    elif _takes(base, _PLACES[key]):
        return _PLACES[key], ""
    on_problem = _PLACES.get(key, "").startswith("problem")
    return "", f"{key} has no effect on {'this problem' if on_problem else agent}."


def _takes(base: Mapping[str, Any], place: str) -> bool:
    section, _, key = place.rpartition(".")
    if section:
        return key in _CHOICES[section].TAKES.get(base.get(f"{section}.kind", ""), {})
    return RuleChoice(kind=base["rule.kind"]).learns_h if key in _OF_H else base["rule.kind"] != "lstd"


def _unknown(key: str) -> str:
    return f"{key} is not a known key, and has no effect."


def _remarks(
    sources: Mapping[str, tuple[str, ...]], meta: Mapping[str, Any], base: Mapping[str, Any]
) -> list[str]:
    """Return notes on keys that change what other keys mean."""
    flags = meta["use_ideal_h"] if "rule.ideal_h" in sources else False
    flags = flags if isinstance(flags, list) else [flags]
    of_h = [sources[key][-1] for key in _OF_H if key in sources]
    remarks = {
        f"Where use_ideal_h is true, h is not learned, so nothing depends on {', '.join(of_h)}.": (
            any(flags) and of_h
        ),
        "ratio has no effect, since the step size of h is given.": {"ratio", "alpha_h"} <= sources.keys(),
        _STILL_H: (_takes(base, "ratio") and not all(flags) and not {"ratio", "alpha_h"} & sources.keys()),
        "buffer_size has no effect without replay.": "capacity" in sources and "replay" not in sources,
        "batch_size selects batch mode, with independent transitions.": "batch" in sources,
    }
    return [remark for remark, applies in remarks.items() if applies]


def _settle(native: dict[str, Any]) -> dict[str, Any]:
    """Apply the format's own defaults, and drop what has no effect in this one setting."""
    unused = [] if native.get("replay") else ["capacity"]
    if native.get("rule.ideal_h") or not _takes(native, "ratio"):
        unused += [*_OF_H, "step_size.p"]
        native["step_size.kind"] = _WITHOUT_H.get(native["step_size.kind"], native["step_size.kind"])
    elif "alpha_h" in native:
        unused.append("ratio")
    else:
        native.setdefault("ratio", 0)
    native.setdefault("capacity", 1)
    if "batch" in native:
        native["record_every"] = _batch_interval(native["steps"], native.get("record_every", 10))
    return {key: value for key, value in native.items() if key not in unused}


def _batch_interval(steps: Any, interval: Any) -> Any:
    """Return the interval at which batch mode thins a curve to about 300 points."""
    try:
        total = parse_count(steps)
        return total // _BATCH_POINTS if total // parse_count(interval) > _BATCH_POINTS else interval
    except (ValueError, ZeroDivisionError):
        return interval  # Validation says which of the two is at fault.
