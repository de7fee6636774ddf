#include "import/lookalikes.h"

#include "common/decompress.h"
#include "format/session.h"

#define FORMATS_READ                                                                               \
	"archives, perf.data, the text of 'perf script', OProfile's sessions, gmon.out, pprof,"    \
	" gperftools' CPU profiles and folded stacks are read"
#define REPORT "it is a report; name the recording that it was made from"
#define UTF_16 "it is UTF-16 text; convert it with 'iconv -f UTF-16 -t UTF-8'"

/** The first that fits counts. */
static const struct {
	const char *sign;
	bool is_anywhere; ///< Near the start, and not only at it.
	const char *explanation;
} lookalikes[] = {
	{ "\177ELF", false, "it is a program; record one with 'operf PROGRAM'" },
	{ "BZh", false,
	  "it is a bzip2 file; unpack it, and if 'perf archive' made it, give the folder to --image-path" },
	{ "PK\3\4", false, "it is a zip file; unpack it with 'unzip'" },
	{ "ustar", true, "it is a tar file; unpack it with 'tar -xf'" },
	{ "\xff\xfe", false, UTF_16 },
	{ "\xfe\xff", false, UTF_16 },
	{ "SIMPLEPERF", false, "it is simpleperf's report for Android Studio; name the perf.data" },
	{ "OPFILE", false, "it is a raw file of OProfile's operf; name its session directory" },
	{ "FLR", false, "it is a Java flight recording; convert it to pprof or folded stacks" },
	{ "# callgrind", false, "it is a callgrind file; open it with kcachegrind" },
	{ "\nevents: ", true, "it is a callgrind file; open it with kcachegrind" },
	{ "CPU: ", false, REPORT },
	{ "Flat profile:", false, REPORT },
	{ "\n# Samples: ", true, REPORT },
	{ "schemaversion=", true, REPORT },
	{ "# tracer: ", false,
	  "it is a trace of ftrace's; record its events with 'perf record -e'" },
	{ "{", false, "it is JSON; convert it to pprof or folded stacks" },
	{ "<", false, "it is XML or HTML; " FORMATS_READ },
};

static const char *explain(struct opa_bytes start)
{
	if (compression_of(start))
		return "it is compressed twice; unpack it once";
	for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++) {
		const char *sign = lookalikes[i].sign;
		if (lookalikes[i].is_anywhere
			    ? memmem(start.data, start.size, sign, strlen(sign)) != NULL
			    : bytes_start_with(start, sign))
			return lookalikes[i].explanation;
	}
	return memchr(start.data, '\0', start.size)
		       ? "it is binary data of an unknown kind; " FORMATS_READ
		       : "it is text, but holds no stacks; " FORMATS_READ;
}

struct opa_error *explain_unknown_input(const struct import_source *source)
{
	const char *why = !source->input ? "it is a directory with no " SESSION_CURRENT
					   ", and no samples of OProfile's; name the profile itself"
			  : !source->start.size ? "it is empty; record or copy it again"
						: explain(source->start);
	return error_new(OPA_ERROR_UNSUPPORTED, "%s is not a profile: %s", source->name, why);
}
