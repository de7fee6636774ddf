#!/usr/bin/env bats
# Caveats are stored, survive every rewriting, and reach each output that has a place for them.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$SOURCE_DIR/tests/data/v1/x86_64.opa" whole.opa
}

# shown_everywhere FILE TEXT
shown_everywhere() {
	contains "$(reads opinfo "$1")" "$2"
	exits 0 opreport -l "$1"
	contains "$stderr" "$2"
	reads opconvert -o page.html "$1"
	contains "$(<page.html)" "$2"
	reads opconvert -o out.pb.gz "$1"
	contains "$(pprof -comments out.pb.gz)" "$2"
	contains "$(reads opconvert -f callgrind -o - "$1" | grep '^desc:')" "$2"
	contains "$(reads opconvert -f dot -o - "$1" | dot -Tsvg | sed 's/<[^>]*>//g' | xargs -d '\n')" "$2"
}

@test "damage is shown by every output of a mended archive, and of an export that is read again" {
	head -c -300 whole.opa >cut.opa
	exits 3 opimport -o mended.opa cut.opa
	shown_everywhere mended.opa 'damaged or unfinished'
	contains "$(info out.pb.gz '.caveats[].kind')" damage
}

@test "the kernel's unseen share is measured, and survives a merge and a selection" {
	needs_perf_events
	operf "$USER_CODE_ONLY" -o dd.opa dd if=/dev/zero of=/dev/null bs=64k count=100000 2>/dev/null
	between "$(info dd.opa '.caveats[] | select(.kind == "user-code-only").share')" 0.5 1
	reads opmerge -o sum.opa --keep=time dd.opa whole.opa
	reads opconvert -o part.opa sum.opa image:dd
	shown_everywhere part.opa 'time in the kernel was not sampled'
	contains "$(info sum.opa '.caveats[].text')" 'in 1 of 3 runs'
}

@test "each caveat is one short line, with its share and its cure" {
	reads opconvert -o part.opa whole.opa image:busybox
	exits 0 opreport -l part.opa
	equal "$(wc -l <<<"$stderr")" 3
	contains "$stderr" 'only a selection'
	contains "$stderr" 'with only 19 samples'
	contains "$stderr" '57.9% of samples have no function name (57.9% in /bin/busybox): it is stripped'
	between "$(wc -L <<<"$stderr")" 60 200
}

@test "a selection that was just typed gets no warning, but its export says so" {
	exits 0 opconvert -f callgrind -o - whole.opa image:thirds
	lacks "$stderr" selection
	contains "$output" 'only a selection'
}

@test "a stack that outgrew its copy is not blamed on frame pointers" {
	needs_perf_events
	cat >deep.c <<-'END'
		volatile long sum;
		int main(void)
		{
			volatile char room[20000];
			for (long i = 0; i < 200000000; i++)
				room[i % 20000] = sum++;
		}
	END
	gcc -O1 -fomit-frame-pointer -o deep deep.c
	operf "$USER_CODE_ONLY" --call-graph=dwarf,8192 -o deep.opa ./deep
	exits 0 opreport -c deep.opa
	contains "$stderr" '--call-graph=dwarf,32768'
	lacks "$stderr" 'frame pointers'
}

@test "the manual lists every kind" {
	cd "$SOURCE_DIR"
	kinds=$(grep -rhoE --include='*.[ch]' '(\.kind = |news\(|CAVEAT_[A-Z_]+ )"[a-z-]+"' \
		collect track import input convert format | cut -d '"' -f 2 | sort -u)
	between "$(wc -l <<<"$kinds")" 10 100
	for kind in $kinds; do
		contains "$(<docs/caveats.md)" "\`$kind\`"
	done
}

@test "a check fails if the command whose output it compares has failed" {
	before=$(folded missing.opa 2>/dev/null || true)
	run ! equal "$before" "$before"
	message=$output
	rm "$(failures_file)"
	contains "$message" 'ended with status 1'
}
