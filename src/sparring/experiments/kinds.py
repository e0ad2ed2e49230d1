"""Telling apart the files that `sweep` reads and `train` does not."""

from sparring.experiments.documents import Document
from sparring.experiments.meta_parameters import is_meta_parameters
from sparring.settings import fold

SECTION = "sweep"
_CLUSTER_KEYS = {"account", "time", "nodes", "mempercpu", "taskspernode", "partition"}


def is_prediction(document: Document) -> bool:
    keys = _keys(document)
    return is_meta_parameters(document) or (bool(keys & {"problem", "rule"}) and "game" not in keys)


def is_sweep_file(document: Document) -> bool:
    return SECTION in _keys(document) or is_prediction(document)


def is_cluster_file(document: Document) -> bool:
    keys = _keys(document)
    return bool(keys & _CLUSTER_KEYS) and not keys & {"game", "behaviors"} and not is_sweep_file(document)


def _keys(document: Document) -> set[str]:
    return set(map(fold, document.data))
