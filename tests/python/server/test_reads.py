"""The routes that describe and find files, and show history."""

import pytest

from support.server import ok, refused


@pytest.fixture(autouse=True)
def files(ns):
    ns.write("a.md", b"one\r\ntwo\r\nthree\r\n", actor="ann", turn="t1")
    ns.write("src/b.rs", b"fn granite() {}\n", actor="bob", turn="t2")
    ns.write("src/c.bin", b"\0\xff\0\x01")


def paths(items):
    return [item["path"] for item in items]


def test_stat_and_resolve(ns, cairn, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "link").symlink_to("a.md")
    cairn.run("--ns", ns.name, "import", source)
    assert ok(ns.get("stat", path="link"))["size"] == 17
    link = ok(ns.get("stat", path="link", follow=False))
    assert (link["kind"], link["target"]) == ("symlink", "a.md")
    assert ok(ns.get("real-path", path="link")) == {"path": "/a.md"}
    assert ok(ns.get("stat", path="src"))["kind"] == "directory"
    refused(ns.get("stat", path="src/b.rs", at=1), 404, "not_found")


def test_an_edition_counts_a_files_own_changes(ns):
    file = ns.write("a.md", b"later")["file"]
    assert (file["edition"], file["version"]) == (2, 4)
    assert ok(ns.get("stat", path="a.md", edition=1))["size"] == 17


def test_text(ns):
    page = ok(ns.get("text", path="a.md", offset=1, limit=1))
    assert (page["text"], page["total_lines"]) == ("two\r\n", 3)
    assert ns.get("text", path="src/c.bin").json()["error"]["kind"] == "not_text"


@pytest.mark.parametrize(
    ("route", "query"), [("list", {"path": "src"}), ("glob", {"pattern": "src/*"})]
)
def test_listings_come_in_pages(ns, route, query):
    first = ok(ns.get(route, limit=1, **query))
    rest = ok(ns.get(route, after=first["cursor"], **query))
    assert paths(first["entries"]) == ["/src/b.rs"]
    assert (paths(rest["entries"]), rest["cursor"]) == (["/src/c.bin"], None)
    assert paths(ok(ns.get(route, at=2, **query))["entries"]) == ["/src/b.rs"]


def test_grep(ns):
    [match] = ok(ns.get("grep", pattern="TW.", ignore_case=True))["matches"]
    assert (match["path"], match["line"], match["text"]) == ("/a.md", 2, "two")
    assert ok(ns.get("grep", pattern="e", limit=1))["truncated"]
    rest = ok(ns.get("grep", pattern="e", path="a.md", offset=1))["matches"]
    assert [match["text"] for match in rest] == ["three"]
    assert paths(ok(ns.get("grep", pattern="(", literal=True))["matches"]) == ["/src/b.rs"]
    refused(ns.get("grep", pattern="("), 400, "invalid_input")


def test_search_finds_files_and_indexed_text(ns):
    assert paths(ok(ns.get("search", query="granite"))["hits"]) == ["/src/b.rs"]
    ok(ns.post("index", {"path": "note", "text": "basalt columns"}))
    assert paths(ok(ns.get("search", query="basalt"))["hits"]) == ["/note"]


def test_search_gives_as_much_content_as_is_asked_for(ns):
    def content(**query):
        return ok(ns.get("search", query="granite", **query))["hits"][0]["content"]

    assert not content()
    assert content(content_bytes=5) == "fn gr"
    assert content(content_bytes=1000) == "fn granite() {}\n"


def test_artifacts_come_in_pages(ns):
    for path in ("a.md", "src/b.rs", "src/c.bin"):
        ok(ns.post("finalize", {"path": path}))
    first = ok(ns.get("artifacts", limit=2))
    rest = ok(ns.get("artifacts", limit=1, after=first["cursor"]))
    assert paths(first["artifacts"]) == ["/a.md", "/src/b.rs"]
    assert (paths(rest["artifacts"]), rest["cursor"]) == (["/src/c.bin"], None)


def test_a_final_artifact_keeps_its_content(ns):
    ok(ns.post("finalize", {"path": "src/b.rs", "kind": "code"}))
    assert paths(ok(ns.get("artifacts", kind="code"))["artifacts"]) == ["/src/b.rs"]
    ns.write("src/b.rs", b"draft")
    assert ns.read("src/b.rs", final=True) == b"fn granite() {}\n"


def test_log(ns):
    def numbers(**query):
        return [record["seq"] for record in ok(ns.get("log", **query))["records"]]

    assert numbers() == [3, 2, 1]
    assert numbers(before=3, limit=1) == numbers(actor="bob") == [2]
    assert numbers(path="a.md") == numbers(turn="t1") == [1]


def test_diff(ns):
    ns.write("a.md", b"one\r\n2\r\nthree\r\n")
    [file] = ok(ns.get("diff", context=0, to=4, **{"from": 3}))["files"]
    lines = [(line["kind"], line["text"]) for line in file["hunks"][0]["lines"]]
    assert lines == [("remove", "two"), ("add", "2")]
    rest = ok(ns.get("diff", to=3, after="/src/b.rs", **{"from": 0}))["files"]
    assert [(file["change"]["path"], file["binary"]) for file in rest] == [("/src/c.bin", True)]


def test_namespaces_are_listed_measured_and_deleted(server, ns):
    assert ok(ns.get()) == {"head": 3, "files": 3, "bytes": 37, "records": 3}
    server.namespace("zeta").write("a", b"x")
    first = ok(server.get("/v1/namespaces", limit=1))
    assert first["namespaces"] == [ns.name]
    assert ok(server.get("/v1/namespaces", after=first["cursor"]))["namespaces"] == ["zeta"]
    assert ok(server.get("/v1/namespaces", prefix="ze"))["namespaces"] == ["zeta"]
    assert ok(ns.request("DELETE", "")) == {"head": 3, "files": 3, "bytes": 37, "records": 3}
    assert ns.files() == {}
    assert ok(server.get("/v1/namespaces"))["namespaces"] == ["zeta"]


def test_mistakes_are_named(server, ns):
    assert "limt" in refused(ns.get("list", limt=1), 400, "invalid_input")
    assert "pth" in refused(ns.post("mkdir", {"path": "d", "pth": 1}), 400, "invalid_input")
    assert "dryrun" in refused(ns.file("PUT", "a.md", b"x", dryrun=True), 400, "invalid_input")
    assert "path" in refused(ns.get("stat"), 400, "invalid_input")
    assert "such as" in refused(ns.get("log", since="yesterday"), 400, "invalid_input")
    refused(ns.request("POST", "mkdir", content=b"{"), 400, "invalid_input")
    refused(ns.get("no-such-route"), 404)
    refused(ns.get("undo"), 405)
    assert ns.head() == 3


@pytest.mark.parametrize("base", ["/v1", "/api"])
def test_a_base_url_with_a_path_is_not_taken_for_a_missing_file(server, base):
    response = server.get(f"{base}/v1/namespaces/zeta/files/a")
    assert "URL with no path" in refused(response, 400, "invalid_input")


def test_a_wrong_parameter_is_named(ns):
    response = ns.get("text", path="a", offset=-1)
    assert (response.status_code, "offset" in response.json()["error"]["message"]) == (400, True)
