#include "symbols/name/jit_lines.h"

#include <sys/param.h>

enum {
	/** V8 adds this to the address of each line, to suit the files that `perf inject` makes. */
	V8_LINE_BIAS = 0x40,
	POINTER_BYTES = 6,
	MAX_INLINING_DEPTH = 256,
};

struct source_function {
	struct opa_bytes name;
	struct opa_bytes file;
	uint32_t start_line;
};

struct source_line {
	uint32_t function;
	uint32_t line;
};

static struct opa_error *add_text(struct opa_profile *profile, struct opa_bytes text, opa_text *ret)
{
	return opa_text_add(profile, bytes_at(text.data, MIN(text.size, (size_t)OPA_MAX_TEXT_SIZE)),
			    ret);
}

/** *frame is the parent, and becomes the new frame. */
static struct opa_error *add_frame(struct opa_profile *profile, struct source_function source,
				   struct opa_bytes file, uint32_t line, opa_index *frame)
{
	struct opa_function function = { .start_line = source.start_line };
	struct opa_frame added = { .parent = *frame, .line = line };
	TRY(add_text(profile, source.name, &function.name));
	TRY(add_text(profile, source.file, &function.file));
	if (!bytes_equal(file, source.file))
		TRY(add_text(profile, file, &added.file));
	TRY(opa_add_function(profile, &function, &added.function));
	return opa_add_frame(profile, &added, frame);
}

/**
 * V8 names a function "JS:*f SCRIPT:LINE:COLUMN", and in Node 18 gives no column. Both the function
 * and the script may hold spaces.
 */
static struct opa_bytes v8_script_of(struct opa_bytes name)
{
	for (int numbers = 0; numbers < 2; numbers++) {
		const char *colon = memrchr(name.data, ':', name.size);
		size_t before = colon ? (size_t)(colon - name.data) : 0;
		if (colon &&
		    parse_number(bytes_at(colon + 1, name.size - before - 1), 10, &(uint64_t){ 0 }))
			name.size = before;
	}
	const char *space =
		memmem(name.data, name.size, " /", 2) ?: memrchr(name.data, ' ', name.size);
	size_t start = space ? (size_t)(space + 1 - name.data) : name.size;
	return bytes_at(name.data + start, name.size - start);
}

/**
 * Node often writes a script's name from memory that it has freed. That has the right size, but
 * begins with a pointer, whose high bytes are zero.
 */
static struct opa_bytes take_v8_file(struct cursor *rows, struct opa_bytes script)
{
	struct cursor ahead = *rows;
	struct opa_bytes written = cursor_until(&ahead, '\0');
	if (written.size > POINTER_BYTES || written.size > script.size ||
	    bytes_equal(written, script)) {
		*rows = ahead;
		return written;
	}
	cursor_skip(rows, script.size + 1);
	return script;
}

static struct opa_error *add_plain(struct cursor rows, struct opa_bytes name, uint64_t code,
				   uint64_t offset, bool is_v8, struct opa_profile *profile,
				   opa_index *ret)
{
	struct source_function function = { .name = name };
	struct opa_bytes file = { 0 }, best_file = { 0 }, script = v8_script_of(name);
	uint64_t count = cursor_u64(&rows), best = 0;
	uint32_t best_line = 0;
	for (uint64_t i = 0; i < count && rows.left; i++) {
		uint64_t at = cursor_u64(&rows) - code;
		uint32_t line = cursor_u32(&rows);
		cursor_skip(&rows, sizeof(uint32_t));
		struct opa_bytes written =
			is_v8 ? take_v8_file(&rows, script) : cursor_until(&rows, '\0');
		// This stands for the file of the row before.
		if (!bytes_are(written, "\xff"))
			file = written;
		if (i == 0) {
			function.file = file;
			function.start_line = line;
			offset += is_v8 && at >= V8_LINE_BIAS ? V8_LINE_BIAS : 0;
		}
		if (!rows.overrun && at <= offset && at >= best) {
			best = at;
			best_line = line;
			best_file = file;
		}
	}
	return best_line ? add_frame(profile, function, best_file, best_line, ret) : NULL;
}

/** Gives the depth of the row that holds @p address; 0 if there is none. */
static size_t find_chain(struct cursor rows, uint64_t address, struct source_line *chain)
{
	size_t depth = 0;
	while (rows.left && cursor_u64(&rows) <= address) {
		size_t kept = cursor_u16(&rows), added = cursor_u16(&rows);
		if (kept > depth || kept + added > MAX_INLINING_DEPTH)
			return 0;
		for (depth = kept; depth < kept + added; depth++) {
			chain[depth].function = cursor_u32(&rows);
			chain[depth].line = cursor_u32(&rows);
		}
	}
	return rows.overrun ? 0 : depth;
}

static struct opa_error *add_inlined(struct cursor record, uint64_t address,
				     struct opa_profile *profile, opa_index *ret)
{
	AUTO_FREE VECTOR(struct source_function) functions = { 0 };
	for (uint32_t count = cursor_u32(&record); count && record.left; count--) {
		struct source_function function = { .name = cursor_until(&record, '\0') };
		function.file = cursor_until(&record, '\0');
		function.start_line = cursor_u32(&record);
		TRY(vector_push(&functions, function));
	}
	struct source_line chain[MAX_INLINING_DEPTH];
	size_t depth = find_chain(record, address, chain);
	for (size_t i = 0; i < depth && chain[i].function < functions.count; i++) {
		struct source_function function = functions.items[chain[i].function];
		TRY(add_frame(profile, function, function.file, chain[i].line, ret));
	}
	return NULL;
}

struct opa_error *jit_lines_add_frame(const struct jit_feed *feed, struct jit_line_cache *cache,
				      struct jit_lines lines, struct opa_bytes name,
				      uint64_t offset, struct opa_profile *profile, opa_index *ret)
{
	*ret = 0;
	if (!lines.size)
		return NULL;
	if (cache->offset != lines.offset) {
		TRY(vector_reserve(&cache->bytes, (size_t)lines.size));
		ssize_t size =
			pread(feed->input.fd, cache->bytes.items, lines.size, (off_t)lines.offset);
		cache->bytes.count = size == (ssize_t)lines.size ? lines.size : 0;
		cache->offset = lines.offset;
	}
	struct cursor record = cursor_over(bytes_in(&cache->bytes), feed->big_endian);
	return lines.has_inlining ? add_inlined(record, lines.code + offset, profile, ret)
				  : add_plain(record, name, lines.code, offset,
					      feed->writer == JITDUMP_WRITER_V8, profile, ret);
}
