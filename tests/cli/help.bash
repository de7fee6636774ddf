# Reading the programs' --help.

programs() {
	(cd "$BUILD_DIR/bin" && printf '%s\n' op*)
}

# terms_of PROGRAM HEADING: the first column of each section whose heading matches.
terms_of() {
	"$1" --help | sed -En "/^($2).*:\$/,/^\$/s/^ {2,6}((-., )?[^ ]+).*/\1/p"
}

# options_of PROGRAM: lines such as "-o, --output=FILE".
options_of() {
	terms_of "$1" 'Options|Other options'
}

# choices_of PROGRAM: lines such as "--sampler auto perf".
choices_of() {
	options_of "$1" | sed -En 's/^(-., )?(--[^=]*)=([^[,]*\|[^[,]*).*/\2 \3/p' | tr '|' ' '
	terms_of "$1" Formats | xargs --no-run-if-empty echo --format
}
