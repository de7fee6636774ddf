# Clean Debian roots, from the host's own mirrors. $WORK is a folder to keep things in.
#
# Every mount is made in a private namespace that ends with its command. So nothing is ever
# mounted below a root as this script sees it, and deleting a root reaches nothing else.

# host_sources FORMAT [FIELD...]
host_sources() {
	apt-get indextargets --format "$1" 'Identifier: Packages' 'Origin: Debian' 'Component: main' \
		"${@:2}" | sort -u
}

# shellcheck disable=SC2016 # apt expands these.
make_base() {
	local suite mirror proxy='' base=$WORK/base
	# shellcheck source=/dev/null
	suite=$(. /etc/os-release && echo "${VERSION_CODENAME:-sid}")
	[[ $(host_sources '$(SITE)') ]] || apt-get -qq update || true
	mirror=$(host_sources '$(REPO_URI)' "Codename: $suite" | head -n 1)
	if [[ -z $mirror ]]; then
		echo "apt has no source for Debian $suite, from which to make a root" >&2
		return 1
	fi
	eval "$(apt-config shell proxy Acquire::http::Proxy)"
	rm -rf --one-file-system "$base"
	http_proxy=${proxy:-${http_proxy:-}} unshare --mount --propagation private \
		debootstrap --variant=minbase "$suite" "$base" "$mirror"

	host_sources 'deb $(REPO_URI) $(RELEASE) main' >"$base/etc/apt/sources.list"
	apt-config dump | sed -n '/^Acquire::.*Proxy/Ip' >"$base/etc/apt/apt.conf.d/proxy"
	cp /etc/hosts "$base/etc"
	echo force-unsafe-io >"$base/etc/dpkg/dpkg.cfg.d/disposable"
	printf '%s\n' '#!/bin/sh' 'exit 101' >"$base/usr/sbin/policy-rc.d"
	chmod +x "$base/usr/sbin/policy-rc.d"
	touch "$WORK/base.made"
}

# new_root NAME: sets ROOT to a fresh one, with a clone of the project in /work/oparchive.
new_root() {
	# Mirrors drop a package once it is superseded, so an old base is of no use.
	[[ $(find "$WORK" -maxdepth 1 -name base.made -mtime 0) ]] || make_base
	ROOT=$WORK/$1.root
	delete_root
	cp -a "$WORK/base" "$ROOT"
	git clone --quiet --no-hardlinks "$SOURCE_DIR" "$ROOT/work/oparchive"
	[[ ! -d $SHARED_DIR ]] || cp -aT "$(realpath "$SHARED_DIR")" "$ROOT/work/shared"
}

delete_root() {
	rm -rf --one-file-system "$ROOT"
}

# in_root COMMAND...: runs it in the clone. Unlike chroot, pivot_root lets it make namespaces.
in_root() {
	# shellcheck disable=SC2016 # The inner shell expands these.
	unshare --mount --propagation private bash -euc '
		mount --bind "$0" "$0"
		cd "$0"
		mount -t proc proc proc
		mount --rbind /sys sys
		mount --rbind /dev dev
		pivot_root . .
		umount --lazy .
		cd /work/oparchive
		exec env -i HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
	' "$ROOT" "$@" </dev/null
}
