"""What reaches a model through real clients is bounded and faithful."""

import json
import struct
import zlib

import pytest
from mcp import MCPError

from support.cairn import call, refusal, say

pytestmark = pytest.mark.anyio

AGENTS = ["claude-code", "codex-mcp-client", "Visual Studio Code"]
JSON = '{"z": 1.10, "a": 12345678901234567890123}'
# For each profile: the tool and its arguments' names.
EDITS = {
    "crux": ("editWorkspaceFile", "path", "find", "replace"),
    "voltagent": ("edit_file", "file_path", "old_string", "new_string"),
    "code": ("edit", "path", "old", "new"),
}
GREPS = {
    "crux": ("grepWorkspace", {"query": "needle"}),
    "voltagent": ("grep", {"pattern": "needle"}),
    "dawn": ("readFile", {"path": "a.bin", "grep": "needle"}),
    "code": ("grep", {"pattern": "needle"}),
}


def png(width):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(width + 1)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


@pytest.mark.parametrize("name", AGENTS)
async def test_a_client_that_shows_structured_content_gets_text_in_small_pages(cairn, name):
    cairn.run("write", "/long", stdin=b"word " * 20_000)
    cairn.run("write", "/a.png", stdin=png(2))
    async with cairn.client(name=name) as client:
        page = await client.call_tool("readWorkspaceFile", {"path": "/long"})
        assert page.structured_content is None
        assert page.content[0].text.endswith("read again with offset 24000.]")
        image = await client.call_tool("readWorkspaceFile", {"path": "/a.png"})
        assert (image.structured_content, image.content[1].type) == (None, "image")


async def test_a_program_keeps_its_fields_and_json_comes_as_it_was_written(cairn):
    async with cairn.client() as client:
        arguments = {"path": "/a.json", "content": JSON, "mimeType": "application/json"}
        await call(client, "writeWorkspaceFile", **arguments)
        read = await call(client, "readWorkspaceFile", path="/a.json")
        assert (read["kind"], read["content"]["z"], read["text"]) == ("json", 1.1, JSON)


async def test_offloading_bounds_the_structured_result_too(cairn, tmp_path):
    async with cairn.client("--profile", "dawn", "--enable", "exec") as client:
        ran = await call(client, "runBash", command="seq 100000")
        assert len(json.dumps(ran)) < 8000
        assert ran["exitCode"] == 0 and ran["stdout"].startswith("1\n2\n")
    assert b"\\n100000\\n" in cairn.run("cat", ran["offloadedTo"])
    assert cairn.files(tmp_path) == {}


async def test_a_saved_stream_is_not_exported(cairn, tmp_path):
    async with cairn.client("--enable", "exec") as client:
        ran = await call(client, "executeWorkspaceCommand", command="seq 100000")
    assert cairn.run("cat", ran["stdout_evicted_path"]).endswith(b"\n100000\n")
    assert cairn.files(tmp_path) == {}


async def test_the_page_size_is_a_setting(cairn):
    cairn.run("write", "/long", stdin=b"word\n" * 20_000)
    for profile, tool, path in [
        ("crux", "readWorkspaceFile", "path"),
        ("voltagent", "read_file", "file_path"),
        ("dawn", "readFile", "path"),
        ("code", "read", "path"),
        ("filesystem", "read_text_file", "path"),
    ]:
        async with cairn.client("--profile", profile, "--page-size", "3000") as client:
            assert 2500 < len(await say(client, tool, **{path: "/long"})) < 3200
    assert b"page size" in cairn.attempt("tools", "--page-size", "10").stderr


async def test_instructions_cut_short_keep_the_guidance_and_the_layout(cairn, tmp_path):
    for directory in ("assets/icons", "src/app", "tests/unit"):
        (tmp_path / "tree" / directory).mkdir(parents=True)
        for number in range(100):
            (tmp_path / "tree" / directory / f"file{number}.txt").write_text("x")
    cairn.run("import", tmp_path / "tree")
    for profile, guidance in [("crux", "Use the workspace tools"), ("code", "Find code with grep")]:
        async with cairn.client("--profile", profile) as client:
            kept = client.instructions[:2048]
            assert (
                kept.index(guidance) < kept.index("- /assets/ (icons/)") < kept.index("- /tests/")
            )


async def test_what_a_client_or_a_model_would_choke_on_is_not_sent(cairn):
    cairn.run("write", "/large.bin", stdin=bytes(8_000_000))
    cairn.run("write", "/wide.png", stdin=png(8001))
    cairn.run("write", "/fits.png", stdin=png(8000))
    async with cairn.client("--profile", "code") as client:
        with pytest.raises(MCPError, match="9 MiB"):
            await client.read_resource("cairn:///large.bin")
        (wide,) = (await client.call_tool("read", {"path": "wide.png"})).content
        assert "8000 pixels" in wide.text
        assert (await client.call_tool("read", {"path": "fits.png"})).content[1].type == "image"


@pytest.mark.parametrize("profile", EDITS)
async def test_an_edit_says_what_it_tolerated_and_why_it_missed(cairn, profile):
    tool, *names = EDITS[profile]
    cairn.run("write", "/a", stdin="it\u2019s\r\nb\r\nc\r\n".encode())
    async with cairn.client("--profile", profile) as client:

        def edit(old, new):
            return dict(zip(names, ("/a", old, new), strict=True))

        assert "only in its quotes" in await refusal(client, tool, **edit("it's", "x"))
        assert "quotes" not in await refusal(client, tool, **edit("it'd", "x"))
        assert "line endings" in await say(client, tool, **edit("b\nc", "x\ny"))
        assert "line endings" not in await say(client, tool, **edit("x\r\ny", "b\r\nc"))


@pytest.mark.parametrize("profile", GREPS)
async def test_grep_names_a_binary_file_that_matches(cairn, profile):
    tool, arguments = GREPS[profile]
    cairn.run("write", "/a.bin", stdin=b"\0\1needle")
    cairn.run("write", "/b.bin", stdin=b"\0\1other")
    async with cairn.client("--profile", profile) as client:
        # The second search knows from the first that the files are binary.
        for _ in range(2):
            found = await say(client, tool, **arguments)
            assert "Skipped 1 binary file with a match: '/a.bin'" in found
