"""Claude's memory tool: `client.beta.messages.tool_runner(tools=[CairnMemoryTool(workspace)])`."""

from collections.abc import Mapping

try:
    from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool, ToolError
    from anthropic.types.beta import BetaCacheControlEphemeralParam, BetaMemoryTool20250818Param
except ModuleNotFoundError as missing:
    missing.msg += '; run `pip install "cairnfs[anthropic]"`'
    raise

from ._adapters.common import AnyWorkspace, call_opt_in, refusals_as
from ._transport.wire import Plan

__all__ = ["AsyncCairnMemoryTool", "CairnMemoryTool"]


class _Memory:
    def __init__(
        self,
        workspace: AnyWorkspace,
        *,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        self._workspace = workspace
        self._cache_control = cache_control

    def to_dict(self) -> BetaMemoryTool20250818Param:
        """The tool's definition, which is only its type and name."""
        definition: BetaMemoryTool20250818Param = {"type": "memory_20250818", "name": "memory"}
        if self._cache_control is not None:
            definition["cache_control"] = self._cache_control
        return definition

    def _call(self, input: object) -> Plan[str]:
        if not isinstance(input, Mapping):
            raise ToolError("the input must be an object with a `command`")
        with refusals_as(ToolError):
            return (yield from call_opt_in(self._workspace, "memory", input)).text


class CairnMemoryTool(_Memory, BetaBuiltinFunctionTool):
    """Keeps Claude's memories under `/memories` in a workspace, where every change can be undone.

    The tool runner tells a tool nothing about the conversation. To record a turn and its prompt,
    pass the handle that `begin_turn` gives.
    """

    def call(self, input: object) -> str:
        """Carries out one command. A refusal reaches the model as an error."""
        return self._workspace._caller.run(self._call(input))


class AsyncCairnMemoryTool(_Memory, BetaAsyncBuiltinFunctionTool):
    """`CairnMemoryTool` for the tool runner of `AsyncAnthropic`."""

    async def call(self, input: object) -> str:
        """Carries out one command. A refusal reaches the model as an error."""
        return await self._workspace._caller.arun(self._call(input))
