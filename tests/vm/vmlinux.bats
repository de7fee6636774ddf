#!/usr/bin/env bats
# Names from a vmlinux file, on the one kernel that these tests build and so have such a file for.
# Variants: small
# shellcheck disable=SC2154 # guest_step sets stderr.

load module

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	module_guest_create
	# Other names than kallsyms has show where they came from.
	"$TRIPLET-objcopy" --redefine-sym vector_swi=vector_swi_in_file \
		"$SOURCE_DIR/build/vm/small/linux/vmlinux" guest/vmlinux
	module_boot <<-'EOF'
		insmod /bin/oparchive.ko
		work='dd if=/dev/zero of=/dev/null bs=1 count=100000'
		operf -o kallsyms.opa $work
		operf -k /vmlinux -o file.opa $work
		step other operf -k /bin/busybox true
		mount --bind /dev/null /proc/kallsyms
		operf -k /vmlinux -o only_file.opa $work
	EOF
}

@test "the kernel's names come from the file" {
	(($(samples_in results/kallsyms.opa vector_swi) > 100))
	(($(samples_in results/file.opa vector_swi_in_file) > 100))
}

@test "on 32-bit ARM that needs no kallsyms" {
	(($(samples_in results/only_file.opa vector_swi_in_file) > 100))
}

@test "another file is refused" {
	guest_step other 1
	contains "$stderr" 'is not the running kernel'
}
