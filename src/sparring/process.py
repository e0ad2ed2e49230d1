"""Some settings hold for a whole process, and only `configure` changes them.

Nothing here imports JAX unless it has been imported already, so that a command which needs none stays quick.
"""

import ctypes
import gc
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from platform import libc_ver

from sparring import compilation_cache
from sparring.errors import InputError

THREADS_VARIABLE = "PJRT_NPROC"
"""XLA sizes its pool of CPU threads by this environment variable, once, as JAX starts."""
MOST_DEVICES = 256
_OWN_DEVICES = "SPARRING_CPU_DEVICES"
_DEVICES_FLAG = re.compile(r"--xla_force_host_platform_device_count=(\d+)")
_XLA_THREAD_NAME = "tf_XLAEigen"
_MALLOC_OPTIONS = {"M_TRIM_THRESHOLD": (-1, 2**30), "M_MMAP_MAX": (-4, 0), "M_ARENA_MAX": (-8, 1)}


def configure(*, threads: int | None = None, devices: int | None = None, platform: str | None = None) -> None:
    """Set this process up as the `sparring` command does. No other function of Sparring changes it.

    JAX then keeps compiled programs in the user's cache folder, so that a second run starts sooner, and
    glibc keeps freed memory, so that large networks train faster. A cache folder or malloc settings that
    the user has chosen stay as they are. Python also collects garbage less often. JAX gets a CPU device
    for each thread, unless the user has chosen their number, so that a run can share its updates among the
    cores. Call it before JAX computes anything. It may be called again.

    Args:
        threads: The number of threads that JAX computes with on the CPU. By default there is one for each
            core. It decides the order of sums, so an exact resume needs the number that the run began with.
        devices: The least number of CPU devices. There are then at least as many threads.
        platform: The platform that JAX uses. Give "cpu" to leave the GPUs' memory to workers.

    Raises:
        InputError: JAX has already started with other threads, with fewer devices or on another platform.
    """
    if threads is not None:
        _use_threads(threads)
    if devices is not None:
        _require_devices(devices)
    if not _jax_has_started():
        _use_a_device_for_each_thread(devices or 0)
    if platform is not None:
        _use_platform(platform)
    _use_compilation_cache()
    _keep_freed_memory()
    gc.set_threshold(50_000)  # At Python's default, loading JAX sets off hundreds of vain collections.


def thread_count() -> int:
    """Return the number of threads that JAX computes with on the CPU, or that it will start with.

    The environment may have changed since JAX started, so the threads are counted where Linux shows them.
    """
    running = 0
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # Some other thread has just ended.
            running += name.read_text(errors="replace").strip() == _XLA_THREAD_NAME
    if running:
        return running
    for variable in (THREADS_VARIABLE, "NPROC"):
        if os.environ.get(variable, "").isdecimal():
            return int(os.environ[variable])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _require_count(name: str, count: int) -> None:
    if isinstance(count, bool) or not isinstance(count, int) or count < 1:
        raise InputError(f"{name}={count!r}: should be a whole number, at least 1")


def _require_devices(devices: int) -> None:
    _require_count("devices", devices)
    if devices > MOST_DEVICES:
        raise InputError(f"devices={devices}: should be at most {MOST_DEVICES}")
    if not _jax_has_started():
        _use_threads(max(devices, thread_count()))
    elif devices > (present := sys.modules["jax"].local_device_count("cpu")):
        raise _too_late(f"with {present} CPU device(s)", f"devices={devices}")


def _use_a_device_for_each_thread(least: int) -> None:
    """A number of ours is noted, since a later call or a child process would take it for the user's."""
    present = str(_jax_option("jax_num_cpu_devices") or -1)
    if present == "-1" and (flag := _DEVICES_FLAG.search(os.environ.get("XLA_FLAGS", ""))):
        present = flag[1]
    if present in ("-1", os.environ.get(_OWN_DEVICES)) or int(present) < least:
        _set_jax_option("jax_num_cpu_devices", count := min(thread_count(), MOST_DEVICES))
        os.environ[_OWN_DEVICES] = str(count)


def _use_threads(threads: int) -> None:
    _require_count("threads", threads)
    if _jax_has_started() and threads != thread_count():
        raise _too_late(f"with {thread_count()} threads", f"threads={threads}")
    os.environ[THREADS_VARIABLE] = str(threads)


def _use_platform(platform: str) -> None:
    if not _jax_has_started():
        _set_jax_option("jax_platforms", platform)
    elif platform not in (_jax_option("jax_platforms"), current := sys.modules["jax"].default_backend()):
        raise _too_late(f"on the platform '{current}'", f"platform={platform!r}")


def _too_late(how: str, argument: str) -> InputError:
    return InputError(
        f"JAX has already started {how}, which cannot be changed. "
        f"Call sparring.configure({argument}) first, in a new process."
    )


def _use_compilation_cache() -> None:
    if _jax_option("jax_compilation_cache_dir") is None:
        _set_jax_option("jax_compilation_cache_dir", str(compilation_cache.default_folder()))
    if folder := _jax_option("jax_compilation_cache_dir"):
        compilation_cache.tidy(Path(str(folder)))
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        _set_jax_option("jax_persistent_cache_min_compile_time_secs", 0.05)


def _keep_freed_memory() -> None:
    """XLA allocates a program's scratch space at every call, and glibc would map a large one afresh.

    The page faults can cost as much as the arithmetic.
    """
    tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if libc_ver()[0] == "glibc" and not tuned:
        for option, value in _MALLOC_OPTIONS.values():
            ctypes.CDLL(None).mallopt(option, value)


def _jax_option(name: str) -> object:
    jax = sys.modules.get("jax")
    return jax.config.values[name] if jax else os.environ.get(name.upper())


def _set_jax_option(name: str, value: object) -> None:
    """JAX reads each option from the environment as it is imported, and never afterwards."""
    if jax := sys.modules.get("jax"):
        jax.config.update(name, value)
    else:
        os.environ[name.upper()] = str(value)


def _jax_has_started() -> bool:
    """JAX has no public way to ask, but it refuses another number of CPU devices once it has started."""
    if (jax := sys.modules.get("jax")) is None:
        return False
    devices = jax.config.jax_num_cpu_devices
    try:
        jax.config.update("jax_num_cpu_devices", devices + 1)
    except RuntimeError:
        return True
    jax.config.update("jax_num_cpu_devices", devices)
    return False
