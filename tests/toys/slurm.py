"""A real SLURM with one node of two CPUs, in a network namespace that has only loopback."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from sparring.storage.atomic import write_atomic

from toys.clusters import Namespace, NoNamespaceError, loopback_only
from toys.pool_handlers import gone

_PATIENCE = 400.0
_DAEMONS = f"{os.environ['PATH']}:/usr/sbin"
_CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,max_array_tasks=2
MessageTimeout=60
KillWait=120
MinJobAge=3600
ReturnToService=2
MaxArraySize=100
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES
"""  # A requeued job waits for `cred_expire` seconds.


class Slurm(Namespace):
    def ask(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def jobs(self, fields="%i"):
        """A line for each that waits or runs."""
        return self.ask("squeue", "--noheader", "--array", "--sort=i", f"--format={fields}").splitlines()

    def until(self, condition):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            assert time.monotonic() < deadline, [log.read_text()[-2000:] for log in self.folder.glob("*.log")]
            time.sleep(0.5)

    @contextmanager
    def without_controller(self):
        """End slurmctld for the length of the block, in which commands give up on it at once."""
        configuration, pid = self.folder / "slurm.conf", int((self.folder / "slurmctld.pid").read_text())
        os.kill(pid, signal.SIGTERM)
        self.until(lambda: gone(pid))
        usual = configuration.read_text()
        write_atomic(configuration, usual.replace("MessageTimeout=60", "MessageTimeout=1").encode())
        try:
            yield
        finally:
            write_atomic(configuration, usual.encode())
            self._serve("slurmctld", "-D")
            self.until(lambda: self.run("scontrol", "ping").returncode == 0)

    @contextmanager
    def holding_jobs(self):
        """No job starts for the length of the block."""
        self.ask("scontrol", "update", "PartitionName=main", "State=DOWN")
        try:
            yield
        finally:
            self.ask("scontrol", "update", "PartitionName=main", "State=UP")

    def _environment(self, changes):
        inherited = super()._environment(None)
        own = {name: value for name, value in inherited.items() if not name.startswith(("SLURM", "SBATCH"))}
        return own | {"SLURM_CONF": str(self.folder / "slurm.conf"), **(changes or {})}

    def _serve(self, program, *flags):
        with (self.folder / f"{program}.log").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.start(shutil.which(program, path=_DAEMONS), *flags, cwd=self.folder, **streams)


@contextmanager
def slurm_cluster():
    if missing := [
        name for name in ("munged", "slurmctld", "slurmd", "sbatch") if not shutil.which(name, path=_DAEMONS)
    ]:
        raise NoNamespaceError(f"{missing[0]} not found. Install slurmctld, slurmd, slurm-client and munge.")
    if os.geteuid():
        raise NoNamespaceError("slurmd must be started by root.")
    with tempfile.TemporaryDirectory(prefix="slurm") as scratch, loopback_only() as keeper:
        slurm = Slurm(folder := Path(scratch), keeper)
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(
            _CONFIGURATION.format(host=host, user=getpass.getuser(), folder=folder)
        )
        (folder / "spool").mkdir()
        (key := folder / "munge.key").write_bytes(os.urandom(128))
        key.chmod(0o600)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        slurm._serve("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        slurm.until((folder / "munge.socket").exists)
        slurm._serve("slurmctld", "-D")
        slurm._serve("slurmd", "-D")
        slurm.until(lambda: slurm.run("sinfo", "--noheader", "--format=%t").stdout.strip() == "idle")
        yield slurm
