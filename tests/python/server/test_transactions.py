"""`peek` reads a batch's own writes, and a batch with a `base` commits only if they still hold."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.server import ok, refused

PENDING = [
    {"op": "rename", "from": "d/a", "to": "d/b"},
    {"op": "append", "path": "d/b", "text": " two"},
]


def peek(ns, operations, base=None, **read):
    return ok(ns.post("peek", {"operations": operations, "base": base, "read": read}))


def test_reads_see_the_pending_operations_and_commit_nothing(ns):
    ns.write("d/a", b"one")
    assert peek(ns, PENDING, op="text", path="d/b")["text"] == "one two"
    assert base64.b64decode(peek(ns, PENDING, op="read", path="d/b")["base64"]) == b"one two"
    assert peek(ns, PENDING, op="stat", path="d/b")["file"]["size"] == 7
    for read in ({"op": "list", "path": "d"}, {"op": "glob", "pattern": "**/?"}):
        entries = peek(ns, PENDING, **read)["listing"]["entries"]
        assert [entry["path"] for entry in entries if entry["kind"] == "file"] == ["/d/b"]
    assert peek(ns, PENDING, op="grep", pattern="two")["matches"]["matches"][0]["path"] == "/d/b"
    gone = peek(ns, PENDING, op="stat", path="d/a")
    assert (gone["base"], gone["error"]["kind"]) == (1, "not_found")
    assert ns.files() == {"d/a": b"one"}


def test_a_transaction_stays_on_its_base(ns):
    assert peek(ns, [], op="stat", path="a")["base"] == 0
    ns.write("a", b"one")
    ns.write("a", b"two")
    assert peek(ns, [], 1, op="text", path="a")["text"] == "one"
    ok(ns.post("batch", {"base": 0, "operations": [{"op": "write", "path": "b", "text": "x"}]}))
    assert ns.files() == {"a": b"two", "b": b"x"}


@pytest.mark.parametrize(
    ("read", "changed"),
    [
        ({"op": "text", "path": "d/a"}, "d/a"),
        ({"op": "read", "path": "d/a"}, "d/a"),
        ({"op": "stat", "path": "d/absent"}, "d/absent"),
        ({"op": "list", "path": "d"}, "d/new"),
        ({"op": "glob", "pattern": "*", "path": "d"}, "d/new"),
        ({"op": "grep", "pattern": "one", "path": "d"}, "d/a"),
    ],
    ids=str,
)
def test_a_commit_fails_exactly_if_what_it_saw_has_changed(ns, read, changed):
    ns.write("d/a", b"one")
    for meanwhile, status in (("elsewhere", 200), (changed, 409)):
        base = peek(ns, [], **read)["base"]
        ns.write(meanwhile, b"by another")
        write = {"op": "write", "path": "result", "text": meanwhile}
        batch = {"base": base, "operations": [{"op": "seen", "read": read}, write]}
        assert ns.post("batch", batch).status_code == status
    assert ns.text("result") == "elsewhere"


def test_transactions_at_once_lose_no_update(ns):
    ns.write("count", b"0")
    read = {"op": "text", "path": "count"}

    def add_one(_):
        while True:
            found = peek(ns, [], **read)
            write = {"op": "write", "path": "count", "text": str(int(found["text"]) + 1)}
            operations = [{"op": "seen", "read": read}, write]
            answer = ns.post("batch", {"base": found["base"], "operations": operations})
            if answer.status_code != 409:
                return ok(answer)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(12)))
    assert ns.text("count") == "12"


def test_mistakes_are_refused(ns):
    read = {"op": "stat", "path": "a"}
    refused(ns.post("batch", {"operations": [{"op": "seen", "read": read}]}), 400)
    assert "operation 1" in refused(ns.post("peek", {"operations": PENDING, "read": read}), 404)
    assert ns.post("peek", {"operations": [], "base": 9, "read": read}).is_client_error
