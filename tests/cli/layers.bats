#!/usr/bin/env bats
# The rules of docs/architecture.md.

load helpers

# The folders whose headers a folder may include, its own among them.
may_use() {
	local format='common spec format'
	local elf="$format symbols/elf"
	local track="$elf symbols/name track"
	local import="$track symbols/find import"
	case $1 in
	common/*) echo common ;;
	format/*) echo "$format" ;;
	symbols/elf/*) echo "$elf" ;;
	symbols/find/*) echo "$elf symbols/find" ;;
	symbols/name/*) echo "$elf symbols/name" ;;
	symbols/debug/*) echo "$elf symbols/find symbols/name symbols/debug" ;;
	track/*) echo "$track" ;;
	collect/*) echo "$track collect kmod" ;;
	import/*) echo "$import" ;;
	input/*) echo "$import input" ;;
	merge/*) echo "$format input merge" ;;
	convert/*) echo "$elf symbols/find symbols/name symbols/debug input convert" ;;
	esac
}

@test "a folder includes only what it may use" {
	cd "$SOURCE_DIR"
	checked=0
	while IFS='"' read -r file header _; do
		allowed=" $(may_use "$file") "
		[[ $allowed == *" ${header%/*} "* || $allowed == *" ${header%%/*} "* ]] || fail "$file $header"
		checked=$((checked + 1))
	done < <(grep -rE --include='*.[ch]' '^#include ".*/' common format symbols track collect import input merge convert)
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
