"""Raw bytes in and out: streaming, validators, ranges and names."""

import json
import random

import pytest

from support.server import answer, ok, refused
from support.waiting import eventually, race

DIGITS = b"0123456789"


def test_a_chunked_upload_comes_back_whole_and_in_ranges(ns, cairn):
    content = random.Random(1).randbytes(12 << 20)
    chunks = (content[start : start + 70_001] for start in range(0, len(content), 70_001))
    assert ns.write("big.bin", chunks)["file"]["size"] == len(content)
    response = ns.file("GET", "big.bin")
    assert response.headers["Content-Length"] == str(len(content))
    assert response.content == content == cairn.run("--ns", ns.name, "cat", "big.bin")
    part = ns.file("GET", "big.bin", headers={"Range": "bytes=3000000-9000000"})
    assert part.content == content[3_000_000:9_000_001]


def test_an_upload_that_is_cut_short_changes_nothing(server, ns):
    ns.write("a", b"kept")
    with ns.begin_upload("a", 1000) as connection:
        connection.sendall(b"half")
    eventually(lambda: server.log.read_text().count('"write"') >= 2)
    assert (ns.head(), ns.read("a")) == (1, b"kept")


def test_a_stalled_upload_does_not_hold_up_other_writers(ns):
    with ns.begin_upload("slow", 4) as connection:
        connection.sendall(b"sl")
        ns.write("quick", b"quick")
        connection.sendall(b"ow")
        assert ok(answer(connection))["record"]["seq"] == 2
    assert ns.files() == {"quick": b"quick", "slow": b"slow"}


def test_write_append_and_delete(ns):
    record = ns.write("d/a", b"one", actor="ann", turn="t1")["record"]
    assert [record[key] for key in ("seq", "op", "actor", "turn")] == [1, "write", "ann", "t1"]
    assert ok(ns.file("POST", "d/a", b" two"))["record"]["op"] == "append"
    ns.write("d/empty", b"")
    assert ns.files() == {"d/a": b"one two", "d/empty": b""}
    assert ns.read("d/a", at=1) == b"one"
    assert refused(ns.file("DELETE", "d"), 409, "directory_not_empty")
    ok(ns.file("DELETE", "d", recursive=True))
    refused(ns.file("GET", "d/a"), 404, "not_found")


def test_a_write_takes_attributes(ns):
    ns.write("run", b"x", mime_type="text/x-sh", executable=True, metadata=json.dumps({"k": [1]}))
    info = ok(ns.get("stat", path="run"))
    assert (info["mime_type"], info["executable"]) == ("text/x-sh", True)
    assert info["metadata"] == {"k": [1]}


def test_a_stale_version_is_refused(ns):
    version = ns.write("a", b"one", if_version=0)["file"]["version"]
    ns.write("a", b"two", if_version=version)
    assert ns.file("PUT", "a", b"three", if_version=version).json()["error"]["kind"] == "conflict"
    assert ns.read("a") == b"two"


def test_the_etag_follows_the_content(ns):
    first = ns.file("PUT", "a", b"one").headers["ETag"]
    assert ns.file("GET", "a").headers["ETag"] == first
    for held in (first, f'"other", {first}', f"W/{first}", "*"):
        cached = ns.file("GET", "a", headers={"If-None-Match": held})
        assert (cached.status_code, cached.content, cached.headers["ETag"]) == (304, b"", first)
    second = ns.file("POST", "a", b"two").headers["ETag"]
    fresh = ns.file("GET", "a", headers={"If-None-Match": first})
    assert (fresh.status_code, fresh.content) == (200, b"onetwo")
    assert fresh.headers["ETag"] == second != first


@pytest.mark.parametrize("method", ["PUT", "POST", "DELETE"])
def test_if_match_guards_every_change(ns, method):
    body = None if method == "DELETE" else b"three"
    stale = ns.file("PUT", "a", b"one").headers["ETag"]
    current = ns.file("PUT", "a", b"two").headers["ETag"]
    for tag in (stale, f"W/{current}"):
        refused(ns.file(method, "a", body, headers={"If-Match": tag}), 412)
    assert ns.head() == 2
    ok(ns.file(method, "a", body, headers={"If-Match": current}))
    assert ns.head() == 3


def test_if_match_lets_an_edit_through_once_and_its_key_still_covers_the_body(ns):
    headers = {"If-Match": ns.file("PUT", "a", b"one").headers["ETag"]}
    edit = {"path": "a", "edits": [{"find": "one", "replace": "one two"}]}
    keyed = {**headers, "Idempotency-Key": "k"}
    assert (
        ns.post("edit", edit, headers=keyed).headers["ETag"] == ns.file("GET", "a").headers["ETag"]
    )
    refused(ns.post("edit", edit, headers=headers), 412)
    assert ok(ns.post("edit", edit, headers=keyed))["replayed"]
    refused(ns.post("edit", {**edit, "if_version": 2}, headers=keyed), 400)
    assert ns.read("a") == b"one two"


def test_only_codings_that_leave_the_bytes_alone_are_taken(ns):
    ok(ns.file("PUT", "a", b"plain", headers={"Content-Encoding": "identity"}))
    with ns.begin("PUT", "files/a", "Transfer-Encoding: gzip, chunked") as connection:
        refused(answer(connection), 415)
    assert ns.read("a") == b"plain"


def test_if_match_fails_on_a_file_that_is_gone_or_was_made_again(ns):
    old = ns.file("PUT", "a", b"one").headers["ETag"]
    ok(ns.request("DELETE", ""))
    for tag in (old, "*"):
        refused(ns.file("PUT", "a", b"x", headers={"If-Match": tag}), 412)
    ns.write("a", b"other")
    refused(ns.file("PUT", "a", b"x", headers={"If-Match": old}), 412)


@pytest.mark.parametrize("exists", [True, False], ids=["If-Match", "If-None-Match"])
def test_one_of_twenty_racing_writers_wins(ns, exists):
    headers = {"If-None-Match": "*"}
    if exists:
        headers = {"If-Match": ns.file("PUT", "a", b"start").headers["ETag"]}
    statuses = race(20, lambda n: ns.file("PUT", "a", str(n), headers=headers).status_code)
    assert sorted(statuses) == [200] + [412] * 19
    assert ns.read("a").decode() == str(statuses.index(200))


def test_ranges(ns):
    ns.write("a", DIGITS)
    for asked, first, last in [("2-4", 2, 4), ("7-", 7, 9), ("-2", 8, 9), ("8-99", 8, 9)]:
        part = ns.file("GET", "a", headers={"Range": f"bytes={asked}"})
        assert (part.status_code, part.content) == (206, DIGITS[first : last + 1])
        assert part.headers["Content-Range"] == f"bytes {first}-{last}/10"
    beyond = ns.file("GET", "a", headers={"Range": "bytes=10-"})
    assert (beyond.status_code, beyond.headers["Content-Range"]) == (416, "bytes */10")
    for ignored in ("lines=1-2", "bytes=0-1,4-5"):
        assert ns.file("GET", "a", headers={"Range": ignored}).content == DIGITS


def test_if_range_gives_the_whole_of_a_changed_file(ns):
    headers = {"Range": "bytes=0-1", "If-Range": ns.file("PUT", "a", DIGITS).headers["ETag"]}
    assert ns.file("GET", "a", headers=headers).content == b"01"
    ns.write("a", b"changed")
    whole = ns.file("GET", "a", headers=headers)
    assert (whole.status_code, whole.content) == (200, b"changed")


def test_odd_names_are_kept(server):
    names = ["a b", "50%", "%2F", "a+b", "q?x=1#y", 'say "hi";', "日本/語 🪨", "-", "files/mcp"]
    for namespace in ("a/b c?d#e%2F+é", "x/files/y"):
        ns = server.namespace(namespace)
        for name in names:
            assert ns.write(name, name)["file"]["path"] == f"/{name}"
            assert ok(ns.get("text", path=name))["text"] == name
        assert ns.files() == {name: name.encode() for name in names}
        assert namespace in ok(server.get("/v1/namespaces"))["namespaces"]


def test_bad_names_are_refused(server, ns):
    for encoded in ("%2E%2E%2Fout", "a%00b", "%FF", "C:%5Cx"):
        refused(ns.request("PUT", f"files/{encoded}", content=b"x"), 400, "invalid_input")
    refused(server.namespace("a\nb").file("PUT", "a", b"x"), 400, "invalid_input")
    assert ok(server.get("/v1/namespaces"))["namespaces"] == []


@pytest.mark.parametrize("kind", ["text/html", "image/svg+xml"])
def test_a_stored_page_cannot_run(ns, kind):
    ns.write("page.html", b"<script>alert(1)</script>", mime_type=kind)
    for asked in ({}, {"Range": "bytes=0-"}):
        headers = ns.file("GET", "page.html", headers=asked).headers
        assert headers["Content-Disposition"].startswith("attachment")
        assert "sandbox" in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"
