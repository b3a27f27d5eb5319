"""The routes that change files and move through history, and their previews."""

import json

import pytest

from support.server import ok, refused

EDIT = {"path": "a", "edits": [{"find": "two", "replace": "2"}]}
START = {"a": b"two", "b": b"bee"}

# Each case is a route, its body, and the files that it leaves.
CASES = [
    ("edit", EDIT, {"a": b"2", "b": b"bee"}),
    ("rename", {"from": "a", "to": "b", "overwrite": True}, {"b": b"two"}),
    ("copy", {"from": "a", "to": "c"}, {**START, "c": b"two"}),
    ("touch", {"path": "a"}, START),
    ("mkdir", {"path": "d"}, START),
    ("batch", {"operations": [{"op": "delete", "path": "a"}]}, {"b": b"bee"}),
    ("undo", None, {"a": b"two"}),
    ("undo", {"path": "a"}, {"a": b"one", "b": b"bee"}),
    ("revert", {"records": [2]}, {"a": b"one", "b": b"bee"}),
    ("revert", {"of_turn": "t2"}, {"a": b"one", "b": b"bee"}),
    ("revert", {"of_actor": "bob"}, {"a": b"two"}),
    ("revert", {"of_turn": "t3", "of_actor": "bob"}, {"a": b"two"}),
    ("revert", {"records": [2, 3], "paths": ["b"]}, {"a": b"two"}),
    ("revert", {"records": [1], "on_conflict": "theirs"}, {"b": b"bee"}),
    ("undo", {"of_actor": "bob"}, {"a": b"two"}),
    ("restore", {"to": 1, "path": "a", "follow": True}, {"a": b"one", "b": b"bee"}),
    ("rewind", {"turn": "t2"}, {"a": b"one"}),
    ("restore", {"to": 1}, {"a": b"one"}),
    ("restore", {"to": "1", "path": "b"}, {"a": b"two"}),
]


@pytest.fixture(autouse=True)
def history(ns):
    ns.write("a", b"one", turn="t1")
    ns.write("a", b"two", turn="t2")
    ns.write("b", b"bee", turn="t3", actor="bob")


def changed(step):
    return [change["path"] for change in step["record"]["changes"]]


@pytest.mark.parametrize(("route", "body", "expected"), CASES)
def test_a_change_is_previewed_guarded_and_made(ns, route, body, expected):
    preview = ok(ns.post(route, body, dry_run=True))
    refused(ns.post(route, body, if_head=2), 409, "conflict")
    assert (ns.head(), ns.files()) == (3, START)
    step = ok(ns.post(route, body, if_head=3, actor="ann", turn="t4"))
    assert [step["record"][key] for key in ("seq", "actor", "turn")] == [4, "ann", "t4"]
    assert changed(step) == changed(preview) != []
    assert ns.files() == expected


def test_a_confirmation_holds_while_the_change_is_the_one_previewed(ns):
    ns.write("c", b"one\n-\n")
    ns.write("c", b"two\n-\n")
    revert = {"records": [5]}
    change = ok(ns.post("revert", revert, dry_run=True))["change_id"]
    ns.write("c", b"two\n-\nappended\n")
    refused(ns.post("revert", {"records": [3]}, if_change=change), 409, "conflict")
    ok(ns.post("revert", revert, if_change=change))
    refused(ns.post("revert", revert, if_change=change), 409, "conflict")
    assert ns.files() == {**START, "c": b"one\n-\nappended\n"}

    change = ok(ns.post("restore", {"to": 5}, dry_run=True))["change_id"]
    ns.write("c", b"one\n-\nappended\nmore\n")
    refused(ns.post("restore", {"to": 5}, if_change=change), 409, "conflict")


def test_a_conflict_is_data_whether_it_is_refused_or_skipped(ns):
    expected = {"path": "/a", "kind": "deleted_by_them", "lines": [], "other_path": None}
    expected["steps"] = [
        {"seq": 2, "actor": ok(ns.get("log"))["records"][1]["actor"], "turn": "t2"}
    ]
    response = ns.post("revert", {"records": [1]})
    assert response.status_code == 409
    assert response.json()["error"]["detail"] == {"conflicts": {"files": [expected]}}
    step = ok(ns.post("revert", {"records": [1, 3], "on_conflict": "skip"}))
    assert (step["conflicts"], ns.files()) == ([expected], {"a": b"two"})
    for wrong in [{"paths": []}, {"on_conflict": "mine"}, {"of_actor": "bob"}]:
        refused(ns.post("revert", {"records": [2], **wrong}), 400, "invalid_input")


def test_a_preview_shows_its_lines(ns):
    assert ok(ns.post("edit", EDIT, dry_run=True))["diff"] is None
    preview = {"dry_run": True, "diff": True}
    for step in (ok(ns.post("edit", EDIT, **preview)), ns.write("a", b"2", **preview)):
        lines = step["diff"]["files"][0]["hunks"][0]["lines"]
        assert [(line["kind"], line["text"]) for line in lines] == [("remove", "two"), ("add", "2")]
    assert ns.files() == START


def test_a_diff_without_a_dry_run_is_refused(ns):
    assert "dry_run" in refused(ns.post("edit", EDIT, diff=True), 400, "invalid_input")
    assert ns.files() == START


def test_a_failed_edit_says_why(ns):
    for find, kind in [("absent", "no_match"), ("e", "ambiguous_match")]:
        response = ns.post("edit", {"path": "b", "edits": [{"find": find, "replace": ""}]})
        assert (response.is_client_error, response.json()["error"]["kind"]) == (True, kind)
    edits = [{"find": "e", "replace": "o", "all": True}]
    assert ok(ns.post("edit", {"path": "b", "edits": edits}))["replacements"] == 2


BATCH = [
    {"op": "require", "path": "c", "version": 0},
    {"op": "write", "path": "c", "base64": "AP8="},
    {"op": "append", "path": "a", "text": "!"},
    {"op": "edit", **EDIT},
    {"op": "copy", "from": "a", "to": "d/a"},
    {"op": "rename", "from": "a", "to": "e"},
    {"op": "delete", "path": "b"},
]


def test_a_batch_is_one_step_with_one_undo(ns):
    after = {"c": b"\0\xff", "d/a": b"2!", "e": b"2!"}
    ok(ns.post("batch", {"operations": BATCH}))
    assert (ns.head(), ns.files()) == (4, after)
    assert ok(ns.post("undo"))["record"]["of"] == 4
    assert ns.files() == START
    ok(ns.post("redo"))
    assert ns.files() == after


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ({"op": "delete", "path": "missing"}, 404),
        ({"op": "require", "path": "e", "version": 0}, 409),
        ({"op": "write", "path": "f", "base64": "?"}, 400),
        ({"op": "write", "path": "f", "text": "", "base64": ""}, 400),
    ],
)
def test_a_batch_that_fails_at_its_end_changes_nothing(ns, last, status):
    refused(ns.post("batch", {"operations": [*BATCH, last]}), status)
    assert (ns.head(), ns.files()) == (3, START)


def test_checkpoints_and_turns(ns):
    ok(ns.post("checkpoint", {"name": "good"}))
    assert [point["name"] for point in ok(ns.get("checkpoints"))["checkpoints"]] == ["good"]
    ok(ns.post("begin-turn", {"turn": "t4"}))
    ns.write("a", b"bad")
    assert ns.read("a", at="good") == b"two"
    ok(ns.post("rewind", {"turn": "t4"}))
    assert ns.files() == START
    ok(ns.post("delete-checkpoint", {"name": "good"}))
    assert ok(ns.get("checkpoints"))["checkpoints"] == []


@pytest.mark.parametrize("at", [1, "1"], ids=repr)
def test_a_fork_from_the_past(server, ns, at):
    ok(ns.post("fork", {"namespace": "old", "at": at}))
    assert server.namespace("old").files() == {"a": b"one"}


def test_a_fork_of_a_missing_namespace_says_so_or_is_refused(server, ns):
    typo, strict = server.namespace("typo"), {"namespace": "copy", "must_exist": True}
    assert "'typo'" in refused(typo.post("fork", strict), 404, "not_found")
    assert ok(typo.post("fork", {"namespace": "empty"}))["source_exists"] is False
    assert ok(ns.post("fork", strict))["source_exists"] is True
    assert server.namespace("copy").files() == START


def test_the_fork_command_does_likewise(cairn):
    assert (
        b"no namespace 'typo'" in cairn.attempt("--ns", "typo", "fork", "a", "--must-exist").stderr
    )
    forked = cairn.attempt("--ns", "typo", "--json", "fork", "a")
    assert (forked.returncode, json.loads(forked.stdout)["source_exists"]) == (0, False)
    assert forked.stderr.startswith(b"cairn: warning: the source does not exist")
    again = cairn.attempt("--ns", "a", "fork", "b", "--must-exist")
    assert (again.returncode, again.stderr) == (0, b"")


def test_fork_and_merge(server, ns):
    ok(ns.post("fork", {"namespace": "trial"}))
    server.namespace("trial").write("c", b"sea")
    assert ns.files() == START
    ok(ns.post("merge", {"from": "trial"}))
    assert ns.files() == {**START, "c": b"sea"}


def test_prune(ns):
    assert "keep_last" in refused(ns.post("prune", {}), 400, "invalid_input")
    preview = ok(ns.post("prune", {"keep_last": 1}, dry_run=True))
    assert ns.read("a", at=1) == b"one"
    assert ok(ns.post("prune", {"keep_last": 1})) == preview
    assert preview["discarded"] > 0
    assert ns.file("GET", "a", at=1).is_client_error
    assert ns.files() == START


def test_purge(ns):
    ok(ns.post("purge", {"path": "a"}, dry_run=True))
    assert ns.files() == START
    ok(ns.post("purge", {"path": "a"}))
    assert ns.files() == {"b": b"bee"}
    refused(ns.file("GET", "a", at=1), 404)


def test_a_message_is_recorded_and_can_be_replaced(ns):
    assert ns.write("c", b"sea", message="why")["record"]["message"] == "why"
    prompt = "a long prompt " * 4000
    begun = ok(ns.post("begin-turn", {"turn": "t4", "message": prompt}))
    assert begun["record"]["message"] == prompt
    assert ok(ns.post("describe", {"seq": 4, "message": "because"}))["message"] == "because"
    ok(ns.post("describe", {"seq": 5, "message": ""}))
    assert [r["message"] for r in ok(ns.get("log", limit=2))["records"]] == [None, "because"]
    refused(ns.post("describe", {"seq": 4}), 400, "invalid_input")
