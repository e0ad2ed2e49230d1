import logging
import shutil

import numpy as np
import pytest

import sparring
from sparring.kernels import library
from sparring.training.config import hardware

from toys.small_runs import train


@pytest.fixture
def choose(monkeypatch):
    """It chooses the kernels afresh, as a new process with this variable and these libraries would."""

    def choose(variable="", folder=None):
        monkeypatch.setenv(library.VARIABLE, variable)
        if folder:
            monkeypatch.setattr(library, "_path", lambda name: folder / f"lib{name}.so")
        library.chosen.cache_clear()
        return library.chosen()

    yield choose
    library.chosen.cache_clear()


def test_the_processors_flags_decide_the_instruction_set():
    from numpy._core._multiarray_umath import __cpu_features__ as has

    wider = ["avx2"] * (has["AVX2"] and has["FMA3"]) + ["avx512"] * has["AVX512F"]
    assert library.instruction_sets() == ["baseline", *wider]


@pytest.mark.parametrize("asked", ["jax", "baseline", " Baseline "])
def test_the_variable_overrides_the_choice(choose, asked):
    assert choose(asked) == library.Kernels(asked.strip().lower())


def test_kernels_that_cannot_be_had_are_refused_with_those_that_can(choose, tmp_path):
    with pytest.raises(sparring.InputError, match=r"SPARRING_KERNELS names no kernels: 'avx'.*avx2"):
        choose("avx")
    shutil.copy(library._path("baseline"), tmp_path)
    with pytest.raises(sparring.InputError, match=r"is avx512, but here it can be jax, baseline\.$"):
        choose("avx512", tmp_path)


def test_a_library_of_another_system_leaves_plain_jax_and_the_reason(choose, tmp_path):
    (tmp_path / "libbaseline.so").write_bytes(b"MZ" * 100)
    name, trouble = choose(folder=tmp_path)
    assert name == "jax"
    assert "cannot be loaded" in trouble


def test_a_run_records_its_kernels_and_says_once_what_it_costs_to_have_none(choose, tmp_path, caplog):
    assert (
        train("tic_tac_toe", tmp_path / "tuned", 1).status().hardware.kernels
        == library.instruction_sets()[-1]
    )
    assert "C++" not in caplog.text
    choose(folder=tmp_path)
    hardware.mention_plain_jax.cache_clear()
    with caplog.at_level(logging.WARNING):
        runs = [train("tic_tac_toe", tmp_path / name, 1) for name in "ab"]
    assert runs[0].status().hardware.kernels == "jax"
    assert caplog.text.count("takes a C++ compiler") == 1


def test_a_policy_plays_alike_on_either_path(tmp_path):
    policy = sparring.load_policy(train("tic_tac_toe", tmp_path, 1).path)
    board, legal = np.random.default_rng(0).integers(0, 2, (3, 3, 2)), np.ones(9, bool)
    with sparring.plain_jax():
        expected = policy.probabilities(board, legal)
    np.testing.assert_allclose(policy.probabilities(board, legal), expected, rtol=1e-5)
