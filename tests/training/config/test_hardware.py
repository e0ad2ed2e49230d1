"""The choice of devices, and the limits of containers. A GPU is a stand-in that has a name and a size."""

import logging
from types import SimpleNamespace

import jax
import psutil
import pytest

import sparring
from sparring.api.train import set_up
from sparring.kernels import library
from sparring.runs.records import Hardware
from sparring.training.config import footprint, hardware, limits

from toys.small_runs import UPDATE, train

GIB = 2**30
GPU = SimpleNamespace(platform="gpu", device_kind="Model 1", memory_stats=lambda: {"bytes_limit": GIB // 4})


def setup_of(experiment, **overrides):
    return set_up(experiment, overrides, trust=False)[0]


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Write files of a machine that has 16 cores and 64 GiB."""
    monkeypatch.setattr(limits, "ROOT", tmp_path)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 32 if logical else 16)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB))

    def write(groups, files):
        for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
            (file := (tmp_path / "sys/fs/cgroup" / name).resolve()).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, (64, 16)),
        ("0::/", {"memory.max": GIB, "cpu.max": "50000 100000"}, (1, 1)),
        (
            "0::/slurm/job/step",
            {
                "slurm/job/step/memory.max": "max",
                "slurm/job/memory.max": 2 * GIB,
                "slurm/other/memory.max": GIB,
                "slurm/cpu.max": "250000 100000",
            },
            (2, 2),
        ),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job\n0::/",
            {
                "memory/job/memory.limit_in_bytes": 3 * GIB,
                "cpu,cpuacct/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/cpu.cfs_period_us": 100_000,
                "cpu,cpuacct/job/cpu.cfs_quota_us": 400_000,
                "cpu,cpuacct/job/cpu.cfs_period_us": 100_000,
            },
            (3, 4),
        ),
    ],
)
def test_the_limits_of_every_control_group_around_the_process_hold(machine, groups, files, expected):
    machine(groups, files)
    assert (limits.memory() / GIB, limits.cores()) == expected


@pytest.mark.parametrize(
    ("overrides", "cores"),
    [
        ({}, 4),
        ({"steps": "100k"}, 1),
        ({"ppo.minibatch": 256}, 1),
        ({"ppo.minibatch": 8192}, 8),
        ({"network.hidden": [16], "steps": "1e9"}, 1),
    ],
)
def test_a_run_takes_the_cores_that_have_enough_to_do(machine, overrides, cores):
    usual = {
        "algorithm": "ppo",
        "steps": "15M",
        "network.trunk": "mlp",
        "network.hidden": [128, 128],
        "ppo.minibatch": 1024,
    }
    assert hardware.helpful_cores(setup_of({"game": "connect_four"}, **usual | overrides)) == cores


@pytest.mark.parametrize(
    ("overrides", "sizes"),
    [
        ({}, (2048, 4096, 24_000_000)),
        ({"steps": "10M"}, (1024, 2048, 10_000_000)),
        ({"steps": "1M"}, (256, 512, 1_000_000)),
        ({"ppo.minibatch": 512}, (256, 512, 3_000_000)),
        ({"algorithm": "dqn"}, (2048, 2048, 24_000_000)),
    ],
)
def test_a_gpu_gets_a_larger_batch_where_the_experiment_leaves_room(overrides, sizes):
    setup, _ = set_up({"game": "tic_tac_toe", "algorithm": "ppo"}, overrides, trust=False, on_gpu=True)
    experiment = setup.experiment
    assert (experiment.playing.games, experiment.playing.minibatch, experiment.steps) == sizes


@pytest.mark.parametrize(
    "preset", ["coverage_split_paper", "path_planning_paper", "stratego_barrage", "soccer"]
)
def test_the_long_presets_take_a_second_core(machine, preset):
    machine("0::/", {"memory.max": 20 * GIB, "cpu.max": "200000 100000"})
    assert hardware.helpful_cores(setup_of(preset)) == 2


def test_a_run_must_fit_in_a_gpus_own_memory_or_once_for_each_core(machine, monkeypatch):
    setup = setup_of({"game": "connect_four"}, **{"ppo.games": 32_768})
    machine("0::/", {"memory.max": 2 * GIB})
    footprint.require_room(setup.experiment, setup.spec)
    with pytest.raises(
        sparring.InputError, match=r"has 2.0 GiB. Make ppo.games smaller, or use fewer devices"
    ):
        footprint.require_room(setup.experiment, setup.spec, devices=8)
    monkeypatch.setattr(footprint, "default_device", lambda: GPU)
    with pytest.raises(sparring.InputError, match=r"its share of the Model 1 has 0.2 GiB"):
        footprint.require_room(setup.experiment, setup.spec)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"devices": 0}, "--devices 0: should be at least 1"),
        ({"devices": 200}, r"JAX has only \d+ "),
        ({"devices": 2, "workers": 2}, "A worker's devices are its --cpus or --gpus"),
    ],
)
def test_devices_that_cannot_be_had_are_refused_before_there_is_a_folder(tmp_path, options, message):
    with pytest.raises(sparring.InputError, match=message):
        train("tic_tac_toe", tmp_path / "run", 1, **options)
    assert not (tmp_path / "run").exists()


def test_a_run_records_its_device_and_says_when_it_goes_on_with_another(
    tmp_path, monkeypatch, caplog, capsys
):
    with monkeypatch.context() as patch:
        patch.setattr(hardware, "default_device", lambda: GPU)
        patch.setattr(jax, "local_device_count", lambda _: 1)
        run = train("tic_tac_toe", tmp_path, 1)
    assert run.status().hardware == Hardware("gpu", "Model 1", 1, library.chosen().name)
    with caplog.at_level(logging.WARNING):
        run = sparring.resume(run, steps=2 * UPDATE, devices=1)
    assert "trained on 1 GPU (Model 1) and goes on with 1 CPU device" in caplog.text
    assert "on 1 CPU device" in " ".join(capsys.readouterr().err.split())
    assert run.status().hardware == Hardware("cpu", "cpu", 1, library.chosen().name)


def test_a_sweeps_launcher_computes_only_on_the_cpu(tmp_path):
    where = []

    def note(event, *_, **__):
        where.extend([jax.config.jax_default_device] * event.startswith("/jax/core/compile/"))

    jax.monitoring.register_event_time_span_listener(note)
    try:
        hidden = {"network.hidden": [7]}  # No other test has traced this.
        sparring.sweep("kuhn_poker", out=tmp_path, overrides=hidden, workers=2, gpus=0.5, dry_run=True)
    finally:
        jax.monitoring.unregister_event_time_span_listener(note)
    assert set(where) == {"cpu"}
