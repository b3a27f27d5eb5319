"""Commands and the agent tools."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._changes import Changes
from ._methods import operation
from ._wire import Plan, Request, fetch, given, parse, segment
from .models import ExecResult, ToolDefinition, ToolResult


class Agents(Changes):
    def _toolset(
        self, profile: str | None, prefix: str | None, enable: Sequence[str] | None
    ) -> dict[str, Any]:
        if enable is None:
            enable = self._connection.default_enable
        names = enable if enable is None or isinstance(enable, str) else ",".join(enable)
        if self._documents and names is not None:
            names = f"{names},documents".lstrip(",")
        return {"profile": profile, "prefix": prefix, "enable": names}

    @operation
    def exec(
        self,
        command: str | Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str | None = None,
        timeout_ms: int | None = None,
    ) -> Plan[ExecResult]:
        """Runs a bash script, or a list of words, in a sandbox with the files at /workspace.

        All that it changes is one step. `cwd` is a path of the workspace. The default
        timeout is 2 minutes.
        """
        body = {
            **({"script": command} if isinstance(command, str) else {"command": list(command)}),
            "cwd": cwd,
            "env": None if env is None else dict(env),
            "stdin": stdin,
            "timeout_ms": timeout_ms,
        }
        route = self._writable_route("/exec")
        request = Request("POST", route, self._author(), given(body), patient=True)
        return parse(ExecResult, (yield from fetch(request)))

    @operation
    def tools(
        self,
        *,
        profile: str | None = None,
        prefix: str | None = None,
        enable: Sequence[str] | None = None,
    ) -> Plan[list[ToolDefinition]]:
        """The agent tools' definitions.

        `profile` picks the set, `prefix` goes into each name, and `enable` names opt-in tools,
        such as `undo`. An agent's token may set none of these.
        """
        query = {**self._toolset(profile, prefix, enable), "format": "anthropic"}
        return parse(list[ToolDefinition], (yield from self._get("/tools", query))["tools"])

    @operation
    def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any],
        *,
        profile: str | None = None,
        prefix: str | None = None,
        enable: Sequence[str] | None = None,
    ) -> Plan[ToolResult]:
        """Calls a tool. Give the options that `tools` was given."""
        query = {**self._author(), **self._toolset(profile, prefix, enable)}
        route = self._writable_route(f"/tools/{segment(name)}")
        request = Request("POST", route, query, dict(arguments), patient=True)
        return parse(ToolResult, (yield from fetch(request)))

    @operation
    def manifest(
        self,
        *,
        profile: str | None = None,
        prefix: str | None = None,
        enable: Sequence[str] | None = None,
    ) -> Plan[str]:
        """A short description of the files, for a system prompt."""
        found = yield from self._get("/manifest", self._toolset(profile, prefix, enable))
        return str(found["text"])
