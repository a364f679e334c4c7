"""Real schedulers on a real folder."""

import json
import signal
import subprocess

from cronfp import Store
from tests.support.processes import CRONFP, cronfp


class Site:
    """A folder of DAGs that fire every second, and the commands that are run on it."""

    def __init__(self, root):
        self.root, self.state, self.processes = root, root / "state.db", []

    def write(self, name, command, extra="schedule: '* * * * * *'"):
        (self.root / f"{name}.yaml").write_text(f"{extra}\nworking_dir: .\nsteps: [{json.dumps(command)}]")

    def spawn(self, *args, command="run"):
        """Start a command, with all that it prints going to the next log."""
        with (self.root / f"{len(self.processes)}.log").open("w") as log:
            dialect = ["--dialect", "seconds"] * (command in ("run", "start"))
            argv = [*CRONFP, command, *args, "--state", self.state, *dialect]
            self.processes.append(subprocess.Popen(argv, stderr=log, stdout=log))
        return self.processes[-1]

    def ask(self, command, *args):
        return cronfp(command, "--state", self.state, *args)

    def log(self, n):
        return (self.root / f"{n}.log").read_text()

    def runs(self, status, dag=None):
        return [run for run in Store(self.state).runs(dag) if run.status == status]

    def close(self):
        """Leave no process behind."""
        (self.root / "release").touch()
        for process in self.processes:
            process.kill(), process.wait()


def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    return process.wait(60)


WAIT = "until [ -e release ]; do sleep 0.05; done"
