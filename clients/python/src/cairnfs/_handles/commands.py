"""Commands and background processes, which run in a sandbox with the files at /workspace."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Plan, Request, fetch, given, segment
from ..models import ExecResult, ProcessInfo, ProcessOutput
from .changes import Changes


def _command_fields(
    command: str | Sequence[str],
    cwd: str | None,
    env: Mapping[str, str] | None,
    timeout_ms: int | None,
) -> dict[str, Any]:
    return {
        **({"script": command} if isinstance(command, str) else {"command": list(command)}),
        "cwd": cwd,
        "env": None if env is None else dict(env),
        "timeout_ms": timeout_ms,
    }


class Commands(Changes):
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
        body = given({**_command_fields(command, cwd, env, timeout_ms), "stdin": stdin})
        route = self._writable_route("/exec")
        request = Request("POST", route, self._step_query(), body, patient=True)
        return parse(ExecResult, (yield from fetch(request)))

    @operation
    def spawn(
        self,
        command: str | Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        timeout_ms: int | None = None,
    ) -> Plan[ProcessInfo]:
        """Starts a command as `exec` does, and leaves it running. It has no default timeout."""
        body = given(_command_fields(command, cwd, env, timeout_ms))
        route = self._writable_route("/processes")
        request = Request("POST", route, self._step_query(), body, patient=True, keyless=True)
        return parse(ProcessInfo, (yield from fetch(request)))

    @operation
    def processes(self) -> Plan[list[ProcessInfo]]:
        """The background processes, oldest first, with the newest 16 that have ended."""
        return parse(list[ProcessInfo], (yield from self._get("/processes", {}))["processes"])

    @operation
    def read_process(
        self,
        id: str,
        *,
        stdout_from: int = 0,
        stderr_from: int = 0,
        wait_ms: int = 0,
        until: Literal["output", "exit"] = "output",
    ) -> Plan[ProcessOutput]:
        """A process's state, and its output from the `next` of an earlier answer.

        It first waits up to `wait_ms`, at most 60,000, for what `until` names.
        """
        query = {"stdout_from": stdout_from, "stderr_from": stderr_from}
        waiting = {"wait_ms": wait_ms, "until": until}
        route = self._live_route(f"/processes/{segment(id)}")
        request = Request("GET", route, {**query, **waiting}, patient=True, exempt=True)
        return parse(ProcessOutput, (yield from fetch(request)))

    @operation
    def write_process(self, id: str, text: str = "", *, close: bool = False) -> Plan[ProcessInfo]:
        """Writes to a process's input, and with `close` ends that."""
        return self._control(id, "input", {"text": text, "close": close})

    @operation
    def kill_process(self, id: str) -> Plan[ProcessInfo]:
        """Ends a process, with all that it started."""
        return self._control(id, "kill", {})

    def _control(self, id: str, action: str, body: Mapping[str, Any]) -> Plan[ProcessInfo]:
        # A process keeps the policy that it was started under.
        route, query = (
            self._writable_route(f"/processes/{segment(id)}/{action}"),
            self._conditions(),
        )
        request = Request("POST", route, query, body, patient=True, keyless=True, exempt=True)
        return parse(ProcessInfo, (yield from fetch(request)))
