"""The memory tool in the tool runner of Anthropic's SDK, with a scripted API behind it."""

import json

import anthropic
import httpx2

import cairnfs
from cairnfs.anthropic import AsyncCairnMemoryTool, CairnMemoryTool

FILE = "/memories/user.md"
CREATE = {"command": "create", "path": FILE, "file_text": "likes tea\n"}


def runner(client_class, http_class, tool, commands, requests):
    def reply(request):
        requests.append(json.loads(request.content))
        number = len(requests)
        calls = [
            {"type": "tool_use", "id": f"call{number}", "name": "memory", "input": command}
            for command in commands[number - 1 : number]
        ]
        message = {
            **{"id": f"m{number}", "type": "message", "role": "assistant", "model": "scripted"},
            "content": calls or [{"type": "text", "text": "Done."}],
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        return httpx2.Response(200, json=message)

    http = http_class(transport=httpx2.MockTransport(reply))
    client = client_class(api_key="unused", base_url="http://scripted.invalid", http_client=http)
    prompt = [{"role": "user", "content": "Go."}]
    return client.beta.messages.tool_runner(
        model="scripted", max_tokens=9, messages=prompt, tools=[tool]
    )


def results(requests):
    return [request["messages"][-1]["content"][0] for request in requests[1:]]


def run(workspace, *commands):
    requests, tool = [], CairnMemoryTool(workspace)
    runner(anthropic.Anthropic, httpx2.Client, tool, commands, requests).until_done()
    assert requests[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    return results(requests)


def test_every_command_runs_and_the_turn_is_rewound(workspace):
    answers = run(
        workspace.begin_turn("t", message="Go."),
        CREATE,
        {"command": "str_replace", "path": FILE, "old_str": "tea", "new_str": "coffee"},
        {"command": "insert", "path": FILE, "insert_line": 0, "insert_text": "Ann\n"},
        {"command": "rename", "old_path": FILE, "new_path": "/memories/ann.md"},
        CREATE,
        {"command": "delete", "path": FILE},
        {"command": "view", "path": "/memories/ann.md"},
    )
    assert not any(answer.get("is_error") for answer in answers)
    assert "2\tlikes coffee" in answers[-1]["content"]
    assert [file.path for file in workspace.glob("*")] == ["/memories/ann.md"]
    workspace.rewind("t")
    assert list(workspace.list()) == []


def test_refusals_reach_the_model(workspace):
    workspace.write("/secret", "SECRET")
    files = workspace.with_policy({"guardrails": {"file_names": ["*.txt"]}})
    answers = run(files, CREATE, {"command": "view", "path": "/memories/../secret"}, {})
    assert [answer["is_error"] for answer in answers] == [True, True, True]
    assert "SECRET" not in json.dumps(answers)
    assert workspace.head().head == 1


def test_a_configured_tool_serves_an_agents_token(tmp_path, serve):
    (config := tmp_path / "cairn.toml").write_text('enable = ["memory", "undo"]\nprefix = "my"')
    server = serve("--config", config)
    with cairnfs.open(server["url"], token=server["token"]) as admin:
        token = admin.create_token("chat", agent=True).token
        with cairnfs.open(server["url"], token=token) as store:
            run(store.workspace("chat"), CREATE)
        assert admin.workspace("chat").read(FILE) == b"likes tea\n"


async def test_the_async_runner(workspace):
    requests, tool = [], AsyncCairnMemoryTool(workspace)
    commands = [CREATE, CREATE]
    await runner(
        anthropic.AsyncAnthropic, httpx2.AsyncClient, tool, commands, requests
    ).until_done()
    assert [bool(answer.get("is_error")) for answer in results(requests)] == [False, True]
    assert workspace.read(FILE) == b"likes tea\n"
