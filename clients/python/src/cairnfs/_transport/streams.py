"""An answer's bytes, a piece at a time."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, closing, contextmanager

import httpx

from .attempts import lost
from .caller import Caller
from .wire import Request


@contextmanager
def chunks(caller: Caller, request: Request) -> Iterator[Iterator[bytes]]:
    def pieces() -> Iterator[bytes]:
        try:
            yield from response.iter_bytes()
        except httpx.TransportError as error:
            raise lost(error) from error

    with closing(caller.send(request, stream=True)) as response:
        yield pieces()


@asynccontextmanager
async def async_chunks(caller: Caller, request: Request) -> AsyncIterator[AsyncIterator[bytes]]:
    async def pieces() -> AsyncIterator[bytes]:
        try:
            async for chunk in response.aiter_bytes():
                yield chunk
        except httpx.TransportError as error:
            raise lost(error) from error

    async with aclosing(await caller.asend(request, stream=True)) as response:
        yield pieces()
