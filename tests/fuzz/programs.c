/* The real programs, whose main() local.am has renamed. */
#include "common/arena.h"
#include "common/program.h"
#include "tests/fuzz/target.h"

typedef int main_function(int argc, char **argv);
main_function opannotate_main, oparchive_main, opconvert_main, opdiff_main, opgprof_main,
	opimport_main, opinfo_main, opmerge_main, opreport_main;

static const struct {
	const char *name;
	main_function *start;
	bool finds_files;
} programs[] = {
	{ "opannotate", opannotate_main, true }, { "oparchive", oparchive_main, true },
	{ "opconvert", opconvert_main, true },	 { "opdiff", opdiff_main, true },
	{ "opgprof", opgprof_main, true },	 { "opimport", opimport_main, true },
	{ "opinfo", opinfo_main, false },	 { "opmerge", opmerge_main, false },
	{ "opreport", opreport_main, true },
};

/** Their number is a prime, so that inputs of every alignment meet each. */
static const char *const readers[] = {
	"opinfo --verify",
	"opinfo --json",
	"opreport",
	"opreport -l -w -a",
	"opreport -l -g -D smart -m all",
	"opreport -d",
	"opreport -c",
	"opreport --inclusive",
	"opreport -X -d",
	"opreport -X -c",
	"opreport --json",
	"opreport --by=process,thread",
	"opdiff --all",
	"opdiff --all --inclusive --json",
	"opannotate -s",
	"opannotate -s -a",
	"opgprof -o /dev/full", // One large count can rightly make it write a gigabyte.
	"opconvert -o - -f pprof",
	"opconvert -o - -f folded",
	"opconvert -o - -f callgrind",
	"opconvert -o - -f flamegraph",
	"opconvert -o - -f dot",
	"opconvert -o - -f gprof",
	"opconvert -o - -f firefox",
	"opconvert -o /dev/full -f perf-script", // A large count is as many samples.
	"opconvert -o - -f llvm-sample",
	"opconvert -o - -f gcc-afdo",
	"opconvert -o - -f opa time:0-1000",
	"oparchive -o -",
	"opimport -o -",
	"opmerge -o - -j 1",
};

static size_t find_program(const char *name)
{
	size_t row = 0;
	while (strcmp(programs[row].name, name) != 0)
		row++;
	return row;
}

void run_program(char **words)
{
	int count = 0;
	while (words[count])
		count++;
	optind = 0;
	int status = programs[find_program(words[0])].start(count, words);
	REQUIRE(status == EXIT_SUCCESS || status == EXIT_FAILURE || status == EXIT_DAMAGED);
}

static void run_reader(const char *reader, const char *operands)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes line;
	const char *sides = bytes_start_with(bytes_of(reader), "opdiff") ? " { } { }" : "";
	OK(arena_format(&arena, &line, "%s %s%s", reader, operands, sides));
	AUTO_FREE VECTOR(char *) words = { 0 };
	size_t own_size = strlen(reader);
	for (char *rest = (char *)line.data, *word; (word = strsep(&rest, " "));) {
		bool is_search_option = word > line.data + own_size && *word == '-';
		if (!is_search_option || programs[find_program(line.data)].finds_files)
			OK(vector_push(&words, word));
	}
	OK(vector_push(&words, NULL));
	run_program(words.items);
}

void run_readers(const struct trial *trial, const char *operands)
{
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		if (trial->thorough || i == trial->input.size % ARRAY_SIZE(readers))
			run_reader(readers[i], operands);
}
