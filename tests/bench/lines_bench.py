"""`opreport -l -g` against `perf report --sort srcline`, on 100,000 samples of python3-dbg."""

import harness


def run(bench: harness.Bench) -> None:
    bench.shell(f"perf record --no-buildid-cache -e cpu-clock -F 10000 -o python.data"
                f" python3-dbg {harness.WORKLOADS}/threads.py {bench.scaled(10)}")
    report = bench.shell("opreport -l -g python.data")
    if "ceval.c:" not in report:
        raise SystemExit("opreport found no lines in the interpreter")
    ours, = bench.compare({"opreport -l -g": "opreport -l -g python.data"})
    # It takes minutes, so once is enough.
    peer = bench.measure("perf report -i python.data --stdio --sort srcline")
    print(f"perf report --sort srcline: {peer.wall:.1f} s, {peer.cpu:.1f} s of CPU")
    bench.gain("opreport -l -g on python3-dbg, times faster than perf report --sort srcline",
               peer.wall / ours.wall)


harness.main(run)
