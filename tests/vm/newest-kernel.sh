#!/usr/bin/env bash
# Builds FOLDER/oparchive.ko for the newest x86-64 kernel in Debian's backports, and prints the path
# of that kernel. Its headers need the compiler and the C library of their own release, so the
# build runs in a root of those, which is only unpacked. Usage: newest-kernel.sh FOLDER
set -euo pipefail

source=$(cd "$(dirname "$0")/../.." && pwd)
folder=$source/build/vm/amd64/newest
root=$folder/root
mkdir -p "$folder" "$1"
exec 9>"$folder/lock"
flock 9

debian() {
	SUITES='stable stable-backports' "$source/scripts/debian.sh" amd64 "$@"
}

headers=$(debian list '^linux-headers-[0-9.]+\+deb[0-9]+-amd64$' | tail -n 1)
release=${headers#linux-headers-}
debian root "$root" "$headers" base-files bash coreutils dash diffutils findutils grep make mawk sed
debian unpack "$folder/kernel" "linux-binary-$release"

# What installing would have set up. The kernel's own file is needed only for making BTF.
ln -sf mawk "$root/usr/bin/awk"
ln -sf x86_64-linux-gnu-as "$root/usr/bin/as"
rm -rf "$root/module" "$root/usr/src/$headers/vmlinux"
cp -r "$source/kmod" "$root/module"
touch "$root/dev/null"
# shellcheck disable=SC2016 # The inner shell expands it.
env -u MAKEFLAGS unshare --map-root-user --mount sh -c \
	'mount --bind /dev/null "$1/dev/null" && mount --rbind /proc "$1/proc" && exec chroot "$@"' - "$root" \
	make --silent -C /module KDIR="/usr/src/$headers" W=1 KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES= >&2
cp "$root/module/oparchive.ko" "$1"
find "$folder/kernel" -type f -name 'vmlinuz*'
