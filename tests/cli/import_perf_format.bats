#!/usr/bin/env bats
# The perf.data format, with files that are written record by record.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load perf

@test "a pipe is read without seeking, and has its events and features as records" {
	for order in '<' '>'; do
		craft in "
			r = Recording('$order').event(kind=4, config=0x3c).describe('board')
			r.name_events('cpu/event=0x3c/upp')
			r.pipe(r.mmap('/app'), r.sample(time=2**53 + 1))"
		opimport -o out.opa - < <(cat in)
		holds 'pid time weight image address' '7 9007199254740993 5 /app 10'
		equal "$(info out.opa '.runs[0].host, .events[0].name' | xargs)" 'board cpu/event=0x3c/'
	done
}

@test "an old pipe has no features" {
	craft in 'r.event(kind=0); r.pipe(r.mmap("/app"), r.sample())'
	imports 0 in
	equal "$(info out.opa '.runs[0].architecture, .events[0].name, .samples' | xargs)" 'null cycles 1'
}

@test "the same content gives the same archive by name, redirected and piped" {
	for form in file pipe; do
		craft in "r.event().describe('board'); r.$form(r.mmap('/app'), r.sample())"
		opimport -o named.opa in
		opimport -o redirected.opa - <in
		opimport -o piped.opa - < <(cat in)
		cmp named.opa redirected.opa
		cmp named.opa piped.opa
		craft other "r.event().describe('board'); r.$form(r.mmap('/app'), r.sample(0x1020))"
		[[ $(info other '.runs[0].id') != "$(info in '.runs[0].id')" ]]
		exits 1 opmerge -o both.opa in named.opa
	done
}

@test "pipes that differ only after megabytes of mappings are two runs" {
	for time in 5000 6000; do
		craft $time "r.event().pipe(r.mmap('/' + 'x' * 4000, time=0) * 1100, r.sample(time=$time))"
	done
	opmerge -o both.opa 5000 6000
	equal "$(info both.opa .samples)" 2
}

@test "features are found in either byte order, with longs of either size" {
	for abi in '"<" "Q"' '"<" "I"' '">" "Q"' '">" "I"'; do
		craft in "
			r = Recording(${abi% *}).event(flags=[5]).describe('board', '3.4', 'ppc')
			r.file(r.sample(), long=${abi#* })"
		equal "$(info in '.runs[0].host, .runs[0].word_bits, .events[0].modes' | xargs)" 'board 32 user'
	done
}

@test "the magic of perf 3.2 is read in either byte order" {
	for order in '<' '>'; do
		craft in "r = Recording('$order', 72).event(); b'PERFFILE' + r.file(r.sample())[8:]"
		imports 0 in
		holds 'pid weight' '7 5'
	done
}

@test "an attr is read by its stated size" {
	for size in 64 80 96 136 160; do
		for form in file pipe; do
			craft in "
				r = Recording(attr_size=$size).event(USUAL | ID).event(USUAL | ID, config=2)
				r.$form(r.sample(event=1), r.sample(period=9))"
			imports 0 in
			holds 'event weight' '1 5' '0 9'
		done
	done
}

@test "records whose sizes are no multiples of 8 are not rounded" {
	craft in '
		r.event().describe("odd")
		r.pipe(r.sample(), r.record(82, b"abc"), r.sample(period=6))'
	imports 0 in
	holds weight 5 6
	equal "$(info out.opa '.runs[0].host')" odd
}

@test "both compressed types form one stream, in which inner records may be split" {
	for kind in 81 83; do
		for order in '<' '>'; do
			craft in "
				r = Recording('$order').event()
				inner = [r.mmap('/app')] + [r.sample(period=i) for i in range(1, 20001)]
				pieces = r.compressed($kind, inner, 1001)
				r.file(*[piece + r.record(68) for piece in pieces])"
			equal "$(info in '.damaged, .images[0].samples, .events[0].weight' | xargs)" \
				'false 20000 200010000'
		done
	done
}

@test "a compressed stream that is damaged or cut gives what came before" {
	script='
		r.event()
		pieces = r.compressed(81, [r.sample(period=i * i) for i in range(20000)], 1001)'
	for ending in 'pieces[:-9]' 'pieces[:-9] + [r.record(81, bytes(range(256)) * 200)] + pieces[-9:]'; do
		craft in "$script; r.file(*$ending)"
		imports 3 in
		contains "$stderr" 'in is damaged'
		between "$(info out.opa .samples)" 10000 19999
	done
}

@test "a lack of memory for the compressed stream's window is no damage" {
	[[ -z ${SANITIZED:-} ]] || skip "the sanitizers need more address space"
	craft in '
		r.event()
		r.file(r.sample(), r.record(81, bytes.fromhex("28b52ffd 00 88 000000")))'
	exits 1 prlimit --as=$((120 << 20)) opinfo in
	contains "$stderr" memory
}

@test "the payloads of hardware traces and of tracing data are skipped" {
	craft in '
		r.event()
		bait = r.sample(period=666)
		r.pipe(r.record(66, r.pack("II", len(bait), 0)), bait, r.sample(),
		       r.record(71, r.pack("Q32x", len(bait))), bait, r.sample(period=6))'
	imports 0 in
	holds weight 5 6
	contains "$stderr" 'hardware trace, which was not decoded'
}

@test "events with different layouts are told apart by id, and empty ones are kept" {
	craft in '
		r.event(IDENTIFIER | IP | TID | TIME, config=9).event(IDENTIFIER | USUAL | CPU, kind=0)
		r.event(IDENTIFIER | IP | TID | TIME | CHAIN, config=2, rate=3)
		r.file(r.mmap("/app"), r.sample(event=2), r.sample(event=1))'
	imports 0 in
	holds 'event weight image' '2 3 /app' '1 5 /app'
	equal "$(info out.opa '.events[].name' | xargs)" 'dummy cycles page-faults'
}

@test "events are named as operf names them, and two of one name stay apart" {
	craft in '
		for kind, config in (0, 4), (0, 4), (0, 4 << 32), (2, 300), (1, 0), (2, 301):
		    r.event(USUAL | ID, kind, config)
		r.name_events("branch-instructions:pp", "branches/period=7/", "cpu_core/cycles:ppp/",
		              "probe:hub", "mine", "sched:sched_switch:k")
		r.file(*[r.sample(event=i) for i in range(6)])'
	equal "$(info in '.events[].name' | xargs)" \
		'branches branches#2 cpu_core/cycles/ probe:hub mine sched:sched_switch'
	equal "$(info in '.events[4].weight_unit')" nanoseconds
}

@test "a sample weighs its own period, or else the attr's, and never the frequency" {
	craft in '
		bare = IDENTIFIER | IP | TID | TIME
		r.event(bare, kind=0, rate=777).event(bare | PERIOD, 0, 1, 4000, [FREQUENCY])
		r.event(bare, 1, 0, 4000, [FREQUENCY]).event(bare, 0, 2, 4000, [FREQUENCY])
		r.file(*[r.sample(event=i, period=42) for i in range(4)])'
	equal "$(info in '.events[].weight' | xargs)" '777 42 250000 null'
}

@test "a leader's sample counts for each event of its group that has gained" {
	craft in '
		for config in 0, 2:
		    r.event(USUAL | ID | READ, config=config, read_format=0b11101)
		def group(a, b):
		    return r.sample(counters=r.pack("8Q", 2, 999, a, 100, 0, b, 101, 0))
		r.file(group(10, 3), group(25, 3), group(26, 7))'
	imports 0 in
	holds 'event weight' '0 10' '1 3' '0 15' '0 1' '1 4'
}

@test "raw data, branches, registers and stack dumps are stepped over, with a word on unwinding" {
	craft in '
		r.event(USUAL | CHAIN | RAW | BRANCHES | REGS | STACK, branch_type=1 << 17)
		start = r.pack("I12xQQ48xQ24x", 12, 2, 0, 2)
		r.file(r.mmap("/app"), r.sample(rest=start + r.pack("Q64xQ", 64, 64)),
		       r.sample(rest=start + r.pack("Q", 0)))'
	imports 0 in
	holds 'image cut' '/app 3' '/app 0'
	contains "$stderr" '1 samples have user stacks that were not unwound'
	equal "$(info out.opa .losses.not_unwound)" 1
}

@test "call chains lose their markers, and hold the leaf once" {
	printf 'ffffffff81000%s\n' '000 T _text' '100 T inner' '200 T outer' '300 T _etext' >list
	craft in '
		r.event(USUAL | CHAIN)
		chain = IN_KERNEL, TEXT + 0x110, TEXT + 0x300, IN_USER, 0x1010, 0x1020
		r.file(r.kernel(), r.mmap("/app"), r.sample(TEXT + 0x110, mode=KERNEL, chain=chain),
		       r.sample(chain=chain[3:]))'
	imports 0 --kallsyms list in
	holds stack 'inner;outer;?;?' '?;?'
}

@test "records are put in order of time, unless mappings have none" {
	craft in '
		r.event()
		r.file(r.mmap("/old", time=1), r.sample(time=30), r.record(68), r.mmap("/new", time=20),
		       r.sample(time=10), r.record(68))'
	imports 0 in
	holds image /old /new
	craft in '
		r.event(timed=False)
		r.file(r.mmap("/old"), r.sample(), r.mmap("/new"), r.sample())'
	imports 0 in
	holds image /old /new
}

@test "an exec that an old kernel did not mark is told from a renaming" {
	craft in '
		r = Recording(marks_execs=False).event()
		r.file(r.comm("sh", time=0), r.mmap("/bin/sh", time=0), r.sample(),
		       r.comm("script"), r.mmap("/bin/python", 0x5000), r.mmap("/lib/ld-2.15.so", 0x7000),
		       r.sample(0x5000), r.sample(),
		       r.comm("worker"), r.mmap("/plugin.so", 0x8000), r.mmap("/libz.so", 0x9000),
		       r.sample(0x5000),
		       r.comm("static-and-long"), r.mmap("/static-and-long-named", 0x3000), r.sample(0x3000))'
	imports 0 in
	holds 'thread program image' 'sh /bin/sh /bin/sh' 'script /bin/python /bin/python' \
		'script /bin/python [unknown]' 'worker /bin/python /bin/python' \
		'static-and-long /static-and-long-named /static-and-long-named'
}

@test "a process that was running already has its own program, wherever that is mapped" {
	craft in '
		r.event()
		r.file(r.comm("init", 1, time=0), r.mmap("/init", 0x9000, pid=1, time=0), r.fork(7, 1, time=0),
		       r.comm("app", time=0), r.mmap("/libc.so.6", time=0), r.mmap("/app", 0x5000, time=0),
		       r.sample(), r.sample(0x9000), r.sample(pid=0, mode=KERNEL))'
	imports 0 in
	holds 'thread program image' 'app /app /libc.so.6' 'app /app [unknown]' 'swapper [unknown] [unknown]'
}

@test "each of many children has its parent's mappings" {
	craft in '
		r.event()
		r.file(r.mmap("/app"), *[r.fork(pid, 7) + r.sample(pid=pid) for pid in range(10, 500)])'
	imports 0 in
	equal "$(listed out.opa program image | uniq -c | xargs)" '490 /app /app'
}

@test "losses are counted once, though perf repeats them at the end" {
	craft in '
		r.event()
		r.file(r.sample(), r.side(2, r.pack("QQ", 100, 30)), r.side(13, r.pack("Q", 2)),
		       r.side(5, bytes(24)), r.side(13, r.pack("Q", 34), time=0))'
	equal "$(info in '.samples, .losses[]' | xargs)" '1 34 2 1 0'
	craft alone '
		r.event()
		r.file(r.sample(), r.side(13, r.pack("Q", 34), time=0))'
	equal "$(info alone '.samples, .losses[]' | xargs)" '1 0 34 0 0'
}

@test "unknown records and features get one warning each" {
	craft in '
		r.event().describe("board").features.update({70: b"new", 71: b"newer"})
		r.file(r.record(50, bytes(8)), r.sample(), r.record(99), r.sample(period=6))'
	imports 0 in
	holds weight 5 6
	equal "$(grep -c '2 records of types.*such as 50' <<<"$stderr")" 1
	equal "$(grep -c '2 features' <<<"$stderr")" 1
	equal "$(info out.opa '.runs[0].host')" board
}

@test "a damaged table is skipped, with one warning, and the rest is kept" {
	craft in '
		r.event().describe("board")
		r.features.update({2: r.record(67, bytes(9)), 11: r.pack("I", 2**32 - 1), 12: b"\xff" * 12})
		r.file(r.sample())'
	imports 3 in
	equal "$(grep -c '3 of the tables' <<<"$stderr")" 1
	equal "$(info out.opa '.samples, .runs[0].host' | xargs)" '1 board'
}

@test "a killed recording gives its whole records, and its features are not believed" {
	craft in '
		r.event().describe("board")
		whole = r.file(r.sample(), r.sample(period=6), r.sample()[:20])
		whole[:48] + bytes(8) + whole[56:whole.index(b"board") - 4 - 48]'
	imports 3 in
	contains "$stderr" 'in is unfinished: perf was killed'
	holds weight 5 6
	equal "$(info out.opa '.runs[0].host')" null
}

@test "a cut at any length gives every whole record and status 3, or says that there are none" {
	craft whole 'r.event().describe("b"); r.file(*[r.sample() for i in range(3)])'
	for ((size = 8; size < $(stat -c %s whole); size += 13)); do
		head -c $size whole >in
		if ((size < 256)); then
			imports 1 in
			contains "$stderr" 'in is a perf.data file that ends within its header'
		else
			imports 3 in
			equal "$(listed out.opa weight | wc -l)" $((size < 376 ? (size - 256) / 40 : 3))
		fi
	done
}

@test "reading goes on after damage among the records" {
	for junk in 'bytes(24)' 'b"hello from the program\n"' 'r.record(9, bytes(8))'; do
		craft in "r.event(); r.pipe(r.sample(), $junk, *[r.sample(period=6)] * 2, r.sample(period=7))"
		imports 3 in
		contains "$stderr" 'in is damaged'
		equal "$(info out.opa '.samples, .events[0].weight' | xargs)" '4 24'
	done
}

@test "perf's own messages after a pipe are reported, and are no damage" {
	craft in 'r.event(); r.pipe(r.sample()) + b"[ perf record: Woken up 1 times to write data ]\n"'
	imports 0 in
	holds weight 5
	contains "$stderr" "in ends with 48 bytes of perf's own messages"
}

@test "a directory's parts are read side by side, and a missing one is damage" {
	mkdir in
	craft in/data 'r.event().features[24] = r.pack("Q", 1); r.file(r.mmap("/old", time=0))'
	craft in/data.0 'r.event(); b"".join(r.sample(time=2 * i) for i in range(1, 30001))'
	touch in/data.1
	craft in/data.2 '
		r.event()
		records = [r.sample(time=2 * i + 1) for i in range(25000)] + [r.mmap("/new", time=50001)]
		b"".join(r.compressed(81, records, 5000))'
	for path in in in/data; do
		equal "$(info $path '.damaged, (.images | sort_by(.path) | .[].samples)' | xargs)" 'false 5000 50000'
	done
	imports 1 - <in/data
	contains "$stderr" 'name the directory'
	rm in/data.1
	imports 3 in
	contains "$stderr" 'data.1 is missing'
	equal "$(info out.opa .samples)" 55000
}

@test "no length or count in a file is believed" {
	craft whole '
		r.event(USUAL | CHAIN | ID).describe("b").name_events("a")
		r.features[11] = r.pack("I", 1) + r.string("ls")
		r.file(r.mmap("/app"), r.sample(chain=[IN_USER, 0x1010]))'
	for ((at = 8; at < $(stat -c %s whole); at += 8)); do
		{ head -c $at whole && printf '\xf0\xff\xff\xff\xff\xff\xff\x7f' && tail -c +$((at + 9)) whole; } >in
		status=0
		opimport -o out.opa in 2>messages || status=$?
		[[ $status == [013] ]] || fail "status $status at offset $at"
		lacks "$(<messages)" memory
	done
}

@test "files with no samples say why" {
	craft in 'r.event(); r.file(r.mmap("/app"))'
	imports 1 in
	contains "$stderr" 'in holds no samples'
	craft in 'r.event().features[19] = b""; r.file(r.mmap("/app"))'
	imports 1 in
	contains "$stderr" "read it with 'perf stat report'"
	[[ ! -e out.opa ]]
}

@test "time: counts from the first record, if perf did not note when it began" {
	craft in '
		r.event()
		r.file(r.mmap("/app", time=0), r.record(68), r.record(68),
		       *[r.sample(period=i + 1, time=(5000 + i) * 10**9) for i in range(4)])'
	equal "$(folded in --weights time:1-3)" '/app 5'
}

@test "arm64's signed return addresses are followed, however wide the kernel's addresses are" {
	for width in 39 42 47 48 52; do
		craft in "
			r.describe('board', architecture='aarch64')
			r.event(USUAL | REGS | STACK, registers=0b1111 << 29)
			code, stack = 2**$width - 0x100000, 2**$width - 0x1000
			signature = 2**55 - 2**$width
			frames = r.pack('4Q', stack + 16, code + 0x24 | signature, 0, code + 0x34 | signature)
			state = r.pack('6Q', 2, stack, 0, stack, code + 0x10, 32) + frames + r.pack('Q', 32)
			r.file(r.mmap('//anon', code), r.sample(code + 0x10, rest=state))"
		imports 0 in
		equal "$width: $(listed out.opa stack | tr ';' '\n' | wc -l)" "$width: 3"
	done
}

@test "an event on each type of core is one event, unless it is a raw code or on one type alone" {
	craft in '
		events = [("cpu_atom/cycles/P", 0, 10 << 32), ("cpu_atom/instructions:u/", 0, 10 << 32 | 1),
		          ("cpu_core/cycles/P", 0, 4 << 32), ("cpu_core/instructions:u/", 0, 4 << 32 | 1),
		          ("cpu_atom/cycles/", 0, 10 << 32), ("cpu_core/cycles/", 0, 4 << 32),
		          ("armv8_a53/branch-misses/", 8, 16), ("armv8_a72/branch-misses/", 9, 16),
		          ("cpu_atom/mem-stores,ldlat=3/", 10, 5), ("cpu_core/mem-stores,ldlat=3/", 4, 6),
		          ("cpu_atom/event=0xc0/", 10, 192), ("cpu_core/event=0xc0/", 4, 192), ("cpu_core/branches/", 0, 4 << 32 | 4)]
		for _, kind, config in events: r.event(USUAL | IDENTIFIER, kind, config)
		r.name_events(*[name for name, _, _ in events])
		r.file(*[r.sample(event=i) for i in range(len(events))])'
	imports 0 in
	equal "$(info out.opa '.events[] | .name, .samples' | xargs)" "$(xargs <<<'cycles 2 instructions 2 cycles#5 2
		branch-misses 2 mem-stores 2 cpu_atom/event=0xc0/ 1 cpu_core/event=0xc0/ 1 cpu_core/branches/ 1')"

	craft plain 'r.event(kind=0).file(r.sample())'
	equal "$(opreport in plain 2>/dev/null | grep -c '^Counted cycles events')" 1
	equal "$(folded --event cycles in plain)" '[unknown] 3'
}

@test "deferred callers join the samples of their own visit to the kernel, and no others" {
	for order in '<' '>'; do
		craft in '
			r = Recording("'$order'").event(USUAL | CHAIN)
			inside = lambda cookie, pid=7: r.sample(TEXT, mode=KERNEL, pid=pid, chain=[IN_KERNEL, TEXT, DEFERRED, cookie])
			r.file(r.kernel(), r.mmap("/app"), r.fork(8, 7), inside(1), inside(1, 8), inside(2), inside(2),
			       r.callers(2, [0x1010, 0x1020]), r.sample(chain=[DEFERRED, 3]), r.callers(3, [0x1010, 0x1020, 0x1030]))'
		imports 0 in
		holds 'tid cut stack' '7 3 ?' '8 3 ?' '7 0 ?;?;?' '7 0 ?;?;?' '7 0 ?;?;?'
		lacks "$stderr" 'does not know'
	done
}

@test "a guest's samples are called so, and get none of the host's names" {
	craft in '
		r.event(USUAL | CHAIN).file(r.kernel(), r.mmap("/qemu"), r.sample(TEXT, mode=4), r.sample(mode=5), r.sample(mode=3), r.sample())'
	imports 0 in
	holds image '[guest.kernel]' '[guest.user]' '[hypervisor]' /qemu
	contains "$(folded out.opa)" '[guest.kernel] 1'
}

@test "the features and records of the newest perf need no warning" {
	craft in '
		r.event().features.update({number: bytes(8) for number in (32, 33, 34)})
		r.file(r.record(84, bytes(8)), r.record(86, bytes(8)), r.sample())'
	imports 0 in
	lacks "$stderr" 'does not know'
}
