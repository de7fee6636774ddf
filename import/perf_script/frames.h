/*
 * The frame lines of a few samples, and what each says. A large text has few distinct lines, so
 * each is parsed once, and found again by its fingerprint. Their table is far larger than the
 * processor's cache, so lines wait to be looked up together.
 */
#ifndef IMPORT_PERF_SCRIPT_FRAMES_H
#define IMPORT_PERF_SCRIPT_FRAMES_H

#include "common/hash.h"
#include "common/intern.h"
#include "format/model.h"

/** Where a line starts. */
struct text_place {
	uint64_t offset;
	uint64_t line;
};

struct known_line {
	struct fingerprint text;

	uint64_t address;
	opa_index image;
	opa_index function;
	opa_index locations[2]; ///< With no inlined frames or source: as a leaf, and as a caller.
	bool is_inlined;
	bool is_kernel;
	bool is_unmapped;
};

struct pending_frame {
	struct text_place place;
	uint32_t known; ///< Its number among the distinct lines, once it has been looked up.
	opa_text file;
	uint32_t line;
	bool is_inlined;
};

struct script_frames {
	struct opa_profile *profile;
	struct intern lines;
	u32_vector function_of_name;
	VECTOR(struct pending_frame) pending;
	bool names_images; ///< Some line that was looked up has had that field.

	// The last of the pending frames, which have not been looked up.
	size_t waiting;
	struct fingerprint fingerprints[INTERN_PREFETCH_ROWS];
	size_t text_starts[INTERN_PREFETCH_ROWS + 1];
	char_vector texts;
};

struct script_frames script_frames_for(struct opa_profile *profile);
void script_frames_deinit(struct script_frames *frames);

/** @p text must be one that script_parse_frame() accepts. It is copied. */
struct opa_error *script_frames_push(struct script_frames *frames, struct opa_bytes text,
				     struct text_place place);

/** Forgets the pending frames after the first @p count. */
void script_frames_keep(struct script_frames *frames, size_t count);

/** Looks up every frame that is waiting. */
struct opa_error *script_frames_look_up(struct script_frames *frames);

/** What the pending frame at @p place says. It must have been looked up. */
static inline struct known_line *script_frames_line(const struct script_frames *frames,
						    size_t place)
{
	return (struct known_line *)frames->lines.rows + frames->pending.items[place].known;
}

#endif
