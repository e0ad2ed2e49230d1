import dataclasses
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyspiel
import pytest

from sparring.exact import cache, enumeration
from sparring.games.catalog import make_game

KUHN = "openspiel:kuhn_poker"


@pytest.fixture
def walks(tmp_path, monkeypatch):
    """Cache trees of any size in an empty folder, and list the games that are walked."""
    walked, walk = [], enumeration.openspiel_histories
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "trees"))
    monkeypatch.setattr(enumeration, "SMALL", 0)
    monkeypatch.setattr(enumeration, "_known", {})
    monkeypatch.setattr(enumeration, "openspiel_histories", lambda *args: walked.append(args) or walk(*args))
    return walked


def as_in_a_new_process(name):
    enumeration._known.clear()
    return enumeration.histories_of(make_game(name))


def key(name, **args):
    game = make_game(name, **args)
    return cache.key_of(game.instance.game, game.spec)


def assert_same(first, second):
    np.testing.assert_equal(*(dataclasses.astuple(each)[1:] for each in (first, second)))


def test_a_tree_is_walked_once_and_read_back_whole(walks):
    assert_same(as_in_a_new_process(KUHN), as_in_a_new_process(KUHN))
    assert len(walks) == 1


@pytest.mark.parametrize("harm", [lambda data: data[:-1], lambda data: data[:-1] + b"\x07", lambda data: b""])
def test_a_damaged_entry_is_built_again(walks, harm):
    built = as_in_a_new_process(KUHN)
    (entry,) = cache.folder().iterdir()
    entry.write_bytes(harm(whole := entry.read_bytes()))
    assert_same(as_in_a_new_process(KUHN), built)
    assert (len(walks), entry.read_bytes()) == (2, whole)


def test_another_games_entry_is_not_taken(walks):
    as_in_a_new_process(KUHN)
    (entry,) = cache.folder().iterdir()
    entry.rename(entry.with_stem(key(f"{KUHN}(players=3)")))
    assert len(as_in_a_new_process(f"{KUHN}(players=3)")) == 600


def test_a_folder_that_cannot_be_written_only_costs_time(walks):
    cache.folder().write_text("in the way")
    assert len(as_in_a_new_process(KUHN)) == 54


def test_the_key_follows_the_parameters_and_the_library(monkeypatch):
    keys = [key(KUHN), key(KUHN, players=2), key(KUHN, players=3)]
    monkeypatch.setattr(pyspiel, "__version__", "99")
    assert keys[0] == keys[1]
    assert len({*keys, key(KUHN)}) == 3


def test_the_key_follows_a_file_that_the_game_reads(tmp_path):
    file, keys = tmp_path / "table.nfg", set()
    for prize in (1, 2):
        file.write_text(f'NFG 1 R "table"\n{{ "row" "column" }} {{ 2 2 }}\n\n{prize} -{prize} 0 0 0 0 1 -1\n')
        keys.add(key("openspiel:nfg_game", filename=str(file)))
    assert len(keys) == 2


def test_a_game_that_is_written_in_python_is_never_stored():
    assert key("openspiel:python_kuhn_poker") is None
    assert key("openspiel:misere(game=python_kuhn_poker())") is None
    assert key("openspiel:misere(game=kuhn_poker())") is not None


def test_the_least_recently_used_entries_make_room(walks, monkeypatch):
    histories = as_in_a_new_process(KUHN)
    (entry,) = cache.folder().iterdir()
    monkeypatch.setattr(cache, "LIMIT_BYTES", 3 * entry.stat().st_size + 100)
    for name in ("a.tree", ".b.tree.0123.tmp", "notes"):
        (cache.folder() / name).write_bytes(entry.read_bytes())
        os.utime(cache.folder() / name, (len(name), -len(name) % 100))
    os.utime(entry, (0, 0))
    as_in_a_new_process(KUHN)
    cache.store("c", histories)
    assert {path.name for path in cache.folder().iterdir()} == {entry.name, "a.tree", "c.tree", "notes"}


def test_writers_and_readers_of_one_entry_need_no_lock(walks):
    histories = as_in_a_new_process(KUHN)

    def write_and_read(_):
        cache.store("shared", histories)
        return cache.load("shared", histories.spec)

    with ThreadPoolExecutor(4) as threads:
        for found in threads.map(write_and_read, range(12)):
            assert_same(found, histories)
