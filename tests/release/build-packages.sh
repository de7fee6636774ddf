#!/usr/bin/env bash
# Builds the Debian packages with only what debian/control asks for. run.sh runs it in a new root.
set -euo pipefail

apt-get -qq update
apt-get -qq --no-install-recommends build-dep . >/dev/null
dpkg-buildpackage --no-sign
apt-get -qq --no-install-recommends install lintian >/dev/null
lintian --allow-root --fail-on error,warning ../*.changes
