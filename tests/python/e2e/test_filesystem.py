"""The `filesystem` profile beside the MCP filesystem server that it stands in for."""

import json
import re
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ListRootsResult, Root

from support import TIMEOUT
from support.cairn import refusal, say, tree

pytestmark = pytest.mark.anyio

ORIGINAL = Path(__file__).parent / "filesystem/node_modules/.bin/mcp-server-filesystem"
FILES = {
    "notes.md": b"one\ntwo\nthree",
    "Zebra.txt": b"z" * 1536,
    "_first": b"",
    "crlf.txt": b"a\r\nb\r\n",
    "code.py": b"def f():\n    if a:\n        b()\n" + b"".join(b"# %d\n" % n for n in range(20)),
    "docs/a b.md": "é ``` €\n".encode(),
    "docs/deep/c.md": b"c\n",
    ".gitignore": b".env\nnode_modules\n",
    ".env": b"KEY=1\n",
    "node_modules/p/readme.md": b"p\n",
    "pic.png": b"\x89PNG\r\n\x1a\n\0",
    "song.mp3": b"ID3\0",
    "data.bin": b"\0\1\2",
}


def edit(path, *pairs, **others):
    edits = [{"oldText": old, "newText": new} for old, new in pairs]
    return "edit_file", {"path": path, "edits": edits, **others}


# `@` stands for the folder.
SCRIPT = [
    ("list_allowed_directories", {}),
    *(
        ("list_directory", {"path": path})
        for path in ("@", "docs", "@/empty", "@/none", "@/notes.md")
    ),
    *(("list_directory_with_sizes", {"path": path}) for path in ("@", "@/empty")),
    ("list_directory_with_sizes", {"path": "@", "sortBy": "size"}),
    *(("directory_tree", {"path": path}) for path in ("@", "@/empty")),
    ("directory_tree", {"path": "@", "excludePatterns": ["deep", "*.md", "node_modules"]}),
    *(
        ("search_files", {"path": "@", "pattern": glob})
        for glob in ("*.md", "**/*.md", "**/d*", "x")
    ),
    ("search_files", {"path": "@", "pattern": "**/*.{md,py}", "excludePatterns": ["**/deep"]}),
    *(
        ("read_text_file", {"path": f"@/{name}"})
        for name in (".env", "crlf.txt", "_first", "none", "link")
    ),
    ("read_file", {"path": "@/docs/../node_modules/p/readme.md"}),
    *(
        ("read_text_file", {"path": "@/notes.md", end: n})
        for end in ("head", "tail")
        for n in (0, 2, 9)
    ),
    ("read_text_file", {"path": "@/notes.md", "head": 1, "tail": 1}),
    ("read_text_file", {"path": "@/../outside"}),
    ("read_multiple_files", {"paths": ["@/notes.md", "@/none", "docs/a b.md", "@/../outside"]}),
    *(("read_media_file", {"path": f"@/{name}"}) for name in ("pic.png", "song.mp3", "data.bin")),
    *(("get_file_info", {"path": path}) for path in ("@/notes.md", "@/docs", "@/none")),
    ("write_file", {"path": "@/new.txt", "content": "new\n"}),
    ("write_file", {"path": "@/.env", "content": "KEY=2\n"}),
    edit("@/code.py", ("b()", "c()"), ("# 18\n", "$& $1\n"), dryRun=True),
    edit("@/code.py", ("if a:\n  b()", "if a:\n      b()\n  c()"), ("# 18\n", "")),
    edit("@/notes.md", ("three", "3")),
    edit("@/docs/a b.md", ("é ``` €\n", "")),
    *(("create_directory", {"path": path}) for path in ("@/made", "@/docs")),
    ("move_file", {"source": "@/docs", "destination": "@/made/docs"}),
    ("move_file", {"source": "new.txt", "destination": "@/made/new.txt"}),
    ("directory_tree", {"path": "@/made"}),
]


def fill(folder):
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / "empty").mkdir()
    (folder / "link").symlink_to("notes.md")
    (folder.parent / "outside").write_text("private")
    return folder


def serving(cairn, *folders, **options):
    where = [word for folder in folders for word in ("--folder", str(folder))]
    return cairn.client("--profile", "filesystem", *where, **options)


async def play(client, folder):
    """Each answer, without the folder's own place and without dates."""

    def placed(value):
        if isinstance(value, list):
            return [placed(item) for item in value]
        return value.replace("@", str(folder)) if isinstance(value, str) else value

    answers = []
    for tool, arguments in SCRIPT:
        result = await client.call_tool(
            tool, {name: placed(value) for name, value in arguments.items()}
        )
        answer = result.model_dump_json(include={"content", "structured_content", "is_error"})
        answer = re.sub(r"(created|modified|accessed): [^\\]+", r"\1", answer)
        answers.append(json.loads(answer.replace(str(folder.parent), "")))
    return answers


def surface(tools):
    return {
        tool.name: (
            tool.input_schema.get("required", []),
            set(tool.input_schema["properties"]) - {"offset", "encoding"},
        )
        for tool in tools.tools
    }


async def test_one_script_gives_the_same_answers_and_files_and_can_be_undone(cairn, tmp_path):
    if not ORIGINAL.exists():
        pytest.fail("run `npm ci` in tests/python/e2e/filesystem")
    ours, theirs = fill(tmp_path / "ours/files"), fill(tmp_path / "theirs/files")
    before = tree(ours)
    original = StdioServerParameters(command=str(ORIGINAL), args=[str(theirs)])
    async with Client(original, mode="legacy", read_timeout_seconds=TIMEOUT) as client:
        expected, tools = await play(client, theirs), await client.list_tools()
    async with serving(cairn, ours, mode="legacy") as client:
        assert surface(await client.list_tools()) == surface(tools)
        for step, answer, wanted in zip(SCRIPT, await play(client, ours), expected, strict=True):
            assert answer == wanted, step
    assert tree(ours) == tree(theirs) != before

    (tracked,) = cairn.json("track", "--list")
    cairn.run("--namespace", tracked["namespace"], "revert", "--of-actor", "e2e")
    assert tree(ours) == before


async def test_where_the_original_loses_data_or_gives_too_much(cairn, tmp_path):
    folder = fill(tmp_path / "files")
    (folder / "escape").symlink_to(tmp_path / "outside")
    (folder / "long.txt").write_text("€uro\n" * 20_000)
    (folder / "crlf.txt").chmod(0o600)
    before = tree(folder)
    async with serving(cairn, folder) as client:
        for (tool, arguments), words in [
            (("move_file", {"source": "notes.md", "destination": "code.py"}), "already exists"),
            (("write_file", {"path": "no/a", "content": ""}), "Parent directory does not exist"),
            (("write_file", {"path": "escape", "content": ""}), "Access denied - symlink target"),
            (("write_file", {"path": "node_modules/a", "content": ""}), "never saved"),
            (("read_text_file", {"path": "data.bin"}), "binary"),
            (edit("notes.md", ("t", "T")), "occurs 2 times"),
            (edit("notes.md", ("", "T")), "not empty"),
            (
                edit("notes.md", ("one", "1"), ("four", "4")),
                "Could not find exact match for edit:\nfour",
            ),
            (edit("data.bin", ("\1", "")), "binary"),
        ]:
            assert words in await refusal(client, tool, **arguments)
        assert tree(folder) == before

        tool, arguments = edit("crlf.txt", ("a\nb", "a\nc"))
        assert "line endings" in await say(client, tool, **arguments)
        assert (folder / "crlf.txt").read_bytes() == b"a\r\nc\r\n"
        assert (folder / "crlf.txt").stat().st_mode & 0o777 == 0o600
        await say(client, "create_directory", path="a/b/c")
        assert (folder / "a/b/c").is_dir()
        assert await say(client, "read_text_file", path="long.txt", tail=2) == "€uro\n€uro"

        text, offset = "", 0
        while offset is not None:
            page = await say(client, "read_text_file", path="long.txt", offset=offset)
            note = re.search(r"\n\[Bytes .* offset (\d+)\.\]$", page)
            assert len(page.encode()) <= 24_000
            text, offset = text + page[: note.start() if note else None], note and int(note[1])
        assert text == "€uro\n" * 20_000

        (folder / "notes.md").write_text("by hand")
        assert await say(client, "read_text_file", path="notes.md") == "by hand"


async def test_several_folders_and_roots_that_only_narrow(cairn, tmp_path):
    first, second = fill(tmp_path / "first"), fill(tmp_path / "second")
    roots = [tmp_path]

    async def list_roots(_context):
        return ListRootsResult(roots=[Root(uri=root.as_uri()) for root in roots])

    async with serving(
        cairn, first, second, mode="legacy", list_roots_callback=list_roots
    ) as client:
        assert (
            await say(client, "list_allowed_directories")
            == f"Allowed directories:\n{first}\n{second}"
        )
        assert "Access denied" in await refusal(
            client, "read_text_file", path=f"{tmp_path}/outside"
        )
        await say(client, "move_file", source=f"{first}/notes.md", destination=f"{second}/moved.md")
        assert (second / "moved.md").read_bytes() == FILES["notes.md"]
        assert not (first / "notes.md").exists()

        roots[:] = [second / "docs"]
        assert await say(client, "read_text_file", path="deep/c.md") == "c\n"
        assert "Access denied" in await refusal(client, "read_text_file", path=f"{second}/moved.md")
        roots.clear()
        assert "Access denied" in await refusal(
            client, "read_text_file", path=f"{second}/docs/deep/c.md"
        )
