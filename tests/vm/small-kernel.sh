#!/usr/bin/env bash
# Builds Linux 6.1 for 32-bit ARM without perf events, as small-kernel.config describes it.
# Usage: small-kernel.sh FOLDER    leaves the kernel in FOLDER/linux, ready for building modules
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
scripts=$here/../../scripts
mkdir -p "$1"
cd "$1"
exec 9>lock
flock 9
"$scripts/install-packages.sh" tools cross-armhf small-kernel
"$scripts/debian.sh" "$(dpkg --print-architecture)" unpack package linux-source-6.1

if ! cmp -s package/.unpacked linux/.unpacked; then
	rm -rf linux
	mkdir linux
	tar -xf package/usr/src/linux-source-6.1.tar.xz -C linux --strip-components=1 \
		--exclude='*/drivers/gpu/drm/amd/include' --exclude='*/Documentation/devicetree'
	cp package/.unpacked linux
fi
cd linux
! cmp -s "$here/small-kernel.config" built-for || exit 0

echo "Building a small ARM kernel, which takes some minutes" >&2
export ARCH=arm CROSS_COMPILE=arm-linux-gnueabihf-
unset MAKEFLAGS
{
	make tinyconfig
	scripts/kconfig/merge_config.sh -m .config "$here/small-kernel.config"
	make olddefconfig
} >config.log 2>&1
if grep CONFIG_ "$here/small-kernel.config" | grep -Fxvf .config >&2; then
	echo "small-kernel.sh: the kernel's configuration refused those lines" >&2
	exit 1
fi
make --silent --jobs="$(nproc)" zImage modules
cp "$here/small-kernel.config" built-for
