#!/usr/bin/env bats
# Operands: inputs, sessions and profile specifications, which every reader shares.
# shellcheck disable=SC2154 # The helpers set stderr and session.
# shellcheck disable=SC1083 # Braces are opreport's operands.

load helpers
load oprofile
load reports

@test "images are chosen by application, by library, by either, or excluded" {
	two_applications
	equal "$(total s)" 150
	equal "$(total s image:/app)" 70
	equal "$(total s lib-image:/lib/a.so)" 100
	equal "$(total s 'lib-image:*.so')" 140
	equal "$(total s lib-image:/app,b.so)" 50
	equal "$(total s image:/app lib-image:/lib/a.so)" 20
	equal "$(total s /app)" 70
	equal "$(total s /lib/a.so /app)" 150
	equal "$(total s image-exclude:/other,/lib/b.so)" 30
	equal "$(total s -x)" 10
}

@test "events, masks, threads and CPUs are chosen by name and number" {
	sample '{root}/app' E.1000.0.7.7.0 16:1
	sample '{root}/app' E.1000.0.7.8.1 16:2
	sample '{root}/app' E.1000.2.9.9.1 16:4
	sample '{root}/app' F.5000.0.9.9.0 16:8
	equal "$(total s -m all event:E)" 7
	equal "$(total s -m all count:5000)" 8
	equal "$(total s -m all unit-mask:0x2)" 4
	equal "$(total s -m all tgid:7)" 3
	equal "$(total s -m all tid:8,9 event:E)" 6
	equal "$(total s -m all cpu:1)" 6
	equal "$(total s -m all cpu:all event:E)" 7
	equal "$(folded s event:F)" '/app 8'
}

@test "a file that does not separate threads matches no thread" {
	two_applications
	refuses 'no sample of s matches the specification' s tid:0
}

@test "arcs go with their caller's image, and -x wants both ends in the program" {
	unpack "$DATA/ppc32-v13"
	contains "$(rows -c -R root "$session" 'lib-image:*calc*')" ' mix_hash|'
	lacks "$(rows -c -R root "$session" 'lib-image:*libmix*')" ' one_round|'
	lacks "$(rows -c -R root "$session" -x)" mix_hash
}

@test "sessions are archives or OProfile's folders, by name or by path" {
	two_applications
	mv s/samples/current s/samples/saved
	echo 'new 1' | opimport -o s/current.opa -
	echo 'old 2' | opimport -o s/previous.opa -
	equal "$(total --session-dir=s)" 1
	equal "$(total s session:previous)" 2
	equal "$(total --session-dir=s session:saved)" 150
	equal "$(total s session:current,previous)" 3
	equal "$(total s session:current,previous session-exclude:current)" 2
	equal "$(total session:./s/samples/saved)" 150
	refuses "s has no session 'none'" s session:none
	refuses 'leaves no session' s session-exclude:current
	mv s oprofile_data
	equal "$(total session:previous)" 2
}

@test "archive: takes a file or a tree, and overrides --session-dir" {
	two_applications
	mkdir -p tree/var/lib
	mv s tree/var/lib/oprofile
	echo 'f 3' | opimport -o one.opa -
	equal "$(total --session-dir=absent archive:tree)" 150
	equal "$(total --session-dir=absent archive:one.opa)" 3
}

@test "several inputs are added up, but not the same data twice" {
	echo 'f 3' >a.folded
	echo 'f 4' | opimport -o b.opa -
	equal "$(echo 'f 5' | total a.folded b.opa -)" 12
	cp b.opa copy.opa
	refuses copy.opa b.opa copy.opa
	refuses 'b.opa' -o b.opa a.folded b.opa
	equal "$(total b.opa)" 4
}

@test "a program is told from an input by content, and stands for its build" {
	sample_copies first renewed.opa
	# Renewing changes the build-id too.
	mv named.opa first.opa
	sample_copies second second.opa -DSECOND_BUILD
	cp first looks-like.opa
	equal "$(total first.opa second.opa)" 12
	equal "$(total first.opa second.opa looks-like.opa)" 4
	rm second
	equal "$(total first.opa second.opa ./second)" 8
	refuses 'is a program that has no samples in second.opa' second.opa first
}

@test "a mistyped operand is never ignored" {
	two_applications
	refuses 'cannot open absent.opa' s absent.opa
	refuses 'perf.dta is neither a file nor an image of s' s perf.dta
	exits 0 opreport s /app perf.dta
	contains "$stderr" 'perf.dta is neither a file nor an image of s'
	cp -r s oprofile_data
	refuses 'perf.dta is neither a file nor an image of oprofile_data' perf.dta '*'
	refuses 'run*.dta is neither a file nor an image of oprofile_data' 'run*.dta' /app
	refuses "'tid:main': 'main' is not a whole number" s tid:main
	refuses "'image:': a value is missing" s image:
	refuses 'give a range of seconds' s time:3
	refuses 'the end must be after the start' s time:3-2
	refuses 'braces come last and in two pairs' -l { s }
	refuses 'samples with no times' s time:0-1
}

@test "operf's samples are chosen by label, time, thread and CPU, alike in every output" {
	needs_perf_events
	compile tasks tasks.c
	operf -e cpu-clock --label team=red --label tier=1 -o red.opa ./tasks orphan one two
	operf -e cpu-clock --label team=blue --label tier=1 -o blue.opa ./tasks orphan one
	local red blue tid part
	red=$(total red.opa) blue=$(total blue.opa)
	equal "$(total red.opa blue.opa label:team=red)" "$red"
	equal "$(total red.opa blue.opa 'label:team=b*' label:tier=1)" "$blue"
	equal "$(total red.opa blue.opa label:team=red,team=blue label:tier)" $((red + blue))
	refuses 'matches the specification' red.opa blue.opa label:team=red label:tier=2

	part=$(total red.opa time:0.1-)
	between "$part" 1 $((red - 1))
	equal "$(total red.opa time:-0.1)" $((red - part))
	equal "$(folded red.opa time:0.1- | awk '{ n += $NF } END { print n }')" "$part"

	opconvert -o red.pb.gz red.opa
	tid=$(pprof -raw red.pb.gz | grep -A2 'thread:\[one\]' | grep -om1 'tid:\[[0-9]*' | tr -d '[')
	between "$(total red.opa "$tid")" $((red / 4)) $((red * 3 / 4))
	equal "$(total red.opa "cpu:$(seq -s, 0 1023)")" "$red"
	refuses 'matches the specification' red.opa cpu:99999
}

@test "--verbose describes the inputs, images and totals, on standard error" {
	two_applications
	exits 0 opreport -V all s
	contains "$stderr" 'input s'
	contains "$stderr" 'image /lib/a.so: 0 sampled symbols'
	contains "$stderr" 'event E: 150 samples, weighing 150000'
	equal "$output" "$(opreport s)"
	lacks "$(opreport -V sfile s 2>&1)" weighing
}
