#!/usr/bin/env bats
# Questions about hosts, dates, threads and stacks, put to a folder of hourly files.
# tests/tools/write_fleet.c says what the files hold.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

SPIKE=(host:web3 since:2026-03-01T14:02 until:2026-03-01T14:03)

setup_file() {
	mkdir "$BATS_FILE_TMPDIR/profiles"
	"$BUILD_DIR/tests/tools/write_fleet" "$BATS_FILE_TMPDIR/profiles" 3 15 120
	# These two hours are enough for every question.
	rm "$BATS_FILE_TMPDIR"/profiles/*/{00?,01[012]}.opa
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -r "$BATS_FILE_TMPDIR/profiles" .
	export TZ=UTC0
}

count() {
	reads opreport --json "$@" | jq '.events[0].samples'
}

# groups KEYS OPERAND...: each group's values and samples, on one line.
groups() {
	reads opreport --json --by="$1" "${@:2}" |
		jq -r --arg keys "$1" '[.groups[] | "\([.[$keys | split(",")[]]] | join("/"))=\(.samples)"] | join(" ")'
}

@test "the commands of the manual's page find the spike, and print the table that it shows" {
	page=$SOURCE_DIR/docs/one-host.md
	"$SOURCE_DIR/tests/tools/manual.py" commands "$page" | sed 's/| less/| cat/' >script
	bash -e -o pipefail script >output
	diff <(grep -A5 '^samples .* minute$' "$page") <(grep -m1 -A5 '^samples .* minute$' output)
	grep -E '^360 .* web3 +#{40}$' output
	grep -E '^240 .* server +collector +#{40}$' output
	grep -E '^240 +100\.0+ .* sweep$' output
	grep -E '^240 .* web3 +2026-03-01T14:00 ' output
	equal "$(tail -1 output)" 2026-03-01T14:02
	equal "$(info spike.opa '[.hosts[].name, .start, .end] | join(" ")')" \
		'web3 2026-03-01T14:01:00Z 2026-03-01T14:04:00Z'
	equal "$(groups process,thread day.opa "${SPIKE[@]}")" "$(groups process,thread profiles "${SPIKE[@]}")"
}

@test "each specification chooses just its samples" {
	equal "$(count profiles)" 43440
	equal "$(count profiles 'host:WEB[12]')" 28800
	equal "$(count profiles "${SPIKE[@]}")" 360
	equal "$(count profiles "${SPIKE[@]}" process:server)" 330
	equal "$(count profiles "${SPIKE[@]}" 'thread:work*,cron')" 90
	equal "$(count profiles "${SPIKE[@]}" stack:serve,collect)" 300
	equal "$(count profiles "${SPIKE[@]}" stack:main 'stack-exclude:parse_*')" 300
	equal "$(count profiles host:web1 since:2026-03-01T13:59:30 until:2026-03-01T14:00:15)" 90
}

@test "a date is local unless it has a zone, and a wrong one is refused" {
	equal "$(TZ=EST5 groups minute profiles thread:collector since:2026-03-01T09:02)" 2026-03-01T09:02=240
	for date in 2026-03-01T14:59Z '2026-03-01 15:59:00+01:00' 20260301T0959; do
		equal "$(TZ=EST5 count profiles host:web1 "since:$date")" 120
	done
	exits 1 opreport profiles since:2026-02-30
	contains "$stderr" 'no such day'
	TZ=EST5EDT,M3.2.0,M11.1.0 exits 1 opreport profiles since:2026-11-01T01:30
	contains "$stderr" 'came twice'
	exits 1 opreport profiles since:2026-03-02
	contains "$stderr" 'no sample of profiles matches'
}

@test "an archive that cannot match is not read, and one that might is" {
	head -c 100 /dev/zero | dd of=profiles/web1/014.opa bs=1 seek=3000 conv=notrunc status=none
	exits 0 opreport profiles host:web2
	exits 0 opreport profiles until:2026-03-01T13:30
	exits 3 opreport profiles host:web1 since:2026-03-01T14:30

	tee profiles/web2/copy{1..300}.opa <profiles/web2/013.opa >/dev/null
	exits 0 opreport profiles host:web3
	contains "$output" ' 11040 '

	cat profiles/web2/013.opa profiles/web3/014.opa profiles/web2/014.opa >joined.opa
	equal "$(count joined.opa "${SPIKE[@]}")" 360
	head -c -10 profiles/web3/014.opa | cat - profiles/web2/014.opa >cut.opa
	equal "$(count cut.opa "${SPIKE[@]}")" 360
	# Release 1.0 wrote no summaries.
	old=$SOURCE_DIR/tests/data/v1/x86_64.opa
	equal "$(count "$old" profiles "host:$(info "$old" '.runs[0].host')")" "$(count "$old")"
}

@test "passing over files changes neither the samples nor the time of a selection" {
	opconvert -o skipped.opa profiles "${SPIKE[@]}"
	cat profiles/*/* | opconvert -o read.opa - "${SPIKE[@]}"
	equal "$(folded --by=second skipped.opa)" "$(folded --by=second read.opa)"
	equal "$(info skipped.opa .runs)" "$(info read.opa .runs)"
}

@test "--by groups by each key, and shows times that have no samples" {
	equal "$(groups host profiles)" 'web3=14640 web1=14400 web2=14400'
	equal "$(groups label:site,day profiles)" 'east/2026-03-01=29040 west/2026-03-01=14400'
	equal "$(groups process,thread profiles "${SPIKE[@]}")" \
		'server/collector=240 server/worker=60 server/server=30 cron/cron=30'
	equal "$(groups run profiles host:web2)" '2026-03-01T00:00:00 web2 303030303030=14400'
	exits 0 opreport -n --by=second profiles host:web1 thread:cron until:2026-03-01T13:00:03
	equal "$(awk '{ print $1, $3 }' <<<"$output" | xargs)" \
		'1 2026-03-01T13:00:00 0 2026-03-01T13:00:01 1 2026-03-01T13:00:02'
	exits 0 opreport -l --by=thread profiles "${SPIKE[@]}"
	grep -A2 '^thread collector:$' <<<"$output" | grep -E '^240 +100\.0+ .* sweep$'
}

@test "--by gives exports their outermost frames" {
	question=('--by=host,thread' profiles stack:sweep)
	equal "$(folded "${question[@]}")" 'web3;collector;main;collect;sweep 240'
	opconvert -o out.pb.gz "${question[@]}"
	equal "$(folded out.pb.gz)" 'web3;collector;main;collect;sweep 240'
	for format in callgrind dot; do
		contains "$(opconvert -f $format -o - "${question[@]}")" collector
	done
}

@test "a merge that has lost what a question needs names the --keep, which then serves" {
	opmerge -o plain.opa profiles
	while read -r keep question; do
		exits 1 opreport plain.opa "$question"
		contains "$stderr" "--keep=$keep"
		[[ -e $keep.opa ]] || opmerge "--keep=$keep" -o "$keep.opa" profiles
		equal "$(opreport -n "$keep.opa" "$question")" "$(opreport -n profiles "$question")"
	done <<-END
		run host:web3
		run --by=host
		thread process:cron
		thread --by=thread
		time since:2026-03-01T14:02
		time --by=minute
	END
	# These the file as a whole settles.
	equal "$(count plain.opa 'host:web*' since:2026-03-01)" 43440
	equal "$(groups day,label:site plain.opa stack:sweep)" 2026-03-01/east=240
}

@test "samples that never had a host or a date are not left out in silence" {
	echo 'main;other 7' >other.folded
	for question in host:web1 since:2026-03-01; do
		exits 0 opreport profiles other.folded $question
		contains "$stderr" '7 samples are left out because they have no'
	done
	equal "$(groups host profiles/web1 other.folded)" 'web1=14400 [unknown]=7'
}

@test "selections know what they hold: those that differ add up, and others are refused" {
	for pair in 'host:web3 host:web[12]' 'until:2026-03-01T14:02:30 since:2026-03-01T14:02:30' \
		'process:server process:cron' 'stack:serve stack-exclude:serve'; do
		opconvert -o a.opa profiles "${pair% *}"
		opconvert -o b.opa profiles "${pair#* }"
		equal "$(count a.opa b.opa)" 43440
		exits 1 opreport a.opa profiles
	done
}

@test "opmerge takes specifications, and keeps nothing of what they leave out" {
	cat profiles/*/014.opa >joined.opa
	opmerge -o spike.opa joined.opa "${SPIKE[@]}" process:server
	equal "$(folded spike.opa)" "$(folded profiles "${SPIKE[@]}" process:server)"
	equal "$(info spike.opa '.runs | map([.host, .duration_ns]) | tostring')" '[["web3",60000000000]]'
	for secret in web1 cron tidy; do
		lacks "$(zstd -dc spike.opa | strings)" $secret
	done
	opmerge -j2 -o rest.opa profiles until:2026-03-01T14:02
	equal "$(count spike.opa rest.opa)" $((330 + 3 * 62 * 120))
	exits 1 opmerge -o sum.opa spike.opa joined.opa

	exits 1 opmerge -o none.opa profiles thread:nobody
	contains "$stderr" 'no sample of the inputs matches'
	exits 1 opmerge -o profiles/web1/013.opa profiles host:web3
	contains "$stderr" 'is also an input'
	exits 1 opmerge --list profiles host:web3
	exits 1 opmerge -o none.opa profiles stack:main
	contains "$stderr" 'opconvert -f opa'
	opconvert -f opa -o - profiles stack:sweep | opmerge -o sweep.opa -
	mv sweep.opa host:sweep
	opmerge -o named.opa host:sweep
	equal "$(count named.opa)" 240
}

@test "opinfo lists the hosts, dates, labels, processes and threads of several inputs" {
	listed() {
		jq -r ".$1 | map([.[]] | join(\" \")) | join(\", \")" info.json
	}
	opinfo --json profiles/web1/013.opa profiles/web3 >info.json
	equal "$(listed hosts)" \
		'web1 2026-03-01T13:00:00Z 2026-03-01T14:00:00Z 7200, web3 2026-03-01T13:00:00Z 2026-03-01T15:00:00Z 14640'
	equal "$(listed labels)" 'site east 21840'
	equal "$(listed processes)" 'server 16440, cron 5400'
	equal "$(listed threads)" 'worker server 10800, cron cron 5400, server server 5400, collector server 240'
	equal "$(jq -c '.inputs | map(.samples)' info.json)" '[7200,7200,7440]'

	opmerge -o plain.opa profiles
	equal "$(info plain.opa '[.hosts[] | .name, .samples] | tostring')" '["web1",null,"web2",null,"web3",null]'
	exits 0 opinfo plain.opa profiles
	contains "$output" 'kind: counted-twice'
	contains "$output" '- file: profiles/web2/014.opa'
}

@test "opreport --json has the numbers of the text" {
	opreport --json --inclusive -t 5 profiles "${SPIKE[@]}" process:server >report.json
	equal "$(jq -r '.functions | map("\(.name) \(.samples) \(.total_samples)") | join(", ")' report.json)" \
		'main 0 330, sweep 240 240, collect 0 240, serve 0 60, accept 30 30'
	equal "$(jq -c '.events[0] | [.event, .weight, .unit]' report.json)" '["cpu-clock",3300000000,"nanoseconds"]'
	equal "$(opreport --json -c -i collect profiles | jq -r '.functions[0] | .callers[0].name + " " + .callees[0].name')" \
		'main sweep'
}

@test "-i, -e and stack: take patterns and short names, and report a value that matches nothing" {
	printf '%s\n' 'main;_ZN4json5lexerIcE11scan_stringEv 5' 'main;_Z3useSaIcE 3' 'main;malloc 2' >names.folded
	for value in lexer::scan_string 'json::lexer<char>::scan_string()' '*scan*' _ZN4json5lexerIcE11scan_stringEv; do
		equal "$(count names.folded -i "$value")" 5
		equal "$(count names.folded -e "$value")" 5
		equal "$(count names.folded "stack:$value")" 5
	done
	# A pattern does not look among the parameters.
	equal "$(count names.folded -i '*alloc*')" 2
	exits 0 opreport -l -i use,usee names.folded
	contains "$stderr" "'usee' matches no function"
	lacks "$stderr" "'use' matches"
}
