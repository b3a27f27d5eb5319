"""The `bash` tool, through the official client."""

import re

import pytest
from mcp_types import ElicitResult

pytestmark = pytest.mark.anyio
YES = ElicitResult(action="accept", content={"approve": True})
both_protocols = pytest.mark.parametrize("mode", ["legacy", "auto"])


async def test_it_gives_the_output_the_status_the_files_and_the_step(cairn, agent):
    async with agent() as tools:
        assert await tools.bash("echo a; echo b >&2; echo c") == "a\nb\nc\n[exit 0]"
        await tools.bash("echo 1 > kept; echo 2 > gone; echo long enough > old")
        text = await tools.bash("echo more >> kept; rm gone; mv old new; mkdir d; >d/f; exit 3")
        assert text == "[exit 3; step 2]\nA d/f\nD gone\nM kept\nR old -> new"
        assert await tools.bash(r"printf '\033[31m1%%\r100%%\033[0m\n'") == "100%\n[exit 0]"
        assert "timed out after" in await tools.bash("sleep 600", timeout=1)
        assert "in seconds" in await tools.refused("bash", command="true", timeout=30_000)
    assert cairn.json("log")[0]["exit_code"] == 3


@pytest.mark.parametrize("lines", [20_000, 2_000_000])
async def test_a_long_output_keeps_its_head_and_its_tail(agent, lines):
    async with agent() as tools:
        text = await tools.bash(f"seq {lines}; echo FAILED >&2; exit 1")
        assert len(text) <= 24_000
        assert text.startswith("1\n2\n") and text.endswith(f"{lines}\nFAILED\n[exit 1]")
        whole = re.search(r"Read or grep (\S+)", text)[1]
        assert "10000" in await tools("grep", pattern="^10000$", path=whole)
        assert await tools.bash("ls -A") == "[exit 0]"


@pytest.mark.parametrize(("flags", "words"), [([], "no network"), (["--network"], "is open")])
async def test_its_description_says_whether_there_is_a_network(agent, flags, words):
    async with agent(*flags) as tools:
        offered = (await tools.client.list_tools()).tools
    assert words in next(tool.description for tool in offered if tool.name == "bash")


async def test_recording_many_ignored_files_comes_with_advice_that_works(cairn, agent):
    install = "mkdir -p node_modules/{0}; touch node_modules/{0}/{{1..60}}.js".format
    async with agent() as tools:
        assert "history" not in await tools.bash("mkdir src; touch src/{1..60}.js")
        text = await tools.bash(install("a"))
        assert "60 ignored or rebuildable files, such as those in 'node_modules'" in text
        assert "list them in .gitignore, and run" in text
        cairn.run(*re.search(r"`cairn (.*?)`", text)[1].split())
        assert (await tools.bash(install("b"))).endswith("list them in .gitignore]")
        await tools("write", path=".gitignore", content="node_modules\n")
        await tools.bash(install("c"))
        assert await tools.bash(install("d")) == "[exit 0]"


async def test_a_command_never_sees_stale_code(agent):
    run = "python3 -c 'import m; print(m.v)'"
    async with agent() as tools:
        steps, seen = [], []
        for value in range(1, 5):
            text = await tools("write", path="m.py", content=f"v = {value}\n")
            steps.append(int(re.search(r"step (\d+)", text, re.IGNORECASE)[1]))
            seen.append((await tools.bash(run))[0])
        for step in reversed(steps[1:]):
            await tools("undo", step=step)
            seen.append((await tools.bash(run))[0])
        assert "m." in await tools.bash("ls __pycache__")
    assert "".join(seen) == "1234321"


async def test_new_profiles_have_default_limits_that_a_policy_can_change(cairn, agent, config):
    show = "ulimit -d; ulimit -u; df -m --output=size /tmp | tail -1"
    async with agent() as tools:
        assert (await tools.bash(show)).split()[:3] == [str(8 << 20), "2049", "2048"]
    async with agent("--config", config("commands.sandbox = {heap_mb = 64, tmp_mb = 8}")) as tools:
        assert "MemoryError" in await tools.bash("python3 -c 'bytearray(100 << 20)'")
        assert "No space" in await tools.bash("head -c 9M /dev/zero > /tmp/a")
    assert cairn.run("exec", "--", "bash", "-c", "ulimit -d") == b"unlimited\n"


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
async def test_commands_cannot_read_what_the_policy_denies(cairn, agent, config, kind):
    files = ["/.env", "/conf/keys/a", "/cafe\u0301", "/linked/a"]
    for path in files:
        cairn.run("write", path, stdin=b"secret")
    cairn.run("write", "/conf/open", stdin=b"public")
    cairn.run("exec", "--", "ln", "-s", "linked", "link")
    rules = 'permissions.deny.readFile = ["/.env", "/conf/keys", "/caf\u00e9", "/link"]'
    rules += '\npermissions.allow.bash = ["grep", "cp", "rm"]'
    async with agent("--config", config(rules), "--sandbox", kind) as tools:
        assert await tools.bash("grep -rh ''") == "public\n[exit 0]"
        assert "'/.env' was not recorded" in await tools.bash("cp conf/open .env; rm -r conf")
    assert [cairn.run("cat", path) for path in files] == [b"secret"] * len(files)


async def test_file_tools_find_the_working_directory_of_such_commands(agent, config):
    rules = """commands.unversioned = ["/out"]
        permissions = {allow.bash = ["cp"], deny.readFile = ["/.env"]}"""
    async with agent("--config", config(rules)) as tools:
        await tools("write", path="a", content="built")
        await tools.bash("cp a out")
        assert "built" in await tools("read", path="out")


# The home directory is outside history, so it counts runs whose changes were discarded too.
COUNTED = "echo ran >> ~/runs; date +%N > guarded"


@both_protocols
@pytest.mark.parametrize("approved", [True, False])
async def test_an_approval_never_makes_a_command_run_twice(cairn, agent, config, mode, approved):
    asked = []

    async def answer(_context, params):
        asked.append(params.message)
        return YES if approved or len(asked) == 1 else ElicitResult(action="decline")

    rules = config('require_approval = ["bash"]\nguardrails.approval_under = ["/guarded"]')
    async with agent("--config", rules, mode=mode, elicitation_callback=answer) as tools:
        text = await tools.bash(COUNTED)
    assert len(asked) == 2
    if approved:
        assert text == "[exit 0; step 1]\nA guarded"
        assert f"+{cairn.run('cat', '/guarded').decode()}" in asked[1]
    else:
        assert "discarded" in text and cairn.run("ls") == b""
    assert cairn.run("exec", "--", "sh", "-c", "cat ~/runs") == b"ran\n"


@pytest.mark.parametrize("comes_back", [True, False])
async def test_changes_that_never_get_their_answer_are_discarded(cairn, agent, config, comes_back):
    async def never_called(_context, _params):
        raise AssertionError

    rules = config('guardrails.approval_under = ["/guarded"]')
    async with agent("--config", rules, elicitation_callback=never_called) as tools:
        call = tools.client.session.call_tool
        asked = await call("bash", {"command": COUNTED}, allow_input_required=True)
        if comes_back:
            answer = {"request_state": asked.request_state, "input_responses": {"approve": YES}}
            other = await call("bash", {"command": "true"}, allow_input_required=True, **answer)
            assert "for another call" in other.content[0].text
    assert cairn.run("exec", "--", "sh", "-c", "cat ~/runs; ls") == b"ran\n"
    assert cairn.json("log") == []
