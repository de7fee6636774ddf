"""What being recorded costs a program, beside perf, and what flushing each second costs in size."""

import statistics

import harness
import workloads


def start(bench: harness.Bench) -> None:
    ours, peer = bench.compare({"operf true": "operf -o run.opa true",
                                "perf record true": "perf record -o perf.data true"})
    bench.at_least("times faster than perf record", peer.wall / ours.wall, 10)


def slowdown(bench: harness.Bench) -> None:
    """The program times itself, so that the collector's start and end do not count."""
    script = f"TIMEFORMAT=%3R; {{ time {harness.WORKLOADS}/compile.sh 1; }} 2>inner"
    collectors = {"alone": ""}
    for rate in 99, 1000, 10000:
        collectors[f"operf, {rate} Hz"] = f"operf --call-graph=fp -F {rate} -o run.opa"
        collectors[f"perf, {rate} Hz"] = f"perf record -q -z -g -e cpu-clock -F {rate} -o perf.data"
    seconds: dict[str, list[float]] = {name: [] for name in collectors}
    for _ in range(3 * bench.rounds):
        for name, collector in collectors.items():
            bench.shell(f"{collector} bash -c '{script}'")
            seconds[name].append(float((bench.scratch / "inner").read_text()))
    alone = statistics.median(seconds["alone"])
    for name, times in seconds.items():
        print(f"g++ with frame-pointer stacks, {name}: {statistics.median(times) / alone - 1:+.1%}"
              f" (from {min(times):.2f} to {max(times):.2f} s)")


def flushing(bench: harness.Bench) -> None:
    for name, command in workloads.commands(bench, 30).items():
        bench.shell(f"operf -g -F 99 -o run.opa {command} >/dev/null &&"
                    " opmerge --keep=time,thread,cpu,run -o once.opa run.opa")
        flushed, once = ((bench.scratch / file).stat().st_size for file in ("run.opa", "once.opa"))
        print(f"{name}, {workloads.samples_in(bench, 'run.opa')} samples at 99 Hz: {flushed} bytes"
              f" flushed each second, {once} written at once ({flushed / once - 1:+.0%})")


def run(bench: harness.Bench) -> None:
    start(bench)
    slowdown(bench)
    flushing(bench)


harness.main(run)
