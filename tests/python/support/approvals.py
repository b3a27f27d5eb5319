"""Tool calls that wait for a person, and the person's answers."""

import json

from support.server import ok
from support.waiting import eventually

CONFIG = 'require_approval = ["writeWorkspaceFile"]'
WRITE = {"path": "/a.md", "content": "proposed\n"}


def ask(agent, **arguments):
    """Starts a call that needs approval, and gives its connection."""
    body = json.dumps({**WRITE, **arguments}).encode()
    headers = ("Content-Type: application/json", f"Content-Length: {len(body)}")
    connection = agent.begin("POST", "tools/writeWorkspaceFile", *headers)
    connection.sendall(body)
    return connection


def waiting(ns):
    return ok(ns.get("approvals"))["approvals"]


def question(ns):
    [approval] = eventually(lambda: waiting(ns))
    return approval


def decide(ns, approval, approve):
    return ns.post(f"approvals/{approval['id']}", {"approve": approve})
