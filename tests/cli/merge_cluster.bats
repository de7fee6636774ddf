#!/usr/bin/env bats
# opmerge-cluster, with a real Dask scheduler and two worker processes on loopback.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

start_worker() {
	/usr/bin/python3 -m distributed.cli.dask_worker "$SCHEDULER" --host 127.0.0.1 --nthreads 1 \
		--no-nanny --no-dashboard --dashboard-address 127.0.0.1:0 --death-timeout 60 \
		--local-directory "$BATS_FILE_TMPDIR" >>"$BATS_FILE_TMPDIR/dask.log" 2>&1 3>&- &
	echo $! >>"$BATS_FILE_TMPDIR/pids"
	disown
}

has_workers() {
	(($(grep -c 'Registered to' "$BATS_FILE_TMPDIR/dask.log") >= $1))
}

setup_file() {
	/usr/bin/python3 -c 'import importlib.util as u; exit(not u.find_spec("distributed"))' ||
		skip "needs python3-distributed"
	cd "$BATS_FILE_TMPDIR" || return
	export HOME=$BATS_FILE_TMPDIR
	/usr/bin/python3 -m distributed.cli.dask_scheduler --host 127.0.0.1 --port 0 --no-dashboard \
		--dashboard-address 127.0.0.1:0 --scheduler-file scheduler.json >dask.log 2>&1 3>&- &
	echo $! >pids
	disown
	eventually jq -e .address scheduler.json >/dev/null 2>&1
	SCHEDULER=$(jq -r .address scheduler.json)
	export SCHEDULER
	start_worker
	start_worker

	mkdir hosts
	for i in {10..29}; do
		printf 'main;work%d %d\nmain;idle 3\n' $((i % 7)) "$i" >"hosts/host $i.folded"
	done
	opmerge -o local.opa hosts
	eventually has_workers 2
}

teardown_file() {
	mark_skipped_file
	[[ ! -f $BATS_FILE_TMPDIR/pids ]] || xargs kill -KILL <"$BATS_FILE_TMPDIR/pids" 2>/dev/null || true
}

setup() {
	# Links, since a copy of a folded file would be another run.
	cd "$BATS_TEST_TMPDIR" && cp -r --link "$BATS_FILE_TMPDIR"/{hosts,local.opa} .
}

cluster() {
	opmerge-cluster --scheduler "$SCHEDULER" "$@"
}

left_behind() {
	find . -name '.op*' -o -name out.opa
}

@test "a tree of three levels gives the bytes of a local merge, with opmerge's options" {
	opmerge -o earlier.opa --keep=run hosts/host\ 1*
	opmerge -o by-run.opa --keep=run hosts
	exits 0 cluster -o out.opa --fan-in 3 --keep=run --skip-duplicates --files-from - \
		<<<$'hosts\nearlier.opa'
	cmp out.opa by-run.opa
	equal "$(left_behind)" ./out.opa
}

@test "the same data in two branches is refused with the names of the user's files" {
	ln 'hosts/host 10.folded' hosts/twin
	exits 1 cluster -o out.opa hosts
	contains "$stderr" 'hosts/host 10.folded and hosts/twin hold the same recording'
	equal "$(left_behind)" ''
}

@test "unreadable inputs stop the merge, or with --keep-going give status 3" {
	exits 1 cluster -o out.opa hosts missing
	contains "$stderr" 'cannot open missing'
	equal "$(left_behind)" ''
	exits 3 cluster -o out.opa --keep-going --fan-in 2 gone{1..4} hosts
	contains "$stderr" 'left out gone4'
	cmp out.opa local.opa
}

@test "mistakes are explained, with status 1" {
	exits 1 cluster -o local.opa local.opa hosts
	contains "$stderr" 'local.opa is also an input'
	exits 1 cluster -o out.opa -
	contains "$stderr" 'standard input'
	exits 1 cluster hosts
	contains "$stderr" --output
	exits 1 opmerge-cluster --scheduler nonsense://127.0.0.1 -o out.opa hosts
	contains "$stderr" 'no Dask worker could be reached through nonsense://127.0.0.1'
}

@test "the bytes are the same when a worker is killed in the middle of a merge" {
	# The first merge that a worker starts says which worker that is, and waits for it to die.
	cat >held <<-'END'
		#!/bin/sh
		if grep -qx "$PPID" "$BATS_FILE_TMPDIR/pids" && mkdir first 2>/dev/null; then
			echo "$PPID" >victim.new && mv victim.new victim
			timeout 60 sh -c 'until [ -e killed ]; do sleep 0.05; done'
			exit 1
		fi
		exec opmerge "$@"
	END
	chmod +x held
	cluster -o out.opa --fan-in 4 --opmerge "$PWD/held" hosts 3>&- &
	eventually test -e victim
	kill -KILL "$(cat victim)"
	touch killed
	wait $!
	cmp out.opa local.opa
}
