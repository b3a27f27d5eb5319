"""Which workspace an adapter's call is for."""

from collections.abc import Callable

from langchain_core.runnables import RunnableConfig, ensure_config

from ._workspace import AsyncWorkspace, Workspace

AnyWorkspace = Workspace | AsyncWorkspace
Source = AnyWorkspace | Callable[[RunnableConfig], AnyWorkspace]


def resolve(source: Source, config: RunnableConfig | None = None) -> AnyWorkspace:
    """Without `config`, that of the run in progress is used."""
    return source(ensure_config(config)) if callable(source) else source
