#!/usr/bin/env bash
# Builds the collector with musl in build/musl, beside links to the other programs of build/test.
# Debian has no libraries for musl, so its static ones for glibc are linked, with glibc_calls.c.
set -euo pipefail

cd "$(dirname "$0")/../.."
scripts/install-packages.sh musl
scripts/debian.sh "$(dpkg --print-architecture)" unpack build/musl/libraries libbz2-dev libdw-dev \
	libelf-dev liblzma-dev libprotobuf-c-dev libxxhash-dev libzstd-dev linux-libc-dev zlib1g-dev

calls=build/musl/libglibc_calls.a
if [[ tests/musl/glibc_calls.c -nt $calls ]]; then
	musl-gcc -D_GNU_SOURCE -c -o build/musl/glibc_calls.o tests/musl/glibc_calls.c
	ar rcs $calls build/musl/glibc_calls.o
fi

multiarch=$(gcc -print-multiarch)
PKG_CONFIG_SYSROOT_DIR=libraries scripts/build.sh build/musl all \
	--enable-collector-only --enable-unwinding --enable-static-programs --enable-werror \
	--without-libpfm --disable-man-pages CC=musl-gcc CFLAGS=-O1 \
	PKG_CONFIG_LIBDIR="libraries/usr/lib/$multiarch/pkgconfig" PKG_CONFIG_PATH= \
	CPPFLAGS="-isystem libraries/usr/include -isystem libraries/usr/include/$multiarch" \
	LDFLAGS="-Llibraries/usr/lib/$multiarch -L." LIBS=-lglibc_calls

for program in build/test/bin/op*; do
	[[ -e build/musl/bin/${program##*/} ]] || ln -s "../../test/bin/${program##*/}" build/musl/bin
done
