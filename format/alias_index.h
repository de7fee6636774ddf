/* Finding a process's row of OPA_ALIASES, in a profile that may still be growing. */
#ifndef FORMAT_ALIAS_INDEX_H
#define FORMAT_ALIAS_INDEX_H

#include "common/vector.h"
#include "format/model.h"

/** Zeroed is empty. It serves one profile. */
struct alias_index {
	u32_vector by_process;
	opa_index rows; ///< How many have been indexed.
};

static inline void alias_index_deinit(struct alias_index *index)
{
	free(index->by_process.items);
}

/** Takes in the rows that @p profile has gained. */
static inline struct opa_error *alias_index_update(struct alias_index *index,
						   const struct opa_profile *profile)
{
	while (index->rows < opa_count(profile, OPA_ALIASES)) {
		opa_index process = opa_aliases(profile)[++index->rows].process;
		if (process >= index->by_process.count)
			TRY(vector_resize(&index->by_process, (size_t)process + 1));
		index->by_process.items[process] = process ? index->rows : 0;
	}
	return NULL;
}

/** Gives 0 if the process has none. */
static inline opa_index alias_index_find(const struct alias_index *index, opa_index process)
{
	return process < index->by_process.count ? index->by_process.items[process] : 0;
}

#endif
