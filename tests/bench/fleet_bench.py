"""Three minutes of one host, out of a week of hourly files from ten, against that file alone."""

from pathlib import Path

import harness

HOSTS = 10
HOURS = 7 * 24
SAMPLES_A_MINUTE = 99 * 60  # One busy CPU.
QUESTION = "host:web2 since:2026-03-01T01:01Z until:2026-03-01T01:04Z"
REPEATS = 10  # One run is too short to time.


def write_fleet(bench: harness.Bench, folder: Path) -> None:
    """Only the hours around the question are busy: the rest must not be read at all."""
    tool = harness.BUILD_DIR / "tests/tools/write_fleet"
    bench.shell(f"mkdir -p {folder} && {tool} {folder} {HOSTS} {HOURS} 60"
                f" && {tool} {folder} 2 3 {bench.scaled(SAMPLES_A_MINUTE)}")


def run(bench: harness.Bench) -> None:
    folder = bench.cached("fleet", lambda path: write_fleet(bench, path))
    file = folder / "web2/001.opa"
    if len({bench.shell(f"opreport -l {source} {QUESTION}") for source in (file, folder)}) != 1:
        raise SystemExit("the folder and the file give different answers")

    inputs = {"the file, whole": file, "three minutes of the file": f"{file} {QUESTION}",
              "three minutes of the folder": f"{folder} {QUESTION}"}
    whole, alone, fleet = bench.compare({
        name: f"for i in $(seq {REPEATS}); do opreport -l {operands}; done"
        for name, operands in inputs.items()})
    files = HOSTS * HOURS
    bench.cost("Three minutes of one host out of 1,680 files, times the time for its file alone",
               fleet.wall / whole.wall)
    bench.cost("Microseconds for each of those files that is passed over",
               (fleet.wall - alone.wall) / REPEATS / files * 1e6)


harness.main(run)
