"""The programs that benchmarks profile, and recordings of them that several benchmarks read."""

import json
import random
from pathlib import Path

import harness

NODE = ("env NODE_PATH=/usr/share/nodejs node --perf-basic-prof --no-logfile-per-isolate"
        f" --logfile=/dev/null {harness.WORKLOADS}/typescript.js")


def commands(bench: harness.Bench, seconds: float) -> dict[str, str]:
    """Each takes about that much CPU time."""
    return {
        "g++": f"{harness.WORKLOADS}/compile.sh {bench.scaled(round(seconds / 3))}",
        "python": f"{harness.WORKLOADS}/threads.py {bench.scaled(round(seconds))}",
        "node": f"{NODE} {seconds * bench.scale}",
    }


def samples_in(bench: harness.Bench, profile: object) -> int:
    return int(json.loads(bench.shell(f"opinfo --json {profile}"))["samples"])


def own_cpu(bench: harness.Bench, collector: str, command: str) -> float:
    """All the CPU time of a recording, less that of the command."""
    script = f"TIMEFORMAT=%3U+%3S; {{ time {command} >/dev/null; }} 2>inner"
    total = bench.measure(f"{collector} bash -c '{script}'").cpu
    return total - sum(map(float, (bench.scratch / "inner").read_text().split()[-1].split("+")))


def perf_data(bench: harness.Bench, name: str, options: str, command: str) -> Path:
    """A JIT's map is kept beside the recording, since /tmp may not last until the next run."""
    def record(folder: Path) -> None:
        bench.shell(f"""
            mkdir -p {folder}
            perf record -q -N -e cpu-clock {options} -m 4096 -o {folder}/perf.data \\
                sh -c 'echo $$ >pid; exec "$@"' - {command} >/dev/null &&
            find /tmp -maxdepth 1 -name perf-$(cat pid).map -exec cp -p {{}} {folder} ';'""")
    folder = bench.cached(name, record)
    bench.shell(f"find {folder} -name '*.map' -exec cp -np {{}} /tmp ';'")
    return folder / "perf.data"


def million_samples(bench: harness.Bench) -> Path:
    """With deep stacks."""
    return perf_data(bench, "million", "-g -F 10000", commands(bench, 100)["node"])


def deep_stacks(bench: harness.Bench) -> Path:
    """About half a million samples."""
    # At a higher rate, the kernel's timer gives an unreliable number of samples.
    return perf_data(bench, "deep", "-g -F 10000", commands(bench, 50)["node"])


def deep_and_shallow(bench: harness.Bench) -> dict[str, Path]:
    """About half a million samples each, by their column. g++ has no frame pointers."""
    return {"Deep stacks": deep_stacks(bench),
            "Shallow stacks": perf_data(bench, "shallow", "-g -F 10000",
                                        commands(bench, 50)["g++"])}


def write_stacks(path: Path, count: int) -> None:
    """Each stack branches off an earlier one, as a real program's do."""
    choose = random.Random(1)
    stacks = [("main",)]
    distinct = set(stacks)
    while len(stacks) < count:
        stack = choose.choice(stacks)[:choose.randint(8, 40)]
        stack += tuple(f"module::function_{choose.randrange(20000)}" for _ in range(3))
        if stack not in distinct:
            distinct.add(stack)
            stacks.append(stack)
    path.write_text("".join(f"{';'.join(stack)} {choose.randint(1, 9)}\n" for stack in stacks))


def distinct_stacks(bench: harness.Bench, count: int) -> Path:
    return bench.cached(f"{count}-stacks.folded",
                        lambda path: write_stacks(path, bench.scaled(count)))


def samples_reported(bench: harness.Bench, inputs: object) -> int:
    """The sum of the rows of `opreport -l`."""
    rows = (line.split() for line in bench.shell(f"opreport -l --no-header {inputs}").splitlines())
    return sum(int(row[0]) for row in rows if row)
