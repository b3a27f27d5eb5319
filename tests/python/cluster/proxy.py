"""A loopback proxy to the tests' PostgreSQL, which reads its protocol and so needs TLS off."""

import socket
import socketserver
import threading
from contextlib import suppress

from support.services import database

PARSE, BIND, SYNC, QUERY, READY = b"P", b"B", b"S", b"Q", b"Z"


def messages(connection, starts_untagged=False):
    """Gives each message's tag, body and bytes, until the connection ends."""
    tag_size = 0 if starts_untagged else 1
    with connection.makefile("rb") as stream, suppress(OSError):
        while len(head := stream.read(tag_size + 4)) == tag_size + 4:
            body = stream.read(int.from_bytes(head[tag_size:]) - 4)
            yield head[:tag_size], body, head + body
            tag_size = 1


def starts_with_null(parameters):
    """They follow a counted list of their formats, and their own count."""
    start = 2 + 2 * int.from_bytes(parameters[:2]) + 2
    return int.from_bytes(parameters[start : start + 4], signed=True) == -1


def hang_up(*connections):
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class Session(socketserver.BaseRequestHandler):
    def handle(self):
        self.is_muted = False
        with socket.create_connection(("127.0.0.1", database().port)) as self.upstream:
            for connection in (self.request, self.upstream):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self.forward_answers)
            answers.start()
            with suppress(OSError):
                self.forward_requests()
            hang_up(self.request, self.upstream)
            answers.join()

    def forward_requests(self):
        prepared, executed = {}, ""
        for tag, body, message in messages(self.request, starts_untagged=True):
            fields = body.split(b"\0", 2)
            if tag == PARSE:
                prepared[fields[0]] = fields[1].decode()
                self.server.parsed.append(fields[1].decode())
            elif tag == BIND:
                executed = prepared[fields[1]]
                if starts_with_null(fields[2]):
                    executed = executed.replace("($1", "(null")
            elif tag == QUERY:
                executed = fields[0].decode()
            if tag in (SYNC, QUERY):
                self.server.round_trips.append(executed)
                if self.server.loses("request", executed):
                    return
                self.is_muted |= self.server.loses("answer", executed)
                executed = ""
            self.upstream.sendall(message)

    def forward_answers(self):
        with suppress(OSError):
            for tag, _, message in messages(self.upstream):
                if not self.is_muted:
                    self.request.sendall(message)
                elif tag == READY:
                    self.server.meanwhile()
                    break
        hang_up(self.request, self.upstream)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Session)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.round_trips = []
        """The statement of each, or "" for one that only prepared a statement."""
        self.parsed = []
        self.to_lose = []
        """Whether to lose the "request" or the "answer" of each coming commit."""
        self.meanwhile = lambda: None
        """Runs after a commit whose answer is lost, before its client knows."""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def loses(self, part, statement):
        if is_commit(statement) and self.to_lose[:1] == [part]:
            self.to_lose.pop(0)
            return True
        return False


def is_commit(statement):
    """Without a namespace, which is its first parameter, the function only stores blobs."""
    return "commit_step($1" in statement
