"""A real `cairn serve`, agents that work in it, and a page in Chromium."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from urllib.parse import urlencode

import pytest
from anyio.from_thread import start_blocking_portal

from support.browser import chromium, watched_page
from support.server import ok

NAMESPACE = "user/42"
CONFIG = '[guardrails]\napproval_under = ["/outputs"]\n'


@pytest.fixture
def server(serve):
    return serve("--quiet", config=CONFIG)


@pytest.fixture
def ns(server):
    return server.namespace(NAMESPACE)


@pytest.fixture
def agent(server):
    """Starts a tool call with the official client, and gives a future of its result."""
    coder = server.namespace(NAMESPACE, server.mint("user/*", "--agent", "--name", "coder"))
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(coder.mcp("?turn=turn-1")) as client,
    ):
        yield lambda tool, **args: portal.start_task_soon(partial(client.call_tool, tool, args))


@pytest.fixture
def keep_writing(ns):
    """Starts an agent that appends to a file a few times a second, until the test ends."""
    ended, runs = Event(), []

    def write(path, query):
        while not ended.wait(0.4):
            ok(ns.file("POST", path, "more\n", **query))

    with ThreadPoolExecutor(1) as pool:
        yield lambda path="/busy.log", **query: runs.append(pool.submit(write, path, query))
        ended.set()
    for run in runs:
        run.result()


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def expected_errors():
    """A test adds the words of each console error that it provokes."""
    return []


@pytest.fixture
def page(browser, server, expected_errors):
    with watched_page(browser, [f"{server.url}/"], expected_errors) as page:
        yield page


@pytest.fixture
def visit(page, server):
    """Opens the view that the fields name, signed in by the printed link."""

    def visit(**fields):
        start = f"{server.url}/#" if page.url.startswith(server.url) else f"{server.link}&"
        page.goto(start + urlencode({"ns": NAMESPACE, **fields}))

    return visit


def write_all(ns, files, **query):
    """Writes the files in one step."""
    operations = [{"op": "write", "path": path, "text": text} for path, text in files.items()]
    return ok(ns.post("batch", {"operations": operations}, **query))


def numbered_lines(count, **replaced):
    """`l3="text"` replaces line 3."""
    return "".join(f"{replaced.get(f'l{n}', f'line {n}')}\n" for n in range(1, count + 1))
