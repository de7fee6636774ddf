#!/usr/bin/env bats
# Configuring, installing and the quick start.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

@test "configure names the Debian and Fedora packages of every missing library" {
	mkdir nothing
	run -1 env PKG_CONFIG_LIBDIR="$PWD/nothing" "$SOURCE_DIR/configure" --quiet
	grep -E 'apt-get install .*libzstd-dev.* libelf-dev' <<<"$output"
	grep -E 'dnf install .*libzstd-devel.* elfutils-libelf-devel' <<<"$output"
}

@test "the installed programs work, and the example builds against the installed library" {
	needs_perf_events
	[[ -z ${SANITIZED:-} ]] || skip "a sanitized library needs a sanitized program"
	make -s -C "$BUILD_DIR" install DESTDIR="$PWD/stage" >/dev/null 2>&1
	prefix=$PWD/stage/usr/local
	compile thirds thirds.c
	"$prefix/bin/operf" -o run.opa ./thirds 0.2
	contains "$("$prefix/bin/opreport" -l run.opa)" heavy
	[[ -f $prefix/share/oparchive/archive.proto ]]

	read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --define-variable=prefix="$prefix" --cflags --libs oparchive)
	gcc -std=c99 -Wall -Werror -o total "$SOURCE_DIR/examples/total.c" "${flags[@]}"
	contains "$(LD_LIBRARY_PATH=$prefix/lib ./total <run.opa)" "$(info run.opa .samples) samples"
}

@test "every program has --help with examples, and --version" {
	for program in "$BUILD_DIR"/bin/*; do
		exits 0 "$program" --help
		contains "$output" Examples:
		exits 0 "$program" --version
		contains "$output" '(oparchive) '
	done
}

@test "quickstart.sh profiles its example, and says where the results are" {
	needs_perf_events
	RESULTS_DIR="$PWD/my results" exits 0 "$SOURCE_DIR/quickstart.sh"
	grep -E '^[0-9]+ .* heavy$' <<<"$output"
	for file in run.opa run.pb.gz callgrind.out.run; do
		contains "$output" "my\\ results/$file"
		[[ -s "my results/$file" ]]
	done
}

@test "quickstart.sh profiles a command where it was typed, even one that fails" {
	needs_perf_events
	compile mine recursion.c
	RESULTS_DIR=$PWD/results exits 0 "$SOURCE_DIR/quickstart.sh" sh -c './mine; exit 2'
	contains "$output" descend
}
