"""An editor for the OpenAI Agents SDK: `Agent(tools=[ApplyPatchTool(CairnEditor(workspace))])`."""

import weakref
from collections.abc import Callable
from typing import Any
from uuid import uuid4

try:
    from agents import RunContextWrapper, RunHooks
    from agents.editor import ApplyPatchOperation, ApplyPatchResult
except ModuleNotFoundError as missing:
    missing.msg += '; run `pip install "cairnfs[openai-agents]"`'
    raise

from ._adapters.common import AnyWorkspace, begin_turn, call_opt_in
from .errors import CairnError, InvalidInputError

__all__ = ["CairnEditor", "CairnTurns"]

_Source = AnyWorkspace | Callable[[RunContextWrapper[Any]], AnyWorkspace]

# By the identity of a run's `usage`, the one object that all of the run's contexts share.
_turns: dict[int, str] = {}


class CairnTurns(RunHooks[Any]):
    """Makes each run one turn, with its prompt: `Runner.run(..., hooks=CairnTurns(workspace))`."""

    def __init__(self, workspace: _Source) -> None:
        self._source = workspace

    @staticmethod
    def turn(context: RunContextWrapper[Any]) -> str | None:
        """A run's turn, for `revert` or `rewind`. Pass the result's `context_wrapper`."""
        return _turns.get(id(context.usage))

    async def on_agent_start(self, context: RunContextWrapper[Any], agent: Any) -> None:
        """Begins the turn. An agent that takes over the run stays in it."""
        if self.turn(context) is None:
            files = self._source(context) if callable(self._source) else self._source
            turn = _turns[id(context.usage)] = uuid4().hex
            weakref.finalize(context.usage, _turns.pop, id(context.usage))
            await files._caller.arun(begin_turn(files, turn, _prompt(context.turn_input)))


class CairnEditor:
    """Applies a model's patches to a workspace. Each operation is one step, whole or not at all.

    `workspace` may be a function that picks one from the run's context, for each call.
    """

    def __init__(self, workspace: _Source) -> None:
        self._source = workspace

    async def create_file(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        """Creates a file, and refuses one that exists."""
        return await self._apply("Add", operation)

    async def update_file(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        """Applies hunks to a file, and perhaps moves it."""
        return await self._apply("Update", operation)

    async def delete_file(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        """Deletes a file."""
        return await self._apply("Delete", operation)

    async def _apply(self, action: str, operation: ApplyPatchOperation) -> ApplyPatchResult:
        files = self._workspace(operation.ctx_wrapper)
        try:
            plan = call_opt_in(files, "apply_patch", {"input": _patch(action, operation)})
            return ApplyPatchResult("completed", (await files._caller.arun(plan)).text)
        except CairnError as error:
            return ApplyPatchResult("failed", str(error))

    def _workspace(self, context: RunContextWrapper[Any] | None) -> AnyWorkspace:
        if not callable(self._source):
            files = self._source
        elif context is None:
            raise InvalidInputError("a function picks the workspace only within a run")
        else:
            files = self._source(context)
        turn = None if context is None else CairnTurns.turn(context)
        return files if turn is None else files.with_turn(turn)


def _patch(action: str, operation: ApplyPatchOperation) -> str:
    """The operation as a whole patch, which must touch only the paths that the SDK was shown."""
    for path in filter(None, (operation.path, operation.move_to)):
        if "\n" in path or path != path.strip():
            raise InvalidInputError(f"a patch cannot name the path {path!r}")
    body = operation.diff.removesuffix("\n").split("\n") if operation.diff else []
    if body and body[-1].strip() == "*** End Patch":
        body.pop()
    for line in body:
        if line.startswith("***") and line.rstrip() != "*** End of File":
            raise InvalidInputError(f"Invalid Line: {line}; use one operation for each file")
    move = [f"*** Move to: {operation.move_to}"] if operation.move_to else []
    lines = [f"*** {action} File: {operation.path}", *move, *body]
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def _prompt(items: list[Any]) -> str:
    contents = (item["content"] for item in reversed(items) if item.get("role") == "user")
    content = next(contents, "")
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)
