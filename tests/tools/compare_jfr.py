#!/usr/bin/env python3
"""Compares the hottest Java methods of a profile with those of the JDK's flight recorder.

Usage: compare_jfr.py FOLDED EVENTS
EVENTS is the output of `jfr print --json --events jdk.ExecutionSample`. The flight recorder
samples only Java code, so both sides count the samples whose innermost frame is a Java method.
Prints the ten hottest methods: the difference in points, both shares, and the name.
"""
import json
import re
import sys
from collections import Counter


def read_folded(path):
    counts = Counter()
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            stack, count = line.rsplit(" ", 1)
            method = re.fullmatch(r"\S+ (\S+\.\S+)\(.*\)( \[.*\])?", stack.split(";")[-1])
            if method:
                counts[method[1]] += int(count)
    return counts


def read_events(path):
    with open(path, encoding="utf-8") as file:
        events = json.load(file)["recording"]["events"]
    methods = (event["values"]["stackTrace"]["frames"][0]["method"] for event in events)
    return Counter(f"{m['type']['name'].replace('/', '.')}.{m['name']}" for m in methods)


def shares(counts):
    return Counter({name: 100 * count / counts.total() for name, count in counts.items()})


ours, theirs = shares(read_folded(sys.argv[1])), shares(read_events(sys.argv[2]))
for name, _ in (ours | theirs).most_common(10):
    print(f"{abs(ours[name] - theirs[name]):.1f} {ours[name]:.1f} {theirs[name]:.1f} {name}")
