"""The agent tools, called directly and over MCP, and commands."""

import asyncio

import pytest

from support import TIMEOUT
from support.cairn import call
from support.server import answer, bearer, ok, parse_events, refused

WRITE = {"path": "/a.md", "content": "one"}


def names(ns, **query):
    return {tool["name"] for tool in ok(ns.get("tools", **query))["tools"]}


def test_definitions_in_each_format(ns):
    assert "inputSchema" in ok(ns.get("tools"))["tools"][0]
    assert "input_schema" in ok(ns.get("tools", format="anthropic"))["tools"][0]
    assert ok(ns.get("tools", format="openai"))["tools"][0]["type"] == "function"
    assert names(ns, enable="delete") - names(ns) == {"deleteWorkspaceFile"}
    assert "research_read_file" in names(ns, profile="voltagent", prefix="research")


def test_a_call_and_the_manifest(ns):
    result = ok(ns.post("tools/writeWorkspaceFile", WRITE, actor="ann", turn="t1"))
    assert (result["structured"]["path"], result["replayed"]) == ("/a.md", False)
    [record] = ok(ns.get("log"))["records"]
    assert (record["actor"], record["turn"]) == ("ann", "t1")
    assert "one" in ok(ns.post("tools/readWorkspaceFile", {"path": "a.md"}))["text"]
    assert "a.md" in ok(ns.get("manifest"))["text"]
    refused(ns.post("tools/readWorkspaceFile", {"path": "missing"}), 404, "not_found")
    refused(ns.post("tools/writeWorkspaceFile", {"path": "a.md"}), 400, "invalid_input")
    assert ns.post("tools/deleteWorkspaceFile", {"path": "a.md"}).is_client_error
    assert ns.files() == {"a.md": b"one"}


def test_the_policy_binds_tools_in_every_namespace(serve):
    server = serve(config='guardrails = { file_names = ["*.txt"] }')
    for ns in map(server.namespace, ("one", "two")):
        for query in ({}, {"enable": "delete"}):
            assert ns.post("tools/writeWorkspaceFile", WRITE, **query).is_client_error
        refused(ns.post("tools/writeWorkspaceFile", WRITE), 403, "permission_denied")
        assert ns.files() == {}


def test_a_read_is_remembered_between_requests(serve):
    server = serve(config="policy.defaults.require_read_before_write = true")
    server.namespace("one").write("a.md", b"zero")
    agent = server.namespace("one", server.mint("one", "--agent", "--name", "bot"))
    assert agent.post("tools/writeWorkspaceFile", WRITE).is_client_error
    ok(agent.post("tools/readWorkspaceFile", {"path": "a.md"}))
    ok(agent.post("tools/writeWorkspaceFile", WRITE))


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_mcp_client(server, ns, mode):
    agent = server.namespace(ns.name, server.mint(ns.name, "--agent", "--name", "bot"))
    async with agent.mcp("?turn=t1", mode=mode) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == names(ns)
        await call(client, "writeWorkspaceFile", **WRITE)
        await call(client, "editWorkspaceFile", path="/a.md", find="one", replace="two €")
        assert (await client.call_tool("readWorkspaceFile", {"path": "/missing"})).is_error
    assert ns.files() == {"a.md": "two €".encode()}
    records = ok(ns.get("log"))["records"]
    assert [(record["actor"], record["turn"]) for record in records] == [("bot", "t1")] * 2


@pytest.mark.anyio
async def test_a_client_that_initializes_is_promised_no_notifications(ns):
    async with ns.mcp(mode="legacy") as client:
        resources = client.server_capabilities.resources
    assert not resources.subscribe and not resources.list_changed


def test_a_write_right_after_the_acknowledgement_is_heard(server, ns):
    # Many files make the watch slow to start, so that a write could get ahead of it.
    writes = [{"op": "write", "path": str(number), "text": "old"} for number in range(200)]
    ok(ns.post("batch", {"operations": writes}))
    uris = [f"cairn:///{write['path']}" for write in writes]
    version, method = "2026-07-28", "subscriptions/listen"
    meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"_meta": meta, "notifications": {"resourceSubscriptions": uris}}
    headers = {"Mcp-Protocol-Version": version, "Mcp-Method": method, **bearer(ns.token)}
    request = {
        "headers": {**headers, "Accept": "application/json, text/event-stream"},
        "json": {"jsonrpc": "2.0", "id": 1, "method": method, "params": params},
    }
    # The official client takes too long between the acknowledgement and the write.
    for number in range(180, 200):
        with (
            ns.begin_upload(number, 1) as upload,
            server.http.stream("POST", f"{ns.root}/mcp", **request) as response,
        ):
            messages = (event["data"] for event in parse_events(response.iter_lines()))
            assert next(messages)["method"] == "notifications/subscriptions/acknowledged"
            upload.sendall(b"x")
            ok(answer(upload))
            assert next(messages)["params"]["uri"] == uris[number]


@pytest.mark.anyio
async def test_a_read_only_token_gets_only_tools_that_read(server, ns):
    ns.write("a.md", b"zero")
    reader = server.namespace(ns.name, server.mint(ns.name, "--read-only"))
    assert names(reader) == {"listWorkspace", "readWorkspaceFile", "grepWorkspace"}
    assert "zero" in ok(reader.post("tools/readWorkspaceFile", {"path": "a.md"}))["text"]
    async with reader.mcp() as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == names(reader)


def test_commands_are_off_unless_the_server_enables_them(ns):
    assert "exec" in refused(ns.post("exec", {"script": "echo x > a"}), 403)
    assert ns.get("tools", enable="exec").is_client_error
    assert ns.files() == {}


def test_a_command_is_one_step_and_runs_once(serve):
    ns = serve("--enable", "exec").namespace("one")
    ns.write("a", b"one\n")
    body = {"script": 'cat >> a; echo "$WORD"; exit 3', "stdin": "two\n", "env": {"WORD": "hi"}}
    key = {"Idempotency-Key": "run-1"}
    result = ok(ns.post("exec", body, headers=key))
    assert (result["exit_code"], result["stdout"], result["record"]["op"]) == (3, "hi\n", "exec")
    assert ok(ns.post("exec", body, headers=key))["replayed"]
    assert ns.read("a") == b"one\ntwo\n"
    endless = {"command": ["sleep", str(2 * TIMEOUT)], "timeout_ms": 200}
    assert ok(ns.post("exec", endless))["timed_out"]


def test_a_command_says_what_was_cut_and_what_was_refused(serve):
    ns = serve(config='enable = ["exec"]\nquota.file_bytes = 4').namespace("one")
    result = ok(ns.post("exec", {"script": "echo too long > a; yes | head -c 6000000"}))
    assert (result["stdout_truncated"], result["stderr_truncated"]) == (True, False)
    assert (result["exit_code"], result["record"], result["conflicts"]) == (0, None, {})
    assert result["refused"]["kind"] == "limit_exceeded"
    assert result["refused"]["message"] in result["remarks"][0]
    assert ns.files() == {}


@pytest.mark.anyio
async def test_a_cancelled_mcp_call_ends_its_command(serve):
    ns, heard = serve("--enable", "exec").namespace("one"), asyncio.Event()

    async def progress(*_):
        heard.set()

    endless = {"command": "sleep", "args": [str(2 * TIMEOUT)], "timeout_ms": 2000 * TIMEOUT}
    async with ns.mcp(mode="legacy") as client:
        calling = client.call_tool("executeWorkspaceCommand", endless, progress_callback=progress)
        running = asyncio.create_task(calling)
        await asyncio.wait_for(heard.wait(), TIMEOUT)
        running.cancel()
        # Commands in one namespace run one at a time, so this one waits for the first to end.
        await call(client, "executeWorkspaceCommand", command="touch", args=["after"])
    assert ns.files() == {"after": b""}
