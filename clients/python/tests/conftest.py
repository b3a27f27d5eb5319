import json
import os
import subprocess
from contextlib import ExitStack
from uuid import uuid4

import pytest

import cairnfs
from cairnfs._transport.child import find_binary
from proxy import Proxy

for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
    os.environ[name] = "false"


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    with cairnfs.open(tmp_path_factory.mktemp("store")) as store:
        yield store


@pytest.fixture
def workspace(store):
    return store.workspace(f"test/{uuid4().hex}")


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Starts a server on loopback with some options, and gives its `url` and `token`."""

    def start(*options):
        command = [find_binary(), "--store", tmp_path_factory.mktemp("served"), "serve", "--json"]
        command += ["--listen", "127.0.0.1:0", "--quiet", "--exit-with-stdin", *options]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return json.loads(running.enter_context(process).stdout.readline())

    with ExitStack() as running:
        yield start


@pytest.fixture(scope="session")
def server(serve):
    return serve()


@pytest.fixture
def proxy(server, monkeypatch):
    monkeypatch.setattr("cairnfs._transport.attempts._FIRST_PAUSE", 0.001)
    with Proxy(server["url"]) as proxy:
        yield proxy


@pytest.fixture
def remote(server, proxy):
    """A workspace reached through `proxy`."""
    with cairnfs.open(proxy.url, token=server["token"]) as store:
        yield store.workspace(uuid4().hex)
