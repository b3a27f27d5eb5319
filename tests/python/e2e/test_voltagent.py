"""The `voltagent` profile through the official MCP client, and beside VoltAgent's own toolkit."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support import REPOSITORY, TIMEOUT
from support.cairn import call, say

pytestmark = pytest.mark.anyio

HERE = Path(__file__).parent
PROFILE = ("--profile", "voltagent")
EXTRA_ARGUMENTS = {
    "ls": ["cursor"],
    "glob": ["cursor"],
    "grep": ["cursor"],
    "read_file": ["part", "encoding"],
    "edit_file": ["encoding"],
}


async def test_an_agent_renames_a_class_across_a_package(cairn, stdlib, tmp_path):
    package = stdlib / "json"
    old, new = "JSONDecodeError", "JSONSyntaxError"
    sources = {path.name: path.read_text() for path in package.glob("*.py")}
    cairn.run("import", package)

    async with cairn.client(*PROFILE) as client:
        assert "  - decoder.py" in (await say(client, "list_tree")).splitlines()
        found = await say(client, "grep", pattern=rf"\b{old}\b", glob="**/*.py")
        paths = re.findall(r"^(/.*):$", found, re.MULTILINE)
        assert paths == sorted(f"/{name}" for name, text in sources.items() if old in text)

        for path in paths:
            rows, offset = [], 0
            while offset is not None:
                page = await call(client, "read_file", file_path=path, offset=offset, limit=100)
                rows += [row.split("\t", 1)[1] for row in page["content"].split("\n")]
                offset = page.get("next_offset")
            assert rows == sources[path[1:]].splitlines()

            edit = {"file_path": path, "old_string": old, "new_string": new}
            refused = await client.call_tool("edit_file", edit)
            assert refused.is_error
            assert refused.structured_content["error"]["kind"] == "ambiguous_match"
            count = sources[path[1:]].count(old)
            done = await say(client, "edit_file", **edit, replace_all=True)
            assert done == f"Successfully replaced {count} occurrence(s) in '{path}'"

        assert await say(client, "grep", pattern=old) == f"No matches found for pattern '{old}'"
        await say(client, "write_file", file_path="/notes/done.md", content="Renamed.\n")
        await say(client, "delete_file", file_path="/tool.py")

    cairn.run("undo")
    cairn.run("export", tmp_path / "out")
    exported = {path.name: path.read_text() for path in (tmp_path / "out").glob("*.py")}
    assert exported == {name: text.replace(old, new) for name, text in sources.items()}
    assert (tmp_path / "out/notes/done.md").read_text() == "Renamed.\n"


def same(tool, **arguments):
    return tool, arguments, None, None


def differs(topic, ours, tool, **arguments):
    """A call that Cairn answers with `ours`, as docs/reference/profiles.md says under `topic`.

    In `ours`, {theirs} stands for VoltAgent's answer.
    """
    return tool, arguments, topic, ours


def write(path, content, **options):
    return same("write_file", file_path=path, content=content, **options)


def edit(old, new, path="/src/a.ts"):
    return {"file_path": path, "old_string": old, "new_string": new}


MISSING = "No file or directory found at '/typo'"
SCRIPT = [
    same("ls"),
    same("list_tree"),
    write("/src/a.ts", "let a = 1;\n\n\tlet b = a;"),
    write("/src/lib/b.js", "let c;"),
    write("/top.ts", "let top;"),
    write("/.env", "KEY=1"),
    write("/empty", ""),
    write("/blank", " \n"),
    write("/long", "first\n" + "x" * 25_000 + "\nlast"),
    write("/top.ts", "again"),
    write("/top.ts", "let again;", overwrite=True),
    write("/src", "a directory", overwrite=True),
    same("ls"),
    same("ls", path="/src/"),
    same("list_tree"),
    same("list_files", path="/src", max_depth="1"),
    same("list_tree", path="/top.ts"),
    same("stat", path="/top.ts"),
    same("stat", path="/typo"),
    *(same("read_file", file_path=p) for p in ["/src/a.ts", "/empty", "/blank", "/long"]),
    *(same("read_file", file_path=p) for p in ["/src", "/typo"]),
    same("read_file", file_path="/src/a.ts", offset="1", limit=2),
    same("read_file", file_path="/src/a.ts", offset=3),
    same("glob", pattern="*.ts"),
    same("glob", pattern="**/*.{js,jsx}"),
    same("glob", pattern="*.ts", path="/src"),
    same("glob", pattern="*env"),
    same("glob", pattern="*.py"),
    same("grep", pattern=r"let \w+", glob=None),
    same("grep", pattern="let", glob="*.ts"),
    same("grep", pattern="let", path="/src", glob="**/*.js"),
    same("grep", pattern="LET"),
    same("edit_file", **edit("= 1", "= $& 2")),
    same("edit_file", **edit("let", "const"), replace_all=True),
    same("edit_file", **edit("zzz", "y")),
    same("edit_file", **edit("a", "b", "/typo")),
    same("edit_file", **edit("a", "b", "/src")),
    same("read_file", file_path="/src/a.ts"),
    *(same("mkdir", path=p) for p in ["/out", "/out/deep", "/out/deep", "/top.ts", "/"]),
    same("mkdir", path="/no/parent", recursive=False),
    same("mkdir", path="/out/flat", recursive=False),
    same("list_tree", path="/out/deep"),
    *(same("rmdir", path=p) for p in ["/", "/typo", "/top.ts", "/out", "/out/flat"]),
    same("rmdir", path="/out", recursive=True),
    *(same("delete_file", file_path=p) for p in ["/typo", "/src", "/blank"]),
    same("delete_file", file_path="/src/lib", recursive=True),
    same("list_tree"),
    differs(
        "Pages",
        "{theirs}\n[Lines 1 to 1 of 3. The file goes on: read again with offset 1.]",
        "read_file",
        file_path="/src/a.ts",
        limit=1,
    ),
    differs("Hints", "{theirs}\nIt is on lines 1 and 3.", "edit_file", **edit("const", "var")),
    differs(
        "Hints",
        "{theirs}\nThe nearest is line 3: '\\tconst b = a;'; "
        "read the file again and copy the text exactly.",
        "edit_file",
        **edit("const b = z;", "y"),
    ),
    differs("Hints", "{theirs}; did you mean '/top.ts'?", "read_file", file_path="/TOP.ts"),
    differs("Missing paths", MISSING, "ls", path="/typo"),
    differs("Missing paths", MISSING, "list_tree", path="/typo"),
    differs("Missing paths", MISSING, "glob", pattern="*", path="/typo"),
    differs("Missing paths", MISSING, "grep", pattern="a", path="/typo"),
    differs("A file as `path`", "/.env:\n  1: KEY=1", "grep", pattern="KEY", path="/.env"),
    differs("A file as `path`", "/.env (5 bytes)", "ls", path="/.env"),
    differs("Regexes", "/.env:\n  1: KEY=1", "grep", pattern="(K+)+EY"),
    differs(
        "Regexes",
        r"Invalid regex pattern: unclosed group; for literal text, use 'f\('",
        "grep",
        pattern="f(",
    ),
    differs("Long matches", f"/long:\n  2: {'x' * 400} [line clipped]", "grep", pattern="^x"),
    write("/t/a", "é\r\n"),
    write("/t/B", "\0"),
    differs("Lines", "     1\té\n['/t/a' has CRLF line endings.]", "read_file", file_path="/t/a"),
    differs("Order", "/t/\n  - B\n  - a", "list_tree", path="/t"),
    differs(
        "Binary files",
        "System reminder: '/t/B' is a binary file: 1 bytes, application/octet-stream, hash HASH",
        "read_file",
        file_path="/t/B",
    ),
    same("delete_file", file_path="/t/B"),
    differs("Sizes", "/t/a (4 bytes)", "ls", path="/t"),
    differs("Paths", "     1\tKEY=1", "read_file", file_path="/src/../.env"),
    same("delete_file", file_path="/t/a"),
    differs("Directories", "Directory '/t/' not found.", "rmdir", path="/t"),
    same("mkdir", path="/p/q"),
    differs("Parents", "Successfully removed directory '/p/'", "rmdir", path="/p", recursive=True),
    differs(
        "Refusals",
        "Parent directory '/no/' does not exist. Use create_parent_dirs=true to create it.",
        "write_file",
        file_path="/no/f",
        content="",
        create_parent_dirs=False,
    ),
    differs(
        "Refusals",
        "the argument 'old_string' must be a string that is not empty, not '\"\"'",
        "edit_file",
        **edit("", "-"),
        replace_all=True,
    ),
    differs(
        "Refusals",
        "Error: the root cannot be deleted; name what to delete inside it",
        "delete_file",
        file_path="/",
        recursive=True,
    ),
]


def steady(text):
    text = re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", "TIME", text)
    return re.sub(r"\b[0-9a-f]{64}\b", "HASH", text)


@pytest.fixture(scope="module")
def reference():
    if not (HERE / "voltagent/node_modules").is_dir():
        pytest.fail("run `npm ci` in tests/python/e2e/voltagent")
    calls = json.dumps([step[:2] for step in SCRIPT])
    command = ["node", HERE / "voltagent/reference.js"]
    done = subprocess.run(
        command, input=calls, capture_output=True, text=True, timeout=TIMEOUT, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


async def test_answers_are_voltagents_except_where_they_differ_on_purpose(cairn, reference):
    async with cairn.client(*PROFILE) as client:
        schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        results = [await client.call_tool(*step[:2]) for step in SCRIPT]

    assert reference["parameters"].keys() == {step[0] for step in SCRIPT}
    for tool, theirs in reference["parameters"].items():
        ours = {name: name in schemas[tool]["required"] for name in schemas[tool]["properties"]}
        extra = dict.fromkeys(EXTRA_ARGUMENTS.get(tool, []), False)
        assert ours == theirs | extra

    surprises = []
    for step, result, theirs in zip(SCRIPT, results, reference["answers"], strict=True):
        tool, arguments, topic, expected = step
        ours, theirs = steady(result.content[0].text), steady(theirs)
        expected = expected.replace("{theirs}", theirs) if topic else theirs
        if ours != expected or (topic and ours == theirs):
            surprises.append(f"{tool} {arguments}\n  ours: {ours!r}\n  theirs: {theirs!r}")
    assert not surprises, "\n".join(surprises)


def test_each_deliberate_difference_is_documented():
    manual = (REPOSITORY / "docs/reference/profiles.md").read_text()
    section = manual.split("## VoltAgent\n")[1].split("\n## ")[0]
    for topic in {step[2] for step in SCRIPT} - {None}:
        assert f"| {topic} |" in section
