"""Sparring against OpenSpiel's NFSP and Deep CFR on Leduc poker, after equal CPU times on one core.

python benchmarks/equilibrium_peers.py [--budget 10min] [--seed 1] [--keep DIR]

The peers are OpenSpiel's in JAX, with the settings of its examples. NFSP's buffers are smaller, since each
append copies them. Deep CFR's last fit of its policy comes on top of its time.
"""

import time
from typing import Any

from budgeted import keeping_parser
from equilibrium import CASES, measure
from measuring import use_cores

from sparring.durations import parse_duration

_POLICY_STEPS = 2500


def nfsp(game: Any, seconds: float, seed: int) -> tuple[Any, str]:
    """Give the average policy as a function of a state, and say how far it got."""
    from open_spiel.python import rl_environment
    from open_spiel.python.jax.nfsp import MODE, NFSP

    end, env, games = time.process_time() + seconds, rl_environment.Environment(game), 0
    env.seed(seed)
    sizes = game.information_state_tensor_size(), game.num_distinct_actions(), [128]
    settings = {
        "reservoir_buffer_capacity": 100_000,
        "replay_buffer_capacity": 100_000,
        "anticipatory_param": 0.1,
        "epsilon_start": 0.06,
        "epsilon_end": 0.001,
        "epsilon_decay_duration": 3_000_000,
        "allow_checkpointing": False,
    }
    agents = [NFSP(seat, *sizes, seed=2 * seed + seat, **settings) for seat in range(2)]
    for agent in agents:
        agent._mode = MODE.BEST_RESPONSE  # It fails if it has to learn before its first game of this kind.
    while time.process_time() < end:
        step, games = env.reset(), games + 1
        while not step.last():
            step = env.step([agents[step.current_player()].step(step).action])
        for agent in agents:
            agent.step(step)

    def probabilities(state: Any) -> dict[int, float]:
        env.set_state(state)
        with (agent := agents[state.current_player()]).temp_mode_as(MODE.AVERAGE_POLICY):
            chances = agent.step(env.get_time_step(), is_evaluation=True).probs
        return {action: float(chances[action]) for action in state.legal_actions()}

    return probabilities, f"{games:,} games"


def deep_cfr(game: Any, seconds: float, seed: int) -> tuple[Any, str]:
    import numpy as np
    from open_spiel.python.jax.deep_cfr import DeepCFRSolver

    end = time.process_time() + seconds
    np.random.seed(seed)
    solver = DeepCFRSolver(
        game,
        policy_network_layers=(64,),
        advantage_network_layers=(64,),
        num_iterations=1,
        num_traversals=375,
        learning_rate=1e-3,
        batch_size_advantage=256,
        batch_size_strategy=256,
        memory_capacity=100_000,
        policy_network_train_steps=_POLICY_STEPS,
        advantage_network_train_steps=375,
        seed=seed,
    )
    # It has no limit of time, so `solve` is called for each iteration, with its closing fit held back.
    fit_policy, solver._learn_strategy_network, iterations = solver._learn_strategy_network, lambda: None, 0
    while time.process_time() < end:
        solver.solve()
        iterations += 1
    solver._advantage_network_train_steps = _POLICY_STEPS  # The policy's fit reads this by mistake.
    fit_policy()
    return solver.action_probabilities, f"{iterations} iterations"


def main() -> None:
    parser = keeping_parser(__doc__, budget="10min")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    use_cores(1)
    import pyspiel
    from open_spiel.python.algorithms.exploitability import exploitability
    from open_spiel.python.policy import tabular_policy_from_callable

    ours, figures = measure(CASES["leduc"], options.keep, options.budget, options.seed), []
    game = pyspiel.load_game("leduc_poker")
    for name, train in (("NFSP", nfsp), ("Deep CFR", deep_cfr)):
        probabilities, progress = train(game, parse_duration(options.budget), options.seed)
        figures.append(exploitability(game, tabular_policy_from_callable(game, probabilities)))
        print(f"OpenSpiel's {name}: {figures[-1]:.4f} after {progress}", flush=True)
    print(f"Sparring's is {ours / min(figures):.3f} of the better one's.")


if __name__ == "__main__":
    main()
