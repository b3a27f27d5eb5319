"""Reading history over HTTP: `show`, `diff`, `blame`, `turns` and `mbox`."""

import pytest

from support.server import ok, refused


@pytest.fixture
def ns(server):
    """Bob changes a line of `a` between two of ann's steps, and she then changes it again."""
    ns = server.namespace("team/main")
    ns.write("a", b"1\n2\n")
    ns.write("a", b"ann\n2\n", actor="ann", turn="1")
    ns.write("a", b"bob\n2\n", actor="bob", turn="1")
    ns.write("a", b"again\n2\n", actor="ann", turn="1")
    ns.write("b.lock", b"x\n", actor="ann", turn="1")
    return ns


def paths(answer):
    return [file["change"]["path"] for file in answer["files"]]


def test_a_page_never_ends_between_the_parts_of_a_file(ns):
    shown = ok(ns.get("show", of_turn="last", limit=1))
    assert [step["seq"] for step in shown["steps"]] == [2, 4, 5]
    assert (paths(shown), shown["truncated"]) == (["/a", "/a"], True)
    assert shown["overlaps"] == [{"path": "/a", "seq": 3, "actor": "bob"}]
    rest = ok(ns.get("diff", turn="1", actor="ann", limit=1, after="/a"))
    assert (paths(rest), rest["truncated"]) == (["/b.lock"], False)


def test_paths_and_exclusions_narrow_the_answer(ns):
    assert paths(ok(ns.get("diff", **{"from": 0}, exclude='["*.lock"]'))) == ["/a"]
    assert paths(ok(ns.get("show", of_actor="ann", paths='["b.lock"]'))) == ["/b.lock"]
    assert ok(ns.get("show", revision=3))["steps"][0]["actor"] == "bob"
    assert "JSON array" in refused(ns.get("diff", exclude="*.lock"), 400)
    refused(ns.get("show", revision=3, of_actor="ann"), 400)
    refused(ns.get("show", of_turn="2"), 404)


def test_blame_comes_in_pages_of_one_version(ns):
    first = ok(ns.get("blame", path="a", limit=1))
    ns.write("a", b"other\n")
    rest = ok(ns.get("blame", path="a", offset=1, at=first["at"]))
    lines = [(line["text"], line["seq"], line["actor"]) for line in first["lines"] + rest["lines"]]
    assert (lines, rest["total_lines"]) == ([("again", 4, "ann"), ("2", 1, None)], 2)


def test_the_log_marks_steps_and_gives_turns_and_patches(ns, cairn):
    ok(ns.post("undo"))
    marks = [record["taken_back_by"] for record in ok(ns.get("log", limit=3))["records"]]
    assert marks == [None, {"seq": 6, "partly": False}, None]
    assert ok(ns.get("turns"))["turns"] == cairn.json("--ns", ns.name, "log", "--turns") != []
    assert [turn["actor"] for turn in ok(ns.get("turns", before=5))["turns"]] == ["bob"]
    mbox = ns.get("mbox", actor="ann")
    assert mbox.headers["Content-Type"] == "application/mbox"
    printed = cairn.run("--ns", ns.name, "log", "--format", "mbox", "--actor", "ann")
    assert mbox.content == printed != b""
    refused(ns.get("mbox", path="typo"), 404)


def test_a_comparison_reaches_only_namespaces_in_scope(ns, server):
    ok(ns.post("fork", {"namespace": "team/fork"}))
    server.namespace("team/fork").write("new", b"")
    team, alone = (
        server.namespace("team/fork", server.mint(scope)) for scope in ("team/*", "team/fork")
    )
    assert paths(ok(team.get("diff", against="team/main"))) == ["/new"]
    assert paths(ok(alone.get("diff", **{"from": 5}))) == ["/new"]
    refused(alone.get("diff", against="team/main"), 403)


def test_the_long_list_names_only_a_source_in_scope(ns, server):
    ok(ns.post("fork", {"namespace": "team/fork"}))
    server.namespace("team/fork").write("new", b"")
    for scope, expected in [("team/*", ("team/main", False)), ("team/fork", (None, None))]:
        fork = ok(server.get("/v1/namespaces", server.mint(scope), long=True))["details"][0]
        assert (fork["name"], fork["source"], fork["merged"]) == ("team/fork", *expected)


def test_a_record_names_only_a_source_in_scope(ns, server):
    ok(ns.post("fork", {"namespace": "team/fork"}))
    for scope, expected in [("team/*", "team/main"), ("team/fork", None)]:
        log = ok(server.namespace("team/fork", server.mint(scope)).get("log"))
        assert log["records"][0]["merged"] == expected
        assert ("team/main" in str(log)) == bool(expected)


def test_disk_usage_is_for_the_whole_stores_token(ns, server, cairn):
    usage = ok(server.get("/v1/du", prefix="team/"))
    assert [row["name"] for row in usage["namespaces"]] == [ns.name]
    assert usage.items() <= cairn.json("du", "team/").items()
    refused(server.get("/v1/du", server.mint("team/*"), prefix="team/"), 403)
