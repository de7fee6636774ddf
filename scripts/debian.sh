#!/usr/bin/env bash
# Fetches Debian packages of any architecture from the host's own sources, installing nothing.
# Usage: debian.sh ARCH depends PACKAGE
#            prints what PACKAGE depends on, which is how a kernel's current name is found
#        debian.sh ARCH unpack FOLDER PACKAGE... [-- PATTERN...]
#            unpacks those packages alone into FOLDER, or only their files that match
#        debian.sh source unpack FOLDER PACKAGE
#            unpacks a source package, with Debian's patches
#        debian.sh ARCH root FOLDER PACKAGE...
#            unpacks those packages with all that they depend on
#        debian.sh ARCH list PATTERN
#            prints the names of the packages that match
# With SUITES set, such as to "stable stable-backports", packages come from those instead.
set -euo pipefail

arch=$1 action=$2
shift 2
state=$(cd "$(dirname "$0")/.." && pwd)/build/debian/$arch${SUITES:+-${SUITES// /-}}
mkdir -p "$state"/{lists/partial,archives/partial}
exec 9>"$state/lock"
flock 9

cat >"$state/apt.conf" <<EOF
#clear APT::Update;
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Dir::State "$state";
Dir::State::status "/dev/null";
Dir::Cache "$state";
Dir::Cache::pkgcache "pkgcache.bin";
EOF
if [[ $arch == source ]]; then
	mkdir -p "$state/parts"
	declare list parts
	eval "$(apt-config shell list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"
	for file in "$list" "$parts"/*.{list,sources}; do
		[[ ! -f $file ]] || sed -E '/^deb-src /d; s/^deb /deb-src /; s/^Types:.*/Types: deb-src/' \
			"$file" >"$state/parts/${file##*/}"
	done
	echo "Dir::Etc { SourceList \"/dev/null\"; SourceParts \"$state/parts\"; };"
else
	printf '%s\n' '#clear APT::Architectures;' "APT { Architecture \"$arch\"; Architectures \"$arch\"; };"
fi >>"$state/apt.conf"
if [[ -n ${SUITES:-} ]]; then
	# shellcheck disable=SC2016 # apt expands these.
	mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
		awk '$1 ~ /\/debian\/$/ && $2 !~ /-/ && !found++ { print $1 }')
	for suite in $SUITES; do echo "deb $mirror $suite main"; done >"$state/sources.list"
	echo "Dir::Etc { SourceList \"$state/sources.list\"; SourceParts \"/dev/null\"; };" >>"$state/apt.conf"
fi
apt=(--config-file="$state/apt.conf" -qq)

# Mirrors drop a package once it is superseded, so old lists are of no use.
if [[ -z $(find "$state" -maxdepth 1 -name updated -mtime 0) ]]; then
	# One unreachable source need not stop the rest.
	if apt-get "${apt[@]}" --error-on=any update >&2 </dev/null; then touch "$state/updated"; fi
fi

unpack() {
	local folder=$1 packages=() names file
	shift
	while (($#)) && [[ $1 != -- ]]; do
		packages+=("$1")
		shift
	done
	(($# == 0)) || shift
	# Asked in a folder without them, apt names every file.
	names=$(cd "$state/lists" && apt-get "${apt[@]}" download --print-uris "${packages[@]}" | cut -d' ' -f2)
	[[ $(cat "$folder/.unpacked" 2>/dev/null) != "$names $*" ]] || return 0

	echo "Unpacking ${packages[*]} for $arch" >&2
	(cd "$state/archives" && apt-get "${apt[@]}" download "${packages[@]}" >&2 </dev/null)
	[[ ! -f $folder/.unpacked ]] || rm -r "$folder"
	mkdir -p "$folder"
	for file in $names; do
		dpkg-deb --fsys-tarfile "$state/archives/$file" | tar -x -C "$folder" --wildcards "$@"
	done
	echo "$names $*" >"$folder/.unpacked"
}

unpack_with_dependencies() {
	local packages
	mapfile -t packages < <(apt-get "${apt[@]}" install --simulate --no-install-recommends "${@:2}" |
		awk '$1 == "Inst" { sub(/^\(/, "", $3); print $2 "=" $3 }' | sort)
	((${#packages[@]})) && unpack "$1" "${packages[@]}"
}

# Takes the newest version that the mirror has: some lack the sources of security updates.
unpack_source() {
	local folder versions version
	folder=$(realpath -m "$1")
	versions=$(apt-cache "${apt[@]}" madison "$2" | awk '{ print $3 }' | sort -rV)
	[[ ! -f $folder/.unpacked || $(<"$folder/.unpacked") != "$versions" ]] || return 0

	echo "Unpacking the source of $2" >&2
	[[ ! -f $folder/.unpacked ]] || rm -r "$folder"
	mkdir -p "$(dirname "$folder")"
	cd "$state/archives"
	for version in $versions; do
		apt-get "${apt[@]}" source --download-only "$2=$version" &>log </dev/null || continue
		dpkg-source --no-check --no-copy --extract "$2_${version#*:}.dsc" "$folder" &>log || break
		echo "$versions" >"$folder/.unpacked"
		return
	done
	echo "Cannot get the source of $2 through apt. $(cat log 2>/dev/null)" >&2
	return 1
}

case $arch:$action in
source:unpack) unpack_source "$@" ;;
*:depends) apt-cache "${apt[@]}" depends --important "$1" | awk '$1 == "Depends:" { print $2 }' ;;
*:unpack) unpack "$@" ;;
*:root) unpack_with_dependencies "$@" ;;
*:list) apt-cache "${apt[@]}" search --names-only "$1" | cut -d' ' -f1 | sort -V ;;
*) echo "debian.sh: '$action' is not depends, unpack, root or list" >&2 && exit 1 ;;
esac
