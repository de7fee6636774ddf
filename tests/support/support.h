/* What the unit tests share. Helpers fail the running test instead of returning errors. */
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include "common/input.h"
#include "format/model.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

/** cmocka's own assertions do not tell the analyser that they never return. */
_Noreturn void fail_with(const char *message, const char *file, int line);

static inline void expect_success(struct opa_error *error, const char *file, int line)
{
	if (error)
		fail_with(error->message, file, line);
}

#define OK(call) expect_success(call, __FILE__, __LINE__)
#define REQUIRE(condition) ((condition) ? (void)0 : fail_with(#condition, __FILE__, __LINE__))

/** The call must fail in this way, with @p words in its message. */
#define FAILS(call, kind, words) expect_failure(call, kind, words, __FILE__, __LINE__)
void expect_failure(struct opa_error *error, enum opa_error_kind kind, const char *words,
		    const char *file, int line);

opa_text text_of(struct opa_profile *profile, const char *string);

/** Adds a row given as designated initialisers: ADD(profile, stack, .location = 3). */
#define ADD(profile, type, ...)                                                                    \
	({                                                                                         \
		opa_index added_row_;                                                              \
		OK(opa_add_##type(profile, &(struct opa_##type){ __VA_ARGS__ }, &added_row_));     \
		added_row_;                                                                        \
	})

// Archives in memory

/** A nameless file with this content, positioned at its start. */
int file_holding(struct opa_bytes content);
/** The whole content of a file, which is closed. */
char_vector content_of(int fd);

struct opa_writer *writer_on(int fd, struct opa_profile *profile, uint64_t segment_id);
/** One finished segment. This empties the profile's measurements. */
char_vector archive_of(struct opa_profile *profile, uint64_t segment_id);

/** Adds everything, samples included, to @p profile. The condition's first_fault is dropped. */
struct opa_error *read_archive(struct opa_bytes archive, struct opa_profile *profile,
			       struct opa_condition *ret);
struct opa_profile *new_profile(void);
/** Reads an archive that must be sound. */
struct opa_profile *profile_of(struct opa_bytes archive);

struct inputs;
struct rewrite;
/** The archive that @p rewrite makes. */
char_vector written_by(struct rewrite *rewrite);
/** Does what opmerge does. @p keep has bits of enum merge_keep. */
struct opa_error *merge_inputs(const struct inputs *inputs, unsigned keep, bool skip_duplicates,
			       char_vector *ret);

/** Every row as a line of text that does not depend on row numbers, sorted. The caller frees it. */
char *dump_profile(const struct opa_profile *profile);
void assert_same_profile(const struct opa_profile *a, const struct opa_profile *b);

// Seeded generation

uint64_t random_next(uint64_t *state);
static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
	return bound ? (uint32_t)(random_next(state) % bound) : 0;
}

/** Adds up to @p rows rows to every table, with any values that the model allows. */
void generate_rows(struct opa_profile *profile, uint64_t *state, uint32_t rows);

#endif
