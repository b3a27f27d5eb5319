"""Pydantic AI's own conformance suite, and its agent loop with a scripted model."""

import pytest
from pydantic_ai import Agent, RunContext, UserError
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.workspaces import conformance

from cairnfs.pydantic_ai import CairnSandboxBackend, CairnWorkspace, CairnWorkspaceBackend

LEFT_OUT = {
    "test_a_backend_attached_by_ref_reaches_a_detached_process": "a child ends with its command",
    "test_cancellation_stops_foreground_work": "a command's files appear when it has ended",
    "test_permission_denied_uses_builtin_error": "a file's mode does not bind the file methods",
}


class TestFiles(conformance.WorkspaceBackendSuite):
    backend_class = CairnWorkspaceBackend

    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"

    @pytest.fixture
    def backend(self, workspace):
        return self.backend_class(workspace)

    @pytest.fixture
    def can_detect_exit_with_inherited_output_pipes(self):
        """The test needs a child that outlives its command, and the sandbox ends them together."""
        return False

    @pytest.fixture
    def attach_backend(self, store):
        return lambda ref: self.backend_class(store.workspace(ref.id))


class TestSandbox(TestFiles):
    backend_class = CairnSandboxBackend

    @pytest.fixture(autouse=True)
    def leave_out(self, request):
        if reason := LEFT_OUT.get(request.node.originalname):
            pytest.skip(reason)


def agent(capability, *calls):
    replies = iter([*(ToolCallPart(*call) for call in calls), TextPart("Done.")])
    model = FunctionModel(lambda messages, info: ModelResponse([next(replies)]))
    made = Agent(model, capabilities=[capability])

    @made.tool
    async def write(ctx: RunContext, path: str) -> str:
        try:
            await ctx.workspace.write_text(path, "text")
        except PermissionError:
            return "refused"
        return "written"

    @made.tool
    async def shell(ctx: RunContext, script: str) -> str:
        return (await ctx.workspace.run(script, shell=True)).stdout

    return made


def answers(result):
    parts = (part for message in result.all_messages() for part in message.parts)
    return [part.content for part in parts if part.part_kind == "tool-return"]


async def test_a_run_is_a_turn_with_its_prompt(workspace):
    calls = [("write", {"path": "a"}), ("shell", {"script": "cat a; cp a b"})]
    result = await agent(CairnWorkspace(workspace, commands=True), *calls).run("Go.")
    assert answers(result) == ["written", "text"]
    [turn] = workspace.turns()
    assert (turn.turn, turn.prompt, turn.files) == (result.run_id, "Go.", 2)
    workspace.rewind(result.run_id)
    assert list(workspace.list()) == []


async def test_policy_binds_a_run(workspace):
    files = workspace.with_policy({"guardrails": {"file_names": ["*.md"]}})
    calls = [("write", {"path": path}) for path in ("a.md", "a.sh")]
    assert answers(await agent(CairnWorkspace(files), *calls).run("Go.")) == ["written", "refused"]


async def test_a_history_never_leads_to_another_users_files(store, workspace):
    capability = CairnWorkspace(lambda ctx: store.workspace(f"{workspace.namespace}/{ctx.deps}"))
    first = await agent(capability, ("write", {"path": "a"})).run("Go.", deps="ann")
    await agent(capability).run("More.", deps="ann", message_history=first.all_messages())
    with pytest.raises(UserError, match="recognized"):
        await agent(capability).run("More.", deps="bo", message_history=first.all_messages())
