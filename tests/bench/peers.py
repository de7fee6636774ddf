"""perf and pprof, each in Debian's version and in the newest that can be had. None is installed.

Each function gives commands for `Bench.compare()`, under names that state their versions.
"""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import harness

FOLDER = harness.BUILD_DIR / "bench-inputs"


def fetch(program: Path, command: str) -> list[str]:
    if not program.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run(["bash", "-c", command], cwd=FOLDER, stdin=subprocess.DEVNULL)
    if program.exists():
        return [str(program)]
    print(f"skipped: no newer {program.name} could be had, so only Debian's is measured")
    return []


@cache
def perfs(bench: harness.Bench) -> dict[str, str]:
    folder = harness.SOURCE_DIR / "build/peers/perf"
    libraries = f"{folder}/usr/lib/$(gcc -print-multiarch)"
    newer = fetch(folder / "usr/bin/perf", f"""
        . /etc/os-release
        backports=$VERSION_CODENAME-backports
        SUITES="$VERSION_CODENAME $backports" {harness.SOURCE_DIR}/scripts/debian.sh \\
            "$(dpkg --print-architecture)" unpack {folder} "linux-perf/$backports" \\
            libtraceevent1 libdebuginfod1 libopencsd1""")
    commands = ["perf", *(f"LD_LIBRARY_PATH={libraries} {path}" for path in newer)]
    return {f"perf {bench.shell(f'{command} --version').split()[2]}": command
            for command in commands}


@cache
def pprofs(bench: harness.Bench) -> dict[str, str]:
    paths = [bench.shell("go tool -n pprof").strip()]
    if shutil.which("micromamba"):
        paths += fetch(FOLDER / "go/bin/pprof",
                       f"{harness.SOURCE_DIR}/scripts/install-peer.sh go go-nocgo &&"
                       " go/bin/go build -o go/bin/pprof cmd/pprof")
    else:
        print("skipped: without micromamba, only Debian's pprof is measured")
    return {f"pprof of {bench.shell(f'go version {path}').split()[-1]}": path for path in paths}


def perf(bench: harness.Bench, arguments: str) -> dict[str, str]:
    return {f"{name} {arguments.split()[0]}": f"{path} {arguments}"
            for name, path in perfs(bench).items()}


def pprof(bench: harness.Bench, arguments: str) -> dict[str, str]:
    return {name: f"HOME=$PWD {path} {arguments}" for name, path in pprofs(bench).items()}


def fastest(costs: list[harness.Cost]) -> harness.Cost:
    return min(costs, key=lambda cost: cost.wall)
