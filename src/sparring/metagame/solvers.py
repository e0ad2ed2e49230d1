"""A meta-solver turns the payoffs between policies into a weight for each policy.

`nash` and `fictitious_play` take the row player's matrix of a zero-sum game. The others take any game:

- one square matrix is a symmetric game within one population, where `payoffs[i, j]` is what i earns
  against j, and the answer is one strategy;
- P tensors of P axes each (a list, or one array [P, n_1, ..., n_P]) are a game between P populations, where
  `payoffs[p][i_1, ..., i_P]` is what player p earns, and the answer is a strategy for each.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from sparring.errors import InputError, SparringError

Strategies = tuple[np.ndarray, ...]

_MOST_ELIMINATED = 400  # Of α-rank's joint profiles, since elimination takes cubic time.
_MOST_ITERATIONS = 1000
_NEGLIGIBLE = 1e-9
_CORNER = 160  # Up to this many policies, one programme over all of them is the fastest.


def nash(payoffs: ArrayLike, *, max_entropy: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Find the row and column strategies that solve max_x min_y xᵀ A y, by linear programming.

    With `max_entropy` they are the unique equilibrium of greatest entropy, which shares weight equally
    between copies of a policy (Balduzzi et al., 2018).
    """
    matrix = _matrix(payoffs)
    matrix = (matrix - matrix.min()) / (np.ptp(matrix) or 1.0)  # The solvers' tolerances are absolute.
    row, column, value = _minimax_by_growing(matrix)
    if max_entropy:
        return _most_even(matrix - value), _most_even(value - matrix.T)
    return row, column


def fictitious_play(payoffs: ArrayLike, *, iterations: int = 20_000) -> tuple[np.ndarray, np.ndarray]:
    """Average the play of two players who each best-respond to the other's average, from uniform."""
    matrix = _matrix(payoffs)
    row, column = (np.full(size, 1 / size) for size in matrix.shape)
    gains, losses = matrix @ column, row @ matrix
    for _ in range(iterations):
        best_row, best_column = gains.argmax(), losses.argmin()
        row[best_row] += 1
        column[best_column] += 1
        gains += matrix[:, best_column]
        losses += matrix[best_row]
    return _normalised(row), _normalised(column)


def uniform(payoffs: ArrayLike) -> np.ndarray | Strategies:
    """Weigh all policies equally. As PSRO's meta-solver, this makes it fictitious play."""
    game, symmetric = _game(payoffs)
    strategies = tuple(np.full(size, 1 / size) for size in game.shape[1:])
    return strategies[0] if symmetric else strategies


def replicator(
    payoffs: ArrayLike, *, iterations: int = 5000, step: float = 0.05, exploration: float = 1e-6
) -> np.ndarray | Strategies:
    """Average the replicator dynamics dx_i/dt = x_i (u_i - x·u) over time, starting from uniform.

    The dynamics circle an equilibrium of a zero-sum game, and it is their average that approaches it.
    Steps are taken in log x by the midpoint rule, since Euler's spirals outwards. Payoffs are scaled to a
    range of one, and a share `exploration` of each strategy is spread evenly, so that no policy dies out.
    """
    game, symmetric = _game(payoffs)
    game = step * (game - game.min()) / (np.ptp(game) or 1.0)
    strategies = [np.full(size, 1 / size) for size in game.shape[1 : 2 if symmetric else None]]
    totals = [strategy.copy() for strategy in strategies]
    for _ in range(iterations):
        midpoint = _grow(strategies, [fitness / 2 for fitness in _fitness(game, strategies)], 0.0)
        strategies = _grow(strategies, _fitness(game, midpoint), exploration)
        totals = [total + strategy for total, strategy in zip(totals, strategies, strict=True)]
    averages = tuple(_normalised(total) for total in totals)
    return averages[0] if symmetric else averages


def alpha_rank(
    payoffs: ArrayLike, *, alpha: float = 100.0, population_size: int = 50
) -> np.ndarray | Strategies:
    """Return each population's marginal of `alpha_rank_profiles`."""
    joint = alpha_rank_profiles(payoffs, alpha=alpha, population_size=population_size)
    if joint.ndim == 1:
        return joint
    own_first = (np.moveaxis(joint, axis, 0) for axis in range(joint.ndim))
    return tuple(shares.reshape(len(shares), -1).sum(1) for shares in own_first)


def alpha_rank_profiles(payoffs: ArrayLike, *, alpha: float = 100.0, population_size: int = 50) -> np.ndarray:
    """Find the stationary distribution of α-rank's chain over pure profiles (Omidshafiei et al., 2019).

    One population at a time meets a mutant, which takes over with probability
    (1 - exp(-α Δ)) / (1 - exp(-m α Δ)), where Δ is its gain and m the population size. Within a single
    population, mutant j gains `payoffs[j, i] - payoffs[i, j]` over resident i.

    The chain is solved exactly for up to 400 profiles, and by iteration for more.
    """
    game, symmetric = _game(payoffs)
    shape = game.shape[1:2] if symmetric else game.shape[1:]
    if not (0 <= alpha < np.inf and population_size >= 1):
        raise InputError("α-rank needs a finite alpha of at least 0 and a population size of at least 1.")
    gains = [game[1] - game[0]] if symmetric else [_gains(tensor, p) for p, tensor in enumerate(game)]
    moves = [_log_fixation(alpha * gain, population_size) for gain in gains]
    if np.prod(shape) > _MOST_ELIMINATED:
        return _stationary_by_iteration(moves, shape)
    profiles = np.arange(np.prod(shape)).reshape(shape)
    log_rates = np.full((profiles.size, profiles.size), -np.inf)
    for player, rates in enumerate(moves):
        own = np.moveaxis(profiles, player, -1)
        log_rates[own[..., :, None], own[..., None, :]] = rates
    return _stationary(log_rates).reshape(shape)


def _finite(payoffs: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(payoffs, float)
    except (TypeError, ValueError) as error:
        raise InputError("Payoffs must be numbers, in rows of equal length.") from error
    if not (array.size and np.isfinite(array).all()):
        raise InputError("Payoffs must be finite, with at least one policy a side. Play every pair first.")
    return array


def _matrix(payoffs: ArrayLike) -> np.ndarray:
    matrix = _finite(payoffs)
    if matrix.ndim != 2:
        raise InputError(
            f"This solver needs the matrix of a two-player zero-sum game, not the shape {matrix.shape}. "
            "For other games use uniform, replicator or alpha_rank."
        )
    return matrix


def _game(payoffs: ArrayLike) -> tuple[np.ndarray, bool]:
    """Return one tensor for each player, and whether they are the two seats of a single population."""
    game = _finite(payoffs)
    if game.ndim == 2 and game.shape[0] == game.shape[1]:
        return np.stack([game, game.T]), True
    if game.ndim < 3 or len(game) != game.ndim - 1:
        raise InputError(
            f"Payoffs of shape {game.shape} are neither one population's square matrix nor a tensor for "
            "each player. For a zero-sum matrix A between two populations, pass [A, -A]."
        )
    return game, False


def _normalised(weights: np.ndarray) -> np.ndarray:
    weights = np.maximum(weights, 0.0)
    return weights / weights.sum()


def _minimax_by_growing(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Solve a corner of the matrix, and add the best replies to that solution until there are none.

    A large population's equilibrium uses few of its policies, and a programme's cost is about cubic.
    """
    rows, columns = (np.arange(max(0, size - _CORNER), size) for size in matrix.shape)
    while True:
        row, column = np.zeros(matrix.shape[0]), np.zeros(matrix.shape[1])
        row[rows], column[columns], value = _minimax(matrix[np.ix_(rows, columns)])
        gains = matrix @ column - value, value - row @ matrix
        grown = [with_replies(known, gain) for known, gain in zip((rows, columns), gains, strict=True)]
        if (len(grown[0]), len(grown[1])) == (len(rows), len(columns)):
            return row, column, value
        rows, columns = grown


def with_replies(known: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Add to the known policies those that gain the most, up to half as many again."""
    better = np.setdiff1d(np.flatnonzero(gains > _NEGLIGIBLE), known)
    return np.union1d(known, better[np.argsort(-gains[better])[: max(1, len(known) // 2)]])


def _minimax(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Maximise v subject to xᵀA ≥ v. The constraints' multipliers are the column player's strategy."""
    from scipy.optimize import linprog

    rows, columns = matrix.shape
    solution = linprog(
        np.append(np.zeros(rows), -1.0),
        A_ub=np.hstack([-matrix.T, np.ones((columns, 1))]),
        b_ub=np.zeros(columns),
        A_eq=[np.append(np.ones(rows), 0.0)],
        b_eq=[1.0],
        method="highs",
    )
    if not solution.success:
        raise SparringError(f"The linear programme for the Nash equilibrium failed: {solution.message}")
    return _normalised(solution.x[:-1]), _normalised(-solution.ineqlin.marginals), float(solution.x[-1])


def _most_even(advantages: np.ndarray) -> np.ndarray:
    """The x of greatest entropy with xᵀB ≥ 0 is softmax(B λ), for the λ ≥ 0 that minimises logsumexp(B λ).

    That minimum lies at infinity when a policy is in no equilibrium, so Newton's method is used: it
    shrinks such weights by a constant factor a step. Each step is a non-negative least-squares problem.
    """
    from scipy.optimize import nnls
    from scipy.special import logsumexp, softmax

    multipliers = np.zeros(advantages.shape[1])
    for _ in range(200):
        strategy = softmax(advantages @ multipliers)
        gradient = strategy @ advantages
        if gradient.min() > -_NEGLIGIBLE / 100 and abs(gradient @ multipliers) < _NEGLIGIBLE:
            break
        centred = np.sqrt(strategy)[:, None] * (advantages - gradient)
        factor = np.linalg.qr(np.vstack([centred, 1e-7 * np.eye(len(gradient))])).R
        target = factor @ multipliers - np.linalg.solve(factor.T, gradient)
        step = nnls(factor, target, maxiter=100 * len(target))[0] - multipliers
        ceiling = logsumexp(advantages @ multipliers) + 1e-12
        while logsumexp(advantages @ (multipliers + step)) > ceiling:
            step /= 2
        multipliers += step
    return _normalised(np.where(strategy > _NEGLIGIBLE, strategy, 0.0))


def _fitness(game: np.ndarray, strategies: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return what each policy earns against the other populations, or its own if there is no other."""
    if len(strategies) == 1:
        return [game[0] @ strategies[0]]
    return [
        reduce(np.matmul, reversed([*strategies[:p], *strategies[p + 1 :]]), np.moveaxis(tensor, p, 0))
        for p, tensor in enumerate(game)
    ]


def _grow(
    strategies: Sequence[np.ndarray], fitness: Sequence[np.ndarray], exploration: float
) -> list[np.ndarray]:
    grown = [strategy * np.exp(gain) for strategy, gain in zip(strategies, fitness, strict=True)]
    return [weights * ((1 - exploration) / weights.sum()) + exploration / len(weights) for weights in grown]


def _gains(payoffs: np.ndarray, player: int) -> np.ndarray:
    """Return the player's gain from changing its policy from i to j, as [others' policies..., i, j]."""
    own_last = np.moveaxis(payoffs, player, -1)
    return own_last[..., None, :] - own_last[..., :, None]


def _log_fixation(gains: np.ndarray, size: int) -> np.ndarray:
    """Return log[(1 - exp(-g)) / (1 - exp(-m g))]. A loss g is exp((m - 1) g) times as likely to fix."""
    magnitude = np.maximum(np.abs(gains), 1e-300)
    return np.log(np.expm1(-magnitude) / np.expm1(-size * magnitude)) + (size - 1) * np.minimum(gains, 0.0)


def _stationary(log_rates: np.ndarray) -> np.ndarray:
    """Eliminate one state at a time (Grassmann, Taksar and Heyman, 1985); the diagonal is ignored.

    The method never subtracts, so it works on logarithms, and stays exact where a large α leaves
    probabilities far below the smallest float.
    """
    for last in range(len(log_rates) - 1, 0, -1):
        log_rates[:last, last] -= np.logaddexp.reduce(log_rates[last, :last])
        sources = np.flatnonzero(log_rates[:last, last] > -np.inf)
        detours = log_rates[sources, last, None] + log_rates[last, :last]
        log_rates[sources, :last] = np.logaddexp(log_rates[sources, :last], detours)
    log_mass = np.zeros(len(log_rates))
    for state in range(1, len(log_rates)):
        log_mass[state] = np.logaddexp.reduce(log_mass[:state] + log_rates[:state, state])
    return _normalised(np.exp(log_mass - log_mass.max()))


def _stationary_by_iteration(moves: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Follow the chain from jump to jump, and weigh each profile's visits by how long it stays there.

    `moves` holds each player's log rates, laid out as by `_gains`. Leaving out the waits lets the iteration
    pass through equilibria that the chain would almost never leave. Where it would leave one only by several
    unlikely jumps in a row, the shares of such equilibria are approximate.
    """
    from scipy.special import logsumexp

    moves = [np.where(np.eye(rates.shape[-1], dtype=bool), -np.inf, rates) for rates in moves]
    exits = [np.moveaxis(logsumexp(rates, axis=-1), -1, player) for player, rates in enumerate(moves)]
    log_exit = logsumexp(exits, axis=0)
    jumps = [
        np.exp(rates - np.moveaxis(log_exit, player, -1)[..., None]) for player, rates in enumerate(moves)
    ]
    visits = np.full(shape, 1 / np.prod(shape))
    for _ in range(_MOST_ITERATIONS):
        arrivals = sum(
            np.moveaxis(np.einsum("...i,...ij->...j", np.moveaxis(visits, player, -1), jump), -1, player)
            for player, jump in enumerate(jumps)
        )
        if np.abs(arrivals - visits).sum() < _NEGLIGIBLE:
            break
        visits = (visits + arrivals) / 2  # Staying half the time keeps a periodic chain from oscillating.
    log_mass = np.log(visits) - log_exit
    return _normalised(np.exp(log_mass - log_mass.max()))
