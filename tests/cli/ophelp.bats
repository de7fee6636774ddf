#!/usr/bin/env bats
# Event names and their encodings, against the models that libpfm4 can be forced to assume.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

needs_x86() {
	[[ $(uname -m) == x86_64 ]] || skip "libpfm4 has only its own architecture's models"
}

@test "every event that is listed can be checked, and the default can be recorded" {
	needs_perf_events
	mapfile -t names < <(ophelp | awk -F: '/^[a-z-]+: \(counter/ { print $1 }')
	contains " ${names[*]} " ' cpu-clock '
	exits 0 ophelp --check-events "${names[@]}"
	exits 0 operf -e "$(ophelp --get-default-event)" -o run.opa true
	equal "$(ophelp --get-cpu-type)" "$(info run.opa '.runs[0].cpu.model')"
}

# The values are those of Intel's and AMD's manuals: the unit mask, then the event select.
@test "OProfile's, libpfm4's, generic and raw spellings give the right encodings" {
	needs_x86
	while read -r model event encoding; do
		contains "$(ophelp -c "$model" --perf-encoding "$event")" "$encoding "
	done <<-'END'
		skl CPU_CLK_UNHALTED:100000:0:1:1 type=0 config=0x0
		skl CPU_CLK_UNHALTED:THREAD_P:100000 type=4 config=0x3c
		skl branch-misses:u type=0 config=0x5
		skl r1a8 type=4 config=0x1a8
		skl LONGEST_LAT_CACHE:MISS type=4 config=0x412e
		skl LONGEST_LAT_CACHE:10000:0x4f:0:1 type=4 config=0x4f2e
		skl longest_lat_cache:10000:miss type=4 config=0x412e
		skl FP_ARITH:10000:0x3 type=4 config=0x3c7
		skl BR_MISP_RETIRED:CONDITIONAL:c=2 type=4 config=0x20001c5
		amd64_fam19h_zen3 RETIRED_INSTRUCTIONS:500000 type=4 config=0xc0
	END
	equal "$(ophelp -c skl LONGEST_LAT_CACHE)" 46
}

@test "a type of CPU may have OProfile's name" {
	needs_x86
	equal "$(ophelp -c i386/haswell)" "$(ophelp -c hsw)"
	equal "$(ophelp -c x86-64/family15h RETIRED_INSTRUCTIONS)" 192
}

@test "a misspelt event gets the nearest names, and a wrong mask or count a reason" {
	needs_x86
	exits 1 operf -e page-fualts true
	contains "$stderr" 'nearest are page-faults'
	exits 1 ophelp -c skl -e LONGEST_LAT_CAHCE:10000
	contains "$stderr" 'nearest are LONGEST_LAT_CACHE'
	exits 1 ophelp -c skl -e LONGEST_LAT_CACHE:10000:0x30
	contains "$stderr" 'no unit mask 0x30'
	exits 1 ophelp -c skl --callgraph 2 -e cycles:1000
	contains "$stderr" 'at least 7500'
	exits 0 ophelp -c skl --callgraph 2 --ignore-count -e cycles:1000 instructions
	equal "$output" '0 1'
	exits 1 ophelp -c no-such-cpu
}

@test "the list has unit masks, as text and as XML" {
	needs_x86
	ophelp -c skl | grep -A5 '^LONGEST_LAT_CACHE' | grep '0x41: (name=MISS)'
	ophelp -c skl --xml | python3 -c '
import sys, xml.etree.ElementTree as tree
mask = tree.parse(sys.stdin).find("event[@event_name=\"LONGEST_LAT_CACHE\"]/unit_masks/unit_mask[@name=\"MISS\"]")
sys.exit(mask.get("mask") != "65")'
}
