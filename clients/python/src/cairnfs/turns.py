"""One turn for each prompt: `create_agent(model, tools, middleware=[CairnTurns(workspace)])`."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ToolCallRequest
    from typing_extensions import NotRequired
except ModuleNotFoundError as missing:
    missing.msg += '; run `pip install "cairnfs[langchain]"`'
    raise

from ._resolve import Source, current_turn, resolve
from ._wire import T

__all__ = ["CairnTurns"]

# At four bytes a character, this is still within the server's limit on a message.
_PROMPT_CHARS = 16_000


class _TurnState(AgentState[Any]):
    cairn_turn: NotRequired[str]


class CairnTurns(AgentMiddleware[_TurnState]):
    """Makes each run of a LangChain agent or a deep agent one turn, with its prompt.

    The run's result has the turn's id under `cairn_turn`, ready for `revert` or `rewind`.
    """

    def __init__(self, workspace: Source) -> None:
        self._source = workspace
        self.state_schema = _TurnState

    def before_agent(self, state: _TurnState, runtime: Any) -> dict[str, Any]:
        files, turn = resolve(self._source), uuid4().hex
        files._connection.run(files._begin_turn(turn, _prompt(state)))
        return {"cairn_turn": turn}

    async def abefore_agent(self, state: _TurnState, runtime: Any) -> dict[str, Any]:
        files, turn = resolve(self._source), uuid4().hex
        await files._connection.arun(files._begin_turn(turn, _prompt(state)))
        return {"cairn_turn": turn}

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], T]
    ) -> T:
        with _in_turn(request):
            return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[T]]
    ) -> T:
        with _in_turn(request):
            return await handler(request)


def _prompt(state: _TurnState) -> str | None:
    prompts = (message.text for message in reversed(state["messages"]) if message.type == "human")
    return next(prompts, "")[:_PROMPT_CHARS] or None


@contextmanager
def _in_turn(request: ToolCallRequest) -> Iterator[None]:
    token = current_turn.set(request.state.get("cairn_turn"))
    try:
        yield
    finally:
        current_turn.reset(token)
