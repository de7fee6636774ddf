#include "collect/machine.h"

#include "collect/source/cpus.h"
#include "common/arena.h"
#include "common/cursor.h"
#include "common/input.h"

#include <sys/utsname.h>

/** The first value under the first of @p keys that occurs. Each architecture has its own. */
static struct opa_bytes find_value(struct opa_bytes cpuinfo, const char *const *keys)
{
	for (; *keys; keys++) {
		for (struct cursor lines = cursor_over(cpuinfo, false); lines.left;) {
			struct cursor line = cursor_over(cursor_until(&lines, '\n'), false);
			if (bytes_are(bytes_trim(cursor_until(&line, ':')), *keys))
				return bytes_trim(cursor_rest(&line));
		}
	}
	return bytes_at(NULL, 0);
}

#define VALUE(cpuinfo, ...) find_value(cpuinfo, (const char *const[]){ __VA_ARGS__, NULL })

struct opa_error *machine_parse_cpuinfo(struct opa_profile *profile, struct opa_bytes cpuinfo,
					struct opa_run *run)
{
	struct opa_bytes vendor = VALUE(cpuinfo, "vendor_id", "CPU implementer", "mvendorid");
	struct opa_bytes model =
		VALUE(cpuinfo, "model name", "Processor", "cpu model", "cpu", "uarch");
	struct opa_bytes family = VALUE(cpuinfo, "cpu family", "CPU architecture");
	struct opa_bytes part = VALUE(cpuinfo, "CPU part", "marchid", "model", "machine");

	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes type = model, speed;
	if (vendor.size && part.size)
		TRY(arena_format(&arena, &type, "%.*s-%.*s%s%.*s", BYTES_FORMAT(vendor),
				 BYTES_FORMAT(family), family.size ? "-" : "", BYTES_FORMAT(part)));
	TRY(arena_copy(&arena, VALUE(cpuinfo, "cpu MHz", "cpu MHz static", "clock"), &speed));
	double kilohertz = strtod(speed.data, NULL) * 1000;
	run->cpu_hz = kilohertz > 0 && kilohertz < 1e9 ? (uint64_t)(kilohertz + 0.5) * 1000 : 0;

	TRY(opa_text_add(profile, vendor, &run->cpu_vendor));
	TRY(opa_text_add(profile, model.size ? model : type, &run->cpu_model));
	return opa_text_add(profile, type, &run->cpu_type);
}

struct opa_error *machine_describe(struct opa_profile *profile, struct opa_run *run)
{
	struct utsname names;
	if (uname(&names) != 0)
		return error_system("cannot get the name of this machine");
	TRY(profile_add_string(profile, names.nodename, &run->host));
	TRY(profile_add_string(profile, names.release, &run->kernel));
	TRY(profile_add_string(profile, names.machine, &run->architecture));
	// The kernel's words, which may be wider than this program's.
	run->word_bits = sizeof(long) == 8 || strstr(names.machine, "64") ? 64 : 32;
	run->byte_order = HOST_IS_BIG_ENDIAN ? OPA_BIG_ENDIAN : OPA_LITTLE_ENDIAN;
	run->cpu_count = cpus_count_online();

	AUTO_FREE char_vector text = { 0 };
	TRY(read_optional_file("/proc/cpuinfo", &text));
	TRY(machine_parse_cpuinfo(profile, bytes_in(&text), run));

	// cpuinfo has the speed of the moment, if any; the top speed says more about the CPU.
	uint64_t kilohertz;
	TRY(read_optional_file("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", &text));
	if (parse_number(bytes_trim(bytes_in(&text)), 10, &kilohertz))
		run->cpu_hz = kilohertz * 1000;
	text.count = 0;
	TRY(cpus_core_types(PMU_FOLDER, &text));
	return opa_text_add(profile, bytes_in(&text), &run->core_types);
}
