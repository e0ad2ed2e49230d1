"""Files in the `agent` / `problem` / `metaParameters` format."""

import pytest

import sparring
from sparring.errors import InputError
from sparring.experiments.documents import Document, read_document
from sparring.experiments.meta_parameters import translate
from sparring.prediction.settings import Prediction

COMMENTED = """\
{
    "agent": "gtd2", // Any letter case.
    "problem": "randomwalk_inverted",
    "metaParameters": { // A list is swept.
        "alpha": [1, 0.5, 0.25],
        "beta": 0.125,
        "use_ideal_h": [true, false],
        "lambda": [0.0, 0.1]
    }
}
"""


def read(agent="TDC", problem="Baird", top=None, **meta):
    data = {"agent": agent, "problem": problem, "metaParameters": {"alpha": 0.5} | meta} | (top or {})
    return translate(Document.from_data(data, "mine.json"))


def test_the_first_key_varies_fastest_and_indices_wrap_round():
    meta = {
        "ratio": [2.0**k for k in range(-6, 7)],
        "alpha": [2.0**-k for k in range(8)],
        "reg_h": [0.1 * 2.0**k for k in range(-9, 10)],
    }
    file = read("ReghTDC", top={"metaParameters": meta})
    assert file.count == 1976
    assert file.parameters(1293) == file.parameters(1293 + 1976) == {"ratio": 1, "alpha": 0.125, "reg_h": 0.8}
    assert file.setting(1293) == Prediction(problem="baird", rule={"kind": "tdrc", "beta": 0.8}, alpha=0.125)


def test_the_manuals_kind_of_file_is_read_checked_and_run(tmp_path):
    (path := tmp_path / "gtd2.json").write_text(COMMENTED)
    file, walk = translate(read_document(path)), {"features": "inverted", "left": 0.4}
    assert file.setting(1) == Prediction(problem=walk, rule={"kind": "gtd2", "ideal_h": True}, alpha=0.5)
    assert file.setting(11) == Prediction(
        problem=walk, rule={"kind": "gtd2", "lambda": 0.1}, alpha=0.25, alpha_h=0.125
    )
    checked = sparring.check(path)
    assert checked["count"] == 12
    assert "beta is read as the step size of the secondary weights h." in checked["notes"]
    assert sparring.sweep(path, out=tmp_path / "out", runs=2, index=5, progress=False).finished == 2
    (result,) = sparring.results(tmp_path / "out", where=["index=5"])
    assert result.metrics["rmspbe"]["final"] < 0.240370 / 2


@pytest.mark.parametrize("agent", ["ReghTDC", "ReghGTD2adagrad", "TDRCC"])
def test_beta_is_the_regulariser_of_a_regularised_rule(agent):
    file = read(agent, beta=0.3, ratio=2)
    assert (file.setting(0).rule.beta, file.setting(0).secondary_alpha()) == (0.3, 1)
    assert file.notes == ["beta is read as the regulariser of the secondary weights h."]


@pytest.mark.parametrize(
    ("agent", "meta", "native"),
    [
        ("TD", {"ratio": 0, "use_ideal_h": False}, {"rule": "td"}),
        ("TDC", {}, {"rule": "tdc", "ratio": 0}),
        (
            "TDC",
            {"ratio": 1, "alpha_h": 0.1, "h_variance": 2},
            {"rule": "tdc", "alpha_h": 0.1, "initial_h": 2},
        ),
        ("VTraceschedule", {"n0": 10}, {"rule": "vtrace", "step_size": {"kind": "schedule", "n0": 10}}),
        (
            "ETDamsgrad",
            {"momentum": 0.5, "curve": 0.6, "lambda": 0.7},
            {
                "rule": {"kind": "etd", "lambda": 0.7},
                "step_size": {"kind": "amsgrad", "momentum": 0.5, "curve": 0.6},
            },
        ),
        (
            "GTD2AdaGradPNorm",
            {"ratio": 1, "p_norm": 3},
            {"rule": "gtd2", "step_size": {"kind": "adagrad_p_norm", "p": 3}},
        ),
        ("GTD2secondaryAdagrad", {"use_ideal_h": True}, {"rule": {"kind": "gtd2", "ideal_h": True}}),
        (
            "SmoothTDCadagrad",
            {"ratio": 1, "averageType": "ema_x", "buffer": 32},
            {"rule": {"kind": "smoothed_tdc", "average": "ema_x", "span": 32}, "step_size": "adagrad"},
        ),
        ("TD", {"replay": 4}, {"rule": "td", "replay": 4, "capacity": 1}),
        ("TD", {"replay": 0, "buffer_size": 100}, {"rule": "td"}),
        ("TD", {"batch_size": 8}, {"rule": "td", "batch": 8, "record_every": 16}),
        ("LinearKernel", {}, {"rule": "linear_kernel", "batch": 1, "record_every": 16}),
        ("LSTD", {}, {"rule": "lstd", "alpha": None}),
    ],
)
def test_agents_and_their_parameters(agent, meta, native):
    assert read(agent, **meta).setting(0) == Prediction(**{"problem": "baird", "alpha": 0.5} | native)


@pytest.mark.parametrize(
    ("name", "top", "meta", "problem", "steps"),
    [
        ("Boyan", {}, {}, "boyan", 10_000),
        ("Collision", {}, {}, "collision", 20_000),
        ("Baird", {"steps": 70}, {}, "baird", 70),
        ("SmallChainTabular4060", {}, {"reward_scale": 10}, {"reward_scale": 10}, 3000),
        (
            "SmallChainInverted5050LeftZero",
            {},
            {},
            {"features": "inverted", "left": 0.5, "left_reward": 0},
            500,
        ),
        ("SmallChainOuterRandomCluster1090", {}, {}, {"features": "outer_clusters", "left": 0.1}, 10_000),
        (
            "SmallChainRandomCluster4060",
            {},
            {"size": 5},
            {"features": {"kind": "clusters", "size": 5}},
            10_000,
        ),
        (
            "MediumChainTC4060",
            {},
            {"tilings": 8, "tiles": 9},
            {"states": 9, "features": {"kind": "tiles", "tilings": 8, "tiles": 9}},
            5000,
        ),
        ("ChainTabular2575", {}, {}, {"states": 19, "left": 0.25}, 10_000),
        (
            "Chain4060",
            {"nstates": 11, "nsteps": 3000, "representation": "Dependent"},
            {},
            {"states": 11, "features": "dependent"},
            3000,
        ),
    ],
)
def test_problems_and_their_lengths(name, top, meta, problem, steps):
    file = read("TD", name, top, **meta)
    assert file.setting(0) == Prediction(problem=problem, rule="td", alpha=0.5, steps=steps)
    assert not file.notes


@pytest.mark.parametrize(
    ("given", "note"),
    [
        ({"agent": "TD", "ratio": [1, 2]}, "ratio has no effect on TD."),
        ({"agent": "HTD", "use_ideal_h": True}, "use_ideal_h has no effect on HTD."),
        ({"tiles": 4}, "tiles has no effect on this problem."),
        ({"wandb_project": "mine"}, "wandb_project is not a known key, and has no effect."),
        ({}, "There is no ratio or alpha_h, so the step size of h is 0."),
        ({"beta": 1, "alpha_h": 2}, "beta has no effect, since alpha_h is given."),
        ({"beta": 1, "ratio": 2}, "ratio has no effect, since the step size of h is given."),
        ({"buffer_size": 9}, "buffer_size has no effect without replay."),
    ],
)
def test_what_has_no_effect_is_noted(given, note):
    assert note in read(**given).notes


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gtd2", "gdt2", "line 2: there is no agent 'gdt2'. Did you mean 'GTD2'"),
        ('"gtd2"', "3", "line 2: agent should be a name"),
        ("randomwalk_inverted", "Bairt", "line 3: there is no problem 'Bairt'. Did you mean 'Baird'"),
        ("randomwalk_inverted", "SmallChainTabular4050", "line 3: .*should sum to 100"),
        ("randomwalk_inverted", "CollisionJournalPaper", "line 3: .*stored 9 x 6 x 50 table"),
        ("0.25]", "-1]", "line 5.*alpha.*at least 0"),
        ("0.25]", '"fast"]', "line 5.*alpha.*a number"),
        ("[1, 0.5, 0.25]", "[]", "line 5: alpha should be one value, or a list"),
        ("[1, 0.5, 0.25]", '{"start": 1}', "line 5: alpha should be one value, or a list"),
        ('"alpha"', '"alfa"', "line 5: alfa: unknown key.*Did you mean 'alpha'"),
        ('"alpha": [1, 0.5, 0.25],', "", "alpha.*is required"),
        ('"beta": 0.125', '"beta": 1, "h_varience": 2', "line 6: h_varience: unknown key.*'h_variance'"),
        ('"beta": 0.125', '"beta": 1, "epsilon": [0, 1]', "line 6: epsilon: unknown key, so sweeping"),
        ('"problem"', '"replay": 4, "problem"', "line 3: replay: it belongs in metaParameters"),
        ('"problem"', '"stpes": 40, "problem"', "line 3: stpes: unknown key.*'steps'"),
        ('"beta": 0.125,', "", "line 4: gtd2 moves its weights only by h, and h has no step size"),
        ("0.125", "-0.125", "line 6.*beta.*at least 0"),
        ("false]", '"false"]', "line 7: use_ideal_h should be true or false"),
        ('"beta": 0.125', '"Alpha": 1', "line 6: 'Alpha' is the same setting as 'alpha'"),
        ('"beta": 0.125', '"Alpha-H": -1', "line 6.*alpha_h.*at least 0"),
        ("0.1]", "1.5]", "line 8.*lambda.*at most 1"),
        ('"beta": 0.125', '"replay": 2', "line 6.*replay.*in order"),
        ('"metaParameters"', '"parameters"', "metaParameters should be a section"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, old, new, message):
    (path := tmp_path / "mine.json").write_text(COMMENTED.replace(old, new))
    with pytest.raises(InputError, match=f"mine.json.*{message}"):
        sparring.check(path)


def test_a_huge_sweep_is_counted_without_being_expanded():
    values = [k / 1000 for k in range(100)]
    file = read("ReghTDCamsgrad", alpha=values, ratio=values, reg_h=values, momentum=values, curve=values)
    assert file.count == 10**10
