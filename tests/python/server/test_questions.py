"""A call that needs approval asks its caller, who sends it again with the answer."""

import json

import pytest

from server.test_policy import CHANGES, WRITE, change, filled, mount, rules
from support.server import ok, refused
from support.users import mint, post

GUARDED = rules(guardrails={"approval_under": ["/d"]})
SERVER_RULE = '[guardrails]\napproval_under = ["/d"]'


def question(response):
    assert response.status_code == 409, response.text
    error = response.json()["error"]
    assert error["kind"] == "needs_approval"
    return error["question"]


def call(ns, **query):
    arguments = {"path": "d/a.md", "content": "new"}
    return ns.post(f"tools/{WRITE}", arguments, {"Idempotency-Key": "k"}, ask="caller", **query)


def test_a_tool_call_shows_its_diff_and_runs_once_approved(server):
    ns = filled(server)
    asked = question(call(ns, **GUARDED))
    assert (asked["tool"], asked["arguments"]["content"]) == (WRITE, "new")
    assert [file["change"]["path"] for file in asked["diff"]["files"]] == ["/d/a.md"]
    assert "-old" in asked["patch"] and "+new" in asked["patch"]
    assert ok(ns.get("approvals"))["approvals"] == []
    assert "not approved" in refused(call(ns, refused=asked["id"], **GUARDED), 403)
    assert ns.text("d/a.md") == "old"
    assert not ok(call(ns, approved=asked["id"], **GUARDED))["replayed"]
    assert ok(call(ns, approved=asked["id"], **GUARDED))["replayed"]
    assert ns.text("d/a.md") == "new"


@pytest.mark.parametrize("query", [GUARDED, rules(defaults={"needs_approval": True})], ids=str)
def test_every_plain_change_asks(server, query):
    for name in CHANGES:
        ns = filled(server)
        head, asked = ns.head(), question(change(ns, name, **query))
        assert "d/" in json.dumps(asked["arguments"]), name
        refused(change(ns, name, refused=asked["id"], **query), 403)
        assert ns.head() == head
        assert ok(change(ns, name, approved=asked["id"], **query))["record"]["seq"] == head + 1
        ok(ns.request("DELETE", ""))


def test_an_approval_is_for_one_change_only(server):
    ns = filled(server)
    for send in (call, lambda ns, **query: change(ns, "write", **query)):
        ns.write("d/a.md", b"old")
        first = question(send(ns, **GUARDED))
        ns.write("d/a.md", b"by another")
        second = question(send(ns, approved=first["id"], **GUARDED))
        assert "-by another" in second["patch"]
        ns.write("out/b.md", second["id"].encode())
        ok(send(ns, approved=f"{first['id']},{second['id']}", **GUARDED))
        assert ns.text("d/a.md") == "new"


def test_another_server_takes_the_answer(serve):
    first, second = filled(serve()), serve().namespace("one")
    ok(call(second, approved=question(call(first, **GUARDED))["id"], **GUARDED))
    assert first.text("d/a.md") == "new"


def test_a_change_in_a_mounts_source_asks_too(server, ns):
    shared = server.namespace("shared")
    query = rules(mounts=[mount("/d", source="shared")], guardrails={"approval_under": ["/d"]})
    for name in set(CHANGES) - {"batch"}:
        shared.write("a.md", b"old")
        head, asked = shared.head(), question(change(ns, name, **query))
        assert shared.head() == head
        ok(change(ns, name, approved=asked["id"], **query))
        assert shared.head() == head + 1, name
        ok(shared.request("DELETE", ""))


def test_a_read_can_need_approval(server):
    ns, query = filled(server), rules(require_approval=["read*"])
    asked = question(ns.file("GET", "d/a.md", **query))
    assert asked["diff"]["files"] == []
    question(ns.file("GET", "out/b.md", approved=asked["id"], **query))
    assert ns.read("d/a.md", approved=asked["id"], **query) == b"old"


def test_the_servers_own_rule_needs_the_right_to_approve(serve):
    for config, query, status in ((SERVER_RULE, rules(), 403), (None, GUARDED, 200)):
        server = serve(config=config)
        filled(server)
        ns = server.namespace("one", mint(server, "one", rights=["read", "write"])["token"])
        for send in (call, lambda ns, **query: change(ns, "append", **query)):
            asked = question(send(ns, **query))
            assert send(ns, approved=asked["id"], **query).status_code == status
        assert ns.text("d/a.md") == ("old" if config else "newmore")


def test_an_agent_cannot_answer_for_itself(serve):
    server = serve(config=SERVER_RULE)
    asked = question(call(filled(server)))
    agent = server.namespace("one", server.mint("one", "--agent"))
    refused(call(agent, approved=asked["id"]), 403)
    assert server.namespace("one").text("d/a.md") == "old"


def test_an_answer_that_nothing_would_read_is_refused(ns):
    refused(ns.file("PUT", "a", b"x", approved="1"), 400)
    refused(ns.post(f"tools/{WRITE}", {"path": "a", "content": ""}, refused="1"), 400)
    refused(ns.file("PUT", "a", b"x", approved=",".join("1" * 17), **rules()), 413)


def test_a_command_that_a_tool_runs_asks_before_and_after(serve):
    ns = filled(serve("--enable", "exec", "--profile", "code"))
    query = rules(require_approval=["bash"], guardrails={"approval_under": ["/d"]})

    def run(*approved):
        arguments = {"command": "echo once >> d/a.md"}
        return ns.post("tools/bash", arguments, ask="caller", approved=",".join(approved), **query)

    before = question(run())
    after = question(run(before["id"]))
    assert (before["patch"], "+oldonce" in after["patch"]) == ("", True)
    ok(run(before["id"], after["id"]))
    assert ns.text("d/a.md") == "oldonce\n"


@pytest.mark.parametrize("answer", ["approved", "refused"])
def test_a_command_is_held_and_never_runs_twice(serve, answer):
    server = serve("--enable", "exec")
    ns = filled(server)

    def run(ns, **query):
        script = "od -An -N8 -tx8 /dev/urandom | tee d/a.md"
        return ns.post("exec", {"script": script}, **GUARDED, **query)

    asked = question(run(ns))
    assert ns.text("d/a.md") == "old"
    other = server.namespace("one", server.mint("one"))
    refused(run(other, **{answer: asked["id"]}), 404)
    ended = ok(run(ns, **{answer: asked["id"]}))
    assert f"+{ended['stdout']}" in asked["patch"]
    assert bool(ended["refused"]) == (answer == "refused")
    assert ns.text("d/a.md") == ("old" if ended["refused"] else ended["stdout"])
    refused(run(ns, **{answer: asked["id"]}), 404)


@pytest.mark.parametrize("how", ["purge", "delete", "erase"])
def test_a_held_command_gives_way_to_an_erasure(serve, how):
    server = serve("--enable", "exec")
    ns, body = filled(server), {"script": "cp out/b.md d/copy.md"}
    asked = question(ns.post("exec", body, **GUARDED))
    if how == "purge":
        ok(ns.post("purge", {"path": "out/b.md"}))
    elif how == "delete":
        ok(ns.request("DELETE", ""))
    else:
        ok(post(server, "erase", {"scope": "one"}))
    refused(ns.post("exec", body, approved=asked["id"], **GUARDED), 404)
    assert ns.text("d/copy.md") is None


def test_a_held_command_does_not_keep_the_server_from_stopping(serve):
    server = serve("--enable", "exec")
    question(filled(server).post("exec", {"script": "echo > d/a.md"}, **GUARDED))
    server.stop()
