#!/usr/bin/env bash
# Unpacks the headers of a Debian kernel, and prints the folder to build modules against.
# They are never installed, since some depend on the kernel itself.
# Usage: kernel-headers.sh ARCH RELEASE    such as: amd64 6.1.0-59-amd64
set -euo pipefail

cd "$(dirname "$0")/.."
arch=$1 package=linux-headers-$2
folder=$PWD/build/headers/$arch/$2
mkdir -p "$folder"
exec 9>"$folder/lock"
flock 9

needs=$(scripts/debian.sh "$arch" depends "$package")
common=$(grep '^linux-headers-' <<<"$needs") tools=$(grep '^linux-kbuild-' <<<"$needs")
scripts/debian.sh "$arch" unpack "$folder/target" "$package" "$common"
scripts/debian.sh "$(dpkg --print-architecture)" unpack "$folder/host" "$tools"

tree=$folder/target/usr/src/$package
if [[ ! -e $tree/scripts ]]; then
	echo "include $folder/target/usr/src/$common/Makefile" >"$tree/Makefile"
	# It is there only for making BTF, which needs more tools and is of no use here.
	rm -f "$tree/vmlinux"
	ln -sfT "$folder/host/usr/lib" "$folder/target/usr/lib"
fi
echo "$tree"
