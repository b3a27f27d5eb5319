import json
import os
import subprocess
from uuid import uuid4

import pytest

import cairnfs
from cairnfs._child import find_binary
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
def server(tmp_path_factory):
    """The `url` and `token` of a server on loopback."""
    command = [find_binary(), "--store", tmp_path_factory.mktemp("served"), "serve", "--json"]
    command += ["--listen", "127.0.0.1:0", "--quiet", "--exit-with-stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())


@pytest.fixture
def proxy(server, monkeypatch):
    monkeypatch.setattr("cairnfs._attempts._FIRST_PAUSE", 0.001)
    with Proxy(server["url"]) as proxy:
        yield proxy


@pytest.fixture
def remote(server, proxy):
    """A workspace reached through `proxy`."""
    with cairnfs.open(proxy.url, token=server["token"]) as store:
        yield store.workspace(uuid4().hex)
