"""A loopback proxy that loses or replaces answers."""

import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

DROP = b""


def answer(status, body=""):
    head = f"HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n"
    return (head + body).encode()


class Proxy(socketserver.ThreadingTCPServer):
    """Each of `faults` is sent in place of one answer, after the server has done the work."""

    daemon_threads = True

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream = ("127.0.0.1", urlsplit(upstream).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.faults = []
        self.clients = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def cut(self):
        for client in self.clients:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.clients.append(self.request)
        with socket.create_connection(self.server.upstream) as upstream, suppress(OSError):
            threading.Thread(target=self.forward, args=(upstream,), daemon=True).start()
            while data := upstream.recv(65536):
                if self.server.faults:
                    self.request.sendall(self.server.faults.pop(0))
                    break
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)

    def forward(self, upstream):
        with suppress(OSError):
            while data := self.request.recv(65536):
                upstream.sendall(data)
            upstream.shutdown(socket.SHUT_RDWR)
