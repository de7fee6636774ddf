"""What clang and GCC gain from a recording: two interpreters, trained and timed on two scripts."""

import statistics

import harness

SOURCES = harness.SOURCE_DIR / "build/debian/sources"
PROGRAMS = {
    "duktape": "-DDUK_CMDLINE_PRINTALERT_SUPPORT -I{0}/src -I{0}/extras/print-alert"
               " {0}/src/duktape.c {0}/examples/cmdline/duk_cmdline.c"
               " {0}/extras/print-alert/duk_print_alert.c -lm",
    "mujs": "{0}/one.c {0}/main.c -lm",
}
# The command, the format, and the options that use a profile.
COMPILERS = {
    "clang": ("clang -O2 -gline-tables-only -fdebug-info-for-profiling", "llvm-sample",
              "-fprofile-sample-use=profile -mllvm -sample-profile-use-profi"),
    "GCC": ("gcc -O2 -g", "gcc-afdo", "-fauto-profile=profile"),
}


def time_together(bench: harness.Bench) -> float:
    """The builds share one CPU, so that the machine's changing speed cancels."""
    bench.shell("TIMEFORMAT=%3U+%3S; for build in plain trained; do"
                f" {{ time taskset -c 0 ./$build {harness.WORKLOADS}/timed.js >$build.out; }}"
                " 2>$build.time & done; wait")
    bench.check("the trained build's answer", bench.shell("cat trained.out"),
                bench.shell("grep . plain.out"))
    plain, trained = (sum(map(float, bench.shell(f"cat {build}.time").split("+")))
                      for build in ("plain", "trained"))
    return plain / trained


def train(bench: harness.Bench, program: str, compiler: str) -> None:
    command, output_format, use = COMPILERS[compiler]
    sources = PROGRAMS[program].format(SOURCES / program)
    bench.shell(f"{command} -o recorded {sources} && cp recorded plain &&"
                f" operf -e cpu-clock:u -F 10000 -o run.opa ./recorded {harness.WORKLOADS}/train.js"
                " && oparchive -o complete.opa run.opa && rm recorded &&"
                f" opconvert -f {output_format} -o profile complete.opa -x &&"
                f" {command} {use} -o trained {sources}")
    gains = [time_together(bench) for _ in range(3 * bench.rounds)]
    gain = statistics.median(gains)
    print(f"{program} by {compiler}: {gain:.3f} times as fast"
          f" (from {min(gains):.3f} to {max(gains):.3f})")
    bench.gain(f"{program}, speed as a percentage of the plain build's", 100 * gain, compiler)


def run(bench: harness.Bench) -> None:
    for program in PROGRAMS:
        bench.shell(f"{harness.SOURCE_DIR}/scripts/debian.sh source unpack {SOURCES / program}"
                    f" {program}")
        for compiler in COMPILERS:
            train(bench, program, compiler)


harness.main(run)
