"""PostgreSQL servers that a test may copy, promote and stop."""

import os
import random
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from support import TIMEOUT
from support.services import sql

# PostgreSQL refuses to run as root.
AS_OWNER = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
wal_level = logical
shared_buffers = 16MB
fsync = off
"""


def run(program, *args, check=True):
    versions = Path("/usr/lib/postgresql").glob(f"*/bin/{program}")
    found = max(versions, key=lambda path: float(path.parts[-3]), default=program)
    command = [found, *map(str, args)]
    subprocess.run(
        command, cwd="/", stdout=subprocess.DEVNULL, timeout=TIMEOUT, check=check, **AS_OWNER
    )


def give_to_owner(path):
    if AS_OWNER:
        shutil.chown(path, **AS_OWNER)


def free_port():
    """It is below the range of outgoing connections, which could take a stopped server's port."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", random.randrange(20000, 32000)))
            return probe.getsockname()[1]


class Instance:
    def __init__(self, data, password):
        self.data, self.password, self.port = data, password, free_port()

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"postgres://cairn:{self.password}@{self.address}/postgres"

    def sql(self, statement):
        return sql(statement, self.url)

    def put(self, name, text):
        (self.data / name).write_text(text + "\n")
        (self.data / name).chmod(0o600)
        give_to_owner(self.data / name)

    def control(self, action, *args, **options):
        run("pg_ctl", action, "-s", "-w", "-t", TIMEOUT, "-D", self.data, *args, **options)
        return self

    def start(self):
        return self.control("start", "-l", self.data / "log", "-o", f"-p {self.port}")

    def stop(self, mode="fast"):
        return self.control("stop", "-m", mode)


class Instances:
    """Makes servers, and removes them when it is closed."""

    def __init__(self):
        # PostgreSQL's user may not reach pytest's own directories.
        self.home, self.made = Path(tempfile.mkdtemp(prefix="cairn-postgres.", dir="/var/tmp")), []
        give_to_owner(self.home)

    def new(self, password):
        self.made.append(Instance(self.home / str(len(self.made)), password))
        return self.made[-1]

    def initdb(self):
        instance, file = self.new(secrets.token_hex(16)), self.home / "password"
        file.write_text(instance.password)
        give_to_owner(file)
        login = ["-U", "cairn", "--pwfile", file, "-A", "md5"]
        run("initdb", "-D", instance.data, *login, "--no-sync", "--wal-segsize=1", "--no-locale")
        with (instance.data / "postgresql.conf").open("a") as settings:
            settings.write(SETTINGS)
        return instance

    def copy_of_disk(self, stopped):
        copy = self.new(stopped.password)
        subprocess.run(["cp", "-a", stopped.data, copy.data], check=True)
        return copy

    def standby_of(self, primary):
        standby = self.new(primary.password)
        run("pg_basebackup", "-d", primary.url, "-D", standby.data, "-R", "-N", "-c", "fast")
        return standby.start()

    def close(self):
        for instance in self.made:
            if (instance.data / "postmaster.pid").exists():
                instance.control("stop", "-m", "immediate", check=False)
        shutil.rmtree(self.home)
