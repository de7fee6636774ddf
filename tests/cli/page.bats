#!/usr/bin/env bats
# The HTML page, in Chromium.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load graphs
load perf

# Three hosts for 15 hours, which the page divides into 1,800 steps.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	mkdir fleet
	"$BUILD_DIR/tests/tools/write_fleet" fleet 3 15 4
	opconvert -o fleet.html fleet/*
}

@test "the graph has tooltips, zoom, search and an inverted view" {
	example
	opconvert -o page.html in
	run ! grep -Eq 'https?:|src=|href=|@import' page.html
	equal "$(drive page.html "
		read('total');
		hover(0.5, 1); hover(0.5, 2); hover(0.7, 2); hover(0.95, 2);
		point('click', 0.7, 2); hover(0.01, 3); press('Escape'); hover(0.01, 3);
		type('PARSE'); type('/^(lex|draw)$/'); colourAt(0.1, 3); type('/(/');
		shown('inverted').click(); hover(0.1, 1); hover(0.1, 2); hover(0.4, 3);
		point('click', 0.4, 2); shown('reset').click(); hover(0.6, 1);")" \
		"samples: 1,000 samples
main | total 100.00%: 1,000 samples | self 9.90%: 99 samples
parse | total 60.00%: 600 samples
draw | total 30.00%: 300 samples
nothing
alloc | total 30.00%: 300 samples | self 30.00%: 300 samples
lex | total 40.00%: 400 samples | self 40.00%: 400 samples
Matched 60.00%
Matched 70.00%
217,140,255,255
Not a valid pattern
alloc | total 50.00%: 500 samples
draw | total 30.00%: 300 samples
parse | total 20.00%: 200 samples
lex | total 40.00%: 400 samples"
}

@test "the graph holds 100,000 distinct stacks and the deepest one" {
	awk 'BEGIN { for (i = 0; i < 100000; i++) printf "main;a%d;b%d;c%d 1\n", i % 10, i % 1000, i }' >in
	echo "$(seq -s ';' -f 'f%g' 16384) 25000" >>in
	opconvert -o page.html in
	equal "$(drive page.html "
		hover(0.1, 1); type('/^c/');
		shown('scroller').scrollTop = 18 * 16000; hover(0.9, 3);
		shown('inverted').click(); hover(0.1, 2);")" \
		"main | total 80.00%: 100,000 samples
Matched 80.00%
f16003 | total 20.00%: 25,000 samples
f16383 | total 20.00%: 25,000 samples"
}

@test "boxes that are too narrow are a hatched rest, which a click spreads out" {
	awk 'BEGIN { print "main;wide 1000"; print "main 1000"; for (i = 0; i < 2000; i++) printf "main;f%d 1\n", i }' >in
	opconvert -o page.html in
	equal "$(drive page.html "
		lookAt(0.2, 2); lookAt(0.6, 2); lookAt(0.9, 2); hover(0.6, 2);
		shown('inverted').click(); lookAt(0.9, 1);")" \
		"warm
hatched
blank
2,000 narrow boxes: click to spread out | total 50.00%: 2,000 samples
hatched"
	printf '%s\n' 'main;wide 10000' 'main;a;x 3' 'main;b 1' >in
	opconvert -o page.html in
	equal "$(drive page.html#zoom=1.-2 'hover(0.5, 3); hover(0.5, 4); hover(0.9, 3)')" \
		"a | total 0.03%: 3 samples
x | total 0.03%: 3 samples | self 0.03%: 3 samples
b | total 0.01%: 1 samples | self 0.01%: 1 samples"
}

@test "the table sorts, and a chosen function has its callers and callees, counting recursion once" {
	example
	opconvert -o page.html in
	equal "$(drive page.html "
		readRows('functions'); clickOn('functions', 'Total'); type('r'); readRows('functions');
		clickOn('functions', 'Function'); readRows('functions');
		clickOn('functions', 'parse'); readRows('details'); clickOn('details', 'alloc'); readRows('details');")" \
		"Own | Total | Function
50.00% | 50.00% | alloc
40.00% | 40.00% | lex
9.90% | 100.00% | main
0.10% | 0.10% | rare
0.00% | 60.00% | parse
0.00% | 30.00% | draw
Matched 90.10%
Own | Total | Function
0.00% | 60.00% | parse
0.00% | 30.00% | draw
0.10% | 0.10% | rare
Own | Total | Function
0.00% | 30.00% | draw
0.00% | 60.00% | parse
0.10% | 0.10% | rare
parse
Callers
60.00% | main
20.00% | parse
Callees
40.00% | lex
20.00% | alloc
20.00% | parse
alloc
Callers
30.00% | draw
20.00% | parse"
}

@test "scrolling the table reaches the last of many functions" {
	seq 500 | awk '{ print "main;function_" $1, $1 }' >in
	opconvert -o page.html in
	equal "$(drive page.html "
		const list = shown('list'), names = () => [...list.querySelectorAll('td button')];
		say(names().length < 100);
		for (let i = 0; i < 50; i++) {
			list.scrollTop = list.scrollHeight;
			list.dispatchEvent(new Event('scroll'));
		}
		say(names().length); say(names()[499].title);")" "true
501
function_1"
}

@test "the inverted graph is the same whether a range is chosen before it or after" {
	cp "$BATS_FILE_TMPDIR/fleet.html" .
	local look='for (const row of [1, 2, 3]) for (const x of [0.1, 0.5, 0.9]) hover(x, row);'
	local expected
	expected=$(drive fleet.html "drag(0.1, 0.4); press('i'); $look")
	grep -c total <<<"$expected"
	equal "$(drive fleet.html "drag(0.8, 0.9); press('i'); drag(0.1, 0.4); $look")" "$expected"
	[[ $(drive fleet.html "press('i'); $look") != "$expected" ]]
}

@test "the strip spans the calendar, and a drag gives the figures of since: and until:" {
	cp "$BATS_FILE_TMPDIR/fleet.html" .
	count=$(reads opreport --json "$BATS_FILE_TMPDIR"/fleet/* since:2026-03-01T07:30Z until:2026-03-01T11:15Z |
		jq '.events[0].samples')
	equal "$count" 2700
	equal "$(TZ=Asia/Tokyo drive fleet.html "
		read('total'); drag(900.5 / 1800, 1349.5 / 1800); read('range'); read('total'); say(location.hash);
		drag(0.1, 0.1); read('total'); hoverStrip(0, 1);")" \
		"cpu: 10,808 samples, 108.08 s
Only 1 Mar 2026, 16:30:00 GMT+9 to 1 Mar 2026, 20:15:00 GMT+9.
cpu: 2,700 samples, 27 s (24.98% of the profile)
#range=900.1350
cpu: 10,808 samples, 108.08 s
1 Mar 2026, 09:00:00 GMT+9 to 1 Mar 2026, 09:03:30 GMT+9 | worker (101) | 210 ms"
}

@test "menus and lanes choose hosts, processes, threads and labels, and processes are the roots" {
	cp "$BATS_FILE_TMPDIR/fleet.html" .
	equal "$(drive fleet.html "
		readMenus(); hover(0.1, 1); hover(0.9, 1);
		choose('label:site', 'east'); read('total'); choose('process', 'cron'); read('total');
		choose('host', 'web2'); read('nothing'); shown('reset').click();
		drag(-0.1, -0.1, 1); say(location.hash); read('total');")" \
		"host: all, web3 · 33.38%, web1 · 33.31%, web2 · 33.31%
process: all, server · 75.02%, cron · 24.98%
thread: all, worker · 49.96%, server · 24.98%, cron · 24.98%, collector · 0.07%
label:site: all, east · 66.69%, west · 33.31%
server | total 75.02%: 8,108 samples, 81.08 s
cron | total 24.98%: 2,700 samples, 27 s
cpu: 7,208 samples, 72.08 s (66.69% of the profile)
cpu: 1,800 samples, 18 s (16.65% of the profile)
No samples match.
#thread=worker+%28101%29
cpu: 5,400 samples, 54 s (49.96% of the profile)"
}

@test "the address keeps the view, and one that makes no sense shows everything" {
	cp "$BATS_FILE_TMPDIR/fleet.html" .
	local look="read('total'); read('status'); read('matched'); hover(0.5, 2); readRows('details');
		say(getComputedStyle(document.body).color);"
	mapfile -t seen < <(drive fleet.html#range=1684.1686 "
		choose('host', 'web3'); shown('inverted').click(); point('click', 0.1, 1); type('swe');
		shown('theme').click(); say(location.hash); $look")
	equal "$(printf '%s\n' "${seen[@]:2}")" "cpu: 12 samples, 120 ms (0.11% of the profile)
Zoomed to 66.67%: sweep
Matched 66.67%
collect | total 66.67%: 8 samples, 80 ms
sweep
Callers
66.67% | collect
rgb(255, 255, 255)"
	equal "$(drive "fleet.html${seen[1]}" "$look")" "$(printf '%s\n' "${seen[@]:2}")"
	equal "$(drive 'fleet.html#event=7&range=5.2&zoom=9999.-9&function=-1&sort=x&theme=%22' "read('total')")" \
		'cpu: 10,808 samples, 108.08 s'
}

@test "the keys reach the graph, the strip and the table" {
	cp "$BATS_FILE_TMPDIR/fleet.html" .
	equal "$(drive fleet.html "
		press('g', 'ArrowDown', 'ArrowRight', 'ArrowDown'); read('status'); press('Enter'); read('status');
		press('t', 'ArrowDown', 'ArrowLeft', 'Escape'); say(location.hash); press('Escape');
		press('f', 'ArrowDown', 'ArrowDown', 'ArrowDown'); say(document.activeElement.title);
		press('i', 'w', 'd', '?'); say(location.hash); say(shown('keys').open);
		press('/'); say(document.activeElement.id);")" \
		"main; total 24.98%: 2,700 samples, 27 s
Zoomed to 24.98%: main
#range=0.900
accept
#inverted=1&whole=1&theme=dark
true
search"
}

# The strip starts at the first sample, so it spans just the wait.
@test "waiting is blue, and counts in a range for as long as it lasts" {
	craft in '
	r.event(USUAL | CHAIN | IDENTIFIER, flags=[SWITCHES])
	ms = 10**6
	r.file(r.comm("app", time=ms), r.mmap("/app", time=ms), r.switch(time=ms), r.sample(time=251 * ms, period=250 * ms),
	       r.switch(True, time=251 * ms), r.switch(time=1001 * ms), r.exit(time=1001 * ms))'
	reads opconvert -o page.html in
	equal "$(drive page.html "
		choose('event', 1); read('total'); lookAt(0.6, 1); lookAt(0.95, 1);
		drag(0.5005, 0.9995); read('total'); press('Escape'); choose('label:state', 'running'); read('total');")" \
		"wall-clock: 1 s, 750 ms of it waiting
blue
warm
wall-clock: 375 ms, 375 ms of it waiting (37.50% of the profile)
wall-clock: 250 ms, 0 ms of it waiting (25.00% of the profile)"
}

@test "names are short until whole ones are asked for, and caveats are in sight" {
	echo 'main;_ZNSt6vectorIiSaIiEE9push_backERKi 5000' >in
	opconvert -o page.html in
	whole='std::vector<int, std::allocator<int> >::push_back(int const&)'
	equal "$(drive page.html "type('push'); readRows('functions'); press('w'); readRows('functions'); read('caveats')" |
		sed -n '3p;5,$p')" "100.00% | 100.00% | std::vector::push_back
100.00% | 100.00% | $whole"
	echo 'void java.lang.Thread.run();java.lang.String[] a.B.<init>(int, char[]) 5000' >in
	opconvert -o page.html in
	equal "$(drive page.html "readRows('functions')" | sed '1d; s/.*| //' | xargs)" 'B.<init> Thread.run'
	reads opconvert -o page.html "$SOURCE_DIR/tests/data/v1/x86_64.opa" time:0-1
	contains "$(drive page.html "say(shown('caveats').offsetHeight > 0 && shown('caveats').textContent)")" \
		'only a selection'
}

@test "hot lines come from the archive's sources, and never from this machine's" {
	printf '%s\n' 'int main(void)' '{' '	for (volatile long i = 0; i < 200000000; i++) ; /* <b>hot</b> */' '}' >loop.c
	cc -g -o loop loop.c
	operf -o run.opa ./loop
	oparchive --sources -o all.opa run.opa
	reads opconvert -o page.html run.opa
	lacks "$(<page.html)" 'hot</b>'
	lacks "$(<page.html)" volatile
	reads opconvert -o page.html all.opa
	contains "$(drive page.html "clickOn('functions', 'main'); readRows('details')" | sed -n '/^Hot lines/{n;p}')" \
		'% | loop.c:3 for (volatile long i = 0; i < 200000000; i++) ; /* <b>hot</b> */'
}

@test "a difference is coloured by change, noise is grey, and what has gone can be seen" {
	printf '%s\n' 'main;same 4000' 'main;slower 1000' 'main;gone 2000' 'main;faster 1000' >old
	printf '%s\n' 'main;same 4010' 'main;slower 3000' 'main;faster 500' >new
	exits 0 opdiff -o diff.html old new
	contains "$output" slower
	equal "$(drive diff.html "
		for (const share of [0.35, 0.65, 0.85, 0.99]) { hover(share, 2); lookAt(share, 2); }
		readRows('functions');")" \
		"same | total: 4,000 samples to 4,010 samples, +10 samples | self: 4,000 samples to 4,010 samples, +10 samples | The change in its own cost is within noise.
grey
slower | total: 1,000 samples to 3,000 samples, +2,000 samples | self: 1,000 samples to 3,000 samples, +2,000 samples | The change in its own cost is beyond noise.
warm
gone | total: 2,000 samples to 0 samples, -2,000 samples | self: 2,000 samples to 0 samples, -2,000 samples | Only in the old runs. The change in its own cost is beyond noise.
blue
faster | total: 1,000 samples to 500 samples, -500 samples | self: 1,000 samples to 500 samples, -500 samples | The change in its own cost is beyond noise.
blue
Change | Old | New | Function
+2,000 | 1,000 | 3,000 | slower
-2,000 | 2,000 | 0 | gone
-500 | 1,000 | 500 | faster
noise | 4,000 | 4,010 | same
noise | 0 | 0 | main"
}
