"""What programs rely on, as text. A line that changes or goes is a break; a new one is not.

UPDATE_SNAPSHOTS=1 renews the files.
"""

import json
import os
import re
import subprocess

from support import REPOSITORY
from support.server import ok

SNAPSHOTS = REPOSITORY / "tests/snapshots"
OPT_IN = "delete,undo,rename,copy,append,history,diff,exec,apply_patch,text_editor,memory"


def check(name, lines):
    file, text = SNAPSHOTS / f"{name}.txt", "".join(f"{line}\n" for line in lines)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(text)
    assert text == file.read_text()


def shape(value, is_names=False):
    """A schema without its prose. A property may itself be called `description`."""
    if isinstance(value, list):
        return [shape(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = (key for key in value if is_names or key not in ("description", "summary"))
    return {key: shape(value[key], key == "properties" and not is_names) for key in kept}


def line(name, value):
    return f"{name} {json.dumps(shape(value), sort_keys=True, separators=(',', ':'))}"


def command_lines(cairn, words=()):
    text = cairn.run(*words, "-h").decode()
    name = " ".join(("cairn", *words))
    yield "cairn" + re.search(r"Usage: \S+(.*)", text)[1]
    own = text.partition("\nGlobal options:")[0] if words else text
    for option in re.findall(r"^  (?:    |-\w, )--[\w-]+(?: <[^>]+>)?|^  -\w <[^>]+>", own, re.M):
        if "--help" not in option:
            yield f"{name} {option.strip()}"
    for command in cairn.commands(*words):
        yield from command_lines(cairn, (*words, command))


def test_the_commands_and_their_options(cairn):
    check("cli", command_lines(cairn))


def test_the_tools_of_each_profile(cairn):
    check(
        "tools",
        (
            line(f"{profile} {tool['name']}", tool["inputSchema"])
            for profile in ("crux", "voltagent", "astro", "dawn", "code", "filesystem")
            for tool in cairn.json("tools", "--profile", profile, "--enable", OPT_IN)
        ),
    )


def test_the_routes(server):
    document = ok(server.get("/openapi.json", token=None))
    routes = [
        line(f"{method.upper()} {path}", {**operation, "responses": operation["responses"]["200"]})
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    schemas = [line(*named) for named in document["components"]["schemas"].items()]
    check("http", routes + schemas)


def test_completions_and_man_pages_come_from_the_definitions(cairn, tmp_path):
    script = tmp_path / "cairn.bash"
    script.write_bytes(cairn.run("completions", "bash"))
    typed = "COMP_WORDS=(cairn undo --dry); COMP_CWORD=2; _cairn cairn --dry undo"
    completing = ["bash", "-c", f'. "$0"; {typed}; echo "${{COMPREPLY[@]}}"', script]
    assert subprocess.check_output(completing) == b"--dry-run\n"

    cairn.run("man", tmp_path / "man1")
    assert "cairn\\-undo(1)" in (tmp_path / "man1/cairn.1").read_text()
    assert "read\\-only" in (tmp_path / "man1/cairn-token-create.1").read_text()
