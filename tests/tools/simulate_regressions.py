#!/usr/bin/env python3
"""Makes up five runs a side, time after time, and counts how often opdiff's gate fails.

Prints a line for each scenario: its name, and in how many percent of the trials the gate failed,
the changed function was listed as slower, and any function was listed.
"""

import argparse
import json
import math
import random
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

RUNS = 5
FUNCTIONS = 100
SAMPLES = 2000
VARIATION = 0.05
ADDED = 0.15


@dataclass(frozen=True)
class Scenario:
    share: float  # Of the old total, for the function that may change.
    added: float  # To that function, as a share of the old total.
    varies_alone: bool = False  # Each function has a speed of its own, and not only each run.


SCENARIOS = {
    "equal": Scenario(0.2, 0),
    "equal-varying-alone": Scenario(0.6, 0, varies_alone=True),
    "new-function": Scenario(0, ADDED),
    "slower-function": Scenario(0.2, ADDED),
    "slower-main-function": Scenario(0.9, ADDED),
}


def poisson(generator: random.Random, mean: float) -> int:
    if mean > 50:
        return round(generator.gauss(mean, math.sqrt(mean)))
    count, elapsed = 0, generator.expovariate(1)
    while elapsed < mean:
        count, elapsed = count + 1, elapsed + generator.expovariate(1)
    return count


def write_runs(folder: Path, generator: random.Random, shares: dict[str, float],
               varies_alone: bool) -> None:
    folder.mkdir(exist_ok=True)
    for run in range(RUNS):
        lines = []
        slowness = generator.gauss(1, VARIATION)
        for name, share in shares.items():
            if varies_alone:
                slowness = generator.gauss(1, VARIATION)
            if count := poisson(generator, SAMPLES * share * slowness):
                lines.append(f"main;{name} {count}\n")
        (folder / f"{run}.folded").write_text("".join(lines))


def simulate(name: str, trials: int, scratch: Path) -> list[float]:
    scenario, generator = SCENARIOS[name], random.Random(name)
    # The others' costs fall with their rank, as those of real programs do.
    ranks = range(1, FUNCTIONS)
    scale = (1 - scenario.share) / sum(1 / rank for rank in ranks)
    others = {f"f{rank}": scale / rank for rank in ranks}
    failed = named = listed = 0
    for _ in range(trials):
        for side, added in ("old", 0), ("new", scenario.added):
            write_runs(scratch / side, generator, others | {"changed": scenario.share + added},
                       scenario.varies_alone)
        done = subprocess.run(["opdiff", "--json", "--fail-above", "5", "old", "new"],
                              cwd=scratch, stdout=subprocess.PIPE)
        functions = json.loads(done.stdout)["functions"]
        failed += done.returncode == 4
        named += any(row["name"] == "changed" and row["change"] > 0 for row in functions)
        listed += bool(functions)
    return [100 * count / trials for count in (failed, named, listed)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int)
    trials = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as scratch:
        for name in SCENARIOS:
            print(name, *(f"{value:g}" for value in simulate(name, trials, Path(scratch))))


main()
