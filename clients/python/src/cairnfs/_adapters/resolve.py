"""Which workspace a call by a LangChain agent or a deep agent is for."""

from collections.abc import Callable
from contextvars import ContextVar

from langchain_core.runnables import RunnableConfig, ensure_config

from .common import AnyWorkspace

Source = AnyWorkspace | Callable[[RunnableConfig], AnyWorkspace]

# Set by `CairnTurns` while a tool runs, and so also for a subagent that the tool starts.
current_turn: ContextVar[str | None] = ContextVar("cairn_turn", default=None)


def resolve(source: Source, config: RunnableConfig | None = None) -> AnyWorkspace:
    """Without `config`, that of the run in progress is used."""
    workspace = source(ensure_config(config)) if callable(source) else source
    turn = current_turn.get()
    return workspace if turn is None else workspace.with_turn(turn)


def in_agent_run() -> bool:
    """Whether the answer goes to a model, and not to a program that called the adapter itself."""
    return "langgraph_node" in ensure_config().get("metadata", {})
