#!/usr/bin/env bats
# Completion, as an interactive bash does it when keys are typed.

load helpers
load help

setup_file() {
	make -s -C "$BUILD_DIR" install-completion bashcompletiondir="$BATS_FILE_TMPDIR/completions"
}

setup() {
	mkdir -p "$BATS_TEST_TMPDIR"/work/{'my folder',other}
	cd "$BATS_TEST_TMPDIR/work" || return
	touch 'my run.opa' 'my folder/inner run.opa' plain.opa
	# shellcheck disable=SC2016 # That bash expands it.
	LOAD='for file in "$BATS_FILE_TMPDIR"/completions/*; do source "$file"; done'
}

# typing KEYS: prints the line that they leave. \t is Tab, and \e* inserts every completion.
typing() {
	# shellcheck disable=SC2016
	printf '%s\n%s\n%b\x14' "$LOAD" 'bind -x '\''"\C-t": echo "$READLINE_LINE"; exit'\' "$1" |
		HOME=$PWD HISTFILE='' INPUTRC=/dev/null TERM=dumb setsid --wait bash --norc -i 2>/dev/null
}

# becomes KEYS LINE
becomes() {
	equal "$(typing "$1")" "$2"
}

@test "each program offers the options of its --help, but not those only for OProfile's sake" {
	for program in $(programs); do
		equal "$(typing "$program --\e*" | tr ' ' '\n' | grep ^- | sort)" \
			"$(terms_of "$program" Options | sed 's/^-., //; s/=.*/=/' | sort)"
	done
	becomes 'opreport --inclus\t' 'opreport --inclusive '
	becomes 'operf --time-r\t' 'operf --time-resolution='
	becomes 'opcontrol \tshu\t' 'opcontrol --shutdown '
}

@test "values are offered after =, a space or a letter, and after each comma of a list" {
	becomes 'operf --time-resolution=\e*' 'operf --time-resolution=ms none ns us '
	becomes 'operf --sampler pt\t' 'operf --sampler ptrace '
	becomes 'operf --call-graph=d\t' 'operf --call-graph=dwarf '
	becomes 'opconvert -f call\t' 'opconvert -f callgrind '
	becomes 'opreport -lD sm\t' 'opreport -lD smart '
	becomes 'opmerge --keep=time,th\t' 'opmerge --keep=time,thread '
	becomes 'operf -e page-faults:100,cpu-cl\t' 'operf -e page-faults:100,cpu-clock '
	becomes 'ophelp --check-events task-c\t' 'ophelp --check-events task-clock '
	contains "$(typing "operf -p $$\e*")" " $$ "
	becomes 'opreport --threshold pl\t' 'opreport --threshold pl'
}

@test "names of files and folders are completed, with their spaces" {
	becomes 'opreport -l my\\ r\t' 'opreport -l my\ run.opa '
	becomes 'opreport "my r\t' 'opreport "my run.opa" '
	becomes 'opinfo my\\ f\t\t' 'opinfo my\ folder/inner\ run.opa '
	becomes 'opmerge --output=my\\ r\t' 'opmerge --output=my\ run.opa '
	becomes 'opmerge -o ~/pl\t' 'opmerge -o ~/plain.opa '
	becomes 'opreport --root my\t' 'opreport --root my\ folder/'
	becomes 'opreport --image-path=other,my\t' 'opreport --image-path=other,my\ folder/'
	becomes 'opreport pl -l\x02\x02\x02\t' 'opreport plain.opa -l'
}

@test "specifications are offered where no file matches" {
	becomes 'opreport plain.opa lib\t' 'opreport plain.opa lib-image:'
	becomes 'opreport archive:ot\t' 'opreport archive:other/'
	touch library.opa
	becomes 'opreport lib\t' 'opreport library.opa '
}

@test "operf completes a command, and leaves its options alone" {
	becomes 'operf -g -o out opanno\t' 'operf -g -o out opannotate '
	becomes 'operf true --sampl\t' 'operf true --sampl'
	becomes 'operf --sampler=perf true pl\t' 'operf --sampler=perf true plain.opa '
}

@test "bash-completion finds the installed files, and completes the command's own options" {
	export BASH_COMPLETION_USER_DIR=$BATS_FILE_TMPDIR
	LOAD='source /usr/share/bash-completion/bash_completion'
	becomes 'opconvert --format=fo\t' 'opconvert --format=folded '
	becomes 'operf --sampler=perf opreport --inclus\t' 'operf --sampler=perf opreport --inclusive '
}
