"""The collector's CPU time against `perf record -z`, and the size of a recording at a low rate.

Each side records each program at two rates. The slope between them is the cost of a further
sample, and what is left at no samples is the fixed cost.
"""

import statistics

import harness
import workloads

SECONDS = 6
LOW_RATE, HIGH_RATE = 1000, 10000
STACKS = {"flat": ("", ""), "frame pointers": ("--call-graph=fp", "-g")}


def line_through(bench: harness.Bench, collector: str, output: str,
                 command: str) -> tuple[float, float]:
    """Seconds for each further sample, and seconds for none."""
    def point(rate: int) -> tuple[int, float]:
        cpu = workloads.own_cpu(bench, f"{collector} -F {rate} -o {output}", command)
        return workloads.samples_in(bench, output), cpu

    rounds = [(*point(LOW_RATE), *point(HIGH_RATE)) for _ in range(bench.rounds)]
    few, few_cpu, many, many_cpu = map(statistics.median, zip(*rounds))
    slope = (many_cpu - few_cpu) / (many - few)
    return slope, few_cpu - slope * few


def run(bench: harness.Bench) -> None:
    for workload, command in workloads.commands(bench, SECONDS).items():
        for kind, (our_stacks, perf_stacks) in STACKS.items():
            ours, fixed = line_through(bench, f"operf {our_stacks}", "run.opa", command)
            peer, peer_fixed = line_through(bench, f"perf record -q -z -e cpu-clock {perf_stacks}",
                                            "perf.data", command)
            print(f"{workload}, {kind}: {ours * 1e6:.2f} µs a sample and {fixed:.2f} s,"
                  f" against {peer * 1e6:.2f} µs and {peer_fixed:.2f} s")
            # perf's slope is too near to the noise to divide by.
            bench.cost(f"Microseconds of CPU time for each further sample, {kind}", ours * 1e6,
                       workload)
            bench.cost(f"Fixed seconds of CPU time, {kind}", fixed, workload)

    for workload, command in workloads.commands(bench, 5 * SECONDS).items():
        bench.shell(f"operf -g -F 99 -o run.opa {command} >/dev/null"
                    " && opmerge --keep=time,thread,cpu,run -o once.opa run.opa")
        finished, once = ((bench.scratch / name).stat().st_size for name in ("run.opa", "once.opa"))
        bench.cost("30 s at 99 Hz, percent of the size of the same rows written at once",
                   100 * finished / once, workload)


harness.main(run)
