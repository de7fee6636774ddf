# Sessions that OProfile wrote, and others that an independent writer makes.
# shellcheck disable=SC2154 # bats' run sets stderr; unpack sets session.

load helpers
load oprofile

LEAF=CYCLES.1000.0.all.all.all
ANON='{anon:anon}/77.0x5000.0x5fff'

# Both in the columns of stored.tsv, with regions by their first words.
stored() {
	gzip -dcf "$1"/stored.tsv* | awk -F'\t' -v OFS='\t' 'NR > 1 {
		for (i = 2; i <= 4; i++)
			if (split($i, r, /\.0x/) == 3) {
				$i = "anon (tgid:" r[1] " range:0x" r[2] "-0x" r[3] ")"
				if (i == 3) $9 = substr($6, 3)
			} else if ($i !~ /^[-\/]/)
				$i = "/" $i
		print
	}' | sort
}

imported() {
	list_counts "$@" | awk -F'\t' -v OFS='\t' '
		NF == 8 { print "flat", $1, $4, "-", $2, "0x" $5, $3, $6, $7, "-" }
		NF == 11 {
			key = "0x" $5 substr("00000000" $9, length($9) + 1)
			sub(/^0x0+/, "0x", key)
			print "arc", $1, $4, $8, $2, key, $3, $6, $7, $10
		}' | sort
}

matches_stored() {
	unpack "$1"
	stored "$1" >expected
	opimport -o with.opa --root root -p root/srv/demo "$session"
	imported with.opa | diff expected -
	rm "$session/abi"
	opimport -o without.opa --root root -p root/srv/demo "$session"
	cmp with.opa without.opa
}

@test "every count, symbol and address of a big-endian session, with or without its abi file" {
	matches_stored "$DATA/ppc32-v13"
	equal "$(info with.opa '.runs[0].cpu | "\(.type) \(.model)"')" "ppc/e500mc e500mc"
}

@test "the same for an OProfile 0.9 session with a vmlinux and a module" {
	matches_stored "$DATA/armv7-v11"
	equal "$(info with.opa '.runs[0].cpu.type')" arm/armv7
	equal "$(info with.opa '[.images[].kind] | unique | join(" ")')" "anonymous file kernel module"
}

@test "the same for every case of the corpus" {
	needs_shared corpus/oprofile
	for stored in "$SHARED_DIR"/corpus/oprofile/*/stored.tsv; do
		matches_stored "${stored%/*}"
	done
}

@test "a session gives the same bytes wherever it lies, and however it is named" {
	unpack "$DATA/ppc32-v13"
	opimport -o first.opa --root root "$session"
	mkdir -p root/var/lib
	mv "$session" root/var/lib/oprofile
	opimport -o tree.opa root
	cmp first.opa tree.opa
	mv root/var/lib/oprofile/samples/{current,saved}
	opimport -o - --root root root/var/lib/oprofile/samples/saved/ | cmp first.opa -
	exits 1 opimport -o none.opa root
	contains "$stderr" "has no current session"
}

@test "every version's layouts are told apart, in both byte orders" {
	compile program thirds.c
	touch -d @1700000000 program
	for layout in 13 13-i386 12 12-i386 11 11-32 11-i386; do
		for order in little big; do
			sample "{root}$PWD/program" $LEAF layout=$layout order=$order mtime=1700000000 \
				callee_kernel=1 callee_anon=0x100000080 0:3 0x123456789:4000000000 0:2
			exits 0 list_counts s
			equal "$stderr" ""
			equal "$(cut -f 3,5,8 <<<"$output" | xargs)" "5 0 5000 4000000000 123456789 4000000000000"
		done
	done
	equal "$(info s '.runs[0].cpu.hz')" 1234500000
}

@test "an unusual layout is read with its abi file, and refused without" {
	unpack "$DATA/ppc32-v13"
	sample '{root}/app' $LEAF layout=13-odd order=big 0x10:7
	sed -E -e '/opd_header/s/[0-9]+$/104/; /cpu_speed/s/[0-9]+$/48/; /mtime/s/[0-9]+$/64/' \
		-e '/cg_to_is_kernel/s/[0-9]+$/72/; /header_anon_start/s/[0-9]+$/80/' \
		-e '/cg_to_anon_start/s/[0-9]+$/88/; s/$/\r/; 1s/^/\xef\xbb\xbf/' "$session/abi" >odd.abi
	exits 1 opimport -o out.opa s
	contains "$stderr" "needs its abi file"
	opimport -a odd.abi -o named.opa s
	cp odd.abi s/abi
	opimport -o own.opa s
	cmp named.opa own.opa
	equal "$(info own.opa '"\(.samples) \(.runs[0].cpu.hz)"')" "7 1234500000"
}

@test "threads, CPUs and events keep their numbers, and events OProfile's order" {
	sample '{root}/app' B.90.0.5.6.0 1:1
	sample '{root}/app' B.100.0.5.7.1 1:2
	sample '{root}/app' A.dotted.7.16.5.6.0 1:4
	sample '{root}/app' C.7.2.5.6.0 1:8
	opimport -o out.opa s
	equal "$(list_counts out.opa | cut -f 2,3 | xargs)" \
		"B.100.0.5.7.1 2 B.90.0.5.6.0 1 C.7.2.5.6.0 8 A.dotted.7.16.5.6.0 4"
	sample '{root}/app' C.7.2.5.7.1 1:16
	contains "$(opreport s event:C --merge=tid)" "Samples on CPU 1"
	contains "$(opreport s event:C --merge=cpu)" "thread ID of 7"
}

@test "timer ticks have no weight, and CPU numbers follow the file's version" {
	sample '{kern}/no-vmlinux' TIMER.0.0.all.all.all layout=12 cpu=40 0xffffffff81000000:9
	equal "$(info s '"\(.samples) \(.events[0].weight) \(.runs[0].cpu.type)"')" "9 null i386/core_2"
	sample '{kern}/no-vmlinux' TIMER.0.0.all.all.all cpu=40 1:9
	equal "$(info s .runs[0].cpu.type)" arm/armv7
	sample '{kern}/no-vmlinux' TIMER.0.0.all.all.all cpu=999 1:9
	equal "$(info s .runs[0].cpu.type)" unknown/999
}

@test "kernel samples of a /proc/kallsyms session are named by --kallsyms alone" {
	sample '{root}/proc/kallsyms' $LEAF kernel=1 0x1010:5
	printf 'ffffffff8100%s\n' '0000 T _text' '1000 T do_work' '2000 T _etext' >kallsyms
	exits 0 list_counts s
	equal "$(cut -f 6 <<<"$output")" -
	contains "$stderr" "give --kallsyms"
	equal "$(list_counts --kallsyms kallsyms s | cut -f 6,7 | xargs)" "do_work ffffffff81001010"
}

@test "a module's names come from its .text, though its other sections start at 0 too" {
	printf '%s\n' '.section .init.text,"ax"' '.globl init' 'init: .skip 64' '.size init, 64' \
		.text 'work: .skip 16' '.size work, 16' | as -o net.ko
	sample '{kern}/net' $LEAF kernel=1 4:1 32:2
	equal "$(list_counts -p . s | cut -f 3,6 | xargs)" "1 work 2 -"
}

@test "a changed mtime is a warning, but a file for another processor is not used" {
	unpack "$DATA/ppc32-v13"
	local program=$PWD/root/srv/demo/bin/calc-ppc key
	key=$(list_counts -R root "$session" | awk -F'\t' '$6 == "fib" { print $5; exit }')
	sample "{root}$program" $LEAF cpu=72 mtime=5 "0x$key:1"
	exits 0 list_counts s
	contains "$stderr" "$program has another modification time"
	contains "$output" fib
	sample "{root}$program" $LEAF cpu=72 "0x$key:1"
	exits 0 list_counts s
	contains "$stderr" "$program has no recorded modification time"
	sample "{root}$program" $LEAF cpu=62 mtime=5 "0x$key:1"
	exits 0 list_counts s
	contains "$stderr" "sampled on s390/z196"
	lacks "$output" fib
}

@test "a return address just past a function is that function's, as caller and as callee" {
	printf '%s\n' '_start: .skip 8' 'middle: .skip 8' 'last: .skip 8' | as -o code.o
	ld -e 0 -Ttext=0x1000 -o code code.o
	local image="{root}$PWD/code" base
	base=0x$(objdump -h code | awk '$2 == ".text" { print $6 }')
	sample "$image" $LEAF $((base + 20)):1
	sample "$image/{cg}/$image" $LEAF $(((base + 4) << 32 | (base + 16))):1 \
		$(((base + 16) << 32 | (base + 20))):1
	equal "$(list_counts s | tail -n 2 | cut -f 6,10 | xargs)" "_start middle middle last"
}

@test "a callee that operf calls anon is the vDSO that it is" {
	sample '{anon:[vdso]}/7.0x1000.0x1fff' $LEAF 1:1
	sample '{root}/app/{cg}/{anon:anon}/7.0x1000.0x1fff' $LEAF 0x500000001:1
	equal "$(list_counts s | tail -n 1 | cut -f 8)" "[vdso] (tgid:7 range:0x1000-0x1fff)"
}

@test "losses of operf and of the daemon are counted" {
	sample '{root}/app' $LEAF 1:100
	mv s 's[1]'
	mkdir -p 's[1]/samples/current/stats/'{throttled,cpu0,cpu1}
	(
		cd 's[1]/samples/current/stats'
		touch throttled/CYCLES
		for pair in total_samples=1000 lost_kernel=1 lost_no_mapping=2 lost_bt_no_mapping=400 \
			lost_records_by_kernel=10 event_lost_overflow=20 cpu{0,1}/sample_lost_overflow=5; do
			echo "${pair#*=}" >"${pair%=*}"
		done
	)
	opimport -o out.opa 's[1]'
	equal "$(info out.opa '[.losses[]] | join(" ")')" "40 3 1 0"
}

@test "generated code is named by its .jo file, or by the dump, or not at all" {
	unpack "$DATA/jit"
	names() {
		opimport -o jit.opa --root root "$@" "$session" 2>/dev/null
		list_counts jit.opa | awk -F'\t' '$3 > 2 { sub(/.*\//, "", $4); print $3, $4, $6, $7 }'
	}
	expected=$(names)
	contains "$expected" "1567 24610.jo script_hot_loop 20000047"
	contains "$expected" "515 24610.jo script_warm_loop 20000107"
	find root -name 24610.jo -delete
	contains "$(names)" "1567 anon (tgid:24610 range:0x20000000-0x20000fff) - 47"
	equal "$(names -p "$DATA/jit")" "$expected"
	equal "$(info jit.opa .tables.lines.rows)" 2
	for folder in root/tmp/.oprofile/jitdump "$session/jitdump"; do
		install -D -t "$folder" "$DATA/jit/24610.dump"
		equal "$(names)" "$expected"
		rm -r "$folder"
	done
}

@test "generated code has its source lines, from the .jo file as from the dump" {
	unpack "$DATA/jit"
	for _ in object dump; do
		opreport -l -g --root root -p "$DATA/jit" "$session" >report
		grep -E ' script.demo:10 +24610.jo +script_hot_loop$' report
		grep -E ' \(no location information\) +24610.jo +script_warm_loop$' report
		find root -name 24610.jo -delete
	done
}

@test "dumps of other ABIs are read, the later function wins, and a cut one is damage" {
	sample "$ANON" $LEAF 0x10:1 0x110:2
	for target in elf32-i386 elf32-powerpc elf64-x86-64; do
		oprofile_files.py dump s/77.dump $target 0x5000:0x40:old 0x5100:0x20:'two words' 0x5000:0x80:new
		equal "$(list_counts s | cut -f 6 | paste -sd,)" "new,two words"
	done
	truncate -s -9 s/77.dump
	exits 3 list_counts s
	contains "$stderr" "77.dump is damaged or cut short"
	contains "$output" "two words"
}

@test "a cut file gives its whole nodes and status 3" {
	sample '{root}/lib' $LEAF 1:1000
	for cut in "0 1000" "50 1000" "104 1000" "135 1000" "136 1001" "167 1003" "168 1007" "2000 1007"; do
		sample '{root}/app' $LEAF 1:1 2:2 3:4
		truncate -s "${cut% *}" "s/samples/current/{root}/app/{dep}/{root}/app/$LEAF"
		exits 3 opimport -o out.opa s
		contains "$stderr" "{root}/app/$LEAF"
		equal "$(info out.opa .samples)" "${cut#* }"
	done
}

@test "a session may have more images than a process may open" {
	compile program thirds.c
	sample "{root}$PWD/program" $LEAF \
		"0x$(objdump -h program | awk '$2 == ".text" { print $6 }'):1"
	for i in {1..40}; do
		ln program "program$i"
		cp -r "s/samples/current/{root}/app/{dep}/{root}$PWD/program"{,"$i"}
	done
	equal "$(ulimit -n 32 && list_counts s | cut -f 6 | grep -c '[a-z]')" 41
}

@test "what cannot be read is explained" {
	mkdir -p s/samples/current/stats
	exits 1 opimport -o out.opa s
	contains "$stderr" "holds no samples"
	sample '{root}/app' $LEAF layout=10 1:1
	exits 1 opimport -o out.opa s
	contains "$stderr" "version 0x10"
	[[ ! -e out.opa ]]

	sample '{root}/app' $LEAF 1:1
	local file="s/samples/current/{root}/app/{dep}/{root}/app/$LEAF"
	cp "$file" "$file~"
	echo nonsense >s/abi
	exits 0 opimport -o out.opa s
	contains "$stderr" "$LEAF~"
	contains "$stderr" "s/abi is not a whole abi file"
	equal "$(info "$file" .samples)" 1
	mv "$file~" loose
	exits 1 opimport -o out.opa loose
	contains "$stderr" "name the session directory"
}

nodes_of() {
	oprofile_files.py native "$1" | tail -n +2
}

needs_lp64() {
	[[ $(getconf LONG_BIT) == 64 ]] || skip "the checker knows only 64-bit layouts"
}

@test "the classic form keeps every field, builds the hash table and replaces its output" {
	needs_lp64
	for layout in 13 13-i386 12-i386 11-32; do
		oprofile_files.py sample in layout=$layout order=big mtime=1700000000 callee_kernel=1 \
			anon=0x123456789a callee_anon=0x48020000 0:5 0x500000007:4000000000 more=300
		opimport -f -o out in
		exits 0 oprofile_files.py native out
		equal "${lines[*]:0:3}" \
			"0x${layout%-*} 1234.5 1700000000 1 0x123456789a 0x48020000 0x0:5 0x500000007:4000000000"
		equal "${#lines[@]}" 303
	done
}

@test "the classic form gives the tables that OProfile's own opimport gave" {
	needs_shared corpus/oprofile
	[[ $(uname -m) == x86_64 ]] || skip "those were made on x86-64"
	for name in ppc32-v13 i686-v12; do
		unpack "$SHARED_DIR/corpus/oprofile/$name"
		tar -xzf "$SHARED_DIR/corpus/oprofile/$name/imported.tar.gz" -C root
		while read -r file; do
			opimport --force --abi "$session/abi" --output out "$session/$file"
			cmp -n 32 out "$session-native/$file"
			equal "$(stat -c %s out)" "$(stat -c %s "$session-native/$file")"
			nodes_of "$session-native/$file" >theirs
			[[ -s theirs ]]
			nodes_of out | diff theirs -
		done < <(cd "$session" && find samples -type f)
	done
}

@test "the classic form refuses, skips, traces and recovers" {
	needs_lp64
	unpack "$DATA/ppc32-v13"
	oprofile_files.py sample in order=big 1:1 2:2
	exits 0 opimport -V -a "$session/abi" -o native in
	contains "$stderr" "header_ctr_count: 0x3e8"
	exits 1 opimport -o again native
	contains "$stderr" "this machine's ABI already"
	exits 1 opimport -f -o native native
	contains "$stderr" "also an input"

	grep -v mtime "$session/abi" >partial
	exits 1 opimport -a partial -o out in
	contains "$stderr" "partial is not a whole abi file: it has no usable line for offsetof_header_mtime"
	exits 1 opimport -o out "$session"
	contains "$stderr" "ends in .opa"
	cp root/srv/demo/bin/calc-ppc 1.jo
	exits 0 opimport -a "$session/abi" -o out 1.jo
	[[ ! -e out ]]

	truncate -s 140 in
	exits 3 opimport -f -a "$session/abi" -o out in
	equal "$(nodes_of out)" 0x1:1
}
