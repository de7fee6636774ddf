"""The page of a million samples: its size, and how soon it opens and follows a drag in Chromium."""

import html
import json
import re
import statistics

import harness
import workloads

BROWSER = ("HOME=$PWD chromium --headless --no-sandbox --disable-gpu"
           " --disable-background-networking --disable-component-update"
           " --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=chromium"
           " --window-size=1600,1000 --dump-dom")
DRIVER = harness.SOURCE_DIR / "tests/programs/drive_page.js"

# Reading a pixel makes the browser finish the layout and the painting.
TIMING = """
const now = () => (shown('side').offsetHeight, pixels(0.5, 1, 1), performance.now());
const opened = now(), total = shown('total').textContent;
const dragTimes = () => [0.3, 0.45, 0.6, 0.75, 0.9].map((end) => {
    const start = now();
    drag(0.05, end);
    return now() - start;
});
const drags = dragTimes();
shown('inverted').click();
say(JSON.stringify({ opened, total, drags, inverted: dragTimes() }));
"""


def run(bench: harness.Bench) -> None:
    data = workloads.million_samples(bench)
    samples = workloads.samples_in(bench, data)
    bench.shell(f"opconvert -o page.html {data}")
    page = (bench.scratch / "page.html").read_text()
    script = f"<script>{DRIVER.read_text()} drive(() => {{ {TIMING} }})</script>"
    (bench.scratch / "timed.html").write_text(page + script)
    rounds = []
    for _ in range(bench.rounds):
        shown = bench.shell(f"{BROWSER} file://$PWD/timed.html")
        said = re.findall('<pre id="results"[^>]*>(.+)', shown)[0]
        rounds.append(json.loads(html.unescape(said)))

    bench.check("the total", rounds[0]["total"].split()[1], f"{samples:,}")
    bench.cost("Size of the page, in MB for each million samples", len(page.encode()) / samples)
    opened = statistics.median(r["opened"] for r in rounds)
    bench.cost("Seconds until it can be used", opened / 1000)
    for key, row in (("drags", "Milliseconds to follow a drag"),
                     ("inverted", "Milliseconds to follow a drag, inverted")):
        bench.cost(row, statistics.median(time for r in rounds for time in r[key]))


harness.main(run)
