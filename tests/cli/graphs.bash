# Reading opconvert's graphs with a real browser and the real Graphviz.

example() {
	printf '%s\n' 'main;parse;lex 400' 'main;parse;parse;alloc 200' 'main;draw;alloc 300' \
		'main 99' 'main;rare 1' >in
}

# browse PAGE [OPTION...]: headless Chromium, which can resolve no host.
browse() {
	HOME=$BATS_FILE_TMPDIR chromium --headless --no-sandbox --disable-gpu --no-first-run \
		--disable-background-networking --disable-component-update --disable-sync \
		--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$BATS_FILE_TMPDIR/chromium" \
		--window-size=1000,600 "${@:2}" "file://$PWD/$1" 2>/dev/null
}

# drive PAGE[#VIEW] SCRIPT: what SCRIPT says, with tests/programs/drive_page.js.
drive() {
	local driver=$SOURCE_DIR/tests/programs/drive_page.js page=${1%%#*}
	cat "$page" - >driven.html <<<"<script>$(<"$driver") drive(async () => { $2 })</script>"
	browse "driven.html${1#"$page"}" --virtual-time-budget=5000 --dump-dom | python3 -c '
import html, re, sys
page = sys.stdin.buffer.read().decode()
said = re.search("<pre id=\"results\"[^>]*>(.*?)</pre>", page, re.S)[1]
sys.stdout.buffer.write(html.unescape(said).encode())'
}

# drawn FILE: the lines of text in each node and edge that Graphviz draws, sorted.
drawn() {
	dot -Tsvg "$1" | python3 -c '
import sys, xml.etree.ElementTree as tree
for group in tree.parse(sys.stdin.buffer).findall(".//{*}g"):
    if group.get("class") in ("node", "edge"):
        lines = (text.text.strip() for text in group.findall(".//{*}text"))
        sys.stdout.buffer.write((group.get("class") + " " + " | ".join(lines) + "\n").encode())' | sort
}
