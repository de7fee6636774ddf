#!/usr/bin/env bats
# gperftools' CPU profiles as input, checked with the real libprofiler and pprof.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

record() {
	compile program thirds.c -g0 -Wl,--no-as-needed -lprofiler "$@"
	CPUPROFILE=in.prof CPUPROFILE_FREQUENCY=1000 ./program 0.3 2>/dev/null
}

# write FORMAT PATH: a profile in words of struct's FORMAT, in which main calls heavy 7 times.
write() {
	python3 - "$@" "$(nm program | awk '$3 == "heavy" { print $1 }')" \
		"$(nm program | awk '$3 == "main" { print $1 }')" <<-'END'
			import struct, sys
			order, word = sys.argv[1]
			heavy, main = (0x10000 + int(address, 16) + 4 for address in sys.argv[3:])
			words = [0, 3, 0, 2500, 0, 3, 2, heavy, main, 4, 3, heavy, heavy, main, 0, 1, 0]
			maps = f"build={sys.argv[2]}\n00010000-00020000 r-xp 00000000 00:00 0 $build\n"
			sys.stdout.buffer.write(struct.pack(order + word * len(words), *words) + maps.encode())
		END
}

@test "a real profile has the counts and the time that pprof gives" {
	# Go's pprof names only Go's functions, so addr2line names its addresses.
	record -no-pie
	pprof -top -addresses -symbolize=none -sample_index=samples -nodefraction=0 in.prof >top 2>/dev/null
	awk '$NF == "[program]" { print $1, $(NF - 1) }' top | while read -r count address; do
		echo "$count $(addr2line -f -e program "$address" | head -n 1)"
	done >named
	for function in heavy medium light; do
		equal "$(samples_in in.prof $function)" "$(awk -v f=$function '$2 == f { n += $1 } END { print n }' named)"
	done
	total=$(sed -n 's/.* of \([0-9]*\) total$/\1/p' top)
	equal "$(info in.prof '.events[] | "\(.samples) \(.weight)"')" "$total ${total}000000"
	between "$(share_of in.prof ';main;heavy ' 'heavy ')" 100 100
}

@test "a program that was built again gives no names, unless the user points to it" {
	record
	mkdir kept
	cp program kept
	touch -d '-1 minute' in.prof
	compile program thirds.c -O2
	opimport -o out.opa in.prof 2>/dev/null
	lacks "$(folded out.opa)" heavy
	contains "$(folded in.prof --executable kept/program)" ';main;heavy '
}

@test "every word size and byte order gives the same stacks" {
	compile program thirds.c -g0
	for format in '<I' '>I' '<Q' '>Q'; do
		write "$format" "/gone/my program" >in
		cp program 'my program'
		equal "$(folded in --weights -p .)" "main;heavy 17500000"
	done
	equal "$(info in '.runs[0] | "\(.word_bits) \(.byte_order)"')" "64 big"
}

@test "a file that is cut anywhere before its end never passes for whole" {
	compile program thirds.c -g0
	write '<I' /p >whole
	for size in 16 20 30 36 56 64 68 100; do
		head -c $size whole >short
		run opimport -o out.opa short
		((status == 1 || status == 3)) || fail "status $status at $size bytes"
	done
	head -c 40 whole >short
	exits 3 opconvert -f folded -o - short
	equal "$output" "[unknown];[unknown] 3"
	contains "$stderr" "ends before its memory map"
	cat whole whole >joined
	exits 1 opreport joined
	contains "$stderr" "joined with cat"
	truncate -s 1025M whole
	exits 1 opreport whole
	contains "$stderr" "limit of 1024 MiB"
}
