#!/usr/bin/env bats
# The rules of docs/architecture.md.

load helpers

# Everything that a folder may include besides itself, the nearest folder first.
may_use() {
	local format='common spec format' elf track
	elf="$format symbols/elf"
	track="$elf collect/track"
	case $1 in
	common/*) echo common ;;
	format/*) echo "$format" ;;
	symbols/elf/*) echo "$elf" ;;
	symbols/files/*) echo "$elf symbols/files" ;;
	symbols/debug/*) echo "$elf symbols/files symbols/debug" ;;
	collect/track/*) echo "$track" ;;
	collect/*) echo "$track collect kmod" ;;
	import/*) echo "$track symbols/files import" ;;
	merge/*) echo "$track symbols/files import merge" ;;
	convert/*) echo "$track symbols/files import merge symbols/debug convert" ;;
	esac
}

@test "a folder includes only what it may use" {
	cd "$SOURCE_DIR"
	checked=0
	while IFS='"' read -r file header _; do
		allowed=" $(may_use "$file") "
		[[ $allowed == *" ${header%/*} "* || $allowed == *" ${header%%/*} "* ||
			$allowed == *" $(cut -d/ -f1,2 <<<"$header") "* ]] || fail "$file $header"
		checked=$((checked + 1))
	done < <(grep -rE --include='*.[ch]' '^#include ".*/' common format symbols collect import merge convert)
	((checked > 100))
}

@test "the collector and the library link neither binutils' libraries nor libxml2" {
	for file in bin/operf format/.libs/liboparchive.so; do
		needed=$(readelf --dynamic --symbols --wide "$BUILD_DIR/$file")
		contains "$needed" libzstd
		for word in libbfd libopcodes libxml2 bfd_init cplus_demangle; do
			lacks "$needed" $word
		done
	done
}

@test "the library never prints or exits" {
	library=$BUILD_DIR/format/.libs/liboparchive.so
	equal "$(nm -D --undefined-only "$library" | grep -cE ' (exit|stderr|stdout|puts|printf)(@|$)')" 0
}
