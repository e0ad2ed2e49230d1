"""A factory's arguments follow its name, as in `python:bots.py:Counter(depth=2, style=bold)`."""

import ast
import re
from typing import Any

from sparring.errors import InputError

_CALL = re.compile(r"(python:.*?:\w+)(\(.*\))", re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None}


def split(reference: str) -> tuple[str, str]:
    """Give a reference without its arguments, and those with their parentheses, if it has any."""
    call = _CALL.fullmatch(reference)
    return (call[1], call[2]) if call else (reference, "")


def parse(reference: str) -> dict[str, Any]:
    """Read the arguments, and run nothing. A value is one of Python's literals, or else is text."""
    text = f"factory{split(reference)[1] or '()'}"
    try:
        call = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
        found = {each.arg: _value(text, each.value) for each in call.keywords if each.arg}
        if len(found) == len(call.keywords):
            return found
    raise InputError(
        f"'{reference}' should give each argument once, as KEY=VALUE, with commas between them and quotes "
        "around any path, as in python:bots.py:make(depth=2,book='data/book.txt')"
    )


def _value(text: str, node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        word = ast.get_source_segment(text, node) or ""
        return _WORDS.get(word.lower(), word)
