"""How often `opdiff --fail-above 5` is right, on real programs with five runs a side."""

import json
import random
import statistics

import harness

PROGRAMS = {
    "sqlite3": "sqlite3 :memory: \"create table t as select value, printf('%x', value * value) x"
               " from generate_series(1, 100000); create index i on t(x);"
               " select count(distinct upper(x) || value % 7) from t\"",
    "jq": "jq -n '[range(40000) | {key: (. * 7919 % 1000 | tostring), value: .}]"
          " | group_by(.key) | map(map(.value) | add) | max'",
}
RECORDINGS = 30
RUNS = 5
DRAWS = 100
ADDED = 0.15


def require(bench: harness.Bench, what: str, percent: float, is_equal: bool) -> None:
    print(f"{what}: {percent:g}%")
    bench.check(f"{what} meets its promise", percent <= 5 if is_equal else percent >= 95, True)


def record(bench: harness.Bench, command: str, steps: int, output: str) -> None:
    bench.shell(f"operf -e cpu-clock:u -F 4000 -o {output}"
                f" env STEPS={steps} LD_PRELOAD=./slower_free.so {command}")


def compare(bench: harness.Bench, old: list[str], new: list[str], option: str = "") -> dict:
    result: dict = json.loads(bench.shell(f"opdiff --json --fail-above 5 {option}"
                                          f" {{ {' '.join(old)} }} {{ {' '.join(new)} }}"
                                          " || [ $? = 4 ]"))
    return result


def added_work_in(result: dict) -> dict:
    return next((row for row in result["functions"] if row["name"] == "added_work"), {})


def calibrate(bench: harness.Bench, command: str) -> tuple[int, int]:
    """The steps at which added_work is a fifth of the total, and at which it has grown by ADDED."""
    steps, files = 200, [f"trial{i}.opa" for i in range(3)]
    for _ in range(2):
        for file in files:
            record(bench, command, steps, file)
        result = compare(bench, files, files, "--all")
        own = added_work_in(result)["old"]
        steps = round(steps * (result["total"]["old"] - own) / 4 / own)
    return steps, round(steps * (1 + ADDED * 5))


def try_program(bench: harness.Bench, name: str, command: str) -> None:
    """Recording is slow, so the sides of each trial are drawn from one stock of recordings."""
    old, new = ([f"{side}{i}.opa" for i in range(RECORDINGS)] for side in ("old", "new"))
    steps = calibrate(bench, command)
    for files in zip(old, new):
        for file, count in zip(files, steps):
            record(bench, command, count, file)
    totals = [json.loads(bench.shell(f"opinfo --json {file}"))["samples"] for file in old]
    print(f"{name}: runs vary by {statistics.stdev(totals) / statistics.mean(totals):.1%};"
          f" the function adds {added_work_in(compare(bench, old, new))['percent']:.1f}%")

    generator = random.Random(1)
    false_alarms = caught = 0
    for _ in range(DRAWS):
        drawn = generator.sample(old, 2 * RUNS)
        false_alarms += compare(bench, drawn[:RUNS], drawn[RUNS:])["failed"]
        # Runs are made in turn, as the manual advises.
        turns = generator.sample(range(RECORDINGS), RUNS)
        result = compare(bench, [old[i] for i in turns], [new[i] for i in turns])
        caught += result["failed"] and added_work_in(result).get("change", 0) > 0
    require(bench, f"{name}, equal, failed", 100 * false_alarms / DRAWS, True)
    require(bench, f"{name}, slower, failed and named", 100 * caught / DRAWS, False)


def run(bench: harness.Bench) -> None:
    bench.shell(f"gcc -O2 -shared -fPIC -o slower_free.so {harness.WORKLOADS}/slower_free.c")
    for name, command in PROGRAMS.items():
        try_program(bench, name, command)


harness.main(run)
