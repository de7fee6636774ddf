#!/usr/bin/env bash
# Builds the project in a folder of its own, configuring it if need be.
# Usage: build.sh FOLDER TARGET [CONFIGURE-OPTION...]
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
folder=$1 target=$2
shift 2

# A source folder that has had ./configure run in it can serve no other, so its sources are copied.
if [[ -f $source/config.status ]]; then
	mkdir -p "$folder/source"
	tar -c -C "$source" --exclude={./.git,./build,./bin,./libtool,./Makefile,./config.h,./config.log} \
		--exclude={./config.status,stamp-h1,.deps,.libs,.dirstamp,'*.'{a,o,la,lo,inc,pc,service,'pb-c.?'}} . |
		tar -x -C "$folder/source"
	source=$(cd "$folder/source" && pwd)
fi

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
[[ $source != source ]] || wanted+=' from a copy'
if [[ ! -f Makefile || $(cat configured-for 2>/dev/null) != "$wanted" ]]; then
	"$source/configure" --quiet "$@"
	echo "$wanted" >configured-for
fi
# Alone, since config.status may close the descriptors through which make's jobs take turns.
make --silent Makefile >/dev/null
make --silent --jobs="$(nproc)" "$target" >/dev/null
