"""Holds each row that can silence a finding to the real library: prove.py [WORD...]

With words, only the names that hold one are run. `docs/models.md` says how to add a proof.
"""

import json
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from claims import Claim, Row, claims, expand
from harms import BENIGN, HARMS, PLACES, variants

HERE = Path(__file__).parent
MODELS = HERE.parent.parent / "queries" / "models"
RUNNERS = {"python": [sys.executable, "runner.py"], "javascript": ["node", "runner.mjs"]}


class Runner:
    """A process that evaluates an expression of `x` for each of some values."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(command, cwd=HERE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def outcomes(self, claim: Claim, expression: str, values: list[Any]) -> list[Row]:
        assert self.process.stdin and self.process.stdout
        print(
            json.dumps({"name": claim.name, "run": expression, "values": values}), file=self.process.stdin, flush=True
        )
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"{claim}: the runner ended on `{expression}`")
        outcomes: list[Row] = json.loads(line)
        return outcomes


def passed(claim: Claim, given: Any, outcome: Row) -> list[Any]:
    """What the code goes on to use: nothing if the value was refused."""
    if "threw" in outcome:
        return []
    value = outcome["value"]
    match claim.answer:
        case "result":
            return [value] if value is not None or given is None else []
        case "true" | "false":
            return [given] if outcome["truthy"] == (claim.answer == "true") else []
        case "success":
            return [given] if isinstance(value, dict) and value.get("success") else []
        case "error":
            return [given] if isinstance(value, dict) and not value.get("error") else []
        case _:
            return [given]


def breaches(runner: Runner, claim: Claim, proof: Row, expression: str, accepted: list[Any]) -> Iterator[str]:
    places = proof.get("places", {})
    harms = {
        rule: (HARMS | PLACES)[places.get(rule, rule)] for rule in claim.rules if rule not in proof.get("moot", [])
    }
    trials = [
        (rule, value)
        for rule, harm in harms.items()
        for hostile in harm.hostile
        for value in variants(hostile, accepted)
    ]
    values = list({json.dumps(value): value for _, value in trials}.values())
    outcomes = dict(zip(map(json.dumps, values), runner.outcomes(claim, expression, values), strict=True))
    breached = set()
    for rule, value in trials:
        for used in passed(claim, value, outcomes[json.dumps(value)]):
            is_known = used == ".." and (claim.may_be_dots or proof.get("admits_dots", False))
            if rule not in breached and not is_known and harms[rule].is_possible(used):
                breached.add(rule)
                yield f"`{expression}` does not prevent {rule}: {value!r} gives {used!r}"


def faults(runner: Runner, claim: Claim, proof: Row) -> Iterator[str]:
    """An expression that takes no benign value is for other names of the same proof. At least one must apply."""
    applied, why = False, ""
    for expression in proof.get("run", ["NAME(x)"]):
        benign = proof.get("benign", BENIGN)
        outcomes = runner.outcomes(claim, expression, benign)
        accepted = [value for value, outcome in zip(benign, outcomes, strict=True) if passed(claim, value, outcome)]
        if accepted:
            applied = True
            yield from breaches(runner, claim, proof, expression, accepted)
        why = why or str(outcomes[0])
    if not applied:
        yield f"no benign value passes; the first gave {why}"


def covers(entry: Row, claim: Claim) -> bool:
    # A document vouches only for the names that it lists, where a proof runs whatever its `*` finds.
    is_named = claim.name in entry["expanded"] or (
        "says" not in entry and any(fnmatchcase(claim.name, name) for name in entry["expanded"] if name.endswith("*"))
    )
    is_alike = entry.get("table", claim.table) == claim.table
    return is_named and is_alike and entry.get("conditional", claim.conditional) == claim.conditional


def prove(language: str, runners: dict[str, Runner], words: list[str], counts: Counter[str]) -> Iterator[str]:
    listed = tomllib.loads((HERE / f"{language}.toml").read_text(encoding="utf-8"))
    entries = listed["documents"] + listed["proofs"]
    for entry in entries:
        entry["expanded"] = {name for pattern in entry["names"] for name in expand(pattern)}
    used = set()
    for claim in claims(MODELS / language):
        entry = next((entry for entry in entries if covers(entry, claim)), None)
        used.add(id(entry))
        if entry is None:
            yield f"{claim}: it can silence a finding, and {language}.toml has neither a proof nor a document for it"
        elif entry in listed["documents"]:
            counts["cited"] += 1
            if not ((entry.get("source") or entry.get("url", "").startswith("https://")) and entry.get("says")):
                yield f"{claim}: a document needs a `source` or a `url`, and what it `says`"
        elif not words or any(word in claim.name for word in words):
            counts["run"] += 1
            yield from (f"{claim}: {fault}" for fault in faults(runners[entry.get("runner", language)], claim, entry))
    yield from (f"{language}.toml: no row needs {entry['names']}" for entry in entries if id(entry) not in used)


def main() -> int:
    counts: Counter[str] = Counter()
    runners = {language: Runner(command) for language, command in RUNNERS.items()}
    for language in runners:
        for fault in prove(language, runners, sys.argv[1:], counts):
            counts["faults"] += 1
            print(f"{language}/{fault}")
    for runner in runners.values():
        runner.process.communicate()
    print(
        f"{counts['run']} names were run, {counts['cited']} rest on a document, and {counts['faults']} faults were found"
    )
    return 1 if counts["faults"] or not counts["run"] else 0


if __name__ == "__main__":
    sys.exit(main())
