import json

import pytest


@pytest.fixture
def astro(serve):
    """Calls one of Astro's tools on a file with some content. A failure gives its message."""
    files = serve().namespace("uploads")

    def call(tool, content, **arguments):
        files.write("/f", content)
        answer = files.post(f"tools/{tool}", {"path": "/f", **arguments}, profile="astro")
        return json.loads(answer.json()["text"]) if answer.is_success else answer.text

    return call


@pytest.fixture
def text_of(astro):
    def read(content):
        page = astro("read_file", content)
        return page if isinstance(page, str) else page["text"]

    return read
