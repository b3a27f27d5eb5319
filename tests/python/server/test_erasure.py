"""Erasing a user, and the mirror. `cluster/test_users.py` runs most of them too."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import zstandard

from support.cairn import Cairn
from support.server import ok, refused
from support.users import configure, mint, post, scope_events, zipped
from support.waiting import eventually, race

SCOPE = "user/zebulon/*"
NOISE = random.Random(7).randbytes(40_000)
TRACES = [b"zebulon", b"diary-of", b"dear diary", NOISE[5000:5032]]
LETTER = """<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:body><w:p><w:r><w:t>dear diary</w:t></w:r></w:p></w:body></w:document>"""
ZSTD = b"\x28\xb5\x2f\xfd"


def traces_in(data):
    """Which of the user's traces `data` holds, as they are or compressed."""
    texts, start = [data], -1
    while (start := data.find(ZSTD, start + 1)) >= 0:
        with suppress(zstandard.ZstdError):
            texts.append(zstandard.ZstdDecompressor().decompressobj().decompress(data[start:]))
    return {trace for trace in TRACES for text in texts if trace in text}


def traces_on_disk(directory):
    files = [path for path in directory.rglob("*") if path.is_file()]
    return set().union(*(traces_in(bytes(path) + path.read_bytes()) for path in files))


@pytest.fixture
def stored(cairn):
    """Gives the traces in the store."""
    return lambda: traces_on_disk(cairn.store)


@pytest.fixture
def mirror(binary, tmp_path):
    return Cairn(binary, tmp_path, tmp_path / "mirror")


def names(store):
    return store.json("namespace", "list")


def test_nothing_of_the_user_stays_in_the_store_or_its_mirror(serve, cairn, stored, mirror):
    config = 'enable = ["exec"]\nrequire_approval = ["write*"]\n[commands]\nunversioned = ["tmp"]'
    server = serve("--quiet", config=config)
    token = mint(server, SCOPE, name="zebulon", expires="1h")["token"]
    ok(configure(server, SCOPE, {"quota.total_bytes": "1GB"}))
    ok(configure(server, "user/zebulon/1", {"quota.files": 99}))
    ns, other = server.namespace("user/zebulon/1", token), server.namespace("user/other/1")
    other.write("kept", b"kept")
    ns.write("diary-of-2026.md", b"dear diary\n" * 200, message="dear diary")
    ns.write("photo", NOISE)
    ok(ns.post("checkpoint", {"name": "diary-of"}))
    ok(ns.post("fork", {"namespace": "user/zebulon/2"}))
    ns.write("letter.docx", zipped({"word/document.xml": LETTER}))
    assert "/letter.docx" in ns.get("grep", pattern="dear", documents=True).text
    assert "/letter.docx" in ns.get("search", query="diary", documents=True).text
    for where in (ns, server.namespace("user/zebulon/unwritten", token)):
        ok(where.post("exec", {"script": "echo dear diary > tmp"}))
    arguments = {"path": "diary-of-2027.md", "content": "dear diary"}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ns.post, "tools/writeWorkspaceFile", arguments)
        eventually(lambda: ok(ns.get("approvals"))["approvals"])
        cairn.run("backup", mirror.store)
        assert stored() == traces_on_disk(mirror.store) == set(TRACES)
        preview = ok(post(server, "erase", {"scope": SCOPE}, dry_run=True))
        assert ns.read("photo") == NOISE
        report = ok(post(server, "erase", {"scope": SCOPE}))
        assert waiting.result().status_code in (401, 403)
    counts = {"namespaces": 2, "files": 5, "tokens": 1, "settings": 2, "unreached": []}
    assert preview.items() >= counts.items() <= report.items()
    assert stored() == set()
    assert cairn.json("backup", "--mirror", mirror.store)["removed"] == 2
    assert traces_on_disk(mirror.store) == set()
    for store in (cairn, mirror):
        assert names(store) == ["user/other/1"]
        assert store.run("--ns", "user/other/1", "cat", "kept") == b"kept"
        store.run("verify")
        store.run("--ns", "user/zebulon/3", "write", "a", status=1)


def test_a_late_write_does_not_bring_the_user_back(serve, server, cairn):
    second = serve()

    def act(number):
        if number == 0:
            return eventually(lambda: names(cairn)) and post(server, "erase", {"scope": SCOPE})
        for thread in range(100_000):
            answer = second.namespace(f"user/zebulon/{number}/{thread}").file("PUT", "a", b"x")
            if answer.status_code != 200:
                return refused(answer, 403)
        return None

    erased, *refusals = race(3, act)
    ok(erased)
    assert all("--reopen" in refusal for refusal in refusals)
    assert names(cairn) == []
    refused(post(server, "tokens", {"scope": "user/zebulon/1"}), 403)
    refused(configure(server, SCOPE, {"quota.files": 1}), 403)
    assert cairn.json("erase", SCOPE, "--yes")["complete"]
    refused(post(server, "reopen", {"scope": "user/zebulon/1"}), 400)
    ok(post(server, "reopen", {"scope": SCOPE}))
    second.namespace("user/zebulon/1").write("a", b"x")


def test_it_reports_a_copy_outside_the_scope(server, cairn):
    ns = server.namespace("user/zebulon/1")
    ns.write("a", b"dear diary")
    ok(ns.post("fork", {"namespace": "shared"}))
    [hidden] = ok(post(server, "erase", {"scope": SCOPE}, server.mint(SCOPE, "--admin")))[
        "unreached"
    ]
    assert (hidden["kind"], hidden["namespace"]) == ("copy", None)
    assert b"not reached: 'shared'" in cairn.run("erase", SCOPE, "--yes", status=1)
    cairn.run("namespace", "delete", "shared", "--yes")
    cairn.run("erase", SCOPE, "--yes")
    for arguments in (("*", "--yes"), (SCOPE,), ("user/zeb*", "--yes")):
        cairn.run("erase", *arguments, status=2)


def test_it_is_finished_once_a_reader_lets_go(server, cairn, stored):
    ns = server.namespace("user/zebulon/1")
    ns.write("photo", NOISE + random.Random(1).randbytes(24 << 20))
    with ns.begin("GET", "files/photo") as download:
        download.recv(1)
        report = ok(post(server, "erase", {"scope": SCOPE}))
        assert {left["kind"] for left in report["unreached"]} == {"held"}
    eventually(lambda: ok(post(server, "erase", {"scope": SCOPE}))["complete"])
    assert stored() == set()


def test_an_erasure_that_was_killed_is_finished_by_asking_again(server, cairn, stored):
    for thread in range(100):
        server.namespace(f"user/zebulon/{thread}").write("diary-of", b"dear diary %d" % thread)
    with (
        scope_events(server, server.token) as events,
        cairn.start("erase", SCOPE, "--yes") as first,
    ):
        assert next(events)[0] == "deleted"
        first.kill()
    refused(server.namespace("user/zebulon/99").file("PUT", "a", b"x"), 403)
    eventually(lambda: ok(post(server, "erase", {"scope": SCOPE}))["complete"])
    assert stored() == set()


def test_a_tracked_folder_is_let_go_and_keeps_its_files(cairn, stored, tmp_path):
    (tmp_path / "zebulon").mkdir()
    (tmp_path / "zebulon/diary-of").write_text("dear diary")
    cairn.run("--ns", "user/zebulon/folder", "track", tmp_path / "zebulon")
    assert len(stored()) == 3
    cairn.run("erase", SCOPE, "--yes")
    assert stored() == set()
    assert (tmp_path / "zebulon/diary-of").read_text() == "dear diary"


def test_a_mirror_copes_with_a_name_that_is_used_again(cairn, mirror):
    for name in ("deleted", "again", "user/zebulon/1"):
        cairn.run("--ns", name, "write", "a", stdin=b"dear diary")
    cairn.run("backup", mirror.store)
    for name in ("deleted", "again"):
        cairn.run("namespace", "delete", name, "--yes")
    cairn.run("erase", SCOPE, "--yes")
    cairn.run("erase", SCOPE, "--reopen")
    for name in ("again", "user/zebulon/1"):
        cairn.run("--ns", name, "write", "a", stdin=b"new")
    cairn.run("backup", mirror.store, status=1)
    assert cairn.json("backup", "--mirror", mirror.store)["removed"] == 3
    assert names(mirror) == ["again", "user/zebulon/1"]
    assert mirror.run("--ns", "again", "cat", "a") == b"new"
    assert traces_on_disk(mirror.store) == {b"zebulon"}
    assert cairn.json("backup", "--mirror", mirror.store)["records"] == 0


def test_a_mirror_keeps_what_the_source_has_lost(cairn, mirror, tmp_path):
    cairn.run("--ns", "early", "write", "a")
    shutil.copytree(cairn.store, tmp_path / "snapshot")
    cairn.run("--ns", "late", "write", "a")
    cairn.run("backup", "--mirror", mirror.store)
    shutil.rmtree(cairn.store)
    (tmp_path / "snapshot").rename(cairn.store)
    fresh = Cairn(cairn.binary, tmp_path, tmp_path / "fresh")
    fresh.run("--ns", "new", "write", "a")
    for source, flags, missing in (
        (cairn, [], ["late"]),
        (fresh, ["--trust-source"], ["early", "late"]),
    ):
        printed = source.run("--json", "backup", "--mirror", mirror.store, *flags, status=1)
        assert json.loads(printed.splitlines()[0])["missing"] == missing
        assert {"early", "late"} <= set(names(mirror))
    cairn.attempt("backup", "--mirror", "--trust-source", mirror.store)
    assert names(mirror) == ["early", "new"]
