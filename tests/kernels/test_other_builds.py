"""Builds under the sanitisers, with every width of vector, and for ARM, are each compared with XLA."""

import functools
import os
import runpy
import shutil
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import example, given, settings

from toys.convolutions import Shape, assert_equal, result_and_gradients, shapes

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
BUILD = runpy.run_path(str(HERE.parents[1] / "hatch_build.py"))
SANITISED = ["c++", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
ARM_COMPILER, ARM_EMULATOR = "aarch64-linux-gnu-g++", "qemu-aarch64"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    if missing := [name for name in ("c++", ARM_COMPILER, ARM_EMULATOR) if not shutil.which(name)]:
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"There is no {missing[0]}")

    def build(compiler, flags):
        program = tmp_path_factory.mktemp("kernels") / "driver"
        source = ["-I", BUILD["KERNELS"], HERE / "driver.cc", "-o", program]
        warnings = ["-Wall", "-Wextra", "-Werror", "-Wno-psabi"]
        subprocess.run([compiler[0], *BUILD["FLAGS"], *compiler[1:], *warnings, *flags, *source], check=True)
        return program

    # Without its -m flags the compiler splits a wide vector, so any processor can run AVX-512's tiles.
    portable = [
        [flag for flag in flags if flag.startswith("-D")]
        for flags in BUILD["instruction_sets"]("x86_64").values()
    ]
    arm = build([ARM_COMPILER, "-static"], BUILD["instruction_sets"]("aarch64")["baseline"])
    return [*([build(SANITISED, flags)] for flags in portable), [ARM_EMULATOR, arm]]


@settings(max_examples=40)
@given(shapes())
@example(Shape(401, 1, 1, 84, 128, 1, 1, 0, True))
@example(Shape(141, 1, 1, 84, 128, 1, 1, 0, True, sparse=True))
@example(Shape(141, 1, 1, 128, 48, 1, 1, 0, True, sparse=True))
@example(Shape(1, 1, 1, 256, 128, 1, 1, 0, True, sparse=True))
@example(Shape(5, 1, 1, 3, 64, 1, 1, 0, False))
@example(Shape(1, 1, 1, 1, 1, 1, 1, 0, True))
@example(Shape(2, 40, 33, 3, 16, 8, 4, 0, True))
def test_every_build_stays_inside_its_arrays_and_gives_xlas_result_and_gradients(programs, shape):
    arrays = shape.arrays()
    expected = [
        np.ravel(each) for each in jax.jit(functools.partial(result_and_gradients, shape.by_xla))(*arrays)
    ]
    given_bytes, ends = (
        b"".join(each.tobytes() for each in arrays),
        np.cumsum([each.size for each in expected]),
    )
    for program in programs:
        done = subprocess.run(
            [*program, *(str(int(each)) for each in shape)], input=given_bytes, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        assert_equal(np.split(np.frombuffer(done.stdout, np.float32), ends[:-1]), expected)
