"""One scripted coding job on two real projects, and the characters that each profile costs.

    python benches/coding.py target/release/cairn

It fetches the projects and their dependencies from PyPI and npm, so it is no part of CI. For each
project it installs the dependencies, makes a wrong change, sees a test fail, undoes the change,
makes the right one and commits. Every call goes through the official MCP client.
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp_types import CallToolResult, TextContent

# What the package managers need of this environment to reach their registries.
PASSED_ON = re.compile(r"(?i)pip_.*|npm_config_.*|.*_proxy|ssl_cert_file|node_extra_ca_certs")
LINES_READ = 40


@dataclass(frozen=True)
class Project:
    """`wrong` and `right` each take the place of `old` in `file`, which defines `symbol`."""

    name: str
    fetch: tuple[str, ...]
    install: str
    test: str
    symbol: str
    file: str
    old: str
    wrong: str
    right: str


PROJECTS = (
    Project(
        name="more-itertools 10.5.0",
        fetch=(
            sys.executable,
            "-m",
            "pip",
            "download",
            "-q",
            "--no-deps",
            "--no-binary",
            "more-itertools",
            "more-itertools==10.5.0",
        ),
        install="python3 -m venv .venv && .venv/bin/pip install pytest",
        test=".venv/bin/pytest tests/test_more.py -k 'Chunked or First'",
        symbol="def chunked(",
        file="more_itertools/more.py",
        old="    iterator = iter(partial(take, n, iter(iterable)), [])\n",
        wrong="    iterator = iter(partial(take, 2, iter(iterable)), [])\n",
        right="    items = iter(iterable)\n    iterator = iter(partial(take, n, items), [])\n",
    ),
    Project(
        name="minimist 1.2.8",
        fetch=("npm", "pack", "--silent", "minimist@1.2.8"),
        install="npm install --no-audit --no-fund",
        test="npx tape 'test/**/*.js'",
        symbol="function isNumber(",
        file="index.js",
        old="if (typeof x === 'number') { return true; }\n\tif ((/^0x[0-9a-f]+$/i)",
        wrong="if (typeof x === 'number') { return true; }\n\tif ((/^0b[01]+$/i)",
        right="if (typeof x === 'number') { return true; }\n\tif ((/^0x[0-9a-f]+$|^0b[01]+$/i)",
    ),
)


class Agent:
    """Makes each move as a model would in one profile, and counts what it is sent."""

    def __init__(self, client: Client, profile: str) -> None:
        self.client, self.is_code = client, profile == "code"
        self.calls = self.characters = 0

    async def call(self, tool: str, **arguments: object) -> tuple[str, CallToolResult]:
        result = await self.client.call_tool(tool, arguments)
        text = "".join(block.text for block in result.content if isinstance(block, TextContent))
        if os.environ.get("SHOW"):
            print(f"> {tool} {arguments}\n{text}\n", file=sys.stderr)
        self.calls, self.characters = self.calls + 1, self.characters + len(text)
        return text, result

    async def must(self, tool: str, **arguments: object) -> str:
        text, result = await self.call(tool, **arguments)
        require(not result.is_error, text)
        return text

    async def run(self, command: str) -> bool:
        """Whether the command succeeded."""
        if self.is_code:
            text, result = await self.call("bash", command=command)
            fields = (result.meta or {}).get("cairn/result", {})
        else:
            arguments = {"command": "bash", "args": ["-c", command], "timeout_ms": 600_000}
            text, result = await self.call("executeWorkspaceCommand", **arguments)
            fields = result.structured_content or {}
        require(fields.get("exit_code") is not None, text)
        return bool(fields["exit_code"] == 0)

    async def look_at(self, project: Project) -> None:
        """Lists the project, finds the symbol, and reads the text to change."""
        if self.is_code:
            await self.must("list")
            found = await self.must("grep", pattern=project.symbol, literal=True)
            line = int(found.split(f"{project.file}:")[1].split(":")[0])
            seen = await self.must("read", path=project.file, line=line, limit=LINES_READ)
        else:
            await self.must("listWorkspace")
            await self.must("grepWorkspace", query=project.symbol)
            # A line number is of no use to a read that takes bytes.
            seen = await self.must("readWorkspaceFile", path=project.file)
        require(project.old.splitlines()[0] in seen, seen)

    async def edit(self, project: Project, new: str) -> None:
        if self.is_code:
            await self.must("edit", path=project.file, old=project.old, new=new)
        else:
            await self.must("editWorkspaceFile", path=project.file, find=project.old, replace=new)

    async def undo(self, project: Project) -> None:
        if self.is_code:
            await self.must("undo")
        else:
            await self.must("undoWorkspaceFile", path=project.file)


def require(condition: bool, failure: str) -> None:
    if not condition:
        raise RuntimeError(failure)


def output(*command: str | Path, cwd: Path) -> str:
    return subprocess.check_output(command, cwd=cwd, text=True)


def fetch(project: Project, scratch: Path) -> Path:
    scratch.mkdir()
    output(*project.fetch, cwd=scratch)
    (archive,) = scratch.iterdir()
    with tarfile.open(archive) as packed:
        packed.extractall(scratch / "source", filter="data")
    (source,) = (scratch / "source").iterdir()
    # Neither registry ships a project's .gitignore.
    (source / ".gitignore").write_text(".venv/\n__pycache__/\n.pytest_cache/\nnode_modules/\n")
    return source


async def work(agent: Agent, project: Project, folder: Path) -> None:
    original = (folder / project.file).read_text()
    require(await agent.run("git add -A && git commit -qm 'Import the project'"), "no first commit")
    require(await agent.run(project.install), "the dependencies were not installed")
    require(await agent.run(project.test), "the tests fail from the start")
    await agent.look_at(project)
    await agent.edit(project, project.wrong)
    require(not await agent.run(project.test), "no test saw the wrong change")
    await agent.undo(project)
    require((folder / project.file).read_text() == original, "the undo missed the wrong change")
    await agent.edit(project, project.right)
    require(await agent.run(project.test), "the tests fail after the right change")
    require(await agent.run("git add -A && git commit -qm 'Make the change'"), "no second commit")


async def measure(binary: str, project: Project, profile: str, folder: Path) -> str:
    """Does the job in `folder`, checks what it left, and gives a row of the table."""
    output("git", "init", "-q", cwd=folder)
    cairn = [binary, "--store", f"{folder}.store"]
    passed_on = [
        f"--env={name}={value}" for name, value in os.environ.items() if PASSED_ON.fullmatch(name)
    ]
    options = [
        "--profile",
        profile,
        "--enable",
        "exec,undo",
        "--network",
        "--writable-git",
        *passed_on,
    ]
    server = StdioServerParameters(
        command=binary, args=[*cairn[1:], "mcp", "--folder", str(folder), *options]
    )
    async with Client(server, read_timeout_seconds=900) as client:
        agent = Agent(client, profile)
        await work(agent, project, folder)

    subjects = output("git", "log", "--format=%s", cwd=folder).splitlines()
    require(subjects == ["Make the change", "Import the project"], f"git has {subjects}")
    require(
        project.right in output("git", "show", f"HEAD:{project.file}", cwd=folder), "not committed"
    )
    steps = json.loads(output(*cairn, "--json", "log", "--stat", "--ignored", cwd=folder))
    saved = {file["path"] for step in steps for file in step["files"]}
    require(f"/{project.file}" in saved, "history lacks the project")
    dependencies = [path for path in saved if re.search("node_modules|[.]venv|__pycache__", path)]
    require(not dependencies, f"history holds dependencies: {dependencies[:5]}")
    installed = sum(
        path.is_file() for top in ("node_modules", ".venv") for path in (folder / top).rglob("*")
    )
    cells = (
        project.name,
        f"`{profile}`",
        agent.calls,
        f"{agent.characters:,}",
        f"{installed:,}",
        len(saved),
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve())
    print("| Project | Profile | Calls | Characters | Files installed | Paths in history |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for number, project in enumerate(PROJECTS):
            source = fetch(project, Path(scratch, str(number)))
            for profile in ("code", "crux"):
                folder = shutil.copytree(source, source.with_name(profile))
                print(asyncio.run(measure(binary, project, profile, folder)), flush=True)


if __name__ == "__main__":
    main()
