#!/usr/bin/env bats
# simpleperf's recordings: made up, for each layout, and real ones from the corpus.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load perf

PUBLIC=corpus/public/simpleperf

# android FILE 'ARGUMENTS' SCRIPT: as craft, with r a Simpleperf(ARGUMENTS).
android() {
	craft "$1" "$(printf '%s\n' 'from simpleperf_files import Simpleperf' "r = Simpleperf($2)" "$3" | tr -d '\t')"
}

@test "each form of the list of files names programs, modules and the kernel" {
	for form in records table protobuf; do
		android in "'$form'" '
			r.list_file("/lib.so", 2, [(0x6010, 16, "first"), (0x6030, 16, "second")], 0x6000)
			r.list_file("/usb.ko", 1, [(0x10, 16, "probe")])
			r.list_file("[kernel.kallsyms]", 0, [(TEXT, 64, "schedule"), (TEXT + 0x8020, 16, "send [net]")])
			r.file(r.kernel(), r.mmap("/usb.ko", TEXT + 0x4000, mode=KERNEL), r.mmap("[net]", TEXT + 0x8000, mode=KERNEL),
			       r.mmap("/lib.so", offset=0x2000), r.sample(0x1010), r.sample(0x1020), r.sample(0x103f),
			       *[r.sample(TEXT + at, mode=KERNEL) for at in (8, 0x4018, 0x8028)])'
		imports 0 in
		holds 'image symbol' '/lib.so first' '/lib.so ?' '/lib.so second' '[kernel.kallsyms] schedule' \
			'/usb.ko probe' '[net] send'
		lacks "$stderr" 'does not know'
	done
}

@test "the offset of the lowest address places the symbols of a split mapping, and of a module" {
	for form in table protobuf; do
		android in "'$form'" '
			r.list_file("/lib.so", 2, [(0x6010, 16, "first"), (0x7010, 16, "second")], 0x6000, 0x5000)
			r.list_file("/usb.ko", 1, [(0x10, 16, "probe")], 0x10, 0x210)
			r.list_file("[kernel.kallsyms]", 0, [(TEXT + 8, 8, "schedule")])
			r.file(r.kernel(TEXT), r.mmap("/usb.ko", TEXT + 0x4000, mode=KERNEL), r.mmap2("/lib.so", 0x1000, offset=0x5000),
			       r.mmap2("/lib.so", 0x2000, offset=0x6000), r.sample(0x2010), r.sample(0x1010),
			       r.sample(TEXT + 0x4218, mode=KERNEL), r.sample(TEXT + 8, mode=KERNEL))'
		imports 0 in
		holds 'address symbol' '6010 second' '5010 first' '218 probe' '8 schedule'
	done
}

@test "one build at two paths has the names from both, and files with no build-id are never mixed" {
	for name in one two; do
		android $name '' '
			for path, at, name in ("/a/c.so", 0, "a"), ("/b/c.so", 16, "b"): r.list_file(path, 2, [(at, 16, name)], 0, 0); r.build_id(path, "ab" * 16, sized=False)
			r.list_file("/boot.jar", 3, [(0, 16, "'$name'")])
			r.file(r.mmap2("/a/c.so"), r.mmap2("/b/c.so", 0x2000), r.mmap2("/boot.jar", 0x3000),
			       *(r.sample(at, time=at + 10000 * ord("'$name'"[0])) for at in (0x1000, 0x2010, 0x3000)))'
	done
	opmerge -o out.opa one two
	equal "$(folded out.opa | sort | xargs)" 'a 2 b 2 one 1 two 1'
}

@test "Java methods are named, interpreted or compiled, and a reused address gets its new method" {
	android in '' '
		r.list_file("/base.apk!/classes.dex", 3, [(0x500, 16, "a.B.before"), (0x510, 16, "a.B.run")])
		for at, start, name in (0, 0x9000, "a.B.old"), (1, 0x9000, "a.B.new"), (2, 0x9800, "a.B.old"): r.list_file(f"p_jit_app_cache:{at}", 2, [(start, 32, name)], 0, 0)
		called = lambda at: r.sample(at, chain=[IN_USER, at, 0x7777, 0x4010])
		r.file(r.mmap2("/boot.oat", 0x100, 16), r.mmap2("/font.ttf", 0x200, 16, protection=1), r.mmap2("/app_process64"),
		       r.mmap2("/base.apk!/classes.dex", 0x4000, offset=0x500, protection=1, misc=USER | 1 << 13),
		       r.generated("p_jit_app_cache:0", 0x9000, 32), called(0x9004),
		       r.generated("p_jit_app_cache:1", 0x9000, 32), called(0x9004),
		       r.generated("p_jit_app_cache:2", 0x9800, 32), called(0x9804))'
	imports 0 in
	holds 'program image cut stack' '/app_process64 [JIT app cache] 0 a.B.'{old,new,old}';?;a.B.run'
	equal "$(opreport -l out.opa 2>/dev/null | grep -c a.B.old)" 1
	equal "$(info out.opa '.runs[0].duration_ns')" 2
}

@test "a symbol map names its process's code, after an exec too" {
	android in '' '
		r.list_file("perf-7.map", 4, [(0x9000, 32, "compiled")])
		r.file(r.sample(0x9000), r.comm("vm", by_exec=True), r.mmap2("/vm"), r.sample(0x9010), r.sample(0x9010, pid=8))'
	imports 0 in
	holds 'image symbol' 'perf-7.map compiled' 'perf-7.map compiled' '[unknown] ?'
}

@test "kallsyms is read from one long record or from its pieces" {
	for records in 'whole' '*r.pieces(whole, 65527)'; do
		android in '' '
			whole = r.kallsyms(b"".join(b"%x T f%d\n" % (TEXT + 16 * i, i) for i in range(5000)))
			r.file('"$records"', r.kernel(), r.sample(TEXT + 16 * 4000, mode=KERNEL))'
		imports 0 in
		holds symbol f4000
	done
}

@test "modules at hidden addresses get none of the kernel's samples" {
	android in "'records'" '
		r.file(r.mmap("[kernel.kallsyms]_text", 0, 0, mode=KERNEL), r.mmap("[usb]", 0, 2**64 - 1, mode=KERNEL), r.sample(TEXT, mode=KERNEL))'
	imports 0 in
	holds image '[kernel.kallsyms]'
}

@test "events get their names and later ids, and the run its device and app" {
	android in 'fields=USUAL | ID, event_type_info="cpu-clock,1,0\nraw-l1d-cache,4,4", product_props="Maker:Phone:p",
		app_package_name="org.example", android_version="14", timestamp="1700000000"' '
		r.event(USUAL | ID, kind=4, config=4)
		late = r.sample(event=1).replace(r.pack("Q", 101), r.pack("Q", 555))
		r.file(r.own(32774, r.pack("3Q", 1, 1, 555)), r.sample(), late, r.own(32778, b"debug\0\0\0"))'
	imports 0 in
	equal "$(info out.opa '.events[] | .name, .samples' | xargs)" 'cpu-clock 1 raw-l1d-cache 1'
	equal "$(info out.opa '.runs[0] | .host, .labels.app, .labels.android_version, .start[:16]' | xargs)" \
		'Maker:Phone:p org.example 14 2023-11-14T22:13'
}

@test "compressed records are read, after the first mappings; and a mapping with no time stays in its place" {
	android in '' '
		r.features[134] = b"".join(r.compressed(81, [r.mmap2("/first")], 40))
		r.file(*r.compressed(81, [r.sample(), r.fork(8, 1), r.mmap2("/late", pid=8), r.sample(pid=8)], 50))'
	imports 0 in
	holds image /first /late
}

@test "a damaged entry costs only its own names, and one past the limit is refused" {
	for number in 128 132; do
		android in "'table' if $number == 128 else 'protobuf'" '
			r.features['$number'] = r.pack("I", 3) + b"\x0a\x7f\0"
			r.list_file("/app", 2, [(0x10, 16, "main")])
			r.file(r.mmap2("/app"), r.sample())'
		imports 3 in
		holds symbol main
	done
	android in '' '
		r.features[132] = r.pack("I", 6 << 20) + b"\x22\0" * (3 << 20)
		r.file(r.sample())'
	imports 1 in
	contains "$stderr" 'in lists a file whose symbols are past the limit'
}

@test "libraries are unwound and get lines from inside an APK, and from a binary_cache of any layout" {
	needs_perf_call_graphs
	member=lib/x86_64/libthirds.so
	mkdir -p "base.apk!/${member%/*}" "root$PWD" "old$PWD" new/other
	compile "base.apk!/$member" thirds.c -fomit-frame-pointer
	perf record -q -N -e cpu-clock:u -F 300 --call-graph dwarf,2048 -o in "./base.apk!/$member" 0.1
	(cd 'base.apk!' && python3 -c "import sys, zipfile; zipfile.ZipFile(sys.argv[1], 'w').write('$member')" \
		"../root$OLDPWD/base.apk")
	cp "base.apk!/$member" new/other/name
	printf '0x%s=other/name\r\n' "$(build_id_of new/other/name)" >new/build_id_list
	mv 'base.apk!' "old$PWD"

	lacks "$(folded in)" heavy
	for place in {--root,--image-path}={root,old,new}; do
		contains "$(folded "$place" in)" 'main;heavy' || fail "with $place"
		contains "$(opreport -l -g "$place" in 2>/dev/null)" thirds.c: || fail "with $place"
	done
}

@test "the public files are sound, and have their samples, events and names" {
	needs_shared $PUBLIC
	while read -r name expected; do
		imports 0 "$SHARED_DIR/$PUBLIC/perf$name.data"
		lacks "$stderr" 'does not know'
		equal "$(info out.opa '.events[] | .name, .samples' | xargs)" "$expected"
		cp out.opa "perf$name.opa"
	done <<-'END'
		_with_symbols cycles 935
		_with_symbols_for_nonzero_minvaddr_dso cycles 317
		_with_generic_git_symbols task-clock 60
		_with_tracepoint_event sched:sched_switch 31 cycles 14
		_with_callchain_record cycles 21
		_with_add_counter cycles 12 instructions 12
	END
	contains "$(folded perf_with_symbols.opa --event samples | sort)" $'func2(int, int) 360\nmain 572'
	equal "$(samples_in perf_with_symbols_for_nonzero_minvaddr_dso.opa memcpy)" 316
	equal "$(samples_in perf_with_generic_git_symbols.opa generic_jit_symbol_one)" 59
	equal "$(listed "$SHARED_DIR/$PUBLIC/perf.data" thread | sort | uniq -c | xargs)" '1205 elf 603 t1 601 t2'
}

@test "the public file's stacks are as deep as its records of call chains" {
	needs_shared $PUBLIC
	imports 0 "$SHARED_DIR/$PUBLIC/perf_with_callchain_record.data"
	python3 - "$SHARED_DIR/$PUBLIC/perf_with_callchain_record.data" >expected <<-'END'
		import struct, sys
		data = open(sys.argv[1], "rb").read()
		at, size = struct.unpack_from("<2Q", data, 40)
		end = at + size
		while at < end:
		    kind, _, size, _, form, _, depth = struct.unpack_from("<IHH4Q", data, at)
		    if (kind, form) == (32775, 2): print(depth)
		    at += size
	END
	# The kernel's frames end with its entry from user code.
	listed out.opa stack | sed 's/.*el0_[a-z_]*;//' | awk -F ';' 'NR <= 20 { print NF }' | diff expected -
}

@test "the public Java file has simpleperf's stacks, with the runtime's frames between them" {
	needs_shared $PUBLIC
	folded --weights "$SHARED_DIR/$PUBLIC/perf_with_jit_symbol.data" >got
	# Each of simpleperf's stacks is ours without the leaf and ART's frames, and weighs what those do.
	python3 - "$SHARED_DIR/$PUBLIC/perf_with_jit_symbol.foldedstack" <<-'END'
		import collections, re, sys
		def read(path):
		    for line in open(path):
		        stack, weight = line.rsplit(" ", 1)
		        frames = [re.sub(r"_\[j\]$| \[(base.vdex|\[JIT app cache\])\]$", "", f) for f in stack.split(";")]
		        yield tuple("unknown" if f == "[kernel.kallsyms]" else f for f in frames), int(weight)
		def within(short, long):
		    rest = iter(long)
		    return all(frame in rest for frame in short)
		theirs = {stack[1:]: weight for stack, weight in read(sys.argv[1])}
		ours = collections.Counter()
		for stack, weight in read("got"):
		    ours[max((short for short in theirs if within(short, stack[:-1])), key=len)] += weight
		assert ours == theirs and sum(ours.values()) == 19227293, (ours, theirs)
	END
}

@test "the public off-CPU file has simpleperf's totals" {
	needs_shared $PUBLIC
	imports 0 "$SHARED_DIR/$PUBLIC/perf_with_trace_offcpu_v2.data"
	equal "$(wall_clock running)" 52000000
	equal $(($(wall_clock blocked) + $(wall_clock preempted))) 344124304
	equal "$(info out.opa '.events[] | .name, .samples' | xargs)" 'cpu-clock 208 sched:sched_switch 96 wall-clock null'
	equal "$(listed out.opa event | grep -cx 2)" 299
	equal "$(listed out.opa program | sort -u)" /system/bin/app_process64
}
