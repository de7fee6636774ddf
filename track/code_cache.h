/* What the files say about each address that unwinding meets, looked up once. */
#ifndef TRACK_CODE_CACHE_H
#define TRACK_CODE_CACHE_H

#include "symbols/elf/frame_code.h"
#include "symbols/elf/go_unwind.h"
#include "track/architecture.h"
#include "track/tasks.h"

enum code_kind {
	CODE_UNREADABLE, ///< It lies in no mapping, or its file is not at hand.
	CODE_GENERATED,	 ///< In anonymous memory.
	CODE_UNKNOWN,	 ///< In a file that has neither a rule nor a symbol for it.
	CODE_GUESSED,	 ///< It has a symbol and no rule.
	CODE_STUB,	 ///< A PLT stub with no rule.
	CODE_RULED,
	CODE_GO,
};

struct code_point {
	uint64_t offset; ///< In the image; for a return address, of the call's last byte.
	image_id image;
	uint8_t kind;	///< enum code_kind
	uint8_t signal; ///< If the next instruction returns from a handler: which layout, from 1.
	bool is_in_plt : 1;
	bool has_call : 1; ///< It has been looked up as a return address.
	struct call call;
	union {
		const struct unwind_rule *rule;
		const struct frame_guess *guess;
		struct go_frame go;
	};
};

struct code_cache;

/** @p tasks is borrowed. */
struct opa_error *code_cache_create(struct tasks *tasks, struct code_cache **ret);
void code_cache_destroy(struct code_cache *cache);

/** Frees the tables of images whose files have been closed. */
void code_cache_sweep(struct code_cache *cache);

/** Looks up an instruction of a process, or the call before a return address. */
struct opa_error *code_cache_find(struct code_cache *cache, const struct architecture *architecture,
				  const address_space *space, uint64_t address, bool is_return,
				  struct code_point *ret);

/** The tables of a point's image; NULL if its file is not at hand. */
struct unwind_table *code_cache_table(const struct code_cache *cache,
				      const struct code_point *point);

/** The symbol, or else the bounds, of the function that a point is in. */
struct opa_error *code_cache_function(const struct code_cache *cache,
				      const struct code_point *point, struct found_symbol *ret);

#endif
