"""The collector: whole stacks against perf's, losses, its own CPU time and its memory."""

import json
import os

import harness

# The collector's own figures, which its command reads just before it ends.
OWN_USE = "grep VmHWM /proc/$PPID/status >own; cat /proc/$PPID/stat >>own"
# The first kernel sample makes the collector read kallsyms, which is most of a small peak.
IN_KERNEL = "head -c 100M /dev/urandom >/dev/null"
# Any of these counts on either side: perf often stops at main or its caller, short of _start.
START = "main|_start|__libc_start[a-z_]*|_dl_start[a-z_]*"
PEAK = "The collector's peak memory in MB, unwound"


def own_use(bench: harness.Bench) -> tuple[float, float]:
    """Peak megabytes, and CPU seconds."""
    peak, stat = (bench.scratch / "own").read_text().splitlines()
    ticks = stat.rsplit(")", 1)[1].split()[11:13]
    return int(peak.split()[1]) / 1024, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def record(bench: harness.Bench, options: str, command: str) -> int:
    """Gives the number of records and samples that were lost."""
    bench.shell(f"operf {options} -o run.opa bash -c '{command}; {OWN_USE}'")
    lost = json.loads(bench.shell("opinfo --json run.opa"))["losses"]
    return int(lost["lost_records"] + lost["lost_samples"])


def whole_stacks(bench: harness.Bench) -> None:
    command = f"{harness.WORKLOADS}/compile.sh {bench.scaled(3)}"
    record(bench, "-g", command)
    bench.cost(PEAK, own_use(bench)[0], "g++")
    ours = bench.shell("opconvert -f folded -o - run.opa 2>/dev/null | awk '{ all += $NF }"
                       f" /(^|;)({START})[; ]/ {{ whole += $NF }}"
                       " END { print 100 * whole / all }'")
    bench.shell(f"perf record -q -e cpu-clock -F 997 --call-graph dwarf -o perf.data {command}")
    peers = bench.shell("perf script -i perf.data --no-inline -F ip,sym | awk -v RS= '{ all++ }"
                        f" / ({START})(\\n|$)/ {{ whole++ }}"
                        " END { print 100 * whole / all }'")
    bench.gain("Percent of g++'s stacks that operf unwinds to their start", float(ours))
    bench.gain("Percent of them that perf record --call-graph dwarf does", float(peers))


def losses(bench: harness.Bench) -> None:
    bench.shell(f"cc -O2 -fno-omit-frame-pointer -o thirds {harness.SOURCE_DIR}/examples/thirds.c")
    command = f"for cpu in $(seq $(nproc)); do ./thirds {bench.scaled(4)} & done; wait"
    for options in ("--call-graph=fp -F 10000", "--call-graph=dwarf -F 2000"):
        print(f"lost with {options} on every core: {record(bench, options, command)}")


def memory(bench: harness.Bench) -> None:
    record(bench, "-g", f"{harness.WORKLOADS}/threads.py {bench.scaled(8)}")
    bench.cost(PEAK, own_use(bench)[0], "python")
    script = (f"node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null"
              f" {harness.WORKLOADS}/typescript.js {bench.scaled(15)}")
    record(bench, "-g", f"NODE_PATH=/usr/share/nodejs {script}")
    bench.cost(PEAK, own_use(bench)[0], "node")

    peaks = []
    for processes in (bench.scaled(25000), bench.scaled(100000)):
        record(bench, "-g -F 99",
               f"{IN_KERNEL}; seq {processes} | xargs -n 1 -P $(nproc) true")
        peaks.append(own_use(bench)[0])
        print(f"{peaks[-1]:.1f} MB at the peak, over {processes} short processes")
    bench.cost("Four times the short processes: operf", peaks[1] / peaks[0], "Memory")


def system_wide(bench: harness.Bench) -> None:
    """The start, when it reads the running programs' symbols, is left out."""
    seconds = bench.scaled(20)
    share = bench.shell(
        f"operf -s -g -F 99 -o /dev/null --duration {seconds + 4} & collector=$!;"
        f" for cpu in $(seq $(nproc)); do ./thirds {seconds + 4} & done;"
        " used() { cat /proc/$collector/task/*/schedstat |"
        " awk '{ n += $1 } END { print n / 1e9 }'; };"
        f" sleep 3; before=$(used); sleep {seconds}; after=$(used); wait;"
        f" awk \"BEGIN {{ print 100 * ($after - $before) / {seconds} }}\"")
    bench.cost("Percent of one core, system-wide at 99 Hz with unwinding", float(share))


def run(bench: harness.Bench) -> None:
    for part in (whole_stacks, losses, memory, system_wide):
        part(bench)


harness.main(run)
