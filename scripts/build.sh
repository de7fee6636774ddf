#!/usr/bin/env bash
# Builds the project in a folder of its own, configuring it if need be.
# Usage: build.sh FOLDER TARGET [CONFIGURE-OPTION...]
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
folder=$1 target=$2
shift 2

# make cannot cope with spaces in the path to the source, which a relative one often avoids.
mkdir -p "$folder"
cd "$folder"
source=$(realpath --relative-to=. "$source")
if [[ ! -x $source/configure ]] && ! "$source/autogen.sh" >autogen.log 2>&1; then
	cat autogen.log >&2
	exit 1
fi
# The list of packages stands in for what is installed, on which configure's findings depend.
wanted="$target $* $(grep -E '^(build|test) ' "$source/scripts/packages.txt" | cksum)"
if [[ ! -f Makefile || $(cat configured-for 2>/dev/null) != "$wanted" ]]; then
	"$source/configure" --quiet "$@"
	echo "$wanted" >configured-for
fi
# Alone, since config.status may close the descriptors through which make's jobs take turns.
make --silent Makefile >/dev/null
make --silent --jobs="$(nproc)" "$target" >/dev/null
