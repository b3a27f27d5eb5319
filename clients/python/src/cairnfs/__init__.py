"""A durable, versioned file workspace for AI agents."""

from . import errors, models, options
from ._handles.transaction import AsyncTransaction, Transaction
from ._handles.watch import AsyncWatch, Watch
from ._handles.workspace import AsyncWorkspace, Workspace
from ._stores.store import AsyncStore, Store, open, open_async
from ._stores.watch import AsyncScopeWatch, ScopeWatch
from .errors import CairnError

__all__ = [
    "AsyncScopeWatch",
    "AsyncStore",
    "AsyncTransaction",
    "AsyncWatch",
    "AsyncWorkspace",
    "CairnError",
    "ScopeWatch",
    "Store",
    "Transaction",
    "Watch",
    "Workspace",
    "errors",
    "models",
    "open",
    "open_async",
    "options",
]
