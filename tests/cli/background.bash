# Programs, folders and cgroups that last until the end of a test.

# background COMMAND...
background() {
	"$@" 3>&- &
	started+=("$!")
}

teardown() {
	"${last_command[@]:-true}"
	kill -- "${started[@]}" 2>/dev/null || true
	wait
	[[ -z ${public:-} ]] || rm -r "$public"
	[[ -z ${cgroup:-} ]] || rmdir "$cgroup"
}

# become_public [PROGRAM...]: moves to a folder, with operf and those, that "${as_user[@]}" can use.
# That user may record only threads.
become_public() {
	local paranoid program
	paranoid=$(</proc/sys/kernel/perf_event_paranoid)
	((paranoid == 1 || paranoid == 2)) || skip "kernel.perf_event_paranoid is $paranoid"
	as_user=()
	((EUID != 0)) || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	public=$(mktemp -d)
	chmod 777 "$public"
	for program in operf "$@"; do
		cp "$(command -v "$program")" "$public"
	done
	cd "$public" || return
}

# Sets $cgroup to its folder.
create_cgroup() {
	local root
	needs_root
	root=$({ findmnt -n -o TARGET -t cgroup -O perf_event; findmnt -n -o TARGET -t cgroup2; } | head -n 1)
	[[ -n $root ]] || skip "there are no cgroups"
	mkdir "$root/oparchive-test-$$" || skip "cannot create a cgroup"
	cgroup=$root/oparchive-test-$$
}

# After become_public. Sets $server to its process, $bin to its folder, and what its clients need.
start_postgres() {
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
	[[ -x $bin/postgres ]] || skip "PostgreSQL is not installed"
	"${as_user[@]}" "$bin/initdb" --no-sync --auth=trust --username=user data >/dev/null
	background "${as_user[@]}" "$bin/postgres" -D data -k "$PWD" -c listen_addresses= 2>log
	# shellcheck disable=SC2034 # The test uses it.
	server=$!
	export PGHOST=$PWD PGUSER=user PGDATABASE=postgres
	eventually "$bin/pg_isready" --quiet
}
