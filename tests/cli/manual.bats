#!/usr/bin/env bats
# The manual's commands, taken from its pages; and what it says that an archive reveals.

load helpers

# These are not run, though the options that they give our programs are checked. They need a board,
# a screen, a service or a cluster; or they build, install or test the project, as other tests do.
NOT_RUN='board[:# ]|/data/|^kcachegrind|systemctl|^dask |--scheduler|apt-get|^cc |^make |pgrep'
NOT_RUN+='|^\./(quickstart|autogen|configure)|^(scripts|tests)/'

manual() {
	"$SOURCE_DIR/tests/tools/manual.py" "$@"
}

# What the pages take for granted.
make_files() {
	local data=$SOURCE_DIR/tests/data name
	mkdir -p build modules sessions incoming sysroot/{bin,lib/modules,var/lib}
	sed 's/ : 2;/ : 0.1;/' "$SOURCE_DIR/examples/thirds.c" >server.c
	gcc -O1 -g -Dheavy=parse -o server server.c
	cp server program
	mkdir old new
	cp server old
	sed 's/ : 0.1;/ : 0.05;/' server.c | gcc -O1 -g -Dheavy=parse -o new/server -x c -
	for name in run monday tuesday before after; do
		operf -g --label site=east -o $name.opa ./server
	done
	printf '%s\n' monday.opa tuesday.opa >hosts.txt
	cp monday.opa tuesday.opa incoming
	opconvert -o cpu.pb.gz before.opa
	cp "$SOURCE_DIR/spec/archive.proto" .

	cp "$data/perf/s390x/zstd.perf.data" perf.data
	cp "$data/perf/armhf/zstd.perf.data" board.data
	xz -dc "$data/perf/armhf/kallsyms.xz" >board.kallsyms
	cp -r "$data/perf/armhf/root/srv" sysroot
	opimport -o board.opa board.data
	cp "$data/gmon/powerpc/gmon.out" .
	cp "$data/gmon/powerpc/calls" sysroot/bin
	tar -xzf "$data/oprofile/armv7-v11/session.tar.gz" -C sysroot
	for name in sysroot/var/lib/oprofile oprofile_data sessions/one; do
		cp -r sysroot/srv/demo/sessions/armv7-v11 $name
	done
	cp oprofile_data/abi .
	cp "$(find oprofile_data/samples -type f -name '*.all' -print -quit)" SAMPLEFILE
}

setup_file() {
	needs_perf_events
	mkdir "$BATS_FILE_TMPDIR/files" && cd "$BATS_FILE_TMPDIR/files" && make_files
}

# script_of PAGE: a script that stops at the first command that fails. The server is this machine.
script_of() {
	cat <<-'END'
		set -o pipefail
		ssh() { "${@:2}"; }
		sudo() { "$@"; }
		less() { cat; }
	END
	manual commands "$1" | { grep -Ev "$NOT_RUN" || true; } | while read -r line; do
		printf '{ %s\n} || { echo failed: %q >&2; exit 1; }\n' "$line" "$line"
	done
}

@test "the commands of each page run" {
	needs_perf_call_graphs
	ran=0
	for page in "$SOURCE_DIR"/README.md "$SOURCE_DIR"/docs/*.md; do
		[[ $page != */production.md && $page != */architecture.md ]] || continue
		# fleets.bats runs this one.
		[[ $page != */one-host.md ]] || continue
		cp -r "$BATS_FILE_TMPDIR/files" "$BATS_TEST_TMPDIR/${page##*/}"
		cd "$BATS_TEST_TMPDIR/${page##*/}"
		script_of "$page" >script
		HOME=$PWD bash script >output
		ran=$((ran + $(grep -c '^{' script || true)))
	done
	((ran > 40))

	cd "$BATS_TEST_TMPDIR"
	grep -E '^[0-9]+ .* parse$' README.md/output
	grep -E '^[0-9]+ .* libdemo.so +[a-z_]+$' import.md/output
	equal "$(info import.md/calls.opa '.runs[0].byte_order')" big
}

@test "so do those for production, for a second and in a /var/lib of their own" {
	needs_root
	unshare --mount true || skip "no mount namespaces"
	cp -r "$BATS_FILE_TMPDIR"/files/* .
	rm -r oprofile_data
	./server 600 3>&- &
	server=$!
	{
		echo 'mount -t tmpfs tmpfs /var/lib && mkdir -m 700 /var/lib/oprofile{,/rotated} || exit'
		echo 'cp monday.opa /var/lib/oprofile/rotated; trap "opcontrol --shutdown" EXIT'
		script_of "$SOURCE_DIR/docs/production.md" | sed -E "s/-p 1234/-p $server/
			s/--duration [0-9]+/--duration 1/
			s|^\{ .* --start$|& \&\& eventually has_samples /var/lib/oprofile/current.opa 1|"
	} >script
	export -f eventually has_samples info fail
	HOME=$PWD run unshare --mount bash script
	kill $server
	((status == 0))
	contains "$output" ' total:'
	equal "$(info complete.opa '.runs[0].labels.release')" 2.1
}

@test "every option on a page exists, also where it is not run" {
	manual options "$SOURCE_DIR"/README.md "$SOURCE_DIR"/docs/*.md
	# shellcheck disable=SC2016 # It is Markdown.
	printf '%s\n' '    ssh board /data/operf -F 9 --never ./program --any' 'See `opreport -l -Z`.' >page
	exits 1 manual options page
	equal "$(cut -d: -f2 <<<"$output" | xargs)" 'operf has no --never opreport has no -Z 4 checked'
}

@test "every link leads somewhere" {
	manual links "$SOURCE_DIR"/{README.md,docs/*.md,spec/format.md,spec/conformance/README.md}
	printf '%s\n' '# A heading' '[a](#a-heading) [b](#another) [c](missing.md)' >page
	exits 1 manual links page
	equal "$(grep -c 'there is no' <<<"$output")" 2
}

@test "an archive reveals what the manual says, and no more" {
	cp "$BATS_FILE_TMPDIR/files/server" .
	echo './server 0.1 argument-of-a-child' >child
	SECRET=in-the-environment operf -g -o run.opa "$(realpath /bin/sh)" child argument-of-the-command
	opmerge -o merged.opa run.opa
	for file in run merged; do
		texts=$(zstd -dc $file.opa | strings -n 2)
		for text in argument-of-the-command "$(uname -n)" "$(uname -r)" "$PWD/server" parse; do
			contains "$texts" "$text"
		done
		lacks "$texts" argument-of-a-child
		lacks "$texts" in-the-environment
	done
	filter='[.mappings[].start, .exits[].time, .samples[].time, .samples[].cpu_plus_1,
		(.processes[], .threads[] | .id, .name, .start_time)] | map(select(. != 0 and . != "")) | length'
	(($("$BUILD_DIR/tests/tools/dump_content" run.opa | jq "$filter") > 50))
	equal "$("$BUILD_DIR/tests/tools/dump_content" merged.opa | jq "$filter")" 0
	opconvert -o run.pb.gz run.opa
	lacks "$(gzip -dc run.pb.gz | strings)" argument-of-the-command
}
