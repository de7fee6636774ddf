#!/usr/bin/env python3
"""Runs a command again and again, each time with the next allocation or system call failing.

Usage: fail_each.py allocation:LIBRARY|SYSTEM-CALL:ERRNO COMMAND...

LIBRARY is failing_malloc.c, compiled. The command writes in the folder "out", and may read the
other files of the current folder. Each run must either give the usual result, or exit with status
1 and a message, and leave "out" as it was. Prints how many runs failed so.
"""

import errno
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

what, detail = sys.argv[1].split(":", 1)
command = sys.argv[2:]
report = tempfile.NamedTemporaryFile("r")


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def reset_output():
    for path in Path("out").iterdir():
        path.unlink()
    for path, content in earlier.items():
        path.write_bytes(content)


def run(words, **variables):
    reset_output()
    return subprocess.run(words, env=os.environ | variables, capture_output=True, timeout=60)


def with_allocation_failing(number):
    """Gives the result, whether that allocation came about, and the blocks held at exit."""
    result = run(command, LD_PRELOAD=detail, FAIL_AT=str(number), FAIL_REPORT=report.name)
    asked, held = map(int, Path(report.name).read_text().split())
    return result, asked >= number, held


def with_call_failing(number):
    # LeakSanitizer cannot work under a tracer.
    result = run(["strace", "-o", report.name, "-e", f"trace={what}", "-e",
                  f"inject={what}:error={detail}:when={number}", *command],
                 ASAN_OPTIONS="detect_leaks=0")
    injected = [line for line in Path(report.name).read_text().splitlines() if "INJECTED" in line]
    return result, bool(injected), 0


def problem_with(result, held):
    if result.returncode == 0 and (result.stdout, files_in("out")) != usual_output:
        return "another result"
    if held > usually_held:
        return f"{held - usually_held} blocks leaked"
    if result.returncode == 0:
        return None
    if result.returncode != 1:
        return f"status {result.returncode}"
    if not any(cause in result.stderr.decode(errors="replace") for cause in causes):
        return "no cause given"
    return None if files_in("out") == earlier else "the output was changed"


inputs, earlier = files_in("."), files_in("out")
if what == "allocation":
    attempt, causes = with_allocation_failing, ["out of memory", "Cannot allocate memory"]
else:
    attempt, causes = with_call_failing, [os.strerror(getattr(errno, detail))]
usual, _, usually_held = attempt(65535 if what != "allocation" else 1 << 62)
usual_output = usual.stdout, files_in("out")
assert usual.returncode == 0, usual.stderr

refusals = problems = 0
for number in itertools.count(1):
    result, came_about, held = attempt(number)
    if not came_about:
        break
    refusals += result.returncode == 1
    if problem := problem_with(result, held):
        problems += 1
        print(f"{what} {number}: {problem}: {result.stderr!r}", file=sys.stderr)
assert files_in(".") == inputs, "an input was changed"
print(refusals)
sys.exit(problems > 0)
