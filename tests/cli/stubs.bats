#!/usr/bin/env bats
# The names of PLT stubs, from each linker and for each architecture.

load helpers
load addresses

# plt_stub FUNCTION
plt_stub() {
	llvm-objdump -d program | awk -v name="<$1@plt>:" '$2 == name { print $1 }'
}

@test "a PLT stub is named after its target" {
	echo 'int one(void), two(void); int before(void) { return one() + two(); }' >calls.c
	for linker in -fuse-ld=bfd -fuse-ld=lld; do
		gcc -shared -fPIC $linker -o program calls.c
		plt_stub two | sample_at file program >run.opa
		equal "$(functions_of run.opa)" two@plt
	done
	gcc -shared -fPIC -fcf-protection -Wl,-z,ibtplt -o program calls.c
	objdump -d program | awk '$2 == "<one@plt>:" { print $1 }' | sample_at file program >run.opa
	equal "$(functions_of run.opa)" one@plt
}

@test "so it is on other architectures, and the rest after its section" {
	echo 'int one(void), two(void); int before(void) { return one() + two(); }' >calls.c
	# Each has the size of its PLT's header and of a stub, and the last byte of a stub's code.
	for target in i686-linux-gnu:16:16:15 aarch64-linux-gnu:32:16:15 aarch64_be-linux-gnu:32:16:15 \
		armv7-linux-gnueabi:32:16:11 riscv64-linux-gnu:32:16:15; do
		IFS=: read -r triplet header size last <<<"$target"
		clang --target="$triplet" -mno-relax -w -Qunused-arguments -shared -fPIC -nostdlib -fuse-ld=lld -o program calls.c
		plt=0x$(readelf -SW program | sed -n 's/.* \.plt  *PROGBITS *\([0-9a-f]*\).*/\1/p')
		printf '%x\n' $((plt)) $((plt + header)){,} $((plt + header + size + last)){,,} |
			sample_at file program >run.opa
		equal "$triplet $(opreport -l -n run.opa | awk '{ print $1, $NF }' | paste -sd ' ')" \
			"$triplet 3 two@plt 2 one@plt 1 .plt"
	done
}

# target_of CALLER: where its last direct call leads.
target_of() {
	objdump -d --no-show-raw-insn --disassemble="$1" program |
		awk '$2 ~ /^(call|bl|jal)$/ { target = $3 } END { print target }'
}

# has_stubs WHAT: the calls in via_one and via_two lead to their stubs, in ./program and stripped.
has_stubs() {
	[[ $FILES ]] || llvm-strip -o stripped program
	for name in one two; do
		for file in ${FILES:-program stripped}; do
			printf '%x\n' $((0x$(target_of via_$name) + 4)) | sample_at file "$file" >run.opa
			equal "$1 $file $(functions_of run.opa)" "$1 $file $name@plt"
		done
	done
}

callers() {
	cat >calls.c <<-'EOF'
		int one(void), two(void);
		int via_one(void) { return one() + 1; }
		int via_two(void) { return two() + 2; }
		#ifdef ADDRESS_TAKEN
		void *address(void) { return two; }
		#endif
	EOF
	echo 'int one(void) { return 1; } int two(void) { return 2; }' >library.c
}

@test "each linker's stubs are named, in each of their layouts" {
	callers
	for flags in {bfd,gold,lld,mold}{,' -Wl,-z,now',' -DADDRESS_TAKEN',' -m32'} 'lld -Wl,-z,retpolineplt' \
		'lld -Wl,-z,retpolineplt,-z,now' 'lld -Wl,-z,force-ibt' 'bfd -m32 -Wl,-z,ibtplt'; do
		read -ra words <<<"-fuse-ld=$flags"
		gcc -shared -fPIC -nostdlib "${words[@]}" -o program calls.c 2>/dev/null
		has_stubs "$flags"
	done
}

@test "a stub for a function that is chosen at run time has that function's name" {
	callers
	cat >>calls.c <<-'EOF'
		static int any(void) { return 0; }
		static void *choose_one(void) { return any; }
		static void *choose_two(void) { return via_one; }
		int one(void) __attribute__((ifunc("choose_one"))), two(void) __attribute__((ifunc("choose_two")));
	EOF
	for flags in {bfd,gold,lld,mold}{,' -m32'}; do
		read -ra words <<<"-fuse-ld=$flags"
		gcc -static -fno-pie -nostdlib -Wl,-e,via_one "${words[@]}" -o program calls.c
		FILES=program has_stubs "$flags"
	done
}

# cross_link TRIPLET LINKER [FLAG...]: a program with a library, by clang and the given linker.
cross_link() {
	local clang=(clang --target="$1" -O1 -nostdlib -fuse-ld="$2" -Qunused-arguments)
	"${clang[@]}" -shared -fPIC -o library.so library.c
	"${clang[@]}" -Wl,-e,via_one -o program calls.c library.so "${@:3}"
}

@test "libbfd names the stubs of MIPS and 32-bit PowerPC" {
	callers
	for linker in bfd lld; do
		cross_link mipsel-linux-gnu $linker -fno-pic -no-pie
		has_stubs "mipsel $linker"
	done
	cross_link powerpc-linux-gnu bfd -fno-pic -no-pie -Wl,--secure-plt
	has_stubs powerpc
}

@test "and the entries through which 64-bit PowerPC binds its calls" {
	callers
	cross_link powerpc64le-linux-gnu bfd -s
	objdump -d program | awk '$2 == "<two@plt>:" { print $1 }' | sample_at file program >run.opa
	equal "$(functions_of run.opa)" two@plt
}

@test "the stubs that PowerPC's linkers put among the code have the same names" {
	callers
	for triplet in powerpc64le-linux-gnu powerpc-linux-gnu; do
		for linker in bfd lld; do
			cross_link $triplet $linker -fPIC -pie -msecure-plt
			FILES=program has_stubs "$triplet $linker"
		done
	done
}
