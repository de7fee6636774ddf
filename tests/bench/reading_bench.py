"""Reports, exports and the import against perf, on the same samples with deep or shallow stacks."""

from pathlib import Path

import harness
import peers
import workloads


def flat_reports(bench: harness.Bench, column: str, data: Path) -> None:
    direct, archive, *perfs = bench.compare({
        "opreport -l perf.data": f"opreport -l {data}",
        "opreport -l": "opreport -l in.opa",
        **peers.perf(bench, f"report -i {data} --stdio --no-children -g none"),
    })
    peer = peers.fastest(perfs)
    bench.gain("opreport -l perf.data, against perf report", peer.wall / direct.wall, column)
    bench.gain("opreport -l of its archive, against perf report", peer.wall / archive.wall, column)


def exports(bench: harness.Bench, column: str, data: Path) -> None:
    ours = {
        "perf.data to an archive": f"opimport -o out.opa {data}",
        "perf.data to pprof": f"opconvert -o direct.pb.gz {data}",
        "The archive to pprof": "opconvert -o out.pb.gz in.opa",
        "The archive to the page": "opconvert -o out.html in.opa",
        "The archive to callgrind": "opconvert -o callgrind.out in.opa",
        "opreport -c of the archive": "opreport -c in.opa",
    }
    costs = bench.compare({**ours, **peers.perf(bench, f"script -i {data}")})
    peer = peers.fastest(costs[len(ours):])
    for name, cost in zip(ours, costs):
        bench.gain(f"{name}, against perf script", peer.wall / cost.wall, column)


def run(bench: harness.Bench) -> None:
    for column, data in workloads.deep_and_shallow(bench).items():
        samples = int(bench.shell(f"perf script -i {data} -G -F tid | wc -l"))
        print(f"{column}: {samples} samples, {data.stat().st_size / 1e6:.0f} MB of perf.data")
        bench.shell(f"opimport -o in.opa {data}")
        flat_reports(bench, column, data)
        exports(bench, column, data)
        for profile in data, "in.opa", "out.pb.gz", "direct.pb.gz":
            bench.check(f"samples in {profile}", workloads.samples_reported(bench, profile),
                        samples)


harness.main(run)
