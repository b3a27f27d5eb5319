"""Writes `cairnfs.models` and `cairnfs.options` from the OpenAPI document of a `cairn` program.

Usage: generate.py PROGRAM DIRECTORY
"""

import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

Schema = dict[str, Any]

NAMES = {
    "Grant": "TokenInfo",
    "Range_of_uint": "LineRange",
    "Range_of_uint64": "StepRange",
    "Shown": "Changeset",
    "Summary": "Usage",
}
BASES = {"Forked": "Step", "Rewind": "Step", "Unpacked": "Step"}
# Answers that the client takes apart: it gives their items, or their one field.
ENVELOPES = {
    *("Approvals", "Artifacts", "Blame", "Checkpoints", "Description", "ErrorBody", "Listing"),
    *("Log", "Manifest", "Namespaces", "OnePath", "Peeked", "Processes", "ScopeEvent"),
    *("AttachmentNote", "TokenList", "Tools", "Turns"),
}
# What callers pass as arguments. All that these refer to comes with them.
OPTIONS = [
    *("ArchiveFormat", "ArtifactStatus", "AttachedFile", "HunkOfFile", "OnConflict", "Policy"),
    *("Replacement", "Right"),
]
EMPTY = {"bool": "False", "int": "0", "float": "0.0", "str": '""', "Any": "None"}
SCALARS = {"boolean": "bool", "integer": "int", "number": "float", "string": "str", "null": "None"}
NOTICE = "# Written by scripts/generate.py from the server's OpenAPI document. Do not edit."

MODELS = f'''"""What calls return. These may gain fields, so read them and do not build them."""

{NOTICE}

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

Revision = int | str
"""A record's number or a checkpoint's name."""
'''

# The document leaves a definition's shape open, and an event's kind is not in its data.
MORE_MODELS = '''
@dataclass(frozen=True, kw_only=True)
class ToolDefinition:
    """An agent tool, as a model is told of it."""

    name: str
    """The name that `call_tool` takes."""
    description: str
    """What it does."""
    input_schema: dict[str, Any]
    """The JSON Schema of its arguments."""


@dataclass(frozen=True, kw_only=True)
class ScopeEvent:
    """What happened in one namespace of a scope."""

    kind: str
    """`record`, `deleted`, or `reset`, after which to load again what was known."""
    namespace: str | None = None
    """None in a `reset` of the whole scope, which follows a lost connection."""
    record: Record | None = None
    """The step that was made."""
'''

ARGUMENTS = f'''"""The types of structured arguments, which are plain dictionaries and strings."""

{NOTICE}

from typing import Any, Literal

from typing_extensions import NotRequired, TypedDict
'''


def fetch_document(program: str) -> Any:
    with TemporaryDirectory() as store:
        command = [program, "--store", store, "serve", "--listen", "127.0.0.1:0"]
        command += ["--json", "--quiet", "--exit-with-stdin"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdout
            address = urlsplit(json.loads(server.stdout.readline())["url"]).netloc
            connection = HTTPConnection(address)
            connection.request("GET", "/openapi.json")
            document = json.load(connection.getresponse())
            connection.close()
            return document


def references(value: Any) -> Iterator[str]:
    return iter(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(value)))


def variants(schema: Schema) -> list[Schema]:
    return list(schema.get("oneOf") or schema.get("anyOf") or [])


def words(schema: Schema) -> list[str]:
    """The values of an enumeration. Any other schema has none."""
    own = schema.get("enum") or ([schema["const"]] if "const" in schema else [])
    return [*own, *(word for variant in variants(schema) for word in words(variant))]


def fields(schema: Schema) -> dict[str, Schema]:
    """An object's fields, in their declared order. A tagged union has those of all its variants."""
    own = schema.get("properties", {})
    found = {name: own[name] for name in [*schema.get("required", []), *own]}
    for variant in variants(schema):
        for name, field in fields(variant).items():
            everywhere = all(name in fields(other) for other in variants(schema))
            tags = [fields(other)[name] for other in variants(schema)] if "const" in field else []
            if tags:
                field = {"oneOf": tags}
            found[name] = field if everywhere else {"anyOf": [field, {"type": "null"}]}
    return found


def docstring(text: str, indent: str) -> list[str]:
    text = re.sub(r"\[(`[^`]+`)\](\([^)]*\))?", r"\1", " ".join(text.split("\n\n")[0].split()))
    text = (
        re.sub(r"\b[Nn]ull\b", "None", text)
        .replace("::", ".")
        .replace("\\", "\\\\")
        .replace('"', "'")
    )
    lines = textwrap.wrap(f'"""{text}', 97, initial_indent=indent, subsequent_indent=indent)
    return [f'{lines[0]}"""'] if len(lines) == 1 else [*lines, f'{indent}"""']


class Module:
    """Definitions, each after those that it refers to."""

    def __init__(self, schemas: dict[str, Schema]) -> None:
        self.schemas = schemas
        self.definitions: dict[str, str] = {}

    def refer(self, name: str) -> str:
        raise NotImplementedError

    def enumeration(self, values: list[str]) -> str:
        raise NotImplementedError

    def hint(self, schema: Schema | bool) -> str:
        if not isinstance(schema, dict):
            return "Any"
        if "$ref" in schema:
            return self.refer(schema["$ref"].rpartition("/")[2])
        if variants(schema):
            hints = [self.hint(variant) for variant in variants(schema)]
            optional = ["None"] if any(hint.endswith("None") for hint in hints) else []
            present = [hint.removesuffix(" | None") for hint in hints if hint != "None"]
            return " | ".join(dict.fromkeys(present + optional))
        if words(schema):
            return self.enumeration(words(schema))
        kinds = schema.get("type", [])
        if isinstance(kinds, list):
            return " | ".join(self.hint({**schema, "type": kind}) for kind in kinds) or "Any"
        if kinds == "array":
            return f"list[{self.hint(schema.get('items', True))}]"
        if kinds == "object":
            return f"dict[str, {self.hint(schema.get('additionalProperties', True))}]"
        is_time = kinds == "string" and schema.get("format") == "date-time"
        return "datetime" if is_time else SCALARS[kinds]


class Models(Module):
    def enumeration(self, values: list[str]) -> str:
        # A later server may add values.
        return "str"

    def refer(self, name: str) -> str:
        schema, shown = self.schemas[name], NAMES.get(name, name)
        own = fields(schema)
        if not own or not all(field.isidentifier() for field in own):
            return self.hint(schema)
        if shown not in self.definitions:
            base = self.refer(BASES[name]) if name in BASES else ""
            inherited = fields(self.schemas[base]) if base else {}
            lines = ["@dataclass(frozen=True, kw_only=True)", f"class {shown}({base}):"]
            if "description" in schema:
                lines += [*docstring(schema["description"], "    "), ""]
            for field in own:
                if field not in inherited:
                    lines += self.field(field, own[field])
            self.definitions[shown] = "\n".join(lines)
        return shown

    def field(self, name: str, schema: Schema | bool) -> list[str]:
        """A field has its type's empty value as a default, for a server that does not send it."""
        hint, about = self.hint(schema), schema if isinstance(schema, dict) else {}
        default = "None" if hint.endswith("None") else EMPTY.get(hint)
        if (container := hint.partition("[")[0]) in ("list", "dict"):
            start = f"default={default}" if default else f"default_factory={container}"
            default = f"field({start}, hash=False)"
        elif about.get("x-stat-only"):
            default = f"field(default={default}, compare=False)"
        named = self.schemas.get(next(references(about), ""), about)
        choices = ", ".join(f"`{word}`" for word in words(named))
        text = f"{about.get('description', '')} {f'One of {choices}.' if choices else ''}".strip()
        line = f"    {'from_' if name == 'from' else name}: {hint}"
        line += f" = {default}" if default else ""
        return [line, *(docstring(text, "    ") if text else [])]


class Options(Module):
    def enumeration(self, values: list[str]) -> str:
        return f"Literal{json.dumps(values)}"

    def refer(self, name: str) -> str:
        if name not in self.definitions:
            schema = self.schemas[name]
            about = schema.get("description")
            hints = {field: self.hint(shape) for field, shape in fields(schema).items()}
            for field in hints.keys() - schema.get("required", []):
                hints[field] = f"NotRequired[{hints[field]}]"
            if hints and not {"for", "from"} & hints.keys():
                lines = [f"class {name}(TypedDict):", *(docstring(about, "    ") if about else [])]
                for field, shape in fields(schema).items():
                    text = shape.get("description") if isinstance(shape, dict) else None
                    lines += [f"    {field}: {hints[field]}"]
                    lines += docstring(text, "    ") if text else []
            else:
                keys = ", ".join(f'"{field}": {hint}' for field, hint in hints.items())
                plain = self.enumeration(words(schema)) if words(schema) else self.hint(schema)
                value = f'TypedDict("{name}", {{{keys}}})' if hints else plain
                lines = [f"{name} = {value}", *(docstring(about, "") if about else [])]
            self.definitions[name] = "\n".join(lines)
        return name


def models(document: Any) -> str:
    schemas = document["components"]["schemas"]
    # `stat` says more than a listing does, yet both give a `FileInfo`, and the two are equal.
    for name, field in schemas["Description"]["properties"].items():
        about = f"{field.get('description', '')} Only `stat` sets it.".strip()
        extra = {**field, "description": about, "x-stat-only": True}
        schemas["FileInfo"]["properties"].setdefault(name, extra)
    module = Models(schemas)
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    for name in sorted(set(references([it["responses"]["200"] for it in operations]))):
        for wanted in references(schemas[name]) if name in ENVELOPES else [name]:
            if wanted not in ENVELOPES:
                module.refer(wanted)
    return "\n\n".join([MODELS, *module.definitions.values(), MORE_MODELS])


def options(document: Any) -> str:
    module = Options(document["components"]["schemas"])
    for name in OPTIONS:
        module.refer(name)
    return "\n\n".join([ARGUMENTS, *module.definitions.values()])


def tidy(source: str) -> str:
    ruff = [sys.executable, "-m", "ruff"]
    for step in (["check", "--fix-only", "--quiet"], ["format"]):
        command = [*ruff, *step, "--config", str(Path(__file__).parent.parent / "ruff.toml"), "-"]
        source = subprocess.check_output(command, input=source, encoding="utf-8")
    return source


if __name__ == "__main__":
    program, directory = sys.argv[1:]
    document = fetch_document(program)
    for write in (models, options):
        Path(directory, f"{write.__name__}.py").write_text(tidy(write(document)), "utf-8")
