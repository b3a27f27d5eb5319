"""Cairn's agent tools for LangChain: `create_agent(model, CairnToolkit(workspace).get_tools())`."""

from collections.abc import Sequence
from typing import Any

try:
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool, StructuredTool, ToolException
except ModuleNotFoundError as missing:
    missing.msg += '; run `pip install "cairnfs[langchain]"`'
    raise

from ._adapters.common import AnyWorkspace, refusals_as
from ._adapters.resolve import Source, resolve
from ._handles.workspace import Workspace
from ._transport.caller import Approver
from .errors import InvalidInputError
from .models import ToolDefinition, ToolResult
from .options import Policy

__all__ = ["CairnToolkit"]


class CairnToolkit:
    """A workspace's tools and manifest.

    `workspace` may be a function that picks one from the run's config, for each call. The tools
    are defined before any run, so `template` must then be some workspace of the same server.
    `policy` and `approve` do what `with_policy` and `with_approver` do, for every workspace.
    """

    def __init__(
        self,
        workspace: Source,
        *,
        template: AnyWorkspace | None = None,
        profile: str | None = None,
        prefix: str | None = None,
        enable: Sequence[str] | None = None,
        policy: Policy | None = None,
        approve: Approver | None = None,
    ) -> None:
        if template is None:
            if callable(workspace):
                raise InvalidInputError(
                    "with a function, also pass `template=store.workspace()` to define the tools"
                )
            template = workspace
        self._source = workspace
        self._policy = policy
        self._approve = approve
        self._template = self._governed(template)
        self._options: dict[str, Any] = {"profile": profile, "prefix": prefix, "enable": enable}

    def get_tools(self) -> list[BaseTool]:
        """The tools, for `invoke` and `ainvoke` alike."""
        files = self._template
        found = files._caller.run(Workspace.tools(files, **self._options))
        return [self._wrap(tool) for tool in found]

    async def aget_tools(self) -> list[BaseTool]:
        """`get_tools` for async code."""
        files = self._template
        found = await files._caller.arun(Workspace.tools(files, **self._options))
        return [self._wrap(tool) for tool in found]

    def manifest(self, config: RunnableConfig | None = None) -> str:
        """A short description of the files, for a system prompt. Within a run, omit `config`."""
        files = self._resolve(config)
        return files._caller.run(Workspace.manifest(files, **self._options))

    async def amanifest(self, config: RunnableConfig | None = None) -> str:
        """`manifest` for async code."""
        files = self._resolve(config)
        return await files._caller.arun(Workspace.manifest(files, **self._options))

    def _resolve(self, config: RunnableConfig | None) -> AnyWorkspace:
        return self._governed(resolve(self._source, config))

    def _governed(self, files: AnyWorkspace) -> AnyWorkspace:
        files = files.with_policy(self._policy) if self._policy else files
        return files.with_approver(self._approve) if self._approve else files

    def _wrap(self, tool: ToolDefinition) -> BaseTool:
        def call(run_config: RunnableConfig, **arguments: Any) -> tuple[Any, Any]:
            files = self._resolve(run_config)
            plan = Workspace.call_tool(files, tool.name, arguments, **self._options)
            with refusals_as(ToolException):
                return _answer(files._caller.run(plan))

        async def acall(run_config: RunnableConfig, **arguments: Any) -> tuple[Any, Any]:
            files = self._resolve(run_config)
            plan = Workspace.call_tool(files, tool.name, arguments, **self._options)
            with refusals_as(ToolException):
                return _answer(await files._caller.arun(plan))

        return StructuredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.input_schema,
            func=call,
            coroutine=acall,
            response_format="content_and_artifact",
            handle_tool_error=True,
        )


def _answer(result: ToolResult) -> tuple[Any, Any]:
    if not result.image:
        return result.text, result.structured
    image = {"type": "image", "base64": result.image.base64, "mime_type": result.image.mime_type}
    return [{"type": "text", "text": result.text}, image], result.structured
