"""What a scheme implies for the rest of an experiment, and which combinations cannot work."""

from sparring.errors import SettingError
from sparring.games.spec import GameSpec
from sparring.training.config.experiment import ORACLES, Experiment, LearnerSettings
from sparring.training.schemes.gates import Plateau, Steps
from sparring.training.schemes.matchmakers import Latest, Mixed
from sparring.training.schemes.settings import PARALLEL, LeagueSettings, NFSPSettings, PSROSettings

_ZERO_SUM_SOLVERS = ("nash", "max_entropy_nash", "fictitious_play")
_RESPONSES = 20
_ANYTIME_ROUNDS = 100


def with_scheme(experiment: Experiment, spec: GameSpec) -> Experiment:
    """Fill in the learners and the rules that the scheme decides. The budget must be resolved."""
    scheme = experiment.scheme
    _require_algorithm(experiment, spec)
    if isinstance(scheme, NFSPSettings):
        _require(
            experiment.matchmaker in (Mixed(), Latest()),
            "matchmaker",
            "NFSP plays its own average. Leave this out.",
        )
        return experiment.replace(matchmaker=Latest())
    if not isinstance(scheme, PSROSettings | LeagueSettings):
        return experiment
    _require(
        spec.num_teams == 2, "scheme", f"{scheme.kind} needs two teams, and {spec.name} has {spec.num_teams}"
    )
    _require(
        experiment.matchmaker == Mixed(),
        "matchmaker",
        f"{scheme.kind} picks its own opponents. Leave this out.",
    )
    _require(len(experiment.stages) <= 1, "stages", f"{scheme.kind} has a single stage")
    if isinstance(scheme, LeagueSettings):
        learners = _league(experiment, scheme, spec)
    else:
        scheme = _psro(scheme, spec)
        learners = _workers(scheme, spec)
        experiment = experiment.replace(scheme=scheme, gate=_psro_gate(experiment, scheme, len(learners)))
    _require(
        experiment.learners.keys() in (set(), learners.keys()),
        "learners",
        f"{scheme.kind} makes its own. Leave this out.",
    )
    return experiment.replace(learners=learners)


def _require_algorithm(experiment: Experiment, spec: GameSpec) -> None:
    name, network = experiment.algorithm, experiment.network
    _require(name == "ppo" or not experiment.curiosity, "curiosity", f"it is for ppo, and not for {name}")
    if name in ORACLES:
        _require(
            experiment.shaping in ("auto", None),
            "shaping",
            f"{name} reads the game's utilities, and no rewards",
        )
        _require(
            isinstance(experiment.scheme, PSROSettings),
            "algorithm",
            f"{name} answers a mixture, so it needs a PSRO scheme",
        )
        _require(
            not experiment.opponents.fixed,
            "opponents.fixed",
            f"{name} plays no games, so it meets no fixed opponent",
        )
    elif name != "ppo" or isinstance(experiment.scheme, NFSPSettings):
        key, who = ("algorithm", name) if name != "ppo" else ("scheme", "nfsp")
        discrete = all(role.layout.single_choice for role in spec.roles)
        _require(discrete, key, f"{who} needs Discrete actions, unlike {spec}")
        plain = not (network.memory or network.messages or network.critic == "central")
        _require(
            plain, key, f"{who} replays single decisions, so it takes no memory, messages or central critic"
        )


def _psro(scheme: PSROSettings, spec: GameSpec) -> PSROSettings:
    kind, zero_sum = scheme.kind, spec.zero_sum or scheme.assume_zero_sum
    workers = (3 if kind in PARALLEL else 1) if scheme.workers == "auto" else scheme.workers
    _require(
        kind in PARALLEL or workers == 1,
        "scheme.workers",
        f"{kind} has one learner. For more, use pipeline.",
    )
    populations = (
        ("shared" if _equal_teams(spec) else "per_seat")
        if scheme.populations == "auto"
        else scheme.populations
    )
    _require(
        populations == "per_seat" or _equal_teams(spec),
        "scheme.populations",
        "teams with different roles cannot share one",
    )
    natural = "uniform" if kind == "fictitious_play" else "nash" if zero_sum else "replicator"
    solver = natural if scheme.solver == "auto" else scheme.solver
    if kind in ("fictitious_play", "anytime"):
        _require(
            solver == natural, "scheme.solver", f"{kind} has its own way to mix. For another, use sequential."
        )
    _require(
        zero_sum or not (solver in _ZERO_SUM_SOLVERS or kind in ("rectified", "anytime")),
        "scheme",
        f"{solver if solver in _ZERO_SUM_SOLVERS else kind} is for zero-sum games, and {spec.name} does "
        "not declare itself one. Set scheme.assume_zero_sum, or use pipeline with replicator or alpha_rank.",
    )
    _require(
        kind != "rectified" or populations == "shared",
        "scheme.populations",
        "rectified needs a shared population",
    )
    return scheme.replace(workers=workers, populations=populations, solver=solver)


def _workers(scheme: PSROSettings, spec: GameSpec) -> dict[str, LearnerSettings]:
    numbers = range(int(scheme.workers))
    if scheme.populations == "shared":
        return {
            f"worker_{number}": LearnerSettings(opponents=tuple(f"worker_{n}" for n in numbers))
            for number in numbers
        }
    seats = [spec.teams.tolist().index(team) for team in (0, 1)]
    return {
        f"worker_{number}_team_{team}": LearnerSettings(seat=seats[team])
        for number in numbers
        for team in (0, 1)
    }


def _psro_gate(experiment: Experiment, scheme: PSROSettings, learners: int) -> object:
    """By default the plateau rule, paced for about 20 responses from each learner."""
    gate, update = experiment.gate or Plateau(), experiment.training.steps_per_update
    if not isinstance(gate, Plateau):
        return gate
    if experiment.algorithm not in ORACLES:
        return gate.resolved(max(2 * update, int(experiment.steps) // (learners * _RESPONSES)), update)
    if scheme.kind == "anytime":
        return gate.resolved(_ANYTIME_ROUNDS, 1, 1)
    return gate.resolved(1, 1, 1 if experiment.algorithm == "exact" else 100)


def _league(experiment: Experiment, scheme: LeagueSettings, spec: GameSpec) -> dict[str, LearnerSettings]:
    _require(
        _equal_teams(spec), "scheme", "in a league everyone plays everyone, so the teams need the same roles"
    )
    _require(
        isinstance(experiment.gate, Steps | None),
        "gate",
        "a league has its own gates, and takes only {every: STEPS}",
    )
    counts = {
        "main": scheme.mains,
        "main_exploiter": scheme.main_exploiters,
        "league_exploiter": scheme.league_exploiters,
    }
    names = tuple(f"{kind}_{number}" for kind, count in counts.items() for number in range(count))
    return {name: LearnerSettings(opponents=names) for name in names}


def _equal_teams(spec: GameSpec) -> bool:
    first, second = (sorted(seat.role for seat in spec.seats if seat.team == team) for team in (0, 1))
    return first == second


def _require(holds: bool, key: str, problem: str) -> None:
    if not holds:
        raise SettingError(key, problem)
