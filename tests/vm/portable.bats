#!/usr/bin/env bats
# The format's unit tests under qemu-user, on a big-endian and on a 32-bit processor.
# Variants: s390x armhf

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	select_target "$VARIANT"
	"$SOURCE_DIR/scripts/install-packages.sh" qemu-user
	export OBJECTS CMOCKA=$SOURCE_DIR/build/vm/$DEBIAN_ARCH/cmocka/usr
	OBJECTS=$(dirname "$("$SOURCE_DIR/scripts/build-kit.sh" "$VARIANT")")
	debian unpack "${CMOCKA%/usr}" libcmocka-dev libcmocka0
	cross_compile -c "$SOURCE_DIR"/tests/support/{archives,dump,generate,merging}.c
}

cross_compile() {
	"$TRIPLET-gcc" -O1 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I"$SOURCE_DIR" -iquote "$SOURCE_DIR/common" \
		-I"$OBJECTS" -isystem "$OBJECTS/../libraries/usr/include" -isystem "$OBJECTS/../zstd" \
		-isystem "$CMOCKA/include" "$@"
}

# run_there FILE: links a test with the kit's own objects, and runs it.
run_there() {
	cross_compile -no-pie -pthread -o program "$SOURCE_DIR/tests/$1" ./*.o -Wl,--start-group \
		"$OBJECTS"/{collect,common,import,input,merge,symbols,track,format/.libs,../zstd}/*.a \
		"$OBJECTS/../libraries/usr/lib/$TRIPLET"/lib{archive,bz2,dw,elf,iberty,lz4,lzma,protobuf-c,z}.a \
		-Wl,--end-group -L"$CMOCKA/lib/$TRIPLET" -lcmocka -lm &&
		"qemu-$QEMU_ARCH-static" -L "/usr/$TRIPLET" \
			-E LD_LIBRARY_PATH="/usr/$TRIPLET/lib:$CMOCKA/lib/$TRIPLET" ./program
}

@test "the unit tests pass" {
	for name in common damage merge profile roundtrip tracker; do
		run -0 run_there unit/${name}_test.c
		contains "$output" PASSED
	done
}

@test "the same models give the same inflated bytes as here" {
	run_there tools/write_models.c >there.opa
	"$BUILD_DIR/tests/tools/write_models" >here.opa
	zstd -qd -o here here.opa
	(($(wc -c <here) > 100000))
	zstd -dc there.opa | cmp - here
}
