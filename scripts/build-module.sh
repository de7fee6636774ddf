#!/usr/bin/env bash
# Builds FOLDER/oparchive.ko with every warning as an error, and leaves kmod/ clean.
# Usage: build-module.sh KERNEL-FOLDER FOLDER [MAKE-OPTION...]
set -euo pipefail

kernel=$1 folder=$2
shift 2
mkdir -p "$folder"
cp --preserve=timestamps "$(dirname "$0")"/../kmod/{*.[ch],Kbuild,Makefile} "$folder"
env -u MAKEFLAGS make --silent --jobs="$(nproc)" -C "$folder" KDIR="$kernel" W=1 KCFLAGS=-Werror \
	CONFIG_DEBUG_INFO_BTF_MODULES= "$@"
