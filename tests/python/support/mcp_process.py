"""`cairn mcp` over plain JSON-RPC, for trials that must know exactly what was acknowledged."""

import contextlib
import json
import select
from subprocess import PIPE

from support import TIMEOUT


class Ended(Exception):
    """The server ended before it answered."""


class Refused(Exception):
    """A call was answered with an error."""


class McpProcess:
    """One `cairn mcp` process, with one call in flight at a time."""

    def __init__(self, cairn):
        self.process = cairn.start("mcp", stdin=PIPE, stdout=PIPE)
        self.requests = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.close()
        self.process.stdout.close()

    def greet(self):
        client = {"name": "trial", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self._request("initialize", hello)
        self._send({"method": "notifications/initialized"})

    def call(self, tool, arguments, turn=None):
        """Gives the text of the result."""
        meta = {"_meta": {"cairn/turn": turn}} if turn else {}
        result = self._request("tools/call", {"name": tool, "arguments": arguments, **meta})
        text = result["content"][0]["text"]
        if result.get("isError"):
            raise Refused(text)
        return text

    def close(self):
        """Asks the server to end, and gives its exit status."""
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        return self.process.wait(TIMEOUT)

    def _send(self, message):
        try:
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()
        except BrokenPipeError:
            raise Ended from None

    def _request(self, method, params):
        self.requests += 1
        self._send({"id": self.requests, "method": method, "params": params})
        assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "the server hangs"
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise Ended
        answer = json.loads(line)
        assert answer["id"] == self.requests and "result" in answer, answer
        return answer["result"]
