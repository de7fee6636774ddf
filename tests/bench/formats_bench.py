"""Reading and drawing 100,000 distinct stacks, against go tool pprof."""

import harness
import peers
import workloads


def run(bench: harness.Bench) -> None:
    folded = workloads.distinct_stacks(bench, 100_000)
    bench.shell(f"opconvert -o in.pb.gz {folded}")
    ours, *pprofs = bench.compare({
        "opconvert -f dot": "opconvert -o ours.dot in.pb.gz",
        **peers.pprof(bench, "-dot -symbolize=none -output=peer.dot in.pb.gz"),
    })
    peer = peers.fastest(pprofs)
    bench.gain("100,000 stacks from pprof to dot, times faster than pprof", peer.wall / ours.wall)
    bench.gain("100,000 stacks from pprof to dot, times less memory", peer.peak_mb / ours.peak_mb)


harness.main(run)
