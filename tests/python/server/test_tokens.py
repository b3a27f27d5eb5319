"""A token's scope, life and name, and the checks on Host and Origin."""

import pytest

from support.server import ok, refused
from support.waiting import eventually


def test_a_prefix_scope(server):
    inside, outside = ["user/42/a", "user/42/b/c"], ["user/4", "user/42", "user/420/a", "zeta"]
    for name in inside + outside:
        server.namespace(name).write("a", b"x")
    token = server.mint("user/42/*")
    for name in inside:
        assert server.namespace(name, token).read("a") == b"x"
    for name in outside:
        refused(server.namespace(name, token).file("GET", "a"), 403, "permission_denied")
    for query in ({}, {"prefix": "user/"}, {"after": "a"}):
        assert ok(server.get("/v1/namespaces", token, **query))["namespaces"] == inside
    assert ok(server.get("/v1/namespaces", token, prefix="zeta"))["namespaces"] == []
    assert ok(server.get("/v1/namespaces", server.mint("user/4")))["namespaces"] == ["user/4"]


def test_a_token_expires(server):
    lasting, brief = (server.mint("*", "--expires", life) for life in ("1h", "1s"))
    eventually(lambda: server.get("/v1/token", brief).status_code == 401)
    assert ok(server.get("/v1/token", lasting))["expires"]


def test_revocation_holds_at_once_on_every_server(serve, server, cairn):
    token, kept = server.mint("one", "--name", "ann", "--read-only"), server.mint("two")
    servers = [server, serve()]
    for each in servers:
        assert ok(each.get("/v1/token", token)) in cairn.json("token", "list")
    server.revoke(token)
    for each in servers:
        refused(each.get("/v1/token", token), 401)
        ok(each.get("/v1/token", kept))
    assert [listed["scope"] for listed in cairn.json("token", "list")] == ["two"]


def test_the_link_belongs_to_its_server(serve, server):
    assert server.printed["link"] == f"{server.url}/#token={server.token}"
    other = serve("--no-link")
    assert not other.printed.get("link") and not other.token
    refused(other.get("/v1/token", server.token), 401)


def test_no_file_holds_a_token(server, cairn, tmp_path):
    tokens = [server.token, server.mint("*"), server.mint("one", "--agent")]
    for token in tokens:
        ns = server.namespace("one", token)
        ok(ns.post("tools/writeWorkspaceFile", {"path": "a", "content": "x"}))
        assert ns.get("tools", access_token=token).is_client_error
    server.stop()
    texts = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    texts.append(cairn.run("--json", "token", "list"))
    assert not [token for token in tokens for text in texts if token[-20:].encode() in text]


def test_a_fork_or_merge_needs_both_namespaces(server):
    mine = server.namespace("my/a", server.mint("my/*"))
    mine.write("a", b"x")
    ok(server.namespace("my/a").post("fork", {"namespace": "theirs"}))
    server.namespace("theirs").write("secret", b"x")
    for name in ("theirs", "absent"):
        for dry_run in (True, False):
            refused(mine.post("fork", {"namespace": name}, dry_run=dry_run), 403)
            refused(mine.post("merge", {"from": name}, dry_run=dry_run), 403)
    assert mine.files() == {"a": b"x"}
    ok(mine.post("fork", {"namespace": "my/b"}))


def test_a_purge_names_only_namespaces_in_scope(server):
    server.namespace("my/a").write("key", b"the same secret")
    for name in ("my/b", "theirs"):
        ok(server.namespace("my/a").post("fork", {"namespace": name}))
    everything = ok(server.namespace("my/a").post("purge", {"path": "key"}, dry_run=True))
    assert everything["namespaces"] == ["my/b", "theirs"]
    response = server.namespace("my/a", server.mint("my/*")).post("purge", {"path": "key"})
    assert ok(response)["namespaces"] == ["my/b"]
    assert "theirs" not in response.text
    assert server.namespace("theirs").read("key") == b"the same secret"


def test_the_name_is_the_default_actor(server):
    ns = server.namespace("one", server.mint("one", "--name", "ann"))
    assert ns.write("a", b"x")["record"]["actor"] == "ann"
    assert ns.write("b", b"x", actor="bob")["record"]["actor"] == "bob"


def test_an_agent_chooses_neither_its_name_nor_its_tools(server):
    agent = server.namespace("one", server.mint("one", "--agent", "--name", "bot"))
    arguments = {"path": "a", "content": "x"}
    for query in ({"actor": "ann"}, {"enable": "delete"}, {"profile": "dawn"}, {"prefix": "p"}):
        refused(agent.post("tools/writeWorkspaceFile", arguments, **query), 403)
    assert server.namespace("one").files() == {}


def test_host_and_origin(serve):
    server = serve("--allow-host", "files.example.com")

    def statuses(**headers):
        paths = ("/v1/token", "/", "/openapi.json")
        return {server.request("GET", path, headers=headers).status_code for path in paths}

    for host in ("localhost", "localhost:1", "127.0.0.1:1", "[::1]:1", "files.example.com"):
        assert statuses(Host=host) == {200}, host
    for host in ("other.example", "localhost.example", "127.0.0.1.example", "x.files.example.com"):
        assert statuses(Host=host) == {403}, host
    assert statuses(Origin=server.url) == {200}
    assert statuses(Host="files.example.com", Origin="https://files.example.com") == {200}
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        assert statuses(Origin=origin) == {403}, origin
    ns = server.namespace("one")
    refused(ns.file("PUT", "a", b"x", headers={"Origin": "https://other.example"}), 403)
    assert ns.files() == {}


@pytest.mark.parametrize(
    "config",
    [
        '[[workspace]]\nnamespace = "team"',
        'mounts = [{ path = "/shared", access = "readwrite", source = "team" }]',
    ],
)
def test_the_tools_reach_no_namespace_outside_the_scope(serve, config):
    server = serve(config=config)
    write = {"path": "/shared/a", "content": "x"}
    outsider = server.namespace("own", server.mint("own"))
    refused(outsider.post("tools/writeWorkspaceFile", write), 403)
    assert server.namespace("team").head() == 0
    ok(server.namespace("own", server.mint("*")).post("tools/writeWorkspaceFile", write))
    assert server.namespace("team").head() == 1
