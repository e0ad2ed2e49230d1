"""What a suggested command needs in order to work on a run."""

from sparring.objects.registry import names_object
from sparring.plugins import names_code
from sparring.runs.policies import imported_trunks
from sparring.runs.run import Run
from sparring.training.config.experiment import Experiment


def references(run: Run) -> list[str]:
    """Return the games, code, bots and policies that a resume opens. None of them is imported."""
    return [*Experiment.model_validate(run.experiment).references(), *imported_trunks(run)]


def trust_flags(run: Run) -> list[str]:
    return ["--trust"] if any(names_code(each) and not names_object(each) for each in references(run)) else []
