"""The programs under measurement, each behind the thinnest client that will do."""

import json
import os
import subprocess
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypedDict

from .results import require

# The user's settings would change what git and Cairn do.
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "CAIRN"))},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}
GIT_SETTINGS = {
    "core.fsync": "all",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "user.name": "bench",
    "user.email": "bench@example.com",
}


def run(
    *command: str | Path,
    stdin: str = "",
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> tuple[float, str]:
    """Runs a command that must succeed. Returns the seconds that it took, and its output."""
    environment = ENVIRONMENT | dict(variables or {})
    start = time.perf_counter()
    done = subprocess.run(
        command, input=stdin.encode(), capture_output=True, cwd=cwd, env=environment
    )
    seconds = time.perf_counter() - start
    require(done.returncode == 0, f"{command} succeeds: {done.stderr.decode(errors='replace')}")
    return seconds, done.stdout.decode(errors="replace")


class Git:
    """A shadow repository: it lies outside the tree that it tracks."""

    def __init__(self, repository: Path, tree: Path) -> None:
        self.repository, self.tree = repository, tree
        # Without a template there are no sample hooks to add to its size.
        self.run("init", "--template=")
        for name, value in GIT_SETTINGS.items():
            self.run("config", name, value)

    def run(self, *arguments: str) -> tuple[float, str]:
        places = f"--git-dir={self.repository}", f"--work-tree={self.tree}"
        return run("git", *places, *arguments, cwd=self.tree)

    def commit(self, path: str) -> float:
        return self.run("add", "--force", path)[0] + self.run("commit", "-qm", "step")[0]

    def ids(self) -> dict[str, str]:
        listing = self.run("ls-tree", "-rz", "--format=%(objectname)%(path)", "HEAD")[1]
        return {f"/{entry[40:]}": entry[:40] for entry in listing.split("\0") if entry}


class JsonLines:
    """A child process that exchanges lines of JSON, and ends when its input does."""

    def __init__(self, *command: str | Path, stderr: int | None = None) -> None:
        self.name = Path(command[0]).name
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, env=ENVIRONMENT
        )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self.process.kill()
        self.process.communicate()
        require(bool(failure) or self.process.returncode == 0, f"{self.name} ends cleanly")

    def send(self, message: object) -> float:
        """Returns when the sending began."""
        line = json.dumps(message).encode() + b"\n"
        start = time.perf_counter()
        self.input.write(line)
        self.input.flush()
        return start

    def receive(self) -> tuple[float, Any]:
        """Returns when the message had arrived, and the message."""
        line = self.output.readline()
        end = time.perf_counter()
        require(bool(line), f"{self.name} answers")
        return end, json.loads(line)


class Item(TypedDict):
    namespace: str
    path: str
    text: str


class Driver(JsonLines):
    """A store, open in `benches/driver.rs`."""

    def __init__(self, program: Path, store: Path | str) -> None:
        super().__init__(program, store)
        self.seconds_to_open: float = self.receive()[1]

    def ask(self, do: str, **fields: object) -> Any:
        self.send({"do": do, **fields})
        return self.receive()[1]

    def each(self, step: str, items: Iterable[Item]) -> list[float]:
        return list(self.ask("each", step=step, items=list(items)))


class McpServer(JsonLines):
    def __init__(self, *command: str | Path) -> None:
        super().__init__(*command, stderr=subprocess.DEVNULL)
        self.requests = 0
        client = {"name": "bench", "version": "1"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def request(self, method: str, **params: object) -> tuple[float, Any]:
        self.requests += 1
        start = self.send(
            {"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}
        )
        while True:
            end, reply = self.receive()
            if reply.get("id") == self.requests and "method" not in reply:
                break
        succeeded = "result" in reply and not reply["result"].get("isError")
        require(succeeded, f"{method} succeeds: {reply}")
        return end - start, reply["result"]

    def call(self, tool: str, **arguments: object) -> tuple[float, Any]:
        seconds, result = self.request("tools/call", name=tool, arguments=arguments)
        return seconds, result.get("structuredContent")
