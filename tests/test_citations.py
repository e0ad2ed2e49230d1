"""The pages that cite tests and benchmarks cite only those that exist."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@cache
def functions_in(file):
    body = ast.parse(file.read_text(encoding="utf-8")).body if file.is_file() else []
    return {node.name for node in body if isinstance(node, ast.FunctionDef)}


@pytest.mark.parametrize("page", ["tests/README.md", "docs/reference/verification.md"])
def test_every_cited_test_and_benchmark_exists(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    cited = re.findall(r"`([\w/]+\.py)::(test_\w+)`", text)
    assert len(cited) == text.count("::") > 0
    assert [(file, name) for file, name in cited if name not in functions_in(ROOT / "tests" / file)] == []
    assert [file for file in re.findall(r"benchmarks/\w+\.py", text) if not (ROOT / file).is_file()] == []


def test_the_architecture_page_leads_to_files_and_names_that_exist():
    text, source = (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), ROOT / "src/sparring"
    paths = re.findall(r"`([\w/]+\.py)`", text)
    assert len(paths) > 30
    assert [path for path in paths if not ((ROOT / path).is_file() or any(source.rglob(path)))] == []
    named = re.findall(r"\| `([\w/]+\.py)` \| `(?:\w+\.)?(\w+)` \|", text)
    assert len(named) > 5
    assert [
        each for each in named if not re.search(rf"(def|class) {each[1]}\b", (source / each[0]).read_text())
    ] == []
