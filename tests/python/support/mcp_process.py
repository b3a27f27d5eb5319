"""Drives the binary: commands, and `cairn mcp` over plain JSON-RPC."""

import contextlib
import json
import select
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE

# Seconds. It only turns a hang into a failure, so it allows for a loaded machine.
PATIENCE = 600


class Ended(Exception):
    """The server ended before it answered."""


class Refused(Exception):
    """A call was answered with an error."""


@dataclass
class Cairn:
    binary: str
    store: Path
    env: dict | None = None

    def start(self, *args, **streams):
        command = [self.binary, "--store", self.store, *args]
        return subprocess.Popen(command, env=self.env, **streams)

    def attempt(self, *args, stdin=b""):
        command = [self.binary, "--store", self.store, *args]
        return subprocess.run(
            command, env=self.env, input=stdin, capture_output=True, timeout=PATIENCE, check=False
        )

    def run(self, *args, stdin=b""):
        done = self.attempt(*args, stdin=stdin)
        assert (done.returncode, done.stderr.count(b"panicked")) == (0, 0), done.stderr.decode()
        return done.stdout

    def turns(self):
        """Each record's turn, oldest first."""
        return [record["turn"] for record in reversed(json.loads(self.run("--json", "log")))]

    def files(self, scratch):
        """Every file's bytes, by path."""
        out = scratch / "export"
        self.run("export", out)
        found = {f"/{p.relative_to(out)}": p.read_bytes() for p in out.rglob("*") if p.is_file()}
        shutil.rmtree(out)
        return found


class Server:
    """One `cairn mcp` process, with one call in flight at a time."""

    def __init__(self, cairn):
        self.process = cairn.start("mcp", stdin=PIPE, stdout=PIPE)
        self.requests = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.close()
        self.process.stdout.close()

    def greet(self):
        client = {"name": "trial", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self._request("initialize", hello)
        self._send({"method": "notifications/initialized"})

    def call(self, tool, arguments, turn=None):
        """Gives the text of the result."""
        meta = {"_meta": {"cairn/turn": turn}} if turn else {}
        result = self._request("tools/call", {"name": tool, "arguments": arguments, **meta})
        text = result["content"][0]["text"]
        if result.get("isError"):
            raise Refused(text)
        return text

    def close(self):
        """Asks the server to end, and gives its exit status."""
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        return self.process.wait(PATIENCE)

    def _send(self, message):
        try:
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()
        except BrokenPipeError:
            raise Ended from None

    def _request(self, method, params):
        self.requests += 1
        self._send({"id": self.requests, "method": method, "params": params})
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the server hangs"
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise Ended
        answer = json.loads(line)
        assert answer["id"] == self.requests and "result" in answer, answer
        return answer["result"]
