/* What people type: a line is an operand of opreport or, after -e, a list of events or of CPUs. */
#include "collect/source/cpus.h"
#include "collect/source/events.h"
#include "tests/fuzz/target.h"

#include <sys/stat.h>

static void add_samples(struct opa_profile *profile, const char *path, uint32_t id)
{
	opa_index run = ADD(profile, run, .id = text_of(profile, "run"), .time_resolution = 1);
	opa_index event =
		ADD(profile, event, .name = text_of(profile, id % 2 ? "cycles" : "faults"),
		    .period = 1000, .mask = id, .count_name = text_of(profile, "samples"));
	opa_index image = ADD(profile, image, .kind = OPA_IMAGE_FILE,
			      .path = text_of(profile, path), .identity = text_of(profile, path));
	opa_index process =
		ADD(profile, process, .run = run, .has_id = 1, .id = id / 2, .application = 1);
	opa_index thread = ADD(profile, thread, .process = process, .has_id = 1, .id = id);
	opa_index location = ADD(profile, location, .image = image, .address = id);
	opa_index text = ADD(profile, label, .key = text_of(profile, "role"),
			     .text = text_of(profile, "web"));
	opa_index labels = ADD(profile, label, .parent = text, .key = text_of(profile, "size"),
			       .is_number = 1, .number = id);
	opa_index stack = ADD(profile, stack, .location = location);
	ADD(profile, sample, .run = run, .event = event, .thread = thread, .labels = labels,
	    .stack = stack, .time = id * UINT64_C(1000000000), .cpu_plus_1 = id, .count = 1);
	ADD(profile, arc, .run = run, .event = event, .thread = thread, .kind = OPA_ARC_SAMPLED,
	    .caller = 1, .callee = location, .count = 1);
}

static void put_session(void)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	add_samples(profile, "/srv/app", 1);
	add_samples(profile, "/srv/lib/liba.so", 2);
	add_samples(profile, "/srv/lib/libb.so", 3);
	AUTO_FREE char_vector archive = archive_of(profile, 1);
	REQUIRE(mkdir("oprofile_data", 0700) == 0);
	put_file("oprofile_data/current.opa", bytes_in(&archive));
	put_file("oprofile_data/previous.opa", bytes_in(&archive));
}

static void try_collector(const char *text)
{
	AUTO_FREE u32_vector cpus = { 0 };
	opa_error_destroy(cpus_parse(bytes_of(text), &cpus));
	AUTO(event_list_deinit) struct event_list events = { 0 };
	opa_error_destroy(events_parse(text, &events));
	OK(events_complete(&events, DEFAULT_FREQUENCY));

	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	opa_index run = ADD(profile, run, .cpu_count = 1);
	for (uint32_t i = 0; i < events.requests.count; i++)
		OK(event_add_row(profile, run, &events.requests.items[i], i, NULL));
}

/** Whether an operand could name an input outside the trial's folder. */
static bool leads_outside(const char *line)
{
	bool names_images = bytes_start_with(bytes_of(line), "image") ||
			    bytes_start_with(bytes_of(line), "lib-image:");
	return strstr(line, "..") || *line == '/' ||
	       (!names_images && (strstr(line, ":/") || strstr(line, ",/")));
}

void try_specifications(const struct trial *trial)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	AUTO_FREE VECTOR(char *) words = { 0 };
	OK(vector_append(&words, ((char *[]){ "opreport", "-l", "--" }), 3));
	for (struct cursor lines = cursor_over(trial->input, false); lines.left;) {
		struct opa_bytes line;
		OK(arena_copy(&arena, cursor_until(&lines, '\n'), &line));
		if (bytes_start_with(line, "-e"))
			try_collector(line.data + strlen("-e"));
		else if (!leads_outside(line.data))
			OK(vector_push(&words, (char *)line.data));
	}
	OK(vector_push(&words, NULL));
	put_session();
	run_program(words.items);
}
