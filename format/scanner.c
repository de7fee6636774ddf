#include "format/scanner.h"

#include "common/hash.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

enum {
	SEARCH_SIZE = 64 * 1024,
	/** How much may be searched in vain: at once, and for each byte that has been read. */
	SEARCH_ALLOWANCE = 512 << 20,
	SEARCH_PER_BYTE = 4096,
	BLOCK_MAX_SIZE = BLOCK_PREFIX_SIZE + BLOCK_MAX_STORED,
};

void scanner_fault(struct scanner *scanner, const char *format, ...)
{
	if (scanner->condition.faults++)
		return;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(scanner->first_fault, sizeof(scanner->first_fault), format, arguments);
	va_end(arguments);
	scanner->condition.first_fault = scanner->first_fault;
}

static struct opa_error *check_supported(const struct input *input,
					 const struct block_prefix *prefix)
{
	if (prefix->version > OPA_FORMAT_VERSION)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"%s has format version %u, and this release reads up to version %d;"
			" use a later release of oparchive",
			input->name, prefix->version, OPA_FORMAT_VERSION);
	if (prefix->flags & BLOCK_MUST_UNDERSTAND && !block_kind_is_known(prefix->kind))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "%s needs a kind of block (%u) that this release does not know;"
				 " use a later release of oparchive",
				 input->name, prefix->kind);
	if (prefix->stored_size > BLOCK_MAX_STORED || prefix->inflated_size > BLOCK_MAX_INFLATED)
		return error_new(OPA_ERROR_LIMIT,
				 "%s: the block at byte %" PRIu64 " is past the limit of %d MiB",
				 input->name, input->offset, BLOCK_MAX_INFLATED >> 20);
	if (prefix->inflated_size > BLOCK_INFLATED_PER_BYTE * block_size(prefix))
		return error_new(OPA_ERROR_LIMIT,
				 "%s: the block at byte %" PRIu64
				 " inflates past the limit of %d times its size",
				 input->name, input->offset, BLOCK_INFLATED_PER_BYTE);
	return NULL;
}

/** Otherwise, damage every few bytes would take a time that grows with the square of the size. */
static struct opa_error *charge_search(struct scanner *scanner, size_t size)
{
	scanner->searched_in_vain += size;
	if (scanner->searched_in_vain > SEARCH_ALLOWANCE + SEARCH_PER_BYTE * scanner->input->offset)
		return error_new(OPA_ERROR_LIMIT,
				 "%s is damaged in so many places that the search for whole blocks"
				 " passed its limit at byte %" PRIu64,
				 scanner->input->name, scanner->input->offset);
	return NULL;
}

/** Consumes bytes up to the next sound prefix, or all of them. */
static struct opa_error *skip_to_any_prefix(struct input *input, struct block_prefix *prefix,
					    bool *found)
{
	for (;;) {
		struct opa_bytes ahead;
		TRY(input_peek(input, SEARCH_SIZE, &ahead));
		size_t at = block_prefix_find(ahead, 0, prefix);
		*found = at < ahead.size;
		if (*found || ahead.size < SEARCH_SIZE) {
			input_consume(input, at);
			return NULL;
		}
		input_consume(input, ahead.size - BLOCK_PREFIX_SIZE);
	}
}

static bool continues_segment(const struct scanner *scanner, const struct block_prefix *prefix)
{
	return prefix->segment == scanner->prefix.segment &&
	       prefix->sequence > scanner->prefix.sequence;
}

/**
 * Consumes damage. An attached file may be an archive itself, so a block of another segment is
 * believed only if the current segment does not resume within the length of one block.
 */
static struct opa_error *skip_damage(struct scanner *scanner, bool *found)
{
	struct block_prefix prefix;
	TRY(skip_to_any_prefix(scanner->input, &prefix, found));
	if (!*found || !scanner->condition.blocks || scanner->prefix.kind == BLOCK_END ||
	    continues_segment(scanner, &prefix))
		return NULL;

	struct opa_bytes ahead;
	TRY(input_peek(scanner->input, BLOCK_MAX_SIZE + BLOCK_PREFIX_SIZE, &ahead));
	for (size_t at = 0; (at = block_prefix_find(ahead, at, &prefix)) < ahead.size; at++) {
		if (at <= BLOCK_MAX_SIZE && continues_segment(scanner, &prefix)) {
			input_consume(scanner->input, at);
			return NULL;
		}
	}
	return charge_search(scanner, ahead.size);
}

/** What lies at the current offset, if it is not a sound block. */
struct damage {
	size_t certain_size; ///< Bytes that are known to start no block.
	bool torn;	     ///< It began as a block, and the input ended first.
};

static struct opa_error *read_block(struct scanner *scanner, bool *sound, struct damage *damage)
{
	struct input *input = scanner->input;
	struct opa_bytes ahead;
	struct block_prefix prefix;
	*sound = false;
	TRY(input_peek(input, BLOCK_PREFIX_SIZE, &ahead));
	*damage = (struct damage){ .certain_size = MIN(ahead.size, 1U) };
	if (!block_prefix_decode(ahead, &prefix)) {
		damage->torn = ahead.size < BLOCK_PREFIX_SIZE && block_marker_starts(ahead);
		return NULL;
	}

	TRY(check_supported(input, &prefix));
	size_t size = (size_t)block_size(&prefix);
	TRY(input_peek(input, size, &ahead));
	damage->torn = ahead.size < size;
	if (prefix.kind == BLOCK_ATTACHMENTS)
		damage->certain_size = MIN(size, ahead.size);
	struct opa_bytes frame = bytes_at(ahead.data + BLOCK_PREFIX_SIZE, prefix.stored_size);
	*sound = !damage->torn && hash_checksum(frame) == prefix.stored_checksum;
	if (*sound) {
		scanner->prefix = prefix;
		scanner->frame = frame;
		scanner->offset = input->offset;
		scanner->condition.blocks++;
		input_consume(input, size);
	}
	return *sound || damage->torn ? NULL : charge_search(scanner, size);
}

struct opa_error *scanner_next(struct scanner *scanner, bool *found)
{
	struct input *input = scanner->input;
	for (;;) {
		uint64_t start = input->offset;
		struct damage damage;
		TRY(read_block(scanner, found, &damage));
		if (*found || !damage.certain_size)
			return NULL;

		input_consume(input, damage.certain_size);
		TRY(skip_damage(scanner, found));
		if (!*found && damage.torn) {
			scanner->torn_size = input->offset - start;
			return NULL;
		}
		scanner->condition.skipped_bytes += input->offset - start;
		scanner_fault(scanner, "bytes %" PRIu64 " to %" PRIu64 " are damaged", start,
			      input->offset - 1);
	}
}
