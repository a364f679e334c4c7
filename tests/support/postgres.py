"""A real PostgreSQL server in a temporary folder, which listens on a socket there and no port."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

from tests.support.processes import eventually


def find_programs():
    """The folder of the server's programs. Debian keeps them off `PATH`."""
    on_path = shutil.which("pg_ctl")
    if on_path:
        found = [Path(on_path).resolve()]
    else:
        found = Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")
    return next((program.parent for program in sorted(found, reverse=True)), None)


class Postgres:
    def __init__(self, is_durable=False):
        self.programs = find_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="cronfp-pg-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.options = f"-k {self.folder} -c listen_addresses= -c fsync={is_durable}"
        self.url = f"postgresql+psycopg://tester@/postgres?host={self.folder}"
        self.run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        environment = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
        subprocess.run(
            command,
            user=self.user,
            cwd=self.folder,
            env=environment,
            check=True,
            capture_output=True,
        )

    def start(self):
        self.run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", self.options)

    def crash(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def close(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)


def find_pgbouncer():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@contextmanager
def behind_pgbouncer(server):
    """The URL of a PgBouncer in transaction mode, which changes its connection each time."""
    settings = f"""
        [databases]
        postgres = host={server.folder} user=tester
        [pgbouncer]
        unix_socket_dir = {server.folder}
        listen_port = 6432
        auth_type = any
        pool_mode = transaction
        default_pool_size = 3
        min_pool_size = 3
        server_round_robin = 1
        """
    (server.folder / "bouncer.ini").write_text(dedent(settings))
    command = [find_pgbouncer(), "--quiet", server.folder / "bouncer.ini"]
    with subprocess.Popen(command, user=server.user) as bouncer:
        try:
            eventually((server.folder / ".s.PGSQL.6432").exists)
            yield f"{server.url}&port=6432"
        finally:
            bouncer.terminate()
