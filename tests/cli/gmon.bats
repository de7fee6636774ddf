#!/usr/bin/env bats
# gmon.out as input and as opgprof's output, and gprof's listing, checked with the real gprof.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

DATA=$SOURCE_DIR/tests/data/gmon

# use CASE: copies a case's files here.
use() {
	cp "$DATA/$1"/* .
}

listing() {
	opconvert -f gprof -o - "$@" 2>/dev/null
}

# gprof's index adds the file's name to a static function.
as_ours() {
	sed 's/ (calls.c)//'
}

# The flat profile's own costs and calls, by name.
flat() {
	sed '/Call graph/,$d' | awk '$1 ~ /^[0-9.]+$/ { print $NF, $3, NF == 7 ? $4 : 0 }' | sort
}

# make_gmon LOW HIGH COUNT...: one histogram, for a 64-bit little-endian program.
make_gmon() {
	python3 - "$@" <<-'END'
		import struct, sys
		low, high, *bins = (int(word, 0) for word in sys.argv[1:])
		sys.stdout.buffer.write(b"gmon" + struct.pack(
		    f"<I12xBQQII15sc{len(bins)}H", 1, 0, low, high, len(bins), 1, b"samples", b"1", *bins))
	END
}

address_of() {
	echo $((0x$(nm calls | awk -v name="$1" '$3 == name { print $1 }')))
}

@test "the listing is gprof's, in every ABI, directly and through an archive" {
	for case in armhf powerpc x86_64-nopie; do
		use "$case"
		listing --executable calls gmon.out | diff - <(as_ours <gprof.txt)
		opimport -o a.opa --executable calls gmon.out
		opimport -o - --executable calls - <gmon.out | cmp - a.opa
		rm calls
		listing a.opa | diff - <(as_ours <gprof.txt)
	done
}

@test "a position-independent program that runs here gives gprof's figures" {
	sed 's/3000000/600000/; s/400000/80000/' "$DATA/calls.c" >calls.c
	gcc -O0 -pg -fpie -pie -o calls calls.c
	./calls
	equal "$(listing --executable calls gmon.out | flat)" "$(gprof -b calls gmon.out | flat)"
	contains "$(listing --executable calls gmon.out)" "20+200     <cycle 1 as a whole>"
}

@test "run-time addresses of a position-independent program are moved back" {
	use armhf
	python3 - <<-'END'
		import struct
		data = bytearray(open("gmon.out", "rb").read())
		arcs = 53 + 2 * struct.unpack_from("<I", data, 29)[0]
		for at in [20, *range(arcs, len(data), 13)]:
		    words = struct.unpack_from("<II", data, at + 1)
		    struct.pack_into("<II", data, at + 1, *(word + 0x400000 for word in words))
		open("loaded.out", "wb").write(data)
	END
	listing --executable calls loaded.out | diff - <(as_ours <gprof.txt)
}

@test "bins show in reports and exports, and no stacks are invented" {
	use powerpc
	opimport -o a.opa --executable calls gmon.out
	equal "$(samples_in a.opa heavy) $(samples_in a.opa light)" "170 47"
	exits 0 opconvert -f folded -o - a.opa
	equal "$output" $'heavy 170\nlight 47'
	for format in folded flamegraph pprof; do
		exits 0 opconvert -f "$format" -o out a.opa
		contains "$stderr" "only caller-callee arcs and $format needs whole stacks"
	done
	contains "$(pprof -top out 2>/dev/null)" "of 2170ms total"
	for format in callgrind dot gprof; do
		exits 0 opconvert -f "$format" -o out a.opa
		equal "$stderr" ""
	done
}

@test "a bin that straddles functions is shared as gprof shares it" {
	use x86_64-nopie
	start=$(($(address_of light) / 2 * 2))
	make_gmon $((start - 4)) $((start + 12)) 1000 >gmon.out
	opimport -o a.opa --executable calls gmon.out
	equal "$(folded a.opa)" $'heavy 250\nlight 750'
	equal "$(listing a.opa | flat)" "$(gprof -b -p calls gmon.out | flat)"
	make_gmon $((start - 8)) $((start + 8)) 7 >gmon.out
	equal "$(folded --executable calls gmon.out)" $'heavy 4\nlight 3'
}

@test "callgrind gets real call counts, and inclusive costs that are gprof's" {
	use armhf
	opconvert -o callgrind.out --executable calls gmon.out
	contains "$(<callgrind.out)" "counts are real"
	run callgrind_annotate --auto=no --threshold=100 --inclusive=yes --tree=caller --show=Samples callgrind.out
	for row in '242 .*\* .*:main' '240 .*\* .*:run' '182 .*\* .*:heavy' '180 .*\* .*:is_odd' \
		'30 .*\* .*:fact' '180 .*< .*:is_odd (100x)' '30 .*< .*:fact (120x)' '2 .*< .*:main (1x)'; do
		grep -q "^ *$row" <<<"$output" || fail "no row like: $row"
	done
}

@test "the program must be named, and must be the one that ran" {
	use x86_64-nopie
	exits 1 opreport gmon.out
	contains "$stderr" "gmon.out: a gmon.out has no names"
	contains "$stderr" --executable
	for other in "$DATA/powerpc/calls" "$DATA/armhf/calls" "$DATA/calls.c" "$(type -P true)"; do
		exits 1 opreport --executable "$other" gmon.out
		contains "$stderr" "gmon.out: it was not written by $other"
	done
	echo 'int added(int x) { return x * x + x / 3; }' | cat "$DATA/calls.c" - >longer.c
	gcc -O0 -pg -fno-pie -no-pie -o rebuilt longer.c
	run opreport --executable rebuilt gmon.out
	[[ $output == *"another build"* || $output == *"not written by"* ]]
}

@test "a file that is cut or corrupt gives its whole records, and status 3" {
	use powerpc
	head -c -5 gmon.out >short
	printf '\7junk' | cat gmon.out - >junk
	for file in short junk; do
		exits 3 opconvert -f folded -o - --executable calls "./$file"
		equal "$output" $'heavy 170\nlight 47'
		contains "$stderr" "$file is damaged"
	done
	for size in 6 19 21 30 52 53 54 1000; do
		head -c "$size" gmon.out >short
		exits 3 opconvert -f gprof -o - --executable calls ./short
	done
	head -c 20 gmon.out >empty
	exits 1 opimport -o out.opa --executable calls empty
	contains "$stderr" "empty holds no samples"
}

@test "opgprof writes the target's ABI, and gprof finds the same samples and calls" {
	for case in armhf powerpc x86_64-nopie; do
		use "$case"
		opimport -o a.opa --executable calls gmon.out
		cp gmon.out original
		opgprof a.opa
		cmp -n 20 gmon.out original
		equal "$(gprof -b calls gmon.out | flat | awk '{ print $1, $2 + 0, $3 }')" \
			"$(flat <gprof.txt | awk '{ print $1, $2 * 100, $3 }')"
	done
}

@test "opgprof's bins do not saturate, and its threshold leaves functions out" {
	use x86_64-nopie
	start=$(($(address_of light) / 2 * 2 + 8))
	make_gmon "$start" $((start + 2)) 60000 >one
	make_gmon $((start - 32)) $((start - 30)) 9 | tail -c +21 >small
	cat one <(tail -c +21 one) <(tail -c +21 one) small >big
	opgprof -o out --executable calls big
	equal "$(gprof -b -p calls out | flat)" $'heavy 9.00 0\nlight 180000.00 0'
	opgprof --output-filename out --threshold 1 --executable calls big
	equal "$(gprof -b -p calls out | flat)" 'light 180000.00 0'
}

@test "opgprof turns a recording's stacks into arcs, and wants one event and one binary" {
	needs_perf_events
	compile thirds thirds.c
	cp thirds other
	strip -R .note.gnu.build-id -K main other
	operf -g -e cpu-clock,page-faults -o run.opa -- sh -c './thirds & ./other; wait' >/dev/null
	exits 1 opgprof run.opa
	contains "$stderr" "several events, and a gmon.out holds one"
	exits 1 opgprof run.opa event:cpu-clock
	contains "$stderr" "several binaries"
	[ ! -e gmon.out ]
	opgprof run.opa event:cpu-clock "$PWD/thirds"
	read -r name samples calls < <(gprof -b thirds gmon.out | flat | sort -k 2 -n | tail -n 1)
	equal "${samples%.00}" \
		"$(opreport -l run.opa event:cpu-clock "$PWD/thirds" | awk -v f="$name" '$NF == f { print $1 }')"
	((calls >= ${samples%.00}))
}

@test "opgprof says why it cannot do without addresses" {
	echo 'a;b 1' >in
	exits 1 opgprof in
	contains "$stderr" "opconvert -f gprof"
}
