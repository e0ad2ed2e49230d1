"""A project's code loads however it is laid out, without being installed."""

import sys

import pytest

from sparring import plugins
from sparring.errors import InputError

from toys.projects import write

pytestmark = pytest.mark.usefixtures("new_shell")

MAKE = "\ndef make(): return SIZE\n"
LAYOUTS = {
    "relative": {
        "ring/__init__.py": "",
        "ring/rules.py": "SIZE = 7",
        "ring/bout.py": "from .rules import SIZE",
    },
    "absolute": {
        "ring/__init__.py": "",
        "ring/rules.py": "SIZE = 7",
        "ring/bout.py": "from ring.rules import SIZE",
    },
    "two levels up": {"ring/rules.py": "SIZE = 7", "ring/envs/bout.py": "from ..rules import SIZE"},
    "no __init__": {"src/ring/rules.py": "SIZE = 7", "src/ring/bout.py": "from src.ring.rules import SIZE"},
    "named as its package": {"ring/rules.py": "SIZE = 7", "ring/ring.py": "from ring.rules import SIZE"},
    "a neighbour named as the package": {
        "ring/__init__.py": "1 / 0",
        "ring/ring.py": "SIZE = 7",
        "ring/bout.py": "from ring import SIZE",
    },
    "the package itself": {"ring/rules.py": "SIZE = 7", "ring/__init__.py": "from .rules import SIZE"},
    "named as a library that it imports": {"json/bout.py": "import json; SIZE = json.loads('7')"},
    "imported by its package": {
        "ring/__init__.py": "from .bout import make",
        "ring/rules.py": "SIZE = 7",
        "ring/bout.py": "from .rules import SIZE",
    },
}


def project(folder, layout, size="7"):
    """Write the layout, and return its last file, which gets the factory."""
    files = {name: text.replace("7", size) for name, text in LAYOUTS[layout].items()}
    main = list(files)[-1]
    return write(folder, files | {main: files[main] + MAKE}) / main


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_loads_from_any_folder(layout, tmp_path):
    assert plugins.call_factory(f"python:{project(tmp_path / 'my-project', layout)}:make") == 7


@pytest.mark.parametrize("layout", ["relative", "absolute", "two levels up", "no __init__"])
def test_a_module_loads_from_the_current_folder(layout, tmp_path):
    name = ".".join(project(tmp_path, layout).relative_to(tmp_path).with_suffix("").parts)
    assert plugins.call_factory(f"python:{name}:make") == 7


def test_a_file_imports_from_the_current_folder(tmp_path):
    write(tmp_path, {"ring_rules.py": "SIZE = 7", "envs/bout.py": f"from ring_rules import SIZE{MAKE}"})
    assert plugins.call_factory("python:envs/bout.py:make") == 7


@pytest.mark.parametrize("layout", ["relative", "absolute", "no __init__"])
def test_two_projects_with_one_package_name_are_kept_apart(layout, tmp_path):
    files = [project(tmp_path / size, layout, size) for size in "12"]
    assert [plugins.call_factory(f"python:{file}:make") for file in [*files, files[0]]] == [1, 2, 1]


def test_a_files_relative_imports_never_come_from_an_installed_copy(tmp_path):
    project(tmp_path / "site-packages", "relative", "1")
    sys.path.insert(0, str(tmp_path / "site-packages"))
    assert plugins.call_factory(f"python:{project(tmp_path / 'clone', 'relative')}:make") == 7


def test_a_package_with_the_name_of_a_library_in_use_is_refused(tmp_path):
    write(tmp_path, {"json/rules.py": "SIZE = 7", "json/bout.py": f"from .rules import SIZE{MAKE}"})
    with pytest.raises(InputError, match="already in use under that name"):
        plugins.load_factory("python:json/bout.py:make")
    assert sys.modules["json"].loads("1") == 1


def test_a_module_that_two_folders_hold_is_refused(tmp_path):
    folders = [project(tmp_path / each, "relative").parents[1] for each in "ab"]
    with pytest.raises(InputError, match=r"Both .*a and .*b hold a module ring\.bout"):
        plugins.seek("python:ring.bout:make", *folders)


@pytest.mark.parametrize(
    ("rules", "error"),
    [
        ("\nif SIZE\n", "SyntaxError"),
        ("\nimport absent_library\n", "No module named 'absent_library'"),
        ("import sys\nsys.exit(2)\n", "SystemExit"),
        ("import json\njson.loads('{')\n", "JSONDecodeError"),
    ],
)
@pytest.mark.parametrize("source", ["ring/bout.py", "ring.bout"])
def test_a_failed_import_gives_the_users_innermost_line(rules, error, source, tmp_path):
    project(tmp_path, "relative").with_name("rules.py").write_text(rules)
    with pytest.raises(InputError, match=rf"{error}.*ring/rules\.py, line 2\)$"):
        plugins.load_factory(f"python:{source}:make")


def test_an_installed_package_that_the_user_names_has_its_lines_too(tmp_path):
    write(tmp_path, {"site-packages/ring.py": "import json\ndef make(): json.loads('{')"})
    sys.path.append(str(tmp_path / "site-packages"))
    with pytest.raises(InputError, match=r"site-packages/ring\.py, line 2\)$"):
        plugins.call_factory("python:ring:make")
