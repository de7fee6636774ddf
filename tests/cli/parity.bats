#!/usr/bin/env bats
# OProfile's own commands, replayed on its own sessions. docs/moving.md explains those that differ.
# shellcheck disable=SC2154 # The helpers set stderr and session.

load helpers

setup_file() {
	needs_shared bin/oprofile-parity
	needs_shared corpus/oprofile
	unshare --map-root-user --mount true || skip "no mount namespaces"
}

@test "only the known commands differ from OProfile" {
	run "$SHARED_DIR/bin/oprofile-parity" "$BUILD_DIR/bin" "$SHARED_DIR"/corpus/oprofile/*
	contains "${lines[-1]}" ' of 448 outputs'
	awk '/^differs: / { print $2, $4 }' <<<"$output" | sort |
		diff - <(sed -n 's/^[^#].*/& 0):/p' "$SOURCE_DIR/tests/data/oprofile/differing.txt" | sort)
}

@test "what opreport refused is still refused, unless that was a defect" {
	local case name command count=0
	for case in plain fork-thread-cpu; do
		tar -xzf "$SHARED_DIR/corpus/oprofile/$case/session.tar.gz" --no-same-owner
		while IFS=$'\t' read -r name _ _ command; do
			[[ $name == err-* && $name != err-two-sessions* && $command == opreport* ]] || continue
			exits 1 bash -c "${command//=\/srv/=srv}"
			contains "$stderr" 'opreport: error: '
			lacks "$stderr" 'cannot open'
			count=$((count + 1))
		done <"$SHARED_DIR/corpus/oprofile/$case/commands.txt"
	done
	equal $count 11
}
