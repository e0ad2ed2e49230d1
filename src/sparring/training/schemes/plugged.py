"""What matchmakers and gates share: how a file names one, and how a user supplies their own."""

from types import SimpleNamespace
from typing import Any, Literal

from pydantic import BeforeValidator, Field

from sparring import plugins
from sparring.errors import InputError
from sparring.settings import Settings


class UsersRule(Settings):
    """This is your own rule. `python:FILE:FACTORY` stands for `{kind: python, factory: ...}`."""

    kind: Literal["python"] = "python"
    factory: str
    """This names the class or function that makes it, as `python:FILE:FACTORY`."""
    args: dict[str, Any] = Field(default_factory=dict)
    """These arguments go to the factory."""


def short_forms(default: str) -> BeforeValidator:
    """Let a name stand for `{kind: name}`, and a section without a kind be of the default one."""

    def expand(value: Any) -> Any:
        if isinstance(value, str):
            is_code = value.startswith(plugins.PREFIX)
            return {"kind": "python", "factory": value} if is_code else {"kind": value}
        return {"kind": default} | value if isinstance(value, dict) else value

    return BeforeValidator(expand)


def build(settings: Settings, method: str) -> Any:
    """The rule itself. The settings of a built-in rule are the rule."""
    if not isinstance(settings, UsersRule):
        return settings
    rule = plugins.call_factory(settings.factory, **settings.args)
    if callable(rule) and not hasattr(rule, method):  # A function stands for the rule's one method.
        return SimpleNamespace(**{method: rule})
    if not callable(getattr(rule, method, None)):
        raise InputError(f"{settings.factory} should return an object with a method `{method}`")
    return rule
