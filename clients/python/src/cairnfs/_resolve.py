"""Which workspace an adapter's call is for."""

from collections.abc import Callable
from contextvars import ContextVar

from langchain_core.runnables import RunnableConfig, ensure_config

from ._workspace import AsyncWorkspace, Workspace

AnyWorkspace = Workspace | AsyncWorkspace
Source = AnyWorkspace | Callable[[RunnableConfig], AnyWorkspace]

# Set by `CairnTurns` while a tool runs, and so also for a subagent that the tool starts.
current_turn: ContextVar[str | None] = ContextVar("cairn_turn", default=None)


def resolve(source: Source, config: RunnableConfig | None = None) -> AnyWorkspace:
    """Without `config`, that of the run in progress is used."""
    workspace = source(ensure_config(config)) if callable(source) else source
    turn = current_turn.get()
    return workspace if turn is None else workspace.with_turn(turn)
