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
    times_smaller: float


STACKS = {
    "flat": Stacks("", "", 10000, 2),
    "frame pointers": Stacks("--call-graph=fp", "-g", 10000, 3),
    "unwound": Stacks("--call-graph=dwarf", "--call-graph dwarf", 2000, 30),
}


def own_cpu(bench: harness.Bench, collector: str, command: str) -> float:
    """All the CPU time of a recording, less that of the command."""
    script = f"TIMEFORMAT=%3U+%3S; {{ time {command} >/dev/null; }} 2>inner"
    total = bench.measure(f"{collector} bash -c '{script}'").cpu
    return total - sum(map(float, (bench.scratch / "inner").read_text().split()[-1].split("+")))


def size_of(bench: harness.Bench, name: str) -> int:
    return (bench.scratch / name).stat().st_size


def counts_only(bench: harness.Bench, title: str) -> None:
    """pprof writes the file that it is judged by, from the same sums."""
    bench.shell("opmerge -o sums.opa run.opa && opconvert -o export.pb.gz sums.opa &&"
                " go tool pprof -proto -symbolize=none -output sums.pb.gz export.pb.gz")
    ours, peer = size_of(bench, "sums.opa"), size_of(bench, "sums.pb.gz")
    bench.at_least(f"{title}: counts only, {ours} bytes against {peer}", peer / ours, 3)


def compare(bench: harness.Bench, title: str, stacks: Stacks, command: str) -> None:
    rate = f"-F {stacks.frequency}"
    our_cpu = own_cpu(bench, f"operf {stacks.ours} {rate} -o run.opa", command)
    peer_cpu = own_cpu(bench, f"perf record -q -z -e cpu-clock {stacks.perfs} {rate} -o perf.data",
                       command)
    our_samples, peer_samples = (workloads.samples_in(bench, name)
                                 for name in ("run.opa", "perf.data"))
    ours, peer = size_of(bench, "run.opa") / our_samples, size_of(bench, "perf.data") / peer_samples
    bench.at_least(f"{title}: {our_samples} samples, {ours:.2f} bytes each against {peer:.1f}",
                   peer / ours, stacks.times_smaller)
    counts_only(bench, title)

    unwinds = "dwarf" in stacks.ours
    if unwinds:
        peer_cpu += bench.measure("perf script -i perf.data --no-inline").cpu
    bench.at_most(f"{title}: own CPU time, {our_cpu:.2f} s against {peer_cpu:.2f}",
                  our_cpu / our_samples / (peer_cpu / peer_samples), 0.2 if unwinds else 1)


def run(bench: harness.Bench) -> None:
    for workload, command in workloads.commands(bench, SECONDS).items():
        for name, stacks in STACKS.items():
            compare(bench, f"{workload}, {name}", stacks, command)


harness.main(run)
