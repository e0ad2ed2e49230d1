"""Sending a pytree to a worker and back."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from sparring.policies.weights import Tensors, from_tensors, to_tensors

Tree = TypeVar("Tree")


class Portable(Generic[Tree]):
    """It hands a pytree over as it is within a process, and between processes as named arrays alone.

    A pickled pytree would bring new copies of its static parts, and each job would then compile again.
    """

    def __init__(self, tree: Tree | None, tensors: Tensors | None = None) -> None:
        self._tree, self._tensors = tree, tensors or {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Portable, (None, self.tensors())

    def tensors(self) -> Tensors:
        return self._tensors if self._tree is None else to_tensors(self._tree)

    def tree(self, outline: Callable[[], Tree], source: str = "A job") -> Tree:
        """Give the tree. Only if it has travelled is the `outline` of its shapes asked for."""
        return from_tensors(outline(), self._tensors, source) if self._tree is None else self._tree
