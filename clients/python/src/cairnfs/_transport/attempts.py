"""When a request is sent again, and what each sending holds."""

import json
import random
import secrets
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from dataclasses import replace
from typing import Any

import anyio.to_thread
import httpx

from ..errors import CairnError, InvalidInputError, LimitExceededError, UnavailableError
from .wire import Request, given, not_unicode, refusal

_MOST_ATTEMPTS = 7
_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
# 502 and 504 are how a proxy reports a lost connection.
_PASSING = {408, 429, 502, 503, 504}
_CHUNK_BYTES = 256 * 1024


class Attempts:
    """Every sending of one request. All carry one key, so the server makes a change only once."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._count = 0
        self._stream_used = False
        self._in_doubt = False

    def build(self, client: httpx.Client | httpx.AsyncClient, token: str) -> httpx.Request:
        self._count += 1
        request = self._request
        headers = {**request.headers, "Authorization": f"Bearer {token}"}
        content: Any = request.content
        if request.body is not None:
            headers["Content-Type"] = "application/json"
            content = json.dumps(request.body)
        elif isinstance(content, bytearray | memoryview):
            content = bytes(content)
        elif content is not None and not isinstance(content, str | bytes):
            sync = isinstance(client, httpx.Client)
            content = self._chunks(content) if sync else self._async_chunks(content)
        try:
            return client.build_request(
                request.method,
                request.route,
                params=given(request.query),
                headers=headers,
                content=content,
                timeout=httpx.Timeout(None if request.patient else 300, connect=10),
            )
        except UnicodeEncodeError as error:
            raise not_unicode() from error
        except httpx.InvalidURL as error:
            raise LimitExceededError(f"a path, name or pattern is too long: {error}") from error

    def pause_after_loss(self, error: httpx.TransportError) -> float:
        """Seconds to wait before the next attempt. Raises if there is to be none."""
        self._in_doubt |= not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        if self._spent():
            raise self._with_doubt(lost(error)) from error
        return self._backoff()

    def pause_after_refusal(self, response: httpx.Response, *, stale_token: bool) -> float:
        """Seconds to wait before the next attempt. Raises if there is to be none."""
        status, refused = response.status_code, refusal(response)
        self._in_doubt |= refused.in_doubt
        if self._spent() or not (status in _PASSING or (status == 401 and stale_token)):
            raise self._with_doubt(refused)
        asked = response.headers.get("Retry-After", "")
        return min(self._backoff() + (int(asked) if asked.isdecimal() else 0), _LONGEST_PAUSE)

    def _with_doubt(self, error: CairnError) -> CairnError:
        """Only a final answer rules out that an earlier attempt made the change."""
        is_final = error.kind not in ("unavailable", "busy", "timeout")
        error.in_doubt = self._in_doubt and self._request.is_change and not is_final
        return error

    def _spent(self) -> bool:
        return self._request.keyless or self._stream_used or self._count >= _MOST_ATTEMPTS

    def _backoff(self) -> float:
        return _FIRST_PAUSE * 2.0 ** (self._count - 1) * random.uniform(0.5, 1)

    def _chunks(self, source: Any) -> Iterator[bytes]:
        self._stream_used = True
        if hasattr(source, "read"):
            while chunk := source.read(_CHUNK_BYTES):
                yield _binary(chunk)
        elif isinstance(source, AsyncIterable):
            raise InvalidInputError("an async stream needs a store from `open_async`")
        else:
            yield from map(_binary, source)

    async def _async_chunks(self, source: Any) -> AsyncIterator[bytes]:
        self._stream_used = True
        if isinstance(source, AsyncIterable):
            async for chunk in source:
                yield _binary(chunk)
        else:
            chunks = self._chunks(source)
            while (chunk := await anyio.to_thread.run_sync(next, chunks, None)) is not None:
                yield chunk


def _binary(chunk: Any) -> bytes:
    try:
        return chunk if isinstance(chunk, bytes) else bytes(memoryview(chunk))
    except TypeError:
        raise InvalidInputError(
            f"a stream must give bytes, not {type(chunk).__name__}; "
            "open a file with 'rb', or pass the whole content"
        ) from None


def with_key(request: Request) -> Request:
    """Gives a change its idempotency key, which starts with the time to take less space."""
    if request.keyless or not request.is_change:
        return request
    key = f"{time.time_ns() // 1_000_000:012x}{secrets.token_hex(10)}"
    return replace(request, headers={**request.headers, "Idempotency-Key": key})


def lost(error: httpx.TransportError) -> UnavailableError:
    return UnavailableError(f"no answer from the server: {str(error) or type(error).__name__}")
