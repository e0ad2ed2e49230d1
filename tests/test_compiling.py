import subprocess
import sys

PROGRAM = """
import jax, numpy
from sparring import compiling

def mappings():
    return len(open("/proc/self/maps").readlines())

program = compiling.jit(lambda x: (x * 2).cumsum().sum())
program(numpy.zeros(1))
before = mappings()
for size in range(2, 22):
    program(numpy.zeros(size))
compiling.limit_compiled_code()
full, compiling._MOST_MAPPINGS = mappings(), before
compiling.limit_compiled_code()
print(full - before, mappings() - before)
"""


def test_compiled_code_is_dropped_only_when_it_holds_too_many_mappings():
    """In a process of its own, so that the other tests keep their code."""
    held, left = map(int, subprocess.check_output([sys.executable, "-c", PROGRAM]).split())
    assert held > 50
    assert left < held / 2
