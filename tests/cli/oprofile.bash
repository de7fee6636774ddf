# What the tests of OProfile's data share.

export DATA=$SOURCE_DIR/tests/data/oprofile
PATH=$BUILD_DIR/tests/tools:$SOURCE_DIR/tests/tools:$PATH

# unpack CASE-FOLDER: into ./root, with the session in $session.
unpack() {
	rm -rf root
	mkdir root
	tar -xzf "$1/session.tar.gz" --no-same-owner -C root
	# shellcheck disable=SC2034 # For the caller.
	session=root/srv/demo/sessions/${1##*/}
}

# sample IMAGE LEAF [SETTING=VALUE...] [KEY:COUNT...]: a file of /app in the session ./s.
sample() {
	oprofile_files.py sample "s/samples/current/{root}/app/{dep}/$1/$2" "${@:3}"
}
