/* The state of one session's import, which its steps share. */
#ifndef IMPORT_OPROFILE_IMPORT_H
#define IMPORT_OPROFILE_IMPORT_H

#include "common/hash.h"
#include "import/importer.h"
#include "import/oprofile/cpu_types.h"
#include "import/oprofile/sample_file.h"
#include "import/oprofile/session.h"
#include "symbols/name/kallsyms.h"

/** Where the keys of a sample file lie: at `base` + key in a row of OPA_IMAGES. */
struct key_space {
	opa_index image;
	uint64_t base;
};

/** A sample file that could be read. */
struct counted_file {
	const struct session_file *file;
	uint64_t header[HEADER_FIELD_COUNT];
	opa_index event;
	opa_index thread;
	struct key_space keys; ///< For arcs, of the callers.
	struct key_space callee_keys;
};

struct session_import {
	const struct import_target *target;
	struct oprofile_session session;
	struct abi abi;
	bool has_abi;
	VECTOR(struct counted_file) files;
	const struct cpu_type *cpu; ///< NULL if it is unknown.
	struct fingerprint run_id;
	opa_index run;
	struct image_set *images;
	struct kallsyms *kallsyms; ///< The list that the user gave, once it is needed.
	struct jit_code *jit;
	struct arena arena;
};

/** Reads a sample file into @p content, from which @p ret borrows. */
struct opa_error *session_open_file(const struct session_import *import, const char *path,
				    char_vector *content, struct sample_file *ret);

/** Adds the samples and arcs of every file, once that has its rows. */
struct opa_error *session_add_counts(const struct session_import *import);

/** Gives every file its thread and its images. */
struct opa_error *session_add_images(struct session_import *import);

/** Adds an image that is known by its path and mtime. Consumes @p file, which may be NULL. */
struct opa_error *session_add_file(struct session_import *import,
				   struct image_description description, struct elf_file *file,
				   opa_index *ret);

/** Adds an image for memory that only this run knows. */
struct opa_error *session_add_region(struct session_import *import, enum opa_image_kind kind,
				     struct opa_bytes path, opa_index *ret);

/** Adds what the session's statistics say was lost. */
struct opa_error *session_add_losses(struct session_import *import);

// Generated code, from .jo files and libopagent's dumps.

struct opa_error *jit_code_create(const struct oprofile_session *session, struct jit_code **ret);
void jit_code_destroy(struct jit_code *jit);

/** The image that names the code in an anonymous region, by run-time address; or 0. */
struct opa_error *jit_find_image(struct session_import *import, struct opa_bytes label,
				 const struct named_image *region, opa_index *ret);

/** Adds the symbols of the locations in those images. */
struct opa_error *jit_name_locations(struct session_import *import);

#endif
