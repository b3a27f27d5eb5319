"""A real `cairn serve`, an agent that talks MCP to it, and a page in Chromium."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from functools import partial
from urllib.parse import quote, urlencode

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect, sync_playwright

NAMESPACE = "user/42"
CONFIG = '[guardrails]\napproval_under = ["/outputs"]\n'
QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# Seconds. It only turns a hang into a failure, so it allows for a loaded machine.
PATIENCE = 600

expect.set_options(timeout=PATIENCE * 1000)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Server:
    def __init__(self, binary, scratch):
        self.command = [binary, "--store", str(scratch / "store")]
        self.config = scratch / "cairn.toml"
        self.config.write_text(CONFIG)
        self.start("127.0.0.1:0")

    def start(self, address):
        options = ["--listen", address, "--config", self.config, "--exit-with-stdin", "--quiet"]
        options += ["--client-timeout", str(PATIENCE)]
        self.process = subprocess.Popen(
            [*self.command, "serve", "--json", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        started = json.loads(self.process.stdout.readline())
        self.url, self.link = started["url"], started["link"]
        self.http = httpx2.Client(
            headers=bearer(started["token"]), timeout=PATIENCE, trust_env=False
        )

    def stop(self):
        self.http.close()
        self.process.kill()
        self.process.communicate()

    def run(self, *args):
        return subprocess.check_output([*self.command, *args], text=True).strip()

    def token(self, *options):
        return self.run("token", "create", "--scope", "user/*", *options)

    def address(self, route, namespace=NAMESPACE):
        return f"{self.url}/v1/namespaces/{quote(namespace, safe='')}/{route}"

    def write(self, path, content, namespace=NAMESPACE, **query):
        address = self.address(f"files{quote(path)}", namespace)
        self.http.put(address, content=content, params=query).raise_for_status()

    def post(self, route, **body):
        self.http.post(self.address(route), json=body).raise_for_status()

    def read(self, path):
        """A file's text, or None if there is no such file."""
        response = self.http.get(self.address(f"files{quote(path)}"))
        return None if response.status_code == 404 else response.raise_for_status().text

    def newest(self):
        return self.http.get(self.address("log?limit=1")).json()["records"][0]


@pytest.fixture
def server(tmp_path):
    binary = os.environ.get("CAIRN_BIN")
    if not binary:
        pytest.fail("set CAIRN_BIN to the cairn binary, such as target/release/cairn")
    server = Server(binary, tmp_path)
    yield server
    server.stop()


@pytest.fixture
def agent(server):
    """Starts a tool call with the official client, and gives a future of its result."""
    token = server.token("--agent", "--name", "coder")
    with start_blocking_portal() as portal, ExitStack() as stack:
        http = httpx2.AsyncClient(headers=bearer(token), timeout=PATIENCE, trust_env=False)
        stack.enter_context(portal.wrap_async_context_manager(http))
        transport = streamable_http_client(server.address("mcp?turn=turn-1"), http_client=http)
        client = stack.enter_context(portal.wrap_async_context_manager(Client(transport)))
        yield lambda tool, **args: portal.start_task_soon(partial(client.call_tool, tool, args))


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.fail("install Chromium, and put it on the PATH as `chromium`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=QUIET_BROWSER, timeout=PATIENCE * 1000
        )


@pytest.fixture
def expected_errors():
    """A test adds the words of each console error that it provokes."""
    return []


@pytest.fixture
def page(browser, server, expected_errors):
    """Fails its test on any other error, on an alert, or on a request to another origin."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE * 1000)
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
