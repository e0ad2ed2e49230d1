from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import sparring
from sparring.algorithms import soap
from sparring.errors import InputError

from toys import small_runs

SOAP = {"ppo.optimiser": "soap"}


@dataclass(frozen=True)
class Subclass(sparring.PPO):
    pass


class Idle(sparring.Algorithm):
    def start(self, spec, networks, key):
        return ()

    def improve(self, plan, numbers, weights, experience, key):
        return weights, {}


def descended(gradient_at, start, steps, rate):
    def step(carry, count):
        return soap.descend(carry[0], gradient_at(carry[0], count), carry[1], rate, 0.5), None

    return jax.lax.scan(step, (start, soap.start(start)), np.arange(steps))[0][0]


def test_soap_is_optaxs_adam_until_it_has_found_its_bases():
    gradients = 0.01 * jax.random.normal(jax.random.key(0), (6, 3, 4))
    adam = optax.adam(lambda count: 0.1 * (count + 1) / 50, b1=0, b2=0.99)
    _, changes = jax.lax.scan(
        lambda state, each: adam.update(each, state)[::-1], adam.init(gradients[0]), gradients
    )
    found = descended(lambda _, count: gradients[count], np.zeros((3, 4), np.float32), 6, 0.1)
    np.testing.assert_allclose(found, changes.sum(axis=0), rtol=1e-3)


def test_soap_comes_far_nearer_than_adam_in_a_badly_conditioned_regression():
    random = np.random.default_rng(0)
    rotation, wanted = np.linalg.qr(random.normal(size=(6, 6)))[0], np.float32(random.normal(size=(6, 3)))
    inputs = jnp.asarray(random.normal(size=(600, 8, 6)) * np.logspace(-1, -3, 6)[None, None] @ rotation)
    adam = optax.adam(0.02, b1=0, b2=0.99)

    def gradient_at(weights, count):
        return inputs[count].T @ inputs[count] @ (weights - wanted)

    def step(count, carry):
        change, state = adam.update(gradient_at(carry[0], count), carry[1])
        return carry[0] + change, state

    by_adam, _ = jax.lax.fori_loop(0, 600, step, (0 * wanted, adam.init(wanted)))
    by_soap = descended(gradient_at, 0 * wanted, 600, 0.02)
    assert np.linalg.norm(by_soap - wanted) < np.linalg.norm(by_adam - wanted) / 2


@pytest.mark.slow
def test_ppo_learns_with_it_and_a_resume_keeps_it(tmp_path):
    settings = SOAP | {"ppo.max_gradient_norm": None, "evaluation.games": 0}
    run = small_runs.train("tic_tac_toe", tmp_path / "soap", 60, settings)
    by_adam = small_runs.train("tic_tac_toe", tmp_path / "adam", 60, settings | {"ppo.optimiser": "adam"})
    assert run.status().weights_sha256 != by_adam.status().weights_sha256
    own = small_runs.train("tic_tac_toe", tmp_path / "own", 60, settings | {"algorithm": Subclass})
    assert own.status().weights_sha256 == run.status().weights_sha256
    assert sparring.match(run, run, "random", games=500, seed=0).score > 0.75
    assert sparring.resume(run, steps=61 * small_runs.UPDATE, progress=False).status().state == "finished"
    with pytest.raises(InputError, match=r"cannot change ppo\.optimiser"):
        sparring.resume(run, steps="40k", overrides={"ppo.optimiser": "adam"}, out=tmp_path / "changed")


def test_it_is_refused_beside_a_users_algorithm_which_would_ignore_it():
    with pytest.raises(InputError, match="keeps its own optimiser"):
        sparring.check({"game": "tic_tac_toe", "algorithm": Idle}, overrides=SOAP)
