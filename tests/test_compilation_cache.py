"""The cache of compiled programs mends itself, and keeps to its size."""

import os
import subprocess
import sys
import zlib

import pytest

from sparring import compilation_cache

PROGRAM = """
import sparring
sparring.configure()
import jax
jax.monitoring.register_event_listener(lambda event, **_: print(event.rpartition("/")[2]))
jax.jit(lambda x: 2 * x)(1.0)
"""


def compile_in_a_new_process(folder):
    cache = {"JAX_COMPILATION_CACHE_DIR": str(folder), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.run(command, env=os.environ | cache, capture_output=True, text=True, check=True)


def add_entry(folder, name, used_at, content=None):
    path = folder / f"jit_{name}-0-cache"
    path.write_bytes(zlib.compress(bytes(989), 0) if content is None else content)  # It takes 1,000 bytes.
    os.utime(path, (used_at, 1))
    return path


def names(folder):
    return sorted(path.name.removeprefix("jit_").removesuffix("-0-cache") for path in folder.glob("[!.]*"))


@pytest.mark.slow
def test_an_entry_that_was_cut_short_is_written_again_without_a_warning(tmp_path):
    compile_in_a_new_process(tmp_path)
    assert "cache_hits" in compile_in_a_new_process(tmp_path).stdout
    [entry] = tmp_path.glob("*-cache")
    entry.write_bytes(entry.read_bytes()[: entry.stat().st_size // 2])
    assert "Error reading" not in compile_in_a_new_process(tmp_path).stderr
    assert "cache_hits" in compile_in_a_new_process(tmp_path).stdout


@pytest.mark.parametrize("content", [b"", zlib.compress(b"program")[:-1], bytes(100)])
def test_only_broken_entries_are_deleted(tmp_path, content):
    add_entry(tmp_path, "whole", 1)
    add_entry(tmp_path, "broken", 2, content)
    (tmp_path / "notes").write_bytes(content)
    compilation_cache.tidy(tmp_path)
    assert names(tmp_path) == ["notes", "whole"]


@pytest.mark.parametrize(("ours", "kept"), [(True, ["a", "c"]), (False, ["a", "b", "c", "d"])])
def test_our_own_folder_keeps_the_most_recently_used_entries_that_fit(tmp_path, monkeypatch, ours, kept):
    monkeypatch.setattr(compilation_cache, "default_folder", lambda: tmp_path if ours else tmp_path / "ours")
    monkeypatch.setattr(compilation_cache, "LIMIT_BYTES", 2500)
    for name, used_at in {"a": 40, "b": 20, "c": 30, "d": 10}.items():
        add_entry(tmp_path, name, used_at)
    compilation_cache.tidy(tmp_path)
    assert names(tmp_path) == kept


def test_a_folder_that_does_not_exist_is_left_to_jax(tmp_path):
    compilation_cache.tidy(tmp_path / "absent")
    assert not (tmp_path / "absent").exists()
