#!/usr/bin/env python3
"""Compares the hottest Java methods of a profile with those of the JDK's flight recorder.

Usage: compare_jfr.py FOLDED EVENTS METHOD
EVENTS is the output of `jfr print --json --events jdk.ExecutionSample`. The flight recorder
samples only Java code, so both sides count the samples whose innermost frame is a Java method.
It also starts late, so they count only those with METHOD, such as Main.main, in their stacks.
Prints the ten hottest methods: the difference in points, both shares, and the name.
"""
import json
import re
import sys
from collections import Counter


def read_folded(path, root):
    counts = Counter()
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            stack, count = line.rsplit(" ", 1)
            method = re.fullmatch(r"\S+ (\S+\.\S+)\(.*\)( \[.*\])?", stack.split(";")[-1])
            if method and f" {root}(" in stack:
                counts[method[1]] += int(count)
    return counts


def name_of(frame):
    return f"{frame['method']['type']['name'].replace('/', '.')}.{frame['method']['name']}"


def read_events(path, root):
    with open(path, encoding="utf-8") as file:
        events = json.load(file)["recording"]["events"]
    stacks = ([name_of(f) for f in event["values"]["stackTrace"]["frames"]] for event in events)
    return Counter(stack[0] for stack in stacks if root in stack)


def shares(counts):
    return Counter({name: 100 * count / counts.total() for name, count in counts.items()})


ours = shares(read_folded(sys.argv[1], sys.argv[3]))
theirs = shares(read_events(sys.argv[2], sys.argv[3]))
for name, _ in (ours | theirs).most_common(10):
    print(f"{abs(ours[name] - theirs[name]):.1f} {ours[name]:.1f} {theirs[name]:.1f} {name}")
