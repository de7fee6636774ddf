# Profiles with samples at chosen addresses of real files, and no names yet. Load helpers first.

PATH=$BUILD_DIR/tests/tools:$SOURCE_DIR/tests/tools:$PATH

# cross_compile CPU OUTPUT SOURCE [FLAG...]: for any of clang's targets, with no C library.
cross_compile() {
	local abi=
	[[ $1 != *v7 ]] || abi=eabi
	[[ $1 != thumb* ]] || set -- "$@" -mthumb
	clang --target="$1-linux-gnu$abi" -O1 -g -nostdlib -static -fuse-ld=lld -Wl,--build-id,-e,main \
		-o "$2" "$3" "${@:4}"
}

# address_of FILE SYMBOL [DISTANCE], in hexadecimal.
address_of() {
	local start
	start=$(llvm-nm "$1" | awk -v name="$2" '$3 == name { print $1; exit }')
	[[ $start ]] || fail "$1 has no $2" || return
	printf '%x\n' $((0x$start + ${3:-0}))
}

# addresses_in FILE FUNCTION...: every address of each.
addresses_in() {
	local start size name at
	llvm-nm -S "$1" | while read -r start size _ name; do
		[[ " ${*:2} " == *" $name "* ]] || continue
		for ((at = 0; at < 0x$size; at++)); do
			printf '%x\n' $((0x$start + at))
		done
	done
}

# sample_functions FILE [KIND [PATH]]: an archive, for a build of inlined.c.
sample_functions() {
	addresses_in "$1" main outer hidden | sample_at "${2:-file}" "$1" "${@:3}"
}

# split_debug FILE DEBUG-FILE: moves the symbols and DWARF out.
split_debug() {
	mkdir -p "$(dirname "$2")"
	llvm-objcopy --only-keep-debug "$1" "$2"
	llvm-strip "$1"
}

# build_id_path FILE: where its debug file is looked for.
build_id_path() {
	readelf -n "$1" 2>/dev/null |
		awk '/Build ID/ { print "usr/lib/debug/.build-id/" substr($3, 1, 2) "/" substr($3, 3) ".debug" }' | sort -u
}

# functions_of FILE [OPTION...]: the names in opreport -l, sorted, on one line.
functions_of() {
	opreport -l -n "$@" 2>/dev/null | awk '{ print $NF }' | sort | paste -sd ' '
}

# has_inline_chain FILE [OPTION...], for a build of inlined.c.
has_inline_chain() {
	contains "$(folded "$@")" 'outer;middle;innermost '
}

# compare_with_llvm FILE ELF [OPTION...]: see compare_lines.py.
compare_with_llvm() {
	opconvert -o lines.pb.gz "$1" "${@:3}" 2>/dev/null
	pprof -raw -symbolize=none lines.pb.gz | compare_lines.py "$2"
}

# agrees_with_llvm FILE ELF [OPTION...]: on every frame of every address, and most have lines.
agrees_with_llvm() {
	local with_line whole
	read -r _ with_line _ whole < <(compare_with_llvm "$@")
	between "$with_line" 70 100 && equal "$whole" 100.000
}
