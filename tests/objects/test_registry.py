import importlib
import json
import re
import subprocess
import sys
import threading

import jax
import pytest

import sparring
from sparring import plugins
from sparring.errors import InputError
from sparring.executors.shipping import gather_sources
from sparring.objects import registry

from toys import notebook
from toys.notebook import EveryOther, HostedNim, Nim, Trunk, experiment, perfect, take_one
from toys.small_runs import FOLDER, QUICK_START, USERS_ENVIRONMENT, run_command

NOTEBOOK = (FOLDER / "notebook.py").read_text() + "import sparring\n"
IN_FILE = f"python:{FOLDER / 'notebook.py'}:"
PSRO = {"scheme": {"kind": "sequential"}, "gate": {"kind": "steps", "every": 1024}}


def train(out, settings=None, **options):
    return sparring.train(settings or experiment(), out=out, progress=False, **options)


def weights(run):
    return run.status().weights_sha256


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("objects") / "run")


@pytest.fixture
def new_process(run, monkeypatch):
    monkeypatch.setattr(registry, "_given", {})


def script(folder, text, command=("script.py",)):
    (folder / "script.py").write_text(NOTEBOOK + text)
    options = {"cwd": folder, "env": USERS_ENVIRONMENT | QUICK_START, "text": True, "capture_output": True}
    finished = subprocess.run([sys.executable, *command], **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.mark.slow
def test_objects_train_exactly_as_the_same_code_named_by_its_file(run, tmp_path):
    (tmp_path / "rules.py").write_text(
        "from types import SimpleNamespace\nfrom toys import notebook\n"
        "bot = lambda: notebook.perfect\nmatchmaker = lambda: SimpleNamespace(shares=notebook.oldest)"
    )
    named = experiment(
        game=IN_FILE + "Nim",
        network={"trunk": IN_FILE + "Trunk"},
        gate=IN_FILE + "EveryOther",
        matchmaker=f"python:{tmp_path / 'rules.py'}:matchmaker",
        opponents={"fixed": {f"python:{tmp_path / 'rules.py'}:bot": 0.25}},
    )
    assert weights(train(tmp_path / "named", named)) == weights(run)
    assert [member.steps for member in run.members] == [0, 1024, 2048]


def test_each_use_gets_the_instance_as_it_was_given():
    reference = registry.refer(gate := EveryOther())
    gate.asked = 1
    assert [plugins.call_factory(reference).opens(None) for _ in range(2)] == [False, False]


@pytest.mark.slow
def test_an_instance_carries_no_state_into_the_next_run(tmp_path):
    gate = EveryOther()
    runs = [train(tmp_path / name, overrides={"gate": gate}, game=Nim, steps=3 * 512) for name in "ab"]
    assert gate.asked == 0
    assert runs[0].members == runs[1].members
    assert runs[0].members[1].steps == 1024


class Perfect:
    def act(self, observation, legal):
        return perfect(observation, legal)


@pytest.mark.parametrize(
    ("game", "bot"),
    [
        (Nim, perfect),
        (Nim(), Perfect),
        (lambda: Nim(), Perfect()),
        (HostedNim, Perfect().act),
        (HostedNim(), lambda spec: perfect),
    ],
)
def test_every_form_of_game_and_bot_plays(game, bot):
    assert sparring.match(game, bot, take_one, games=4).wins == 4


@pytest.mark.slow  # It makes JAX forget the programs that other tests have compiled.
@pytest.mark.parametrize("game", [Nim, Nim()])
def test_a_new_value_of_a_global_reaches_a_game_that_was_already_compiled(game, monkeypatch):
    assert sparring.match(game, "scripted", "random", games=8).wins >= 7
    monkeypatch.setattr(notebook, "PRIZE", -1.0)
    assert sparring.match(game, "scripted", "random", games=8).wins <= 1


def test_the_other_verbs_take_objects(run, tmp_path):
    assert not sparring.check(HostedNim, games=20).errors
    assert sparring.check(Nim, overrides={"gate": EveryOther})["gate"]["factory"].endswith(":EveryOther")
    assert sparring.make_game(HostedNim, stones=5).reset(0).observations == {0: 5}
    assert sparring.match(HostedNim, perfect, perfect, games=2, game_args={"stones": 8}).wins == 1
    assert len(sparring.tournament(Nim, [perfect, take_one, f"{run.path}@0"], games=4).ratings) >= 3
    assert sparring.export(run, tmp_path / "nim.onnx")["path"] == str(tmp_path / "nim.onnx")


def test_objects_that_have_not_changed_keep_their_compiled_programs(monkeypatch):
    cleared = []
    monkeypatch.setattr(jax, "clear_caches", lambda: cleared.append(True))
    monkeypatch.setattr(registry, "_last_seen", {})
    trunk = Trunk(notebook.SPEC.roles[0].observation, jax.random.key(0))
    for value in (Nim, Nim(5), Nim().step, lambda: Nim(7), Trunk, trunk, Perfect().act, Perfect, experiment):
        registry.refer(value)
    assert not cleared


def test_a_trunk_may_be_an_instance_whose_weights_the_learner_starts_from():
    from sparring.policies.network import make_networks
    from sparring.policies.settings import NetworkSettings

    trunk = Trunk(notebook.SPEC.roles[0].observation, jax.random.key(5))
    settings = NetworkSettings(trunk=registry.refer(trunk)).resolved(notebook.SPEC)
    (network,) = make_networks(notebook.SPEC, ("player",), settings, jax.random.key(0)).values()
    assert (network.trunk.module.linear.weight == trunk.linear.weight).all()


def test_a_new_process_is_told_what_to_give_again(run, new_process, tmp_path):
    with pytest.raises(InputError, match=r"needs the Python object Trunk .*objects=\[Trunk\]"):
        sparring.load_policy(run, trust=True)
    with pytest.raises(InputError, match="needs the Python object EveryOther"):
        sparring.resume(
            run, steps=5 * 512, out=tmp_path / "more", objects=[Nim, Trunk, notebook.oldest, perfect]
        )
    assert not (tmp_path / "more").exists()
    assert sparring.load_policy(run, objects=[Trunk]).act(1, [1, 0, 0], seat=0) == 0
    more = sparring.resume(
        run, steps=5 * 512, out=tmp_path / "more", objects=notebook.OBJECTS, progress=False
    )
    assert more.status().steps == 5 * 512


def test_another_object_of_the_same_name_is_refused_although_the_first_is_at_hand(run, tmp_path):
    with pytest.raises(InputError, match="EveryOther is not as it was"):
        sparring.resume(run, steps=5 * 512, out=tmp_path / "more", objects=[EveryOther(asked=1)])


@pytest.mark.slow  # It makes JAX forget the programs that other tests have compiled.
def test_an_object_whose_global_value_has_changed_is_refused(run, monkeypatch):
    monkeypatch.setattr(notebook, "WIDTH", 32)
    with pytest.raises(InputError, match="Trunk is not as it was"):
        sparring.load_policy(run)


@pytest.mark.slow
def test_a_substitute_goes_on_only_in_a_copy(run, new_process, tmp_path):
    for each in notebook.OBJECTS:
        registry.refer(each)
    substitute = {run.experiment["gate"]["factory"]: lambda spell: True}
    with pytest.raises(InputError, match=r"EveryOther has changed since .* add --out"):
        sparring.resume(run, steps=6 * 512, objects=substitute)
    copy = sparring.resume(run, steps=6 * 512, objects=substitute, out=tmp_path / "copy", progress=False)
    assert [member.steps for member in copy.members[-2:]] == [5 * 512, 6 * 512]


def test_a_run_stores_no_pickle_and_the_command_says_why_it_cannot_go_on(run):
    assert not [
        file for file in run.path.rglob("*") if file.is_file() and b"cloudpickle" in file.read_bytes()
    ]
    finished = run_command("resume", run.path, "--steps", "1M", "--trust")
    assert finished.returncode == 2
    assert "python:FILE:NAME" in finished.stderr


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gate": {"kind": "python", "factory": EveryOther(), "args": {"asked": 1}}}, "takes no args"),
        ({"game": {"name": HostedNim(), "args": {"stones": 5}}}, "has no argument 'stones'"),
        ({"gate": EveryOther(threading.Lock())}, "EveryOther cannot be copied.*Give its class"),
        ({"game": {"name": Nim, "args": {"stones": perfect}}}, "game.args.stones: .*functools.partial"),
        ({"gate": HostedNim()}, "with a method `opens`"),
        ({"game": lambda: 1 / 0}, r"ZeroDivisionError.*test_registry.py, line \d+"),
    ],
)
def test_an_unfit_object_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        sparring.check(experiment(**changes))


def test_what_cannot_be_pickled_is_refused_before_there_is_a_run(tmp_path):
    lock = threading.Lock()
    with pytest.raises(InputError, match="lambda, or a global value that it uses, cannot be sent"):
        train(tmp_path / "run", experiment(gate=lambda spell: lock.locked()), workers=1)
    assert not (tmp_path / "run").exists()


def test_a_worker_gets_the_module_that_an_object_comes_from():
    sources = gather_sources([registry.refer(perfect)])
    assert sources.modules["toys.notebook"] == FOLDER / "notebook.py"


def test_a_worker_gets_the_object_that_was_given_although_its_file_has_been_edited(tmp_path, monkeypatch):
    (file := tmp_path / "edited_later.py").write_text("def size():\n    return 1")
    monkeypatch.syspath_prepend(tmp_path)
    size = importlib.import_module("edited_later").size
    file.write_text("def size():\n    return 22")
    (pickled,) = registry.pickled([registry.refer(size)]).values()
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).value())"
    assert subprocess.check_output([sys.executable, "-c", program], input=pickled, cwd=tmp_path) == b"1\n"


def test_a_sweep_knows_each_object_again():
    def ids(*gates):
        return [each["id"] for each in sparring.check(experiment(sweep={"gate": gates}))["settings"]]

    first, second = ids(EveryOther(), EveryOther(1))
    assert first != second
    assert ids(EveryOther(1)) == [second]


def test_slurm_is_refused_since_its_jobs_would_not_have_the_objects(tmp_path):
    with pytest.raises(InputError, match="queued job would not have"):
        sparring.sweep(experiment(), out=tmp_path / "sweep", slurm={"time": "1:00:00"}, dry_run=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "key", "name", "made", "base"),
    [
        ("champion", "scheme", "Champion", "Champion()", {"gate": {"kind": "steps", "every": 1024}}),
        ("dual_clip", "algorithm", "DualClipPPO", "DualClipPPO()", {}),
        ("regret_matching", "scheme.solver", "regret_matching", "regret_matching", PSRO),
    ],
)
def test_a_scripts_scheme_algorithm_or_solver_trains_and_resumes_as_its_file_does(
    example, key, name, made, base, tmp_path
):
    file = FOLDER.parents[1] / "examples" / f"{example}.py"
    settings = {
        "game": "kuhn_poker",
        "steps": 4 * 512,
        "ppo": experiment()["ppo"],
        "evaluation": {"games": 0},
    }
    settings |= base
    code = file.read_text().partition("if __name__")[0]
    options = "workers=1, evaluators=0, progress=False"
    script(
        tmp_path, code + f"sparring.train({settings}, overrides={{{key!r}: {made}}}, out='given', {options})"
    )
    script(tmp_path, code + f"sparring.resume('given', steps=6 * 512, objects=[{made}], progress=False)")
    script(
        tmp_path,
        f"sparring.train({settings}, overrides={{{key!r}: 'python:{file}:{name}'}}, out='named', {options})\n"
        "sparring.resume('named', steps=6 * 512, trust=True, progress=False)",
    )
    given, named = (sparring.load_run(tmp_path / each) for each in ("given", "named"))
    assert given.status().steps == 6 * 512
    assert (weights(given), given.mixture) == (weights(named), named.mixture)


@pytest.mark.slow
def test_a_scripts_objects_run_on_workers_and_resume_in_another_process(tmp_path):
    script(
        tmp_path,
        """
sparring.train(experiment(), out="workers", workers=1, progress=False)
hosted = {"name": HostedNim(), "workers": 2}
sparring.train(experiment(game=hosted), out="hosted", progress=False)
sparring.train(experiment(game=hosted | {"workers": 0}), out="unhosted", progress=False)
sparring.train(experiment(), out="inline", progress=False)
sparring.sweep(experiment(), overrides={"sweep.game": [Nim(5), Nim]}, out="sweep", workers=1, progress=False)
""",
    )
    script(tmp_path, 'sparring.resume("workers", steps=6 * 512, objects=OBJECTS, workers=1, progress=False)')
    opened = {
        name: sparring.load_run(tmp_path / name) for name in ("workers", "inline", "hosted", "unhosted")
    }
    assert opened["workers"].status().steps == 6 * 512
    assert opened["workers"].members[1].sha256 == opened["inline"].members[1].sha256
    assert weights(opened["hosted"]) == weights(opened["unhosted"])
    swept = {weights(sparring.load_run(file.parent)) for file in tmp_path.glob("sweep/**/manifest.json")}
    assert len(swept) == 2
    assert weights(opened["inline"]) in swept


@pytest.mark.slow
def test_cells_in_ipython(tmp_path):
    cells = """
# %%
run = sparring.train(experiment(), out="run", workers=1, progress=False)
# %%
def perfect(observation, legal):
    return 1 / 0
# %%
said = []
for attempt in (
    lambda: sparring.resume(run, steps="1M", objects=[perfect]),
    lambda: sparring.match(Nim, perfect, run, games=2),
):
    try:
        attempt()
    except sparring.SparringError as error:
        said.append(str(error))
# %%
def perfect(observation, legal):
    return max(int(observation) % 4, 1) - 1
# %%
import json
steps = sparring.resume(run, steps=5 * 512, objects=[perfect], progress=False).status().steps
print(json.dumps([*said, steps]))
"""
    shell = (
        "from IPython import InteractiveShell\n"
        "for cell in open('script.py').read().split('# %%'):\n"
        "    InteractiveShell.instance().run_cell(cell).raise_error()"
    )
    changed, failed, steps = json.loads(script(tmp_path, cells, ("-c", shell)).splitlines()[-1])
    assert changed.startswith("perfect is not as it was")
    assert re.search(
        r"ZeroDivisionError.*<ipython-input-.*>, line 2", failed
    )  # IPython drops blank first lines.
    assert steps == 5 * 512
