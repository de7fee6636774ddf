#!/usr/bin/env bats
# Go's stacks, names and lines. Put another Go first in PATH to test that one.

load helpers
load addresses

SOURCE=$SOURCE_DIR/tests/programs/go_stacks
ROOT='^runtime.goexit[^;]*;runtime.main;main.main;main.repeat'

setup_file() {
	needs_perf_events
	[[ $(uname -m) == x86_64 ]] || skip "the program is for x86-64"
	export GOCACHE=$BUILD_DIR/tests/go-cache CGO_ENABLED=1 GOFLAGS=-buildvcs=false
	export PATH=$BATS_FILE_TMPDIR:$PATH
	go_build "$BATS_FILE_TMPDIR/program"
}

# go_build OUTPUT [FLAG...]
go_build() {
	(cd "$SOURCE" && CC=gcc go build -o "$1" "${@:2}")
}

@test "a leaf with no frame keeps its caller, up to the goroutine's root" {
	operf -g -o run.opa program leaf
	between "$(share_of run.opa "$ROOT;main.middle;main.leaf" main.leaf)" 99 100
}

@test "work on the system stack has the callers that asked for it" {
	operf -g -o run.opa program system
	between "$(share_of run.opa "$ROOT;main.onSystemStack;runtime.Callers;runtime.callers;runtime.systemstack" \
		';runtime.callers.func1')" 99 100
}

@test "the growth of a stack has its goroutine's callers, or a caveat says why not" {
	operf -g -o run.opa program growth
	between "$(share_of run.opa runtime.copystack)" 10 100
	if [[ $(info run.opa '.caveats[].kind') == *go-stack-growth* ]]; then
		between "$(share_of run.opa '^runtime.morestack;runtime.newstack' runtime.copystack)" 99 100
	else
		between "$(share_of run.opa '^runtime.goexit.*;main.deep;.*runtime.newstack' runtime.copystack)" 95 100
	fi
}

@test "C code has its Go callers" {
	operf -g -o run.opa program c
	between "$(share_of run.opa "$ROOT;main.plainC;.*;runtime.cgocall;runtime.asmcgocall[^;]*;(_cgo[^;]*;)?c_plain;c_leaf" \
		c_leaf)" 99 100
}

@test "Go code that C calls back has the Go callers of that C code" {
	operf -g -o run.opa program callback
	between "$(share_of run.opa "$ROOT;main.callsBack;.*;main.calledBack;main.middle;main.leaf" main.leaf)" 99 100
}

@test "C code that takes the frame pointer has its own Go callers or none, and never another's" {
	operf -g -o run.opa program phases
	equal "$(share_of run.opa 'main.first;.*for_second|main.second;.*for_first')" 0
	operf -g -o run.opa program alone
	between "$(share_of run.opa "^runtime.goexit[^;]*;runtime.main;main.main;main.alone;.*for_first" for_first)" 30 100
	operf -g -o run.opa program turns
	equal "$(share_of run.opa 'main.first;.*for_second|main.second;.*for_first')" 0
}

@test "a stripped program has the same names, lines and inlined frames as its DWARF would give" {
	for mode in exe pie; do
		go_build "$PWD/full" -buildmode=$mode
		go_build "$PWD/stripped" -buildmode=$mode -ldflags='-s -w'
		for build in full stripped; do
			addresses_in full main.leaf main.main runtime.mallocgc | awk 'NR % 5 == 0' |
				sample_at file $build program >$build.opa
			cp $build program
			opconvert --executable program -o $build.pb.gz $build.opa
			pprof -raw -symbolize=none $build.pb.gz | sed -n '/^Locations/,/^Mappings/s/ s=[0-9]*.*//p' >$build.txt
		done
		contains "$(<stripped.txt)" "main.inlined $SOURCE/main.go:$(grep -n 'hot line' "$SOURCE/main.go" | cut -d: -f1)"
		# In a file that uses cgo, the DWARF of Go 1.19 has the wrong line for an inlined call.
		call='^ *main\.leaf '
		equal "$(grep "$call" stripped.txt | sed 's/.*://' | sort -u)" \
			"$(grep -n 'sink += inlined' "$SOURCE/main.go" | cut -d: -f1)"
		diff <(grep -v "$call" full.txt) <(grep -v "$call" stripped.txt)
	done
}

@test "a stripped program has whole stacks" {
	go_build "$PWD/stripped" -ldflags='-s -w'
	operf -g -o run.opa ./stripped system
	between "$(share_of run.opa "$ROOT;main.onSystemStack;runtime.Callers;runtime.callers;runtime.systemstack" \
		';runtime.callers.func1')" 99 100
}
