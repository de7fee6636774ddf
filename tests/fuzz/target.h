/*
 * What a fuzzer and the replay of its findings share. A target feeds one input to a parser, and
 * ends the process if anything is amiss. It runs in an empty folder of its own.
 */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include "common/cursor.h"
#include "tests/support/support.h"

struct trial {
	struct opa_bytes input;
	bool thorough; ///< Try every command, and not just the one that the input's size picks.
};

struct fuzz_target {
	const char *name;
	void (*run)(const struct trial *trial);
	bool is_protobuf;
};

/** Also moves to a new folder under $TMPDIR, which is left for the caller's caller to remove. */
const struct fuzz_target *target_start(const char *name);
void target_run(const struct fuzz_target *target, const struct trial *trial);

// files.c

void put_file(const char *path, struct opa_bytes content);

/** Writes the files of what `tail -v -n +1 FILE...` prints. What comes before any is "in". */
void put_files(struct opa_bytes listing);

void remove_files(void);

// programs.c

/** Runs a program's main() in this process, with words that end in NULL. */
void run_program(char **words);

/** Runs the programs that read a profile, with @p operands, which spaces separate. */
void run_readers(const struct trial *trial, const char *operands);

// archive.c

/**
 * Appends a sound container around the blocks of an inflated archive. Input that has a container
 * already only gets right checksums.
 */
void frame_archive(struct opa_bytes input, char_vector *ret);

// specification.c

void try_specifications(const struct trial *trial);

// wire.c

struct wire_field {
	struct opa_bytes whole;
	uint64_t tag;
	uint64_t number;	  ///< Of a varint.
	struct opa_bytes content; ///< Of a field with a length.
};

/** Takes a protobuf field that is a varint or has a length, if one is next. */
bool wire_take(struct cursor *message, struct wire_field *ret);

/** libFuzzer's way to change bytes in place. Gives their new size. */
typedef size_t byte_mutator(uint8_t *data, size_t size, size_t room);

/** Appends @p message with one field changed, and the lengths around that put right. */
void wire_mutate(struct opa_bytes message, byte_mutator *mutate_bytes, uint64_t *state,
		 char_vector *ret);

#endif
