#!/usr/bin/env bats
# Configuring, installing and the quick start.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load help

setup_file() {
	make -s -C "$BUILD_DIR" install DESTDIR="$BATS_FILE_TMPDIR/stage" >/dev/null 2>&1
	export PREFIX=$BATS_FILE_TMPDIR/stage/usr/local
}

# page SECTION NAME: the installed page as text, and groff's warnings on standard error.
page() {
	LC_ALL=C.UTF-8 MANWIDTH=80 man --warnings=w --no-hyphenation -M "$PREFIX/share/man" "$@"
}

# The words of standard input on one line.
words() {
	tr -s '[:space:]' ' '
}

@test "configure names the Debian and Fedora packages of every missing library" {
	mkdir nothing
	run -1 env PKG_CONFIG_LIBDIR="$PWD/nothing" "$SOURCE_DIR/configure" --quiet
	grep -E 'apt-get install .*libzstd-dev.* libelf-dev' <<<"$output"
	grep -E 'dnf install .*libzstd-devel.* elfutils-libelf-devel' <<<"$output"
}

@test "a cross build from git says why it has no man pages" {
	[[ ! -f $SOURCE_DIR/man/operf.1 ]] || skip "this source has its pages ready"
	run -0 "$SOURCE_DIR/configure" --quiet --enable-collector-only cross_compiling=yes
	contains "$output" 'no man pages will be installed: they are made by running the programs'
}

@test "the installed programs do the main job" {
	needs_perf_events
	PATH=$PREFIX/bin:$PATH exits 0 "$SOURCE_DIR/tests/release/main-job.sh"
	contains "$output" "$PREFIX/bin/operf"
	[[ -f $PREFIX/share/oparchive/archive.proto && -f $PREFIX/share/doc/oparchive/docs/installing.md ]]
}

@test "the example builds against the installed library, shared and static" {
	[[ -z ${SANITIZED:-} ]] || skip "a sanitized library needs a sanitized program"
	printf '%s\n' 'main;a 3' 'main;b 4' | opimport -o run.opa -
	for static in '' --static; do
		read -ra flags < <(PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig \
			pkg-config $static --define-variable=prefix="$PREFIX" --cflags --libs oparchive)
		gcc $static -std=c99 -Wall -Werror -o "total$static" "$SOURCE_DIR/examples/total.c" "${flags[@]}"
	done
	contains "$(readelf --dynamic total)" '[liboparchive.so.1]'
	equal "$(LD_LIBRARY_PATH=$PREFIX/lib ./total <run.opa)" '7 samples in 2 stacks'
	equal "$(./total--static <run.opa)" '7 samples in 2 stacks'
}

@test "the installed operf finds the JVM agent, and a JIT links against the installed libopagent" {
	needs_perf_events
	[[ -f $BUILD_DIR/collect/agent/libjvmti_oprofile.la ]] || skip "the JVM agent was not built"
	exits 0 "$PREFIX/bin/operf" --java -o run.opa printenv JAVA_TOOL_OPTIONS
	contains "$output" "-agentpath:$PREFIX/lib/oprofile/libjvmti_oprofile.so="
	compile jit jit.c -DWITH_AGENT -I"$PREFIX/include" -L"$PREFIX/lib/oprofile" -lopagent
	contains "$(readelf --dynamic jit)" '[libopagent.so.1]'

	mkdir bin && cp "$PREFIX/bin/operf" bin
	exits 1 bin/operf --java -o run.opa true
	contains "$stderr" 'built if configure finds a JDK'
}

@test "each installed header compiles alone as C and C++, whose calls find C's names" {
	strict=(-Wall -Wextra -Wpedantic -Wconversion -Werror -I"$PREFIX/include")
	for header in "$PREFIX"/include/*; do
		gcc -std=c99 "${strict[@]}" -fsyntax-only -xc "$header"
		g++ -std=c++11 "${strict[@]}" -fsyntax-only -xc++ "$header"
	done
	echo '#include <oparchive.h>
		int main() { opa_profile *it; opa_error_destroy(opa_profile_create(&it)); }' |
		g++ "${strict[@]}" -c -xc++ -o user.o -
	equal "$(nm --undefined-only -j user.o | grep opa_ | xargs)" 'opa_error_destroy opa_profile_create'
}

@test "every program has --help with examples, and --version; all give one version" {
	version=$(PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig pkg-config --modversion oparchive)
	for program in $(programs); do
		exits 0 "$program" --help
		contains "$output" $'Examples:\n  '"$program"
		equal "$(options_of "$program" | grep -o '^-.,' | sort | uniq -d | grep -v -- -o)" ''
		exits 0 "$program" --version
		equal "$output" "$program (oparchive) $version"
	done
	grep -q "^oparchive ($version) " "$SOURCE_DIR/debian/changelog"
	grep -qFx "PACKAGE_VERSION=\"$version\"" "$SOURCE_DIR/kmod/dkms.conf"
}

@test "-? asks for help, also where -h means something else" {
	HOME=$PWD exits 0 opcontrol --session-dir=session '-?'
	equal "$output" "$(opcontrol --help)"
}

@test "every program has a man page, without warnings, that holds all of its --help" {
	for program in $(programs); do
		exits 0 page 1 "$program"
		equal "$stderr" ''
		equal "$(grep -xE 'NAME|SYNOPSIS|DESCRIPTION|OPTIONS|EXIT STATUS|ENVIRONMENT|EXAMPLES|SEE ALSO' <<<"$output" | xargs)" \
			'NAME SYNOPSIS DESCRIPTION OPTIONS EXIT STATUS ENVIRONMENT EXAMPLES SEE ALSO'
		text=$(words <<<"$output")
		while read -r line; do
			[[ $text == *"$line"* ]] || fail "$program's page lacks: $line"
		done < <("$program" --help | grep '^  ' | tr -s ' ')
		contains "$(lexgrog "$PREFIX/share/man/man1/$program.1")" "\"$program - "
		[[ -s $PREFIX/share/bash-completion/completions/$program ]]
	done
}

@test "the format and the library have man pages, without warnings" {
	exits 0 page 5 oparchive
	equal "$stderr" ''
	while read -r _ heading; do
		contains "${output^^}" "${heading^^}"
	done < <(grep '^##' "$SOURCE_DIR/spec/format.md" | tr -d '`')
	contains "$output" '5b 2a 4d 18'

	exits 0 page 3 liboparchive
	equal "$stderr" ''
	while IFS=@ read -r function _; do
		contains "$output" "$function("
	done <"$BATS_TEST_DIRNAME/pins/symbols.txt"
}

@test "make uninstall removes all that was installed" {
	cp -a "$BATS_FILE_TMPDIR/stage" stage
	make -s -C "$BUILD_DIR" uninstall DESTDIR="$PWD/stage" >/dev/null
	equal "$(find stage ! -type d)" ''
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
