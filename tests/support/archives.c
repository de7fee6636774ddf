#include "common/output.h"
#include "tests/support/support.h"

#include <sys/mman.h>

_Noreturn void fail_with(const char *message, const char *file, int line)
{
	_assert_true(false, message, file, line);
	abort();
}

void expect_failure(struct opa_error *error, enum opa_error_kind kind, const char *words,
		    const char *file, int line)
{
	if (!error)
		fail_with("the call succeeded", file, line);
	if (error->kind != kind || !strstr(error->message, words))
		fail_with(error->message, file, line);
	opa_error_destroy(error);
}

opa_text text_of(struct opa_profile *profile, const char *string)
{
	opa_text text;
	OK(profile_add_string(profile, string, &text));
	return text;
}

int file_holding(struct opa_bytes content)
{
	int fd = memfd_create("test", MFD_CLOEXEC);
	OK(write_fully(fd, "test", content));
	REQUIRE(lseek(fd, 0, SEEK_SET) == 0);
	return fd;
}

char_vector content_of(int fd)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	char_vector content = { 0 };
	OK(read_whole_file(path, &content));
	close(fd);
	return content;
}

struct opa_writer *writer_on(int fd, struct opa_profile *profile, uint64_t segment_id)
{
	struct opa_writer *writer;
	struct opa_writer_options options = { "test", segment_id, 1, .flags = 0 };
	OK(opa_writer_create(fd, "test.opa", profile, &options, &writer));
	return writer;
}

char_vector archive_of(struct opa_profile *profile, uint64_t segment_id)
{
	int fd = file_holding(bytes_of(""));
	AUTO(opa_writer_guard) struct opa_writer *writer = writer_on(fd, profile, segment_id);
	OK(opa_writer_finish(writer));
	return content_of(fd);
}

struct opa_error *read_archive(struct opa_bytes archive, struct opa_profile *profile,
			       struct opa_condition *ret)
{
	AUTO_CLOSE int fd = file_holding(archive);
	AUTO(opa_reader_guard) struct opa_reader *reader = NULL;
	TRY(opa_reader_create(fd, "test.opa", profile, 0, &reader));
	const struct opa_block *block;
	do {
		TRY(opa_reader_next(reader, &block));
		for (size_t i = 0; block && i < block->sample_count; i++)
			TRY(opa_add_sample(profile, &block->samples[i], NULL));
	} while (block);
	*ret = *opa_reader_condition(reader);
	ret->first_fault = NULL;
	return NULL;
}

struct opa_profile *new_profile(void)
{
	struct opa_profile *profile;
	OK(opa_profile_create(&profile));
	return profile;
}

struct opa_profile *profile_of(struct opa_bytes archive)
{
	struct opa_profile *profile = new_profile();
	struct opa_condition condition;
	OK(read_archive(archive, profile, &condition));
	assert_int_equal(condition.faults, 0);
	return profile;
}
