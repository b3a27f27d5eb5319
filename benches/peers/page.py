"""Puts a run's results into the documentation."""

import json
import re
from pathlib import Path
from typing import Any

from .chart import chart
from .results import Row, markdown, require

# A comment names the groups of rows in the table below it. `*` stands for all that no table names.
TABLE = re.compile(r"^(<!-- rows: (.*) -->\n\n)(?:\|.*\n)*", re.MULTILINE)


def processors(results: dict[str, Any]) -> dict[str, str]:
    """The processor on which each group of rows was measured."""
    own = {row["group"]: results["hardware"]["processor"] for row in results["rows"]}
    return own | dict(results.get("processors", {}))


def merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """The earlier results, with the groups of rows that were measured again replaced."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for rows in (earlier["rows"], later["rows"]):
        groups |= {row["group"]: [it for it in rows if it["group"] == row["group"]] for row in rows}
    return {
        **later,
        "command": f"{earlier['command']}; {later['command']}",
        "processors": processors(earlier) | processors(later),
        "inputs": earlier["inputs"] | later["inputs"],
        "rows": [row for rows in groups.values() for row in rows],
    }


def publish(page: Path, results: dict[str, Any], is_partial: bool) -> None:
    """Replaces the tables in `page`, and the data and the chart beside it."""
    data, text = page.with_suffix(".json"), page.read_text()
    if is_partial and data.exists():
        results = merged(json.loads(data.read_text()), results)
    rows = [(fields["group"], Row.load(fields)) for fields in results["rows"]]
    data.write_text(json.dumps(results, indent=1) + "\n")
    page.with_suffix(".svg").write_text(chart(row for _, row in rows))

    named = {group for table in TABLE.finditer(text) for group in table[2].split()}
    require("*" in named, f"{page} has a table for the rows that no other names")

    def renewed(table: re.Match[str]) -> str:
        groups = table[2].split()
        own = [row for group, row in rows if (group if group in named else "*") in groups]
        return f"{table[1]}{markdown(own)}\n" if own else table[0]

    page.write_text(TABLE.sub(renewed, text))
