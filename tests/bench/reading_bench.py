"""Reports and exports against perf's, on the same samples."""

import harness
import workloads


def flat_and_exports(bench: harness.Bench) -> None:
    data = workloads.million_samples(bench)
    bench.shell(f"opimport -o million.opa {data}")
    print(f"{workloads.samples_in(bench, 'million.opa')} samples of node")
    ours, peer = bench.compare({
        "opreport -l": "opreport -l million.opa",
        "perf report, flat": f"perf report -i {data} --stdio --no-children -g none",
    })
    bench.at_least("times faster than perf report", peer.wall / ours.wall, 15)
    bench.at_most("share of its memory", ours.peak_mb / peer.peak_mb, 0.25)

    pprof, callgrind, direct, graph, peer = bench.compare({
        "archive to pprof": "opconvert -o out.pb.gz million.opa",
        "archive to callgrind": "opconvert -o callgrind.out million.opa",
        "perf.data to pprof": f"opconvert -o out.pb.gz {data}",
        "opreport -c": "opreport -c million.opa",
        "perf script": f"perf script -i {data}",
    })
    bench.at_least("archive to pprof, times faster than perf script", peer.wall / pprof.wall, 30)
    bench.at_least("archive to callgrind, likewise", peer.wall / callgrind.wall, 30)
    bench.at_least("perf.data to pprof, likewise", peer.wall / direct.wall, 10)
    bench.at_most("MB for opreport -c", graph.peak_mb, 300)


def call_graphs(bench: harness.Bench) -> None:
    for name, seconds in ("g++", 17), ("node", 12):
        data = workloads.perf_data(bench, f"graph-{name}", "-g -F 10000",
                                   workloads.commands(bench, seconds)[name])
        bench.shell(f"opimport -o graph.opa {data}")
        print(f"{workloads.samples_in(bench, 'graph.opa')} samples of {name}")
        # With its default --children, perf takes 5 GB for node's.
        children = "--no-children" if name == "node" else ""
        ours, peer = bench.compare({
            "opreport -c": "opreport -c graph.opa",
            f"perf report {children}": f"perf report -i {data} --stdio {children}",
        })
        bench.at_least("times faster than perf report", peer.wall / ours.wall, 20)


def run(bench: harness.Bench) -> None:
    flat_and_exports(bench)
    call_graphs(bench)


harness.main(run)
