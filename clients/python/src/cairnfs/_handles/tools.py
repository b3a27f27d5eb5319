"""The agent tools, and the calls that wait for a reviewer."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Plan, Request, fetch, segment
from ..models import Approval, CallOutcome, ToolDefinition, ToolResult
from .changes import Changes


class Tools(Changes):
    def _toolset(
        self, profile: str | None, prefix: str | None, enable: Sequence[str] | None
    ) -> dict[str, Any]:
        if enable is None:
            enable = self._caller.connection.default_enable
        names = enable if enable is None or isinstance(enable, str) else ",".join(enable)
        if self._documents and names is not None:
            names = f"{names},documents".lstrip(",")
        return {"profile": profile, "prefix": prefix, "enable": names}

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
        # In this format every tool has a description and a schema, Anthropic's own included.
        found = yield from self._get("/tools", self._toolset(profile, prefix, enable))
        tools = [{**tool, "input_schema": tool["inputSchema"]} for tool in found["tools"]]
        return parse(list[ToolDefinition], tools)

    @operation
    def tool_definitions(
        self,
        format: Literal["anthropic", "openai", "mcp"],
        *,
        profile: str | None = None,
        prefix: str | None = None,
        enable: Sequence[str] | None = None,
    ) -> Plan[list[dict[str, Any]]]:
        """The same tools as JSON, ready to be sent to a model's API."""
        query = {**self._toolset(profile, prefix, enable), "format": format}
        return list((yield from self._get("/tools", query))["tools"])

    @operation
    def tool_names(
        self,
        *,
        profile: str | None = None,
        prefix: str | None = None,
        enable: Sequence[str] | None = None,
    ) -> Plan[dict[str, str]]:
        """Each tool's key, such as `readFile`, with the name that `prefix` gives it."""
        found = yield from self._get("/tools", self._toolset(profile, prefix, enable))
        return dict(found["names"])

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
        ask = "caller" if self._caller.asks_itself() else None
        query = {**self._step_query(), **self._toolset(profile, prefix, enable), "ask": ask}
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

    @operation
    def mcp(
        self,
        message: Mapping[str, Any],
        *,
        profile: str | None = None,
        prefix: str | None = None,
        enable: Sequence[str] | None = None,
    ) -> Plan[dict[str, Any] | None]:
        """Sends one JSON-RPC message of MCP, and gives the answer, if it has one."""
        query = {**self._step_query(), **self._toolset(profile, prefix, enable)}
        accept = {"Accept": "application/json, text/event-stream"}
        route = self._writable_route("/mcp")
        response = yield Request(
            "POST", route, query, dict(message), patient=True, keyless=True, headers=accept
        )
        if response.headers.get("Content-Type", "").startswith("text/event-stream"):
            # Reports of progress come first.
            return dict(json.loads(response.content.rpartition(b"\ndata:")[2].partition(b"\n")[0]))
        return dict(response.json()) if response.content else None

    @operation
    def approvals(self) -> Plan[list[Approval]]:
        """The calls that wait for a reviewer, oldest first."""
        return parse(list[Approval], (yield from self._get("/approvals", {}))["approvals"])

    @operation
    def decide(self, id: str, *, approve: bool) -> Plan[None]:
        """Approves or refuses a call that waits for a reviewer."""
        yield from self._post_once(f"/approvals/{segment(id)}", {"approve": approve})

    @operation
    def outcome(self, outcome_id: str) -> Plan[CallOutcome]:
        """What became of a call after it was decided."""
        return parse(CallOutcome, (yield from self._get(f"/outcomes/{segment(outcome_id)}", {})))
