/* Which program a process runs. No record says so: it follows from names and mappings. */
#ifndef TRACK_PROGRAM_H
#define TRACK_PROGRAM_H

#include "track/tasks.h"

/** Makes @p process run another program from @p time on, of which only the name is known yet. */
void program_start(struct tasks *tasks, struct process *process, uint32_t name, uint64_t time);

/** Takes note of an @p image that the process has mapped. If that is its program, says so. */
struct opa_error *program_note_mapping(struct tasks *tasks, const struct alias_finder *aliases,
				       struct process *process, struct opa_bytes path,
				       struct mapped_image image, bool *is_program);

/** Such as ld-linux-x86-64.so.2 or ld-musl-armhf.so.1, cut to the length of a task's name. */
bool is_loader_name(struct opa_bytes name);

#endif
