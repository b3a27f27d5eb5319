"""A real `cairn serve`, an agent that talks MCP to it, and a page in Chromium."""

import shutil
from functools import partial
from urllib.parse import urlencode

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect, sync_playwright

from support import TIMEOUT

NAMESPACE = "user/42"
CONFIG = '[guardrails]\napproval_under = ["/outputs"]\n'
QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]

expect.set_options(timeout=TIMEOUT * 1000)


@pytest.fixture
def server(serve):
    return serve(config=CONFIG)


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


@pytest.fixture(scope="package")
def browser():
    """It ends with these tests, since its event loop would be in the way of async ones."""
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.fail("install Chromium, and put it on the PATH as `chromium`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=QUIET_BROWSER, timeout=TIMEOUT * 1000
        )


@pytest.fixture
def expected_errors():
    """A test adds the words of each console error that it provokes."""
    return []


@pytest.fixture
def page(browser, server, expected_errors):
    """Fails its test on any other error, on an alert, or on a request to another origin."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(TIMEOUT * 1000)
    page = context.new_page()
    faults = []

    def check_message(message):
        if message.type == "error" and not any(text in message.text for text in expected_errors):
            faults.append(message.text)

    def check_request(request):
        if not request.url.startswith((f"{server.url}/", "data:")):
            faults.append(request.url)

    page.on("console", check_message)
    page.on("request", check_request)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda alert: (faults.append(alert.message), alert.dismiss()))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def visit(page, server):
    """Opens the printed link, at the view that the fields name."""
    return lambda **fields: page.goto(f"{server.link}&{urlencode({'ns': NAMESPACE, **fields})}")


def click(scope, name, role="button"):
    scope.get_by_role(role, name=name, exact=True).click()


def confirm(page, name):
    click(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog")).to_have_count(0)


def steps(page):
    return page.get_by_role("navigation", name="Steps").locator(".row")
