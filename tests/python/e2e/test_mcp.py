"""The official MCP client against `cairn mcp`."""

import asyncio
import base64
import json

import jsonschema
import pytest

from support import TIMEOUT, approvals
from support.cairn import call, tree

pytestmark = pytest.mark.anyio

OPT_IN = ("--enable", "delete,undo")


async def change_the_library(client, expected):
    """Works as an agent would, mirrors each step in `expected`, and gives the paths to undo."""
    steps = []
    found = await call(client, "grepWorkspace", query="import os", path="/*.py", maxResults=1000)
    for path in sorted({match["path"] for match in found["matches"]})[:25]:
        edit = {"find": "import os", "replace": "import  os", "occurrence": 1}
        await call(client, "editWorkspaceFile", path=path, **edit)
        *facts, content = expected[path[1:]]
        expected[path[1:]] = (*facts, content.replace(b"import os", b"import  os", 1))
        steps.append(path)
    assert len(steps) == 25

    for source in [*steps[:5], "/json/decoder.py"]:
        target = f"{source}.moved"
        await call(client, "renameWorkspaceFile", **{"from": source, "to": target})
        expected[target[1:]] = expected.pop(source[1:])
        steps.append(target)

    replace = {"from": "/heapq.py", "to": "/keyword.py", "overwrite": True}
    await call(client, "renameWorkspaceFile", **replace)
    expected["keyword.py"] = expected.pop("heapq.py")
    steps.append("/keyword.py")

    for path in [steps[10], steps[25], "/this.py", "/email/utils.py"]:
        await call(client, "deleteWorkspaceFile", path=path)
        del expected[path[1:]]
        steps.append(path)

    await call(client, "writeWorkspaceFile", path="/NOTES.md", content="done €\n")
    expected["NOTES.md"] = ("file", False, "done €\n".encode())
    return [*steps, "/NOTES.md"]


def assert_exports(cairn, directory, expected):
    cairn.run("export", directory)
    actual = tree(directory)
    paths = actual.keys() | expected.keys()
    assert sorted(path for path in paths if actual.get(path) != expected.get(path)) == []


async def test_changes_survive_a_kill_and_undo_gives_the_original_tree(cairn, stdlib, tmp_path):
    cairn.run("import", stdlib, "--no-ignore")
    original = tree(stdlib)
    changed = dict(original)

    async with cairn.client(*OPT_IN) as client:
        steps = await change_the_library(client, changed)
        cairn.kill_server()

    assert_exports(cairn, tmp_path / "changed", changed)
    assert [record["actor"] for record in cairn.json("log")[:-1]] == ["e2e"] * len(steps)

    async with cairn.client(*OPT_IN) as client:
        assert (await call(client, "readWorkspaceFile", path="/NOTES.md"))["content"] == "done €\n"
        for path in reversed(steps):
            await call(client, "undoWorkspaceFile", path=path)

    assert_exports(cairn, tmp_path / "undone", original)


@pytest.mark.parametrize("servers", [1, 2])
async def test_twenty_parallel_edits_all_survive(cairn, servers):
    cairn.run("write", "/f", stdin="".join(f"<old {n}>\n" for n in range(20)).encode())
    async with cairn.client() as first, cairn.client() as second:
        clients = [first, second][:servers]
        edits = [{"path": "/f", "find": f"<old {n}>", "replace": f"<new {n}>"} for n in range(20)]
        results = await asyncio.gather(
            *(call(clients[n % servers], "editWorkspaceFile", **edits[n]) for n in range(20))
        )
        assert cairn.run("cat", "/f").decode() == "".join(f"<new {n}>\n" for n in range(20))
    assert sorted(result["version"] for result in results) == list(range(2, 22))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_definitions_errors_images_and_turns(cairn, mode):
    png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
    cairn.run("write", "/shot", stdin=png)
    async with cairn.client("--prefix", "my-notes", mode=mode) as client:
        tools = (await client.list_tools()).tools
        printed = cairn.json("tools", "--prefix", "my-notes")
        assert [(t.name, t.input_schema) for t in tools] == [
            (t["name"], t["inputSchema"]) for t in printed
        ]
        assert [t.annotations.read_only_hint for t in tools].count(True) == 3
        for tool in tools:
            jsonschema.Draft202012Validator.check_schema(tool.input_schema)

        image = (await client.call_tool("readMyNotesWorkspaceFile", {"path": "/shot"})).content[1]
        assert (image.mime_type, base64.b64decode(image.data)) == ("image/png", png)

        refused = await client.call_tool("writeMyNotesWorkspaceFile", {"path": "/a"})
        assert refused.is_error
        assert "'content'" in refused.content[0].text

        arguments = {"path": "/a", "content": ""}
        await client.call_tool("writeMyNotesWorkspaceFile", arguments, meta={"cairn/turn": "t7"})
    newest = cairn.json("log")[0]
    assert (newest["actor"], newest["turn"]) == ("e2e", "t7")


async def test_several_workspaces_in_one_server(cairn):
    workspaces = ["--workspace", "a=user1", "--workspace", "b=user10"]
    async with cairn.client(*workspaces, "--actor", "me") as client:
        await call(client, "writeAWorkspaceFile", path="/f", content="x")
        assert (await call(client, "listBWorkspace"))["entries"] == []
    assert cairn.json("--ns", "user1", "log")[0]["actor"] == "me"
    cairn.run("mcp", "--workspace", "my-notes=a", "--workspace", "my_notes=b", status=1)


def test_a_batch_gets_one_error_and_the_server_goes_on(cairn):
    first, second, alone = ({"jsonrpc": "2.0", "id": n, "method": "ping"} for n in (1, 2, 3))
    lines = f"{json.dumps([first, second])}\n{json.dumps(alone)}\n"
    refusal, pong = map(json.loads, cairn.run("mcp", stdin=lines.encode()).splitlines())
    assert (refusal.get("id"), refusal["error"]["code"]) == (None, -32600)
    assert "batch" in refusal["error"]["message"]
    assert (pong["id"], pong["result"]) == (3, {})


async def test_a_waiting_call_sends_progress_and_its_cancel_closes_the_dialog(cairn, tmp_path):
    config = tmp_path / "cairn.toml"
    config.write_text(approvals.CONFIG)
    asked, heard, closed = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def elicit(*_):
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            closed.set()

    async def progress(*_):
        heard.set()

    options = {"mode": "legacy", "elicitation_callback": elicit}
    async with cairn.client("--config", str(config), **options) as client:
        write = client.call_tool("writeWorkspaceFile", approvals.WRITE, progress_callback=progress)
        waiting = asyncio.create_task(write)
        await asyncio.wait_for(asyncio.gather(asked.wait(), heard.wait()), TIMEOUT)
        waiting.cancel()
        await asyncio.wait_for(closed.wait(), TIMEOUT)
    assert cairn.json("log") == []


@pytest.mark.parametrize("command", ["ls", "mcp"])
def test_every_command_prints_warnings_on_stderr(cairn, command):
    cairn.run("mkdir", "/d")
    # With a directory in its place, the socket cannot be made.
    (cairn.store / "socket").unlink(missing_ok=True)
    (cairn.store / "socket/taken").mkdir(parents=True)
    listing = {"name": "listWorkspace", "arguments": {}}
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    request = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {**listing, "_meta": meta},
    }
    done = cairn.attempt("--json", command, stdin=json.dumps(request).encode())
    assert done.stderr.startswith(b"cairn: warning: other processes cannot use the store")
    assert done.returncode == 0
    assert "/d" in str(json.loads(done.stdout))
