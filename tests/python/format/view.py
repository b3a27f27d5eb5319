"""Shows what the reader finds in the shape of `observe`, which asks the binary."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

from support.frozen import describe

EPOCH = datetime.fromtimestamp(0, UTC)


def time(milliseconds):
    moment = EPOCH + timedelta(milliseconds=milliseconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


IMPLIED_DIRECTORY = {
    "kind": "directory",
    "executable": False,
    **dict.fromkeys(["size", "version", "edition"], 0),
    **dict.fromkeys(["hash", "mime_type", "metadata", "artifact"]),
    **dict.fromkeys(["created", "modified"], time(0)),
}


def show_artifact(artifact):
    pin = artifact.pin and vars(artifact.pin) | {"hash": artifact.pin.hash.hex()}
    return {"status": artifact.status, "kind": artifact.kind, "pinned": pin}


def show_entry(blobs, entry):
    plain = ("kind", "size", "version", "edition", "executable")
    shown = IMPLIED_DIRECTORY | {name: getattr(entry, name) for name in plain}
    shown |= {"created": time(entry.created), "modified": time(entry.modified)}
    if attributes := entry.attributes:
        shown["mime_type"] = attributes.mime_type
        shown["metadata"] = attributes.metadata and json.loads(attributes.metadata)
        shown["artifact"] = attributes.artifact and show_artifact(attributes.artifact)
        if "mode" in attributes.fields:
            shown["mode"] = attributes.fields["mode"]
        if "ignored" in attributes.fields:
            shown["ignored"] = True
    if entry.kind != "directory":
        content = blobs.content(entry.hash)
        assert len(content) == entry.size
        shown["hash"] = entry.hash.hex()
        if entry.kind == "file":
            shown["content"] = describe(content)
    return shown


def listing(blobs, files):
    stored = {key.rstrip("/"): entry for key, entry in files.items() if key[0] == "/"}
    parents = {str(parent) for path in stored for parent in PurePosixPath(path).parents[:-1]}
    shown = dict.fromkeys(parents, IMPLIED_DIRECTORY)
    shown |= {path: show_entry(blobs, entry) for path, entry in stored.items()}
    return {path: {"path": path, **shown[path]} for path in sorted(shown)}


def show_taken_back(taken):
    runs, end = [], 0
    for gap, length in taken.runs:
        start, end = end + gap, end + gap + length
        runs.append({"start": start, "end": end})
    return {"steps": runs, "steps_omitted": taken.omitted, "turn": taken.turn}


def show_record(history, record):
    op, argument = record.operation
    shown = {"seq": record.seq, "time": time(record.time), "op": op}
    shown |= {"actor": record.actor, "turn": record.turn}
    shown["paths"] = [change.path for change in history.changes(record.seq)]
    shown["paths_omitted"] = 0
    shown["of"] = argument if isinstance(argument, int) else None
    shown["name"] = argument if isinstance(argument, str) else None
    details = record.details
    shown |= {name: details.get(name) for name in ("message", "command", "exit_code", "merged")}
    shown["moves"] = [{"from": old, "to": new} for old, new in details.get("moves", [])]
    shown["took_back"] = show_taken_back(details["took_back"]) if "took_back" in details else None
    if "git" in details:
        shown["git"] = vars(details["git"])
    if "shared_by" in details:
        shown["shared_by"] = [vars(contributor) for contributor in details["shared_by"]]
    if "first_save" in details:
        shown["first_save"] = True
    return shown


def steps(history):
    before = {}
    for seq, record in history.records.items():
        after = listing(history.blobs, history.state(seq).files)
        yield {
            "record": show_record(history, record),
            "changed": [entry for path, entry in after.items() if entry != before.get(path)],
            "gone": sorted(before.keys() - after),
        }
        before = after


def checkpoints(history):
    notes = history.state(max(history.records)).notes
    found = [(key, kept) for key, (kind, kept) in notes.items() if kind == "checkpoint"]
    for key, kept in sorted(found, key=lambda pair: -pair[1].seq):
        sizes = [
            entry.size
            for path, entry in history.files(kept.files).items()
            if entry.kind != "directory" and PurePosixPath(path).is_relative_to(kept.path)
        ]
        yield {
            "name": key.removeprefix("checkpoint:"),
            "seq": kept.seq,
            "time": time(kept.time),
            "path": kept.path,
            "files": len(sizes),
            "bytes": sum(sizes),
        }


def namespaces(store):
    histories = {name: store.history(name) for name in sorted(store.heads) if name[0] != "\x01"}
    return [
        {"name": name, "checkpoints": list(checkpoints(history)), "history": list(steps(history))}
        for name, history in histories.items()
    ]
