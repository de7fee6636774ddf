"""Turns `pprof -raw` into its sample types and each stack's values, free of ids and order."""
import collections
import re
import sys

text = sys.stdin.read()
samples, code = text.split("\nSamples:\n")[1].split("\nLocations\n")
types, *rows = samples.split("\n")
print(types.replace("[dflt]", ""))

locations = collections.defaultdict(list)
for row in code.split("Mappings\n")[0].splitlines():
    start = re.match(r" *(\d+): 0x\w+ (M=\d+ )?(\[F\] )?", row)
    if start:
        number, row = start[1], row[start.end():]
    locations[number].append(re.sub(r"^\[unknown\] |\(\)$", "", row.strip()))

stacks = []
for row in rows:
    sample = re.fullmatch(r"([-\d ]+): ([\d ]*)", row)
    if sample:
        frames = ["|".join(locations[number]) for number in sample[2].split()]
        stacks.append((frames, [int(value) for value in sample[1].split()]))
    else:
        stacks[-1][0].append(row.strip())

totals = collections.defaultdict(lambda: [0] * len(types.split()))
for frames, values in stacks:
    key = ";".join(frames)
    totals[key] = [a + b for a, b in zip(totals[key], values)]
for key, values in sorted(totals.items()):
    if any(values):
        print(key, *values)
