import asyncio
import base64
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from deepagents import FilesystemPermission, create_deep_agent

import cairnfs
import graphs
from cairnfs._transport.child import find_binary
from cairnfs.deepagents import CairnBackend, CairnSandbox
from cairnfs.langchain import CairnToolkit
from cairnfs.turns import CairnTurns
from graphs import PROMPT, answers, build, edit, read, write
from scripted import scripted

each_framework = pytest.mark.parametrize("framework", ["deepagents", "sandbox", "langchain"])
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@each_framework
def test_files_outlive_the_process_and_an_edit_can_be_undone(framework, tmp_path):
    calls = [write(framework, "/plan.md", "Ship on Friday.")]
    calls += [edit(framework, "/plan.md", "Fri", "Mon")]
    command = [sys.executable, graphs.__file__, framework, tmp_path, json.dumps(calls)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(command, env=environment, check=True)
    with cairnfs.open(tmp_path) as store:
        reader = build(framework, store.workspace("chat"), [read(framework, "/plan.md")])
        assert "Ship on Monday." in answers(reader.invoke(PROMPT))[0]
    subprocess.run([find_binary(), "--store", tmp_path, "--ns", "chat", "undo"], check=True)
    with cairnfs.open(tmp_path) as store:
        assert store.workspace("chat").read("/plan.md") == b"Ship on Friday."


def twenty_editors(framework, workspace):
    return [
        build(framework, workspace, [edit(framework, "/a", f"<{n}>", f"[{n}]")]) for n in range(20)
    ]


BEFORE = "".join(f"<{n}>\n" for n in range(20))
AFTER = "".join(f"[{n}]\n" for n in range(20))


@each_framework
def test_parallel_edits_survive_in_threads(framework, workspace):
    workspace.write("/a", BEFORE)
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda agent: agent.invoke(PROMPT), twenty_editors(framework, workspace)))
    assert workspace.read_text("/a") == AFTER


@pytest.mark.parametrize("framework", ["deepagents", "langchain"])
async def test_parallel_edits_survive_in_tasks(framework, tmp_path):
    async with cairnfs.open_async(tmp_path) as store:
        workspace = store.workspace()
        await workspace.write("/a", BEFORE)
        await asyncio.gather(*(a.ainvoke(PROMPT) for a in twenty_editors(framework, workspace)))
        assert await workspace.read_text("/a") == AFTER


@each_framework
def test_each_user_gets_a_namespace(framework, store):
    def pick(config):
        return store.workspace(f"{framework}/{config['configurable']['user']}")

    def agent(content):
        return build(framework, pick, [write(framework, "/a", content)], store.workspace())

    agent("1").invoke(PROMPT, {"configurable": {"user": "ann"}})
    asyncio.run(agent("2").ainvoke(PROMPT, {"configurable": {"user": "bo"}}))
    assert [store.workspace(f"{framework}/{user}").read("/a") for user in ("ann", "bo")] == [
        b"1",
        b"2",
    ]


@each_framework
def test_refusals_and_pictures_reach_the_model(framework, workspace):
    workspace.write("/dot.png", PNG)
    calls = [edit(framework, "/missing", "a", "b"), read(framework, "/dot.png")]
    messages = build(framework, workspace, calls).invoke(PROMPT)["messages"]
    refusal, picture = (message for message in messages if message.type == "tool")
    assert refusal.status == "error"
    assert "/missing" in refusal.text
    assert base64.b64decode(picture.content[-1]["base64"]) == PNG


def test_commands_and_file_tools_see_the_same_files(workspace):
    calls = [
        write("sandbox", "/a.txt", "old"),
        ("execute", {"command": "sed -i s/old/new/ /workspace/a.txt"}),
        read("sandbox", "/workspace/a.txt"),
    ]
    written, _, shown = answers(build("sandbox", workspace, calls).invoke(PROMPT))
    assert "/workspace/a.txt" in written
    assert "new" in shown
    workspace.undo()
    assert workspace.read("/a.txt") == b"old"
    sandbox = CairnSandbox(workspace)
    assert sandbox.write("/workspaces/a", "").path == "/workspace/workspaces/a"
    assert sandbox.execute("echo started; sleep 30", timeout=1).exit_code == 124
    assert sandbox.execute("sleep 0.1", timeout=0).exit_code == 0


async def test_backend_pages_and_async_twins(workspace):
    backend = CairnBackend(workspace)
    await backend.aupload_files([("/d/a.txt", b"x.\r\n" * 1500 + b"xy")])
    for most, count, truncated in [
        (None, 1500, False),
        (1500, 1500, False),
        (1000, 1000, True),
        (2, 2, True),
    ]:
        found = await backend.agrep("x.", max_count=most)
        assert [match["line"] for match in found.matches] == list(range(1, count + 1))
        assert found.truncated == truncated
    window = await backend.aread("/d/a.txt", 10, 2)
    assert window.file_data["content"] == "x.\nx.\n"
    assert (window.start_line, window.next_offset, window.total_lines) == (11, 12, 1501)
    assert [entry["path"] for entry in (await backend.als("/")).entries] == ["/d/"]
    assert [file["path"] for file in (await backend.aglob("*.txt")).matches] == ["/d/a.txt"]
    assert (await backend.adelete("/d")).error is None
    assert not workspace.exists("/d")


async def test_prefixes_and_the_manifest(store, workspace):
    notes = CairnToolkit(workspace, prefix="notes", enable=["undo"])
    other = CairnToolkit(store.workspace(f"{workspace.namespace}/other"), prefix="other")
    tools = {tool.name: tool for tool in notes.get_tools() + await other.aget_tools()}
    tools["writeNotesWorkspaceFile"].invoke({"path": "/first.md", "content": "x"})
    tools["writeOtherWorkspaceFile"].invoke({"path": "/second.md", "content": "x"})
    assert "/first.md" in notes.manifest()
    assert "/second.md" not in notes.manifest()
    assert "/second.md" in await other.amanifest()
    assert "undoOtherWorkspaceFile" not in tools
    tools["undoNotesWorkspaceFile"].invoke({"path": "/first.md"})
    assert not workspace.exists("/first.md")


def test_the_deny_rules_of_deepagents_hold_by_every_name(workspace):
    for path in ["/private/key", "/caf\u00e9/key"]:
        workspace.write(path, "SECRET")
    workspace.write("/open/e\u0301", "plain")
    workspace.exec("ln -s private door; ln -s private/key link; ln -s private/new dangling")
    paths = ["/private/**", "/caf\u00e9/**", "/n\u00e9/**"]
    rules = [FilesystemPermission(operations=["read", "write"], paths=paths, mode="deny")]

    def run(*calls):
        backend = CairnBackend(workspace)
        agent = create_deep_agent(scripted(*calls), backend=backend, permissions=rules)
        return answers(agent.invoke(PROMPT))

    head = workspace.usage().head
    calls = [write("deepagents", path, "x") for path in ["/dangling", "/ne\u0301/a"]]
    calls += [("delete", {"file_path": "/door/key"}), ("ls", {"path": "/door"})]
    for path in ["/door/key", "/link", "/cafe\u0301/key", "//private/key", "/\\private/key"]:
        calls += [read("deepagents", path), write("deepagents", path, "x")]
        calls += [edit("deepagents", path, "SECRE", "x")]
        calls += [("grep", {"pattern": "S", "path": path, "output_mode": "content"})]
    calls += [("grep", {"pattern": "S", "glob": "door/*", "output_mode": "content"})]
    assert [answer for answer in run(*calls) if "SECRET" in answer] == []
    assert workspace.usage().head == head

    plain, deleted = run(read("deepagents", "/open/e\u0301"), ("delete", {"file_path": "/link"}))
    assert "plain" in plain
    assert deleted == "Deleted /link"
    following = CairnBackend(workspace, follow_links=True)
    assert following.read("/door/key").file_data["content"] == "SECRET"


@each_framework
def test_each_run_is_a_turn_with_its_prompt(framework, workspace):
    def agent(path):
        calls = [write(framework, path, "old"), edit(framework, path, "old", "new")]
        return build(framework, workspace, calls, middleware=[CairnTurns(workspace)])

    first = agent("/a").invoke(PROMPT)["cairn_turn"]
    second = asyncio.run(agent("/b").ainvoke(PROMPT))["cairn_turn"]
    for turn in (first, second):
        assert [record.message for record in workspace.log(turn=turn)] == [None, None, "Go."]
    workspace.revert(of_turn=first)
    assert [file.path for file in workspace.list()] == ["/b"]


@each_framework
def test_a_message_is_rewound_by_its_id(framework, workspace):
    calls = [write(framework, "/a", "1")]
    agent = build(framework, workspace, calls, middleware=[CairnTurns(workspace)])
    message = agent.invoke(PROMPT)["messages"][0]
    assert workspace.exists("/a")
    workspace.rewind(message.id)
    assert not workspace.exists("/a")


def test_the_servers_policy_binds_the_backend(tmp_path):
    (config := tmp_path / "cairn.toml").write_text('read_only = true\nenable = ["exec"]')
    with cairnfs.open("memory://", config=config) as store:
        workspace = store.workspace()
        workspace.write("/a", "old")
        calls = [write("sandbox", "/b", ""), edit("sandbox", "/a", "old", "new")]
        calls += [("delete", {"file_path": "/a"}), ("execute", {"command": "rm a"})]
        for framework in ("deepagents", "sandbox"):
            agent = build(framework, workspace, [*calls, read(framework, "/a")])
            assert "old" in answers(agent.invoke(PROMPT))[-1]
        assert CairnBackend(workspace).upload_files([("/b", b"")])[0].error == "permission_denied"
        assert workspace.head().head == 1


@each_framework
async def test_a_handles_policy_and_approver_bind_the_agent(framework, workspace):
    async def approve(question):
        return "+yes" in question.patch

    files = workspace.with_policy({"guardrails": {"approval_under": ["/out"]}})
    calls = [write(framework, f"/out/{word}", word) for word in ("yes", "no")]
    result = await build(framework, files.with_approver(approve), calls).ainvoke(PROMPT)
    statuses = [message.status for message in result["messages"] if message.type == "tool"]
    assert statuses == ["success", "error"]
    assert [file.path for file in workspace.glob("*")] == ["/out/yes"]


def test_each_toolkit_has_its_own_policy(workspace):
    reader = CairnToolkit(workspace, prefix="docs", policy={"read_only": True})
    asking = {"defaults": {"needs_approval": True}}
    writer = CairnToolkit(lambda _: workspace, template=workspace, policy=asking, approve=bool)
    tools = {tool.name: tool for tool in reader.get_tools() + writer.get_tools()}
    assert "writeDocsWorkspaceFile" not in tools
    tools["writeWorkspaceFile"].invoke({"path": "/a", "content": "1"})
    assert tools["readDocsWorkspaceFile"].invoke({"path": "/a"}) == "1"


@each_framework
def test_the_model_hears_of_an_encoding_and_of_skipped_documents(framework, workspace):
    workspace.write("/old.txt", "café crème\n".encode("utf-16"))
    workspace.write("/paper.pdf", b"%PDF-1.4\n\0\xff")
    grep = ("grep", {"pattern": "caf"})
    if framework == "langchain":
        grep = ("grepWorkspace", {"query": "caf"})
    calls = [read(framework, "/old.txt"), grep]
    shown, found = answers(build(framework, workspace, calls).invoke(PROMPT))
    assert "café" in shown
    assert "utf-16" in shown.lower()
    assert "/old.txt" in found
    assert "PDF" in found or "documents" in found


def test_a_program_gets_no_notes_from_the_backend(workspace):
    workspace.write("/old.txt", "café\n".encode("utf-16"))
    workspace.write("/paper.pdf", b"%PDF-1.4\n\0\xff")
    assert CairnBackend(workspace).read("/old.txt").file_data["content"] == "café\n"
    assert CairnBackend(workspace).grep("caf").error is None


def test_an_agents_token_keeps_the_turn_without_its_prompt(server):
    with cairnfs.open(server["url"], token=server["token"]) as admin:
        token = admin.create_token("agent", agent=True).token
        with cairnfs.open(server["url"], token=token) as store:
            files, calls = store.workspace("agent"), [write("langchain", "/a", "1")]
            result = build("langchain", files, calls, middleware=[CairnTurns(files)]).invoke(PROMPT)
        [record] = admin.workspace("agent").log()
    assert (record.turn, record.message) == (result["cairn_turn"], None)
