"""Describes a store's history, and compares it with what a fixture recorded."""

import hashlib
import json
import subprocess
from contextlib import closing, contextmanager

from support.server import Server, ok

EDIT = {"path": "notes.txt", "edits": [{"find": "third", "replace": "3rd"}]}
KEYED_EDIT = ("main/edit", EDIT, "frozen-key")


def unpack(archive, directory):
    # Python's tarfile would round the times by which the index is recognised.
    subprocess.check_call(["tar", "-xf", archive, "-C", directory])


@contextmanager
def serving(cairn, token, *args):
    """Starts a server, and gives a function that sends it a request. A body makes it a POST."""
    with closing(Server(cairn, cairn.scratch / "serve.log", ["--no-link", *args])) as server:

        def send(route, body=None, key=None):
            method = "GET" if body is None else "POST"
            headers = {"Content-Type": "application/json"}
            headers |= {"Idempotency-Key": key} if key else {}
            content = None if body is None else json.dumps(body)
            return ok(
                server.request(method, f"/v1/namespaces/{route}", token, headers, content=content)
            )

        yield send
        server.stop()


def describe(content):
    if len(content) < 200 and content.isascii():
        return content.decode()
    return {"sha256": hashlib.sha256(content).hexdigest()}


def history(cairn, namespace, ls_flags):
    """Each record, oldest first, with how the listing after it differs from the one before."""
    steps, before = [], {}
    for record in reversed(cairn.json("--ns", namespace, "log")):
        at = ("--ns", namespace, "--at", record["seq"])
        after = {entry["path"]: entry for entry in cairn.json("ls", "-R", *ls_flags, *at)}
        changed = [dict(entry) for path, entry in after.items() if entry != before.get(path)]
        for entry in changed:
            if entry["kind"] == "file":
                entry["content"] = describe(cairn.run("cat", entry["path"], *at))
        steps.append({"record": record, "changed": changed, "gone": sorted(before.keys() - after)})
        before = after
    return steps


def observe(cairn, ls_flags=()):
    namespaces = [
        {
            "name": name,
            "checkpoints": cairn.json("--ns", name, "checkpoints"),
            "history": history(cairn, name, ls_flags),
        }
        for name in cairn.json("namespace", "list")
    ]
    return {"namespaces": namespaces, "tokens": cairn.json("token", "list")}


def assert_holds(found, frozen, where=""):
    """They are equal, but for fields that the output has gained since the freeze."""
    if isinstance(frozen, dict):
        assert isinstance(found, dict) and frozen.keys() <= found.keys(), where
        for key, value in frozen.items():
            assert_holds(found[key], value, f"{where}/{key}")
    elif isinstance(frozen, list):
        assert isinstance(found, list) and len(found) == len(frozen), where
        for index, value in enumerate(frozen):
            assert_holds(found[index], value, f"{where}/{index}")
    else:
        assert found == frozen, where


def assert_sound(cairn):
    report = cairn.json("verify")
    assert (report["flaws"], report["damage"]) == ([], [])
