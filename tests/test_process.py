"""What `configure` does to a process, and that nothing else does. Each test runs in a new interpreter."""

import json
import os
import platform
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import sparring
from sparring.process import thread_count

from toys.small_runs import QUICK_START, SMALL, UPDATE, train

linux_only = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It reads /proc, and asks glibc.")

PRELUDE = """
import ctypes, json, os, sys
import sparring
from sparring.process import thread_count

def refusal(**arguments):
    try:
        sparring.configure(**arguments)
    except sparring.InputError as error:
        return str(error)

def maps_large_blocks():
    '''By default glibc maps a block of 64 MB by itself, and so sets a flag in the word before it.'''
    malloc = ctypes.CDLL(None).malloc
    malloc.restype = ctypes.c_void_p
    return bool(ctypes.c_size_t.from_address(malloc(2**26) - 8).value & 2)
"""


def python(program, **variables):
    """Return what the program leaves in `answer`, and its standard error."""
    ours = ("JAX_", "PJRT_", "NPROC", "MALLOC_", "GLIBC_", "SPARRING_CPU")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    text = PRELUDE + textwrap.dedent(program) + "\nprint(json.dumps(answer))"
    ended = subprocess.run(
        [sys.executable, "-c", text], env=environment | variables, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout), ended.stderr


@linux_only
@pytest.mark.parametrize("before", ["", "import jax"])
def test_configure_sets_the_threads_platform_cache_and_malloc(before, tmp_path):
    program = f"""
        {before}
        mapped = maps_large_blocks()
        sparring.configure(threads=3, platform="cpu")
        imported = "jax" in sys.modules
        import jax
        devices = len(jax.devices())
        os.environ["PJRT_NPROC"] = "5"  # JAX no longer looks.
        answer = dict(
            mapped=[mapped, maps_large_blocks()],
            imported=imported,
            jax=[devices, jax.config.jax_platforms, jax.config.jax_compilation_cache_dir],
            threads=thread_count(),
            again=refusal(threads=3, platform="cpu"),
            late=[refusal(threads=5), refusal(platform="tpu")],
        )
    """
    answer, _ = python(program, XDG_CACHE_HOME=str(tmp_path))
    threads, device = answer.pop("late")
    assert answer == {
        "mapped": [True, False],
        "imported": bool(before),
        "jax": [3, "cpu", str(tmp_path / "sparring" / "jax")],
        "threads": 3,
        "again": None,
    }
    assert "already started with 3 threads" in threads
    assert "already started on the platform 'cpu'" in device


@linux_only
def test_configure_keeps_the_users_own_cache_and_malloc_settings():
    program = """
        sparring.configure()
        answer = [os.environ["JAX_COMPILATION_CACHE_DIR"], maps_large_blocks()]
    """
    assert python(program, JAX_COMPILATION_CACHE_DIR="mine", MALLOC_ARENA_MAX="2")[0] == ["mine", True]


@pytest.mark.parametrize(
    ("variables", "calls", "devices"),
    [
        ({}, [{"threads": 4}, {"threads": 2}], "2"),
        ({"PJRT_NPROC": "1"}, [{}, {"devices": 3}, {}], "3"),
        ({"PJRT_NPROC": "1", "JAX_NUM_CPU_DEVICES": "5"}, [{}], "5"),
        ({"PJRT_NPROC": "1", "JAX_NUM_CPU_DEVICES": "5"}, [{"devices": 6}], "6"),
        ({"PJRT_NPROC": "1", "JAX_NUM_CPU_DEVICES": "5", "SPARRING_CPU_DEVICES": "5"}, [{}], "1"),
        ({"XLA_FLAGS": "--xla_force_host_platform_device_count=4"}, [{}], None),
    ],
)
def test_jax_gets_a_device_for_each_thread_unless_the_user_has_chosen(variables, calls, devices):
    program = f"""
        for arguments in {calls}:
            sparring.configure(**arguments)
        answer = os.environ.get("JAX_NUM_CPU_DEVICES")
    """
    assert python(program, **variables)[0] == devices


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True])
def test_a_thread_count_is_a_whole_number(threads):
    with pytest.raises(sparring.InputError, match="should be a whole number, at least 1"):
        sparring.configure(threads=threads)


@pytest.mark.slow
@linux_only
def test_library_calls_leave_the_process_as_it_is_and_say_how_to_resume_exactly(tmp_path):
    run = train("tic_tac_toe", tmp_path / "run", 1)
    program = f"""
        import jax
        def state():
            return dict(os.environ), jax.config.values, maps_large_blocks()
        before = state()
        sparring.resume({str(run.path)!r}, steps={2 * UPDATE}, progress=False)
        sparring.match("tic_tac_toe", "random", "random", games=2)
        sparring.check(dict(game="tic_tac_toe"), overrides={SMALL!r})
        answer = before == state()
    """
    cache = str(Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).absolute())
    started = thread_count()
    variables = {"XLA_FLAGS": QUICK_START["XLA_FLAGS"], "NPROC": str(started + 1)}
    cached = {"JAX_COMPILATION_CACHE_DIR": cache, "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1"}
    unchanged, warnings = python(program, **variables, **cached)
    assert unchanged
    assert f"started with {started} threads and goes on with {started + 1}" in warnings
    assert f"call sparring.configure(threads={started}) before JAX starts" in warnings
