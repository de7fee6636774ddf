"""Many inputs: opmerge against `pprof -proto`, and a flat report against opmerge.

opmerge reads the recordings as operf wrote them, with times and threads. pprof gets an export of
each with those summed away already, and with no lines added, so that both results hold the same.
"""

from pathlib import Path

import harness
import peers
import workloads

RUNS = 40
WORKLOADS = [
    f"{harness.WORKLOADS}/compile.sh 1",
    f"{harness.WORKLOADS}/threads.py 9",
    f"node {harness.WORKLOADS}/typescript.js 9",
]
COPIES = 10


def record(bench: harness.Bench, folder: Path) -> None:
    """Each run is killed after a second of CPU time, so they are equal on a busy machine too."""
    folder.mkdir(exist_ok=True)
    for number in range(bench.scaled(RUNS)):
        bench.shell(f"NODE_PATH=/usr/share/nodejs operf -g -F 10000 -o {folder}/{number:02}.opa"
                    f" prlimit --cpu=1 {WORKLOADS[number % len(WORKLOADS)]} || [ $? = 137 ]")


def export(bench: harness.Bench, folder: Path, runs: Path) -> None:
    folder.mkdir(exist_ok=True)
    for run in runs.iterdir():
        bench.shell(f"opmerge -o - {run} | opconvert -o {folder / run.stem}.pb.gz -")


def renew(bench: harness.Bench, folder: Path, runs: Path) -> None:
    """The same runs again, under new ids."""
    folder.mkdir(exist_ok=True)
    for run in runs.iterdir():
        names = " ".join(f"{folder}/{copy}-{run.name}" for copy in range(COPIES))
        bench.shell(f"{harness.BUILD_DIR}/tests/renew {run} {names}")


def against_pprof(bench: harness.Bench, runs: Path, exports: Path) -> None:
    merge, report, *pprofs = bench.compare({
        "opmerge": f"opmerge -o all.opa {runs}",
        "opreport -l": f"opreport -l {runs}",
        **peers.pprof(bench, f"-proto -symbolize=none -output all.pb.gz {exports}/*"),
    })
    samples = sum(workloads.samples_in(bench, run) for run in runs.iterdir())
    print(f"{samples} samples in all")
    for profile in runs, "all.opa", "all.pb.gz":
        bench.check(f"samples in {profile}", workloads.samples_reported(bench, profile), samples)

    peer = peers.fastest(pprofs)
    size, peer_size = ((bench.scratch / name).stat().st_size for name in ("all.opa", "all.pb.gz"))
    bench.gain("Merging 40 runs, times faster than pprof", peer.wall / merge.wall)
    bench.gain("Merging 40 runs, times less memory than pprof", peer.peak_mb / merge.peak_mb)
    bench.gain("The merged file, times smaller than pprof's", peer_size / size)
    bench.cost("opreport -l over those runs, as a share of the time to merge them",
               report.wall / merge.wall)


def growth(bench: harness.Bench, runs: Path, copies: Path) -> None:
    few, many = bench.compare({"opmerge, the runs": f"opmerge -o few.opa {runs}",
                               "opmerge, their copies": f"opmerge -o many.opa {copies}"})
    bench.check("samples in the copies", workloads.samples_in(bench, "many.opa"),
                COPIES * workloads.samples_in(bench, "few.opa"))
    bench.cost("Merging ten copies of each run, times the memory", many.peak_mb / few.peak_mb)
    bench.cost("Milliseconds of CPU time for each further run in a merge",
               1000 * (many.cpu - few.cpu) / ((COPIES - 1) * bench.scaled(RUNS)))


def run(bench: harness.Bench) -> None:
    runs = bench.cached("runs", lambda path: record(bench, path))
    against_pprof(bench, runs, bench.cached("runs-pprof", lambda path: export(bench, path, runs)))
    growth(bench, runs, bench.cached("runs-copies", lambda path: renew(bench, path, runs)))


harness.main(run)
