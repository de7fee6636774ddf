# Checking wall-clock against what tests/programs/known_waits.c has measured of itself.

# milliseconds_in FILE PATTERN [SPECIFICATION...]: of the stacks that match.
milliseconds_in() {
	folded "$1" "${@:3}" | PATTERN=$2 awk '$0 ~ ENVIRON["PATTERN"] { n += $NF } END { print n / 1e6 }'
}

# compare_times FILE MEASURED: prints for each line of MEASURED its name, and then the kernel's and
# our percentage of the thread's life for running, blocked and preempted.
compare_times() {
	local id state
	id=$(awk '$1 == "id" { print $2 }' "$2")
	for state in running blocked preempted; do
		folded "$1" "tid:$id" "label:state=$state" | sed "s/^/$state /"
	done | awk '
		NR == FNR { if (NF == 4) { names[++count] = $1; all[$1] = $2; ran[$1] = $3; queued[$1] = $4 }; next }
		{ for (name in all) if (name == "life" || $0 ~ ";" name "[; ]") got[name, $1] += $NF / 1000 }
		END {
			for (i = 1; i <= count; i++) {
				name = names[i]
				point = all["life"] / 100
				printf "%s %.2f %.2f %.2f %.2f %.2f %.2f\n", name,
					ran[name] / point, got[name, "running"] / point,
					(all[name] - ran[name] - queued[name]) / point, got[name, "blocked"] / point,
					queued[name] / point, got[name, "preempted"] / point
			}
		}' "$2" -
}

# difference NAME EXPRESSION: of the line for NAME in ./compared, whose fields are named as below.
difference() {
	awk "\$1 == \"$1\" {
		ran = \$2; running = \$3; waited = \$4; blocked = \$5; queued = \$6; preempted = \$7
		all = ran + waited + queued; total = running + blocked + preempted
		print $2 }" compared
}

# has_known_times FILE MEASURED
has_known_times() {
	local name
	compare_times "$1" "$2" | tee compared
	between "$(difference life 'total - all')" -2 2
	between "$(difference life 'running - ran')" -3 3
	between "$(difference life 'preempted - queued')" -3 3
	for name in computing long_sleep locking piping competing; do
		between "$(difference $name 'total - all')" -3 3
	done
	between "$(difference competing 'preempted - queued')" -3 3
	# On a loaded machine, a short wait is mostly spent on a run queue, where no probe can read it.
	for name in short_sleeps syncing; do
		between "$(difference $name 'blocked - waited')" -3 3
		between "$(difference $name 'total - all')" -100 3
	done
}
