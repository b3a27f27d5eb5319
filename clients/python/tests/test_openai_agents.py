"""The apply_patch editor in the loop of the OpenAI Agents SDK, with its scripted model."""

import asyncio

import pytest
from agents import Agent, ApplyPatchTool, RunConfig, Runner, apply_diff
from agents.editor import ApplyPatchOperation
from agents.testing import ScriptedModel, assistant_message, function_call

from cairnfs.openai_agents import CairnEditor, CairnTurns

CONFIG = RunConfig(tracing_disabled=True)


def agent(source, *operations, name="editor"):
    steps = [
        [{"type": "apply_patch_call", "call_id": f"call{number}", "operation": operation}]
        for number, operation in enumerate(operations)
    ]
    model = ScriptedModel([*steps, [assistant_message("Done.")]])
    return Agent(name, model=model, tools=[ApplyPatchTool(CairnEditor(source))])


def create(path, diff="+one\n+two\n+\n"):
    return {"type": "create_file", "path": path, "diff": diff}


def statuses(result):
    outputs = (item for item in result.new_items if item.type == "tool_call_output_item")
    return [item.raw_item["status"] for item in outputs]


async def test_patches_apply_as_the_sdk_applies_them(workspace):
    created, updated = create("a.txt"), "@@ one\n-two\n+2\n"
    editor = agent(
        workspace,
        created,
        {"type": "update_file", "path": "a.txt", "diff": updated},
        {"type": "update_file", "path": "a.txt", "diff": "@@\n-absent\n+x\n"},
        create("b.txt"),
        {"type": "delete_file", "path": "b.txt"},
    )
    result = await Runner.run(editor, "Go.", run_config=CONFIG)
    assert statuses(result) == ["completed", "completed", "failed", "completed", "completed"]
    expected = apply_diff(apply_diff("", created["diff"], "create"), updated)
    assert workspace.read_text("/a.txt") == expected == "one\n2\n"
    moving = ApplyPatchOperation("update_file", "a.txt", "-2\n+3\n", move_to="c.txt")
    await CairnEditor(workspace).update_file(moving)
    assert [file.path for file in workspace.list()] == ["/c.txt"]


@pytest.mark.parametrize(
    "operation",
    [create("a", "+x\n*** Delete File: kept\n"), create("a\n*** Delete File: kept", "+x")],
)
async def test_an_operation_touches_only_its_own_path(workspace, operation):
    workspace.write("/kept", "")
    result = await Runner.run(agent(workspace, operation), "Go.", run_config=CONFIG)
    assert (statuses(result), workspace.head().head) == (["failed"], 1)


async def test_policy_and_approval(workspace):
    files = workspace.with_policy({"guardrails": {"approval_under": ["/"]}})
    files = files.with_approver(lambda question: "+yes" in question.patch)
    editor = agent(files, create("a", "+yes"), create("b", "+no"))
    assert statuses(await Runner.run(editor, "Go.", run_config=CONFIG)) == ["completed", "failed"]
    assert [file.path for file in workspace.list()] == ["/a"]


async def test_each_run_is_one_turn_in_its_users_workspace(store, workspace):
    def pick(context):
        return store.workspace(f"{workspace.namespace}/{context.context}")

    async def run(user):
        model = ScriptedModel([[function_call("transfer_to_editor", "{}", call_id="handoff")]])
        first = Agent("first", model=model, handoffs=[agent(pick, create("a"))])
        prompt = [{"role": "user", "content": [{"type": "input_text", "text": f"I am {user}."}]}]
        return await Runner.run(first, prompt, context=user, hooks=hooks, run_config=CONFIG)

    hooks = CairnTurns(pick)
    for result in await asyncio.gather(run("ann"), run("bo")):
        context = result.context_wrapper
        [turn] = pick(context).turns()
        assert (turn.turn, turn.files) == (CairnTurns.turn(context), 1)
        assert turn.prompt == f"I am {context.context}."
