"""The fields of a change, which are the same alone and in a transaction."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._transport.wire import given
from ..options import Replacement


def write_fields(
    if_version: int | None,
    mime_type: str | None,
    executable: bool | None,
    metadata: Mapping[str, Any] | None,
    artifact_kind: str | None,
) -> dict[str, Any]:
    fields = {"if_version": if_version, "mime_type": mime_type, "executable": executable}
    fields["artifact_kind"] = artifact_kind
    return given({**fields, "metadata": None if metadata is None else dict(metadata)})


def replacement(find: str, replace: str, all: bool, occurrence: int | None) -> Replacement:
    return {"find": find, "replace": replace, "all": all, "occurrence": occurrence}


def edit_fields(
    path: str, edits: Sequence[Replacement], if_version: int | None, encoding: str | None
) -> dict[str, Any]:
    return {"path": path, "edits": list(edits), "if_version": if_version, "encoding": encoding}


def move_fields(from_: str, to: str, overwrite: bool) -> dict[str, Any]:
    return {"from": from_, "to": to, "overwrite": overwrite}
