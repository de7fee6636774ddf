"""The size of a complete archive, against perf.data and the tarball of `perf archive`."""

import harness

NODE = "node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null"


def size(bench: harness.Bench, *names: str) -> int:
    return sum((bench.scratch / name).stat().st_size for name in names)


def run(bench: harness.Bench) -> None:
    folder = harness.WORKLOADS
    workloads = {
        "g++": f"{folder}/compile.sh {bench.scaled(3)}",
        "python": f"{folder}/threads.py {bench.scaled(10)}",
        "node": f"{NODE} {folder}/typescript.js {bench.scaled(10)}",
    }
    for name, command in workloads.items():
        # perf keeps the files that it packs under HOME.
        bench.shell(f"export HOME=$PWD NODE_PATH=/usr/share/nodejs;"
                    f" perf record -g -e cpu-clock -o {name}.data {command};"
                    f" perf archive {name}.data")
        cost = bench.measure(f"oparchive -o {name}.opa {name}.data")
        ours, theirs = size(bench, f"{name}.opa"), size(bench, f"{name}.data",
                                                        f"{name}.data.tar.bz2")
        print(f"{name}: {ours:,} bytes in {cost.cpu:.1f} s of CPU, against {theirs:,}"
              f" ({size(bench, f'{name}.data'):,} of them perf.data)")
        bench.gain("A complete archive, times smaller than perf.data with perf archive",
                   theirs / ours, name)


harness.main(run)
