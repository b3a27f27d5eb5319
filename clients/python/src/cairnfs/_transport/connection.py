"""Sends requests over HTTP, blocking or not."""

import os
import threading
import time
import weakref
from contextlib import nullcontext
from typing import Any

import anyio
import anyio.to_thread
import httpx

from ..errors import InvalidInputError, UnauthenticatedError, UnavailableError
from .attempts import Attempts
from .child import Child
from .wire import Request

Place = str | os.PathLike[str]

# Below the server's limit for one namespace, so that a burst queues here and is not refused.
_QUICK_REQUESTS = 64


class Connection:
    def __init__(
        self,
        place: Place,
        token: str | None,
        config: Place | None,
        network: bool,
        *,
        asynchronous: bool,
    ) -> None:
        place = os.fspath(place)
        self._child: Child | None = None
        self._token = ""
        self._closed = False
        self._slots = threading.Semaphore(_QUICK_REQUESTS)
        self._async_slots = anyio.Semaphore(_QUICK_REQUESTS)
        remote = place.lower().startswith(("http://", "https://"))
        # The private server has commands on for `exec`, which must not turn the tool on too.
        self.default_enable = None if remote or config else ""
        if not place:
            raise InvalidInputError("the place is empty; give a directory or a URL")
        if remote:
            if config or network:
                raise InvalidInputError(
                    "a running server has its own config; leave `config` and `network` out"
                )
            if not isinstance(token, str | None):
                raise InvalidInputError("`token` must be a str, such as `create_token(...).token`")
            self._token = (token or os.environ.get("CAIRN_TOKEN", "")).strip()
            if not (self._token and self._token.isascii() and self._token.isprintable()):
                raise UnauthenticatedError(
                    "a server needs a token from `cairn token create`; pass it or set CAIRN_TOKEN"
                )
        else:
            if token:
                raise InvalidInputError(
                    "a token is for a server; start its URL with http:// or https://, "
                    "or leave the token out"
                )
            self._child = Child(place, config, network)
            self._stop_child = weakref.finalize(self, self._child.stop)
            try:
                self._child.token()
            except BaseException:
                self._stop_child()
                raise
        self.address = place.rstrip("/") if remote else ""
        base = f"{self.address or 'http://localhost'}/v1/"
        options: dict[str, Any] = {"limits": httpx.Limits(keepalive_expiry=5)}
        # A transport of our own also keeps the environment's proxies away from the socket.
        local: Any = self._child and {**options, "uds": str(self._child.socket)}
        transport = httpx.HTTPTransport(**local) if local else None
        self._client = httpx.Client(base_url=base, transport=transport, **options)
        self._async_client: httpx.AsyncClient | None = None
        if asynchronous:
            twin = httpx.AsyncHTTPTransport(**local) if local else None
            self._async_client = httpx.AsyncClient(base_url=base, transport=twin, **options)

    def close(self) -> None:
        self._closed = True
        self._client.close()
        if self._child:
            self._stop_child()

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            self._closed = True
            if self._async_client:
                await self._async_client.aclose()
            await anyio.to_thread.run_sync(self.close)

    def send(self, request: Request, *, stream: bool = False) -> httpx.Response:
        with nullcontext() if request.patient or stream else self._slots:
            return self._send(request, stream)

    async def asend(self, request: Request, *, stream: bool = False) -> httpx.Response:
        if not self._async_client:
            # An adapter's async method, on a blocking store, which belongs to no event loop.
            return await anyio.to_thread.run_sync(self.send, request)
        async with nullcontext() if request.patient or stream else self._async_slots:
            return await self._asend(self._async_client, request, stream)

    def _send(self, request: Request, stream: bool) -> httpx.Response:
        attempts = Attempts(request)
        while True:
            token = self._ready_token() or self._restart()
            try:
                response = self._client.send(attempts.build(self._client, token), stream=stream)
                if response.is_success:
                    return response
                response.read()
            except httpx.TransportError as error:
                time.sleep(attempts.pause_after_loss(error))
            else:
                stale = token != self._ready_token()
                time.sleep(attempts.pause_after_refusal(response, stale_token=stale))

    async def _asend(
        self, client: httpx.AsyncClient, request: Request, stream: bool
    ) -> httpx.Response:
        attempts = Attempts(request)
        while True:
            token = self._ready_token() or await anyio.to_thread.run_sync(self._restart)
            try:
                response = await client.send(attempts.build(client, token), stream=stream)
                if response.is_success:
                    return response
                await response.aread()
            except httpx.TransportError as error:
                await anyio.sleep(attempts.pause_after_loss(error))
            else:
                stale = token != self._ready_token()
                await anyio.sleep(attempts.pause_after_refusal(response, stale_token=stale))

    def _ready_token(self) -> str | None:
        if self._closed:
            raise UnavailableError("the store is closed")
        return self._child.token_if_running() if self._child else self._token

    def _restart(self) -> str:
        assert self._child
        return self._child.token()
