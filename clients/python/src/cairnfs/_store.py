"""Opening a store."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import anyio.to_thread

from ._connection import Connection, Place
from ._methods import Awaiting, Blocking, listing, operation
from ._wire import Pages, Plan, Request, fetch, parse
from ._workspace import AsyncWorkspace, Workspace
from .models import DiskUsage, NamespaceInfo


class _Namespaces:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @listing
    def namespaces(self, *, prefix: str | None = None) -> Pages[str]:
        """The names of the namespaces that the token reaches."""

        def page(after: str | None) -> Plan[tuple[list[str], Any]]:
            found = yield from fetch(
                Request("GET", "namespaces", {"prefix": prefix, "after": after})
            )
            return found["namespaces"], found["cursor"]

        return page

    @listing
    def describe_namespaces(self, *, prefix: str | None = None) -> Pages[NamespaceInfo]:
        """Each namespace's size and age, and for a fork its source and whether it is merged."""

        def page(after: str | None) -> Plan[tuple[list[NamespaceInfo], Any]]:
            query = {"prefix": prefix, "after": after, "long": True}
            found = yield from fetch(Request("GET", "namespaces", query))
            return parse(list[NamespaceInfo], found["details"]), found["cursor"]

        return page

    @operation
    def disk_usage(self, *, prefix: str | None = None) -> Plan[DiskUsage]:
        """What takes the space. It reads all content, and needs a token with the scope `*`."""
        request = Request("GET", "du", {"prefix": prefix}, patient=True)
        return parse(DiskUsage, (yield from fetch(request)))


class Store(_Namespaces, Blocking):
    """Every namespace of one place. `open` makes one."""

    def workspace(
        self, namespace: str = "default", *, actor: str | None = None, turn: str | None = None
    ) -> Workspace:
        """A handle on a namespace, which exists from its first change."""
        return Workspace(self._connection, namespace, _actor=actor, _turn=turn)

    def close(self) -> None:
        """Ends the connections, and the private server if there is one."""
        self._connection.close()

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncStore(_Namespaces, Awaiting):
    """`Store` for async code on one event loop. `open_async` makes one."""

    def workspace(
        self, namespace: str = "default", *, actor: str | None = None, turn: str | None = None
    ) -> AsyncWorkspace:
        """A handle on a namespace, which exists from its first change."""
        return AsyncWorkspace(self._connection, namespace, _actor=actor, _turn=turn)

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


def open(place: Place, *, token: str | None = None, config: Place | None = None) -> Store:
    """Opens a server's http(s) URL, a directory, or a postgres:// URL.

    A server needs `token`, or CAIRN_TOKEN in the environment. For the others a private server is
    started, with the file `config` if it is given, and ends with this process.
    """
    return Store(Connection(place, token, config, asynchronous=False))


def open_async(place: Place, *, token: str | None = None, config: Place | None = None) -> _Opening:
    """`open` for async code. Await it, or use it in an `async with` block."""
    return _Opening(partial(Connection, place, token, config, asynchronous=True))
