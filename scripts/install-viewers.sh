#!/usr/bin/env bash
# Installs the viewers that timelines are tested with, and the Node 24 that they need, in FOLDER alone.
# Usage: install-viewers.sh FOLDER
set -euo pipefail

mkdir -p "$1"
folder=$(realpath "$1")
packages=(@firefox-devtools/profiler-cli@0.10.0 speedscope@1.25.0 playwright-core@1.48.2)

exec 9<"$folder"
flock 9
[[ $(cat "$folder/installed" 2>/dev/null) != "${packages[*]}" ]] || exit 0

PATH=$folder/node/bin:$PATH
version=$(node -p 'parseInt(process.versions.node)' 2>/dev/null) || version=0
if ((version < 24)); then
	"$(dirname "$0")/install-peer.sh" "$folder/node" nodejs=24
fi
npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$folder" "${packages[@]}" >&2
echo "${packages[*]}" >"$folder/installed"
