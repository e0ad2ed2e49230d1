"""The presets' stacks of convolutions, forward and backward on one core: the kernels, plain JAX and PyTorch.

python benchmarks/convolutions.py

The contenders take turns, and each is timed by its CPU time. PyTorch runs with oneDNN in RLlib's environment,
in both of its memory formats, and the faster counts. All must give the same gradients.
"""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from measuring import HERE, use_cores

ROUNDS = 21


class Stack(NamedTuple):
    images: tuple[int, int, int, int]
    layers: list[tuple[int, int, int, int]]
    """Each has its outputs, side, stride and padding."""
    residual: bool = False
    """A residual block adds its images to its result. It lies inside a trunk, so they need a gradient."""


STACKS = {
    "view": Stack((1664, 15, 15, 2), [(8, 4, 2, 1), (16, 4, 2, 1), (32, 3, 2, 0)]),
    "state": Stack((832, 24, 24, 4), [(8, 4, 2, 1), (16, 4, 2, 1), (32, 4, 2, 0)]),
    "barrage": Stack((256, 10, 10, 23), [(16, 3, 1, 1), (16, 3, 1, 1)]),
    "residual": Stack((256, 6, 7, 32), [(32, 3, 1, 1), (32, 3, 1, 1)], residual=True),
}
Contender = Callable[[], list[float]]
"""It runs once, and gives its CPU seconds and the norm of the gradients."""


def draw(stack: Stack) -> list[Any]:
    """Give the images, and then each layer's weights and bias."""
    import numpy as np

    random, inputs = np.random.default_rng(0), stack.images[3]
    arrays = [random.normal(size=stack.images)]
    for outputs, side, _, _ in stack.layers:
        arrays += [random.normal(0, 1 / side / inputs**0.5, (side, side, inputs, outputs)), np.zeros(outputs)]
        inputs = outputs
    return [each.astype(np.float32) for each in arrays]


def in_jax(stack: Stack, arrays: list[Any], context: AbstractContextManager[None]) -> Contender:
    import jax
    import optax

    from sparring import compiling
    from sparring.kernels.operations import convolve

    def loss(images: Any, *weights: Any) -> Any:
        x = images
        for index, (_, _, stride, padding) in enumerate(stack.layers):
            adds = stack.residual and index == len(stack.layers) - 1
            x = convolve(x, *weights[2 * index : 2 * index + 2], stride, padding, None if adds else "relu")
            x = jax.nn.relu(images + x) if adds else x
        return (x**2).sum()

    wanted, operands = tuple(range(0 if stack.residual else 1, len(arrays))), jax.device_put(arrays)
    with context:
        gradient = jax.jit(jax.grad(loss, wanted)).lower(*operands).compile(compiling.options())

    def run() -> list[float]:
        start = time.process_time()
        found = jax.block_until_ready(gradient(*operands))
        return [time.process_time() - start, float(optax.tree.norm(found))]

    return run


def in_torch(process: subprocess.Popen[str], stack: Stack, arrays: Path, channels_last: bool) -> Contender:
    def run() -> list[float]:
        assert process.stdin and process.stdout  # noqa: PT018
        request = [str(arrays), stack.layers, stack.residual, channels_last]
        print(json.dumps(request), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    return run


def main() -> None:
    subprocess.run(["sh", HERE / "rllib-env.sh"], check=True)
    use_cores(1)
    import numpy as np

    import sparring
    from sparring.kernels import library

    sparring.configure()
    command, pipe = [HERE.parent / ".venv-rllib/bin/python", HERE / "torch_side.py"], subprocess.PIPE
    print(f"stack     {library.chosen().name + ', ms':>12}  plain JAX, ms  PyTorch, ms  PyTorch / kernels")
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as torch,
    ):
        for name, stack in STACKS.items():
            arrays, stored = draw(stack), Path(folder, f"{name}.npz")
            np.savez(stored, *arrays)
            contenders = [in_jax(stack, arrays, each) for each in (nullcontext(), sparring.plain_jax())]
            contenders += [in_torch(torch, stack, stored, each) for each in (True, False)]
            seconds, norms = np.array([[run() for run in contenders] for _ in range(ROUNDS)]).T
            np.testing.assert_allclose(norms, norms[0, 0], rtol=1e-3)
            ours, plain, *theirs = (1e3 * statistics.median(each) for each in seconds)
            print(f"{name:9} {ours:12.1f} {plain:14.1f} {min(theirs):12.1f} {min(theirs) / ours:18.2f}")


if __name__ == "__main__":
    main()
