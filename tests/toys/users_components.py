"""Schemes, meta-solvers and algorithms as users write them, rightly and wrongly."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

import sparring


def evenly(payoffs):
    """It gives lists that do not add up to one, which are weights all the same."""
    return [[2] * size for size in payoffs.shape[1:]]


def best_on_average(payoffs):
    players, rows, columns = payoffs.shape
    assert players == 2
    return np.eye(rows)[payoffs[0].mean(axis=1).argmax()], np.eye(columns)[payoffs[1].mean(axis=0).argmax()]


class Evenly:
    def __call__(self, payoffs):
        return evenly(payoffs)


def second_too_long(payoffs):
    return np.ones(payoffs.shape[1]), np.ones(payoffs.shape[2] + 1)


def one_vector(payoffs):
    return np.ones(payoffs.shape[1])


def too_long(payoffs):
    return np.ones((2, payoffs.shape[1] + 1))


def negative(payoffs):
    return -np.ones(payoffs.shape[:2])


def not_finite(payoffs):
    return np.full(payoffs.shape[:2], np.nan)


def forgetful(payoffs):
    payoffs.mean()


def raising(payoffs):
    return payoffs[5]


class Mixed(sparring.Scheme):
    """The default matchmaker, written as a scheme."""

    def opponents(self, learner, candidates):
        past = np.full(len(candidates.members), 0.2 / len(candidates.members))
        return self.population.mixture([*candidates.members, learner.id], [*past, 0.8])


class Hedge(sparring.Scheme):
    """Every answer depends on what it remembers, so a resume that lost any of it would go another way."""

    def __init__(self, eta=2.0):
        self.eta, self.state = eta, {"losses": np.zeros(0), "updates": 0}

    def opponents(self, learner, candidates):
        losses = self.population.padded(self.state["losses"])
        return self.population.mixture(candidates.members, np.exp(self.eta * losses[candidates.members]))

    def after_update(self, learner):
        self.state["losses"] = self.population.padded(self.state["losses"]) + 0.5 - learner.history.score
        self.state["updates"] += 1

    def should_freeze(self, learner):
        return self.state["updates"] % 3 == 0

    def restart(self, learner, random):
        return "fresh" if self.state["updates"] == 3 else random.choice(self.population.members)

    def answer(self):
        members = self.population.members
        return self.population.mixture(
            members, np.exp(self.population.payoffs.between(members, members).mean(1))
        )


class Wrong(Mixed):
    """It goes wrong in one way."""

    def __init__(self, way):
        self.way, self.seen, self.random = way, set(), np.random.default_rng(0)

    def opponents(self, learner, candidates):
        if self.way == "attribute":
            self.seen.add(1)
        if self.way == "generator":
            self.random.random()
        if self.way == "side":
            self.population.payoffs.between(candidates.members, candidates.members)
        if self.way == "list":
            self.state["seen"] = [1]
        wrong = {"short": [1.0], "stranger": np.ones(len(self.population))}
        return wrong.get(self.way, super().opponents(learner, candidates))

    def should_freeze(self, learner):
        return None if self.way == "verdict" else 1 / (self.way != "raise") > 0

    def restart(self, learner, random):
        return 99 if self.way == "source" else "itself"

    def answer(self):
        if self.way == "impure":
            self.state["asked"] = self.state.get("asked", 0) + 1
        return self.population.mixture([self.population.first_member - 1]) if self.way == "live" else None


class Scaled(sparring.PPO):
    def __init__(self, factor=1.0):
        self.factor = factor

    def policy_loss(self, batch, settings):
        return self.factor * super().policy_loss(batch, settings)


class Averaged(sparring.PPO):
    def policy_loss(self, batch, settings):
        return super().policy_loss(batch, settings).mean()


class ActorCritic(sparring.Algorithm):
    """A whole algorithm: one step of Adam on the policy gradient, with a count of its updates."""

    adam = optax.adam(0.05)

    def start(self, spec, networks, key):
        return {"moments": self.adam.init(networks), "updates": 0}

    def improve(self, plan, numbers, weights, experience, key):
        def loss(networks):
            total = 0.0
            for role in plan.trained:
                rows = experience.rows(plan, numbers, role)
                policy, value = rows.evaluate(networks[role])
                each = (value - rows.target) ** 2 - policy.log_probability(rows.action) * rows.advantage
                total += jnp.mean(each, where=rows.counted)
            return total

        value, gradient = jax.value_and_grad(loss)(weights.networks)
        step, moments = self.adam.update(gradient, weights.state["moments"])
        state = {"moments": moments, "updates": weights.state["updates"] + 1}
        improved = weights._replace(networks=optax.apply_updates(weights.networks, step), state=state)
        return improved, {"loss": value, "updates": state["updates"]}


class Broken(sparring.Algorithm):
    def __init__(self, way):
        self.way = way

    def start(self, spec, networks, key):
        return jnp.zeros(2)

    def improve(self, plan, numbers, weights, experience, key):
        return {
            "alone": weights,
            "grown": (weights._replace(state=jnp.zeros(3)), {}),
            "vector": (weights, {"loss": jnp.zeros(2)}),
        }[self.way]
