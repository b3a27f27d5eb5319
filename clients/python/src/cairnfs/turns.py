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

from ._adapters.common import begin_turn
from ._adapters.resolve import Source, current_turn, resolve
from ._transport.wire import T

__all__ = ["CairnTurns"]


class _TurnState(AgentState[Any]):
    cairn_turn: NotRequired[str]


class CairnTurns(AgentMiddleware[_TurnState]):
    """Makes each run of a LangChain agent or a deep agent one turn, with its prompt.

    A turn is named by the id of the user's message, so `rewind(message.id)` goes back to before
    it. The run's result has that id under `cairn_turn` too.
    """

    def __init__(self, workspace: Source) -> None:
        self._source = workspace
        self.state_schema = _TurnState

    def before_agent(self, state: _TurnState, runtime: Any) -> dict[str, Any]:
        files, (turn, prompt) = resolve(self._source), _turn(state)
        files._caller.run(begin_turn(files, turn, prompt))
        return {"cairn_turn": turn}

    async def abefore_agent(self, state: _TurnState, runtime: Any) -> dict[str, Any]:
        files, (turn, prompt) = resolve(self._source), _turn(state)
        await files._caller.arun(begin_turn(files, turn, prompt))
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


def _turn(state: _TurnState) -> tuple[str, str]:
    """The run's turn and prompt."""
    for message in reversed(state["messages"]):
        if message.type == "human":
            return message.id or uuid4().hex, message.text
    return uuid4().hex, ""


@contextmanager
def _in_turn(request: ToolCallRequest) -> Iterator[None]:
    token = current_turn.set(request.state.get("cairn_turn"))
    try:
        yield
    finally:
        current_turn.reset(token)
