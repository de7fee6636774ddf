#!/bin/sh
# Generates configure. A release tarball has it already.
set -eu
cd "$(dirname "$0")"
for tool in autoreconf:autoconf automake:automake libtoolize:libtool pkg-config:pkgconf; do
	if ! command -v "${tool%:*}" >/dev/null; then
		echo "autogen.sh: ${tool%:*} is missing; install ${tool#*:} (Debian and Fedora)" >&2
		exit 1
	fi
done
autoreconf --install
