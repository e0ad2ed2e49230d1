import pytest

from sparring import plugins
from sparring.errors import GameError, InputError

SOURCE = """\
import json
from sparring.errors import GameError, InputError

def parse():
    return json.loads("{")

def nested():
    return parse()

def refused():
    raise InputError("no seats")

def broken():
    raise GameError("it hung")
"""


@pytest.fixture
def mine(tmp_path):
    (file := tmp_path / "mine.py").write_text(SOURCE)
    return file


def test_an_error_names_the_innermost_line_of_the_users_and_not_a_librarys(mine):
    with pytest.raises(InputError) as caught:
        plugins.call_factory(f"python:{mine}:nested")
    assert str(caught.value).startswith(f"python:{mine}:nested raised JSONDecodeError: Expecting")
    assert str(caught.value).endswith(f"({mine}, line 5)")


def test_bad_input_that_the_users_code_causes_gets_their_line(mine):
    with pytest.raises(InputError, match=r"no seats \(.*mine.py, line 11\)$"):
        plugins.call_factory(f"python:{mine}:refused")


def test_sparrings_own_errors_pass_unchanged(mine):
    with pytest.raises(GameError, match=r"^it hung$"):
        plugins.call_factory(f"python:{mine}:broken")
    with pytest.raises(InputError, match=r"^There is no file"):
        plugins.call_factory(f"python:{mine.with_name('absent.py')}:make")


def test_a_failed_import_names_the_line_in_the_module_that_failed(tmp_path):
    (tmp_path / "neighbour_that_fails.py").write_text("\n\n1 / 0\n")
    (tmp_path / "main.py").write_text("import neighbour_that_fails\n")
    with pytest.raises(InputError, match=r"ZeroDivisionError.*neighbour_that_fails.py, line 3"):
        plugins.load_factory(f"python:{tmp_path / 'main.py'}:make")
