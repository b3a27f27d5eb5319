"""Generated requests, valid and not, get answers that /openapi.json describes."""

import subprocess
import sys

from support import TIMEOUT
from support.server import ok

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]
# Most requests go to things that exist, so that they get past "not found".
CONFIG = """
[dictionaries]
namespaces.values = ["one"]
paths.values = ["a.md", "d", "d/b.bin"]

[parameters]
"path.namespace" = { dictionary = "namespaces", probability = 0.9 }
"path.path" = { dictionary = "paths", probability = 0.6 }
"query.path" = { dictionary = "paths", probability = 0.6 }
"""


def test_every_json_body_and_event_has_a_named_schema(server):
    document = ok(server.get("/openapi.json", None))
    operations = [each for methods in document["paths"].values() for each in methods.values()]
    assert len({operation["operationId"] for operation in operations}) == len(operations)
    names = {f"#/components/schemas/{name}" for name in document["components"]["schemas"]}
    assert "#/components/schemas/Policy" in names
    for operation in operations:
        answer = operation["responses"]["200"]
        bodies = [answer["content"], operation.get("requestBody", {}).get("content", {})]
        schemas = [
            body["application/json"]["schema"] for body in bodies if "application/json" in body
        ]
        if "text/event-stream" in answer["content"]:
            schemas += answer["x-events"].values()
        assert all(schema.get("$ref") in names for schema in schemas), operation["operationId"]


def test_schemathesis_finds_nothing(serve, cairn, tmp_path):
    server = serve("--quiet")
    ns = server.namespace("one")
    ns.write("a.md", b"one\ntwo\n", actor="ann", turn="t1")
    ns.write("a.md", b"one\n2\n")
    ns.write("d/b.bin", b"\0\xff")
    ok(ns.post("checkpoint", {"name": "c"}))
    ok(ns.post("finalize", {"path": "a.md"}))
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    options = {
        "--header": f"Authorization: Bearer {server.token}",
        "--checks": ",".join(CHECKS),
        "--exclude-path-regex": "/(events|mcp)$",
        "--phases": "coverage,fuzzing",
        "--seed": "1",
        "--max-time": "45",
        "--request-timeout": TIMEOUT,
        "--max-redirects": "0",
        "--generation-database": "none",
        "--suppress-health-check": "all",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += [f"{name}={value}" for name, value in options.items()]
    done = subprocess.run(command, cwd=tmp_path, timeout=2 * TIMEOUT, check=False)
    assert done.returncode == 0
    cairn.run("verify")
