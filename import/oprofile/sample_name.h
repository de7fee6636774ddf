/* What the path of a sample file says about its counts. */
#ifndef IMPORT_OPROFILE_SAMPLE_NAME_H
#define IMPORT_OPROFILE_SAMPLE_NAME_H

#include "common/bytes.h"

/** The value of a tgid, tid or cpu that was not separated. */
#define NOT_SEPARATED UINT32_MAX

enum named_kind {
	NAMED_NOTHING,
	NAMED_PATH,
	NAMED_KERNEL, ///< no-vmlinux or a module.
	NAMED_ANONYMOUS,
};

struct named_image {
	enum named_kind kind;
	struct opa_bytes text; ///< A path, from its slash on; or an anonymous region's label.

	// Of an anonymous region.
	struct opa_bytes region; ///< TGID.START.END
	uint32_t tgid;
	uint64_t start;
	uint64_t end;
};

struct sample_name {
	struct named_image application;
	struct named_image image;  ///< Holds the sampled code, or the callers.
	struct named_image callee; ///< NAMED_NOTHING unless the file holds arcs.
	struct opa_bytes event;
	uint32_t count;
	uint32_t unit_mask;
	uint32_t tgid;
	uint32_t tid;
	uint32_t cpu;
};

/** Parses a path from its first {root} or {kern} on. The result borrows from it. */
bool sample_name_parse(struct opa_bytes path, struct sample_name *ret);

#endif
