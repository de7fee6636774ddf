#!/usr/bin/env bats
# Profiles of every format, packed with gzip, xz or zstd.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

many_stacks() {
	seq -f 'main;f%g 12' 30000
}

@test "every format reads like the plain file, from a file and from a pipe" {
	data=$SOURCE_DIR/tests/data
	many_stacks >plain.folded
	opimport -o plain.opa plain.folded
	opconvert -o plain.pb.gz plain.opa 2>/dev/null
	zcat plain.pb.gz >plain.pb
	cp "$data/perf/s390x/zstd.perf.data" plain.data
	cp "$data/gmon/armhf/gmon.out" plain.gmon
	printf 'a 1 1.0: 5 cycles:\n\t 10 f (/app)\n\n' >plain.script
	printf '\0\0\0\0\3\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\7\0\0\0\1\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\n' >plain.prof
	for file in plain.*; do
		options=(--root "$data/perf/s390x/root" --executable "$data/gmon/armhf/calls")
		folded "$file" "${options[@]}" >want
		[ -s want ]
		for packer in gzip xz zstd; do
			[[ $file:$packer != *.gz:gzip ]] || continue
			$packer -1 <"$file" >packed
			opconvert -f folded -o got "${options[@]}" packed 2>/dev/null
			cmp want got || fail "$file, $packer"
		done
		zstd <"$file" | folded - "${options[@]}" | cmp want -
	done
}

@test "a packed copy is the same recording as the plain one" {
	cp "$SOURCE_DIR/tests/data/perf/s390x/zstd.perf.data" in.data
	opimport -o in.opa in.data 2>/dev/null
	gzip -k in.data in.opa
	exits 1 opmerge -o out.opa in.data in.data.gz
	exits 1 opmerge -o out.opa in.opa in.opa.gz
}

@test "streams that were joined, or packed in parallel, are read whole" {
	many_stacks >in
	split -n l/5 in part.
	: >part.aa0
	for packer in gzip xz zstd pzstd; do
		for part in part.*; do $packer -c <"$part"; done >packed
		exits 0 opimport -o out.opa packed
		equal "$(info out.opa .samples)" 360000
	done
	gzip <in | cat - <(head -c 300 /dev/zero) >padded
	exits 0 opimport -o out.opa padded
}

@test "a cut file is damaged, and gives no half of a line" {
	for packer in gzip xz zstd; do
		many_stacks | $packer | head -c -30 >short
		exits 3 opconvert -f folded -o out short
		contains "$stderr" "short is damaged: its compressed data is cut short"
		equal "$(awk '{ print $NF }' out | uniq)" 12
		echo 'a;b 1' | $packer | head -c -10 >short
		exits 1 opreport short
		contains "$stderr" "short cannot be read: its compressed data is cut short"
	done
}

@test "a changed byte fails gzip's checksum, in whichever member it is" {
	store() { python3 -c 'import gzip, sys; sys.stdout.buffer.write(gzip.compress(b"a;b 11\n", 0))'; }
	store >good
	sed 's/b 11/b 91/' good >bad
	for members in bad 'bad good' 'good bad' 'good bad good'; do
		# shellcheck disable=SC2086 # Several files.
		cat $members >in
		exits 3 opreport in
		contains "$stderr" "in is damaged: it fails gzip's checksum"
	done
	echo 'more' | cat good - >in
	exits 3 opreport in
}

@test "a file that inflates too far is refused, and so is a second layer" {
	for case in gzip:256 xz:1024 zstd:1024; do
		packer=${case%:*}
		yes "main;$(printf 'f%.0s' {1..100}) 1" | tr -d '\n' | head -c 60M | $packer -1 >bomb
		[[ $packer != gzip ]] || { printf 'a;b 1\n' && head -c 60M /dev/zero; } | gzip >bomb
		exits 1 opimport -o out.opa bomb
		contains "$stderr" "bomb: it inflates past the limit of 16777216 bytes, plus ${case#*:}"
		contains "$stderr" "'$packer -d'"
	done
	echo 'a;b 1' | xz | gzip >twice
	exits 1 opreport twice
	contains "$stderr" "compressed twice"
}
