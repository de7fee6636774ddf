#!/usr/bin/env bats
# liboparchive and the second reader, against spec/conformance and against each other.

load helpers

CONFORMANCE=$SOURCE_DIR/spec/conformance
export PYTHONDONTWRITEBYTECODE=1

library() {
	"$BUILD_DIR/tests/tools/dump_content" "$@"
}

second_reader() {
	"$CONFORMANCE/reader.py" "$@"
}

# passes READER ARCHIVES EXPECTED: the last two are folders.
passes() {
	"$1" "$2"/*.opa >content
	"$CONFORMANCE/check.py" "$3"/*.json <content
}

@test "the sources make the archives" {
	"$CONFORMANCE/make.py" . "$CONFORMANCE"/sources/*.txt
	diff --recursive --exclude='*.json' --exclude=compressed.opa . "$CONFORMANCE/archives"
	# Its bytes depend on zstd's version.
	library compressed.opa | "$CONFORMANCE/check.py" "$CONFORMANCE/archives/compressed.json"
}

@test "liboparchive passes" {
	passes library "$CONFORMANCE/archives" "$CONFORMANCE/archives"
}

@test "the second reader passes" {
	passes second_reader "$CONFORMANCE/archives" "$CONFORMANCE/archives"
}

@test "both pass the large cases" {
	"$CONFORMANCE/make.py" . "$CONFORMANCE/large/source.txt"
	passes library . "$CONFORMANCE/large"
	passes second_reader . "$CONFORMANCE/large"
}

@test "one archive has a value in every column of the schema" {
	awk '/^message/ { table = tolower($2); sub(/^partstarts$/, "part_starts", table) }
		$2 ~ /^(Column|bytes)$/ && table !~ /^(header|end|column)$/ && $3 !~ /_steps|^stated_/ {
			print table "." $3 }' "$SOURCE_DIR/spec/archive.proto" | sort >columns
	jq -r 'del(.damaged) | to_entries[] | .key + "." + (.value[] | keys[])' \
		"$CONFORMANCE/archives/every-column.json" | sort -u | diff columns -
}

@test "opinfo's exit status says what the expected files say" {
	cd "$CONFORMANCE/archives"
	checked=0
	while read -r file expected; do
		# Only a reader that adds samples up meets this limit.
		[[ $file != past-highest-sum.json ]] || continue
		status=0
		opinfo --verify "${file%.json}.opa" &>/dev/null || status=$?
		equal "$file $status" "$file $expected"
		checked=$((checked + 1))
	done < <(jq -r '"\(input_filename) \(if .refused then 1 elif .damaged then 3 else 0 end)"' -- *.json)
	((checked > 100))
}

@test "the check ignores how rows are numbered, and nothing else" {
	expected=$CONFORMANCE/archives/segments.json
	jq '.events |= reverse | .samples[].event |= 4 - . | .samples[0].time = 0' "$expected" |
		"$CONFORMANCE/check.py" "$expected"
	for change in '.events |= reverse' '.damaged = true' '.samples[0].count += 1' '.bins = [{}]' \
		'.events += [.events[0]]' 'del(.samples[0])' '{refused: "limit"}' empty '., .'; do
		jq "$change" "$expected" >changed
		exits 1 "$CONFORMANCE/check.py" "$expected" <changed
	done
}

@test "the readers agree on a recording, on what is made from it, and on damaged copies" {
	needs_perf_events
	compile thirds thirds.c
	operf -g -F 2000 --label site=east -o run.opa ./thirds 0.3
	operf -g -F 2000 --append -o run.opa sh -c './thirds 0.1 && ls -lR /usr/include >/dev/null'
	opmerge -o merged.opa run.opa
	oparchive --sources -o complete.opa run.opa image:thirds
	opconvert -o run.pb.gz complete.opa
	opimport -o imported.opa run.pb.gz
	middle=$(($(stat -c %s run.opa) / 2))
	head -c $middle run.opa >cut.opa
	cat cut.opa <(tail -c +$((middle + 100)) run.opa) complete.opa >holed.opa

	for file in *.opa; do library "$file" >"${file%.opa}.json"; done
	equal "$(jq -c '[.damaged, ([.samples[].count] | add)]' run.json)" "[false,$(info run.opa .samples)]"
	equal "$(jq .damaged cut.json holed.json | xargs)" 'true true'
	passes second_reader . .
}
