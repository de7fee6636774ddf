#!/usr/bin/env bats
# What a release promises to keep. A line in pins/ may be added, but never changed or removed.
# shellcheck disable=SC2154 # bats' run sets status and stderr.

load helpers
load help

# pinned NAME: compares standard input with pins/NAME.txt, in any order.
pinned() {
	diff <(grep -v '^#' "$BATS_TEST_DIRNAME/pins/$1.txt" | sort) <(sort) ||
		fail "Lines with < were promised and are gone. Lines with > are new: add them to pins/$1.txt."
}

declared() {
	python3 "$SOURCE_DIR/tests/tools/list_interface.py" "$SOURCE_DIR/format/oparchive.h" \
		-I"$SOURCE_DIR/common"
}

list_options() {
	local program option choices
	for program in $(programs); do
		options_of "$program" | sed -E "s/=.*/=/; s/^/$program /"
		choices_of "$program" | while read -r option choices; do
			for choice in $choices; do echo "$program $option=$choice"; done
		done
		terms_of "$program" Specifications | sed -n "s/^\(.*:\).*/$program \1/p"
	done
}

@test "the library's functions, layouts, enumerations and macros are as promised" {
	declared | pinned library
}

@test "the library exports just the functions of its headers, under its soname and versions" {
	library=$BUILD_DIR/format/.libs/liboparchive.so
	contains "$(readelf --dynamic "$library")" 'soname: [liboparchive.so.1]'
	nm -D --defined-only "$library" | awk '$2 != "A" { print $3 }' >exported
	pinned symbols <exported
	declared | awk '$1 == "function" { print $2 }' | sort >functions
	sed 's/@.*//' exported | sort | diff functions -
	nm --extern-only --defined-only "$BUILD_DIR/format/liboparchive.a" |
		awk 'NF == 3 && $3 !~ /^_+(odr_)?asan/ { print $3 }' | sort | diff functions -
}

@test "each program's options, their letters and their values are as promised" {
	list_options | pinned options
}

@test "the values that --help lists are those that the program takes" {
	checked=0
	for program in $(programs); do
		while read -r option choices; do
			rest=()
			[[ $program != opmerge-cluster ]] || rest=(--scheduler=none -o out.opa)
			HOME=$PWD exits 1 "$program" "$option=none-such" "${rest[@]}"
			# The daemon knows this one only to say why it cannot use it.
			[[ $option != --sampler || $program == operf ]] || choices+=' ptrace'
			equal "$(tr -d , <<<"${stderr##*is not one of }" | xargs -n 1 | sort)" \
				"$(xargs -n 1 <<<"$choices" | sort)"
			checked=$((checked + 1))
		done < <(choices_of "$program")
	done
	((checked > 20))
}

@test "exit statuses are as promised" {
	needs_perf_events
	compile thirds thirds.c
	operf -e cpu-clock:u -o sound.opa ./thirds 0.05
	head -c -1 sound.opa >cut.opa
	printf '\0\1\2\3' >junk
	export HOME=$PWD
	while read -r expected command; do
		run bash -c "$command" </dev/null
		equal "$status $command" "$expected $command"
	done < <(grep -v '^#' "$BATS_TEST_DIRNAME/pins/statuses.txt")

	for program in $(programs); do
		grep -q "^[0-9]* $program " "$BATS_TEST_DIRNAME/pins/statuses.txt"
		exits 1 "$program" --none-such
	done
}
