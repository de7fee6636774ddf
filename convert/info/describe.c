#include "common/text.h"
#include "convert/info/survey.h"

#include <inttypes.h>

/** A value from a later release has no name. */
#define NAME_OF(value, ...)                                                                        \
	({                                                                                         \
		static const char *const names_[] = { __VA_ARGS__ };                               \
		(value) < ARRAY_SIZE(names_) ? names_[value] : NULL;                               \
	})

struct describing {
	const struct survey *survey;
	const struct opa_profile *profile;
	struct outline *outline;
};

static void put_text(const struct describing *to, const char *key, opa_text text)
{
	outline_bytes(to->outline, key, opa_text_get(to->profile, text));
}

static void put_labels(const struct describing *to, opa_index set)
{
	if (!set && !to->outline->is_json)
		return;
	outline_open(to->outline, "labels", false);
	for (; set; set = opa_labels(to->profile)[set].parent) {
		const struct opa_label *label = &opa_labels(to->profile)[set];
		struct opa_bytes key = opa_text_get(to->profile, label->key);
		if (label->is_number)
			outline_number(to->outline, key.data, label->number);
		else
			outline_bytes(to->outline, key.data,
				      opa_text_get(to->profile, label->text));
	}
	outline_close(to->outline);
}

static struct opa_error *put_run(const struct describing *to, opa_index index)
{
	struct outline *outline = to->outline;
	const struct opa_run *run = &opa_runs(to->profile)[index];
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *command;
	TRY(text_command(&arena, opa_text_get(to->profile, run->command), &command));

	outline_hex(outline, "id", opa_text_get(to->profile, run->id));
	outline_string(outline, "command", command);
	outline_date(outline, "start", run->start_time);
	outline_known_number(outline, "duration_ns", to->survey->by_run.items[index].duration);
	// Once runs are merged, samples belong to them together.
	const struct row_totals *by_run = to->survey->by_run.items;
	(by_run[0].count ? outline_known_number : outline_number)(outline, "samples",
								  by_run[index].count);
	put_text(to, "host", run->host);
	put_text(to, "kernel", run->kernel);
	put_text(to, "architecture", run->architecture);
	outline_known_number(outline, "word_bits", run->word_bits);
	outline_string(outline, "byte_order", NAME_OF(run->byte_order, NULL, "little", "big"));
	outline_open(outline, "cpu", false);
	put_text(to, "vendor", run->cpu_vendor);
	put_text(to, "model", run->cpu_model);
	put_text(to, "type", run->cpu_type);
	outline_known_number(outline, "hz", (int64_t)run->cpu_hz);
	outline_known_number(outline, "count", run->cpu_count);
	put_text(to, "core_types", run->core_types);
	outline_close(outline);
	put_text(to, "sampler", run->sampler);
	outline_string(outline, "stacks",
		       NAME_OF(run->stack_method, "none", "frame pointers", "unwound", "imported"));
	outline_known_number(outline, "time_resolution_ns", (int64_t)run->time_resolution);
	put_text(to, "comment", run->comment);
	put_labels(to, run->labels);
	return NULL;
}

static struct opa_error *put_event(const struct describing *to, opa_index index)
{
	struct outline *outline = to->outline;
	const struct opa_event *event = &opa_events(to->profile)[index];
	const struct row_totals *totals = &to->survey->by_event.items[index];
	put_text(to, "name", event->name);
	put_text(to, "description", event->description);
	outline_known_number(outline, "mask", (int64_t)event->mask);
	outline_known_number(outline, "period", (int64_t)event->period);
	outline_known_number(outline, "frequency", (int64_t)event->frequency);
	outline_string(outline, "modes",
		       NAME_OF(event->excluded, "user, kernel", "kernel", "user"));
	if (event->count_name)
		outline_number(outline, "samples", totals->count);
	else
		outline_string(outline, "samples", NULL);
	if (event->weight_name)
		outline_number(outline, "weight", totals->weight);
	else
		outline_string(outline, "weight", NULL);
	put_text(to, "weight_unit", event->weight_unit);
	return NULL;
}

static struct opa_error *put_image(const struct describing *to, opa_index index)
{
	struct outline *outline = to->outline;
	const struct opa_image *image = &opa_images(to->profile)[index];
	bool has_build_id = image->identity_kind == OPA_IDENTITY_BUILD_ID;
	bool has_fingerprint = image->identity_kind == OPA_IDENTITY_FINGERPRINT;
	put_text(to, "path", image->path);
	outline_string(
		outline, "kind",
		NAME_OF(image->kind, NULL, "file", "kernel", "module", "vdso", "jit", "anonymous"));
	outline_hex(outline, "build_id",
		    opa_text_get(to->profile, has_build_id ? image->identity : 0));
	outline_hex(outline, "fingerprint",
		    opa_text_get(to->profile, has_fingerprint ? image->identity : 0));
	outline_number(outline, "samples", to->survey->by_image.items[index].count);
	return NULL;
}

static struct opa_error *put_rows(const struct describing *to, enum opa_table table,
				  struct opa_error *(*put)(const struct describing *, opa_index))
{
	outline_open(to->outline, opa_table_name(table), true);
	for (opa_index i = 1; i <= opa_count(to->profile, table); i++) {
		outline_open(to->outline, NULL, false);
		TRY(put(to, i));
		outline_close(to->outline);
	}
	outline_close(to->outline);
	return NULL;
}

static struct opa_error *put_losses(const struct describing *to)
{
	static const char *const keys[] = {
		[OPA_LOSS_RECORDS] = "lost_records",
		[OPA_LOSS_SAMPLES] = "lost_samples",
		[OPA_LOSS_THROTTLED] = "throttled",
		[OPA_LOSS_NOT_UNWOUND] = "not_unwound",
	};
	outline_open(to->outline, "losses", false);
	for (enum opa_loss_kind kind = 1; kind < ARRAY_SIZE(keys); kind++) {
		int64_t count;
		TRY(profile_count_losses(to->profile, kind, &count));
		outline_number(to->outline, keys[kind], count);
	}
	outline_close(to->outline);
	return NULL;
}

static void put_caveats(const struct caveat_list *caveats, struct outline *outline)
{
	if (outline->is_json)
		caveat_list_write_json(caveats, json_key(&outline->json, "caveats"));
	if (!caveats->count || outline->is_json)
		return;
	outline_open(outline, "caveats", true);
	for (size_t i = 0; i < caveats->count; i++) {
		const struct listed_caveat *caveat = &caveats->items[i];
		outline_open(outline, NULL, false);
		outline_string(outline, "kind", caveat->kind);
		outline_string(outline, "text", caveat->text);
		outline_close(outline);
	}
	outline_close(outline);
}

static void put_tables(const struct survey *survey, struct outline *outline)
{
	int64_t framing = survey->bytes;
	outline_open(outline, "tables", false);
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		const struct table_size *size = &survey->tables[table];
		framing -= size->stored;
		if (outline->is_json) {
			outline_open(outline, opa_table_name(table), false);
			// The rows of attachments that were not inflated are unknown.
			(size->inflated ? outline_known_number : outline_number)(outline, "rows",
										 size->rows);
			outline_number(outline, "bytes", size->stored);
			outline_number(outline, "inflated_bytes", size->inflated);
			outline_close(outline);
		} else if (size->inflated) {
			char rows[32] = "", line[128];
			if (size->rows)
				snprintf(rows, sizeof(rows), "%" PRId64 " rows, ", size->rows);
			snprintf(line, sizeof(line), "%s%" PRId64 " bytes (%" PRId64 " inflated)",
				 rows, size->stored, size->inflated);
			outline_string(outline, opa_table_name(table), line);
		}
	}
	outline_close(outline);
	outline_number(outline, "other_bytes", framing);
}

struct opa_error *survey_describe(const struct survey *survey, struct outline *outline)
{
	const struct describing to = { survey, survey->profile, outline };
	outline_open(outline, NULL, false);
	outline_string(outline, "file", survey->name);
	outline_string(outline, "format", survey->format);
	put_text(&to, "writer", survey->writer);
	outline_known_number(outline, "bytes", survey->bytes);
	outline_known_number(outline, "segments", survey->segments);
	outline_known_number(outline, "blocks", survey->blocks);
	outline_flag(outline, "damaged", survey->damaged);
	if (outline->is_json || survey->verified)
		outline_flag(outline, "verified", survey->verified);
	outline_number(outline, "samples", survey->samples);
	put_caveats(&survey->caveats, outline);
	TRY(inventory_describe(&survey->inventory, survey->profile, outline));
	TRY(put_rows(&to, OPA_RUNS, put_run));
	TRY(put_rows(&to, OPA_EVENTS, put_event));
	TRY(put_rows(&to, OPA_IMAGES, put_image));
	TRY(put_losses(&to));
	if (survey->blocks || outline->is_json)
		put_tables(survey, outline);
	if (survey->inventory.inputs.count > 1 || outline->is_json)
		inventory_describe_inputs(&survey->inventory, survey->profile, outline);
	outline_close(outline);
	return NULL;
}
