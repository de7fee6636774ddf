#!/usr/bin/env python3
"""Compares a reader's output with what is expected. README.md describes both.

Usage: READER ARCHIVE... | check.py EXPECTED.json...
"""
import collections
import hashlib
import json
import pathlib
import sys
from typing import Any, Iterator

# In the order of archive.proto, so that a table refers only to itself and to those before it.
TABLES = """labels runs events images loads processes threads exits mappings functions frames
            symbols lines locations stacks histograms attachments parts losses arcs bins samples
            caveats origins part_starts filters portions aliases discriminators""".split()
TARGETS = {name: name + "s" for name in
           "run event image thread function frame location stack histogram filter".split()}
TARGETS.update(labels="labels", process="processes", application="images", caller="locations",
               callee="locations")


def describe_rows(content: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Gives each table's rows by a digest that does not depend on how rows are numbered."""
    digests: dict[str, list[str]] = {}
    described: dict[str, dict[str, Any]] = {}
    for table in TABLES:
        digests[table], described[table] = [], {}
        copies: dict[str, int] = collections.Counter()
        rows = content.get(table, [])
        for row in rows if isinstance(rows, list) else []:
            stated = {column: value for column, value in row.items() if value not in (0, "")}
            resolved = dict(stated)
            for column, value in stated.items():
                if target := table if column == "parent" else TARGETS.get(column):
                    resolved[column] = digests[target][value - 1]
            digest = hashlib.sha256(json.dumps(resolved, sort_keys=True).encode()).hexdigest()
            digests[table].append(digest)
            copies[digest] += 1
            described[table][f"{digest} {copies[digest]}"] = stated
    return described


def differences(expected: dict[str, Any], found: dict[str, Any]) -> Iterator[str]:
    for key in sorted({*expected, *found} - {*TABLES}):
        if expected.get(key) != found.get(key):
            yield f"{key} is {json.dumps(found.get(key))}, not {json.dumps(expected.get(key))}"
    wanted, got = describe_rows(expected), describe_rows(found)
    for table in TABLES:
        if isinstance(expected.get(table), int):
            if len(got[table]) != expected[table]:
                yield f"{table} has {len(got[table])} rows, not {expected[table]}"
            continue
        for verb, some, others in ("lacks", wanted, got), ("has an extra", got, wanted):
            for digest, row in some[table].items():
                if digest not in others[table]:
                    yield f"{table} {verb} {json.dumps(row):.300}"


def main(paths: list[str]) -> int:
    rest, failed = sys.stdin.read(), 0
    for path in paths:
        try:
            found, end = json.JSONDecoder().raw_decode(rest := rest.lstrip())
        except ValueError:
            sys.exit(f"{path}: the reader printed no JSON for it")
        rest = rest[end:]
        faults = list(differences(json.loads(pathlib.Path(path).read_text()), found))
        for fault in faults[:10]:
            print(f"{path}: {fault}")
        failed += bool(faults)
    if rest.strip() or not paths:
        sys.exit("Name one expected file for each value that the reader prints.")
    print(f"{len(paths) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
