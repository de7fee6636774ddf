#!/usr/bin/env bats
# The static kit of each target, with and without unwinding, under qemu-user.
# Variants: x86_64 i686 armhf arm64 s390x mipsel
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

is_native() {
	[[ $VARIANT == "$(uname -m)" ]]
}

setup_file() {
	select_target "$VARIANT"
	is_native || "$SOURCE_DIR/scripts/install-packages.sh" qemu-user
	export KIT SMALL_KIT
	KIT=$("$SOURCE_DIR/scripts/build-kit.sh" "$VARIANT")
	SMALL_KIT=$("$SOURCE_DIR/scripts/build-kit.sh" --no-unwinding "$VARIANT")
}

emulate() {
	if is_native; then "$@"; else "qemu-$QEMU_ARCH-static" "$@"; fi
}

@test "every program is static and stripped, and runs" {
	equal "$(cd "$KIT" && echo *)" 'oparchive opcontrol operf ophelp oprofiled'
	equal "$(cd "$SMALL_KIT" && echo *)" 'opcontrol operf ophelp oprofiled'
	for program in "$KIT"/* "$SMALL_KIT"/*; do
		headers=$(readelf --program-headers --section-headers --wide "$program")
		contains "$headers" LOAD
		for part in INTERP DYNAMIC .symtab .debug_; do lacks "$headers" $part; done
		contains "$(emulate "$program" --version)" '(oparchive) '
	done
}

@test "operf is under 2 MB, and without unwinding under 1.3 MB" {
	between "$(wc -c <"$KIT/operf")" 1 1999999
	between "$(wc -c <"$SMALL_KIT/operf")" 1 1299999
}

@test "without unwinding, operf says so when asked for it" {
	exits 1 emulate "$SMALL_KIT/operf" --call-graph=dwarf true
	contains "$stderr" 'has only fp'
}

@test "oparchive adds the same names, lines and code as the full one" {
	needs_perf_events
	compile thirds thirds.c
	operf -e cpu-clock:u -o run.opa ./thirds 0.2
	oparchive -o full.opa run.opa image:thirds lib-image:thirds
	emulate "$KIT/oparchive" -o kit.opa run.opa image:thirds lib-image:thirds
	rm thirds
	opreport -l -g -d kit.opa >report
	grep -E 'thirds.c:[0-9]+ .*heavy$' report
	opreport -l -g -d full.opa | diff - report
	diff <(opannotate -a -i heavy full.opa | grep -v opa) <(opannotate -a -i heavy kit.opa | grep -v opa)
}
