"""A sandboxed shell through the official MCP client."""

import pytest

pytestmark = pytest.mark.anyio


async def test_a_command_in_the_sandbox_is_ruled_recorded_and_undone(cairn, tmp_path):
    cairn.run("write", "/a.txt", stdin=b"old\n")
    config = tmp_path / "cairn.toml"
    config.write_text(
        'profile = "dawn"\nenable = ["exec"]\n'
        '[commands]\ndeny = ["rm"]\n[commands.sandbox]\nenv = { WORD = "new" }\n'
    )
    async with cairn.client("--config", str(config)) as client:
        ran = await client.call_tool("runBash", {"command": 'sed -i "s/old/$WORD/" a.txt; pwd'})
        assert ran.structured_content == {"stdout": "/workspace\n", "stderr": "", "exitCode": 0}
        assert (await client.call_tool("runBash", {"command": "ls; /bin/rm a.txt"})).is_error
    assert cairn.run("cat", "/a.txt") == b"new\n"
    cairn.run("undo")
    assert cairn.run("cat", "/a.txt") == b"old\n"


async def test_commands_are_sandboxed_by_default(cairn):
    async with cairn.client("--profile", "voltagent", "--enable", "exec") as client:
        ran = await client.call_tool("execute_command", {"command": "pwd"})
        assert ran.structured_content["stdout"] == "/workspace\n"
