"""The fields of a change, which are the same alone and in a transaction."""

from typing import Any

from ._wire import given


def edit_fields(
    path: str, find: str, replace: str, all: bool, occurrence: int | None, if_version: int | None
) -> dict[str, Any]:
    edit = given({"find": find, "replace": replace, "all": all, "occurrence": occurrence})
    return {"path": path, "edits": [edit], "if_version": if_version}


def move_fields(source: str, target: str, overwrite: bool) -> dict[str, Any]:
    return {"from": source, "to": target, "overwrite": overwrite}
