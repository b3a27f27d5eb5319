"""Instructions, resources, notifications and approvals, through the official MCP client."""

import asyncio
import base64
import contextlib
import json
import warnings

import pytest
from mcp.shared.exceptions import MCPError
from mcp_types import ElicitResult

from support import TIMEOUT
from support.cairn import call

pytestmark = pytest.mark.anyio
both_protocols = pytest.mark.parametrize("mode", ["auto", "legacy"])

MANIFEST = "cairn://manifest"
YES = ElicitResult(action="accept", content={"approve": True})
EDIT = {"path": "/a", "find": "old", "replace": "new"}


async def read(client, uri):
    return (await client.read_resource(uri)).contents[0]


@both_protocols
async def test_the_manifest_and_the_files_are_resources(cairn, mode, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    for n in range(520):
        (source / f"{n:03}").touch()
    (source / "é 100%.bin").write_bytes(b"\0\xff\0")
    cairn.run("--ns", "one", "import", source)
    cairn.run("--ns", "two", "write", "/000", stdin="€".encode())
    cairn.run("--ns", "two", "write", "/large", stdin=bytes((8 << 20) + 1))
    async with cairn.client("--workspace", "a=one", "--workspace", "b=two", mode=mode) as client:
        assert client.instructions.startswith("## Workspace (a)\nNamespace: one\n")
        assert "## Workspace (b)\nNamespace: two\n" in client.instructions
        assert (await read(client, MANIFEST)).text == client.instructions

        first = await client.list_resources()
        second = await client.list_resources(cursor=first.next_cursor)
        assert second.next_cursor is None
        binary = (await call(client, "readAWorkspaceFile", path="/é 100%.bin"))["uri"]
        numbered = [f"cairn://a/{n:03}" for n in range(520)]
        listed = [resource.uri for resource in first.resources + second.resources]
        assert listed == [MANIFEST, *numbered, binary, "cairn://b/000", "cairn://b/large"]
        templates = (await client.list_resource_templates()).resource_templates
        assert [t.uri_template for t in templates] == ["cairn://a/{+path}", "cairn://b/{+path}"]

        assert base64.b64decode((await read(client, binary)).blob) == b"\0\xff\0"
        assert (await read(client, "cairn://a/000")).text == ""
        assert (await read(client, "cairn://b/000")).text == "€"
        for uri, cause in [("b/large", "8 MiB"), ("b/001", "001"), ("c/000", "no resource")]:
            with pytest.raises(MCPError, match=cause):
                await read(client, f"cairn://{uri}")
        with pytest.raises(MCPError, match="cursor"):
            await client.list_resources(cursor="9:/")


async def test_mounts_hold_for_resources(cairn, tmp_path):
    config = tmp_path / "cairn.toml"
    config.write_text(
        'mounts = [{ path = "/open", access = "read" },'
        ' { path = "/book", access = "read", source = "book" }]'
    )
    for path in ["/open/a", "/secret", "/book/hidden"]:
        cairn.run("write", path)
    cairn.run("--ns", "book", "write", "/page")
    async with cairn.client("--config", str(config)) as client:
        listed = [resource.uri for resource in (await client.list_resources()).resources]
        assert listed == [MANIFEST, "cairn:///book/page", "cairn:///open/a"]
        assert "/book/page" in client.instructions
        assert "hidden" not in client.instructions
        for path in ["/secret", "/open/%2E%2E/secret", "/book/hidden"]:
            with pytest.raises(MCPError):
                await read(client, f"cairn://{path}")
        async with client.listen(resource_subscriptions=["cairn:///book/page"]) as changes:
            cairn.run("--ns", "book", "write", "/page", stdin=b"2")
            assert (await asyncio.wait_for(anext(changes), TIMEOUT)).uri == "cairn:///book/page"


@both_protocols
async def test_a_missing_store_stays_missing(cairn, mode, tmp_path):
    async with cairn.client(mode=mode) as client:
        assert client.instructions.startswith("## Workspace (default)")
        await call(client, "listWorkspace")
    assert not (tmp_path / "store").exists()


@both_protocols
async def test_changes_by_another_process_are_announced(cairn, mode):
    cairn.run("write", "/a", stdin=b"1")
    cairn.run("write", "/b", stdin=b"1")
    heard = asyncio.Queue()

    async def hear(message):
        if message.method.startswith("notifications/resources/"):
            heard.put_nowait(getattr(message.params, "uri", "list"))

    async def after(*command, count):
        await asyncio.to_thread(cairn.run, *command, stdin=b"2")
        return [await asyncio.wait_for(heard.get(), TIMEOUT) for _ in range(count)]

    uris = ["cairn:///a", "cairn:///new"]
    async with contextlib.AsyncExitStack() as stack:
        client = await stack.enter_async_context(cairn.client(mode=mode, message_handler=hear))
        if mode == "legacy":
            with warnings.catch_warnings(action="ignore"):
                for uri in [*uris, "cairn:///b"]:
                    await client.subscribe_resource(uri)
                await client.unsubscribe_resource("cairn:///b")
        else:
            listen = client.listen(resources_list_changed=True, resource_subscriptions=uris)
            await stack.enter_async_context(listen)
        await after("write", "/b", count=0)
        assert await after("write", "/a", count=1) == ["cairn:///a"]
        assert await after("mv", "/a", "/new", count=3) == ["list", *uris]
        assert await after("rm", "/b", count=1) == ["list"]
        assert await after("undo", count=1) == ["list"]


def test_the_server_ends_with_its_input_though_a_subscription_is_open(cairn):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"_meta": meta, "notifications": {"resourcesListChanged": True}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params}
    lines = cairn.run("mcp", stdin=json.dumps(request).encode()).splitlines()
    assert "result" in json.loads(lines[-1])


@pytest.fixture
def guarded(cairn, tmp_path):
    """Makes clients of a server whose every call needs approval."""
    config = tmp_path / "cairn.toml"
    config.write_text("[policy.defaults]\nneeds_approval = true\n")
    cairn.run("write", "/a", stdin=b"old\n")
    return lambda **options: cairn.client("--config", str(config), **options)


@both_protocols
async def test_what_is_approved_is_what_is_committed(cairn, guarded, mode):
    shown = []

    async def approve(_context, params):
        shown.append(params.message)
        assert b"new" not in cairn.run("cat", "/a")
        if len(shown) == 1:
            cairn.run("append", "/a", stdin=b"meanwhile\n")
        return YES

    async with guarded(mode=mode, elicitation_callback=approve) as client:
        await call(client, "editWorkspaceFile", **EDIT)
    assert cairn.run("cat", "/a") == b"new\nmeanwhile\n"
    first, second = shown
    assert "Reason: every call of editWorkspaceFile needs approval" in first
    assert first.endswith("\n-old\n+new\n")
    assert second.endswith("\n-old\n+new\n meanwhile\n")


@both_protocols
async def test_anything_but_a_yes_refuses(cairn, guarded, mode):
    answers = [
        ElicitResult(action="decline"),
        ElicitResult(action="cancel"),
        ElicitResult(action="accept", content={}),
        ElicitResult(action="accept", content={"approve": False}),
    ]

    async def answer(_context, params):
        assert len(params.message) < 25_000
        assert "more lines are not shown" in params.message
        return answers.pop()

    async with guarded(mode=mode, elicitation_callback=answer) as client:
        for _ in range(len(answers)):
            write = {"path": "/a", "content": "line\n" * 10_000}
            result = await client.call_tool("writeWorkspaceFile", write)
            assert result.is_error
            assert "was not approved" in result.content[0].text
    assert (answers, cairn.run("cat", "/a")) == ([], b"old\n")


@both_protocols
async def test_a_client_that_cannot_be_asked_gets_nothing(cairn, guarded, mode):
    async with guarded(mode=mode) as client:
        result = await client.call_tool("editWorkspaceFile", EDIT)
        assert result.is_error
        assert "nobody to ask" in result.content[0].text
        assert "/a" not in client.instructions
        assert [r.uri for r in (await client.list_resources()).resources] == [MANIFEST]
        with pytest.raises(MCPError, match="no resource"):
            await read(client, "cairn:///a")
    assert cairn.run("cat", "/a") == b"old\n"


async def test_an_answer_counts_once_and_only_for_what_was_shown(cairn, guarded):
    async def never_called(_context, _params):
        raise AssertionError

    async with guarded(elicitation_callback=never_called) as client:

        async def edit(arguments, **answer):
            return await client.session.call_tool(
                "editWorkspaceFile", arguments, allow_input_required=True, **answer
            )

        asked = await edit(EDIT)
        answer = {"request_state": asked.request_state, "input_responses": {"approve": YES}}
        other = await edit({**EDIT, "replace": "other"}, **answer)
        assert "+other" in other.input_requests["approve"].params.message
        assert (await edit(EDIT, **answer)).is_error
    assert cairn.run("cat", "/a") == b"old\n"
