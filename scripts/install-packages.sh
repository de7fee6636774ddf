#!/usr/bin/env bash
# Installs whichever packages of the named groups in packages.txt are missing.
# Usage: install-packages.sh GROUP...
set -euo pipefail

if ! command -v apt-get >/dev/null; then
	echo "There is no apt here, so nothing is installed; configure names what is missing." >&2
	exit 0
fi

missing=()
while read -r group packages; do
	[[ " $* " == *" $group "* ]] || continue
	for package in $packages; do
		status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
		grep -qx installed <<<"$status" || missing+=("$package")
	done
done <"$(dirname "$0")/packages.txt"
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
	if ! command -v sudo >/dev/null; then
		echo "Install these as root, then try again: apt-get install ${missing[*]}" >&2
		exit 1
	fi
	as_root=(sudo)
fi
# Tests that run side by side may each find something missing, and apt's lists allow only one.
exec 9<"$0"
flock 9
echo "Installing ${missing[*]}" >&2
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
# One unreachable source need not stop the rest.
"${apt[@]}" update >&2 </dev/null || true
if ! "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null </dev/null; then
	echo "These are Debian 12's names. On another system, edit them in scripts/packages.txt." >&2
	exit 1
fi
