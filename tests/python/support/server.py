"""A running `cairn serve`, and the ways in which the tests talk to it."""

import json
import select
import socket
import subprocess
import time
from contextlib import asynccontextmanager, contextmanager
from http.client import HTTPResponse
from urllib.parse import quote

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import Implementation

from support import TIMEOUT

# There is no TLS here, and loading certificates for each client is slow.
PLAIN = {"timeout": TIMEOUT, "trust_env": False, "verify": False}


def ok(response):
    assert response.status_code == 200, f"{response.url}: {response.text}"
    return response.json()


def refused(response, status, kind=None):
    """Checks an error's status and shape, and gives its message."""
    assert response.status_code == status, f"{response.url}: {response.text[:500]}"
    error = response.json()["error"]
    assert set(error) - {"detail", "hint", "in_doubt"} == {"kind", "message", "paths"}
    assert kind in (None, error["kind"])
    assert error["message"]
    return error["message"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def answer(connection):
    """Reads one response from a raw connection."""
    response = HTTPResponse(connection)
    response.begin()
    request = httpx2.Request("GET", "/")
    headers = response.getheaders()
    return httpx2.Response(
        response.status, headers=headers, content=response.read(), request=request
    )


def parse_events(lines):
    deadline = time.monotonic() + TIMEOUT
    event = {}
    for line in lines:
        # Comments keep the connection alive, so the client's own timeout would never pass.
        assert time.monotonic() < deadline, "the stream neither went on nor ended"
        if not line and event:
            yield {**event, "data": json.loads(event["data"])}
            event = {}
            deadline = time.monotonic() + TIMEOUT
        elif line and not line.startswith(":"):
            field, _, value = line.partition(":")
            event[field] = value.removeprefix(" ")


def path_of(event):
    assert event["event"] == "record"
    return event["data"]["changes"][0]["path"]


class Server:
    def __init__(self, cairn, log, args, unix=None, address="127.0.0.1:0"):
        self.cairn, self.log = cairn, log
        listen = f"unix:{unix}" if unix else address
        command = [*cairn.command, "--json", "serve", "--listen", listen, *map(str, args)]
        if "--client-timeout" not in args:
            # Longer than the tests', so that it never ends what a test waits to see ended.
            command += ["--client-timeout", str(2 * TIMEOUT)]
        with log.open("wb") as stderr:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
            )
        ready, _, _ = select.select([self.process.stdout], [], [], TIMEOUT)
        line = ready and self.process.stdout.readline()
        if not line:
            self.kill()
            raise AssertionError(f"the server did not start: {log.read_text()}")
        self.printed = json.loads(line)
        self.url = "http://localhost" if unix else self.printed["url"]
        self.token, self.link = self.printed.get("token"), self.printed.get("link")
        transport = httpx2.HTTPTransport(uds=str(unix), verify=False) if unix else None
        self.http = httpx2.Client(base_url=self.url, transport=transport, **PLAIN)

    def request(self, method, path, token=..., headers=None, **options):
        """Sends the printed token, unless another or None is given."""
        headers = {**bearer(self.token if token is ... else token), **(headers or {})}
        return self.http.request(method, path, headers=headers, **options)

    def get(self, path, token=..., **query):
        return self.request("GET", path, token, params=query)

    def mint(self, scope, *flags):
        return self.cairn.run("token", "create", "--scope", scope, *flags).decode().strip()

    def revoke(self, token):
        self.cairn.run("token", "revoke", token)

    def namespace(self, name, token=None):
        return Namespace(self, name, token or self.token)

    def connect(self):
        url = self.http.base_url
        return socket.create_connection((url.host, url.port), timeout=TIMEOUT)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        self.assert_ends()

    def assert_ends(self):
        """It must end of itself, and not because its time of grace ran out."""
        assert self.process.wait(TIMEOUT) == 0
        assert "cut off" not in self.log.read_text()

    def close(self):
        self.kill()
        self.http.close()
        self.process.stdin.close()
        self.process.stdout.close()


class Namespace:
    """One namespace, as one token sees it. Keyword arguments become the query."""

    def __init__(self, server, name, token):
        self.server, self.name, self.token = server, name, token
        self.root = f"/v1/namespaces/{quote(name, safe='')}"

    def request(self, method, route, **options):
        path = f"{self.root}/{route}" if route else self.root
        return self.server.request(method, path, self.token, **options)

    def get(self, route="", /, **query):
        return self.request("GET", route, params=query)

    def post(self, route, body=None, /, headers=None, **query):
        return self.request("POST", route, json=body, headers=headers, params=query)

    def file(self, method, path, content=None, /, headers=None, **query):
        route = f"files/{quote(path)}"
        return self.request(method, route, content=content, headers=headers, params=query)

    def write(self, path, content, /, **query):
        return ok(self.file("PUT", path, content, **query))

    def read(self, path, /, **query):
        response = self.file("GET", path, **query)
        assert response.status_code == 200, response.text
        return response.content

    def text(self, path):
        """A file's text, or None if there is no such file."""
        response = self.file("GET", path)
        return None if response.status_code == 404 else response.raise_for_status().text

    def newest(self):
        return ok(self.get("log", limit=1))["records"][0]

    def head(self):
        return ok(self.get())["head"]

    def files(self):
        """Every file's content, by path."""
        entries = ok(self.get("list", recursive=True))["entries"]
        paths = [entry["path"][1:] for entry in entries if entry["kind"] == "file"]
        return {path: self.read(path) for path in paths}

    def begin(self, method, route, *headers):
        """Gives a raw connection on which a request's head is sent, and none of its body."""
        connection = self.server.connect()
        lines = [f"{method} {self.root}/{route} HTTP/1.1", "Host: localhost", *headers]
        lines += [f"Authorization: Bearer {self.token}", "", ""]
        connection.sendall("\r\n".join(lines).encode())
        return connection

    def begin_upload(self, path, size):
        """As `begin`, but returns once the server has admitted the upload and waits for it."""
        headers = (f"Content-Length: {size}", "Expect: 100-continue")
        connection = self.begin("PUT", f"files/{path}", *headers)
        assert connection.recv(1024).startswith(b"HTTP/1.1 100")
        return connection

    @contextmanager
    def events(self, headers=None, **query):
        """Gives the events that follow `ready`."""
        options = {"headers": {**bearer(self.token), **(headers or {})}, "params": query}
        with self.server.http.stream("GET", f"{self.root}/events", **options) as response:
            assert response.status_code == 200, response.read()
            assert response.headers["Content-Type"].startswith("text/event-stream")
            events = parse_events(response.iter_lines())
            assert next(events)["event"] == "ready"
            yield events

    @asynccontextmanager
    async def mcp(self, query="", **options):
        """The official client, over streamable HTTP."""
        url = f"{self.server.url}{self.root}/mcp{query}"
        name = Implementation(name="http-test", version="1")
        async with httpx2.AsyncClient(headers=bearer(self.token), **PLAIN) as http:
            transport = streamable_http_client(url, http_client=http)
            async with Client(
                transport, client_info=name, read_timeout_seconds=TIMEOUT, **options
            ) as client:
                yield client
