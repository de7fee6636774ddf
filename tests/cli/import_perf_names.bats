#!/usr/bin/env bats
# Where the names in a perf.data come from, and where they must not.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load perf

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile app thirds.c
	compile other thirds.c -O0
	compile short thirds.c -Wl,--build-id=md5
	cat >kernel.s <<-'END'
		.text
		.globl _text, _stext
		_text: .skip 0x40
		_stext: .skip 0xc0
		.type schedule, %function
		schedule: .skip 0x100
		.size schedule, 0x100
		.section .init.text, "ax"
		.type set_up, %function
		set_up: .skip 0x400
		.size set_up, 0x400
	END
	as -o kernel.o kernel.s
	ld --build-id -e _text -Ttext=0x1000000 -o vmlinux kernel.o
	ld --build-id -r -o my-driver.ko kernel.o
}

# app_recording PATH PROGRAM [STATEMENT]: one sample in the function heavy of PROGRAM.
app_recording() {
	local heavy
	heavy=$(nm "$2" | awk '$3 == "heavy" { print $1 }')
	craft in "
		r.event().describe('elsewhere'); ${3:-pass}
		r.file(r.mmap('$1', 0x400000, 0x100000), r.sample(0x400000 + 0x$heavy))"
}

# kernel_recording [STATEMENT]: samples in a moved kernel, and in a module.
kernel_recording() {
	craft in "
		r.event().describe('elsewhere'); ${1:-pass}
		r.file(r.kernel(TEXT + 0x3000000), r.sample(TEXT + 0x3000110, mode=KERNEL),
		       r.mmap('/lib/modules/6.1.0/my-driver.ko.xz', 0xffffffffc0007000, mode=KERNEL),
		       r.sample(0xffffffffc0007110, mode=KERNEL))"
}

write_kallsyms() {
	printf 'ffffffff81000%s\n' '000 T _text' '040 T _stext' '100 T listed' '200 T _etext' >"$1"
	printf 'ffffffffc0500%s\t[my_driver]\n' '010 t first' '100 t in_module' '200 t last' >>"$1"
}

@test "a file is used if it has the recorded build-id, and another build gets one warning" {
	cp "$BATS_FILE_TMPDIR/app" .
	app_recording "$PWD/app" app "r.build_id('$PWD/app', '$(build_id_of app)')"
	imports 0 in
	holds symbol heavy
	equal "$stderr" ''
	cp "$BATS_FILE_TMPDIR/other" app
	imports 0 in
	holds symbol '?'
	equal "$(wc -l <<<"$stderr")" 1
	[[ $stderr == *100.0%*build* && $stderr == *"$PWD/app"* ]]
}

@test "names are embedded from a debug file, and from MiniDebugInfo" {
	id=$(build_id_of "$BATS_FILE_TMPDIR/app")
	offset=$(nm "$BATS_FILE_TMPDIR/app" | awk '$3 == "heavy" { print $1 }')
	craft in "
		r.event().build_id('/srv/app', '$id')
		r.file(r.mmap('/srv/app', 0, 0x4000), r.sample(0x$offset))"
	debug=root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
	mkdir -p root/srv "${debug%/*}"
	strip -o root/srv/app "$BATS_FILE_TMPDIR/app"
	imports 0 --root root in
	contains "$stderr" '100.0% of samples have no function name'

	objcopy --only-keep-debug "$BATS_FILE_TMPDIR/app" "$debug"
	imports 0 --root root in
	equal "$stderr" ''
	holds symbol heavy

	strip --keep-symbol=heavy "$debug"
	xz -c "$debug" >mini.xz && rm "$debug"
	objcopy --add-section .gnu_debugdata=mini.xz root/srv/app
	imports 0 --root root in
	holds symbol heavy
}

@test "a short build-id has its true length, whether or not that was recorded" {
	id=$(build_id_of "$BATS_FILE_TMPDIR/short")
	for sized in True False; do
		app_recording /short "$BATS_FILE_TMPDIR/short" "r.build_id('/short', '$id', sized=$sized)"
		imports 0 --root "$BATS_FILE_TMPDIR" in
		holds symbol heavy
		equal "$(info out.opa '.images[0].build_id')" "$id"
	done
}

@test "without a build-id, a local file is used only if the user vouches for it" {
	cp "$BATS_FILE_TMPDIR/app" .
	app_recording "$PWD/app" app
	for option in '--root=/' --image-path=. --executable=app; do
		imports 0 $option in
		holds symbol heavy
	done
	imports 0 in
	holds symbol '?'
	lacks "$(opreport -l in 2>&1)" heavy
}

@test "a deleted file is not looked for under its old path" {
	cp "$BATS_FILE_TMPDIR/app" .
	app_recording "$PWD/app (deleted)" app "r.build_id('$PWD/app', '$(build_id_of app)')"
	imports 0 --root / in
	holds 'image symbol' "$PWD/app ?"
}

@test "a build-id that a pipe gives long after the mapping still counts" {
	cp "$BATS_FILE_TMPDIR/app" .
	craft in "
		r.event()
		late = Recording().build_id('$PWD/app', '$(build_id_of app)')
		r.pipe(r.mmap('$PWD/app', 0, 0x100000), *[r.record(68)] * 3, late,
		       r.sample(0x$(nm app | awk '$3 == "heavy" { print $1 }')))"
	imports 0 in
	holds symbol heavy
}

@test "perf's cache has the files that have gone, if they are still that build" {
	id=$(build_id_of "$BATS_FILE_TMPDIR/app")
	app_recording /gone "$BATS_FILE_TMPDIR/app" "r.build_id('/gone', '$id')"
	unset PERF_BUILDID_DIR
	install -D "$BATS_FILE_TMPDIR/app" ".debug/.build-id/${id:0:2}/${id:2}/elf"
	imports 0 in
	holds symbol heavy
	install "$BATS_FILE_TMPDIR/other" ".debug/.build-id/${id:0:2}/${id:2}/elf"
	imports 0 in
	holds symbol '?'
}

@test "more sampled files than descriptors all get names" {
	for i in {1..100}; do
		cp "$BATS_FILE_TMPDIR/app" "app$i"
		LC_ALL=C sed -i "s/GNU\x00/G$((i % 10))$((i / 10 % 10))\x00/g" "app$i"
	done
	craft in "
		r.event()
		heavy = 0x$(nm app1 | awk '$3 == "heavy" { print $1 }')
		r.file(*[r.mmap(f'/app{i}', 0, 0x100000) + r.sample(heavy) for i in range(1, 101)])"
	(ulimit -n 40 && opimport -o out.opa --root . in)
	equal "$(listed out.opa symbol | uniq -c | xargs)" '100 heavy'
}

@test "a kallsyms of another boot is shifted by the recorded anchor, and modules by their own" {
	kernel_recording
	write_kallsyms list
	imports 0 --kallsyms list in
	holds 'symbol address' 'listed d0' 'in_module 110'
}

@test "a kallsyms that cannot be the recording's is refused with the reason" {
	kernel_recording
	write_kallsyms good
	for case in 's/^[0-9a-f]*/0000/:as root' '/ _text/d:lacks the symbol' 's/000 T _text/008 T _text/:another kernel'; do
		sed "${case%:*}" good >list
		imports 0 --kallsyms list in
		contains "$stderr" 'list was not used'
		contains "$stderr" "${case#*:}"
		holds symbol '?' '?'
	done
}

@test "of a kernel function's names, the one that perf shows is taken" {
	kernel_recording
	printf 'ffffffff81000%s\n' '000 T _text' '100 T mmioset' '100 T memset' '100 T __lock_text_start' >list
	imports 0 --kallsyms list in
	holds symbol memset '?'
}

@test "with hidden addresses, the user's kallsyms is taken as it is" {
	write_kallsyms list
	craft in 'r.event(); r.file(r.kernel(0, size=0), r.sample(TEXT + 0x110, mode=KERNEL))'
	imports 0 --kallsyms list in
	holds 'symbol address' 'listed d0'
}

@test "vmlinux and modules are found under the root and in the image path, by build-id" {
	install -D "$BATS_FILE_TMPDIR/vmlinux" root/boot/vmlinux-6.1.0
	install -D "$BATS_FILE_TMPDIR/my-driver.ko" root/modules/my-driver.ko
	kernel=$(build_id_of root/boot/vmlinux-6.1.0) module=$(build_id_of root/modules/my-driver.ko)
	kernel_recording "r.build_id('[kernel.kallsyms]', '$kernel', KERNEL); r.build_id('[my-driver]', '$module', KERNEL)"
	imports 0 --root root --image-path root/modules in
	holds 'symbol address' 'schedule d0' 'schedule 110'
	imports 0 --image-path "$BATS_FILE_TMPDIR" in
	holds symbol schedule schedule
	kernel_recording "r.build_id('[kernel.kallsyms]', '$module', KERNEL); r.build_id('[my-driver]', '$kernel', KERNEL)"
	imports 0 --image-path "$BATS_FILE_TMPDIR" in
	holds symbol '?' '?'
}

@test "a kallsyms in perf's cache names the kernel, but not modules" {
	kernel_recording "r.build_id('[kernel.kallsyms]', 'ab' * 20, KERNEL)"
	folder=cache/.build-id/ab/$(printf 'ab%.0s' {1..19})
	mkdir -p "$folder"
	write_kallsyms "$folder/kallsyms"
	imports 0 in
	holds symbol listed '?'
}

@test "this machine's kallsyms is used for its own build only, whatever the boot" {
	text=$(awk '$3 == "_text" { print $1; exit }' /proc/kallsyms)
	[[ $text == *[1-9a-f]* ]] || skip "kernel addresses are hidden"
	address=$(awk '$3 == "schedule" { print $1; exit }' /proc/kallsyms)
	id=$(od -An -v -tx1 /sys/kernel/notes | tr -d ' \n' | grep -oP '03000000474e5500\K.{40}') ||
		skip "the kernel has no build-id"
	for case in "$id 0x200000 schedule" "00${id:2:36}01 0 ?"; do
		read -r recorded moved expected <<<"$case"
		craft in "
			r.event().describe('$(uname -n)', '$(uname -r)', '$(uname -m)')
			r.build_id('[kernel.kallsyms]', '$recorded', KERNEL)
			r.file(r.kernel(0x$text + $moved, size=1 << 27), r.sample(0x$address + $moved, mode=KERNEL))"
		imports 0 in
		holds symbol "$expected"
	done
	# With no build-id and no host, the same start says too little.
	craft in "r.event(); r.pipe(r.kernel(0x$text, size=1 << 27), r.sample(0x$address, mode=KERNEL))"
	imports 0 in
	holds symbol '?'
}

@test "this machine's vDSO does not name another's" {
	for statement in pass "r.build_id('[vdso]', 'cd' * 20)"; do
		craft in "
			r.event().describe('elsewhere'); $statement
			r.file(r.mmap('[vdso]', 1 << 40, 0x2000, 1 << 40),
			       *[r.sample((1 << 40) + at) for at in range(0, 0x2000, 16)])"
		imports 0 in
		equal "$(listed out.opa image symbol | uniq)" '[vdso] ?'
		equal "$(listed out.opa address | head -n 2 | xargs)" '0 10'
	done
}

@test "a BPF function is named by its own record" {
	craft in '
		r.event()
		r.file(r.kernel(), r.side(17, r.pack("QIHH", TEXT + 0x500000, 64, 1, 0) + text("bpf_prog_1_f")),
		       r.sample(TEXT + 0x500010, mode=KERNEL), r.sample(TEXT + 0x500040, mode=KERNEL))'
	imports 0 in
	holds 'image symbol' 'bpf_prog_1_f bpf_prog_1_f' '[unknown] ?'
}

@test "in a JIT map the later entry wins, and overlaps are marked" {
	mkdir -p root/tmp
	printf '%s\n' '1100 40 inside early' '1000 400 wide' '1200 10 JS:*late a.js:1' '1500 10 twice' \
		'1500 10 twice' >clean
	craft in '
		r.event()
		r.file(r.mmap("//anon"), *[r.sample(at) for at in (0x1000, 0x1200, 0x1210, 0x1110, 0x1400, 0x1500)])'
	for edit in '' 's/$/\r/; 1s/^/\xef\xbb\xbf/' 's/^/0x/; s/ /\t0x/; G'; do
		sed "$edit" clean >root/tmp/perf-7.map
		imports 0 --root root in
		holds symbol wide 'JS:*late a.js:1~' wide 'wide~' '?' twice
	done
	echo 'nonsense here' >>root/tmp/perf-7.map
	imports 0 --root root in
	contains "$stderr" "perf-7.map:11: this line is not 'START SIZE NAME'"
	tr '\n' '\r' <clean >root/tmp/perf-7.map
	imports 0 --root root in
	contains "$stderr" 'perf-7.map:1: '
}

@test "a JIT map names only the last program that had its pid" {
	mkdir -p root/tmp
	echo '1000 100 made' >root/tmp/perf-7.map
	craft in '
		r.event()
		r.file(r.mmap("//anon"), r.sample(), r.comm("node", by_exec=True), r.mmap("//anon"), r.sample())'
	imports 0 --root root in
	holds symbol '?' made
}

@test "a JIT map in /tmp is used only for a recording of this host and this boot" {
	pid=$((5000000 + $$))
	echo '1000 100 made' >"/tmp/perf-$pid.map"
	results=()
	for case in "$(uname -n) now" 'elsewhere now' "$(uname -n) 2001-01-01"; do
		craft in "
			r.event().describe('${case% *}', '$(uname -r)', '$(uname -m)')
			r.file(r.mmap('//anon', pid=$pid), r.sample(pid=$pid))"
		touch -d "${case#* }" in
		opimport -o out.opa in && results+=("$(listed out.opa symbol)")
	done
	rm "/tmp/perf-$pid.map"
	equal "${results[*]}" 'made ? ?'
}

@test "the JIT map of a process that is running in a container is found by its inner pid" {
	unshare --map-root-user --mount --pid --fork true || skip "no namespaces"
	mkfifo ready go
	unshare --map-root-user --mount --pid --fork sh -c 'exec 4>ready 5<go; mount -t tmpfs none /tmp
		echo "1000 100 inside" >/tmp/perf-1.map; exec 4>&-; cat <&5' 3>&- &
	exec 6<ready 7>go
	cat <&6
	pid=$(cut -d ' ' -f 1 "/proc/$!/task/$!/children")
	craft in "
		r.event().describe('$(uname -n)', '$(uname -r)', '$(uname -m)')
		r.file(r.mmap('//anon', pid=$pid), r.sample(pid=$pid))"
	equal "$(listed in symbol)" inside
	# The pid was another process's then.
	touch -d '1 minute ago' in
	equal "$(listed in symbol)" '?'
	exec 7>&-
}
