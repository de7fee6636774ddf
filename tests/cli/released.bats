#!/usr/bin/env bats
# Archives that earlier releases wrote open whole. See tests/data/v1/README.md.

load helpers

V1=$SOURCE_DIR/tests/data/v1

@test "both readers find every row of each version 1 archive" {
	for archive in "$V1"/*.opa "$V1"/release-1.1/*.opa; do
		exits 0 opinfo --verify "$archive"
		xz -dc "${archive%.opa}.json.xz" >expected.json
		for reader in "$BUILD_DIR/tests/tools/dump_content" "$SOURCE_DIR/spec/conformance/reader.py"; do
			"$reader" "$archive" | "$SOURCE_DIR/spec/conformance/check.py" expected.json
		done
	done
}

@test "every table that release 1.1 added is in one of its archives" {
	tables=$(for archive in "$V1"/release-1.1/*.opa; do opinfo --json --verify "$archive"; done |
		jq -r '.tables | with_entries(select(.value.rows > 0)) | keys[]')
	for table in caveats origins part_starts filters portions aliases discriminators; do
		grep -qx $table <<<"$tables"
	done
}

heavy_samples() {
	opreport -l -n event:cpu-clock "$@" 2>/dev/null | awk '$NF == "heavy" { print $1 }' | xargs
}

@test "they are reported, merged and annotated without their binaries" {
	equal "$(heavy_samples "$V1/x86_64.opa") $(heavy_samples "$V1/s390x.opa")" '178 168'
	equal "$(heavy_samples "$V1/merged.opa")" '178 175 168'
	opmerge -o again.opa "$V1"/{x86_64,armhf,s390x}.opa
	equal "$(heavy_samples again.opa)" '178 175 168'
	exits 0 opannotate -s -a "$V1/complete.opa"
	contains "$output" 'state ^= state >> 29;'
	contains "$output" $'mul.w\tr0, r1, r0'
}

@test "a new merge knows the runs that an old one holds" {
	exits 1 opmerge -o twice.opa "$V1/merged.opa" "$V1/s390x.opa"
	exits 0 opmerge --skip-duplicates -o once.opa "$V1/merged.opa" "$V1/s390x.opa"
	equal "$(info once.opa .samples)" "$(info "$V1/merged.opa" .samples)"
}

@test "opinfo counts the bytes of attachments that it does not inflate" {
	filter='"\(.tables.attachments | "\(.rows) \(.bytes)") \(.other_bytes)"'
	equal "$(opinfo --json --verify "$V1/complete.opa" | jq -r "$filter")" '4 845 2291'
	equal "$(opinfo --json "$V1/complete.opa" | jq -r "$filter")" 'null 850 2286'
}
