"""A durable, versioned file workspace for AI agents."""

from . import errors, models
from ._store import AsyncStore, Store, open, open_async
from ._transaction import AsyncTransaction, Transaction
from ._watch import AsyncWatch, Watch
from ._workspace import AsyncWorkspace, Workspace
from .errors import CairnError

__all__ = [
    "AsyncStore",
    "AsyncTransaction",
    "AsyncWatch",
    "AsyncWorkspace",
    "CairnError",
    "Store",
    "Transaction",
    "Watch",
    "Workspace",
    "errors",
    "models",
    "open",
    "open_async",
]
