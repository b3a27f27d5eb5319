"""Fixtures that start `cairn serve` from the binary named by CAIRN_BIN."""

from e2e.conftest import anyio_backend, cairn  # noqa: F401
from serving import ns, serve, server  # noqa: F401
