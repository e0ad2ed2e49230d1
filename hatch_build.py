"""This build hook compiles the C++ kernels, once for each instruction set of the processor's family.

Without a compiler the package is built all the same, and computes in plain JAX.
"""

import os
import platform
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

KERNELS = Path(__file__).parent / "src" / "sparring" / "kernels"
FLAGS = ["-std=c++17", "-O3", "-ffp-contract=fast"]
# The libraries define the same names, and one must never run another's instructions.
_LIBRARY_FLAGS = ["-shared", "-fPIC", "-fvisibility=hidden", "-DNDEBUG"]


def instruction_sets(machine: str) -> dict[str, list[str]]:
    """Give the compiler's flags for each instruction set that a family of processors may have."""

    def vectors(lanes: int, registers: int) -> list[str]:
        return [f"-DVECTOR_LANES={lanes}", f"-DVECTOR_REGISTERS={registers}"]

    if machine != "x86_64":
        return {"baseline": vectors(4, 32)}
    return {
        "baseline": vectors(4, 16),
        "avx2": [*vectors(8, 16), "-mavx2", "-mfma"],
        "avx512": [*vectors(16, 32), "-mavx512f", "-mfma"],
    }


def compiler() -> list[str]:
    """Give the command of the C++ compiler, which is empty if there is none."""
    command = shlex.split(os.environ.get("CXX") or "c++")
    return command if os.name == "posix" and shutil.which(command[0]) else []


class BuildKernels(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return ["jaxlib>=0.10"] if compiler() else []  # It has the headers of XLA's foreign functions.

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if not compiler():
            self.app.display_warning("There is no C++ compiler, so Sparring will compute in plain JAX.")
            return
        folder = KERNELS if version == "editable" else Path(self._scratch.name)
        wanted = {
            folder / f"lib{name}.so": flags for name, flags in instruction_sets(platform.machine()).items()
        }
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._compile, wanted, wanted.values()))
        if version != "editable" and (built := list(filter(Path.exists, wanted))):
            build_data["force_include"] |= {str(path): f"sparring/kernels/{path.name}" for path in built}
            # The libraries are loaded by ctypes, so they suit any Python.
            system = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data |= {"pure_python": False, "tag": f"py3-none-{system}"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _compile(self, library: Path, flags: list[str]) -> None:
        library.unlink(missing_ok=True)
        headers = ["-isystem", str(files("jaxlib") / "include")]
        source = [*_LIBRARY_FLAGS, str(KERNELS / "handlers.cc"), "-o", str(library)]
        done = subprocess.run(
            [*compiler(), *FLAGS, *flags, *headers, *source], capture_output=True, text=True
        )
        if done.returncode:
            self.app.display_warning(f"Sparring will do without {library.name}:\n{done.stderr}")
