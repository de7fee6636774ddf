# Emulated machines for tests. guest_create makes a root file system in ./guest, other guest_
# functions add to it, and guest_boot runs a script there and brings back ./results.
# shellcheck disable=SC2154 # bats sets its own variables.

# shellcheck source=../cli/helpers.bash
source "$SOURCE_DIR/tests/cli/helpers.bash"
# shellcheck source=../../scripts/target.bash
source "$SOURCE_DIR/scripts/target.bash"

# The tests of a file look at what its setup_file brought back.
setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

debian() {
	"$SOURCE_DIR/scripts/debian.sh" "$DEBIAN_ARCH" "$@"
}

# kernel_release [SERIES]: the `uname -r` of Debian's newest kernel for the selected target.
# Without a series, such as 6.12, it is of the one that the distribution was released with.
kernel_release() {
	local flavour=${DEBIAN_ARCH/armhf/armmp} image
	flavour=${flavour/i386/686-pae}
	image=$(debian depends "linux-image-$flavour")
	[[ $image == linux-image-${1:-}* ]] || image=$(debian depends "linux-image-$1-$flavour")
	[[ $image == linux-image-* ]] || fail "apt has no Linux ${1:-} for $DEBIAN_ARCH" || return
	echo "${image#linux-image-}"
}

# kernel_folder [SERIES]: unpacks that kernel, with its boot/ and its crypto modules.
kernel_folder() {
	local release folder
	release=$(kernel_release "$@") || return
	folder=$SOURCE_DIR/build/vm/$DEBIAN_ARCH/linux-$release
	debian unpack "$folder" "linux-image-$release" -- './boot/*' '*/kernel/crypto/*' || return
	echo "$folder"
}

# guest_create TARGET: has busybox, the C library and the static kit. Selects the target.
guest_create() {
	select_target "$1"
	"$SOURCE_DIR/scripts/install-packages.sh" vm "vm-$1"
	local kit busybox=$SOURCE_DIR/build/vm/$DEBIAN_ARCH/busybox
	kit=$("$SOURCE_DIR/scripts/build-kit.sh" "$1")
	debian unpack "$busybox" busybox-static

	rm -rf guest
	mkdir -p guest/{bin,lib,dev,proc,sys,tmp,var/lib,results}
	cp "$kit"/op* "$(find "$busybox" -path '*/bin/busybox')" guest/bin
	ln -s busybox guest/bin/sh
	cp "$SOURCE_DIR/tests/vm/init" guest
	cp "$("$TRIPLET-gcc" -print-file-name=libc.so.6)" guest/lib
}

# guest_compile NAME SOURCE [FLAG...]: as compile, into the guest's /bin. COMPILER may be clang.
guest_compile() {
	local command=$TRIPLET-gcc loader
	[[ ${COMPILER:-} != clang ]] || command="clang --target=$TRIPLET"
	COMPILER=$command compile "guest/bin/$1" "${@:2}"
	loader=$(readelf --program-headers "guest/bin/$1" | sed -n 's/.*interpreter: \(.*\)]$/\1/p')
	[[ -z $loader ]] ||
		install -D "$("$TRIPLET-gcc" -print-file-name="${loader##*/}")" "guest$loader"
}

# Prints the options that choose QEMU's machine, after the name of its console.
emulated_machine() {
	case $QEMU_ARCH in
	x86_64 | i386) echo ttyS0 ;;
	arm) echo ttyAMA0 -M virt,highmem=off -cpu cortex-a15 ;;
	aarch64) echo ttyAMA0 -M virt -cpu cortex-a57 ;;
	s390x) echo ttysclp0 -M s390-ccw-virtio ;;
	esac
}

# guest_boot [--series SERIES | --image FILE] [--cpus N] [--append WORDS]... [--timeout SECONDS]
# Runs the script on standard input, as tests/vm/init describes. Fails if the script does, or if
# the kernel warns. With one CPU the guest's clock follows its instructions, so that counts of
# samples do not depend on the host's load. QEMU cannot do that with two: assert loosely there.
guest_boot() {
	local series='' image='' cpus=1 append='' seconds=900 console machine
	while (($#)); do
		case $1 in
		--series) series=$2 ;;
		--image) image=$2 ;;
		--cpus) cpus=$2 ;;
		--append) append+=" $2" ;;
		--timeout) seconds=$2 ;;
		*) fail "guest_boot has no option $1" || return ;;
		esac
		shift 2
	done
	cat >guest/script
	[[ -n $image ]] || image=$(find "$(kernel_folder "$series")/boot" -name 'vmlinuz-*')
	(cd guest && find . | cpio --quiet --create --format=newc --owner=0:0) >initramfs.cpio

	read -r console machine < <(emulated_machine)
	((cpus > 1)) || machine+=' -icount shift=2,sleep=off'
	for _ in 1 2 3; do
		# shellcheck disable=SC2086 # The options are words.
		timeout "$seconds" "qemu-system-$QEMU_ARCH" -accel tcg $machine -smp "$cpus" -m 512 \
			-nodefaults -nic none -display none -serial file:console.log -no-reboot \
			-kernel "$image" -initrd initramfs.cpio </dev/null \
			-append "console=$console quiet panic=-1 cryptomgr.notests $append" ||
			fail "QEMU ended with status $?:" "$(console_messages)" || return
		# Linux patches its code by way of a breakpoint. If another CPU translates that code
		# meanwhile, QEMU may keep the breakpoint after it has gone, and the kernel dies of it.
		if ((cpus == 1)) || ! grep -q 'int3: 0000' console.log; then break; fi
		echo '# QEMU ran a breakpoint that had been removed, so the guest is started again' >&3
	done
	collect_results
}

console_messages() {
	tr -d '\r' <console.log | sed '/^-- results --$/,/^-- end --$/d' | tail -n 100
}

collect_results() {
	mkdir -p results
	tr -d '\r' <console.log | sed -n '/^-- results --$/,/^-- end --$/{//!p}' | base64 -d |
		tar -xzm -C results || fail "the guest gave no results:" "$(console_messages)" || return

	# The bits of a machine check, a bad page, an oops, a warning and a soft lockup.
	local faults=$((1 << 4 | 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14))
	local signs='WARNING:|BUG:|Oops|Call [Tt]race|cut here|detected stall|blocked for more than'
	if (($(<results/tainted) & faults)) || grep -qE "$signs" results/dmesg; then
		fail "the kernel warned:" "$(grep -E -B 5 -A 40 -m 1 "$signs" results/dmesg)"
		return
	fi
	[[ $(<results/script.status) == 0 ]] || fail "the guest's script failed:" "$(console_messages)"
}

# guest_step NAME [STATUS]: sets $output and $stderr to a step's, which must have ended so (or 0).
guest_step() {
	output=$(<"results/$1.out") stderr=$(<"results/$1.err")
	[[ $(<"results/$1.status") == "${2:-0}" ]] ||
		fail "$1 ended with status $(<"results/$1.status"), not ${2:-0}:" "$output" "$stderr"
}

# has_thirds FILE: examples/thirds.c's functions have their 3:2:1 shares of its samples.
has_thirds() {
	local heavy medium light
	read -r heavy medium light < <(opreport -l -n "$1" 2>/dev/null | awk '
		$NF ~ /^(heavy|medium|light)$/ { n[$NF] += $1; all += $1 }
		END { if (all >= 100) print 100 * n["heavy"] / all, 100 * n["medium"] / all, 100 * n["light"] / all }')
	between "$heavy" 46 54 && between "$medium" 29.5 37.5 && between "$light" 13 20.5
}

# guest_add_hashes [SERIES]: kernel_hash, and in /modules those of Debian's kernel that it can use.
guest_add_hashes() {
	local folder name
	folder=$(kernel_folder "$@")
	mkdir -p guest/modules
	for name in af_alg algif_hash md4 rmd160 wp512; do
		xz --decompress --force --stdout "$(find "$folder" -name "$name.ko*")" >"guest/modules/$name.ko"
	done
	guest_compile kernel_hash kernel_hash.c
}

# samples_of FILE IMAGE FUNCTION
samples_of() {
	opreport -l -n "$1" "lib-image:$2" 2>/dev/null | awk -v f="$3" '$NF == f { n += $1 } END { print n + 0 }'
}
