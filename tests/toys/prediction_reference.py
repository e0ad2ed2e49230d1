"""Off-policy prediction one step at a time, in the papers' own notation: the oracle for the compiled loop.

It shares only the problem's tables and the drawn transitions with Sparring.
"""

from collections import deque
from types import SimpleNamespace

import numpy as np

from sparring.prediction.experience import Purpose, experience, generator
from sparring.prediction.problems import make_problems


class Textbook:
    def __init__(self, setting, seed):
        (self.problem,) = make_problems(setting.problem, [seed])
        self.setting, self.rule, self.seed = setting, setting.rule, seed
        self.lam = setting.rule.lambda_ or 0.0
        count = self.problem.features.shape[1]
        self.w = np.zeros(count) if self.problem.initial_weights is None else self.problem.initial_weights
        self.h = setting.initial_h * generator(seed, Purpose.INITIAL_H).normal(size=count)
        self.z = self.z_b = np.zeros(count)
        self.follow_on = self.last_gamma = self.last_rho = 0.0
        self.history = deque(
            maxlen=setting.rule.span if setting.rule.average in ("buffer", "window") else None
        )
        self.sum, self.mean, self.square = np.zeros((3, 2, count))
        self.peak = np.full((2, count), 1e-8)

    def curves(self):
        setting, points = self.setting, []
        drawn = experience(setting, self.problem, self.seed).take(setting.steps)
        for step, updates in enumerate(drawn):
            for batch in updates:
                samples = batch.reshape(2, -1).T if self.rule.paired else batch[:, None]
                each = [self.directions(*map(self.transition, sample)) for sample in samples]
                sizes, direction = self.step(np.mean(each, axis=0), step + 1)
                self.w, self.h = np.array([self.w, self.h]) + sizes * direction
            if step % setting.record_every == 0:
                points.append(
                    self.measures() | {"step_size_w": sizes[0].mean(), "step_size_h": sizes[1].mean()}
                )
        return {name: np.array([point[name] for point in points]) for name in points[0]}

    def transition(self, index):
        outcomes, features = self.problem.outcomes, self.problem.features
        ended = outcomes.next_state[index] == len(features)
        return SimpleNamespace(
            x=features[outcomes.state[index]],
            y=0 * features[0] if ended else features[outcomes.next_state[index]],
            r=outcomes.reward[index],
            g=0.0 if ended else self.problem.gamma,
            rho=outcomes.rho[index],
        )

    def delta(self, t):
        return t.r + t.g * self.w @ t.y - self.w @ t.x

    def directions(self, t, other=None):
        kind, lam, h, x, y, g, delta = self.rule.kind, self.lam, self.seen_h(), t.x, t.y, t.g, self.delta(t)
        if other:
            near = x @ other.x if kind == "linear_kernel" else self.gaussian(x - other.x)
            return near * t.rho * other.rho * delta * (other.x - other.g * other.y), 0 * h
        rho = min(t.rho, 1) if kind.startswith("vtrace") else t.rho
        self.follow_on = self.last_rho * self.last_gamma * self.follow_on + 1
        emphasis = lam + (1 - lam) * self.follow_on if kind in ("etd", "etdc") else 1
        self.z = z = rho * (self.last_gamma * lam * self.z + emphasis * x)
        self.z_b = z_b = self.last_gamma * lam * self.z_b + x
        self.last_gamma, self.last_rho = g, rho
        correction, beta = g * (1 - lam) * (z @ h) * y, self.rule.beta or 0.0
        g_h = delta * z - (h @ x) * x - beta * h
        if kind in ("td", "vtrace", "etd"):
            return delta * z, 0 * h
        if kind == "htd":
            return delta * z + (x - g * y) * ((z - z_b) @ h), delta * z - (x - g * y) * (z_b @ h)
        if kind.endswith("gtd2"):
            return rho * (h @ x) * x - correction, g_h
        first = self.smoothed(t) if kind == "smoothed_tdc" else delta * z
        return first - correction - (beta * h if kind == "tdc++" else 0), g_h

    def gaussian(self, gap):
        return np.exp(-(gap @ gap) / self.rule.bandwidth**2)

    def smoothed(self, t):
        self.history.append((t, self.delta(t)))
        average, ages = self.rule.average, np.arange(len(self.history))[::-1]
        weights = (1 - 1 / self.rule.span) ** ages if average.startswith("ema") else None
        terms = [
            old.rho
            * (self.delta(old) if average == "window" else delta)
            * (old if average == "ema_x" else t).x
            for old, delta in self.history
        ]
        return np.average(terms, axis=0, weights=weights)

    def step(self, direction, time):
        """The step sizes of w and h, and what they multiply."""
        choice = self.setting.step_size
        alphas = np.array([[self.setting.alpha], [self.setting.secondary_alpha()]]) + 0 * direction
        if choice.kind in ("constant", "schedule"):
            return alphas * (1 if choice.n0 is None else (choice.n0 + 1) / (choice.n0 + time)), direction
        if choice.kind == "amsgrad":
            self.mean = choice.momentum * self.mean + (1 - choice.momentum) * direction
            self.square = choice.curve * self.square + (1 - choice.curve) * direction**2
            self.peak = np.maximum(self.peak, self.square)
            return alphas / np.sqrt(self.peak), self.mean
        powers = np.array([[2], [choice.p or 2]])
        self.sum = self.sum + np.abs(direction) ** powers
        sizes = alphas / (self.sum ** (1 / powers) + 1e-8)
        return (np.array([alphas[0], sizes[1]]) if choice.kind == "secondary_adagrad" else sizes), direction

    def bellman(self, lam):
        """XᵀD(Tᵡv - v) for the λ-return's operator, and C⁺."""
        problem = self.problem
        chances = problem.target[:, :, None] * problem.transitions
        p, r = problem.gamma * chances.sum(1)[:, :-1], (chances * problem.rewards).sum((1, 2))
        v, weighted = problem.features @ self.w, problem.features.T * problem.weights
        errors = np.linalg.solve(np.eye(len(p)) - lam * p, r + p @ v - v)
        return weighted @ errors, np.linalg.pinv(weighted @ problem.features)

    def seen_h(self):
        if not self.rule.ideal_h:
            return self.h
        expected, inverse = self.bellman(self.lam)
        return inverse @ expected

    def measures(self):
        (expected, inverse), problem = self.bellman(0.0), self.problem
        return {
            "rmspbe": np.sqrt(expected @ inverse @ expected),
            "rmsve": np.sqrt(problem.weights @ (problem.features @ self.w - problem.values) ** 2),
            "h_norm": np.linalg.norm(self.seen_h()),
        }
