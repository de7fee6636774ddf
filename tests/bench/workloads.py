"""The programs that benchmarks profile, and recordings of them that several benchmarks read."""

import json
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
    """With deep stacks. At a higher rate, the kernel's timer gives an unreliable number."""
    return perf_data(bench, "million", "-g -F 10000", commands(bench, 100)["node"])
