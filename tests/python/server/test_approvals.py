"""Tool calls that wait for a person."""

import asyncio
import json
import select
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import TIMEOUT
from support.approvals import CONFIG, WRITE, ask, decide, question, waiting
from support.server import answer, ok, refused
from support.waiting import eventually


@pytest.fixture
def server(serve):
    return serve("--max-namespace-requests", 2, config=CONFIG)


@pytest.fixture
def agent(server, ns):
    return server.namespace(ns.name, server.mint(ns.name, "--agent", "--name", "bot"))


def test_an_approval_is_given_on_another_server(serve, ns, agent):
    reviewer = serve().namespace(ns.name)
    with ask(agent) as call:
        approval = question(reviewer)
        assert (approval["namespace"], approval["actor"]) == (ns.name, "bot")
        assert (approval["tool"], approval["arguments"]) == ("writeWorkspaceFile", WRITE)
        assert approval["diff"]["files"][0]["hunks"][0]["lines"][0]["text"] == "proposed"
        assert ns.files() == {}
        ok(decide(reviewer, approval, True))
        ok(answer(call))
    assert (ns.files(), waiting(ns)) == ({"a.md": b"proposed\n"}, [])


def test_a_refusal_is_final(ns, agent):
    with ask(agent) as call:
        approval = question(ns)
        ok(decide(ns, approval, False))
        assert decide(ns, approval, True).is_client_error
        refused(answer(call), 403, "permission_denied")
    assert (ns.files(), waiting(ns)) == ({}, [])


def test_a_cancelled_call_withdraws_its_question(ns, agent):
    with ask(agent):
        approval = question(ns)
    eventually(lambda: not waiting(ns))
    refused(decide(ns, approval, True), 404)
    assert ns.files() == {}


def test_only_a_writer_in_scope_decides(server, ns, agent):
    reader = server.namespace(ns.name, server.mint(ns.name, "--read-only"))
    stranger = server.namespace("other", server.mint("other"))
    with ask(agent):
        approval = question(reader)
        refused(decide(agent, approval, True), 403)
        refused(decide(reader, approval, True), 403)
        refused(decide(stranger, approval, True), 404)
        assert ok(server.get("/v1/approvals", stranger.token))["approvals"] == []
        assert ok(server.get("/v1/approvals"))["approvals"] == [approval]
        assert ns.files() == {}


def test_approvals_and_tokens_are_no_namespace(server, ns, agent, cairn):
    ns.write("b", b"x")
    with ask(agent):
        question(ns)
        assert ok(server.get("/v1/namespaces"))["namespaces"] == [ns.name]
        assert cairn.run("namespace", "list").decode().splitlines() == [ns.name]


def test_waiting_agents_do_not_lock_the_reviewer_out(ns, agent):
    with ask(agent) as first, ask(agent, path="/b.md") as second:
        eventually(lambda: len(waiting(ns)) == 2)
        refused(agent.post("tools/writeWorkspaceFile", WRITE), 429, "busy")
        for approval in waiting(ns):
            ok(decide(ns, approval, False))
        assert [answer(call).status_code for call in (first, second)] == [403, 403]


def test_one_approval_lets_one_of_two_identical_calls_through(ns, agent):
    with ask(agent) as first, ask(agent) as second:
        ok(decide(ns, question(ns), True))
        [done] = select.select([first, second], [], [], TIMEOUT)[0]
        ok(answer(done))
        ok(decide(ns, question(ns), False))
        refused(answer(second if done is first else first), 403)


def test_shutdown_ends_a_waiting_call(serve, server, ns, agent):
    with ask(agent) as call:
        question(ns)
        server.stop()
        assert answer(call).is_error
    ns = serve().namespace(ns.name)
    assert (ns.files(), waiting(ns)) == ({}, [])


@pytest.mark.anyio
@pytest.mark.parametrize("approve", [True, False])
async def test_over_mcp_the_person_is_asked_and_not_the_client(ns, agent, approve):
    asked = []

    async def elicit(_context, params):
        asked.append(params)

    with ThreadPoolExecutor() as pool:
        decision = pool.submit(lambda: ok(decide(ns, question(ns), approve)))
        async with agent.mcp(elicitation_callback=elicit) as client:
            result = await client.call_tool("writeWorkspaceFile", WRITE)
        decision.result()
    assert (asked, bool(result.is_error), bool(ns.files())) == ([], not approve, approve)


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_cancelled_mcp_call_withdraws_its_question(ns, agent, mode):
    async with agent.mcp(mode=mode) as client:
        call = asyncio.create_task(client.call_tool("writeWorkspaceFile", WRITE))
        approval = await asyncio.to_thread(question, ns)
        call.cancel()
        await asyncio.to_thread(eventually, lambda: not waiting(ns))
        refused(decide(ns, approval, True), 404)
    assert ns.files() == {}


@pytest.mark.anyio
async def test_a_cancel_passes_the_limit_and_spares_another_client_of_its_token(ns, agent):
    async with agent.mcp(mode="legacy") as first, agent.mcp(mode="legacy") as second:
        cancelled, kept = (
            asyncio.create_task(client.call_tool("writeWorkspaceFile", {**WRITE, "path": path}))
            for client, path in [(first, "/cancelled"), (second, "/kept")]
        )
        await asyncio.to_thread(eventually, lambda: len(waiting(ns)) == 2)
        refused(agent.post("mcp", {"jsonrpc": "2.0", "id": 1, "method": "ping"}), 429, "busy")
        cancelled.cancel()
        await asyncio.to_thread(eventually, lambda: len(waiting(ns)) < 2)
        ok(decide(ns, question(ns), True))
        assert not (await kept).is_error
    assert list(ns.files()) == ["kept"]


def test_a_cancel_that_reaches_another_server_beats_a_later_approval(serve, server, ns):
    token = server.mint(ns.name, "--agent")
    other = serve().namespace(ns.name, token)
    params = {"name": "writeWorkspaceFile", "arguments": WRITE}
    call = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
    accept = {"Accept": "application/json, text/event-stream"}
    with ThreadPoolExecutor() as pool:
        result = pool.submit(server.namespace(ns.name, token).post, "mcp", call, headers=accept)
        approval = question(ns)
        assert other.post("mcp", cancel, headers=accept).status_code == 202
        decide(ns, approval, True)
        assert ok(result.result())["result"]["structuredContent"]["error"]["kind"] == "cancelled"
    assert (ns.files(), waiting(ns)) == ({}, [])


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("ending", ["approve", "cancel", "stop"])
async def test_a_waiting_call_sends_progress(serve, server, ns, agent, mode, ending):
    reviewer, heard = serve().namespace(ns.name), asyncio.Event()

    async def progress(*_):
        heard.set()

    async with agent.mcp(mode=mode) as client:
        calling = client.call_tool("writeWorkspaceFile", WRITE, progress_callback=progress)
        call = asyncio.create_task(calling)
        await asyncio.wait_for(heard.wait(), TIMEOUT)
        approval = question(reviewer)
        if ending == "approve":
            ok(decide(reviewer, approval, True))
            assert not (await call).is_error
        elif ending == "stop":
            await asyncio.to_thread(server.stop)
            assert (await call).structured_content["error"]["kind"] == "cancelled"
        else:
            call.cancel()
        await asyncio.to_thread(eventually, lambda: not waiting(reviewer))
    assert bool(reviewer.files()) == (ending == "approve")


def test_a_revoked_token_loses_its_waiting_call(server, ns):
    token = server.mint(ns.name, "--agent")
    with ask(server.namespace(ns.name, token)) as call:
        question(ns)
        server.revoke(token)
        refused(answer(call), 401, "unauthenticated")
    eventually(lambda: waiting(ns) == [])


def test_a_purge_refuses_the_calls_that_could_show_the_file(ns, agent):
    ns.write("a.md", "SECRET=1\n")
    with ask(agent) as call:
        assert "SECRET" in json.dumps(question(ns))
        ok(ns.post("purge", {"path": "a.md"}))
        assert waiting(ns) == []
        refused(answer(call), 403)
