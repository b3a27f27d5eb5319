"""Checks the library's public declarations against tests/snapshots/api.txt.

A line that changes or goes is a break; a new one is not. UPDATE_SNAPSHOTS=1 renews the file. The
declarations are read from rustdoc's pages, since its JSON needs a nightly compiler.
"""

import difflib
import html
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SNAPSHOT = ROOT / "tests/snapshots/api.txt"
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.DOTALL)
MEMBER = re.compile(r'<h4 class="code-header">(.*?)</h4>', re.DOTALL)
IMPLEMENTATION = re.compile(r'<h3 class="code-header">(.*?)</h3>', re.DOTALL)
REEXPORT = re.compile(r"<code>(pub use .*?)</code>")
END_OF_OWN = re.compile(r'id="(?:deref-methods|trait-implementations|synthetic-implementations)')


def plain(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>", "", markup).replace('<div class="where">', " ")
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split())


def declarations(page: str) -> Iterator[str]:
    yield from DECLARATION.findall(page)[:1]
    members = MEMBER.findall(END_OF_OWN.split(page)[0])
    yield from (member for member in members if member.startswith("pub "))
    yield from IMPLEMENTATION.findall(page.partition('id="blanket-implementations"')[0])


def public_api() -> list[str]:
    pages = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "doc/cairnfs"
    strict = {**os.environ, "RUSTDOCFLAGS": "-D warnings"}
    subprocess.run(
        ["cargo", "doc", "--locked", "--lib", "--no-deps"], cwd=ROOT, env=strict, check=True
    )
    items = re.findall(r'<li><a href="([^"#]+)">([\w:]+)</a>', (pages / "all.html").read_text())
    reexports = [
        f"{index.parent.name}: {plain(line)}\n"
        for index in sorted(pages.rglob("index.html"))
        for line in REEXPORT.findall(index.read_text())
    ]
    return reexports + sorted(
        f"{name}: {line}\n"
        for file, name in items
        for line in set(map(plain, declarations((pages / file).read_text())))
        # Of the traits that the compiler implements, only these are promised.
        if not re.search(r"Freeze|UnwindSafe|Unpin for|StructuralPartialEq", line)
    )


def main() -> int:
    found = public_api()
    if os.environ.get("UPDATE_SNAPSHOTS"):
        SNAPSHOT.write_text("".join(found))
    kept = SNAPSHOT.read_text().splitlines(keepends=True)
    sys.stdout.writelines(difflib.unified_diff(kept, found, "the snapshot", "the code", n=0))
    return int(kept != found)


if __name__ == "__main__":
    sys.exit(main())
