#!/usr/bin/env bash
# Installs a package of conda-forge in FOLDER alone, unless it is there. Tests and benchmarks use it.
# Usage: install-peer.sh FOLDER PACKAGE
set -euo pipefail

mkdir -p "$(dirname "$1")"
exec 9>"$1.lock"
flock 9
[[ ! -e $1/installed ]] || exit 0
rm -rf "$1"
micromamba create --quiet --yes --prefix "$(realpath "$1")" --channel conda-forge "$2" >&2
touch "$1/installed"
