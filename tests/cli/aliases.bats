#!/usr/bin/env bats
# Which name is shown for code that has several, and in which spelling.

load helpers
load addresses

# name_at FILE SYMBOL [OPTION...]: what a report calls the symbol's first address.
name_at() {
	address_of "$1" "$2" | sample_at file "$1" >run.opa
	folded run.opa "${@:3}" | sed 's/ 1$//; s/^[^;]*;//'
}

# twins COUNT: C functions f1, f2 and so on with equal code, and a main that calls them.
twins() {
	echo 'volatile int sink;'
	seq -f '__attribute__((noinline)) void f%g(void) { sink++; sink *= 3; }' "$1"
	echo "int main(void) { $(seq -f 'f%g();' "$1") }"
}

@test "of the C library's aliases, the one that a programmer writes is shown" {
	cat >calls.c <<-'EOF'
		#include <math.h>
		#include <stdlib.h>
		int main(int count, char **words) { return pow(count, 1.1) + exp(count) + strtol(*words, 0, 10); }
	EOF
	for linker in bfd lld; do
		gcc -static -fno-builtin -fuse-ld=$linker -o program calls.c -lm
		for name in pow exp strtol malloc; do
			equal "$linker $(name_at program $name)" "$linker $name"
		done
	done
}

@test "so it is in a shared library, which keeps old versions of a function" {
	library=$(gcc -print-file-name=libm.so.6)
	for name in pow exp floor; do
		nm -D "$library" | awk -v name=$name 'index($3, name "@@") == 1 { print $1 }' |
			sample_at file "$library" >run.opa
		equal "$(functions_of run.opa)" $name
	done
}

@test "functions that a linker folded are shown together, and each name selects them" {
	twins 2 >twins.c
	for linker in lld gold mold; do
		gcc -O1 -g -ffunction-sections -fuse-ld=$linker -Wl,--icf=all -o program twins.c
		equal "$linker $(name_at program f2)" "$linker f1 = f2"
	done
	addresses_in program main f2 | sample_at file program >run.opa
	for name in f1 f2 'f1 = f2'; do
		equal "$(opreport -l -n -i "$name" run.opa | grep -o 'f1 = f2$\|main$')" 'f1 = f2'
		equal "$(functions_of run.opa -e "$name")" main
	done
	equal "$(functions_of run.opa stack-exclude:f2)" main
}

@test "of many folded functions a few are shown, and the others still select them" {
	twins 9 >twins.c
	gcc -O1 -ffunction-sections -fuse-ld=lld -Wl,--icf=all -o program twins.c
	equal "$(name_at program f9)" 'f1 = f2 = f3 = f4 = ...'
	contains "$(opreport -l -i f9 run.opa)" 'f1 = f2'
	contains "$(opreport -l -D none run.opa)" 'f8 = f9'
}

@test "folded C++ functions are each demangled, and a constructor's two entries are one function" {
	cat >twins.cpp <<-'EOF'
		volatile int sink;
		struct shape { shape(); };
		shape::shape() { sink--; }
		template <typename T> void fill(T *) { sink++; }
		template void fill(int *);
		template void fill(char *);
		int main() {}
	EOF
	g++ -O1 -ffunction-sections -fuse-ld=lld -Wl,--icf=all -o program twins.cpp
	equal "$(name_at program _ZN5shapeC2Ev -D none)" _ZN5shapeC1Ev
	equal "$(name_at program _Z4fillIiEvPT_)" 'void fill<char>(char*) = void fill<int>(int*)'
	equal "$(name_at program _Z4fillIiEvPT_ -D short)" fill
	opconvert -o run.pb.gz run.opa
	contains "$(pprof -top run.pb.gz)" 'void fill<char>(char*) = void fill<int>(int*)'
}

@test "a D function is demangled" {
	echo 'int step(void) __asm__("_D4demo6engine4stepFiZv"); int step(void) { return 0; } int main() {}' >d.c
	gcc -o program d.c
	equal "$(name_at program _D4demo6engine4stepFiZv)" 'demo.engine.step(int)'
}

@test "Ada's names are demangled, and C's that look like them are not" {
	echo 'package Shapes is procedure Draw; end Shapes;' >shapes.ads
	echo 'package body Shapes is procedure Draw is begin null; end Draw; end Shapes;' >shapes.adb
	echo 'with Shapes; procedure Hello is begin Shapes.Draw; end Hello;' >hello.adb
	gnatmake -q hello
	equal "$(name_at hello shapes__draw)" shapes.draw
	opimport -o named.opa run.opa
	rm hello
	equal "$(functions_of named.opa stack:shapes.draw -i shapes__draw)" shapes.draw
	equal "$(functions_of named.opa -D none)" shapes__draw

	echo 'void shapes__draw(void) {} int main() {}' >lookalike.c
	gcc -o program lookalike.c
	equal "$(name_at program shapes__draw)" shapes__draw
}
