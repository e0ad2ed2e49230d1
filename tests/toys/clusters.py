"""A real Ray cluster on one machine, in a network namespace that has only loopback.

    with ray_cluster(cpus=2) as cluster:  # In a test module's fixture: `cluster_or_skip`.
        cluster.run("sparring", "train", "leduc_psro", "--ray", cluster.address)
        cluster.call(function, cluster.address)
        cluster.kill_node(0)
        cluster.add_node(0)

The head has no CPUs, so all work lands on nodes 0 and 1. Process ids are the same inside and outside.
"""

import json
import os
import pickle
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import psutil

_PATIENCE = 240.0
_STARTED = "The node has started."
_AS_ROOT = os.geteuid() == 0


class NoNamespaceError(Exception):
    pass


@dataclass(frozen=True)
class Namespace:
    """Plain data, so a function that runs inside through `call` can use it too."""

    folder: Path
    keeper: int

    def start(self, *command, env=None, **options):
        """`subprocess.Popen` inside the namespace. Its `pid` is the command's own."""
        return subprocess.Popen(self._inside(command), env=self._environment(env), **options)

    def run(self, *command, env=None, **options):
        """`subprocess.run` inside the namespace, with the output captured as text."""
        options = {"capture_output": True, "text": True, "timeout": _PATIENCE} | options
        return subprocess.run(self._inside(command), env=self._environment(env), **options)

    def call(self, function, *arguments, **options):
        """What the function returns in a new process inside the namespace."""
        module = sys.modules[function.__module__]  # A test module cannot be imported by its name.
        cloudpickle.register_pickle_by_value(module)
        with tempfile.NamedTemporaryFile(dir=self.folder) as file:
            path = Path(file.name)
            path.write_bytes(cloudpickle.dumps((function, arguments)))
            cloudpickle.unregister_pickle_by_value(module)
            done = self.run(sys.executable, "-P", __file__, "call", path, **options)
            assert done.returncode == 0, f"Exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
            return pickle.loads(path.read_bytes())

    def _inside(self, command):
        enter = ["nsenter", f"--target={self.keeper}", "--net"]
        enter += [] if _AS_ROOT else ["--user", "--preserve-credentials"]
        already = _namespace("net", os.getpid()) == _namespace("net", self.keeper)
        return [*([] if already else enter), *map(str, command)]

    def _environment(self, changes):
        return os.environ | {
            "HOME": str(self.folder),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{Path(__file__).parents[1]}:{Path(__file__).parents[2] / 'src'}",  # This tree.
            **(changes or {}),
        }


@dataclass(frozen=True)
class Cluster(Namespace):
    token: str
    cpus: float
    gpus: int
    address: str = "127.0.0.1:6379"

    @property
    def private(self):
        """A folder that is empty on the nodes, as if there were no shared file system."""
        return self.folder / "private"

    def add_node(self, node, wait=True):
        """Start node 0, 1, ..., or bring back one that was killed."""
        self._launch(
            node, gcs_address=self.address, num_cpus=self.cpus, num_gpus=self.gpus, node_manager_port=0
        )
        if wait:
            self._await(node)

    def kill_node(self, node):
        """`kill -9` of every process on the node, its workers included."""
        namespace = _namespace("mnt", self._pid(node))
        assert namespace not in (None, _namespace("mnt", self.keeper)), f"Node {node} is not running."
        _kill_within(net=_namespace("net", self.keeper), mnt=namespace)

    def signal_on_head(self, program, number):
        """Send a signal to one of the programs that the head has started."""
        (process,) = (each for each in psutil.Process(self._pid("head")).children() if each.name() == program)
        process.send_signal(number)

    def node_of(self, pid):
        """The node that a process runs on, or None."""
        nodes = (path.stem for path in self.folder.glob("[0-9]*.pid"))
        here = _namespace("mnt", pid)
        return next(
            (int(node) for node in nodes if here and _namespace("mnt", self._pid(node)) == here), None
        )

    def _launch(self, node, **parameters):
        hide = 'mount -t tmpfs none "$0" && exec "$@"'
        program = [sys.executable, "-P", __file__, "node", json.dumps(parameters)]
        command = ["unshare", "--mount", "sh", "-c", hide, self.private, *program]
        with (self.folder / f"{node}.log").open("w") as log:
            process = self.start(
                *command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (self.folder / f"{node}.pid").write_text(str(process.pid))

    def _await(self, node):
        log, deadline = self.folder / f"{node}.log", time.monotonic() + _PATIENCE
        while _STARTED not in log.read_text():
            assert _namespace("mnt", self._pid(node)), log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)

    def _pid(self, node):
        return int((self.folder / f"{node}.pid").read_text())

    def _environment(self, changes):
        inherited = super()._environment(None)
        return {name: value for name, value in inherited.items() if not name.startswith("RAY_")} | {
            "RAY_TMPDIR": str(self.folder),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self.token,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Keeps every socket on loopback.
            "RAY_enable_worker_prestart": "0",
            "RAY_enable_metrics_collection": "0",
            "RAY_memory_monitor_refresh_ms": "0",
            "RAY_health_check_initial_delay_ms": "1000",  # A killed node is noticed in seconds.
            "RAY_health_check_period_ms": "500",
            **(changes or {}),
        }


@contextmanager
def ray_cluster(cpus=2, gpus=0, nodes=(0, 1)):
    """A head and nodes, each of which claims to have so many CPUs and GPUs. A head has CPUs only if alone."""
    # Ray's sockets need short paths, so this is not pytest's folder.
    with tempfile.TemporaryDirectory(prefix="ray") as scratch, loopback_only() as keeper:
        cluster = Cluster(Path(scratch), keeper, secrets.token_hex(32), cpus, gpus)
        cluster.private.mkdir()
        # Without this file Ray asks cloud metadata addresses what it runs on.
        (cluster.folder / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        cluster._launch("head", gcs_server_port=6379, num_cpus=0 if nodes else cpus, num_gpus=0)
        cluster._await("head")
        for node in nodes:
            cluster.add_node(node, wait=False)
        for node in nodes:
            cluster._await(node)
        yield cluster


@contextmanager
def cluster_or_skip(start=ray_cluster, **resources):
    """A cluster for a fixture. Where no namespace can be made it skips, but in CI it fails."""
    import pytest

    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(start(**resources))
        except NoNamespaceError as error:
            (pytest.fail if "CI" in os.environ else pytest.skip)(f"No cluster can be started: {error}")
        yield cluster


@contextmanager
def loopback_only():
    """The process that holds the namespace, and empties it when this one ends, however it ends."""
    if missing := [tool for tool in ("unshare", "nsenter", "ip") if not shutil.which(tool)]:
        raise NoNamespaceError(f"{', '.join(missing)} not found. Install util-linux and iproute2.")
    unshare = ["unshare", "--net", *([] if _AS_ROOT else ["--map-root-user"])]
    prepare = 'unshare --mount true && ip link set lo up && ip address add 127.0.0.2/8 dev lo && exec "$@"'
    keep = [sys.executable, "-P", __file__, "keep", _namespace("net", os.getpid())]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*unshare, "sh", "-c", prepare, "sh", *keep]
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as keeper:
        if not keeper.stdout.readline():
            raise NoNamespaceError(keeper.stderr.read().strip())
        yield keeper.pid


def _namespace(kind, pid):
    try:
        return str(Path(f"/proc/{pid}/ns/{kind}").readlink())
    except OSError:
        return None


def _kill_within(**namespaces):
    """Always given the cluster's own network namespace, so all that it kills was started here."""
    assert None not in namespaces.values()
    while True:
        pids = {int(entry.name) for entry in Path("/proc").glob("[0-9]*")} - {os.getpid()}
        members = [pid for pid in pids if {kind: _namespace(kind, pid) for kind in namespaces} == namespaces]
        if not members:
            return
        for pid in members:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.05)


def _keep(outside):
    inside = _namespace("net", os.getpid())
    assert inside != outside
    print("ready", flush=True)
    sys.stdin.read()
    _kill_within(net=inside)


def _node(parameters):
    """As `ray.cluster_utils` starts one, but in a process of its own, which has its own mounts."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    small = {"object_store_memory": 400_000_000, "min_worker_port": 0, "max_worker_port": 0}
    bare = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
    place = {"node_ip_address": "127.0.0.1", "dashboard_agent_listen_port": 0}
    for name in ("raylet", "plasma_store"):  # Nodes that start together would choose the same names.
        place[f"{name}_socket_name"] = f"{os.environ['RAY_TMPDIR']}/{name}.{os.getpid()}"
    settings = RayParams(**json.loads(parameters), **small, **bare, **place)
    _running = Node(settings, head=settings.gcs_address is None, shutdown_at_exit=False, spawn_reaper=False)
    print(_STARTED, flush=True)
    signal.pause()


def _call(path):
    function, arguments = pickle.loads(Path(path).read_bytes())
    Path(path).write_bytes(cloudpickle.dumps(function(*arguments)))


if __name__ == "__main__":
    {"keep": _keep, "node": _node, "call": _call}[sys.argv[1]](sys.argv[2])
