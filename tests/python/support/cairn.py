"""Helpers for tests that drive the `cairn` binary named by CAIRN_BIN."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sysconfig
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import Implementation

# Seconds. It only turns a hang into a failure, so it allows for a loaded machine.
PATIENCE = 600


class Cairn:
    """The binary, bound to one store in a scratch directory."""

    def __init__(self, binary, scratch):
        self.command = [binary, "--store", str(scratch / "store")]
        self.pid_file = scratch / "server.pid"

    def run(self, *args, stdin=b"", status=0):
        """Gives a command's stdout, after checking its exit status."""
        command = [*self.command, *map(str, args)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, timeout=PATIENCE, check=False
        )
        assert done.returncode == status, done.stderr.decode()
        return done.stdout

    def json(self, *args):
        return json.loads(self.run("--json", *args))

    def client(self, *args, **options):
        """The official client, which starts `cairn mcp` when it is entered."""
        # The SDK hides its child's process id, so a shell notes it and then becomes the server.
        shell = ["-c", 'echo $$ > "$0"; exec "$@"', str(self.pid_file)]
        server = StdioServerParameters(command="sh", args=[*shell, *self.command, "mcp", *args])
        name = Implementation(name="e2e", version="1")
        return Client(server, client_info=name, read_timeout_seconds=PATIENCE, **options)

    def kill_server(self):
        """Sends SIGKILL to the server that was started last."""
        os.kill(int(self.pid_file.read_text()), signal.SIGKILL)


async def call(client, tool, **arguments):
    """Gives the full result of a call that must succeed."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


def tree(root):
    """Everything that an export must reproduce, by relative path."""

    def describe(path):
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return ("link", path.readlink())
        if stat.S_ISDIR(mode):
            return ("directory",)
        return ("file", bool(mode & stat.S_IXUSR), path.read_bytes())

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def cairn(tmp_path):
    binary = os.environ.get("CAIRN_BIN")
    if not binary:
        pytest.fail("set CAIRN_BIN to the cairn binary, such as target/release/cairn")
    return Cairn(str(Path(binary).resolve()), tmp_path)


@pytest.fixture(scope="session")
def stdlib(tmp_path_factory):
    """A copy of Python's standard library, without installed packages or bytecode."""
    copy = tmp_path_factory.mktemp("source") / "stdlib"
    ignore = shutil.ignore_patterns("site-packages", "dist-packages", "__pycache__")
    shutil.copytree(sysconfig.get_path("stdlib"), copy, symlinks=True, ignore=ignore)
    return copy
