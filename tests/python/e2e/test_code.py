"""The `code` profile, through the official client."""

import asyncio
import re

import pytest

from support.cairn import refusal, say

pytestmark = pytest.mark.anyio

CODE = ("--profile", "code")
PAGE = 24_000


async def test_lines_are_numbered_and_pages_hold_every_character_once(cairn):
    lines = ["first", "€" * 30_000, "\tthird", *(f"line {n}" for n in range(4, 3000))]
    cairn.run("write", "/a.txt", stdin="\n".join(lines).encode())
    async with cairn.client(*CODE) as client:
        assert await say(client, "read", path="a.txt", line=3, limit=2) == (
            "3\t\tthird\n4\tline 4\n[Lines 3 to 4 of 2999. Go on with line 5.]"
        )
        seen, place = [], {}
        while place is not None:
            page = await say(client, "read", path="a.txt", **place)
            assert len(page.encode()) <= PAGE
            note = re.search(r"\n\[Lines .* with line (\d+)(?: and part (\d+))?\.\]$", page)
            for row in page[: note.start() if note else None].split("\n"):
                label, text = row.split("\t", 1)
                seen.append(seen.pop() + text if "." in label else text)
            place = note and {"line": int(note[1]), "part": int(note[2] or 0)}
        assert seen == lines
        assert "the last line is 2999" in await refusal(client, "read", path="a.txt", line=3000)


async def test_several_edits_are_one_step_and_answer_with_the_changed_lines(cairn):
    text = "".join(f"line {n}\n" for n in range(1, 21))
    cairn.run("write", "/a", stdin=text.encode())
    good, bad = {"old": "line 3\n", "new": "three\n"}, {"old": "absent", "new": ""}
    async with cairn.client(*CODE) as client:
        assert "edit 2 of 2" in await refusal(client, "edit", path="a", edits=[good, bad])
        assert "'new' is required" in await refusal(client, "edit", path="a", old="line 3")
        assert "not both" in await refusal(client, "edit", path="a", edits=[good], **good)
        assert cairn.run("cat", "/a").decode() == text

        edits = [good, {"old": "line 20\n", "new": ""}]
        assert await say(client, "edit", path="a", edits=edits) == (
            "Edited a, 2 replacements (step 2):\n"
            "1\tline 1\n2\tline 2\n3\tthree\n4\tline 4\n5\tline 5\n…\n18\tline 18\n19\tline 19"
        )
        await say(client, "edit", path="a", old="line ", new="", all=True)
        assert cairn.run("cat", "/a").startswith(b"1\n2\nthree\n4\n")


async def test_edits_at_the_same_time_all_land(cairn):
    cairn.run("write", "/a", stdin="".join(f"<{n}>\n" for n in range(12)).encode())
    async with cairn.client(*CODE) as client:
        calls = (say(client, "edit", path="a", old=f"<{n}>", new=f"[{n}]") for n in range(12))
        await asyncio.gather(*calls)
    assert cairn.run("cat", "/a").decode() == "".join(f"[{n}]\n" for n in range(12))


async def test_grep_gives_context_once_and_pages_without_gaps(cairn):
    cairn.run("write", "/src/a.py", stdin=b"a\nkey 1\nb\nkey 2\nc\nd\ne\nf\nkey 3\n")
    cairn.run("write", "/many", stdin=b"hit\n" * 250)
    async with cairn.client(*CODE) as client:
        found = await say(client, "grep", pattern="key", glob="*.py", context=1)
        assert found.replace("src/a.py", "") == (
            "-1-a\n:2:key 1\n-3-b\n:4:key 2\n-5-c\n--\n-8-f\n:9:key 3"
        )
        assert (
            await say(client, "grep", pattern="KEY", ignore_case=True, files_only=True)
            == "src/a.py"
        )
        assert "set literal" in await refusal(client, "grep", pattern="f(")
        assert "not found" in await refusal(client, "grep", pattern="key", path="typo")
        pages = [await say(client, "grep", pattern="hit", offset=n) for n in (0, 100, 200)]
        assert pages[0].endswith("Go on with offset 100.]")
        assert re.findall(r":(\d+):", "".join(pages)) == [str(n) for n in range(1, 251)]
        assert await say(client, "list") == "many\nsrc/"
        assert await say(client, "glob", pattern="*.py") == "src/a.py"


async def test_undo_keeps_to_the_agents_own_steps_and_redo_brings_them_back(cairn):
    async with cairn.client(*CODE) as client:
        assert await say(client, "write", path="a", content="1\n2\n3\n4\n5\n") == (
            "Created a, 5 lines (step 1)."
        )
        await say(client, "edit", path="a", old="1", new="one")
        assert await say(client, "move", **{"from": "a", "to": "b"}) == "Moved a to b (step 3)."
        cairn.run("--actor", "person", "write", "/c", stdin=b"mine")
        assert "made by 'person'" in await refusal(client, "undo", step=4)
        assert "no step 99" in await refusal(client, "undo", step=99)

        assert await say(client, "undo", step=2) == "Undid step 2, as step 5.\nM b"
        assert cairn.run("cat", "/b").startswith(b"1\n")
        await say(client, "redo")
        assert cairn.run("cat", "/b").startswith(b"one\n")
        assert await say(client, "delete", path="b") == "Deleted b (step 7)."
        assert await say(client, "undo") == "Undid step 7, as step 8.\nA b"
        assert cairn.run("cat", "/c") == b"mine"


async def test_changes_shows_a_step_or_a_turn(cairn):
    async with cairn.client(*CODE) as client:
        assert await say(client, "changes") == "[You have changed nothing yet.]"
        await say(client, "write", path="a", content="old\n")
        turn = {"cairn/turn": "t"}
        await client.call_tool("edit", {"path": "a", "old": "old", "new": "new"}, meta=turn)
        await client.call_tool("write", {"path": "b", "content": "b\n"}, meta=turn)
        step = "--- a\n+++ a\n@@ -1,1 +1,1 @@\n-old\n+new"
        both = f"{step}\n--- /dev/null\n+++ b\n@@ -0,0 +1,1 @@\n+b"
        assert await say(client, "changes", step=2) == step
        assert await say(client, "changes", turn="last") == both
        own = await client.call_tool("changes", {}, meta=turn)
        assert (
            own.content[0].text
            == f"Your latest steps:\n3 write\n2 edit\n1 write\nThis turn:\n{both}"
        )


async def test_history_tools_keep_to_the_mounts(cairn, tmp_path):
    cairn.run("--actor", "e2e", "write", "/private/key", stdin=b"secret")
    config = tmp_path / "cairn.toml"
    config.write_text('profile = "code"\n[[mounts]]\npath = "/work"\naccess = "readwrite"\n')
    async with cairn.client("--config", str(config)) as client:
        assert await say(client, "changes", step=1) == "[No files changed.]"
        assert "key" not in await refusal(client, "undo", step=1)
    assert cairn.run("cat", "/private/key") == b"secret"


@pytest.mark.parametrize("is_tracked", [False, True])
async def test_long_output_can_be_searched_and_reaches_no_real_directory(
    cairn, tmp_path, is_tracked
):
    folder = tmp_path / "project"
    folder.mkdir()
    where = ("--folder", str(folder)) if is_tracked else ()
    async with cairn.client(*CODE, "--enable", "exec", *where) as client:
        await say(client, "write", path="/workspace/a", content="a")
        ran = await say(client, "bash", command="seq 200000")
        assert len(ran) <= PAGE and "\n2\n" in ran and "\n200000" in ran
        kept = re.search(r"tool-outputs/\S+", ran)[0]
        assert await say(client, "grep", pattern="^123456$", path=kept) == f"{kept}:123456:123456"
        assert (await say(client, "read", path=kept, line=99_999)).startswith("99999\t99999\n")
        assert await say(client, "grep", pattern="^123456$") == "[No matches.]"
        assert "tool-outputs" not in await say(client, "bash", command="ls")
        assert await say(client, "grep", pattern="^7$", path=kept) == f"{kept}:7:7"
        assert (await say(client, "undo")).endswith("D a")
        await say(client, "redo")
    if not is_tracked:
        cairn.run("export", folder)
    assert [path.name for path in folder.iterdir()] == ["a"]


@pytest.mark.parametrize("is_tracked", [False, True])
async def test_a_path_that_is_never_saved_is_read_from_disk_and_not_changed(
    cairn, tmp_path, is_tracked
):
    folder = tmp_path / "project"
    folder.mkdir()
    where = ("--folder", str(folder)) if is_tracked else ()
    cairn.run("settings", "set", "ignore", "git")
    inside = "node_modules/p/index.js"
    async with cairn.client(*CODE, "--enable", "exec,apply_patch", *where) as client:
        await say(client, "write", path=".gitignore", content="node_modules\n")
        await say(client, "bash", command=f"mkdir -p node_modules/p && echo old > {inside}")
        assert await say(client, "list") == ".gitignore\nnode_modules/"
        assert await say(client, "read", path=inside) == "1\told"
        assert await say(client, "grep", pattern="old", path="node_modules") == f"{inside}:1:old"
        assert await say(client, "grep", pattern="old") == "[No matches.]"
        patch = (
            "*** Begin Patch\n*** Add File: a\n+a\n*** Add File: node_modules/b\n+b\n*** End Patch"
        )
        for tool, arguments in [
            ("write", {"path": inside, "content": "new"}),
            ("write", {"path": "node_modules/new.js", "content": "new"}),
            ("edit", {"path": inside, "old": "old", "new": "new"}),
            ("delete", {"path": "node_modules", "recursive": True}),
            ("move", {"from": ".gitignore", "to": "node_modules/x"}),
            ("apply_patch", {"input": patch}),
        ]:
            assert "never saved" in await refusal(client, tool, **arguments)
        assert await say(client, "read", path=inside) == "1\told"


async def test_an_unversioned_path_gives_no_false_success_in_any_profile(cairn, tmp_path):
    config = tmp_path / "cairn.toml"
    config.write_text('profile = "dawn"\nenable = ["exec"]\n[commands]\nunversioned = ["deps"]\n')
    async with cairn.client("--config", str(config)) as client:
        assert "never saved" in await refusal(client, "writeFile", path="deps/a", content="new")
        await say(client, "runBash", command="mkdir deps && printf old > deps/a")
        assert await say(client, "readFile", path="deps/a") == "old"


async def test_a_real_path_outside_a_tracked_folder_is_not_created_inside_it(cairn, tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "a").write_text("a")
    async with cairn.client(*CODE, "--enable", "apply_patch", "--folder", str(folder)) as client:
        for path in [str(tmp_path.resolve() / "beside.py"), "/tmp/try.py"]:
            patch = f"*** Begin Patch\n*** Add File: {path}\n+b\n*** End Patch"
            for tool, arguments in [
                ("write", {"path": path, "content": "b"}),
                ("move", {"from": "a", "to": path}),
                (
                    "apply_patch",
                    {"input": patch},
                ),
            ]:
                assert "outside the project" in await refusal(client, tool, **arguments)
        assert [path.name for path in folder.iterdir()] == ["a"]
        for path in ["/src/b", "tmp/b", "/tmp/c"]:
            await say(client, "write", path=path, content="b")
            assert (folder / path.lstrip("/")).read_text() == "b"


async def test_real_paths_reach_a_tracked_folder(cairn, tmp_path):
    file = tmp_path / "project/a.py"
    file.parent.mkdir()
    file.write_text("v = 1\n")
    async with cairn.client(*CODE, "--folder", str(file.parent)) as client:
        await say(client, "edit", path=str(file), old="1", new="2")
        assert file.read_text() == "v = 2\n"
        await say(client, "undo")
        assert file.read_text() == "v = 1\n"
