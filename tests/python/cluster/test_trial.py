"""Three servers take writes beside `gc`, while a server, PostgreSQL and S3 are each killed."""

import asyncio
import json
import random
import subprocess
import time
from collections import Counter

import load
from support import TIMEOUT

NAMESPACES = [f"shared-{number}" for number in range(6)]
EDITORS = 12
UPLOADERS = 2
CALM_SECONDS = 3
OUTAGE_SECONDS = 1.5
UNREACHABLE = 3


def after(seconds):
    deadline = time.monotonic() + seconds
    return lambda _: time.monotonic() >= deadline


class Trial:
    def __init__(self, cairn, services):
        self.cairn, self.services = cairn, services
        self.token = cairn.run("token", "create", "--scope", "*").decode().strip()
        self.servers = [load.ServerProcess(cairn.command) for _ in range(3)]
        self.clients, self.edits, self.uploads = [], [], []
        self.counts = Counter()
        self.service_was_down = 0.0
        self.is_over = False

    def client(self):
        addresses = [server.address for server in self.servers]
        self.clients.append(load.Client(len(self.clients), addresses, self.token))
        return self.clients[-1]

    async def command(self, *arguments):
        """Gives a command's result, or None if an outage failed it."""
        started = time.monotonic()
        command = [*self.cairn.command, "--json", *arguments]
        done = await asyncio.to_thread(
            subprocess.run, command, capture_output=True, timeout=TIMEOUT
        )
        if done.returncode == UNREACHABLE and started < self.service_was_down:
            self.counts["commands failed by an outage"] += 1
            return None
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)
        return json.loads(done.stdout)

    async def edit(self):
        while not self.is_over:
            client = self.client()
            edits = await load.write_until(after(1), client, NAMESPACES)
            self.edits += edits
            client.close()

    async def upload(self):
        """Stores content that has just become garbage, so that it races with its collection."""
        while not self.is_over:
            client = self.client()
            choices = random.Random(client.number)
            text = choices.randbytes(choices.choice([50_000, 50_000, 700_000])).hex()
            scratch, namespace = f"scratch-{client.number}", choices.choice(NAMESPACES)
            await client.send("PUT", scratch, "files/reused", text)
            await client.send("PUT", scratch, "files/dropped", choices.randbytes(50_000).hex())
            if await self.command("namespace", "delete", scratch, "--yes") is not None:
                self.counts["namespaces deleted"] += 1
            await client.send("POST", namespace, f"files/large-{client.number}", text)
            self.uploads.append((namespace, f"files/large-{client.number}", text))
            client.close()

    async def collect(self):
        while not self.is_over:
            if report := await self.command("gc"):
                self.counts.update({"collections": 1, "blobs collected": report["blobs_removed"]})

    async def calm(self):
        """Lasts until every kind of work has succeeded again."""

        def progress():
            return len(self.edits), len(self.uploads), self.counts["collections"]

        before = progress()
        await asyncio.sleep(CALM_SECONDS)
        async with asyncio.timeout(TIMEOUT):
            while any(now == then for now, then in zip(progress(), before, strict=True)):
                await asyncio.sleep(0.1)

    async def disturb(self):
        await self.calm()
        await self.servers[0].crash_after(0)
        for service in ("postgres", "s3"):
            await self.calm()
            self.service_was_down = float("inf")
            await asyncio.to_thread(self.services.run, f"kill-{service}")
            await asyncio.sleep(OUTAGE_SECONDS)
            await asyncio.to_thread(self.services.run, "start")
            self.service_was_down = time.monotonic()
        await self.calm()
        self.is_over = True

    async def check(self):
        """Asks a process that has cached nothing."""
        await self.servers[0].crash_after(0)
        reader = load.Client(0, [self.servers[0].address], self.token)
        self.clients.append(reader)
        await load.check([reader], NAMESPACES, self.edits)
        for namespace, route, text in self.uploads:
            is_intact = await reader.send("GET", namespace, route) == text.encode()
            assert is_intact, (namespace, route)
        steps = Counter(NAMESPACES)
        steps.update(edit.namespace for edit in self.edits)
        steps.update(namespace for namespace, _, _ in self.uploads)
        for namespace, count in steps.items():
            assert self.cairn.json("--ns", namespace, "namespace", "usage")["records"] == count

    async def run(self):
        try:
            for server in self.servers:
                await server.start()
            await load.for_each_namespace([self.client()], NAMESPACES, load.create_file)
            jobs = [self.edit] * EDITORS + [self.upload] * UPLOADERS + [self.collect, self.disturb]
            async with asyncio.TaskGroup() as group:
                for job in jobs:
                    group.create_task(job())
            assert [server.process.returncode for server in self.servers] == [None] * 3
            self.counts["blobs collected"] += (await self.command("gc"))["blobs_removed"]
            await self.check()
        finally:
            for client in self.clients:
                client.close()
            for server in self.servers:
                await server.kill()


def test_no_acknowledged_write_is_lost_or_applied_twice(cairn, services):
    trial = Trial(cairn, services)
    try:
        asyncio.run(trial.run())
    finally:
        services.run("start")
    report = cairn.json("verify")
    assert (report["flaws"], report["damage"]) == ([], [])
    counts = {
        "edits acknowledged": len(trial.edits),
        "large files acknowledged": len(trial.uploads),
        "requests repeated": sum(client.retries for client in trial.clients),
        "objects kept": len(cairn.objects()),
        **trial.counts,
    }
    assert all(counts.values()), counts
    counts["edits replayed"] = sum(edit.replayed for edit in trial.edits)
    for name, count in counts.items():
        print(f"{count:7,} {name}")
    print("every acknowledged write is there exactly once, and verify finds no damage")
