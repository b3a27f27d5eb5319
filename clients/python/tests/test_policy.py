"""A handle's policy, and approval by a callback or a reviewer."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest

import cairnfs
from cairnfs import errors

ASKING = {"guardrails": {"approval_under": ["/out"]}}
CHANGES = {
    "tool": lambda files: files.call_tool(
        "writeWorkspaceFile", {"path": "/out/a", "content": "new\n"}
    ),
    "write": lambda files: files.write("/out/a", "new\n"),
    "upload": lambda files: files.write("/out/a", io.BytesIO(b"new\n")),
    "edit": lambda files: files.edit("/out/a", "old", "new"),
    "command": lambda files: files.exec("echo new > out/a"),
}
each_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


def refused(change, files):
    """A command reports the refusal of its changes, where other calls raise it."""
    try:
        return getattr(change(files), "refused", None) is not None
    except errors.PermissionDeniedError:
        return True


@each_change
def test_the_approver_sees_the_diff_and_decides(workspace, change):
    workspace.write("/out/a", "old\n")
    files, asked = workspace.with_policy(ASKING), []

    def approve(question):
        asked.append(question)
        return workspace.read("/out/a") == b"old\n"

    assert refused(change, files)
    assert refused(change, files.with_approver(lambda question: False))
    assert workspace.head().head == 1
    assert not refused(change, files.with_approver(approve))
    assert workspace.read("/out/a") == b"new\n"
    [question] = asked
    assert "-old\n+new\n" in question.patch
    assert [file.change.path for file in question.diff.files] == ["/out/a"]


def test_a_change_in_between_is_asked_about_again(workspace):
    workspace.write("/out/a", "old\n")
    patches = []

    def approve(question):
        patches.append(question.patch)
        if len(patches) == 1:
            workspace.write("/out/a", "theirs\n")
        return True

    workspace.with_policy(ASKING).with_approver(approve).write("/out/a", "new\n")
    assert ["-theirs" in patch for patch in patches] == [False, True]


@each_change
def test_only_true_is_a_yes(workspace, change):
    async def cannot_be_awaited_here(question):
        return True

    workspace.write("/out/a", "old\n")
    for approver, error in [
        (lambda question: "no", errors.InvalidInputError),
        (cannot_be_awaited_here, errors.InvalidInputError),
        (lambda question: 1 / 0, ZeroDivisionError),
    ]:
        with pytest.raises(error):
            change(workspace.with_policy(ASKING).with_approver(approver))
    assert workspace.exec("cat out/a", timeout_ms=30_000).stdout == "old\n"


def test_a_stream_is_never_sent_again_empty(workspace):
    files = workspace.with_policy(ASKING).with_approver(lambda question: True)
    with pytest.raises(errors.NeedsApprovalError, match="seekable"):
        files.write("/out/a", iter([b"new"]))
    assert not workspace.exists("/out/a")


async def test_approvers_in_async_code():
    async def approve(question):
        return "yes" in question.patch

    async with cairnfs.open_async("memory://") as store:
        files = store.workspace().with_policy(ASKING)
        await files.with_approver(approve).write("/out/a", "yes")
        await files.with_approver(lambda question: True).write("/out/b", "")
        with pytest.raises(errors.PermissionDeniedError):
            await files.with_approver(approve).write("/out/c", "no")
        assert [file.path async for file in files.list("/out")] == ["/out/a", "/out/b"]


def test_a_reviewer_decides(workspace):
    files = workspace.with_policy(ASKING).with_approver("reviewer")
    arguments = {"path": "/out/a", "content": "1"}
    with ThreadPoolExecutor() as pool:
        call = pool.submit(files.call_tool, "writeWorkspaceFile", arguments)
        while not (waiting := workspace.approvals()):
            assert not call.done(), call.result()
        workspace.decide(waiting[0].id, approve=True)
        call.result()
    assert (waiting[0].arguments, workspace.read("/out/a")) == (arguments, b"1")
    assert workspace.outcome(waiting[0].outcome_id).state == "done"


def test_a_policy_binds_its_own_handle_alone(workspace):
    workspace.write("/secret", "1")
    policy = {"read_only": True, "deny": {"readFile": ["/secret"]}}
    files = workspace.with_policy(policy).begin_turn("t").with_policy()
    policy.clear()
    assert "writeWorkspaceFile" not in [tool.name for tool in files.tools()]
    for call in (
        lambda: files.write("/a", ""),
        lambda: files.read("/secret"),
        lambda: files.read_stream("/secret").__enter__(),
    ):
        with pytest.raises(errors.PermissionDeniedError):
            call()
    for way_round in (
        files.undo,
        lambda: next(files.diff()),
        lambda: files.with_policy({"read_only": False}),
    ):
        with pytest.raises(errors.InvalidInputError):
            way_round()
    assert workspace.write("/a", workspace.read("/secret")).record


def test_a_client_cannot_loosen_the_servers_policy(tmp_path):
    (config := tmp_path / "cairn.toml").write_text("read_only = true")
    with cairnfs.open("memory://", config=config) as store:
        with pytest.raises(errors.PermissionDeniedError):
            store.workspace().with_policy({"read_only": False}).write("/a", "")
        assert store.workspace().write("/a", "").record


def test_only_an_open_server_gives_commands_the_network(workspace):
    wanted = {"sandbox": {"network": True}}
    with pytest.raises(errors.PermissionDeniedError):
        workspace.with_policy(wanted).exec("true")
    with cairnfs.open("memory://", network=True) as store:
        assert store.workspace().with_policy(wanted).exec("true").exit_code == 0


def test_names_definitions_and_notes(store, workspace):
    assert workspace.tool_names(prefix="my-notes")["readFile"] == "readMyNotesWorkspaceFile"
    assert [vars(tool) for tool in workspace.tools()] == workspace.tool_definitions("anthropic")
    assert all(tool.input_schema for tool in workspace.tools(enable=["memory"]))
    sent = [{"name": "Q3", "path": "/1"}, {"name": "Logo", "path": "/2", "shown_as_image": True}]
    assert store.attachment_note(sent).endswith(": Q3 (/1)")
    call = {"name": "writeWorkspaceFile", "arguments": {"path": "/a", "content": "1"}}
    answer = workspace.mcp({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": call})
    assert (answer["id"], workspace.read("/a")) == (7, b"1")
