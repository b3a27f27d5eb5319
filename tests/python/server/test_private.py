"""What only the program that starts a server can have: real folders, and a store in memory."""

import json
import subprocess

import httpx2
import pytest

from support import TIMEOUT
from support.server import PLAIN, bearer, ok, refused


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/a.md").write_text("one")
    return tmp_path / "project"


def test_import_and_export(serve, folder, tmp_path):
    ns, out = serve("--allow-folders").namespace("one"), tmp_path / "out"
    planned = ok(ns.post("import", {"dir": str(folder), "dry_run": True}))
    assert (planned["written_paths"], ns.files()) == (["/a.md"], {})
    assert ok(ns.post("import", {"dir": str(folder), "path": "in"}, actor="ann"))["written"] == 1
    assert ns.newest()["actor"] == "ann"
    ns.write("in/a.md", b"two")
    assert ok(ns.post("export", {"dir": str(out)}, at=1))["written"] == 1
    assert (out / "in/a.md").read_text() == "one"
    (out / "in/a.md").write_text("never stored")
    refused(ns.post("export", {"dir": str(out)}), 409)
    refused(ns.post("export", {"dir": "out"}), 400)


def test_track_status_save_and_untrack(serve, folder):
    ns = serve("--allow-folders").namespace("one")
    assert len(ok(ns.post("track", {"dir": str(folder)}))["records"]) == 1
    (folder / "a.md").write_text("by hand")
    assert ok(ns.get("status"))["changes"] == [{"path": "/a.md", "change": "changed"}]
    (saved,) = ok(ns.post("save", message="why"))["records"]
    assert saved["message"] == "why"
    ok(ns.post("undo"))
    assert (folder / "a.md").read_text() == "one"
    assert ok(ns.post("untrack")) == {"path": str(folder.resolve()), "namespace": "one"}
    ns.write("a.md", b"stored only")
    assert (folder / "a.md").read_text() == "one"


def test_a_transaction_notices_an_edit_in_the_tracked_folder(serve, folder):
    ns, read = serve("--allow-folders").namespace("one"), {"op": "text", "path": "a.md"}
    ok(ns.post("track", {"dir": str(folder)}))
    base = ok(ns.post("peek", {"operations": [], "read": read}))["base"]
    (folder / "a.md").write_text("by hand")
    write = {"op": "write", "path": "a.md", "text": "stale"}
    refused(ns.post("batch", {"base": base, "operations": [write]}), 409)
    assert (folder / "a.md").read_text() == "by hand"


def test_no_stored_token_reaches_the_disk_nor_any_without_the_flag(serve, folder):
    allowing = serve("--allow-folders")
    admin = allowing.namespace("one", allowing.mint("*", "--admin"))
    for ns in (admin, serve().namespace("one")):
        for route in ("import", "export", "track"):
            assert "--allow-folders" in refused(ns.post(route, {"dir": str(folder)}), 403)
        for response in (ns.post("save"), ns.post("untrack"), ns.get("status")):
            refused(response, 403)


def test_a_store_in_memory_leaves_nothing_on_disk(cairn, tmp_path):
    command = [cairn.command[0], "--json", "serve", "--memory", "--listen", "127.0.0.1:0"]
    command += ["--exit-with-stdin", "--enable", "exec"]
    place = tmp_path / "unused"
    both = subprocess.run([*command, "--store", place], capture_output=True, timeout=TIMEOUT)
    assert (both.returncode, b"--memory" in both.stdout + both.stderr) == (2, True)
    env = {"CAIRN_STORE": str(place), "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as child:
        printed = json.loads(child.stdout.readline())
        options = {"base_url": printed["url"], "headers": bearer(printed["token"]), **PLAIN}
        with httpx2.Client(**options) as http:
            ok(http.put("/v1/namespaces/one/files/a", content=b"one"))
            assert ok(http.post("/v1/namespaces/one/exec", json={"script": "cp a b"}))["record"]
            assert http.get("/v1/namespaces/one/files/b").content == b"one"
    assert child.returncode == 0
    assert not place.exists()
