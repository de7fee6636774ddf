#!/usr/bin/env bats
# The static kit records on other processors, and this machine reads the results without their files.
# Variants: armhf arm64 s390x i686
# shellcheck disable=SC2154 # guest_step sets stderr.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	guest_create "$VARIANT"
	guest_compile thirds thirds.c
	guest_compile fragile fragile.c
	guest_compile frames frames.c -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-cp \
		-fno-ipa-sra -DCALLS=3000000
	guest_add_hashes
	mkdir -p guest/bare/{proc,sys,work}
	guest_compile static thirds.c -static
	cp guest/bin/op* guest/bare/work
	mv guest/bin/static "guest/bare/work/thirds é"
	guest_boot <<-'EOF'
		operf -g -e cpu-clock -F 199 -o thirds.opa thirds 3
		operf -o default.opa thirds 0.5
		for name in af_alg algif_hash wp512; do insmod /modules/$name.ko; done
		operf -g -e cpu-clock -F 199 -o kernel.opa kernel_hash wp512 500
		for scenario in callback signal deep stubs; do
			operf -g -e cpu-clock:u -o $scenario.opa frames $scenario
		done
		operf -g --sampler=ptrace -F 199 -o ptrace.opa frames callback
		step masked operf --sampler=ptrace -o masked.opa fragile masked
		step copy operf --sampler=ptrace -o copy.opa dd if=/dev/zero of=/dev/null bs=16M count=20

		mount -t proc proc /bare/proc
		mount -t sysfs sysfs /bare/sys
		mount --bind /bare/work /bare/work
		mount -o rbind /bare /bare
		mount -o remount,bind,ro /bare
		bare() { HOME=/work TMPDIR=/work chroot /bare "/work/$@"; }
		step ophelp bare ophelp
		bare opcontrol --session-dir=/work/session --event=cpu-clock:2000000:0:0:1 --start
		bare operf -e cpu-clock:u -o /work/bare.opa '/work/thirds é' 0.5
		bare opcontrol --shutdown
		bare oparchive -o /work/complete.opa /work/bare.opa
		step files bare oparchive --list-files /work/bare.opa
		step read_only touch /bare/file
		cp /bare/work/*.opa /bare/work/session/current.opa .
	EOF
	rm -r guest initramfs.cpio
}

@test "the shares are right, and the archive says where it is from" {
	exits 0 opinfo --verify results/thirds.opa
	has_thirds results/thirds.opa
	between "$(info results/thirds.opa .samples)" 540 660
	case $VARIANT in
	armhf) expected='armv7l 32 little' ;;
	arm64) expected='aarch64 64 little' ;;
	s390x) expected='s390x 64 big' ;;
	i686) expected='i686 32 little' ;;
	esac
	equal "$(info results/thirds.opa '.runs[0] | "\(.architecture) \(.word_bits) \(.byte_order)"')" "$expected"
	[[ $(info results/thirds.opa '.runs[0].cpu.type') =~ [0-9] ]]
}

@test "the default event is cycles where QEMU emulates counters, and else cpu-clock" {
	expected=cpu-clock
	[[ $VARIANT != arm64 ]] || expected=cycles
	equal "$(info results/default.opa '.events[0].name')" $expected
	has_thirds results/default.opa
}

@test "the kernel and a module are named, on top of the user's frames" {
	between "$(samples_of results/kernel.opa wp512 wp512_process_buffer)" 70 105
	between "$(share_of results/kernel.opa '^_start[^;]*;.*;main;.*sys_send.*;hash_sendmsg;.*wp512_process_buffer' wp512_process_buffer)" 95 100
}

@test "it merges with a native run, and pprof reads the sum" {
	needs_perf_events
	compile thirds thirds.c
	operf -g -e cpu-clock -F 199 -o native.opa ./thirds 1
	rm thirds
	opmerge -o both.opa native.opa results/thirds.opa
	heavy=$(($(samples_in native.opa heavy) + $(samples_in results/thirds.opa heavy)))
	equal "$(samples_in both.opa heavy)" $heavy
	opconvert -o both.pb.gz both.opa
	pprof -top -sample_index=samples -nodefraction=0 both.pb.gz >top
	equal "$(awk '$6 == "heavy" { n += $1 } END { print n }' top)" $heavy
	contains "$(<top)" "of $(info both.opa .samples) total"
}

@test "-g unwinds to the program's start, and through the C library" {
	equal "$(info results/thirds.opa '.runs[0].stacks')" unwound
	between "$(share_of results/thirds.opa '^_start[^;]*;.*;main;heavy' heavy)" 99 100
	between "$(share_of results/callback.opa '^_start[^;]*;.*;main;dispatch;.*qsort.*;compare;innermost' innermost)" 99 100
}

@test "it crosses a signal frame" {
	between "$(share_of results/signal.opa '^_start[^;]*;.*;main;dispatch;.*;on_signal(_with_info)?;innermost' innermost)" 99 100
}

@test "it crosses the PLT" {
	between "$(share_of results/stubs.opa '^_start[^;]*;.*;calls_often;time@plt' time@plt)" 99 100
}

@test "a stack that outgrows its copy is cut short, and has no false frame" {
	between "$(share_of results/deep.opa '^(with_large_frames;)+innermost|^_start.*;dispatch;(with_large_frames;)+innermost' innermost)" 99 100
}

@test "the ptrace sampler unwinds too" {
	between "$(share_of results/ptrace.opa '^_start[^;]*;.*;compare;innermost' innermost)" 99 100
}

@test "it follows threads, and says so if and only if the kernel cuts reads short" {
	guest_step masked
	equal "$output" 0
	between "$(percent_in results/masked.opa behind_mask)" 80 100
	guest_step copy
	if [[ $stderr == *'20+0 records in'* ]]; then
		lacks "$stderr" 'change its results'
	else
		contains "$stderr" 'change its results'
	fi
}

@test "every program runs where there is only /proc, /sys and one writable folder" {
	guest_step read_only 1
	guest_step ophelp
	contains "$output" cpu-clock
	guest_step files
	contains "$output" 'thirds é'
	has_thirds results/bare.opa
	has_thirds results/current.opa
}

@test "the kit's oparchive adds lines and code" {
	opreport -l -g results/complete.opa | grep -E 'thirds.c:[0-9]+ .* heavy$'
	exits 0 opannotate -a -i heavy results/complete.opa
	grep -E '^ +[0-9]+ +[0-9.]+ +: *[0-9a-f]+:.*[a-z]{3}' <<<"$output"
}
