"""What to try when strength falls short. It names only settings that the run's experiment would accept."""

from sparring.reporting.readings import Readings
from sparring.reporting.wording import sentences
from sparring.training.schemes.matchmakers import Mixed


def against_cycling(readings: Readings) -> str:
    opponents = _a_mixture(readings) or _more_of_the_past(readings)
    return sentences(
        "Ratings mean little in a cycle.", opponents, readings.description.advice.get("cycling", "")
    )


def against_forgetting(readings: Readings) -> str:
    own = readings.description.advice.get("forgetting", "Lower the learning rate.")
    return sentences(own, _more_of_the_past(readings))


def against_no_progress(readings: Readings) -> str:
    usual = (
        "Then try another learning rate, shaped rewards, or some games against a bot through opponents.fixed."
    )
    if readings.description.self_play_only:
        usual = "Then try another learning rate."
    check = "Run sparring check GAME to see that rewards follow the result."
    return sentences(check, readings.description.advice.get("no_progress", usual))


def _a_mixture(readings: Readings) -> str:
    """Suggest Pipeline PSRO, with the keys that it would refuse."""
    experiment, spec = readings.run.experiment, readings.spec
    if (
        readings.description.self_play_only
        or not spec
        or spec.num_teams != 2
        or len(experiment["stages"]) > 1
    ):
        return ""
    refused = {
        "matchmaker": any(each["matchmaker"] for each in experiment["stages"])
        or experiment["matchmaker"] != Mixed().model_dump(mode="json"),
        "any learners": readings.scheme["kind"] == "self_play" and list(experiment["learners"]) != ["main"],
    }
    keys = " and ".join(key for key, is_set in refused.items() if is_set)
    return f"Train against a mixture with scheme=pipeline{f', and leave out {keys}' if keys else ''}."


def _more_of_the_past(readings: Readings) -> str:
    has_matchmaker = readings.scheme["kind"] == "self_play" and not readings.description.self_play_only
    return "Give the past more of the games, as with matchmaker=pfsp." if has_matchmaker else ""
