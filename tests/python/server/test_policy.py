"""A request's `policy` adds to the server's rules, and puts the plain routes under both."""

import json

import pytest

from support.server import ok, refused
from support.users import mint

WRITE = "writeWorkspaceFile"
# Each plain way to change /d/a.md, or to make a file beside it.
CHANGES = {
    "write": ("PUT", "files/d/a.md", {"content": b"new"}),
    "append": ("POST", "files/d/a.md", {"content": b"more"}),
    "delete": ("DELETE", "files/d/a.md", {}),
    "edit": ("POST", "edit", {"json": {"path": "d/a.md", "edits": [{"find": "o", "replace": ""}]}}),
    "rename": ("POST", "rename", {"json": {"from": "d/a.md", "to": "d/b.md"}}),
    "copy": ("POST", "copy", {"json": {"from": "d/a.md", "to": "d/b.md"}}),
    "mkdir": ("POST", "mkdir", {"json": {"path": "d/e"}}),
    "touch": ("POST", "touch", {"json": {"path": "d/a.md"}}),
    "batch": ("POST", "batch", {"json": {"operations": [{"op": "delete", "path": "d/a.md"}]}}),
}
READS = {
    "files/d/a.md": {},
    "stat": {"path": "d/a.md"},
    "text": {"path": "d/a.md"},
    "document": {"path": "d/a.md"},
    "list": {"path": "d"},
    "glob": {"pattern": "*", "path": "d"},
    "grep": {"pattern": "o", "path": "d"},
    "search": {"query": "old", "path": "d"},
}


def rules(**policy):
    return {"policy": json.dumps(policy)}


def mount(path, access="readwrite", **fields):
    return {"path": path, "access": access, **fields}


def filled(server):
    ns = server.namespace("one")
    ns.write("d/a.md", b"old")
    ns.write("out/b.md", b"open")
    return ns


def change(ns, name, **query):
    method, route, body = CHANGES[name]
    return ns.request(method, route, params=query, **body)


def write_with_tool(ns, path, **query):
    return ns.post(f"tools/{WRITE}", {"path": path, "content": "new"}, **query)


@pytest.mark.parametrize(
    ("config", "policy"),
    [
        ("read_only = true", {}),
        ("read_only = true", {"read_only": False}),
        ('[permissions.deny]\nwriteFile = ["/d"]', {"deny": {"readFile": ["/other"]}}),
        ("[policy.defaults]\nenabled = false", {"defaults": {"enabled": True}}),
        ('mounts = [{path = "/d", access = "read"}]', {}),
        (None, {"read_only": True}),
        (None, {"deny": {"writeFile": ["/d"]}}),
        (None, {"mounts": [mount("/out")]}),
        (None, {"mounts": [mount("/d", "read")]}),
    ],
    ids=str,
)
def test_rules_bind_every_change_that_is_marked_and_no_other(serve, config, policy):
    ns = filled(serve(config=config))
    head = ns.head()
    for name in CHANGES:
        refused(change(ns, name, **rules(**policy)), 403, "permission_denied")
    assert write_with_tool(ns, "d/a.md", **rules(**policy)).status_code in (400, 403)
    assert ns.head() == head
    ok(change(ns, "write"))


def test_without_rules_a_marked_request_is_like_any_other(server):
    for name in CHANGES:
        ns = filled(server)
        record = ok(change(ns, name, actor="ann", dry_run=True, **rules()))["record"]
        assert ok(change(ns, name, actor="ann", **rules()))["record"]["op"] == record["op"]
        assert ns.newest()["actor"] == "ann"
        ok(ns.request("DELETE", ""))
    ns = filled(server)
    for route, query in READS.items():
        marked = ns.get(route, **query, at=1, **rules())
        assert (marked.status_code, marked.content) == (200, ns.get(route, **query, at=1).content)


@pytest.mark.parametrize(
    "policy",
    [{"deny": {"readFile": ["/d"], "listDir": ["/d"]}}, {"mounts": [mount("/out")]}],
    ids=str,
)
def test_hidden_paths_are_hidden_from_every_read(server, policy):
    ns, query = filled(server), rules(**policy)
    for route, own in READS.items():
        refused(ns.get(route, **own, **query), 403)
    refused(ns.get("stat", path="d/a.md", follow=False, **query), 403)
    refused(ns.post("copy", {"from": "d/a.md", "to": "out/c.md"}, **query), 403)
    guess = {"operations": [{"op": "require", "path": "d/a.md", "version": 1}]}
    refused(ns.post("batch", guess, **query), 403)
    read = {"operations": [], "read": {"op": "text", "path": "d/a.md"}}
    assert ok(ns.post("peek", read, **query))["error"]["kind"] == "permission_denied"
    for past in ({"at": 1}, {"final": True}):
        refused(ns.file("GET", "out/b.md", **past, **query), 403)
    refused(ns.get("stat", path="out/b.md", edition=1, **query), 403)
    assert ns.read("out/b.md", **query) == b"open"
    assert ok(ns.get("text", path="out/b.md", **query))["text"] == "open"


def test_a_symlink_does_not_lead_round_a_rule(serve, cairn, tmp_path):
    (tmp_path / "in/out").mkdir(parents=True)
    (tmp_path / "in/out/key").write_text("secret")
    (tmp_path / "in/out/link").symlink_to("key")
    (tmp_path / "in/private").symlink_to("out/key")
    cairn.run("--namespace", "one", "import", tmp_path / "in")
    ns = serve(config='[permissions.deny]\nreadFile = ["/private"]').namespace("one")
    # The request's mounts leave out the very link that the server's rule names.
    for query in (rules(), rules(mounts=[mount("/out")])):
        for path in ("out/key", "out/link"):
            refused(ns.file("GET", path, **query), 403)
        assert ok(ns.get("stat", path="out/link", follow=False, **query))["target"] == "key"


def test_guardrails_judge_uploads_of_any_size_and_whole_batches(ns):
    query = rules(guardrails={"file_names": ["*.md"]})
    large = b"x" * (5 << 20)
    for content in (b"x", large):
        assert "guardrail" in refused(ns.file("PUT", "a.sh", content, **query), 403)
    writes = [{"op": "write", "path": path, "text": "x"} for path in ("a.md", "a.sh")]
    refused(ns.post("batch", {"operations": writes}, **query), 403)
    refused(ns.file("PUT", "a.md", b"x", dry_run=True, **query), 400)
    assert ns.files() == {}
    ns.write("a.md", large, **query)
    assert ns.files() == {"a.md": large}


@pytest.mark.parametrize(
    ("profile", "tool"),
    [
        ("crux", "deleteWorkspaceFile"),
        ("code", "delete"),
        ("dawn", "deleteFile"),
        ("voltagent", "delete_file"),
        ("astro", "delete_file"),
        ("filesystem", "delete_file"),
    ],
)
def test_a_plain_request_takes_the_policy_of_its_tool(serve, profile, tool):
    ns = filled(serve("--profile", profile))
    for query in (rules(tools={tool: {"enabled": False}}), rules(deny={"tool": [tool]})):
        for name in ("delete", "batch"):
            assert tool in refused(change(ns, name, **query), 403)
        ok(change(ns, "append", **query))


def test_a_read_counts_for_read_before_write_on_either_road(server):
    ns, query = filled(server), rules(defaults={"require_read_before_write": True})
    assert "read '/d/a.md' before" in refused(change(ns, "write", **query), 403)
    ns.read("d/a.md", **query)
    ok(change(ns, "write", **query))
    ok(change(ns, "append", **query))
    ns.write("d/a.md", b"by another")
    assert "with readWorkspaceFile" in refused(write_with_tool(ns, "d/a.md", **query), 409)
    ok(ns.get("text", path="d/a.md", **query))
    ok(write_with_tool(ns, "d/a.md", **query))


def test_mounts_narrow_the_servers_and_never_widen_them(serve):
    config = 'mounts = [{path = "/d", access = "readwrite"}, {path = "/d/ro", access = "read"}]'
    ns = filled(serve(config=config))
    for wider in (mount("/"), mount("/out"), mount("/d/ro/x"), mount("/d/x", source="two")):
        refused(ns.get("tools", **rules(mounts=[wider])), 403)
    refused(write_with_tool(ns, "d/ro/x", **rules(mounts=[mount("/d")])), 403)
    query = rules(mounts=[mount("/d/sub")])
    refused(write_with_tool(ns, "d/a.md", **query), 403)
    ok(write_with_tool(ns, "d/sub/a.md", **query))


def test_a_mount_shows_another_namespace_that_the_token_reaches(server):
    ns, shared = filled(server), server.namespace("shared")
    shared.write("notes.md", b"shared")
    query = rules(mounts=[mount("/out"), mount("/memory", source="shared")])
    assert ns.read("memory/notes.md", **query) == b"shared"
    assert ok(ns.get("text", path="memory/notes.md", **query))["file"]["path"] == "/memory/notes.md"
    found = ok(ns.get("grep", pattern="shared", **query))["matches"]
    assert [match["path"] for match in found] == ["/memory/notes.md"]
    refused(ns.file("PUT", "memory/notes.md", b"x", {"If-None-Match": "*"}, **query), 412)
    ns.write("memory/new.md", b"new", **query)
    write = {"op": "write", "path": "memory/batch.md", "text": "x"}
    refused(ns.post("batch", {"operations": [write]}, **query), 422)
    fixed = rules(mounts=[mount("/memory", "read", source="shared")])
    refused(ns.file("PUT", "memory/new.md", b"x", **fixed), 403)
    refused(ns.file("DELETE", "memory/new.md", **fixed), 403)
    assert shared.files() == {"notes.md": b"shared", "new.md": b"new"}
    narrow = server.namespace("one", mint(server, "one")["token"])
    refused(narrow.file("GET", "memory/notes.md", **query), 403)


def test_definitions_follow_the_policy_and_name_every_tool(ns):
    found = ok(ns.get("tools", prefix="my-notes", **rules(read_only=True)))
    offered = {tool["name"] for tool in found["tools"]}
    assert offered == {found["names"][key] for key in ("list", "readFile", "grep")}
    assert found["names"]["deleteFile"] == "deleteMyNotesWorkspaceFile"
    described = rules(mounts=[mount("/out", description="Finished work")])
    assert "Finished work" in ok(ns.get("manifest", **described))["text"]


@pytest.mark.parametrize(
    "policy",
    [
        "[]",
        "{",
        '{"readOnly": true}',
        '{"mounts": []}',
        '{"tools": {"nothing": {}}}',
        '{"require_approval": ["nothing*"]}',
        '{"deny": {"tool": ["nothing"]}}',
        '{"deny": {"readFile": ["/a/*"]}}',
    ],
)
def test_a_policy_that_would_do_nothing_is_refused(ns, policy):
    refused(ns.file("PUT", "a", b"x", policy=policy), 400)
    refused(ns.get("tools", policy=policy), 400)


def test_only_routes_that_obey_a_policy_take_one(server, ns):
    assert "cannot govern undo" in refused(ns.post("undo", **rules()), 400)
    refused(ns.get("log", **rules()), 400)
    agent = server.namespace("one", server.mint("one", "--agent"))
    refused(agent.get("tools", **rules()), 403)


def test_mcp_takes_a_policy(ns):
    call = {"name": WRITE, "arguments": {"path": "a", "content": "x"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    headers = {"Accept": "application/json, text/event-stream"}
    assert "read-only" in ns.post("mcp", message, headers, **rules(read_only=True)).text
    assert ns.text("a") is None


def test_commands_obey_the_policy(serve):
    ns = filled(serve("--enable", "exec"))

    def run(script, route="exec", **policy):
        return ns.post(route, {"script": script}, **rules(**policy))

    for route in ("exec", "processes"):
        refused(run("true", route, read_only=True), 403)
        refused(run("rm d/a.md", route, deny={"bash": ["rm"]}), 403)
    assert ok(run("cat out/b.md d/a.md", deny={"readFile": ["/d"]}))["stdout"] == "open"
    stopped = ok(run("echo > a.sh", guardrails={"file_names": ["*.md"]}))
    assert stopped["refused"]["kind"] == "permission_denied"
    assert ns.text("a.sh") is None


def test_a_request_only_narrows_the_sandbox(serve):
    def output(ns, script, **sandbox):
        return ok(ns.post("exec", {"script": script}, **rules(sandbox=sandbox)))["stdout"].strip()

    config = 'enable = ["exec"]\n[commands.sandbox]\nmemory_mb = 512\nnetwork = true'
    ns, space = serve(config=config).namespace("one"), "readlink /proc/self/ns/net"
    assert output(ns, "ulimit -v", memory_mb=256) == str(256 << 10)
    assert output(ns, "ulimit -v", memory_mb=1024) == str(512 << 10)
    assert output(ns, space, network=True) == output(ns, space) != output(ns, space, network=False)
    closed = serve("--enable", "exec").namespace("one")
    refused(closed.post("exec", {"script": "true"}, **rules(sandbox={"network": True})), 403)
    bare = serve(config='enable = ["exec"]\n[commands]\nno_sandbox = true').namespace("one")
    refused(bare.post("exec", {"script": "true"}, **rules(sandbox={"network": False})), 422)


def test_the_attachment_note_names_what_the_model_has_not_seen(server):
    attachments = [
        {"name": "Q3.xlsx", "path": "/up/1"},
        {"name": "a.png", "path": "/up/2", "shown_as_image": True},
    ]
    note = server.request("POST", "/v1/attachment-note", json={"attachments": attachments})
    assert ok(note)["text"].endswith(": Q3.xlsx (/up/1)")
