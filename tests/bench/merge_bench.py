"""opmerge against `pprof -proto`, on distinct real runs of the three workloads in turn.

opmerge reads the recordings as operf wrote them, with times and threads. pprof gets an export of
each with those summed away already, and with no lines added, so that both results hold the same.
"""

import json
import shlex
from pathlib import Path

import harness

WORKLOADS = [
    f"{harness.WORKLOADS}/compile.sh 9",
    f"{harness.WORKLOADS}/threads.py 9",
    f"node {harness.WORKLOADS}/typescript.js 9",
]
FREQUENCY = 10000
COPIES = 10
# Runs are cut short, and all but the first hundred very short, so that recording takes minutes.
LONG_RUNS, LONG_SECONDS, SHORT_SECONDS = 100, 1.0, 0.2


def record(bench: harness.Bench, folder: Path, runs: int) -> None:
    folder.mkdir(exist_ok=True)
    for number in range(runs):
        run = shlex.quote(str(folder / f"{number:04}"))
        seconds = LONG_SECONDS if number < bench.scaled(LONG_RUNS) else SHORT_SECONDS
        bench.shell(f"NODE_PATH=/usr/share/nodejs operf -g -F {FREQUENCY} -o {run}.opa"
                    f" timeout {seconds} {WORKLOADS[number % len(WORKLOADS)]} || [ $? = 124 ]")


def export(bench: harness.Bench, folder: Path, runs: list[Path]) -> None:
    folder.mkdir(exist_ok=True)
    for run in runs:
        bench.shell(f"opmerge -o - {shlex.quote(str(run))} |"
                    f" opconvert -o {shlex.quote(str(folder / run.stem))}.pb.gz -")


def renew(bench: harness.Bench, folder: Path, runs: list[Path]) -> None:
    folder.mkdir(exist_ok=True)
    for run in runs:
        names = [str(folder / f"{copy}-{run.name}") for copy in range(COPIES)]
        bench.shell(shlex.join([str(harness.BUILD_DIR / "tests/renew"), str(run), *names]))


def list_in(bench: harness.Bench, name: str, paths: list[Path]) -> str:
    (bench.scratch / name).write_text("".join(f"{path}\n" for path in paths))
    return name


def rows_in(bench: harness.Bench, archive: str) -> str:
    info = json.loads(bench.shell(f"opinfo --json {archive}"))
    stacks = info["tables"]["stacks"]["rows"]
    size = (bench.scratch / archive).stat().st_size
    return f"{info['samples']} samples, {stacks} rows of stacks, {size} bytes"


def against_pprof(bench: harness.Bench, runs: list[Path], exports: list[Path]) -> None:
    pprof = bench.shell("go tool -n pprof").strip()
    ours, peer = bench.compare({
        f"opmerge, {len(runs)} runs":
            f"opmerge -o all.opa --files-from {list_in(bench, 'runs', runs)}",
        "pprof -proto": f"{pprof} -proto -symbolize=none -output all.pb.gz"
                        f" {shlex.join(map(str, exports))}",
    })
    print(rows_in(bench, "all.opa"))
    ours_size, peer_size = ((bench.scratch / name).stat().st_size
                            for name in ("all.opa", "all.pb.gz"))
    bench.at_least("times faster than pprof", peer.wall / ours.wall, 15)
    bench.at_most("share of pprof's memory", ours.peak_mb / peer.peak_mb, 0.2)
    bench.at_least("times smaller than pprof's result", peer_size / ours_size, 3)


def growth(bench: harness.Bench, copies: list[Path]) -> None:
    """Up to a tenth of them, inputs are distinct runs. The rest repeat those under new ids."""
    sizes = [size for share in (1000, 100, 10, 3, 1) if (size := len(copies) // share)]
    costs = bench.compare({
        f"opmerge, {size} inputs":
            f"opmerge -o {size}.opa --files-from {list_in(bench, f'{size}.txt', copies[:size])}"
        for size in sizes})
    for size in sizes:
        print(f"{size} inputs: {rows_in(bench, f'{size}.opa')}")
    bench.at_most("memory for 10 times the inputs with the same stacks",
                  costs[-1].peak_mb / costs[-3].peak_mb, 1.5)


def tree(bench: harness.Bench, copies: list[Path]) -> None:
    """The costs that the arithmetic in docs/merge.md rests on."""
    each = len(copies) // COPIES
    for copy in range(COPIES):
        runs = list_in(bench, f"runs{copy}", copies[copy * each:][:bench.scaled(LONG_RUNS)])
        bench.shell(f"opmerge -o partial{copy}.opa --files-from {runs}")
    bench.compare({"one job, the long runs": "opmerge -j 1 -o all.opa --files-from runs0",
                   f"one job, {COPIES} results of those": "opmerge -j 1 -o all.opa partial*.opa"})


def run(bench: harness.Bench) -> None:
    count = bench.scaled(1000)
    runs = sorted(bench.cached("merge-runs", lambda path: record(bench, path, count)).iterdir())
    copies = sorted(bench.cached("merge-copies", lambda path: renew(bench, path, runs)).iterdir())
    exports = sorted(bench.cached("merge-pprof",
                                  lambda path: export(bench, path, copies[:count])).iterdir())
    for size in bench.scaled(LONG_RUNS), count:
        against_pprof(bench, runs[:size], exports[:size])
    growth(bench, copies)
    tree(bench, copies)


harness.main(run)
