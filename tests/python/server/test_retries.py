"""Idempotency keys: a repeated request changes nothing."""

import pytest

from support.server import ok, refused
from support.waiting import race

KEY = {"Idempotency-Key": "key-1"}
EDIT = {"path": "a", "edits": [{"find": "two", "replace": "two two"}]}
BATCH = {"operations": [{"op": "append", "path": "a", "text": "!"}]}
CHANGES = {
    "write": lambda ns: ns.file("PUT", "a", b"three", headers=KEY),
    "create": lambda ns: ns.file("PUT", "b", b"bee", headers={**KEY, "If-None-Match": "*"}),
    "append": lambda ns: ns.file("POST", "a", b"!", headers=KEY),
    "delete": lambda ns: ns.file("DELETE", "a", headers=KEY),
    "edit": lambda ns: ns.post("edit", EDIT, headers=KEY),
    "rename": lambda ns: ns.post("rename", {"from": "a", "to": "b"}, headers=KEY),
    "batch": lambda ns: ns.post("batch", BATCH, headers=KEY),
    "undo": lambda ns: ns.post("undo", headers=KEY, if_head=2),
    "checkpoint": lambda ns: ns.post("checkpoint", {"name": "c"}, headers=KEY),
    "fork": lambda ns: ns.post("fork", {"namespace": "copy"}, headers=KEY),
}


@pytest.fixture(autouse=True)
def history(ns):
    ns.write("a", b"one")
    ns.write("a", b"two")


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_repeats_get_the_first_step_even_at_once_and_after_a_crash(serve, server, ns, change):
    steps = race(8, lambda _: ok(change(ns)))
    [first] = [step for step in steps if not step["replayed"]]
    assert first["record"] is not None
    assert [step["record"] for step in steps] == [first["record"]] * 8
    ns.write("later", b"x")
    state = (ns.head(), ns.files())

    server.kill()
    ns = serve().namespace(ns.name)
    again = ok(change(ns))
    assert (again["replayed"], again["record"]) == (True, first["record"])
    assert (ns.head(), ns.files()) == state


def test_two_servers_share_the_keys(serve, ns):
    both = [ns, serve().namespace(ns.name)]
    steps = race(8, lambda number: ok(CHANGES["append"](both[number % 2])))
    assert sum(not step["replayed"] for step in steps) == 1
    assert ns.read("a") == b"two!"


def test_a_key_is_refused_with_another_request(ns):
    ok(ns.file("POST", "a", b"!", headers=KEY))
    for response in (
        ns.file("POST", "a", b"?", headers=KEY),
        ns.file("POST", "b", b"!", headers=KEY),
        ns.file("PUT", "a", b"!", headers=KEY),
        ns.post("undo", headers=KEY),
    ):
        assert response.is_client_error, response.text
        assert "key" in refused(response, response.status_code).lower()
    assert ns.files() == {"a": b"two!"}


def test_a_key_belongs_to_one_namespace(server, ns):
    for each in (ns, server.namespace("other")):
        assert not ok(CHANGES["write"](each))["replayed"]


def test_a_failure_or_a_preview_does_not_use_up_the_key(ns):
    body = {"from": "b", "to": "c"}
    refused(ns.post("rename", body, headers=KEY), 404)
    ns.write("b", b"bee")
    ok(ns.post("rename", body, headers=KEY, dry_run=True))
    assert not ok(ns.post("rename", body, headers=KEY))["replayed"]
    assert ns.read("c") == b"bee"


def test_a_write_that_changed_nothing_leaves_no_key_so_only_a_condition_stops_its_repeat(ns):
    guarded = {**KEY, "If-Match": ns.file("GET", "a").headers["ETag"]}
    assert ok(ns.file("PUT", "a", b"two", headers=guarded))["record"] is None
    ns.write("a", b"newer")
    refused(ns.file("PUT", "a", b"two", headers=guarded), 412, "conflict")
    assert ns.read("a") == b"newer"
    assert not ok(ns.file("PUT", "a", b"two", headers=KEY))["replayed"]


def test_malformed_keys_are_refused(ns):
    for key in ("k" * 129, "a b", ""):
        response = ns.file("POST", "a", b"!", headers={"Idempotency-Key": key})
        refused(response, 400, "invalid_input")
    ok(ns.file("POST", "a", b"!", headers={"Idempotency-Key": "k" * 128}))
    assert ns.read("a") == b"two!"


def test_a_tool_call_is_made_once(serve, server, ns):
    def edit(ns, replace="two two"):
        arguments = {"path": "a", "find": "two", "replace": replace}
        return ns.post("tools/editWorkspaceFile", arguments, headers=KEY)

    assert sum(not result["replayed"] for result in race(8, lambda _: ok(edit(ns)))) == 1
    server.kill()
    ns = serve().namespace(ns.name)
    assert ok(edit(ns))["replayed"]
    assert edit(ns, "other").is_client_error
    assert ns.read("a") == b"two two"


def test_a_repeat_is_replayed_though_the_quota_has_no_room_for_it(serve):
    ns = serve(config="[quota]\nnamespace_bytes = 1000").namespace("full")
    ok(ns.file("PUT", "a", b"x" * 600, headers=KEY))
    ok(ns.post("rename", {"from": "a", "to": "b"}))
    assert ok(ns.file("PUT", "a", b"x" * 600, headers=KEY))["replayed"]


def test_a_key_is_not_shared_between_names(server, ns):
    first, second = (server.namespace(ns.name, server.mint(ns.name, "--name", n)) for n in "ab")
    ok(first.file("POST", "a", b"!", headers=KEY))
    refused(second.file("POST", "a", b"!", headers=KEY), 400, "invalid_input")


def test_a_repeat_of_a_running_command_waits_for_it(serve):
    ns = serve("--enable", "exec").namespace("shell")
    script = {"script": "sleep 0.5; echo x >> lines; echo ran"}
    results = race(2, lambda _: ok(ns.post("exec", script, headers=KEY)))
    assert sorted((r["replayed"], r["stdout"]) for r in results) == [(False, "ran\n"), (True, "")]
