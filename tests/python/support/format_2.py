"""What a store made from the fixtures in tests/fixtures/format-2 must hold and do."""

import json
import stat
from contextlib import closing
from functools import partial

from blake3 import blake3

from support import REPOSITORY
from support.frozen import KEYED_EDIT, assert_holds, assert_sound, observe, serving
from support.server import Server, ok, refused

FIXTURES = REPOSITORY / "tests/fixtures/format-2"
SCHEMA = "format_2"
# The directory store still tracks this folder, which is on no machine.
FOLDER = "/srv/app"


def expected():
    return json.loads((FIXTURES / "expected.json").read_text())


def large_file(appends):
    """Its chunks are large enough to be objects, but an archive of them is small."""
    noise = blake3(b"noise").digest(33_000)
    first = b"".join(b"%d" % n + noise for n in range(33))
    return first + b"".join(b"Append %d.\n" % n * 10**n for n in range(1, appends + 1))


def describe_store(cairn):
    described = observe(cairn, ["--ignored"])
    for namespace in described["namespaces"]:
        namespace["turns"] = cairn.json("--ns", namespace["name"], "log", "--turns")
    scopes = ("user/1/*", "trial/*")
    described["settings"] = {it: cairn.json("settings", "--scope", it, "get") for it in scopes}
    described["blame"] = cairn.json("--ns", "main", "blame", "/notes.txt")
    return described


def check_history(cairn):
    assert_holds(describe_store(cairn), expected()["store"])
    assert_sound(cairn)


def check_files_change(cairn):
    main = partial(cairn.run, "--ns", "main")
    main("undo")
    assert main("cat", "/notes.txt") == b"first\n2nd\n3rd\n"
    with serving(cairn, expected()["token"]) as send:
        assert send(*KEYED_EDIT)["replayed"]
        assert [hit["path"] for hit in send("main/search?query=basalt")["hits"]] == ["/memo"]

    # An append resumes the hash from the state that the file's pages keep.
    main("append", "/large", stdin=large_file(3).removeprefix(large_file(2)))
    assert cairn.json("--ns", "main", "stat", "/large")["hash"] == blake3(large_file(3)).hexdigest()
    assert main("cat", "/large") == large_file(3)

    out = cairn.scratch / "exported"
    main("export", out)
    modes = [stat.S_IMODE((out / name).stat().st_mode) for name in ("run.sh", "none", "shared")]
    assert modes == [0o750, 0o600, 0o2770]


def check_history_is_used(cairn):
    """Relies on each kind of note, and on the links between records."""
    main = partial(cairn.run, "--ns", "main")
    cairn.run("--ns", "wide", "undo", "/gone.txt")
    assert cairn.run("--ns", "wide", "cat", "/gone.txt") == b"deleted\n"

    # Against any older base than that of the last merge, this would conflict.
    cairn.run("--ns", "branch", "write", "/branch.txt", stdin=b"again\n")
    main("merge", "branch")
    assert main("cat", "/branch.txt") == b"again\n"

    main("rewind", "turn-2")
    main("revert", "--of-actor", "bob")
    assert main("cat", "/notes.txt") == b"first\nsecond\nthird\n"

    assert cairn.run("--ns", "rewritten", "cat", "/count", "--at", "early") == b"0"
    cairn.run("--ns", "rewritten", "undo", "/secret", status=1)


def check_rules_bind(cairn):
    """The stored settings, the erasure and the tokens."""
    assert b"erased" in cairn.attempt("--ns", "user/gone/chat", "write", "/a").stderr
    assert b"quota" in cairn.attempt("--ns", "user/1/chat", "write", "/a", stdin=b"x" * 999).stderr
    with closing(Server(cairn, cairn.scratch / "serve.log", ["--no-link"])) as server:
        ann = server.namespace("user/1/chat", expected()["made_by_admin"])
        ann.write("a", b"small")
        assert ok(ann.get("log"))["records"][0]["actor"] == "ann"
        refused(ann.post("undo", {}), 403)
        server.revoke(expected()["admin"])
        refused(ann.get("log"), 401)
        server.stop()


def check_work_goes_on(cairn):
    check_files_change(cairn)
    check_history_is_used(cairn)
    check_rules_bind(cairn)
    cairn.run("gc")
    assert_sound(cairn)
