#!/usr/bin/env bats
# A program keeps the name that it was started by, and either name selects it.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	mkdir real
	compile real/checker brood.c
	export REAL=$PWD/real/checker
}

# programs INPUT...: the first level of the summary, sorted.
programs() {
	reads opreport -n "$@" | awk '!/^\t/ { print $NF }' | sort | xargs
}

# selected FUNCTION INPUT...
selected() {
	reads opreport -l -n "${@:2}" | awk -v f="$1" '$NF == f { n += $1 } END { print n + 0 }'
}

@test "a program that is run through a link has its name everywhere, and either selects it" {
	name='server-with-a-long-name'
	mkdir bin
	ln -s "$REAL" middle
	ln -s ../middle bin/$name
	PATH=$PWD/bin:$PATH operf -g -o run.opa $name processes 20 300 2
	rm -r bin middle
	opmerge -o merged.opa run.opa
	oparchive -o complete.opa run.opa image:$name
	for file in run.opa merged.opa complete.opa; do
		equal "$(programs $file)" $name
		for selection in image:$name $name "image:$PWD/bin/$name" 'image:server-*' \
			lib-image:$name image:checker "$REAL"; do
			equal "$(selected first $file "$selection")" "$(samples_in run.opa first)"
		done
		exits 1 opreport $file image-exclude:$name
	done
	between "$(samples_in run.opa first)" 20 60
	lacks "$(opreport -l run.opa)" checker
	for format in callgrind flamegraph; do
		contains "$(reads opconvert -f $format -o - run.opa)" $name
	done
	opconvert -o run.pb.gz run.opa
	contains "$(pprof -top run.pb.gz)" "File: $name"
	contains "$(opreport -l -g run.opa)" brood.c:
}

@test "the names of one file stay apart, also for short processes and after a merge" {
	ln -s "$REAL" one
	ln -s "$REAL" two
	ln -s "$(command -v bash)" shell
	printf '#!%s\n%s\n' "$PWD/shell" './one plain 8 0; ./two plain 0 8; for ((i = 0; i < 9999; i++)); do :; done' >script
	chmod +x script
	# shellcheck disable=SC2016 # The inner shell expands it.
	operf -e cpu-clock:u -o run.opa bash -c './script; "$REAL" threads 30 30 1'
	opmerge -o merged.opa run.opa
	# The name of a file that is here would stand for its image under any name.
	rm one two
	for file in run.opa merged.opa; do
		equal "$(programs $file)" 'bash checker one two'
		(($(selected first $file image:one) > 0))
		equal "$(selected second $file image:one)" 0
		equal "$(selected first $file image:two)" 0
		equal "$(selected first $file image:checker)" "$(samples_in $file first)"
	done
}

@test "a running Redis is called redis-server, though it rewrites its arguments and changes folder" {
	command -v redis-check-rdb >/dev/null || skip "Redis is not installed"
	# The server's package holds this link, and would start a service.
	ln -s "$(command -v redis-check-rdb)" redis-server
	mkdir data
	PATH=$PWD:$PATH timeout 120 redis-server --port 0 --unixsocket socket --dir data --save '' >log 3>&- &
	parent=$!
	eventually test -S data/socket
	operf -o run.opa -p "$(pgrep -P $parent)" 3>&- &
	eventually test -e run.opa
	redis-cli -s data/socket eval 'for i = 1, 10000000 do end' 0
	redis-cli -s data/socket shutdown
	wait
	equal "$(programs run.opa)" redis-server
	contains "$(info run.opa '.runs[0].command')" redis-server
	equal "$(reads opreport run.opa image:redis-check-rdb)" "$(reads opreport run.opa image:redis-server)"
}

@test "a program that is run through the loader is the application, from the start or attached" {
	loader=$(readelf --program-headers "$REAL" | sed -n 's/.*interpreter: \(.*\)]$/\1/p')
	operf -e cpu-clock:u -o run.opa "$loader" "$REAL" processes 50 50 1
	timeout 120 "$loader" "$REAL" late 50 50 3>&- &
	eventually test -e ready
	operf -e cpu-clock:u -o attached.opa -p "$(pgrep -P $!)" 3>&- &
	eventually test -e attached.opa
	touch go
	wait
	for file in run.opa attached.opa; do
		contains "$(programs $file)" checker
		between "$(selected first $file image:checker)" 30 60
		between "$(selected second $file image:checker)" 30 60
	done
}
