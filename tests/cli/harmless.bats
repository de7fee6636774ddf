#!/usr/bin/env bats
# Recording costs nobody a file or another recording. tests/vm/other_recorders.bats has real kernels.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile thirds thirds.c -Wl,--build-id
	export PATH=$PWD:$PATH
}

# flag_mappings FILE MAJOR: marks each MMAP2 record as having a build-id, as a faulty kernel does.
flag_mappings() {
	python3 - "$@" <<-'EOF'
		import struct, sys
		data = bytearray(open(sys.argv[1], "rb").read())
		at, size = struct.unpack_from("=QQ", data, 40)
		end, flagged = at + size, 0
		while at < end:
		    kind, misc, size = struct.unpack_from("=IHH", data, at)
		    if kind == 10 and not misc & 1 << 14:
		        struct.pack_into("=H", data, at + 4, misc | 1 << 14)
		        struct.pack_into("=I", data, at + 40, int(sys.argv[2]))
		        flagged += 1
		    at += size
		open(sys.argv[1], "wb").write(data)
		sys.exit(not flagged)
	EOF
}

@test "-o replaces an archive or an empty file, and nothing else" {
	cp "$(command -v thirds)" program
	echo '[' >notes
	ln -s notes link
	for file in program notes link; do
		cp $file before
		exits 1 operf -o $file touch ran
		contains "$stderr" "$file is not a profile archive"
		cmp before $file
		[[ ! -e ran ]]
	done
	touch run.opa
	operf -o run.opa true
	truncate -s 60 run.opa
	operf -o run.opa true
	equal "$(info run.opa '.runs | length')" 1
	operf -o /dev/null true
}

@test "build-ids are not asked of a kernel that may leak them, and names do not suffer" {
	ASAN_OPTIONS=detect_leaks=0 strace -v -o calls -e trace=perf_event_open \
		setarch --uname-2.6 operf "$USER_CODE_ONLY" -o run.opa thirds 0.1
	grep -q 'mmap2=1' calls
	lacks "$(<calls)" build_id=1
	(($(samples_in run.opa heavy) > 20))
}

@test "a build-id flag that no event of perf's asked for is not believed" {
	perf record -q -e cpu-clock:u -F 999 --no-buildid-cache -o clean.data thirds 0.1
	opreport -l -n clean.data >expected
	grep -E ' heavy$' expected
	# Overlay, SCSI, device mapper and NVMe.
	for major in 0 8 254 259; do
		cp clean.data flagged.data
		flag_mappings flagged.data $major
		opreport -l -n flagged.data | diff expected -
	done
}
