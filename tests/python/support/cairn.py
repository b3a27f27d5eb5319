"""The `cairn` binary, bound to one store."""

import json
import os
import re
import shutil
import signal
import stat
import subprocess

from mcp import Client, StdioServerParameters
from mcp_types import Implementation

from support import TIMEOUT


class Cairn:
    """`store` is a directory or a URL, and by default the folder `store` in `scratch`."""

    def __init__(self, binary, scratch, store=None, env=None):
        self.binary, self.scratch, self.env = binary, scratch, env
        self.store = store or scratch / "store"
        self.command = [binary, "--store", str(self.store)]
        self.pid_file = scratch / "server.pid"

    def start(self, *args, **options):
        return subprocess.Popen([*self.command, *map(str, args)], env=self.env, **options)

    def attempt(self, *args, stdin=b""):
        """Runs a command that may fail."""
        command = [*self.command, *map(str, args)]
        return subprocess.run(
            command, env=self.env, input=stdin, capture_output=True, timeout=TIMEOUT, check=False
        )

    def run(self, *args, stdin=b"", status=0):
        """Gives a command's stdout, after checking its exit status."""
        done = self.attempt(*args, stdin=stdin)
        assert done.returncode == status, done.stderr.decode()
        assert b"panicked" not in done.stderr, done.stderr.decode()
        return done.stdout

    def json(self, *args):
        return json.loads(self.run("--json", *args))

    def commands(self, *words):
        """The names that the help of `cairn WORDS` lists as commands, sorted."""
        text = self.run(*words, "-h").decode()
        if words:
            listed = text.partition("Commands:\n")[2].partition("\n\n")[0]
        else:
            listed = text.partition("Examples:\n")[2].partition("\n\n")[2]
        return sorted(re.findall(r"^  (?!help\b)([a-z][\w-]*)  ", listed, re.M))

    def turns(self):
        """Each record's turn, oldest first."""
        return [record["turn"] for record in reversed(self.json("log"))]

    def files(self, scratch):
        """Every file's bytes, by path."""
        out = scratch / "export"
        self.run("export", out)
        found = {f"/{p.relative_to(out)}": p.read_bytes() for p in out.rglob("*") if p.is_file()}
        shutil.rmtree(out)
        return found

    def client(self, *args, name="e2e", **options):
        """The official client, which starts `cairn mcp` when it is entered."""
        # The SDK hides its child's process id, so a shell notes it and then becomes the server.
        shell = ["-c", 'echo $$ > "$0"; exec "$@"', str(self.pid_file)]
        server = StdioServerParameters(command="sh", args=[*shell, *self.command, "mcp", *args])
        info = Implementation(name=name, version="1")
        return Client(server, client_info=info, read_timeout_seconds=TIMEOUT, **options)

    def kill_server(self):
        """Sends SIGKILL to the server that was started last."""
        os.kill(int(self.pid_file.read_text()), signal.SIGKILL)


async def call(client, tool, **arguments):
    """Gives the full result of a call that must succeed."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


async def say(client, tool, **arguments):
    """Gives the text of a call that must succeed."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.content[0].text


async def refusal(client, tool, **arguments):
    """Gives the text of a call that must fail."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content[0].text
    return result.content[0].text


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
