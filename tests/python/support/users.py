"""What an application with many users sends, and what an erasure must not leave."""

import io
import zipfile
from contextlib import contextmanager

from support.server import bearer, ok, parse_events

RIGHTS = ["read", "write", "history", "destroy", "exec", "approve"]


def post(server, path, body=None, token=..., **query):
    return server.request("POST", f"/v1/{path}", token, json=body or {}, params=query)


def mint(server, scope, token=..., **fields):
    return ok(post(server, "tokens", {"scope": scope, **fields}, token))


def configure(server, scope, settings, token=..., method="PATCH"):
    return server.request(method, "/v1/settings", token, json=settings, params={"scope": scope})


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def upload(ns, archive, headers=None, **query):
    return ns.request("PUT", "archive", content=archive, headers=headers, params=query)


@contextmanager
def scope_events(server, token):
    """Gives the events that follow `ready`, each as its name and its namespace."""
    with server.http.stream("GET", "/v1/events", headers=bearer(token)) as response:
        assert response.status_code == 200, response.read()
        events = parse_events(response.iter_lines())
        assert next(events)["event"] == "ready"
        yield ((event["event"], event["data"].get("namespace")) for event in events)
