"""The size of a recording and the collector's own CPU time, against `perf record -z`.

Each side records each workload once, at the same rate. Sizes and times are then for each sample.
"""

from dataclasses import dataclass

import harness
import workloads

SECONDS = 15


@dataclass(frozen=True)
class Stacks:
    ours: str
    perfs: str
    frequency: int


STACKS = {
    "flat": Stacks("", "", 10000),
    "frame pointers": Stacks("--call-graph=fp", "-g", 10000),
    "unwound": Stacks("--call-graph=dwarf", "--call-graph dwarf", 2000),
}


def size_of(bench: harness.Bench, name: str) -> int:
    return (bench.scratch / name).stat().st_size


def counts_only(bench: harness.Bench, workload: str, kind: str) -> None:
    """pprof writes the file that it is judged by, from the same sums."""
    bench.shell("opmerge -o sums.opa run.opa && opconvert -o export.pb.gz sums.opa &&"
                " go tool pprof -proto -symbolize=none -output sums.pb.gz export.pb.gz")
    ours, peer = size_of(bench, "sums.opa"), size_of(bench, "sums.pb.gz")
    bench.gain(f"Counts only, {kind}: times smaller than pprof", peer / ours, workload)


def compare(bench: harness.Bench, workload: str, kind: str, command: str) -> None:
    stacks = STACKS[kind]
    rate = f"-F {stacks.frequency}"
    our_cpu = workloads.own_cpu(bench, f"operf {stacks.ours} {rate} -o run.opa", command)
    peer_cpu = workloads.own_cpu(
        bench, f"perf record -q -z -e cpu-clock {stacks.perfs} {rate} -o perf.data", command)
    our_samples, peer_samples = (workloads.samples_in(bench, name)
                                 for name in ("run.opa", "perf.data"))
    ours, peer = size_of(bench, "run.opa") / our_samples, size_of(bench, "perf.data") / peer_samples
    bench.cost(f"Bytes for each sample, {kind}", ours, workload)
    bench.gain(f"Times smaller than perf record -z, {kind}", peer / ours, workload)
    counts_only(bench, workload, kind)

    if "dwarf" in stacks.ours:
        peer_cpu += bench.measure("perf script -i perf.data --no-inline").cpu
        bench.cost(f"The collector's CPU time over perf's, {kind}",
                   our_cpu / our_samples / (peer_cpu / peer_samples), workload)


def run(bench: harness.Bench) -> None:
    for workload, command in workloads.commands(bench, SECONDS).items():
        for kind in STACKS:
            compare(bench, workload, kind, command)


harness.main(run)
