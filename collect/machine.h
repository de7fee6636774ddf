#ifndef COLLECT_MACHINE_H
#define COLLECT_MACHINE_H

#include "format/model.h"

/** Fills in the members of @p run that describe this machine, with texts from @p profile. */
struct opa_error *machine_describe(struct opa_profile *profile, struct opa_run *run);

/** Fills in the CPU's vendor, model, type and speed from the text of /proc/cpuinfo. */
struct opa_error *machine_parse_cpuinfo(struct opa_profile *profile, struct opa_bytes cpuinfo,
					struct opa_run *run);

#endif
