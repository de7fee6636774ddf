#!/usr/bin/env bats
# opreport's XML, and opconvert's copies of the reports.
# shellcheck disable=SC2154 # The helpers set stderr and session.

load helpers
load oprofile
load reports

# xpath EXPRESSION, in report.xml
xpath() {
	xmllint --xpath "$1" report.xml
}

hostile_names() {
	printf '%b\n' 'main;<b a="1">&amp]]> 1' 'main;\033[2J\xff\xef\xbf\xbf 2' 'main;caf\xc3\xa9%n 4' >names.folded
}

threads_and_cpus() {
	sample '{root}/app' E.1000.0.7.7.0 16:1
	sample '{root}/lib.so' E.1000.0.7.8.1 16:2 32:4
	sample '{root}/app' F.1000.4.9.9.1 16:8
}

@test "every kind of report is valid against OProfile's schema" {
	needs_shared corpus/oprofile/doc/opreport.xsd
	hostile_names
	threads_and_cpus
	sample_copies copies copies.opa
	oprofile_files.py sample 'timer/samples/current/{root}/a/{dep}/{root}/a/TIMER.0.0.all.all.all' 0x1ffffffff:1
	unpack "$DATA/ppc32-v13"
	local gmon=$SOURCE_DIR/tests/data/gmon/powerpc
	for input in names.folded s 's -m tid' 's -m all' copies.opa timer "-R root $session" \
		"--executable $gmon/calls $gmon/gmon.out"; do
		for options in -l -gd -gc; do
			# shellcheck disable=SC2086 # Each is several words.
			opreport -X $options $input -o report.xml
			xmllint --noout --schema "$SHARED_DIR/corpus/oprofile/doc/opreport.xsd" report.xml
		done
	done
}

@test "names stay text" {
	hostile_names
	opreport -X -c names.folded >report.xml
	equal "$(xpath 'string(//symboldata[@id=//binary/symbol[count=1]/@idref]/@name)')" '<b a="1">&amp]]>'
	equal "$(xpath 'string(//symboldata[@id=//binary/symbol[count=2]/@idref]/@name)')" '\x1b[2J\xff\xef\xbf\xbf'
	equal "$(xpath 'string(//symboldata[@id=//binary/symbol[count=4]/@idref]/@name)')" $'caf\xc3\xa9%n'
	equal "$(xpath 'sum(//callees/symbol[not(@self)]/count)')" 7
}

@test "threads are elements, and CPUs and events are classes, all at once" {
	threads_and_cpus
	opreport -X -d s >report.xml
	equal "$(xpath 'count(//class)')" 3
	equal "$(xpath 'sum(//process[@pid=7]/count)')" 7
	equal "$(xpath 'string(//thread[@tid=8]/module[@name="/lib.so"]/count)')" 6
	equal "$(xpath 'string(//class[@name=//thread[@tid=9]/count/@class][@cpu=1][@mask=4]/@event)')" 1
	equal "$(xpath 'string(//detaildata[@vmaoffset="00000020"]/count)')" 4
}

@test "details have lines and the function's code" {
	sample_copies copies copies.opa
	opreport -X -d -g -i caller copies.opa >report.xml
	equal "$(xpath 'string(//symboldata/@file)')" "$SOURCE_DIR/tests/programs/copies.c"
	equal "$(xpath 'count(//detaildata[@line=11])') $(xpath 'string(//symbol/@detailhi)')" '2 2'
	objcopy -O binary -j .text copies text
	contains "$(od -An -v -tx1 text | tr -d ' \n' | tr a-f A-F)" "$(xpath 'string(//bytes)')"
	equal "$(xpath 'string-length(//bytes) div 2')" "$(nm -S -td copies | awk '$4 == "caller" { print $2 + 0 }')"
}

@test "what the schema cannot hold is refused, with no output" {
	printf '%s\n' 'a 5' 'b 5' >even.folded
	refuses 'an XML report needs one' -X -t 60 even.folded
}

@test "opconvert's text and XML are opreport's" {
	sample_copies copies copies.opa
	opconvert -o report.txt copies.opa
	opreport -l copies.opa | cmp - report.txt
	opconvert -o report.xml copies.opa
	opreport --xml copies.opa | cmp - report.xml
	threads_and_cpus
	equal "$(opconvert -f text --event F -o - s)" "$(opreport -l s event:F)"
}
