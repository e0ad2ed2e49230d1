import functools
import subprocess
import sys

import pytest

from sparring.objects.fingerprint import Fingerprint

from toys.small_runs import FOLDER, USERS_ENVIRONMENT

CELL = """
import dataclasses, functools, threading
import numpy as np

LIMIT, TABLE, NAMES, LOCK, steps = 3, np.arange(4), {"a", "b", "c"}, threading.Lock(), 0

@functools.cache
def helper(x):
    return x + 10

def scaled(by):
    return lambda x: x * by

class Base:
    @staticmethod
    def floor():
        return 20

@dataclasses.dataclass
class Thing(Base):
    size: int = 30
    scale = staticmethod(scaled(40))

    @property
    def half(self):
        return 0.5

    def opens(self, spell, margin=50):
        with LOCK:
            return [helper(each) < LIMIT for each in TABLE] and NAMES and spell.steps and Thing

thing = functools.partial(Thing(60).opens, margin=70)
"""


def digest(text, file="<ipython-input-1>"):
    exec(compile(text, file, "exec"), namespace := {"__name__": "__main__"})
    return Fingerprint(namespace["thing"]).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 3,", "= 4,"),
        ("arange(4)", "arange(1, 5)"),
        ('"c"', '"d"'),
        ("x + 10", "x - 10"),
        ("0.5", "0.6"),
        *((str(number), str(number + 1)) for number in range(10, 80, 10)),
    ],
)
def test_it_changes_with_whatever_the_object_uses(old, new):
    assert digest(CELL.replace(old, new)) != digest(CELL)


def test_it_ignores_files_lines_comments_and_globals_that_only_share_an_attributes_name():
    moved = "\n\n# A comment.\n" + CELL.replace("Lock(), 0", "Lock(), 1")
    assert digest(moved, "script.py") == digest(CELL)


def test_it_ignores_cached_properties():
    class Lazy:
        @functools.cached_property
        def table(self):
            return [1]

    before = Fingerprint(lazy := Lazy()).digest
    assert lazy.table == [1]
    assert Fingerprint(lazy).digest == before


def test_it_covers_a_module_of_the_users(tmp_path, monkeypatch):
    (tmp_path / "fingerprinted.py").write_text("SIZE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    text = "import fingerprinted\nthing = lambda: fingerprinted.SIZE"
    before = digest(text)
    sys.modules["fingerprinted"].SIZE = 2
    assert digest(text) != before


def test_it_is_the_same_in_another_process_and_for_a_script():
    from toys import notebook

    program = (FOLDER / "notebook.py").read_text() + (
        "from sparring.objects.fingerprint import Fingerprint\nprint(Fingerprint(OBJECTS).digest)"
    )
    environment = USERS_ENVIRONMENT | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.strip() == Fingerprint(notebook.OBJECTS).digest
