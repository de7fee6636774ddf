#include "tests/fuzz/target.h"

#include "collect/daemon/settings.h"
#include "common/path.h"
#include "symbols/debug/demangle.h"
#include "symbols/name/jit_code.h"
#include "symbols/name/jit_map.h"
#include "symbols/name/kallsyms.h"
#include "symbols/name/opagent_dump.h"

#include <fcntl.h>

/** The project's test data. Each trial's folder lies beside this link. */
#define DATA "../data"

static void try_archive(const struct trial *trial)
{
	AUTO_FREE char_vector archive = { 0 };
	frame_archive(trial->input, &archive);
	put_file("in", bytes_in(&archive));
	run_readers(trial, "in");
}

static void try_profile(const struct trial *trial)
{
	put_file("in", trial->input);
	run_readers(trial, "in");
}

/** With the other parts of a directory, a JIT map or kallsyms, if the input lists them. */
static void try_perf(const struct trial *trial)
{
	put_file("kallsyms", bytes_of(""));
	put_files(trial->input);
	run_readers(trial, "in --root=. --kallsyms=kallsyms --image-path=" DATA "/perf");
}

static void try_oprofile(const struct trial *trial)
{
	put_files(trial->input);
	if (access("sample", F_OK) == 0)
		run_program((char *[]){ "opimport", "-fV", "-aabi", "-oout", "sample", NULL });
	run_readers(trial, ". --root=.");
}

/** The header's first spare byte says which program the file is read with. */
static void try_gmon(const struct trial *trial)
{
	static const char *const operands[] = {
		"in --executable=" DATA "/gmon/armhf/calls",
		"in --executable=" DATA "/gmon/powerpc/calls",
		"in --executable=" DATA "/gmon/x86_64-nopie/calls",
	};
	struct cursor header = cursor_over(trial->input, false);
	cursor_skip(&header, sizeof(uint64_t));
	put_file("in", trial->input);
	run_readers(trial, operands[cursor_u8(&header) % ARRAY_SIZE(operands)]);
}

/** Gives an address at each end of every entry that the collector finds. */
static void list_announced(bool is_dump, jit_address_vector *ret)
{
	AUTO(jit_feed_guard) struct jit_feed *feed = NULL;
	OK(jit_feed_create(open("jit-1.dump", O_RDONLY | O_CLOEXEC), is_dump, &feed));
	for (bool found = true; found;) {
		struct jit_entry entry = { 0 };
		OK(jit_feed_next(feed, &entry, &found));
		OK(vector_push(ret, (struct jit_address){ entry.address, 1 }));
		OK(vector_push(ret, (struct jit_address){ entry.address + entry.size - 1, 2 }));
	}
}

static struct opa_profile *profile_with_two_images(void)
{
	struct opa_profile *profile = new_profile();
	ADD(profile, image, .kind = OPA_IMAGE_ANONYMOUS);
	ADD(profile, image, .kind = OPA_IMAGE_JIT);
	return profile;
}

static void try_jit_map(const struct trial *trial)
{
	put_file("jit-1.dump", trial->input);
	AUTO_FREE jit_address_vector addresses = { 0 };
	list_announced(false, &addresses);
	AUTO(opa_profile_guard) struct opa_profile *profile = profile_with_two_images();
	AUTO(notices_deinit) struct notices notices = { 0 };
	AUTO_CLOSE int fd = file_holding(trial->input);
	opa_error_destroy(jit_map_name(fd, "in", &addresses, profile, &notices));
}

static uint64_t time_in_dump(void *unused, const struct jit_entry *entry)
{
	return entry->time;
}

/** Half of the addresses are sampled before the dump is read, and the rest while it is. */
static void try_perf_dump(const char *path, const jit_address_vector *addresses)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = profile_with_two_images();
	AUTO(jit_code_deinit) struct jit_code code;
	jit_code_init(&code);
	code.clock.time_of = time_in_dump;
	for (size_t i = 0; i < addresses->count; i++) {
		struct jit_address at = addresses->items[i];
		struct jit_feed *feed;
		if (i == addresses->count / 2) {
			OK(jit_feed_create(open(path, O_RDONLY | O_CLOEXEC), true, &feed));
			jit_code_follow(&code, feed);
		}
		OK(jit_code_advance(&code, i, profile));
		OK(jit_code_name(&code, i, profile,
				 &(struct opa_location){ at.address, at.image, 0, 0 }));
		jit_code_count_sample(&code, at.address, i);
	}
	OK(jit_code_advance(&code, UINT64_MAX, profile));
}

static void try_agent_dump(const char *path)
{
	AUTO(jit_dump_deinit) struct jit_dump dump = { 0 };
	opa_error_destroy(jit_dump_read(path, &dump));
	for (size_t i = 0; i < dump.functions.count; i++) {
		struct agent_function function = dump.functions.items[i];
		for (struct jit_line line; jit_next_line(&dump, &function, &line);) {
			const struct code_range *range = code_map_find(&dump.code, line.address);
			REQUIRE(!range || range->entry < dump.functions.count);
		}
	}
}

static void try_jit_dump(const struct trial *trial)
{
	put_file("jit-1.dump", trial->input);
	AUTO_FREE char *path = realpath("jit-1.dump", NULL);
	AUTO_FREE jit_address_vector addresses = { 0 };
	list_announced(true, &addresses);
	try_perf_dump(path, &addresses);
	try_agent_dump(path);
}

static void try_kallsyms(const char *path)
{
	AUTO(kallsyms_guard) struct kallsyms *kallsyms = NULL;
	uint64_t address = 0;
	opa_error_destroy(kallsyms_read_address(path, bytes_of("_stext"), &address));
	opa_error_destroy(kallsyms_read(path, &kallsyms));
	struct namer namer = { 0 };
	if (kallsyms)
		kallsyms_bind(kallsyms, (struct kernel_placement){ .module = bytes_of("") },
			      &namer);
	const struct symbol_table *table = namer.table;
	const struct symbol *symbol = table ? symbol_table_find(table, address) : NULL;
	REQUIRE(!symbol || symbol->start <= address);
}

static void try_daemon_settings(void)
{
	AUTO(daemon_settings_deinit) struct daemon_settings settings = { 0 };
	AUTO(recording_options_deinit) struct recording_options options = { 0 };
	OK(daemon_settings_load(&settings));
	opa_error_destroy(daemon_settings_apply(&settings, &options, &(struct rotation){ 0 }));
}

/** The small parsers of text: kallsyms, the daemon's settings, and C++ names to be shortened. */
static void try_text(const struct trial *trial)
{
	REQUIRE(mkdir(".oprofile", 0700) == 0);
	put_file(".oprofile/daemonrc", trial->input);
	try_kallsyms(".oprofile/daemonrc");
	try_daemon_settings();
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes name;
	OK(arena_copy(&arena, trial->input, &name));
	OK(demangle_shorten(&arena, name, &name));
}

static const struct fuzz_target targets[] = {
	{ "archive", try_archive, true },      { "perf", try_perf, false },
	{ "oprofile", try_oprofile, false },   { "gmon", try_gmon, false },
	{ "pprof", try_profile, true },	       { "folded", try_profile, false },
	{ "perf_script", try_profile, false }, { "gperftools", try_profile, false },
	{ "compressed", try_profile, false },  { "jit_map", try_jit_map, false },
	{ "jit_dump", try_jit_dump, false },   { "specification", try_specifications, false },
	{ "text", try_text, false },
};

static void enter_new_folder(void)
{
	AUTO_FREE char *folder = NULL;
	AUTO_FREE char *data = NULL;
	REQUIRE(getenv("SOURCE_DIR") && getenv("TMPDIR"));
	OK(path_join(getenv("TMPDIR"), "fuzz-XXXXXX", &folder));
	OK(path_join(getenv("SOURCE_DIR"), "tests/data", &data));
	REQUIRE(mkdtemp(folder) && chdir(folder) == 0 && symlink(data, "data") == 0);
	REQUIRE(mkdir("trial", 0700) == 0 && chdir("trial") == 0);
}

const struct fuzz_target *target_start(const char *name)
{
	enter_new_folder();
	setenv("HOME", ".", true);
	unsetenv("DEBUGINFOD_URLS");
	REQUIRE(freopen("/dev/null", "r", stdin) && freopen("/dev/null", "w", stdout));
	for (size_t i = 0; name && i < ARRAY_SIZE(targets); i++)
		if (strcmp(targets[i].name, name) == 0)
			return &targets[i];
	fail_with("there is no such target", __FILE__, __LINE__);
}

void target_run(const struct fuzz_target *target, const struct trial *trial)
{
	target->run(trial);
	remove_files();
}
