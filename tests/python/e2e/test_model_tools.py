"""apply_patch beside the OpenAI Agents SDK's own, and Anthropic's text editor and memory."""

import asyncio
import importlib.metadata
import runpy

import pytest

from support.cairn import refusal, say

pytestmark = pytest.mark.anyio

EDITOR = "str_replace_based_edit_tool"
LINES = ["a", "b", "  b", "b  ", "", "def f():", "class C:", "\tx = 1", "é€"]


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def random_diff(rng, lines):
    """Hunks that mostly fit `lines`, with the slips that models make."""
    diff, at = [], 0
    for number in range(rng.randint(1, 3)):
        at = rng.randint(min(at, len(lines)), len(lines))
        anchors = [
            f"@@ {rng.choice(lines[:at] or LINES)}" for _ in range(rng.choice([0, 0, 1, 1, 2]))
        ]
        diff += anchors or ["@@"] * (number > 0 or rng.random() < 0.7)
        for line in lines[at : at + rng.randint(0, 4)]:
            slip = rng.choices([line, line.strip(), f"{line} ", rng.choice(LINES)], [20, 2, 2, 1])[
                0
            ]
            diff.append(rng.choice("  -") + slip)
            diff += [f"+new {rng.choice(LINES)}"] * rng.choice([0, 0, 0, 1, 2])
            at += 1
        diff += [f"+{rng.choice(LINES)}"] * rng.randint(0, 1)
        # The SDK silently drops all that follows this line if it comes first.
        diff += ["*** End of File"] * (len(diff) > 0 and rng.random() < 0.15)
    return diff or ["@@"]


async def test_seeded_patches_give_what_the_agents_sdk_gives(cairn, rng, report):
    # The module stands alone, and importing its package takes seconds.
    source = importlib.metadata.distribution("openai-agents").locate_file("agents/apply_diff.py")
    apply_diff = runpy.run_path(source)["apply_diff"]
    applied = 0
    async with cairn.client("--profile", "dawn", "--enable", "apply_patch") as client:
        for number in range(300):
            lines = rng.choices(LINES, k=rng.randint(0, 12))
            endings = rng.choice([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n"]])
            text = "".join(line + rng.choice(endings) for line in lines) + rng.choice(["", "", "z"])
            diff, path = random_diff(rng, lines), f"f{number}"
            await say(client, "writeFile", path=path, content=text)
            result = await client.call_tool(
                "apply_patch", {"input": patch(f"*** Update File: {path}", *diff)}
            )
            try:
                expected, is_refused = apply_diff(text, "\n".join(diff) + "\n"), False
            except ValueError:
                expected, is_refused = text, True
            stored = (await client.read_resource(f"cairn:///{path}")).contents[0].text
            assert (stored, result.is_error) == (expected, is_refused), (text, diff, result.content)
            applied += not is_refused

        await say(client, "apply_patch", input=patch("*** Add File: new", "+a", "+", "+b"))
        assert cairn.run("cat", "/new").decode() == apply_diff("", "+a\n+\n+b", "create")
    report(f"apply_patch agreed with apply_diff on 300 patches, of which {applied} applied")
    assert 75 < applied < 290


async def test_a_patch_is_one_step_or_nothing(cairn, tmp_path):
    before = {"/a": b"\xff\xfeo\0\r\0\n\0k\0", "/b": b"b\n", "/c": b"c\n"}
    for path, content in before.items():
        cairn.run("write", path, stdin=content)
    good = [
        "*** Update File: a",
        "*** Move to: d/a",
        "-o",
        "+n",
        "*** Delete File: b",
        "*** Add File: e",
        "+e",
    ]
    async with cairn.client("--profile", "code", "--enable", "apply_patch") as client:
        for bad, words in [
            (["*** Update File: c", "-x"], "Invalid Context 0:"),
            (["*** Update File: c", "@@ x", "@@ y", "-c"], "Invalid Anchor 0:"),
            (["*** Update File: c", "c"], "Invalid Line:"),
            (["*** Add File: f", "f"], "Invalid Add File Line:"),
            (["*** Add File: c", "+f"], "'/c': it exists already"),
            (["*** Delete File: ../x"], "'../x' climbs"),
        ]:
            assert (await refusal(client, "apply_patch", input=patch(*good, *bad))).startswith(
                words
            )
        assert cairn.files(tmp_path) == before

        done = await say(client, "apply_patch", input=patch(*good))
        assert done.startswith("Updated a\nMoved a to d/a\nDeleted b\nCreated e\n")
        assert cairn.files(tmp_path) == {
            "/d/a": b"\xff\xfen\0\r\0\n\0k\0",
            "/c": b"c\n",
            "/e": b"e",
        }
        await say(client, "undo")
    assert cairn.files(tmp_path) == before


async def test_patches_at_the_same_time_lose_nothing(cairn):
    cairn.run("write", "/a", stdin="".join(f"{n}\n" for n in range(6)).encode())
    patches = [
        patch("*** Update File: a", f"-{n}", f"+n{n}", f"*** Add File: f{n}", "+") for n in range(6)
    ]
    async with cairn.client("--enable", "apply_patch") as client:
        await asyncio.gather(*(say(client, "apply_patch", input=one) for one in patches))
    assert cairn.run("cat", "/a").decode() == "".join(f"n{n}\n" for n in range(6))
    assert len(cairn.json("log")) == 7


@pytest.mark.parametrize(
    "rule",
    [
        'mounts = [{path = "/open", access = "readwrite"}, {path = "/shut", access = "read"}]',
        '[permissions.deny]\nwriteFile = ["/shut"]',
        '[permissions.deny]\nreadFile = ["/shut"]',
    ],
)
async def test_policy_judges_the_whole_patch(cairn, tmp_path, rule):
    cairn.run("write", "/shut/a", stdin=b"secret\n")
    config = tmp_path / "cairn.toml"
    config.write_text(f'enable = ["apply_patch"]\n{rule}\n')
    async with cairn.client("--config", str(config)) as client:
        both = patch("*** Add File: open/b", "+b", "*** Update File: shut/a", "+x")
        assert "/shut" in await refusal(client, "apply_patch", input=both)
        assert cairn.files(tmp_path) == {"/shut/a": b"secret\n"}
        await say(
            client, "apply_patch", input=patch("*** Add File: open/b", "*** Add File: open/c")
        )


async def test_the_text_editor(cairn):
    async with cairn.client("--enable", "text_editor") as client:

        def editor(expect, command, path="/src/a.py", **arguments):
            return expect(client, EDITOR, command=command, path=path, **arguments)

        assert (
            await editor(say, "create", file_text="a\n\tb\na\n")
            == "File created successfully at: /src/a.py"
        )
        assert "already exists" in await editor(refusal, "create", file_text="")
        assert await editor(say, "view", view_range=[2, -1]) == "     2\t\tb\n     3\ta"
        assert (await editor(refusal, "view", view_range=[3, 2])).startswith("Invalid `view_range`")
        assert (await editor(refusal, "view", "/none")).startswith("Error: File not found")
        assert (await editor(refusal, "str_replace", old_str="a")).startswith(
            "Error: Found 2 matches"
        )
        assert (await editor(refusal, "str_replace", old_str="z")).startswith(
            "Error: No match found"
        )
        assert "file_text" in await editor(refusal, "str_replace", old_str="b", file_text="c")
        assert await editor(say, "str_replace", old_str="b") == (
            "The file /src/a.py has been edited.\n     1\ta\n     2\t\t\n     3\ta"
        )
        await editor(say, "insert", insert_line=0, insert_text="top\n")
        await editor(say, "insert", insert_line=4, new_str="end")
        bad_line = await editor(refusal, "insert", insert_line=6, insert_text="x")
        assert bad_line.startswith("Invalid `insert_line` parameter: 6") and "[0, 5]" in bad_line
        assert cairn.run("cat", "/src/a.py") == b"top\na\n\t\na\nend\n"

        for path in ("/.hidden", "/src/deep/b.py"):
            await editor(say, "create", path, file_text="")
        assert (await editor(say, "view", "/")).split("\n")[1:] == [
            "/src/",
            "/src/a.py",
            "/src/deep/",
        ]


async def test_memory_keeps_to_its_directory(cairn):
    cairn.run("write", "/other", stdin=b"x")
    note = "/memories/a.md"
    async with cairn.client("--enable", "memory") as client:

        def memory(expect, command, **arguments):
            return expect(client, "memory", command=command, **arguments)

        assert (await memory(say, "view", path="/memories")).endswith("\n0B\t/memories")
        await memory(say, "create", path=note, file_text="x" * 1535 + "\n")
        assert (await memory(say, "view", path="/memories")).endswith(f"\n1.5K\t{note}")
        assert (await memory(refusal, "create", path=note, file_text="")).startswith(
            f"File {note} already exists"
        )
        assert "'new_str' is required" in await memory(
            refusal, "str_replace", path=note, old_str="x"
        )
        several = await memory(refusal, "str_replace", path=note, old_str="x", new_str="")
        assert several.startswith("No replacement was performed")
        edited = await memory(say, "str_replace", path=note, old_str="x" * 1535, new_str="y")
        assert edited == "The memory file has been edited.\n     1\ty"
        assert (
            await memory(say, "view", path=note)
            == f"Here's the content of {note} with line numbers:\n     1\ty"
        )

        for path in ("/other", "/memories/../other", "/memories2/a"):
            assert "outside /memories" in await memory(refusal, "view", path=path)
            assert "outside /memories" in await memory(
                refusal, "rename", old_path=note, new_path=path
            )
        assert "itself" in await memory(refusal, "delete", path="/memories")
        moved = await memory(say, "rename", old_path=note, new_path="/memories/d/b.md")
        assert moved == f"Successfully renamed {note} to /memories/d/b.md"
        assert await memory(say, "delete", path="/memories/d") == "Successfully deleted /memories/d"
        assert (await memory(refusal, "view", path=note)).startswith(
            f"The path {note} does not exist"
        )


def test_anthropic_gets_its_own_tools_by_their_types(cairn):
    tools = cairn.json("tools", "--format", "anthropic", "--enable", "text_editor,memory")
    assert tools[-2:] == [
        {"type": "text_editor_20250728", "name": EDITOR},
        {"type": "memory_20250818", "name": "memory"},
    ]
