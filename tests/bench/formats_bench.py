"""Reading and drawing 100,000 distinct stacks, against go tool pprof and a blank page."""

import harness
import peers
import workloads

BROWSER = ("chromium --headless --no-sandbox --disable-gpu --disable-background-networking"
           " --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND'"
           " --user-data-dir=chromium --window-size=1600,1000 --screenshot=page.png")


def run(bench: harness.Bench) -> None:
    folded = workloads.distinct_stacks(bench, 100_000)
    bench.shell(f"opconvert -o in.pb.gz {folded} && opconvert -o flames.html {folded}")
    ours, *pprofs = bench.compare({
        "opconvert -f dot": "opconvert -o ours.dot in.pb.gz",
        **peers.pprof(bench, "-dot -symbolize=none -output=peer.dot in.pb.gz"),
    })
    peer = peers.fastest(pprofs)
    bench.gain("100,000 stacks from pprof to dot, times faster than pprof", peer.wall / ours.wall)
    bench.gain("100,000 stacks from pprof to dot, times less memory", peer.peak_mb / ours.peak_mb)

    bench.shell("echo '<p>' >blank.html; { cat flames.html; echo '<script>"
                "document.getElementById(\"inverted\").click()</script>'; } >inverted.html")
    blank, *pages = bench.compare({
        f"{name} page": f"HOME=$PWD {BROWSER} file://$PWD/{name}.html"
        for name in ("blank", "flames", "inverted")
    })
    bench.cost("Drawing a page of 100,000 stacks in Chromium, times a blank page's time",
               max(page.wall for page in pages) / blank.wall)


harness.main(run)
