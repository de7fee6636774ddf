#!/usr/bin/env bash
# Installs the packages in the folder above one by one, and uses each. run.sh runs it in a new root.
set -euo pipefail
trap 'echo "try-packages.sh: failed at line $LINENO: $BASH_COMMAND" >&2' ERR

add() {
	apt-get -qq --no-install-recommends install "$@" >/dev/null
}

installed() {
	dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort
}

# Debian 12 has no oprofile package, so one with the same name and paths takes its place.
add_oprofile() {
	mkdir -p /tmp/oprofile/{DEBIAN,usr/bin}
	touch /tmp/oprofile/usr/bin/{operf,opreport}
	printf '%s\n' 'Package: oprofile' 'Version: 1.4.0' 'Architecture: all' 'Maintainer: none' \
		'Description: the same paths as OProfile' >/tmp/oprofile/DEBIAN/control
	dpkg-deb --build /tmp/oprofile >/dev/null
	add /tmp/oprofile.deb
}

try_collector() {
	add_oprofile
	installed >/tmp/before
	add ../oparchive-collector_*.deb
	installed | comm -13 /tmp/before - >/tmp/added
	echo "With the collector came: $(xargs </tmp/added)"
	[[ $(grep -cE 'binutils|python|xml' /tmp/added) == 0 && $(installed | grep -cx oprofile) == 0 ]]
	[[ -f /lib/systemd/system/oprofiled.service && -z $(find /etc/systemd -name oprofiled.service) ]]
	operf -o /tmp/run.opa bash -c 'for ((i = 0; i < 300000; i++)); do :; done'
	# This fails unless operf finds the agent.
	operf --java -o /tmp/java.opa true
}

try_tools() {
	add ../oparchive_*.deb
	tests/release/main-job.sh
	for program in $(dpkg --listfiles oparchive oparchive-collector | sed -n 's,^/usr/bin/,,p'); do
		"$program" --version
		[[ -s /usr/share/man/man1/$program.1.gz && -s /usr/share/bash-completion/completions/$program ]]
	done
}

try_library() {
	local flags example=/usr/share/doc/liboparchive-dev/examples/total.c
	add ../liboparchive1_*.deb ../liboparchive-dev_*.deb gcc libc6-dev pkgconf
	read -ra flags < <(pkg-config --cflags --libs oparchive)
	gcc -o /tmp/shared $example "${flags[@]}"
	read -ra flags < <(pkg-config --static --cflags --libs oparchive)
	gcc -static -o /tmp/static $example "${flags[@]}"
	/tmp/shared </tmp/run.opa | grep '^[1-9][0-9]* samples'
	[[ $(/tmp/static </tmp/run.opa) == "$(/tmp/shared </tmp/run.opa)" ]]
}

try_module() {
	local arch release
	arch=$(dpkg --print-architecture)
	release=$(scripts/debian.sh "$arch" depends "linux-headers-$arch")
	release=${release#linux-headers-}
	mkdir -p "/lib/modules/$release"
	ln -s "$(scripts/kernel-headers.sh "$arch" "$release")" "/lib/modules/$release/build"
	add ../oparchive-dkms_*.deb
	dkms status oparchive | grep "$release.*: installed"
	modinfo -k "$release" --field vermagic oparchive | grep "^$release "
}

apt-get -qq update
try_collector
try_tools
try_library
try_module
apt-get -qq purge oparchive oparchive-collector oparchive-dkms liboparchive1 liboparchive-dev >/dev/null
[[ -z $(find /etc /usr /var/lib/dkms -name '*oparchive*' -o -name 'oprofile*') ]]
