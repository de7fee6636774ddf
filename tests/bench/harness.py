"""What the benchmarks share: running rivals in turn, and comparing figures with the published ones.

A benchmark is a script tests/bench/NAME_bench.py that ends with `harness.main(function)`:

    def run(bench: harness.Bench) -> None:
        data = bench.cached("input", lambda path: bench.shell(f"make-input >{path}"))
        ours, peer = bench.compare({"ours": f"opreport {data}", "peer": f"other {data}"})
        bench.gain("opreport, against other", peer.wall / ours.wall)

Commands are shell lines. They run in a scratch folder, with the built programs first on PATH.
Each figure is named by its row and column in a table of docs/performance.md.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping

import published

SOURCE_DIR = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("BUILD_DIR", SOURCE_DIR / "build/test")).resolve()
WORKLOADS = SOURCE_DIR / "tests/bench/workloads"
FIGURES = SOURCE_DIR / "docs/performance.md"
# Machines differ, and times on a shared one vary by up to a half.
TOLERANCE = 1.6


@dataclass(frozen=True)
class Cost:
    wall: float  # Seconds.
    cpu: float  # Seconds, user and system, of the command and its children.
    peak_mb: float  # Resident, of the largest process.


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Bench:
    def __init__(self, scratch: Path, rounds: int, scale: float, publishes: bool) -> None:
        self.scratch = scratch
        self.rounds = rounds
        self.scale = scale
        self.publishes = publishes
        self.failures = 0

    def scaled(self, size: int) -> int:
        """The size of an input, after --scale."""
        return max(1, round(size * self.scale))

    def shell(self, command: str) -> str:
        """Runs a command untimed, and gives its output. Its failure ends the benchmark."""
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=self.scratch,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace")
        if done.returncode:
            sys.exit(f"status {done.returncode} from: {command}\n{done.stderr}")
        return done.stdout

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """An input that is slow to make, and so is kept in the build folder between runs."""
        path = BUILD_DIR / "bench-inputs" / f"scale-{self.scale:g}" / name
        finished = path.with_name(name + ".finished")
        if not finished.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            make(path)
            finished.touch()
        return path

    def measure(self, command: str, inputs: str = "") -> Cost:
        """Runs a command once, and discards its output. The inputs are brought into memory."""
        if inputs:
            self.shell(f"cat {inputs} >/dev/null")
        (self.scratch / "timed.sh").write_text(command)
        cpu, start = children_cpu(), time.perf_counter()
        # A child of this process would start with this process's peak memory.
        try:
            self.shell("command time -f %M -o peak bash -o pipefail timed.sh >/dev/null")
        except SystemExit as failure:
            sys.exit(f"{command}: {failure}")
        wall = time.perf_counter() - start
        return Cost(wall, children_cpu() - cpu, int((self.scratch / "peak").read_text()) / 1024)

    def compare(self, commands: Mapping[str, str], inputs: str = "") -> list[Cost]:
        """Prints and gives each command's medians. They take turns, so noise falls on all."""
        rounds = [[self.measure(line, inputs) for line in commands.values()]
                  for _ in range(self.rounds)]
        medians = [Cost(statistics.median(cost.wall for cost in costs),
                        statistics.median(cost.cpu for cost in costs),
                        statistics.median(cost.peak_mb for cost in costs))
                   for costs in zip(*rounds)]
        print(f"{f'median of {self.rounds}':<40}{'wall s':>9}{'CPU s':>9}{'peak MB':>9}"
              f"{'wall ratio':>12}{'CPU ratio':>11}")
        for name, cost in zip(commands, medians):
            print(f"{name:<40}{cost.wall:9.3f}{cost.cpu:9.3f}{cost.peak_mb:9.1f}"
                  f"{cost.wall / medians[0].wall:12.2f}{cost.cpu / medians[0].cpu:11.2f}")
        return medians

    def check(self, what: str, found: object, expected: object) -> None:
        """A wrong result fails the benchmark, however fast it came."""
        if found != expected:
            self.failures += 1
            print(f"WRONG: {what}: {found}, and not {expected}")

    def gain(self, row: str, value: float, column: str = "Figure") -> None:
        """Reports a figure for which more is better."""
        self._report(row, column, value, lambda figure: value * TOLERANCE < figure)

    def cost(self, row: str, value: float, column: str = "Figure") -> None:
        """Reports a figure for which less is better."""
        self._report(row, column, value, lambda figure: value > figure * TOLERANCE)

    def _report(self, row: str, column: str, value: float,
                is_behind: Callable[[float], bool]) -> None:
        if self.publishes:
            published.write(FIGURES, row, column, value)
        figure = published.read(FIGURES, row, column)
        # The published figures hold only for inputs of the full size.
        fails = self.scale == 1 and figure is not None and is_behind(figure)
        self.failures += fails
        print(f"{'BEHIND: ' if fails else ''}{row} [{column}]: {published.rounded(value)}"
              f" ({'not published' if figure is None else f'published: {figure:g}'})")

    def at_least(self, what: str, value: float, bound: float) -> None:
        """Reports a figure that is in no table, and fails if it is well below its bound."""
        self._report_bounded(what, value, f"at least {bound:g}", value * TOLERANCE < bound)

    def at_most(self, what: str, value: float, bound: float) -> None:
        """Likewise, if it is well above its bound."""
        self._report_bounded(what, value, f"at most {bound:g}", value > bound * TOLERANCE)

    def _report_bounded(self, what: str, value: float, bound: str, fails: bool) -> None:
        self.failures += fails
        print(f"{'BEHIND: ' if fails else ''}{what}: {value:.2f} (expected: {bound})")


def main(run: Callable[[Bench], None]) -> None:
    """Runs one benchmark, and exits with 1 on a wrong result or a figure that is well behind."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of inputs")
    parser.add_argument("--publish", action="store_true",
                        help=f"writes the figures into {FIGURES.name}")
    options = parser.parse_args()
    if options.publish and options.scale != 1:
        parser.error("only figures at the full scale can be published")
    os.environ["PATH"] = f"{BUILD_DIR / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ.pop("DEBUGINFOD_URLS", None)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.rounds, options.scale, options.publish)
        run(bench)
    sys.exit(1 if bench.failures else 0)
