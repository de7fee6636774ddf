#include "import/perf_script/known_endings.h"

#include "common/prefetch.h"

#include <sys/param.h>

enum {
	CACHE_LINE_SIZE = 64,
	/** About what two lines take. They come before a chain's endings, and start an old one. */
	MARGIN = 192,
	MOST_PREFETCHED = 2048,
};

void known_endings_deinit(struct known_endings *known)
{
	free(known->by_number.items);
	free(known->waiting.items);
}

/** Another thread has read the text and the chains, so none of them is in this one's cache. */
static void prefetch_ahead(const struct known_endings *known, struct script_text *text)
{
	prefetch(script_text_chain(text, 8));
	const struct chain_endings *later = script_text_chain(text, 2);
	if (!later)
		return;
	if (later->old < known->by_number.count)
		prefetch(&known->by_number.items[later->old]);
	uint64_t size = later->end - later->start;
	size -= MIN(size, (uint64_t)later->old_steps * ENDING_STEP);
	const char *start =
		input_buffered(&text->lines).data + (later->start - text->lines.offset) - MARGIN;
	for (size_t i = 0; i < MIN(size + 2 * MARGIN, MOST_PREFETCHED); i += CACHE_LINE_SIZE)
		prefetch(start + i);
}

struct opa_error *known_endings_begin(struct known_endings *known, struct script_text *text)
{
	const struct chain_endings *endings = script_text_chain(text, 0);
	if (!endings || endings->start >= text->lines.offset)
		return NULL;
	known->endings = *endings;
	prefetch_ahead(known, text);
	TRY(vector_resize(&known->by_number, endings->first_new));
	known->ending = known->by_number.items[endings->old];
	// Until this sample has been built, its longer endings stand for as much as that one does.
	for (uint32_t steps = endings->old_steps; steps < endings->steps; steps++)
		TRY(vector_push(&known->by_number, known->ending));
	return NULL;
}

void known_endings_abandon(struct known_endings *known)
{
	known->endings.steps = known->ending.size = 0;
}

struct opa_error *known_endings_end(struct known_endings *known, size_t chain,
				    struct text_place end)
{
	if (known->endings.steps > known->endings.old_steps && known->endings.end == end.offset)
		TRY(vector_push(&known->waiting,
				(struct new_endings){ known->endings, chain, end.line }));
	known_endings_abandon(known);
	return NULL;
}

static void learn_sample(struct known_endings *known, const struct script_stacks *stacks,
			 const struct new_endings *sample)
{
	const struct chain_endings *endings = &sample->endings;
	const struct script_chain *chain = &stacks->chains[sample->chain];
	struct known_ending *new_endings = &known->by_number.items[endings->first_new];
	uint32_t steps = endings->steps;
	// From the innermost, so that each ending stands for as many lines as it can.
	for (uint32_t i = 0; i < chain->location_count && steps > endings->old_steps; i++) {
		const struct pending_location *caller =
			&stacks->locations.items[chain->first_location + i];
		if (!caller->is_user_caller)
			continue;
		const struct pending_frame *frame =
			&stacks->frames.pending.items[caller->first_frame];
		// What a line means depends on its callee's, so an ending must hold both.
		uint64_t callee = frame[-1].place.offset;
		if (callee <= endings->start)
			continue;
		struct known_ending ending = {
			(uint32_t)(endings->end - frame->place.offset),
			(uint32_t)(sample->end_line - frame->place.line),
			{ caller->stack, (uint16_t)(chain->outer.depth - i), chain->outer.cut },
		};
		for (; steps > MAX((endings->end - callee) / ENDING_STEP, endings->old_steps);
		     steps--)
			new_endings[steps - endings->old_steps - 1] = ending;
	}
}

void known_endings_learn(struct known_endings *known, const struct script_stacks *stacks)
{
	for (size_t i = 0; i < known->waiting.count; i++)
		learn_sample(known, stacks, &known->waiting.items[i]);
	known->waiting.count = 0;
}
