"""Plans and types that need no framework."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from .._handles.workspace import AsyncWorkspace, Workspace
from .._transport.wire import Plan
from ..errors import CairnError, PermissionDeniedError, UnauthenticatedError, UnavailableError
from ..models import ToolResult

AnyWorkspace = Workspace | AsyncWorkspace

# To the frameworks no timeout means no limit, and the server has one unless it is given another.
FOREVER_MS = 2**53
# At four bytes a character, this is still within the server's limit on a message.
_PROMPT_CHARS = 16_000


def begin_turn(files: AnyWorkspace, turn: str, prompt: str) -> Plan[None]:
    # An agent's token or a read-only one may not. The run goes on, and its changes have the turn.
    with suppress(PermissionDeniedError):
        yield from files._begin_turn(turn, prompt[:_PROMPT_CHARS] or None)


def call_opt_in(files: AnyWorkspace, tool: str, arguments: Mapping[str, Any]) -> Plan[ToolResult]:
    """Calls an opt-in tool, and enables it only if the server does not offer it already.

    An agent's token may enable nothing, and a configuration file may not be contradicted.
    """
    found = yield from files._get("/tools", files._toolset(None, None, None))
    name = found["names"].get(tool, tool)
    is_offered = any(offered["name"] == name for offered in found["tools"])
    enable = None if is_offered else [tool]
    return (yield from Workspace.call_tool(files, name, arguments, enable=enable))


@contextmanager
def refusals_as(error_for_the_model: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (UnavailableError, UnauthenticatedError):
        # No other call by the model can mend these.
        raise
    except CairnError as error:
        raise error_for_the_model(str(error)) from error
