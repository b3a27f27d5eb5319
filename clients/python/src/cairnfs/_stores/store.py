"""Opening a store."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import anyio.to_thread

from .._handles.workspace import AsyncWorkspace, Workspace
from .._transport.caller import Caller
from .._transport.connection import Connection, Place
from .._transport.methods import Awaiting, Blocking
from .namespaces import Namespaces
from .prompts import Prompts
from .scopes import Scopes
from .tokens import Tokens
from .watch import AsyncScopeWatch, ScopeWatch


class _Operations(Namespaces, Prompts, Scopes, Tokens):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._caller = Caller(connection)


class Store(_Operations, Blocking):
    """Every namespace of one place. `open` makes one."""

    def workspace(
        self, namespace: str = "default", *, actor: str | None = None, turn: str | None = None
    ) -> Workspace:
        """A handle on a namespace, which exists from its first change."""
        return Workspace(self._caller, namespace, _actor=actor, _turn=turn)

    def watch(self, *, scope: str | None = None) -> ScopeWatch:
        """What happens in a scope's namespaces from now on, for use in a `with` block."""
        return ScopeWatch(self._caller, scope)

    def close(self) -> None:
        """Ends the connections, and the private server if there is one."""
        self._connection.close()

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncStore(_Operations, Awaiting):
    """`Store` for async code on one event loop. `open_async` makes one."""

    def workspace(
        self, namespace: str = "default", *, actor: str | None = None, turn: str | None = None
    ) -> AsyncWorkspace:
        """A handle on a namespace, which exists from its first change."""
        return AsyncWorkspace(self._caller, namespace, _actor=actor, _turn=turn)

    def watch(self, *, scope: str | None = None) -> AsyncScopeWatch:
        """What happens in a scope's namespaces from now on, for use in an `async with` block."""
        return AsyncScopeWatch(self._caller, scope)

    async def close(self) -> None:
        """Ends the connections, and the private server if there is one."""
        await self._connection.aclose()

    async def __aenter__(self) -> "AsyncStore":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class _Opening:
    """What `open_async` gives: await it, or use it in an `async with` block."""

    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect

    def __await__(self) -> Generator[Any, None, AsyncStore]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncStore:
        self._store = AsyncStore(await anyio.to_thread.run_sync(self._connect))
        return self._store

    async def __aexit__(self, *_: object) -> None:
        await self._store.close()


def open(
    place: Place, *, token: str | None = None, config: Place | None = None, network: bool = False
) -> Store:
    """Opens a server's http(s) URL, a directory, a postgres:// URL, or `"memory://"`.

    A server needs `token`, or CAIRN_TOKEN in the environment. For the others a private server is
    started, with the file `config` if it is given, and ends with this process. `network` lets its
    commands reach the network.
    """
    return Store(Connection(place, token, config, network, asynchronous=False))


def open_async(
    place: Place, *, token: str | None = None, config: Place | None = None, network: bool = False
) -> _Opening:
    """`open` for async code. Await it, or use it in an `async with` block."""
    return _Opening(partial(Connection, place, token, config, network, asynchronous=True))
