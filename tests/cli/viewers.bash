# Reading timelines with the Firefox Profiler's own command line, and with speedscope in Chromium.

needs_viewers() {
	local folder=$SOURCE_DIR/build/peers/viewers
	"$SOURCE_DIR/scripts/install-viewers.sh" "$folder" ||
		skip "the viewers need npm, and Node 24 or micromamba"
	PATH=$folder/node/bin:$folder/node_modules/.bin:$PATH
	export NODE_PATH=$folder/node_modules
	# By default it would ask Mozilla's symbol server. The path of its socket must be short.
	export PROFILER_CLI_NO_SYMBOLICATE=1
	PROFILER_CLI_SESSION_DIR=$(mktemp -d)
	export PROFILER_CLI_SESSION_DIR
}

teardown() {
	[[ -z ${PROFILER_CLI_SESSION_DIR:-} ]] || {
		profiler-cli stop --all >/dev/null
		rm -r "$PROFILER_CLI_SESSION_DIR"
	}
}

# firefox COMMAND...: about the file that was loaded last, in JSON.
firefox() {
	profiler-cli "$@" --session "$FIREFOX_SESSION" --json
}

firefox_load() {
	FIREFOX_SESSION=s$((++FIREFOX_LOADS))
	# On a busy machine it gives up waiting for its own daemon, which then starts all the same.
	profiler-cli load "$1" --session "$FIREFOX_SESSION" --symbol-server http://127.0.0.1:9 >&2 ||
		eventually firefox profile info >/dev/null
}

speedscope_stretches() {
	HOME=$BATS_FILE_TMPDIR node "$SOURCE_DIR/tests/programs/drive_speedscope.js" "$1"
}
