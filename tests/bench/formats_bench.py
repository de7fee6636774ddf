"""Reading and drawing 100,000 distinct stacks, against go tool pprof and a blank page."""

import random
from pathlib import Path

import harness

BROWSER = ("chromium --headless --no-sandbox --disable-gpu --disable-background-networking"
           " --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND'"
           " --user-data-dir=chromium --window-size=1600,1000 --screenshot=page.png")


def write_stacks(path: Path, count: int) -> None:
    """Each stack branches off an earlier one, as a real program's do."""
    choose = random.Random(1)
    stacks = [("main",)]
    distinct = set(stacks)
    while len(stacks) < count:
        stack = choose.choice(stacks)[:choose.randint(8, 40)]
        stack += tuple(f"module::function_{choose.randrange(20000)}" for _ in range(3))
        if stack not in distinct:
            distinct.add(stack)
            stacks.append(stack)
    path.write_text("".join(f"{';'.join(stack)} {choose.randint(1, 9)}\n" for stack in stacks))


def run(bench: harness.Bench) -> None:
    folded = bench.cached("stacks.folded", lambda path: write_stacks(path, bench.scaled(100000)))
    bench.shell(f"opconvert -o in.pb.gz {folded} && opconvert -o flames.html {folded}")
    ours, peer = bench.compare({
        "opconvert -f dot": "opconvert -o ours.dot in.pb.gz",
        "pprof -dot": "HOME=$PWD go tool pprof -dot -symbolize=none -output=peer.dot in.pb.gz",
    })
    bench.at_least("times faster than pprof", peer.wall / ours.wall, 2)
    bench.at_least("times less memory than pprof", peer.peak_mb / ours.peak_mb, 2)

    bench.shell("echo '<p>' >blank.html; { cat flames.html; echo '<script>"
                "document.getElementById(\"inverted\").click()</script>'; } >inverted.html")
    blank, *pages = bench.compare({
        f"{name} page": f"HOME=$PWD {BROWSER} file://$PWD/{name}.html"
        for name in ("blank", "flames", "inverted")
    })
    bench.at_least("of a blank page's speed", blank.wall / max(page.wall for page in pages), 0.33)


harness.main(run)
