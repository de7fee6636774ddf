#!/usr/bin/env bash
# Checks that the last commit can be released. The last two checks need root and a Debian mirror.
# Usage: tests/release/run.sh [source] [previous] [packages] [readme]    by default, all
set -euo pipefail

SOURCE_DIR=$(cd "$(dirname "$0")/../.." && pwd)
SHARED_DIR=${SHARED_DIR:-$SOURCE_DIR/../shared}
WORK=$SOURCE_DIR/build/release
RELEASE_1_0=ab0137e
# shellcheck source=root.bash
source "$SOURCE_DIR/tests/release/root.bash"

# install_and_delete FOLDER [OPTION...]: only what was installed is left to run the main job.
install_and_delete() {
	local prefix=$1.prefix
	(cd "$1" && ./configure --quiet --prefix="$prefix" "${@:2}" &&
		make --silent --jobs="$(nproc)" install)
	rm -rf "$1"
	PATH=$prefix/bin:$PATH "$SOURCE_DIR/tests/release/main-job.sh" | grep -F "$prefix/bin/operf"
	for program in "$prefix"/bin/*; do
		MANPATH=$prefix/share/man man --where "${program##*/}"
	done
}

check_source() {
	"$SOURCE_DIR/scripts/install-packages.sh" build test
	local folder=$WORK/source
	[[ ! -d $folder ]] || { chmod -R u+w "$folder" && rm -r "$folder"; }
	mkdir "$folder"
	cd "$folder"

	git clone --quiet "$SOURCE_DIR" clone
	(cd clone && ./autogen.sh && ./configure --quiet --prefix="$folder/clone.prefix" &&
		make --silent --jobs="$(nproc)" && make --silent --jobs="$(nproc)" distcheck)
	mv clone/oparchive-*.tar.gz "$WORK"
	mkdir tarball
	tar -x --strip-components=1 -C tarball -f "$WORK/$(clone/bin/operf --version | awk '{ print "oparchive-" $NF }').tar.gz"
	git -C clone ls-files -- . ':!.ci' ':!*.gitignore' | (cd tarball && xargs -d '\n' ls -d >/dev/null)
	git -C clone status --short | (! grep .)

	install_and_delete "$folder/clone"
	# As a cross build would, this one takes the tarball's own man pages.
	install_and_delete "$folder/tarball" ac_cv_path_PYTHON=
	cd "$WORK"
	rm -r "$folder"
}

# functions_by FOLDER ARCHIVE: the example's functions, as the opreport in that folder counts them.
functions_by() {
	"$1/opreport" -l -n "$2" 2>/dev/null | awk '/ (heavy|medium|light)$/ { print $1, $NF }' | grep .
}

check_previous() {
	local old=$WORK/previous archive
	rm -rf "$old"
	mkdir "$old"
	git -C "$SOURCE_DIR" archive "$RELEASE_1_0" | tar -x -C "$old"
	"$old/scripts/install-packages.sh" build
	"$old/scripts/build.sh" "$old/build" all --disable-man-pages
	"$SOURCE_DIR/scripts/build.sh" "$SOURCE_DIR/build/test" test-programs --enable-werror
	for archive in "$SOURCE_DIR"/tests/data/v1/release-1.1/*.opa; do
		"$old/build/bin/opinfo" --verify "$archive" >/dev/null
		"$old/build/bin/opmerge" -o "$old/merged.opa" "$archive"
		functions_by "$SOURCE_DIR/build/test/bin" "$archive" >"$old/expected"
		for file in "$archive" "$old/merged.opa"; do
			functions_by "$old/build/bin" "$file" | diff "$old/expected" -
		done
	done
	rm -r "$old"
}

check_packages() {
	new_root building
	in_root tests/release/build-packages.sh
	rm -rf "$WORK/packages"
	mkdir "$WORK/packages"
	mv "$ROOT"/work/*.deb "$WORK/packages"
	delete_root

	new_root installing
	cp "$WORK"/packages/*.deb "$ROOT/work"
	in_root tests/release/try-packages.sh
	delete_root
}

check_readme() {
	new_root readme
	in_root ./quickstart.sh
	in_root tests/run.sh
	delete_root
}

(($#)) || set -- source previous packages readme
for check; do
	if ! declare -F "check_$check" >/dev/null; then
		echo "Usage: $0 [source] [previous] [packages] [readme]" >&2
		exit 1
	elif [[ $check == packages || $check == readme ]] && ((EUID != 0)); then
		echo "The check '$check' makes a root with debootstrap, so run it as root." >&2
		exit 1
	fi
done
"$SOURCE_DIR/scripts/install-packages.sh" release
mkdir -p "$WORK"
for check; do
	echo "== $check"
	"check_$check"
	echo "== $check: passed"
done
