# The processors that the static kit is built for.

TARGETS=(x86_64 i686 armhf arm64 s390x mipsel)

# select_target TARGET: exports DEBIAN_ARCH, TRIPLET and QEMU_ARCH, and installs the compiler.
select_target() {
	local names
	case $1 in
	x86_64) names='amd64 x86_64-linux-gnu x86_64' ;;
	i686) names='i386 i686-linux-gnu i386' ;;
	armhf) names='armhf arm-linux-gnueabihf arm' ;;
	arm64) names='arm64 aarch64-linux-gnu aarch64' ;;
	s390x) names='s390x s390x-linux-gnu s390x' ;;
	mipsel) names='mipsel mipsel-linux-gnu mipsel' ;;
	*)
		echo "'$1' is not a target; choose one of: ${TARGETS[*]}" >&2
		return 1
		;;
	esac
	read -r DEBIAN_ARCH TRIPLET QEMU_ARCH <<<"$names"
	export DEBIAN_ARCH TRIPLET QEMU_ARCH
	local groups=(tools)
	[[ $DEBIAN_ARCH == "$(dpkg --print-architecture)" ]] || groups+=("cross-$1")
	"$(dirname "${BASH_SOURCE[0]}")/install-packages.sh" "${groups[@]}"
}
