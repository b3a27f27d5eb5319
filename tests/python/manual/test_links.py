"""Every relative link in Markdown, and every page that the source names, exists."""

import re
import subprocess
from functools import cache
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from support import REPOSITORY

MARKDOWN = MarkdownIt("commonmark").enable("table")
NAMED_PAGE = re.compile(r"(?<![\w-])(docs/[\w/-]+\.(?:md|json|svg|png))(?:#([\w-]+))?")
MANUAL = ("docs/guides/", "docs/reference/", "docs/design/", "docs/tutorial", "docs/glossary")


@cache
def tracked_files():
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=REPOSITORY, text=True)
    paths = [REPOSITORY / name for name in names.split("\0") if "fixtures/" not in name]
    return [path for path in paths if path.is_file()]


def pages():
    return [path for path in tracked_files() if path.suffix == ".md"]


@cache
def tokens(page):
    return MARKDOWN.parse(page.read_text())


def links(page):
    inline = (child for token in tokens(page) for child in token.children or [])
    targets = (child.attrGet("href") or child.attrGet("src") for child in inline)
    return [urlsplit(target) for target in targets if target and not urlsplit(target).scheme]


def anchors(page):
    """The ids that GitHub gives the page's headings."""
    found = set()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            anchor = slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{slug}-{repeats}"
            found.add(anchor)
    return found


def named_pages(path):
    matches = NAMED_PAGE.finditer(path.read_text(errors="replace"))
    # Tests and benchmarks also use made-up paths in a folder of that name as sample data.
    has_samples = {"tests", "benches"} & set(path.relative_to(REPOSITORY).parts)
    return [match for match in matches if not has_samples or match[1].startswith(MANUAL)]


def resolve(page, link):
    return (page.parent / unquote(link.path)).resolve() if link.path else page


def exists(path, anchor):
    return path.exists() and (not anchor or (path.suffix == ".md" and anchor in anchors(path)))


def test_every_link_leads_to_a_file_and_a_heading():
    found = [(page, link) for page in pages() for link in links(page)]
    broken = [
        f"{page.relative_to(REPOSITORY)}: {link.geturl()}"
        for page, link in found
        if not exists(resolve(page, link), link.fragment)
    ]
    assert found
    assert not broken, "\n".join(broken)


def test_every_page_that_a_file_names_exists():
    found = [(path, match) for path in tracked_files() for match in named_pages(path)]
    broken = [
        f"{path.relative_to(REPOSITORY)}: {match[0]}"
        for path, match in found
        if not exists(REPOSITORY / match[1], match[2])
    ]
    assert found
    assert not broken, "\n".join(broken)


def test_the_contents_list_every_page():
    contents = REPOSITORY / "docs/README.md"
    listed = {resolve(contents, link) for link in links(contents)}
    assert {page for page in pages() if contents.parent in page.parents} - listed == {contents}
