"""Finds each name in the models whose row can silence a finding, and says what the row claims of it."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harms import HARMS

Row = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    file: str
    table: str
    name: str
    rules: tuple[str, ...]
    #: How the call says that a value passed: `result`, `return`, `true`, `false`, `success` or `error`.
    answer: str
    #: The row holds only under conditions, which its proof must set up.
    conditional: bool
    #: The result may be `..`, and bugb knows that.
    may_be_dots: bool

    def __str__(self) -> str:
        return f"{self.file}: {self.table} {self.name}"


def expand(pattern: str) -> list[str]:
    """`a.{b,c}` is `a.b` and `a.c`."""
    found = re.search(r"\{([^}]*)\}", pattern)
    if not found:
        return [pattern]
    head, tail = pattern[: found.start()], pattern[found.end() :]
    return [head + option.strip() + rest for option in found[1].split(",") for rest in expand(tail)]


def _rules(listed: list[str]) -> tuple[str, ...]:
    named = [*HARMS, *listed] if "all" in listed else listed
    return tuple(
        dict.fromkeys(rule for rule in named if rule != "all" and "!" not in rule and f"!{rule}" not in listed)
    )


def _claimed(table: str, row: Row) -> tuple[list[str], str]:
    """The rules that the row silences, and how its call answers."""
    match table:
        case "flow" if row.get("from") == []:
            return ["all"], "result"
        case "check":
            return row["proves"], row.get("on", "true")
        case "builtin" if row["does"] == "validate":
            return ["sql-injection"], "result" if row.get("with") == "copy" else row.get("with", "return")
        case "builtin" if row["does"] == "format-sql":
            return ["sql-injection"], "result"
        case "validator" if row.get("holds"):
            return ["sql-injection"], "result"
        case "source" if row.get("text") and row.get("when") and not row.get("clears") and row["kind"] == "query":
            return ["nosql-injection"], "result"
        case "sink" if row.get("refuses_dots"):
            return ["path-traversal"], "result"
        case _:
            return row.get("clears", []) + row.get("proves", []), "result"


def claims(models: Path) -> Iterator[Claim]:
    for path in sorted(models.glob("*.toml")):
        for table, rows in tomllib.loads(path.read_text(encoding="utf-8")).items():
            for row in rows if isinstance(rows, list) else []:
                listed, answer = _claimed(table, row) if isinstance(row, dict) else ([], "")
                for name in (name for pattern in (row["name"] if listed else []) for name in expand(pattern)):
                    conditional, may_be_dots = bool(row.get("when")), row.get("gives") == "name"
                    yield Claim(path.name, table, name, _rules(listed), answer, conditional, may_be_dots)
