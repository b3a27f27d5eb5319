"""The fields of a change, which are the same alone and in a transaction."""

from collections.abc import Mapping
from typing import Any

from ._wire import given


def write_fields(
    if_version: int | None,
    mime_type: str | None,
    executable: bool | None,
    metadata: Mapping[str, Any] | None,
) -> dict[str, Any]:
    fields = {"if_version": if_version, "mime_type": mime_type, "executable": executable}
    return given({**fields, "metadata": None if metadata is None else dict(metadata)})


def edit_fields(
    path: str, find: str, replace: str, all: bool, occurrence: int | None, if_version: int | None
) -> dict[str, Any]:
    edit = given({"find": find, "replace": replace, "all": all, "occurrence": occurrence})
    return {"path": path, "edits": [edit], "if_version": if_version}


def move_fields(from_: str, to: str, overwrite: bool) -> dict[str, Any]:
    return {"from": from_, "to": to, "overwrite": overwrite}
