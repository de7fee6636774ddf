# Guests that have the kernel module. $VARIANT names the kernel: Debian's 6.1 or 6.12 for x86-64,
# its real-time one (rt), its newest backport (newest), one for arm64 or armhf, or a small ARM one
# that has no perf events.

# shellcheck source=helpers.bash
source "$SOURCE_DIR/tests/vm/helpers.bash"

# Makes the guest, with /bin/oparchive.ko, and sets KERNEL to options for guest_boot.
module_guest_create() {
	local scripts=$SOURCE_DIR/scripts target=x86_64 series=$VARIANT tree options=()
	case $VARIANT in
	small) target=armhf ;;
	armhf) target=armhf series=6.12 ;;
	arm64) target=arm64 series=6.1 ;;
	esac
	guest_create $target
	[[ $target == x86_64 ]] || options=("ARCH=${target%hf}" "CROSS_COMPILE=$TRIPLET-")
	if [[ $VARIANT == small ]]; then
		"$SOURCE_DIR/tests/vm/small-kernel.sh" "$SOURCE_DIR/build/vm/small"
		tree=$SOURCE_DIR/build/vm/small/linux
		KERNEL=(--image "$tree/arch/arm/boot/zImage" --append kmemleak=on)
	elif [[ $VARIANT == newest ]]; then
		KERNEL=(--image "$("$SOURCE_DIR/tests/vm/newest-kernel.sh" module)")
	else
		tree=$("$scripts/kernel-headers.sh" "$DEBIAN_ARCH" "$(kernel_release "$series")")
		KERNEL=(--series "$series")
	fi
	[[ $VARIANT == newest ]] || "$scripts/build-module.sh" "$tree" module "${options[@]}"
	cp module/oparchive.ko guest/bin
	cp "$SOURCE_DIR/tests/vm/module-guest.sh" guest
}

# module_boot [OPTION...]: as guest_boot, with the functions of module-guest.sh.
module_boot() {
	# Timers are told apart by their addresses, which a guest with no entropy would hide.
	cat <(echo . /module-guest.sh) - |
		guest_boot "${KERNEL[@]}" --append no_hash_pointers --timeout 2400 "$@"
}

# program NAME SOURCE [FLAG...]: as guest_compile, with frames that the module can follow.
program() {
	local flags=()
	[[ $QEMU_ARCH != arm ]] || flags=(-marm)
	guest_compile "$1" "$2" "${flags[@]}" "${@:3}"
}

# stacks NAME PATTERN [SPECIFICATION...]: how many samples have a folded stack that matches.
stacks() {
	folded "results/$1.opa" "${@:3}" |
		awk -v p="$2" '{ n = $NF; sub(/ [0-9]+$/, "") } $0 ~ p { all += n } END { print all + 0 }'
}

# step_is NAME OUTPUT
step_is() {
	guest_step "$1" && equal "$output" "$2"
}
