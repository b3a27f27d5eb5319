"""Every operation in /openapi.json against every kind of token, so no route can be left out."""

import re
from dataclasses import dataclass

import pytest

from support.server import ok, refused
from support.users import RIGHTS, mint, zipped

MCP_WRITE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "writeWorkspaceFile", "arguments": {"path": "a", "content": "by mcp"}},
}
# What makes each request valid, so that only the token can be at fault. Others are sent bare.
QUERIES = {
    "stat": {"path": "a"},
    "real-path": {"path": "a"},
    "text": {"path": "a"},
    "glob": {"pattern": "*"},
    "grep": {"pattern": "o"},
    "search": {"query": "two"},
    "diff": {"from": 1, "to": 2},
    "blame": {"path": "a"},
    "highlight": {"path": "a"},
    "markdown": {"path": "a"},
    "table": {"path": "a"},
    "document": {"path": "a"},
}
BODIES = {
    "files": "content",
    "edit": {"path": "a", "edits": [{"find": "two", "replace": "2"}]},
    "rename": {"from": "a", "to": "b"},
    "copy": {"from": "a", "to": "b"},
    "mkdir": {"path": "d"},
    "touch": {"path": "a"},
    "finalize": {"path": "a"},
    "index": {"path": "b", "text": "words"},
    "batch": {"operations": [{"op": "delete", "path": "a"}]},
    "peek": {"operations": [], "read": {"op": "stat", "path": "a"}},
    "revert": {"records": [2]},
    "rewind": {"turn": "t"},
    "restore": {"to": "1"},
    "begin-turn": {"turn": "u"},
    "checkpoint": {"name": "d"},
    "delete-checkpoint": {"name": "c"},
    "fork": {"namespace": "team-copy"},
    "merge": {"from": "team-fork"},
    "prune": {"keep_last": 1},
    "purge": {"path": "a"},
    "describe": {"seq": 1, "message": "why"},
    "exec": {"script": "echo x > a"},
    "processes": {"script": "true"},
    "tools": MCP_WRITE["params"]["arguments"],
    "mcp": MCP_WRITE,
    "approvals": {"approve": True},
    "archive": zipped({"b": "x"}),
    "links": {"path": "a"},
}
# The same outside a namespace, by path.
SCOPED_BODIES = {
    "/v1/tokens": {"scope": "team"},
    "/v1/settings": {"quota.files": 99},
    "/v1/attachment-note": {"attachments": []},
    "/v1/erase": {"scope": "gone/*"},
    "/v1/reopen": {"scope": "gone/*"},
}
# Any other GET needs `read`, and any other change `write`.
RIGHTS_NEEDED = {
    "": "token tokens createToken revokeToken attachmentNote",
    "read": "createLink callTool mcp",
    "read write": "edit batch peek fork merge",
    "history": "undo redo revert restore rewind deleteCheckpoint",
    "destroy": "prune purge describe deleteNamespace erase reopen gc",
    "read write exec": "exec startProcess processes readProcess writeProcess killProcess",
    "approve": "decide",
}
FOR_ADMINS = {"tokens", "createToken", "revokeToken", "updateSettings", "replaceSettings"}
FOR_ADMINS |= {"erase", "reopen", "gc"}
PARAMETERS = {"path": "a", "name": "writeWorkspaceFile"}
PUBLIC = {"/", "/healthz", "/openapi.json", "/assets/{name}"}
# No stored token may call these, which test_private.py checks.
FOR_FOLDERS = {"importFolder", "exportFolder", "track", "save", "status", "untrack"}
NAMESPACE = "/v1/namespaces/{namespace}"


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    name: str

    @property
    def rights(self):
        listed = [rights for rights, names in RIGHTS_NEEDED.items() if self.name in names.split()]
        return set(listed[0].split()) if listed else {"read" if self.method == "GET" else "write"}

    @property
    def route(self):
        """The first word after the namespace, or None outside a namespace."""
        if not self.path.startswith(NAMESPACE):
            return None
        return self.path.removeprefix(NAMESPACE).lstrip("/").partition("/")[0]

    def send(self, server, namespace, token, headers=None):
        """Gives the status and, for an error, the body."""
        values = {**PARAMETERS, "namespace": namespace}
        url = re.sub(r"\{\*?(\w+)\}", lambda name: values.get(name[1], "0"), self.path)
        headers = {"Accept": "application/json, text/event-stream", **(headers or {})}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        body = BODIES.get(self.route, SCOPED_BODIES.get(self.path))
        body = body if self.method in ("PUT", "POST", "PATCH") else None
        if "processes/{id}" in self.path:
            body = None
        options = {"headers": headers, "params": QUERIES.get(self.route)}
        options["content" if isinstance(body, bytes) else "json"] = body
        with server.http.stream(self.method, url, **options) as response:
            is_endless = self.path.endswith("/events") and response.is_success
            text = "" if is_endless else response.read()
            error = text.decode() if response.is_error else None
            return response.status_code, error


def fill(ns):
    ns.write("a", b"one")
    ns.write("a", b"two", turn="t")
    ok(ns.post("checkpoint", {"name": "c"}))
    ns.write("undone", b"x")
    ok(ns.post("undo"))


def state(server):
    names = ok(server.get("/v1/namespaces"))["namespaces"]
    return {name: ok(server.namespace(name).get("log")) for name in names}


@pytest.fixture
def server(serve):
    server = serve("--enable", "exec")
    fill(server.namespace("team"))
    ok(server.namespace("team").post("fork", {"namespace": "team-fork"}))
    server.namespace("team-fork").write("forked", b"x")
    return server


@pytest.fixture
def operations(server):
    paths = ok(server.get("/openapi.json", None))["paths"]
    found = [
        Operation(method.upper(), path, described["operationId"])
        for path in paths
        for method, described in paths[path].items()
    ]
    assert {operation.route for operation in found} >= {*QUERIES, *BODIES, "events", ""}
    return [each for each in found if each.path not in PUBLIC and each.name not in FOR_FOLDERS]


@pytest.fixture
def unchanged(server):
    before = state(server)
    yield
    assert state(server) == before


def other_than(status, operations, server, token):
    """The operations that do not answer with `status`, and what they answer."""
    answers = {operation: operation.send(server, "team", token) for operation in operations}
    return {operation: got for operation, got in answers.items() if got[0] != status}


def test_the_requests_succeed_with_the_right_token(server, operations):
    token = server.mint("*", "--admin")
    team = server.namespace("team")
    failed = {}
    for operation in operations:
        if (got := operation.send(server, "team", token))[0] != 200:
            failed[operation.method, operation.route] = got[0]
        if operation.method != "GET":
            for name in ok(server.get("/v1/namespaces"))["namespaces"]:
                ok(server.namespace(name).request("DELETE", ""))
            fill(team)
            ok(team.post("fork", {"namespace": "team-fork"}))
    # No token, approval or process has the id that is sent.
    assert failed == {
        ("DELETE", None): 404,
        ("POST", "approvals"): 404,
        ("GET", "processes"): 404,
        ("POST", "processes"): 404,
    }


@pytest.mark.usefixtures("unchanged")
def test_without_a_valid_token(server, operations):
    revoked = server.mint("*")
    server.revoke(revoked)
    valid = server.mint("*")
    altered = valid[:-2] + ("1" if valid[-2] == "0" else "0") + valid[-1]
    for token in (None, "nonsense", altered, revoked):
        assert other_than(401, operations, server, token) == {}
    response = server.get("/v1/token", None)
    refused(response, 401, "unauthenticated")
    assert response.headers["WWW-Authenticate"].startswith("Bearer")


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize("scope", [["other"], ["tea"], ["team/*"], ["other", "--agent"]], ids=str)
def test_with_a_token_for_another_namespace(server, operations, scope):
    token = server.mint(*scope)
    inside = [operation for operation in operations if operation.route is not None]
    assert other_than(403, inside, server, token) == {}
    for operation in inside:
        assert operation.send(server, "team", token) == operation.send(server, "absent", token)
    for operation in set(operations) - set(inside):
        if operation.name != "scopeEvents":
            body = SCOPED_BODIES[operation.path] if operation.name == "attachmentNote" else None
            response = server.request(operation.method, operation.path, token, json=body)
            assert response.status_code in (200, 403)
            assert not re.search(r'"team(-fork)?"', response.text)


@pytest.mark.usefixtures("unchanged")
def test_with_an_admins_token_for_another_scope(server):
    token = server.mint("other/*", "--admin")
    for scope in ("team", "*", "other"):
        for path in ("usage", "settings", "tokens", "events"):
            refused(server.get(f"/v1/{path}", token, scope=scope), 403)
        for method in ("PUT", "PATCH"):
            refused(server.request(method, "/v1/settings", token, params={"scope": scope}), 403)
        for path in ("tokens", "erase", "reopen"):
            refused(server.request("POST", f"/v1/{path}", token, json={"scope": scope}), 403)
    refused(server.request("POST", "/v1/gc", token), 403)


@pytest.mark.parametrize("missing", [*RIGHTS, "admin"])
def test_with_each_right_missing(server, operations, missing):
    rights = [right for right in RIGHTS if right != missing]
    token = mint(server, "*", rights=rights, admin=missing != "admin")["token"]
    barred = [each for each in operations if missing in each.rights]
    barred = barred or [each for each in operations if each.name in FOR_ADMINS]
    before = state(server)
    assert other_than(403, barred, server, token) == {}
    assert state(server) == before
    # The call of a tool is one that writes.
    others = [each for each in operations if each not in barred and each.name != "callTool"]
    assert [each for each in others if each.send(server, "team", token)[0] == 403] == []


@pytest.mark.usefixtures("unchanged")
def test_with_a_read_only_token(server, operations):
    token = server.mint("*", "--read-only")
    allowed = [
        each for each in operations if each.rights <= {"read"} and each.name not in FOR_ADMINS
    ]
    reads = [each for each in allowed if each.route != "tools" or each.method == "GET"]
    assert other_than(200, reads, server, token) == {}
    let_in = other_than(403, set(operations) - set(reads), server, token)
    # These two also carry calls that only read, so they refuse the tool and not the request.
    assert {operation.route for operation in let_in} <= {"mcp", "tools"}


def test_with_an_agent_token(server, operations):
    token = server.mint("*", "--agent")
    allowed = [each for each in operations if each.route in ("tools", "manifest", "mcp")]
    others = [each for each in operations if each not in allowed and each.path != "/v1/token"]
    before = state(server)
    assert other_than(403, others, server, token) == {}
    assert state(server) == before
    assert other_than(200, allowed, server, token) == {}


DATE = "Sat, 01 Jan 2000 00:00:00 GMT"
# None of these holds for the requests above, or describes their bodies.
NEVER_IGNORED = {
    "If-Match": '"stale"',
    "If-Unmodified-Since": DATE,
    "Content-Range": "bytes 6-14/15",
    "Content-Encoding": "gzip",
    "Content-MD5": "AAAA",
    "Content-Digest": "sha-256=:AAAA:",
    "Repr-Digest": "sha-256=:AAAA:",
    "Digest": "sha-256=AAAA",
    "X-HTTP-Method-Override": "DELETE",
}
NEVER_IGNORED_BY_A_CHANGE = {
    "If-None-Match": "*",
    "If-Modified-Since": DATE,
    "If-Range": '"stale"',
    "Range": "bytes=6-",
}


def test_every_route_honours_a_header_or_refuses_it(server, operations, unchanged):
    for operation in operations:
        headers = NEVER_IGNORED | ({} if operation.method == "GET" else NEVER_IGNORED_BY_A_CHANGE)
        for name, value in headers.items():
            status, error = operation.send(server, "team", server.token, {name: value})
            is_conditional = operation.route in ("files", "edit", "touch", "finalize")
            if is_conditional and name in ("If-Match", "If-None-Match"):
                assert status == 412, (operation, name)
            else:
                assert status == (415 if name == "Content-Encoding" else 400), (operation, name)
                assert name.lower() in error.lower()
