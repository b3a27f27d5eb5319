"""Carries plans out, blocking or not, under a policy and with someone to ask for approval."""

import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import isawaitable, iscoroutine
from typing import Any, Literal, cast

import anyio.to_thread
import httpx

from ..errors import CairnError, InvalidInputError, NeedsApprovalError
from ..models import Question
from ..options import Policy
from .attempts import with_key
from .connection import Connection
from .wire import Plan, Request, T

Approver = Callable[[Question], bool | Awaitable[bool]]


@dataclass(frozen=True)
class Caller:
    connection: Connection
    # As JSON, so that a later change to the caller's dictionary does not reach it.
    policy: str | None = None
    approver: Approver | Literal["reviewer"] | None = None

    def with_policy(self, policy: Policy | None) -> "Caller":
        rules = json.loads(self.policy or "{}")
        for key, value in json.loads(json.dumps(policy or {})).items():
            if rules.setdefault(key, value) != value:
                raise InvalidInputError(f"this handle's policy has `{key}` already; set it once")
        return replace(self, policy=json.dumps(rules, sort_keys=True))

    def asks_itself(self) -> bool:
        """Whether a tool call's question comes back here. Otherwise it waits for a reviewer."""
        # A private server has no reviewer, unless the application says that it will be one.
        return callable(self.approver) if self.approver else not self.connection.address

    def run(self, plan: Plan[T]) -> T:
        try:
            request = next(plan)
            while True:
                try:
                    response = self.send(request)
                except CairnError as error:
                    request = plan.throw(error)
                else:
                    request = plan.send(response)
        except StopIteration as finished:
            return cast(T, finished.value)

    async def arun(self, plan: Plan[T]) -> T:
        try:
            request = next(plan)
            while True:
                try:
                    response = await self.asend(request)
                except CairnError as error:
                    request = plan.throw(error)
                else:
                    request = plan.send(response)
        except StopIteration as finished:
            return cast(T, finished.value)

    def send(self, request: Request, *, stream: bool = False) -> httpx.Response:
        dialogue = _Dialogue(request, self.policy)
        while True:
            try:
                return self.connection.send(dialogue.request, stream=stream)
            except NeedsApprovalError as error:
                question = dialogue.question(error)
            try:
                dialogue.answer(question, self._ask(question))
            except Exception:
                # The server may be holding a command's changes until it hears.
                with suppress(CairnError):
                    self.connection.send(dialogue.answer(question, False))
                raise

    async def asend(self, request: Request, *, stream: bool = False) -> httpx.Response:
        dialogue = _Dialogue(request, self.policy)
        while True:
            try:
                return await self.connection.asend(dialogue.request, stream=stream)
            except NeedsApprovalError as error:
                question = dialogue.question(error)
            try:
                dialogue.answer(question, await self._aask(question))
            except Exception:
                with suppress(CairnError):
                    await self.connection.asend(dialogue.answer(question, False))
                raise

    def _ask(self, question: Question) -> object:
        answer = self.approver(question) if callable(self.approver) else False
        if iscoroutine(answer):
            answer.close()
            raise InvalidInputError("an async approver needs an async call; give a plain function")
        return answer

    async def _aask(self, question: Question) -> object:
        if not callable(self.approver):
            return False
        # A plain function may wait for a person, which must not stop the event loop.
        answer: object = await anyio.to_thread.run_sync(
            self.approver, question, abandon_on_cancel=True
        )
        return await answer if isawaitable(answer) else answer


class _Dialogue:
    """One request, which is sent again with the answer to each question that it raises."""

    def __init__(self, request: Request, policy: str | None) -> None:
        query = request.query if request.exempt else {**request.query, "policy": policy}
        self.request = with_key(replace(request, query=query))
        self._approved: list[str] = []
        source: Any = request.content
        self._start = source.tell() if hasattr(source, "seekable") and source.seekable() else None

    def question(self, error: NeedsApprovalError) -> Question:
        source: Any = self.request.content
        if self._start is not None:
            source.seek(self._start)
        elif (
            isinstance(source, Iterator) or hasattr(source, "read") or hasattr(source, "__aiter__")
        ):
            error.hint = "pass bytes or a seekable file, since a stream cannot be sent twice"
            error.args = (f"{error}; {error.hint}",)
            raise error
        return error.question

    def answer(self, question: Question, approved: object) -> Request:
        if not isinstance(approved, bool):
            raise InvalidInputError(f"an approver returns True or False, not {approved!r}")
        if approved:
            self._approved.append(question.id)
        answers = {
            "approved": ",".join(self._approved) or None,
            "refused": None if approved else question.id,
        }
        self.request = replace(self.request, query={**self.request.query, **answers})
        return self.request
