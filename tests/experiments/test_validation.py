from contextlib import suppress
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BeforeValidator, Field, model_validator

from sparring.errors import InputError
from sparring.experiments.documents import Document, read_document
from sparring.experiments.parsing import NUMBER_ADVICE
from sparring.experiments.validation import validate
from sparring.games.settings import GameSettings
from sparring.settings import Count, Fraction, Positive, Settings


class Window(Settings):
    kind: Literal["window"] = "window"
    window: Count = 10


class DeltaUniform(Settings):
    kind: Literal["delta_uniform"] = "delta_uniform"
    delta: Fraction = 0.5


Matchmaker = Annotated[
    Window | DeltaUniform,
    Field(discriminator="kind"),
    BeforeValidator(lambda value: {"kind": value} if isinstance(value, str) else value),
]


class Schedule(Settings):
    start: Positive
    end: Positive = 1.0


class Optimiser(Settings):
    learning_rate: Positive | Schedule = 0.1
    activation: Literal["leaky_relu", "tanh"] = "tanh"
    clip: Fraction | None = None
    hidden: tuple[Count, ...] = Field((8,), min_length=1)
    anneal: bool = False


class Stage(Settings):
    steps: Count
    matchmaker: Matchmaker | None = None
    opponent: Matchmaker | Count = 1


class Experiment(Settings):
    game: GameSettings = GameSettings(name="go")
    seed: int = 0
    ppo: Optimiser = Optimiser()
    matchmaker: Matchmaker = Window()
    learners: dict[str, Optimiser] = Field(default_factory=dict)
    stages: tuple[Stage, ...] = ()

    @model_validator(mode="after")
    def _check(self):
        if self.stages and self.stages[-1].steps == 13:
            raise ValueError(f"stages.{len(self.stages) - 1}.steps: is unlucky")
        if self.seed == 13:
            raise ValueError("note: nothing fits")
        return self


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def check(text):
        (tmp_path / "e.yaml").write_text(text)
        return validate(Experiment, read_document((tmp_path / "e.yaml").relative_to(tmp_path)))

    return check


def test_spelling_is_forgiven_except_in_the_users_own_names(check):
    experiment = check("""
Game: {NAME: My-Game, Args: {Board-Size: Leaky-ReLU}, workers: AUTO}
PPO:
Matchmaker: Delta-Uniform
learners: {Left-Wing: {Learning-Rate: {Start: "1e-3"}, activation: Leaky-ReLU, anneal: yes}}
stages: [{Steps: "2e5", matchmaker: {KIND: Delta-Uniform, Delta: "1"}}]
""")
    assert experiment == Experiment(
        game=GameSettings(name="My-Game", args={"Board-Size": "Leaky-ReLU"}),
        matchmaker=DeltaUniform(),
        learners={
            "Left-Wing": Optimiser(learning_rate=Schedule(start=0.001), activation="leaky_relu", anneal=True)
        },
        stages=(Stage(steps=200_000, matchmaker=DeltaUniform(delta=1)),),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ppo:\n  clp: 1", "2: ppo.clp: unknown key. Did you mean 'clip'?"),
        ("clip: 1", "1: clip: unknown key. It belongs in ppo or in learners.NAME."),
        ("ppo:\n  seed: 1", "2: ppo.seed: unknown key. It belongs at the top level or in game.engine."),
        (
            "lerning_rate: 1",
            "1: lerning_rate: unknown key. Did you mean 'learning_rate', which belongs in ppo?",
        ),
        ("stages:\n- stepz: 1", "2: stages.0.stepz: unknown key. Did you mean 'steps'?"),
        ("PPO:\n  Clip: 2", "2: ppo.clip: should be at least 0 and at most 1, not 2."),
        ("ppo:\n  anneal: 3", "2: ppo.anneal: should be true or false, not 3."),
        ("ppo:\n  hidden: 3", "2: ppo.hidden: should be a list, not 3."),
        ("ppo:\n  hidden: []", "2: ppo.hidden: should have at least 1 entry."),
        ("ppo:\n  hidden:\n  - 0", "3: ppo.hidden.0: should be at least 1, not 0."),
        ("ppo: 3", "1: ppo: should be a section of keys and values, not 3."),
        ("ppo:\n  clip: .nan", "2: ppo.clip: should be a finite number, not nan."),
        (
            "ppo:\n  activation: tan",
            "2: ppo.activation: should be 'leaky_relu' or 'tanh', not 'tan'. Did you mean 'tanh'?",
        ),
        (
            "ppo:\n  learning_rate: 0",
            "2: ppo.learning_rate: should be above 0, or a section of keys and values, not 0.",
        ),
        ("ppo:\n  learning_rate:\n    end: 1", "2: ppo.learning_rate.start: is required, but missing."),
        ("learners:\n  A-b:\n    clip: true", "3: learners.A-b.clip: should be a number, not true."),
        ("matchmaker: windo", "1: matchmaker.kind: there is no kind 'windo'. Did you mean 'window'?"),
        ("matchmaker:\n  delta: 1", "1: matchmaker.kind: is required. Choose from: delta_uniform, window."),
        (
            "matchmaker: 3",
            "1: matchmaker: should be a kind (window, delta_uniform) or a section that has one, not 3.",
        ),
        ("matchmaker:\n  kind: window\n  window: 0", "3: matchmaker.window: should be at least 1, not 0."),
        (
            "matchmaker:\n  kind: window\n  delta: 0",
            "3: matchmaker.delta: unknown key. It belongs in matchmaker with kind delta_uniform.",
        ),
        (
            "stages:\n- steps: 1\n  opponent: {kind: window, window: 0}",
            "3: stages.0.opponent.window: should be at least 1, not 0.",
        ),
        (
            "game:\n  name: go\n  workers: atuo",
            "3: game.workers: should be a whole number, such as 2000000, 2e6 or 2M, or 'auto', not 'atuo'. "
            "Did you mean 'auto'?",
        ),
        ("stages:\n- steps: 1\n- steps: 13", "3: stages.1.steps: is unlucky."),
        ("ppo.clip: 1", "1: ppo.clip: unknown key. Only --set and sweep take dots. Write ppo: {clip: ...}."),
        ("ppo: {clip:1}", "1: ppo.clip:1: unknown key. Put a space after the colon."),
        ("ppo: {clip: 0,2}", f"1: ppo.2: unknown key. {NUMBER_ADVICE}."),
        ("ppo:\n  clip: 0,2", f"2: ppo.clip: should be a number, not '0,2'. {NUMBER_ADVICE}."),
        ("seed: 1,", "1: seed: should be a whole number, not '1,'. Remove the comma."),
        (
            "seed: 1 // a",
            "1: seed: should be a whole number, not '1 // a'. In YAML, a comment starts with #.",
        ),
        ("stages:\n- steps:", "2: stages.0.steps: is required, but missing."),
        ("ppo:\n  clip: 1\n  Clip: 0", "3: 'Clip' is the same setting as 'clip' (e.yaml, line 2). Keep one."),
        ("seed: 1\nSeed: 2", "2: 'Seed' is the same setting as 'seed' (e.yaml, line 1). Keep one."),
    ],
)
def test_a_mistake_gets_its_line_and_a_remedy(check, text, message):
    with pytest.raises(InputError) as caught:
        check(text)
    assert str(caught.value) == f"e.yaml, line {message}"


def test_a_message_that_names_no_key_is_kept_whole(check):
    with pytest.raises(InputError, match=r"^e.yaml: note: nothing fits.$"):
        check("seed: 13")


def test_the_wrong_file_gets_a_short_answer(check):
    with pytest.raises(InputError) as caught:
        check("".join(f"package_{n}: 1\n" for n in range(1000)))
    assert str(caught.value).splitlines()[20:] == ["... and more."]


def test_all_mistakes_are_reported_with_their_origins():
    document = Document.from_data({"seed": "x"}, "preset").with_override("ppo.clip", 2, "--set ppo.clip=2")
    with pytest.raises(InputError) as caught:
        validate(Experiment, document)
    assert [line.split(": ")[:2] for line in str(caught.value).splitlines()] == [
        ["preset", "seed"],
        ["--set ppo.clip=2", "ppo.clip"],
    ]


WORDS = st.sampled_from(
    [
        *Experiment.model_fields,
        *Optimiser.model_fields,
        *Stage.model_fields,
        "kind",
        "window",
        "Window",
        "teams",
    ]
)
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(list(Experiment.model_fields)), VALUES, max_size=2))
def test_any_data_is_accepted_or_refused_but_never_crashes(data):
    with suppress(InputError):
        assert isinstance(validate(Experiment, Document.from_data(data, "data")), Experiment)
