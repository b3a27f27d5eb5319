"""Fixtures that start `cairn serve` from the binary named by CAIRN_BIN."""

import pytest
from e2e.conftest import anyio_backend, cairn  # noqa: F401
from serving import Server


@pytest.fixture
def serve(cairn, tmp_path):  # noqa: F811
    """Starts servers on the test's store. None of them may panic."""
    servers = []

    def start(*args, config=None, **options):
        if config:
            file = tmp_path / f"config{len(servers)}.toml"
            file.write_text(config)
            args = (*args, "--config", file)
        servers.append(Server(cairn, tmp_path / f"server{len(servers)}.log", args, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
    for server in servers:
        assert "panicked" not in server.log.read_text()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def ns(server):
    return server.namespace("user/42/chat")
