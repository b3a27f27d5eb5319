"""Every route, parameter and field of the server's OpenAPI document can be reached."""

import dataclasses
import inspect
import re
import typing
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

import httpx
import pytest
from typing_extensions import is_typeddict

import cairnfs
from cairnfs._transport.connection import Connection
from cairnfs._transport.wire import given

NOT_FOR_CALLERS = {
    "signature": "`create_link` gives whole URLs",
    "approved": "the approver's answers are sent in a repeat, which test_policy.py covers",
    "refused": "likewise",
    "Last-Event-ID": "`cursor` is the same",
    "If-Match": "results have versions in place of ETags, for `if_version` and `if_head`",
    "If-None-Match": "likewise",
    "If-Range": "likewise",
}
SAMPLES = {bool: True, int: 1, str: "x", bytes: b"x", datetime: datetime(2030, 1, 1)}


class Sent(BaseException):
    """Ends a call at its first request."""


def samples(hint):
    """A value for each form that an argument of this type can take."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in SAMPLES:
        return [SAMPLES[hint]]
    if origin is typing.Literal:
        return [arguments[0]]
    if origin is Sequence:
        return [samples(arguments[0])[:1]]
    if origin is Mapping or is_typeddict(hint):
        return [{"x": "x"}]
    return [] if "Iterable" in str(origin) else [it for part in arguments for it in samples(part)]


def public_methods(handle):
    names = (name for name in dir(handle) if not name.startswith("_") and name != "close")
    return {name: getattr(handle, name) for name in names if callable(getattr(handle, name))}


def call_in_every_form(method):
    parameters = inspect.signature(method).parameters.values()
    choices = {parameter.name: samples(parameter.annotation) for parameter in parameters}
    if method.__name__ == "upload_archive":
        choices["content"] = [b"x"]  # It refuses text.
    for form in (0, 1):
        try:
            result = method(**{name: it[form % len(it)] for name, it in choices.items()})
            if hasattr(result, "__enter__"):
                result.__enter__()
            elif isinstance(result, Iterator):
                next(result)
        except (Sent, cairnfs.errors.PermissionDeniedError, cairnfs.errors.UnsupportedError):
            pass


def gather_and_commit(workspace):
    for read_own_writes in (False, True):
        with pytest.raises(Sent), workspace.transaction(read_own_writes=read_own_writes) as many:
            many._base = 1
            for name, method in public_methods(many).items():
                if read_own_writes or name not in ("stat", "list", "glob", "grep"):
                    call_in_every_form(method)
            many._add("require", {"path": "x", "version": 1})


@pytest.fixture(scope="module")
def document(server):
    return httpx.get(f"{server['url']}/openapi.json", trust_env=False).json()


@pytest.fixture(scope="module")
def requests(store):
    """The first request of every method, called with all of its arguments on every handle."""
    sent = []

    def send(self, request, stream=False):
        sent.append(request)
        raise Sent

    workspace = store.workspace("n", actor="a", turn="t").with_message("m").with_documents()
    workspace = workspace.with_policy({"read_only": True}).dry_run(diff=True).if_head(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "send", send)
        for handle in (store, workspace, workspace.at(1)):
            for name, method in public_methods(handle).items():
                if not name.startswith("with_"):
                    call_in_every_form(method)
        gather_and_commit(workspace)
    return sent


def resolved(document, schema):
    name = schema.get("$ref", "").rpartition("/")[2]
    return document["components"]["schemas"][name] if name else schema


def json_schema(document, message):
    return resolved(
        document, message.get("content", {}).get("application/json", {}).get("schema", {})
    )


def test_every_route_has_a_method_with_every_parameter(document, requests):
    missing = []
    for path, operations in document["paths"].items():
        pattern = re.sub(r"\{\w+\}", "[^/]+", path)
        for verb, operation in operations.items():
            sent = set()
            for request in requests:
                route = f"/v1/{request.route}".replace("/v1/..", "")
                if request.method == verb.upper() and re.fullmatch(pattern, route):
                    sent |= {"the route", *given(request.query), *request.headers}
                    sent |= {f"body.{name}" for name in request.body or ()}
            wanted = {it["name"] for it in operation["parameters"] if it["in"] != "path"}
            # Settings are a plain mapping, which is sent as it is.
            if path != "/v1/settings":
                body = json_schema(document, operation.get("requestBody", {}))
                wanted |= {f"body.{name}" for name in body.get("properties", ())}
            lacking = {"the route", *wanted} - sent - NOT_FOR_CALLERS.keys()
            missing += [f"{verb.upper()} {path}: {name}" for name in sorted(lacking)]
    assert missing == []


def test_a_transaction_has_every_operation_and_read(document, requests):
    sent = defaultdict(set)
    for request in requests:
        body = request.body or {}
        for item in [*body.get("operations", []), *filter(None, [body.get("read")])]:
            sent[item["op"]] |= item.keys()
    schemas = document["components"]["schemas"]
    kinds = [schemas["Batch"]["properties"]["operations"]["items"], schemas["BatchRead"]]
    variants = [it["properties"] for kind in kinds for it in resolved(document, kind)["oneOf"]]
    # A listing follows its own cursor, so its first request has none.
    assert sent == {fields["op"]["const"]: fields.keys() - {"after"} for fields in variants}


def test_every_method_has_an_async_twin():
    def parameters(cls):
        names = (name for name in dir(cls) if not name.startswith("_"))
        methods = {name: getattr(cls, name) for name in names if callable(getattr(cls, name))}
        return {name: dict(inspect.signature(it).parameters) for name, it in methods.items()}

    for name in ("Store", "Workspace", "Transaction", "Watch", "ScopeWatch"):
        assert parameters(getattr(cairnfs, name)) == parameters(getattr(cairnfs, f"Async{name}"))


def test_every_model_is_what_some_call_gives():
    reached = set()

    def reach(hint):
        if dataclasses.is_dataclass(hint) and hint not in reached:
            reached.add(hint)
            for field in typing.get_type_hints(hint).values():
                reach(field)
        for part in hint if isinstance(hint, list) else typing.get_args(hint):
            reach(part)

    for cls in (cairnfs.Store, cairnfs.Workspace):
        for name in dir(cls):
            if not name.startswith("_") and callable(method := getattr(cls, name)):
                reach(inspect.signature(method).return_annotation)
    reach([cairnfs.models.ScopeEvent, cairnfs.models.Question])
    assert set(filter(dataclasses.is_dataclass, vars(cairnfs.models).values())) <= reached
