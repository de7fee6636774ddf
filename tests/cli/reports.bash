# What the tests of opreport's options share. Load it after helpers and oprofile.

# rows OPREPORT-ARGUMENT...: the report with no heading, single spaces, and '|' after each line.
rows() {
	opreport -n "$@" 2>/dev/null | awk '!/^---/ { $1 = $1; printf "%s|", $0 }'
}

# total OPREPORT-ARGUMENT...: of the samples in the first class.
total() {
	opreport -n -l "$@" 2>/dev/null | awk '{ n += $1 } END { print n + 0 }'
}

# refuses TEXT OPREPORT-ARGUMENT...
refuses() {
	exits 1 opreport "${@:2}"
	# shellcheck disable=SC2154 # Set by exits.
	contains "$stderr" "$1" && equal "$output" ''
}

# sample_copies PROGRAM ARCHIVE [FLAG...]: builds copies.c, and samples each nop in its functions.
sample_copies() {
	compile "$1" copies.c -fno-align-functions "${@:3}"
	objdump -d --no-show-raw-insn "$1" |
		awk '/>:$/ { ours = /<(caller|shared)>/ } ours && $2 == "nop" { print $1 }' |
		tr -d : | sample_at file "$PWD/$1" >sampled
	oparchive -o named.opa sampled
	"$BUILD_DIR/tests/renew" named.opa "$2"
}

# A session ./s in which /app ran its own code and two libraries', and /other one of those.
two_applications() {
	sample '{root}/app' E.1000.0.all.all.all 16:10
	sample '{root}/lib/a.so' E.1000.0.all.all.all 16:20
	sample '{root}/lib/b.so' E.1000.0.all.all.all 16:40
	oprofile_files.py sample 's/samples/current/{root}/other/{dep}/{root}/lib/a.so/E.1000.0.all.all.all' 16:80
}
