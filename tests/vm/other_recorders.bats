#!/usr/bin/env bats
# operf beside perf, on the oldest Linux 6.1 that Debian still offers. Before 6.1.193, one event's
# request for build-ids marks the mappings of every later event as having one.
# shellcheck disable=SC2154 # guest_step sets stderr.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	guest_create x86_64
	guest_compile thirds thirds.c -Wl,--build-id
	cp "$(command -v perf)" guest/bin
	ldd guest/bin/perf | grep -o '/[^ ]*' | xargs cp --parents --dereference -t guest

	local package folder
	package=$(debian list '^linux-image-6\.1\.0-[0-9]+-amd64$' | head -n 1)
	folder=$SOURCE_DIR/build/vm/amd64/$package
	debian unpack "$folder" "$package" -- './boot/*'
	guest_boot --image "$(find "$folder/boot" -name 'vmlinuz-*')" <<-'EOF'
		record='perf record -q -e cpu-clock:u -F 499 --no-buildid-cache --no-bpf-event'
		$record -o outside.data -- operf -e cpu-clock:u -o inside.opa thirds 0.4
		operf -e cpu-clock:u -o outside.opa $record -o inside.data thirds 0.4
		$record -o harmed.data -- $record --buildid-mmap -o /tmp/asking.data thirds 0.4
		operf -e cpu-clock:u -o harmed.opa $record --buildid-mmap -o /tmp/asking.data thirds 0.4
	EOF
}

# false_flags FILE: how many mappings are marked as having a build-id.
false_flags() {
	perf script --show-mmap-events -i "$1" 2>/dev/null | grep -c 'PERF_RECORD_MMAP2.* <[0-9a-f]*>' || true
}

@test "perf's recording is whole, whichever of the two started first" {
	for name in outside inside; do
		equal "$(false_flags results/$name.data)" 0
		perf report --stdio --symfs guest -i results/$name.data 2>/dev/null | grep -E ' heavy$'
		has_thirds results/$name.opa
	done
}

@test "a recording that another perf has harmed is imported with its names" {
	(($(false_flags results/harmed.data) > 0)) || skip "this kernel has the fix"
	opimport --root guest -o imported.opa results/harmed.data
	has_thirds imported.opa
}

@test "operf's own recording survives such a perf" {
	has_thirds results/harmed.opa
}
