#!/usr/bin/env bats
# opmerge on real recordings: each pitfall of merging, and what --keep keeps.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	mkdir one two
	compile one/thirds thirds.c
	cp one/thirds two/renamed
	operf -g -e cpu-clock:200000 -o a.opa --label site=east one/thirds 0.1
	operf -g -e cpu-clock:1000000 -o b.opa --label site=west two/renamed 0.1
	operf -g -e page-faults:1,cpu-clock:200000 -o c.opa one/thirds 0.1
	compile one/thirds thirds.c -O2
	operf -g -e cpu-clock:200000 -o rebuilt.opa one/thirds 0.1
	# Long enough for several blocks, and with a new segment for each.
	operf -g -e cpu-clock -o long.opa two/renamed 1.5 &
	operf -g -e cpu-clock -o rotated.opa --table-memory=0 two/renamed 1.5
	wait $!
	rm -r one two
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/*.opa .
}

# stacks_of FILE...: what the files' stacks of EVENT or CPU time add up to, worked out without opmerge.
stacks_of() {
	for file; do
		folded "$file" --event "${EVENT:-cpu-clock}" --weights
	done | sed 's/ \[[^;]*\]//g' | # Which names need qualifying depends on their neighbours.
		awk '{ n = $NF; $NF = ""; sum[$0] += n } END { for (s in sum) printf "%s%.0f\n", s, sum[s] }' |
		sort
}

# total JQ-FILTER FILE...
total() {
	for file in "${@:2}"; do
		info "$file" "$1"
	done | jq -s add
}

# blocks_in FILE: the offset and kind of each block.
blocks_in() {
	grep -obUaP 'OPA\x1a\x01\x00' "$1" | while IFS=: read -r offset _; do
		echo $((offset - 8)) "$(od -An -tu1 -j $((offset + 6)) -N1 "$1")"
	done
}

# cut_short FILE OUT: the file up to the middle of its last block of samples. Later measurements
# may hold only a duration or losses.
cut_short() {
	local end
	for end in $(blocks_in "$1" | awk '$2 == 4 { print $1 + 50 }' | tac); do
		head -c "$end" "$1" >"$2"
		(($(info "$2" .samples) == $(info "$1" .samples))) || break
	done
}

PROGRAMS='[.images[] | select(.path | test("thirds|renamed"))]'

@test "stacks are summed, and named without the binaries" {
	exits 0 opmerge -o all.opa a.opa c.opa long.opa
	equal "$stderr" ''
	contains "$(stacks_of all.opa)" 'main;heavy '
	equal "$(stacks_of all.opa)" "$(stacks_of a.opa c.opa long.opa)"
	equal "$(info all.opa .samples)" "$(total .samples a.opa c.opa long.opa)"
}

@test "each run's description is kept" {
	opmerge -o all.opa a.opa b.opa
	equal "$(info all.opa '.runs[0].samples')" null
	filter='.runs[] | del(.samples, .time_resolution_ns) | tojson'
	equal "$(info all.opa "$filter" | sort)" "$({ info a.opa "$filter" && info b.opa "$filter"; } | sort)"
}

@test "one file at two paths is one image, and two builds at one path are two" {
	opmerge -o moved.opa a.opa b.opa
	equal "$(info moved.opa "$PROGRAMS | length")" 1
	opmerge -o builds.opa a.opa rebuilt.opa
	equal "$(info builds.opa "$PROGRAMS | map(.path) | [length, (unique | length)] | @csv")" 2,1
	equal "$(opreport -l -n builds.opa | grep -c ' heavy$')" 2
}

@test "two builds can still be added by function name, and compared" {
	opmerge -o builds.opa a.opa rebuilt.opa
	equal "$(opreport -l -n --merge=build builds.opa | awk '$NF == "heavy" { print $1 }')" \
		$(($(samples_in a.opa heavy) + $(samples_in rebuilt.opa heavy)))
	opmerge -o old.opa a.opa c.opa && opmerge -o new.opa rebuilt.opa
	compared=$(opreport -l -n event:cpu-clock '{' old.opa '}' '{' new.opa '}' | grep ' heavy$')
	equal "$(wc -l <<<"$compared")" 1
	lacks "$compared" +++
	lacks "$compared" ---
}

@test "files with no build-id are told apart by their content" {
	compile plain thirds.c -Wl,--build-id=none
	cp plain copy
	operf -o 1.opa ./plain 0.03 && operf -o 2.opa ./copy 0.03
	compile plain thirds.c -Wl,--build-id=none -O2
	operf -o 3.opa ./plain 0.03
	opmerge -o all.opa 1.opa 2.opa 3.opa
	equal "$(info all.opa '[.images[] | select(.fingerprint)] | length')" 2
}

@test "runs that were loaded at different addresses share their locations" {
	opmerge -o all.opa a.opa b.opa
	equal "$(opreport -l -n all.opa | grep -c ' heavy$')" 1
	between "$(info all.opa .tables.locations.rows)" 1 $(($(total .tables.locations.rows a.opa b.opa) - 3))
}

@test "load segments survive, so that addresses are still those of the debug file" {
	compile fixed thirds.c -no-pie
	operf -o run.opa ./fixed 0.05
	address=$(nm fixed | awk '$3 == "heavy" { sub(/^0+/, "", $1); print $1 }')
	rm fixed
	opmerge -o all.opa run.opa a.opa
	opreport -l -w all.opa | grep -E "^0*$address .* heavy$"
}

@test "different periods are weighed, and counts stay counts" {
	opmerge -o all.opa a.opa b.opa
	equal "$(total '.events[].weight' all.opa)" \
		$(($(info a.opa .samples) * 200000 + $(info b.opa .samples) * 1000000))
	equal "$(samples_in all.opa heavy)" $(($(samples_in a.opa heavy) + $(samples_in b.opa heavy)))

	# The sparse run has far fewer samples, and about as much time.
	opmerge -o builds.opa b.opa rebuilt.opa
	share=$(opreport -n builds.opa | awk '$NF == "renamed" { print $2; exit }')
	weight=$(total '.events[].weight' b.opa)
	expected=$((100 * weight / (weight + $(total '.events[].weight' rebuilt.opa))))
	between "$share" $((expected - 1)) $((expected + 2))
}

@test "different events stay separate columns, and one event in two positions is one" {
	opmerge -o all.opa a.opa c.opa
	equal "$(opreport all.opa | grep -c '^Counted')" 2
	faults=$(EVENT=page-faults stacks_of c.opa)
	[[ -n $faults ]]
	equal "$(EVENT=page-faults stacks_of all.opa)" "$faults"
}

@test "any order, grouping and number of jobs gives the same bytes" {
	for keep in --jobs=1 --keep=run --keep=cpu --keep=thread --keep=time,thread,cpu,run; do
		opmerge $keep -o all.opa a.opa b.opa c.opa rebuilt.opa rotated.opa
		opmerge $keep -o left.opa rotated.opa b.opa
		opmerge $keep -o - rebuilt.opa a.opa | opmerge $keep -j 3 -o again.opa c.opa - left.opa
		cmp all.opa again.opa
		cat c.opa rebuilt.opa left.opa a.opa | opmerge $keep -o - - | cmp - all.opa
	done
}

# column_count FILE COLUMN: how many blocks of samples have that column.
column_count() {
	zstd -dc "$1" | protoc --decode=oparchive.Archive -I "$SOURCE_DIR/spec" archive.proto |
		sed -n '/^  samples {/,/^  }/p' | grep -c "^    $2 {" || true
}

@test "--keep keeps what it names, and the run that a time or thread belongs to" {
	while read -r keep expected; do
		opmerge "$keep" -o all.opa a.opa b.opa
		equal "$keep $(column_count all.opa time) $(column_count all.opa cpu_plus_1)\
 $(column_count all.opa run) $(info all.opa '.tables.mappings.rows > 0')" "$keep $expected"
	done <<-END
		--jobs=2 0 0 0 false
		--keep=run 0 0 1 false
		--keep=cpu 0 1 0 false
		--keep=time 1 0 1 false
		--keep=thread 0 0 1 true
	END
	opmerge --keep=time,thread --keep=cpu -o all.opa a.opa b.opa
	equal "$(info all.opa .tables.samples.rows)" "$(total .tables.samples.rows a.opa b.opa)"
	exits 1 opmerge --keep=thread,pid -o all.opa a.opa
	contains "$stderr" "'pid' is not one of time, thread, cpu, run"
}

@test "a run's labels move onto its samples" {
	opmerge -o all.opa a.opa b.opa
	opconvert -o all.pb.gz all.opa
	for site in east:a west:b; do
		shown=$(pprof -top -unit=ns -nodefraction=0 -tagfocus="site=${site%:*}" all.pb.gz)
		contains "$shown" "accounting for $(info "${site#*:}.opa" '.events[0].weight')ns,"
	done
}

@test "a truncated input gives its whole blocks, is named, and gives status 3" {
	cut_short long.opa cut.opa
	between "$(info cut.opa .samples)" 1 $(($(info long.opa .samples) - 1))
	exits 3 opmerge -o all.opa cut.opa a.opa
	contains "$stderr" 'cut.opa is incomplete'
	equal "$(info all.opa .samples)" "$(total .samples cut.opa a.opa)"
	exits 0 opreport all.opa
	contains "$stderr" 'recovered from damaged or unfinished files'
}

@test "a truncated copy beside the whole one is refused, or gives way to it" {
	cut_short long.opa cut.opa
	exits 1 opmerge -o all.opa cut.opa long.opa
	contains "$stderr" 'cut.opa and long.opa hold the same recording'
	exits 0 opmerge -o all.opa --skip-duplicates cut.opa long.opa
	opmerge -o - long.opa | cmp - all.opa

	exits 3 opmerge -o earlier.opa cut.opa a.opa
	exits 0 opmerge -o rerun.opa --skip-duplicates cut.opa a.opa earlier.opa
	cmp earlier.opa rerun.opa
	exits 1 opmerge -o later.opa --skip-duplicates earlier.opa long.opa
	contains "$stderr" 'earlier.opa holds a damaged, unfinished or exported copy'
}

@test "a truncated result never stands in for the files that it was made from" {
	opmerge -o earlier.opa a.opa b.opa
	head -c -30 earlier.opa >cut.opa
	exits 0 opmerge -o all.opa --skip-duplicates cut.opa a.opa b.opa
	cmp all.opa earlier.opa
	exits 1 opmerge -o all.opa --skip-duplicates cut.opa a.opa
}

@test "segments of one run are different data, in whichever files they lie" {
	second=$(blocks_in rotated.opa | awk '$2 == 1 && $1 { print $1; exit }')
	head -c "$second" rotated.opa >first.opa
	tail -c +$((second + 1)) rotated.opa >rest.opa
	exits 0 opmerge -o all.opa rest.opa first.opa
	opmerge -o - rotated.opa | cmp - all.opa
	equal "$(info all.opa '.runs | length')" 1
	exits 1 opmerge -o all.opa rest.opa rotated.opa
	opmerge -o - --skip-duplicates rest.opa rotated.opa | cmp - all.opa
}

@test "opreport and opconvert merge several inputs on the way, and refuse the same data twice" {
	opmerge -o all.opa a.opa c.opa
	mkdir runs && mv a.opa c.opa runs
	equal "$(opreport -l -n runs/a.opa runs/c.opa)" "$(opreport -l -n all.opa)"
	equal "$(folded runs --event cpu-clock | sort)" "$(folded all.opa --event cpu-clock | sort)"
	exits 1 opreport runs/c.opa all.opa
	contains "$stderr" 'runs/c.opa and all.opa hold the same recording'
	exits 1 opconvert -o all.pb.gz all.opa runs/a.opa
	[[ ! -e all.pb.gz ]]
	exits 1 opconvert -f folded -o runs/a.opa runs
	contains "$stderr" 'runs/a.opa is also an input'
}
