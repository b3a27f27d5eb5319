"""Tokens that an application makes over HTTP, their links, and the audit log."""

import json
import time
import zipfile
from io import BytesIO

import pytest

from support.server import answer, ok, refused
from support.users import mint, post
from support.waiting import eventually


def test_a_token_is_never_wider_or_longer_lived_than_its_maker(server):
    flags = ("--admin", "--expires", "1h", "--rights", "read,write")
    admin = server.mint("org/*", *flags)
    made = mint(server, "org/ann/*", admin, name="ann")
    assert made["rights"] == ["read", "write"]
    assert made["expires"] == ok(server.get("/v1/token", admin))["expires"]
    server.namespace("org/ann/a", made["token"]).write("a", b"x")
    wider = [{"scope": "*"}, {"scope": "org"}, {"rights": ["destroy"]}, {"expires": "2h"}]
    for fields in wider:
        refused(post(server, "tokens", {"scope": "org/a", **fields}, admin), 403)
    wrong = [{"rights": []}, {"expires": "soon"}, {"expires": 0}, {"bound": True}, {"scope": "o*"}]
    for fields in [*wrong, {"read_only": True, "rights": ["write"]}]:
        refused(post(server, "tokens", {"scope": "org/a", **fields}, admin), 400)
    refused(post(server, "tokens", {"scope": "org/ann/a"}, made["token"]), 403)


def test_an_admin_lists_and_revokes_only_in_its_scope(server):
    admin, outside = server.mint("org/*", "--admin"), mint(server, "other")
    deputy = mint(server, "org/a/*", admin, admin=True)
    user, kept = mint(server, "org/a/x", deputy["token"]), mint(server, "org/b", admin)
    listed = ok(server.get("/v1/tokens", admin, scope="org/a/*"))["tokens"]
    assert {token["id"] for token in listed} == {deputy["id"], user["id"]}
    refused(server.request("DELETE", f"/v1/tokens/{outside['id']}", admin), 404)
    ok(server.request("DELETE", f"/v1/tokens/{deputy['id']}", admin))
    statuses = [server.get("/v1/token", it["token"]).status_code for it in (deputy, user, kept)]
    assert statuses == [401, 401, 200]


def test_revoking_tells_nothing_of_a_digest_beyond_the_id(server):
    admin = mint(server, "one", admin=True, rights=["write"])["token"]
    path = f"/v1/tokens/{mint(server, 'one')['id']}"
    refused(server.request("DELETE", path, admin), 403)
    for digit in "0123456789abcdef":
        refused(server.request("DELETE", path + digit, admin), 404)


def test_a_body_that_arrives_after_its_token_has_ended_is_refused(server):
    token, body = mint(server, "one")["token"], b'{"path": "late"}'
    headers = (f"Content-Length: {len(body)}", "Expect: 100-continue")
    with server.namespace("one", token).begin("POST", "mkdir", *headers) as connection:
        assert connection.recv(1024).startswith(b"HTTP/1.1 100")
        server.revoke(token)
        # At least as long as the server trusts a token that it has checked.
        time.sleep(0.3)
        connection.sendall(body)
        refused(answer(connection), 401)
    assert server.namespace("one").head() == 0


def test_expired_tokens_go_as_new_ones_are_made(server, cairn):
    admin = server.mint("*", "--admin")
    brief = mint(server, "a", admin, expires=1)
    eventually(lambda: server.get("/v1/token", brief["token"]).status_code == 401)
    mint(server, "b", admin, expires="15m")
    assert [token["scope"] for token in cairn.json("token", "list")] == ["*", "b"]


def test_a_bound_token_and_those_it_makes_act_under_one_name(server):
    token = mint(server, "one", name="ann", bound=True, admin=True)["token"]
    ns = server.namespace("one", token)
    assert ns.write("a", b"x")["record"]["actor"] == "ann"
    refused(ns.file("PUT", "b", b"x", actor="bob"), 403)
    refused(post(server, "tokens", {"scope": "one", "name": "ann"}, token), 403)
    refused(post(server, "tokens", {"scope": "one", "name": "bob", "bound": True}, token), 403)
    mint(server, "one", token, name="ann", bound=True)


def test_tools_follow_the_rights(serve):
    server = serve("--enable", "undo,exec")

    def tools(*rights):
        ns = server.namespace("one", mint(server, "one", rights=rights, agent=True)["token"])
        return {tool["name"] for tool in ok(ns.get("tools"))["tools"]}

    writing = tools("read", "write")
    assert "writeWorkspaceFile" in writing - tools("read", "history", "exec")
    assert tools("read", "write", "history") - writing == {"undoWorkspaceFile"}
    assert "executeWorkspaceCommand" in tools("read", "write", "exec") - writing


def test_a_token_that_only_writes_sees_no_content(server):
    server.namespace("one").write("a", b"secret\n")
    ns = server.namespace("one", mint(server, "one", rights=["write"])["token"])
    refused(ns.file("PUT", "a", b"x", dry_run=True, diff=True), 403)
    ns.write("b", b"x")


def test_a_token_that_only_writes_gets_no_diff_in_a_question(server):
    server.namespace("one").write("a", b"secret\n")
    ns = server.namespace("one", mint(server, "one", rights=["write"])["token"])
    policy = json.dumps({"defaults": {"needs_approval": True}})
    assert "`read`" in refused(ns.file("PUT", "a", b"x", policy=policy), 403)
    assert "`read`" in refused(ns.file("DELETE", "a", policy=policy), 403)


def test_a_link_reads_one_thing_until_it_or_its_token_ends(serve, server):
    made, name = mint(server, "user/é/*", expires="1h"), "d/a b+%é#.png"
    ns, other = server.namespace("user/é/1", made["token"]), serve()
    ns.write(name, b"image")
    ns.write("d/b", b"other")
    url = ok(ns.post("links", {"path": name}))["url"]
    pinned = ok(ns.post("links", {"path": "d", "format": "zip", "at": 1, "expires": "2h"}))
    assert pinned["expires"] == made["expires"]
    assert made["token"] not in url

    def get(url, method="GET", **options):
        return other.request(method, url, None, **options)

    assert (get(url).content, get(url).headers["Content-Type"]) == (b"image", "image/png")
    assert get(url, headers={"Range": "bytes=1-2"}).content == b"ma"
    assert zipfile.ZipFile(BytesIO(get(pinned["url"]).content)).namelist() == [name[2:]]
    query = url.partition("?")[2]
    token_id, expires, mac = query.split(".")
    for altered in (
        f"{ns.root}/files/d/b?{query}",
        f"{ns.root}/archive?{query}",
        f"{ns.root}/log?{query}",
        url.replace("%2F1/", "%2F2/"),
        url.replace("?", "?at=1&"),
        url.replace(query, f"{token_id}.{int(expires) + 1}.{mac}"),
    ):
        refused(get(altered), 401)
    refused(get(url, "DELETE"), 401)
    refused(ns.post("links", {"path": "d"}), 409, "is_a_directory")
    refused(ns.post("links", {"path": name, "expires": "8d"}), 400)
    brief = ok(ns.post("links", {"path": name, "expires": 1}))["url"]
    eventually(lambda: get(brief).status_code == 401)
    server.revoke(made["token"])
    refused(get(url), 401)


def test_only_named_origins_may_call(serve, cairn):
    server = serve("--allow-origin", "HTTPS://App.example.com:443/")
    asking = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "range"}
    for origin, allowed in (("https://app.example.com", True), ("http://app.example.com", False)):
        for method, status in (("OPTIONS", 200), ("GET", 401)):
            answer = server.request(method, "/v1/token", None, {"Origin": origin, **asking})
            assert answer.status_code == (status if allowed else 403)
            assert answer.headers.get("Access-Control-Allow-Origin") == (
                (allowed and origin) or None
            )
    for wrong in ("*", "app.example.com", "https://*.example.com", "https://a.example/path"):
        cairn.run("serve", "--allow-origin", wrong, status=2)


def test_the_audit_log_tells_a_dry_run_from_an_erasure(serve, tmp_path):
    log = tmp_path / "audit.log"
    server = serve("--audit-log", log)
    for query in ({"dry_run": "true"}, {}):
        ok(post(server, "erase", {"scope": "user/42/*"}, **query))
    server.stop()
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert [line["dry_run"] for line in lines if line["operation"] == "erase"] == [True, False]


@pytest.mark.anyio
async def test_the_audit_log_names_paths_and_never_contents(serve, tmp_path):
    log = tmp_path / "audit.log"
    server = serve("--audit-log", log)
    made = mint(server, "one", name="ann", rights=["read", "write"])
    ns = server.namespace("one", made["token"])
    ns.write("a", b"SECRET", message="SECRET")
    ns.read("a")
    ok(ns.post("edit", {"path": "a", "edits": [{"find": "SECRET", "replace": "SECRET!"}]}))
    ok(ns.post("rename", {"from": "a", "to": "b"}))
    ok(ns.get("grep", pattern="SECRET", path="b"))
    refused(server.namespace("two", made["token"]).file("GET", "c"), 403)
    server.request("GET", ok(ns.post("links", {"path": "b"}))["url"], None)
    async with ns.mcp() as client:
        await client.call_tool("writeWorkspaceFile", {"path": "d", "content": "SECRET"})
        await client.call_tool("readWorkspaceFile", {"path": "absent"})
    server.stop()
    assert "SECRET" not in log.read_text()
    assert made["token"] not in log.read_text()
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    keys = ("operation", "namespace", "paths", "changed", "error", "link")
    own = [line for line in lines if line["token"] == made["id"] and line["paths"]]
    assert {line["token_name"] for line in own} == {"ann"}
    assert sorted(tuple(line[key] for key in keys) for line in own) == [
        ("createLink", "one", ["/b"], [], None, False),
        ("edit", "one", ["/a"], ["/a"], None, False),
        ("grep", "one", ["/b"], [], None, False),
        ("mcp", "one", ["/absent"], [], "not_found", False),
        ("mcp", "one", ["/d"], ["/d"], None, False),
        ("read", "one", ["/a"], [], None, False),
        ("read", "one", ["/b"], [], None, True),
        ("read", "two", ["/c"], [], "permission_denied", False),
        ("rename", "one", ["/a", "/b"], ["/a", "/b"], None, False),
        ("write", "one", ["/a"], ["/a"], None, False),
    ]
