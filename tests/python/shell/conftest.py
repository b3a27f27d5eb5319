import re
from contextlib import asynccontextmanager

import pytest


class Agent:
    """Calls the tools of the `code` profile, and gives their text."""

    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    async def refused(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    async def bash(self, command, **arguments):
        return await self("bash", command=command, **arguments)

    async def start(self, command):
        """Starts a process, waits for its first output, and gives its id and that output."""
        text = await self("process", action="start", command=command, timeout=60)
        return re.search(r"^\[(\w{8}) ", text, re.MULTILINE)[1], text


@pytest.fixture
def config(tmp_path):
    def write(text):
        file = tmp_path / "cairn.toml"
        file.write_text(f'profile = "code"\nenable = ["exec"]\n{text}')
        return str(file)

    return write


@pytest.fixture
def agent(cairn):
    @asynccontextmanager
    async def connect(*args, **options):
        flags = ["--profile", "code", "--enable", "exec", *map(str, args)]
        async with cairn.client(*flags, **options) as client:
            yield Agent(client)

    return connect
