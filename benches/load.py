#!/usr/bin/env python3
"""Loads `cairn serve` over loopback, kills it midway, and fails if a write is lost or doubled.

Each client adds unique lines to shared files, by appends and edits in turn, and repeats a request
under its idempotency key until it is acknowledged. Latency runs from the first try to that answer.

With --steady it kills nothing, and shows the server's memory as writes, edits and reads go on.
"""

import argparse
import asyncio
import itertools
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

END = "the end"
RETRY_PAUSE = 0.05
MEMORY_SAMPLES = 20
# Seconds. It only turns a hang into a failure, so it allows for a loaded machine.
TIMEOUT = 600

Address = tuple[str, int]


class Failure(Exception):
    pass


class Client:
    """One keep-alive connection, which moves to the next server when its own fails.

    It speaks just enough HTTP for these routes, so that most of the CPU is left to the server.
    """

    def __init__(self, number: int, addresses: Sequence[Address], token: str) -> None:
        self.number = number
        self.token = token
        self.addresses = itertools.islice(itertools.cycle(addresses), number, None)
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self.retries = 0

    async def send(self, method: str, namespace: str, route: str, body: str = "") -> bytes:
        """Repeats a request until it succeeds, and gives the answer's body."""
        content = body.encode()
        head = [
            f"{method} /v1/namespaces/{namespace}/{route} HTTP/1.1",
            "Host: localhost",
            f"Authorization: Bearer {self.token}",
            f"Content-Length: {len(content)}",
        ]
        if method != "GET":
            head.append(f"Idempotency-Key: {time.time_ns():x}-{uuid.uuid4().hex[:12]}")
        if route == "edit":
            head.append("Content-Type: application/json")
        request = "\r\n".join([*head, "", ""]).encode() + content
        async with asyncio.timeout(TIMEOUT):
            while True:
                try:
                    status, answer = await self.exchange(request)
                except (OSError, asyncio.IncompleteReadError):
                    pass
                else:
                    if status == 200:
                        return answer
                    if status not in (429, 503):
                        raise Failure(f"{head[0]} gave {status}: {answer!r}")
                self.close()
                self.retries += 1
                await asyncio.sleep(RETRY_PAUSE)

    async def exchange(self, request: bytes) -> tuple[int, bytes]:
        if self.streams is None:
            self.streams = await asyncio.open_connection(*next(self.addresses))
        reader, writer = self.streams
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = head.partition(b"\r\ncontent-length:")[2].partition(b"\r\n")[0]
        if not length:
            raise Failure(f"an answer has no length: {head!r}")
        return int(head[9:12]), await reader.readexactly(int(length))

    def close(self) -> None:
        if self.streams is not None:
            self.streams[1].close()
            self.streams = None


@dataclass(frozen=True)
class Write:
    """A line that the server acknowledged."""

    namespace: str
    line: str
    started: float
    ended: float
    replayed: bool


async def for_each_namespace(
    clients: Sequence[Client],
    namespaces: Sequence[str],
    action: Callable[[Client, str], Awaitable[object]],
) -> None:
    remaining = iter(namespaces)

    async def work(client: Client) -> None:
        for namespace in remaining:
            await action(client, namespace)

    await asyncio.gather(*map(work, clients))


async def create_file(client: Client, namespace: str) -> None:
    await client.send("PUT", namespace, "files/notes", f"{END}\n")


async def write_until(
    is_done: Callable[[Sequence[Write]], bool], client: Client, namespaces: Sequence[str]
) -> list[Write]:
    """Both kinds of write would add their line again if they were applied twice."""
    choices = random.Random(client.number)
    writes: list[Write] = []
    while not is_done(writes):
        started = time.monotonic()
        namespace = choices.choice(namespaces)
        line = f"client {client.number} write {len(writes)}"
        if len(writes) % 2:
            edit = {"path": "notes", "edits": [{"find": END, "replace": f"{line}\n{END}"}]}
            step = await client.send("POST", namespace, "edit", json.dumps(edit))
        else:
            step = await client.send("POST", namespace, "files/notes", f"{line}\n")
        replayed = json.loads(step)["replayed"]
        writes.append(Write(namespace, line, started, time.monotonic(), replayed))
    return writes


async def check(
    clients: Sequence[Client], namespaces: Sequence[str], writes: Sequence[Write]
) -> None:
    """Fails unless each namespace holds each of its acknowledged lines once, and no others."""
    expected: defaultdict[str, Counter[str]] = defaultdict(lambda: Counter([END]))
    for write in writes:
        expected[write.namespace][write.line] += 1

    async def compare(client: Client, namespace: str) -> None:
        found = Counter((await client.send("GET", namespace, "files/notes")).decode().splitlines())
        if found != expected[namespace]:
            lost, extra = expected[namespace] - found, found - expected[namespace]
            raise Failure(f"{namespace} lost {list(lost)} and has extra {list(extra)}")

    await for_each_namespace(clients, namespaces, compare)


class ServerProcess:
    """A `cairn serve` process, which keeps its port when it is started again."""

    def __init__(self, cairn: Sequence[str]) -> None:
        self.cairn = cairn
        self.address: Address = ("127.0.0.1", 0)
        self.process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        host, port = self.address
        arguments = ["--json", "serve", "--quiet", "--no-link", "--exit-with-stdin"]
        arguments += ["--listen", f"{host}:{port}", "--client-timeout", str(TIMEOUT)]
        self.process = await asyncio.create_subprocess_exec(
            *self.cairn, *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.process.stdout is not None
        line = await asyncio.wait_for(self.process.stdout.readline(), TIMEOUT)
        if b'"url"' not in line:
            raise Failure(f"the server did not start: {line!r}")
        self.address = (host, int(json.loads(line)["url"].rpartition(":")[2]))

    async def kill(self) -> None:
        if self.process is not None and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()

    def resident_bytes(self) -> int:
        assert self.process is not None
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) << 10

    async def crash_after(self, seconds: float) -> tuple[float, float]:
        """Gives the times of the SIGKILL, and of the next process listening."""
        await asyncio.sleep(seconds)
        killed = time.monotonic()
        await self.kill()
        await self.start()
        return killed, time.monotonic()


def report(name: str, writes: Sequence[Write], seconds: float) -> None:
    if len(writes) < 2:
        raise Failure(f"too few writes were acknowledged: {len(writes)}")
    cuts = statistics.quantiles([(write.ended - write.started) * 1000 for write in writes], n=100)
    rate = f"{len(writes):7,} writes {len(writes) / seconds:7,.0f} a second"
    print(f"{name:<20}{rate}   p50 {cuts[49]:6.1f} ms   p99 {cuts[98]:6.1f} ms")


async def run(
    cairn: Sequence[str], client_count: int, namespace_count: int, seconds: float
) -> None:
    token = subprocess.check_output([*cairn, "token", "create", "--scope", "load-*"], text=True)
    namespaces = [f"load-{number}" for number in range(namespace_count)]
    server = ServerProcess(cairn)
    clients: list[Client] = []
    try:
        await server.start()
        clients = [Client(n, [server.address], token.strip()) for n in range(client_count)]
        await for_each_namespace(clients, namespaces, create_file)

        start, back = time.monotonic(), math.inf

        def is_done(writes: Sequence[Write]) -> bool:
            """However slow the restart is, every client goes on to write after it."""
            is_time = time.monotonic() >= start + seconds
            return is_time and bool(writes) and writes[-1].started > back

        async def crash() -> float:
            nonlocal back
            killed, back = await server.crash_after(seconds / 2)
            return killed

        writers = asyncio.gather(*(write_until(is_done, c, namespaces) for c in clients))
        results, killed = await asyncio.gather(writers, crash())
        elapsed = time.monotonic() - start
        writes = [write for result in results for write in result]

        report("whole run", writes, elapsed)
        undisturbed = [write for write in writes if write.ended < killed or write.started > back]
        report("without the outage", undisturbed, elapsed - (back - killed))
        retries = sum(client.retries for client in clients)
        replays = sum(write.replayed for write in writes)
        print(f"down for {(back - killed) * 1000:.0f} ms; {retries} retries, {replays} replayed")
        await check(clients, namespaces, writes)
    finally:
        for client in clients:
            client.close()
        await server.kill()
    if subprocess.run([*cairn, "verify"], check=False).returncode != 0:
        raise Failure("the store is damaged")
    print("every acknowledged write is there exactly once")


async def steady(
    cairn: Sequence[str], client_count: int, namespace_count: int, requests: int
) -> list[int]:
    """Gives the server's memory after each twentieth of the requests.

    Each client owns its files. It writes one, edits it and reads it back, and so on in a circle.
    """
    token = subprocess.check_output([*cairn, "token", "create", "--scope", "load-*"], text=True)
    text = Path(argparse.__file__).read_text("ascii", "ignore")
    server, sizes = ServerProcess(cairn), list[int]()

    async def work(client: Client, rounds: Iterator[int]) -> None:
        for number in rounds:
            choices = random.Random(number)
            namespace, path = f"load-{choices.randrange(namespace_count)}", f"{client.number}.py"
            start = choices.randrange(len(text) - 4096)
            body = text[start : start + choices.randrange(256, 4096)]
            await client.send("PUT", namespace, f"files/{path}", f"<{number}>{body}")
            edit = {"path": path, "edits": [{"find": f"<{number}>", "replace": f"[{number}]"}]}
            await client.send("POST", namespace, "edit", json.dumps(edit))
            if await client.send("GET", namespace, f"files/{path}") != f"[{number}]{body}".encode():
                raise Failure(f"{path} in {namespace} is not as it was written")

    clients: list[Client] = []
    try:
        await server.start()
        clients = [Client(n, [server.address], token.strip()) for n in range(client_count)]
        each = math.ceil(requests / 3 / MEMORY_SAMPLES)
        for part in range(MEMORY_SAMPLES):
            rounds = iter(range(part * each, (part + 1) * each))
            await asyncio.gather(*(work(client, rounds) for client in clients))
            sizes.append(server.resident_bytes())
            done = 3 * each * (part + 1)
            print(f"{done:>10,} requests {sizes[-1] / (1 << 20):6.0f} MiB", file=sys.stderr)
    finally:
        for client in clients:
            client.close()
        await server.kill()
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cairn", type=Path, help="the binary")
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--namespaces", type=int, default=1000)
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, default=20)
    length.add_argument("--steady", type=int, metavar="REQUESTS")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cairn = [str(args.cairn.resolve()), "--store", str(Path(scratch) / "store")]
        try:
            if args.steady is None:
                asyncio.run(run(cairn, args.clients, args.namespaces, args.seconds))
            else:
                asyncio.run(steady(cairn, args.clients, args.namespaces, args.steady))
        except Failure as failure:
            sys.exit(str(failure))
        except TimeoutError:
            sys.exit(f"the server gave no answer within {TIMEOUT} s")


if __name__ == "__main__":
    main()
