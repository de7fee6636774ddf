#!/usr/bin/env bats
# Cross-building with plain configure, as with a board's own toolchain.

load helpers

@test "the collector alone builds and installs with four small libraries, and no libdw" {
	select_target armhf
	"$SOURCE_DIR/scripts/install-packages.sh" qemu-user
	sysroot=$SOURCE_DIR/build/vm/armhf/sysroot
	debian unpack "$sysroot" libelf-dev libprotobuf-c-dev libxxhash-dev libzstd-dev zlib1g-dev
	ln -s "$sysroot" sysroot
	mkdir source
	tar -c -C "$SOURCE_DIR" --exclude={./.git,./build,./tests/data} . | tar -x -C source
	cd source
	[[ ! -f Makefile ]] || make -s distclean

	run -0 env PKG_CONFIG_SYSROOT_DIR=../sysroot PKG_CONFIG_LIBDIR="../sysroot/usr/lib/$TRIPLET/pkgconfig" \
		./configure --quiet --host="$TRIPLET" --enable-collector-only --enable-static-programs \
		CFLAGS=-O0 CPPFLAGS=-I../sysroot/usr/include LDFLAGS="-L../sysroot/usr/lib/$TRIPLET"
	contains "$output" 'without libdw-dev'
	make -s -j2 install DESTDIR="$PWD/stage" >/dev/null
	equal "$(cd stage/usr/local/bin && echo *)" 'opcontrol operf ophelp oprofiled'
	contains "$("qemu-$QEMU_ARCH-static" stage/usr/local/bin/ophelp)" cpu-clock

	# The scripts still work in a folder that was built in, and take none of its objects.
	CFLAGS=-O0 scripts/build.sh build/native common/libprogram.a --enable-collector-only
	equal "$(readelf -h build/native/common/libprogram.a | grep Machine | sort -u)" "$(readelf -h /bin/sh | grep Machine)"
}
