#!/usr/bin/env python3
"""Compares the locations in `pprof -raw` output, on standard input, with llvm-symbolizer's.

Usage: compare_lines.py ELF

Prints the number of addresses; the percentage that have a line; and the percentages that agree on
the innermost file and line, and on the whole inline chain. Differences go to standard error.
"""

import json
import os
import re
import subprocess
import sys

FRAME = re.compile(r"\s*(?:\d+: (0x\w+) (?:M=\d+ )?)?(.*) (\S*):(\d+) s=\d+")


def read_locations(text):
    locations = []
    for line in text.split("Locations\n")[1].split("Mappings\n")[0].splitlines():
        address, _, file, number = FRAME.match(line).groups()
        if address:
            locations.append((address, []))
        locations[-1][1].append((file, int(number)))
    return locations


def same(ours, theirs):
    if not ours[1] or not theirs["Line"]:
        return ours[1] == theirs["Line"]
    # llvm-symbolizer repeats a relative compilation folder.
    their_file = "/" + os.path.normpath(theirs["FileName"])
    return ours[1] == theirs["Line"] and their_file.endswith(
        "/" + re.sub(r"^(\.\./)+", "", os.path.normpath(ours[0])))


locations = read_locations(sys.stdin.read())
answers = subprocess.run(["llvm-symbolizer", "--output-style=JSON", "--obj", sys.argv[1]],
                         input="".join(address + "\n" for address, _ in locations),
                         capture_output=True, text=True, check=True).stdout.splitlines()
with_line = innermost = whole = 0
for (address, ours), answer in zip(locations, answers, strict=True):
    theirs = json.loads(answer)["Symbol"]
    agree = len(ours) == len(theirs) and all(map(same, ours, theirs))
    with_line += ours[0][1] > 0
    innermost += same(ours[0], theirs[0])
    whole += agree
    if not agree:
        print(address, ours, [(t["FileName"], t["Line"]) for t in theirs], file=sys.stderr)
print(len(locations), *(f"{100 * n / len(locations):.3f}" for n in (with_line, innermost, whole)))
