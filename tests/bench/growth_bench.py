"""How reading grows with the distinct stacks, and with inputs that share no functions."""

from pathlib import Path

import harness
import workloads

READERS = {
    "opreport -c": "opreport -c",
    "dot": "opconvert -f dot -o out",
    "gprof": "opconvert -f gprof -o out",
    "callgrind": "opconvert -f callgrind -o out",
}
FUNCTIONS_IN_EACH = 500


def compare(bench: harness.Bench, row: str, reader: str, few: Path, many: Path) -> None:
    small, large = bench.compare({f"{reader}, {path.name}": f"{reader} {path}"
                                  for path in (few, many)})
    bench.cost(row, large.cpu / small.cpu, "CPU time")
    bench.cost(row, large.peak_mb / small.peak_mb, "Memory")


def archive_of(bench: harness.Bench, count: int) -> Path:
    folded = workloads.distinct_stacks(bench, count)
    return bench.cached(f"{count}-stacks.opa",
                        lambda path: bench.shell(f"opimport -o {path} {folded}"))


def varied_inputs(bench: harness.Bench, count: int) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for number in range(bench.scaled(count)):
            (bench.scratch / "in.folded").write_text(
                "".join(f"main;f{number}_{i} 1\n" for i in range(FUNCTIONS_IN_EACH)))
            bench.shell(f"opimport -o {folder}/{number}.opa in.folded")
    folder = bench.cached(f"{count}-varied", write)
    bench.check(f"samples in {folder}", workloads.samples_reported(bench, folder),
                bench.scaled(count) * FUNCTIONS_IN_EACH)
    return folder


def run(bench: harness.Bench) -> None:
    few, many = archive_of(bench, 100_000), archive_of(bench, 1_000_000)
    for name, reader in READERS.items():
        compare(bench, f"Ten times the distinct stacks: {name}", reader, few, many)
    compare(bench, "Four times the varied inputs: opreport -l", "opreport -l",
            varied_inputs(bench, 100), varied_inputs(bench, 400))


harness.main(run)
