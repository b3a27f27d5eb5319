"""Writes and edits over MCP, in a copy of the standard library."""

import time
from collections.abc import Iterator

from .bench import Bench
from .programs import Git, McpServer
from .results import Row, require

GIT = "git add and commit"
REFERENCE = "MCP filesystem server"


def mcp(bench: Bench) -> Iterator[Row]:
    store, folder = bench.store_with(bench.stdlib), bench.copy(bench.stdlib)
    git = Git(bench.new_path(), bench.copy(bench.stdlib))
    git.commit(".")
    paths = [f"json/{bench.unique()}.py" for _ in range(6 if bench.quick else 90)]
    texts: dict[str, str] = {}

    def first_line(text: str) -> str:
        return text.partition("\n")[0]

    with (
        bench.serve(store) as cairn,
        McpServer("node", bench.server / "dist/index.js", folder) as reference,
    ):

        def compare(work: str, is_edit: bool) -> Iterator[Row]:
            old = {path: first_line(text) for path, text in texts.items()}
            for path in paths:
                new = bench.piece()
                texts[path] = texts[path].replace(old[path], first_line(new)) if is_edit else new

            def in_cairn(path: str) -> float:
                if not is_edit:
                    return cairn.call("writeWorkspaceFile", path=path, content=texts[path])[0]
                new = first_line(texts[path])
                return cairn.call("editWorkspaceFile", path=path, find=old[path], replace=new)[0]

            def in_reference(path: str) -> float:
                file = str(folder / path)
                if not is_edit:
                    return reference.call("write_file", path=file, content=texts[path])[0]
                edit = {"oldText": old[path], "newText": first_line(texts[path])}
                return reference.call("edit_file", path=file, edits=[edit])[0]

            def in_git(path: str) -> float:
                start = time.perf_counter()
                (git.tree / path).write_text(texts[path])
                return time.perf_counter() - start + git.commit(path)

            # An agent does other work between two writes, and the server goes cold meanwhile. So
            # no side writes twice in a row, and a commit lies between any two writes of a server.
            servers = [("cairn", in_cairn), (REFERENCE, in_reference)]
            samples: dict[str, list[float]] = {"cairn": [], REFERENCE: [], GIT: []}
            for path in paths:
                for side, write in [(GIT, in_git), *servers]:
                    samples[side].append(write(path))
                servers.reverse()
            for path, text in texts.items():
                require((folder / path).read_text() == text, f"the reference server holds {path}")
            with bench.open(store) as reader:
                held = reader.ask("git_ids", namespace="default")
            require(held == git.ids(), "Cairn and git hold the same files")
            yield Row.of(work, samples, GIT, 40)
            yield Row.of(work, samples, REFERENCE, 1)

        yield from compare("Write a 4 KiB file, MCP", is_edit=False)
        yield from compare("Overwrite 4 KiB, MCP", is_edit=False)
        yield from compare("Edit a line in 4 KiB, MCP", is_edit=True)
