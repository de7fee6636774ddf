"""What operf -e wall-clock costs: threads that only switch, Redis, and threads that only sleep."""

import json
import statistics

import harness

RECORD = "operf -g -e wall-clock -o run.opa"
# Seconds on a CPU, of all the threads of a process.
CPU_TIME = "cpu_time() { awk '{ n += $1 } END { print n / 1e9 }' /proc/$1/task/*/schedstat; };"
PEAK = "awk '/VmHWM/ { print $2 / 1024 }' /proc/$collector/status"


def lost(bench: harness.Bench) -> int:
    info = json.loads(bench.shell("opinfo --json run.opa"))
    has_gap = any(caveat["kind"] == "time-in-losses" for caveat in info["caveats"])
    return int(info["losses"]["lost_records"]) or has_gap


def judge_slowdown(bench: harness.Bench, what: str, pairs: list[tuple[float, float]]) -> None:
    """Each pair is a plain run's time and then a recorded one's."""
    percents = [100 * (recorded / plain - 1) for plain, recorded in pairs]
    low, _, high = statistics.quantiles(percents)
    print(f"{what}: slowed by {low:.1f}% to {high:.1f}% in the middle half of {len(pairs)} rounds")
    bench.cost(f"{what}: percent of the time unrecorded", 100 + statistics.median(percents))


def switching(bench: harness.Bench) -> None:
    """Both threads are on one CPU, where a switch is cheapest and so our part of it largest."""
    command = f"taskset -c 0 ./sleepers switching {bench.scaled(500000)}"
    pairs, floors, losses, peaks = [], [], 0, []
    for _ in range(3 * bench.rounds):
        plain = float(bench.shell(command))
        recorded, peak = bench.shell(
            f"{RECORD} sh -c '{command}; grep VmHWM /proc/$PPID/status'").splitlines()
        pairs.append((plain, float(recorded)))
        floors.append((plain, float(bench.shell(
            f"perf record -q -N -e dummy --switch-events -o switches.data {command}"))))
        peaks.append(int(peak.split()[1]) / 1024)
        losses += lost(bench)
    judge_slowdown(bench, "Two threads that only switch, on one CPU", pairs)
    judge_slowdown(bench, "The same under perf, which only saves their switch records", floors)
    bench.at_most("records lost meanwhile", losses, 0)
    bench.at_most("MB at the peak", max(peaks), 64)


def redis(bench: harness.Bench) -> None:
    """A plain and a recorded server take short turns, so the machine's changing speed cancels."""
    # Debian's redis-server is this program under another name.
    lines = bench.shell(f"""
        server='exec -a redis-server redis-check-rdb --port 0 --save "" --unixsocket $0'
        taskset -c 0 bash -c "$server" plain >log &
        {RECORD} taskset -c 0 bash -c "$server" recorded >log &
        for socket in plain recorded; do
            until redis-cli -s $socket ping &>/dev/null; do sleep 0.1; done
        done
        for _ in $(seq {bench.scaled(50) * bench.rounds}); do
            for socket in plain recorded; do
                taskset -c $(($(nproc) - 1)) redis-benchmark -s $socket -t get -n 20000 --csv |
                    awk -F '"' 'END {{ print $4 }}'
            done
        done
        redis-cli -s plain shutdown; redis-cli -s recorded shutdown; wait""")
    times = [1 / float(rate) for rate in lines.split()]
    judge_slowdown(bench, "Redis under redis-benchmark", list(zip(times[::2], times[1::2])))


def sleeping(bench: harness.Bench) -> None:
    """The attach, which opens events on each thread and reads each stack, is shown apart."""
    seconds = bench.scaled(60)
    start, before, end, after, peak = map(float, bench.shell(
        f"{CPU_TIME} rm -f ready run.opa; ./sleepers idle 2000 & target=$!;"
        " until [ -e ready ]; do sleep 0.1; done;"
        f" {RECORD} -p $target & collector=$!; until [ -e run.opa ]; do sleep 0.1; done; sleep 3;"
        f" cpu_time $collector; stat -c %s run.opa; sleep {seconds};"
        f" cpu_time $collector; stat -c %s run.opa; {PEAK}; kill $target; wait $collector").split())
    print(f"attaching to 2,000 threads: {start:.2f} s of CPU time and {before / 1e3:.0f} KB")
    bench.cost("2,000 sleeping threads: percent of a core", 100 * (end - start) / seconds)
    bench.cost("2,000 sleeping threads: KB of archive a minute",
               (after - before) / 1e3 * 60 / seconds)
    bench.at_most("MB at the peak", peak, 64)


def run(bench: harness.Bench) -> None:
    bench.shell(f"cc -D_GNU_SOURCE -O2 -pthread -I{harness.SOURCE_DIR} -o sleepers"
                f" {harness.SOURCE_DIR}/tests/programs/sleepers.c")
    for part in (switching, redis, sleeping):
        part(bench)


harness.main(run)
