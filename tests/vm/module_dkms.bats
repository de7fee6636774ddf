#!/usr/bin/env bats
# DKMS itself builds the module. It is unpacked, since installing it would hook the host's kernels.

load helpers

@test "dkms.conf builds the module, under the project's version" {
	select_target x86_64
	"$SOURCE_DIR/scripts/install-packages.sh" dkms
	debian unpack "$PWD/dkms" dkms
	release=$(kernel_release 6.12)
	headers=$("$SOURCE_DIR/scripts/kernel-headers.sh" amd64 "$release")
	version=$(operf --version | awk 'NR == 1 { print $NF }')
	mkdir sources tree
	cp -r "$SOURCE_DIR/kmod" "sources/oparchive-$version"
	grep -Fx "PACKAGE_VERSION=\"$version\"" "$SOURCE_DIR/kmod/dkms.conf"
	bash dkms/usr/sbin/dkms build "oparchive/$version" -k "$release" --kernelsourcedir "$headers" \
		--sourcetree "$PWD/sources" --dkmstree "$PWD/tree"
	[[ -s $(find tree -path '*/module/oparchive.ko*') ]]
}
