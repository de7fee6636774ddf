#!/usr/bin/env bash
# Fetches Debian packages of any architecture from the host's own sources, installing nothing.
# Usage: debian.sh ARCH depends PACKAGE
#            prints what PACKAGE depends on, which is how a kernel's current name is found
#        debian.sh ARCH unpack FOLDER PACKAGE... [-- PATTERN...]
#            unpacks those packages alone into FOLDER, or only their files that match
set -euo pipefail

arch=$1 action=$2
shift 2
state=$(cd "$(dirname "$0")/.." && pwd)/build/debian/$arch
mkdir -p "$state"/{lists/partial,archives/partial}
exec 9>"$state/lock"
flock 9

cat >"$state/apt.conf" <<EOF
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "$arch";
APT::Architectures "$arch";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Dir::State "$state";
Dir::State::status "/dev/null";
Dir::Cache "$state";
Dir::Cache::pkgcache "pkgcache.bin";
EOF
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

case $action in
depends) apt-cache "${apt[@]}" depends --important "$1" | awk '$1 == "Depends:" { print $2 }' ;;
unpack) unpack "$@" ;;
*) echo "debian.sh: '$action' is neither depends nor unpack" >&2 && exit 1 ;;
esac
