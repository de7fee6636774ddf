#include "import/perf/recording.h"

#include "import/identity.h"
#include "track/architecture.h"

#include <fnmatch.h>
#include <linux/perf_event.h>

void perf_data_init(struct perf_data *recording, const char *name, struct notices *notices)
{
	*recording = (struct perf_data){ .name = name, .notices = notices };
	perf_data_init_event_ids(recording);
	perf_data_init_build_ids(recording);
	simpleperf_init(&recording->simpleperf);
}

void perf_data_deinit(struct perf_data *recording)
{
	arena_deinit(&recording->storage);
	free(recording->events.items);
	intern_deinit(&recording->event_ids);
	intern_deinit(&recording->build_ids);
	string_pool_deinit(&recording->event_names);
	simpleperf_deinit(&recording->simpleperf);
}

bool perf_data_has_argument(const struct perf_data *recording, const char *pattern)
{
	for (struct cursor command = cursor_over(recording->command, false); command.left;) {
		const char *argument = cursor_until(&command, '\0').data;
		if (strcmp(argument, "--") == 0)
			break;
		if (fnmatch(pattern, argument, 0) == 0)
			return true;
	}
	return false;
}

unsigned perf_data_word_bits(const struct perf_data *recording)
{
	struct opa_bytes name = recording->architecture;
	if (!name.size)
		return 0;
	bool is_wide = memmem(name.data, name.size, "64", 2) || bytes_are(name, "s390x") ||
		       bytes_are(name, "alpha");
	return is_wide ? 64 : 32;
}

/** Spells the CPU's type as operf does, so that raw events from the two can be added up. */
static struct opa_error *describe_cpu(const struct perf_data *recording,
				      struct opa_profile *profile, struct opa_run *run)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes id = recording->cpu_id, type = id.size ? id : recording->cpu_model;
	struct cursor fields = cursor_over(id, false);
	char separator = id.size && memchr(id.data, ',', id.size) ? ',' : '-';
	struct opa_bytes vendor = cursor_until(&fields, separator);
	struct opa_bytes family = cursor_until(&fields, separator);
	uint64_t number;
	if (bytes_are(recording->architecture, "aarch64") && parse_number(id, 16, &number)) {
		// MIDR_EL1 has the implementer in its top byte, and the part from bit 4 on.
		TRY(arena_format(&arena, &vendor, "0x%02x", (unsigned)(number >> 24 & 0xff)));
		TRY(arena_format(&arena, &type, "%s-8-0x%03x", vendor.data,
				 (unsigned)(number >> 4 & 0xfff)));
	} else if (bytes_end_with(recording->architecture, "86") ||
		   bytes_are(recording->architecture, "x86_64")) {
		// With dashes, the model is in hexadecimal.
		if (parse_number(cursor_until(&fields, separator), separator == ',' ? 10 : 16,
				 &number))
			TRY(arena_format(&arena, &type, "%.*s-%.*s-%u", BYTES_FORMAT(vendor),
					 BYTES_FORMAT(family), (unsigned)number));
	} else {
		vendor.size = 0;
	}
	TRY(opa_text_add(profile, vendor, &run->cpu_vendor));
	TRY(opa_text_add(profile, recording->cpu_model.size ? recording->cpu_model : type,
			 &run->cpu_model));
	TRY(opa_text_add(profile, recording->core_types, &run->core_types));
	return opa_text_add(profile, type, &run->cpu_type);
}

bool perf_data_can_unwind(const struct perf_data *recording)
{
	return recording->copies_stacks && architecture_perf_mask(recording->architecture);
}

struct opa_error *perf_data_add_run(const struct perf_data *recording, struct opa_profile *profile,
				    opa_index *ret)
{
	struct opa_run run = {
		.word_bits = perf_data_word_bits(recording),
		.byte_order = recording->big_endian ? OPA_BIG_ENDIAN : OPA_LITTLE_ENDIAN,
		.cpu_count = recording->cpu_count,
		.start_time = recording->start_time,
		.start_clock = recording->start_clock,
	};
	for (size_t i = 0; i < recording->events.count; i++) {
		uint64_t fields = recording->events.items[i].layout.sample_type;
		if (fields & PERF_SAMPLE_TIME)
			run.time_resolution = 1;
		if (fields & PERF_SAMPLE_CALLCHAIN)
			run.stack_method = OPA_STACKS_FRAME_POINTERS;
	}
	if (perf_data_can_unwind(recording) ||
	    (run.stack_method && simpleperf_chain_traits(recording).are_unwound))
		run.stack_method = OPA_STACKS_UNWOUND;
	TRY(opa_text_add(profile, recording->host, &run.host));
	TRY(opa_text_add(profile, recording->release, &run.kernel));
	TRY(opa_text_add(profile, recording->architecture, &run.architecture));
	TRY(opa_text_add(profile, recording->command, &run.command));
	TRY(describe_cpu(recording, profile, &run));
	TRY(simpleperf_add_labels(&recording->simpleperf, profile, &run.labels));
	return import_whole_run(
		profile, (struct whole_run){ "perf.data", recording->content, .run = run }, ret);
}
