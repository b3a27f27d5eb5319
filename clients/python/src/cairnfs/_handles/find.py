"""Finding files by name, by content and by relevance."""

from collections.abc import Mapping
from typing import Any

from .._transport.methods import listing, operation, paged
from .._transport.parse import parse
from .._transport.wire import Pages, Plan
from ..models import FileInfo, GrepResult, SearchResult
from ..options import ArtifactStatus
from .reads import Reads


class Find(Reads):
    def _files(
        self, route: str, key: str, query: Mapping[str, Any], after: str | None, limit: int | None
    ) -> Pages[FileInfo]:
        def page(after: str | None, size: int) -> Plan[tuple[list[FileInfo], Any]]:
            found = yield from self._get_files(route, {**query, "after": after, "limit": size})
            return parse(list[FileInfo], found[key]), found["cursor"]

        return paged(page, after, limit)

    @listing
    def glob(
        self,
        pattern: str,
        *,
        path: str | None = None,
        anchored: bool = False,
        ignored: bool = False,
        after: str | None = None,
        limit: int | None = None,
    ) -> Pages[FileInfo]:
        """The files under `path` that match. It also takes the options of `list`.

        A pattern without `/` matches at any depth, unless it is `anchored`.
        """
        query = {"pattern": pattern, "path": path, "anchored": anchored, "ignored": ignored or None}
        return self._files("/glob", "entries", query, after, limit)

    @operation
    def grep(
        self,
        pattern: str,
        *,
        path: str | None = None,
        glob: str | None = None,
        literal: bool = False,
        ignore_case: bool = False,
        context: int = 0,
        limit: int | None = None,
        offset: int = 0,
        files_only: bool = False,
        max_line_chars: int | None = None,
        ignored: bool = False,
    ) -> Plan[GrepResult]:
        """Lines that match a regular expression: `limit`, or 1,000, after the first `offset`.

        `context` adds lines around each, `files_only` gives only each file's first, and lines
        longer than `max_line_chars` are clipped.
        """
        query = {
            "pattern": pattern,
            "path": path,
            "glob": glob,
            "literal": literal,
            "ignore_case": ignore_case,
            "context": context,
            "limit": limit,
            "offset": offset,
            "files_only": files_only,
            "max_line_chars": max_line_chars,
            "ignored": ignored or None,
        }
        return parse(GrepResult, (yield from self._get_texts("/grep", query)))

    @operation
    def search(
        self,
        query: str,
        *,
        path: str | None = None,
        glob: str | None = None,
        limit: int | None = None,
        mode: str | None = None,
        content_bytes: int | None = None,
    ) -> Plan[SearchResult]:
        """Files ranked by how well they match. `mode` is `bm25`, `vector` or `hybrid`.

        Each hit's `content` has the first `content_bytes` of its text.
        """
        asked = {"query": query, "path": path, "glob": glob, "limit": limit, "mode": mode}
        asked["content_bytes"] = content_bytes
        return parse(SearchResult, (yield from self._get_texts("/search", asked)))

    @listing
    def artifacts(
        self,
        *,
        path: str | None = None,
        status: ArtifactStatus | None = None,
        kind: str | None = None,
        after: str | None = None,
        limit: int | None = None,
    ) -> Pages[FileInfo]:
        """The files that are marked as artifacts."""
        query = {"path": path, "status": status, "kind": kind}
        return self._files("/artifacts", "artifacts", query, after, limit)

    # Last, because its name hides the built-in from the annotations after it.
    @listing
    def list(
        self,
        path: str = "/",
        *,
        recursive: bool = False,
        ignored: bool = False,
        after: str | None = None,
        limit: int | None = None,
    ) -> Pages[FileInfo]:
        """A directory's entries: all, or `limit`, that follow the path `after`.

        `ignored` adds the files that a folder's ignore rules cover.
        """
        query = {"path": path, "recursive": recursive, "ignored": ignored or None}
        return self._files("/list", "entries", query, after, limit)
