#!/usr/bin/env bash
# Runs every linter on the named files, or on all of them. Usage: lint.sh [FILE...]
set -euo pipefail

cd "$(dirname "$0")/.."
scripts/install-packages.sh build test lint
# clang-tidy needs the generated headers.
scripts/build.sh build/test test-programs --enable-werror

formatted_files=() c_sources=() shell_files=() python_files=() typed_files=() kernel_files=()
page_files=()
(($#)) || mapfile -t all < <(git ls-files --cached --others --exclude-standard)
for file in "${@:-${all[@]}}"; do
	[[ -f $file ]] || continue
	case $file:$(head -c 64 "$file" | tr -d '\0' | head -n 1) in
	tests/data/*) ;;
	kmod/*.[ch]:*) formatted_files+=("$file") kernel_files+=("$file") ;;
	*.c:*) formatted_files+=("$file") c_sources+=("$file") ;;
	convert/export/page/*.[jt]s:*) formatted_files+=("$file") page_files+=("$file") ;;
	*.h:* | *.cpp:* | tests/programs/*.js:*) formatted_files+=("$file") ;;
	*.bats:* | *.bash:* | *:'#!'*sh) shell_files+=("$file") ;;
	*.py:* | *:'#!'*python3)
		python_files+=("$file")
		[[ $file == tests/* ]] || typed_files+=("$file")
		;;
	esac
done

failed=0
check() {
	local -n files=$1
	shift
	((${#files[@]})) || return 0
	echo "lint: $* (${#files[@]} files)"
	"$@" "${files[@]}" || failed=1
}

# shellcheck disable=SC2317 # check calls it.
tidy() {
	local flags
	read -ra flags < <(make --silent -C build/test print-cppflags)
	printf '%s\0' "$@" | xargs -0 -P "$(nproc)" -I{} \
		clang-tidy --quiet {} -- -std=gnu11 -I. -Iformat -Ibuild/test -iquote common "${flags[@]}" 2>&1 |
		{ grep -v 'warnings\? generated\.$' || true; }
}

# The module is checked whole, with the kernel's own flags: by the compiler, and by sparse.
# shellcheck disable=SC2317 # check calls it.
sparse() {
	local arch headers
	arch=$(dpkg --print-architecture)
	headers=$(scripts/debian.sh "$arch" depends "linux-headers-$arch")
	headers=$(scripts/kernel-headers.sh "$arch" "${headers#linux-headers-}")
	scripts/build-module.sh "$headers" build/module C=2 CF=-Wsparse-error
}

# The page's scripts share one scope, so they are checked together.
# shellcheck disable=SC2317 # check calls it.
page_scripts() {
	local page=convert/export/page
	# Only Debian's own build of Node knows where Debian's modules are.
	tsc --project "$page" &&
		cat "$page"/*.js |
		NODE_PATH=/usr/share/nodejs eslint --config "$page/eslint.json" --format unix --stdin
}

check formatted_files clang-format --dry-run --Werror
check shell_files shellcheck --external-sources --source-path=SCRIPTDIR
check python_files flake8 --max-line-length=100
check typed_files mypy --strict --scripts-are-modules --cache-dir=build/mypy
check page_files page_scripts
check kernel_files sparse
check c_sources tidy
exit "$failed"
