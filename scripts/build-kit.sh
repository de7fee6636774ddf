#!/usr/bin/env bash
# Builds stripped, static programs for a target, and prints the folder that has them.
# Usage: build-kit.sh [--no-unwinding] TARGET    where that option also leaves out oparchive
set -euo pipefail

cd "$(dirname "$0")/.."
# shellcheck source=target.bash
source scripts/target.bash

objects=objects options=(--enable-kit)
small='-Os -ffunction-sections -fdata-sections -fno-pie -fno-asynchronous-unwind-tables'
if [[ ${1:-} == --no-unwinding ]]; then
	objects=no-unwinding options=(--enable-collector-only --disable-unwinding)
	shift
fi
if (($# != 1)) || [[ $1 == -* ]]; then
	echo "Usage: $0 [--no-unwinding] TARGET    where TARGET is one of: ${TARGETS[*]}" >&2
	exit 1
fi
if ! command -v apt-get >/dev/null; then
	echo "This needs Debian's apt. docs/embedded.md shows how to use another toolchain." >&2
	exit 1
fi
select_target "$1"
# MIPS code is the largest, and by default calls each function of another file through a table.
[[ $1 != mipsel ]] || small+=' -mplt -flto -Wno-maybe-uninitialized'

kit=build/kit/$1
mkdir -p "$kit"
exec 9>"$kit/lock"
flock 9

scripts/debian.sh "$DEBIAN_ARCH" unpack "$kit/libraries" libarchive-dev libbz2-dev libdw-dev \
	libelf-dev libiberty-dev liblz4-dev liblzma-dev libprotobuf-c-dev libxxhash-dev zlib1g-dev
scripts/debian.sh source unpack build/kit/zstd libzstd

# Debian's build of zstd is made for speed, and is six times the size of this one.
if [[ build/kit/zstd/.unpacked -nt $kit/zstd/libzstd.a ]]; then
	rm -rf "$kit/zstd"
	cp -r build/kit/zstd/lib "$kit/zstd"
	CFLAGS="$small -DDYNAMIC_BMI2=0" make --silent --jobs="$(nproc)" -C "$kit/zstd" libzstd.a \
		CC="$TRIPLET-gcc" AR="$TRIPLET-ar" ZSTD_LIB_MINIFY=1 ZSTD_STRIP_ERROR_STRINGS=0 \
		ZSTD_LIB_DICTBUILDER=0 ZSTD_NO_ASM=1 BUILD_DIR=objects >/dev/null
fi

# These paths are relative to the objects' folder, so that spaces above it do no harm.
# libarchive's own list of libraries is for all its formats, of which only the filters are linked.
libraries=../libraries/usr/lib/$("$TRIPLET-gcc" -print-multiarch)
PKG_CONFIG_SYSROOT_DIR=../libraries scripts/build.sh "$kit/$objects" all \
	--host="$TRIPLET" "${options[@]}" --enable-static-programs --without-libpfm --disable-man-pages \
	FILECMD=file MANIFEST_TOOL=: ac_cv_path_PKG_CONFIG=pkg-config PKG_CONFIG_LIBDIR="$libraries/pkgconfig" PKG_CONFIG_PATH= \
	CC="$TRIPLET-gcc" CPPFLAGS='-isystem ../libraries/usr/include' \
	LIBARCHIVE_CFLAGS=' ' LIBARCHIVE_LIBS='-larchive -lbz2 -llz4 -llzma -L../zstd -lzstd' \
	ZSTD_CFLAGS='-isystem ../zstd' ZSTD_LIBS='-L../zstd -lzstd' CFLAGS="$small" \
	LDFLAGS="-L$libraries -static -s -Wl,--gc-sections -Wl,-T,../../../../scripts/no-unwind-tables.ld" >&2
echo "$PWD/$kit/$objects/bin"
