"""A program that was written against a release keeps working."""

from pathlib import Path

import sparring

from toys import interface

PROMISED = set(Path(__file__).with_name("interface.txt").read_text().splitlines())


def test_nothing_that_was_released_has_gone_or_changed():
    assert sorted(PROMISED - interface.lines()) == []


def test_nothing_is_public_by_accident():
    assert sorted(interface.lines() - PROMISED) == [], "If these are meant, add them to interface.txt."


def test_a_new_required_argument_would_be_noticed(monkeypatch):
    monkeypatch.setattr(sparring, "status", lambda run, *, verbose: None, raising=False)
    assert PROMISED - interface.lines() == {"sparring.status needs (run)"}
