"""Turns one plan into a blocking method on one class and an async method on its twin."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import update_wrapper
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, overload

from .caller import Caller
from .wire import Pages, Plan, T

P = ParamSpec("P")


class Blocking:
    _caller: Caller


class Awaiting:
    _caller: Caller


class operation(Generic[P, T]):
    """A method with one result. On the class itself it is the plan, for other plans to use."""

    def __init__(self, plan: Callable[Concatenate[Any, P], Plan[T]]) -> None:
        def blocking(handle: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return handle._caller.run(plan(handle, *args, **kwargs))

        async def awaiting(handle: Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return await handle._caller.arun(plan(handle, *args, **kwargs))

        self._plan = plan
        self._twins = update_wrapper(blocking, plan), update_wrapper(awaiting, plan)

    @overload
    def __get__(self, handle: None, owner: type) -> Callable[Concatenate[Any, P], Plan[T]]: ...
    @overload
    def __get__(self, handle: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, handle: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, handle: object, owner: type) -> Any:
        if handle is None:
            return self._plan
        return MethodType(self._twins[isinstance(handle, Awaiting)], handle)


class listing(Generic[P, T]):
    """A method that iterates, and fetches each page when it is reached."""

    def __init__(self, pages: Callable[Concatenate[Any, P], Pages[T]]) -> None:
        def blocking(handle: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
            page, cursor = pages(handle, *args, **kwargs), None
            while True:
                items, cursor = handle._caller.run(page(cursor))
                yield from items
                if cursor is None:
                    return

        async def awaiting(
            handle: Awaiting, /, *args: P.args, **kwargs: P.kwargs
        ) -> AsyncIterator[T]:
            page, cursor = pages(handle, *args, **kwargs), None
            while True:
                items, cursor = await handle._caller.arun(page(cursor))
                for item in items:
                    yield item
                if cursor is None:
                    return

        self._pages = pages
        self._twins = update_wrapper(blocking, pages), update_wrapper(awaiting, pages)

    @overload
    def __get__(self, handle: None, owner: type) -> Callable[Concatenate[Any, P], Pages[T]]: ...
    @overload
    def __get__(self, handle: Blocking, owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, handle: Awaiting, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, handle: object, owner: type) -> Any:
        if handle is None:
            return self._pages
        return MethodType(self._twins[isinstance(handle, Awaiting)], handle)


def paged(
    fetch_page: Callable[[Any, int], Plan[tuple[list[T], Any]]],
    start: Any,
    limit: int | None,
    page_size: int = 1000,
) -> Pages[T]:
    """All items after the cursor `start`, or `limit`. `fetch_page` takes a cursor and a size."""

    def page(position: tuple[Any, int] | None) -> Plan[tuple[list[T], Any]]:
        cursor, count = position or (start, 0)
        size = page_size if limit is None else min(limit - count, page_size)
        if size <= 0:
            return [], None
        items, cursor = yield from fetch_page(cursor, size)
        return items, None if cursor is None else (cursor, count + len(items))

    return page


def gather(page: Pages[T]) -> Plan[list[T]]:
    items, cursor = yield from page(None)
    while cursor is not None:
        more, cursor = yield from page(cursor)
        items += more
    return items
