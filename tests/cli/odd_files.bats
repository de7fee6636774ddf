#!/usr/bin/env bats
# Code in files that are hard to find, or to tell apart.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load addresses

# pack ZIP FILE [PREFIX]: stores FILE as lib/FILE at the start of a page, and prints its offset.
pack() {
	python3 - "$@" <<-'EOF'
		import sys, zipfile
		with open(sys.argv[1], "wb") as file:
		    file.write("".join(sys.argv[3:]).encode())
		    with zipfile.ZipFile(file, "w") as archive:
		        archive.writestr("first", "x" * 9000, zipfile.ZIP_DEFLATED)
		        member = zipfile.ZipInfo("lib/" + sys.argv[2])
		        header_end = file.tell() + 30 + len(member.filename)
		        member.extra = bytes(65536 - header_end)
		        archive.writestr(member, open(sys.argv[2], "rb").read())
		        archive.writestr("last", "x")
		print(65536)
	EOF
}

@test "a library inside a zip is found at its path, and by the zip's name in an image path" {
	compile program inlined.c -O2
	sample_functions program file "$PWD/app.apk!/lib/program" >run.opa
	mkdir elsewhere
	pack app.apk program
	pack elsewhere/app.apk program '#!/bin/sh'
	rm program
	has_inline_chain run.opa
	rm app.apk
	lacks "$(folded run.opa)" outer
	has_inline_chain run.opa --image-path elsewhere
}
