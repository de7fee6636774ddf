#!/usr/bin/env bats
# A kernel and its modules lie elsewhere after each boot.

load helpers

record_one_boot() {
	guest_boot --append "$2" <<-'EOF'
		for name in af_alg algif_hash wp512; do insmod /modules/$name.ko; done
		grep -m 1 ' _stext$' /proc/kallsyms >places
		grep ^wp512 /proc/modules >>places
		operf --call-graph=fp -o run.opa kernel_hash wp512 300
	EOF
	mv results "$1"
}

@test "two boots merge into the same functions" {
	guest_create x86_64
	guest_add_hashes
	# An emulated machine may draw the same place twice, so one boot draws none.
	record_one_boot moved ''
	record_one_boot fixed nokaslr
	equal "$(sort moved/places fixed/places | uniq | wc -l)" 4

	opmerge -o both.opa moved/run.opa fixed/run.opa
	equal "$(info both.opa '[.images[] | select(.kind == "module" and .path == "wp512")] | length')" 1
	first=$(samples_in moved/run.opa wp512_process_buffer) second=$(samples_in fixed/run.opa wp512_process_buffer)
	((first > 200 && second > 200))
	folded both.opa | grep ';do_syscall_64;.*;wp512_update;wp512_process_buffer ' >stacks
	equal "$(sort -k2 -n stacks | awk 'END { print ($NF > least) }' least=$(((first + second) * 9 / 10)))" 1
	opreport -l -n both.opa | grep ' wp512_process_buffer$' >rows
	equal "$(awk '{ print $1 }' rows)" $((first + second))
}
