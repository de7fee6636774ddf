#include "collect/agent/dump_writer.h"

#include "common/error.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	/** Readers limit the size of a record. */
	MAX_COPIED_CODE = 8 << 20
};

/** The linker puts this at the library's own ELF header. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

struct dump_writer {
	bool for_operf;
	pthread_mutex_t lock; ///< Guards the rest.
	int fd;		      ///< -1 once the dump has been given up.
	pid_t pid;
	void *marker;
	unsigned long loads;
};

static uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int write_all(int fd, const char *bytes, size_t size)
{
	for (ssize_t written; size; bytes += written, size -= (size_t)written) {
		written = RETRY(write(fd, bytes, size));
		if (written < 0)
			return -1;
	}
	return 0;
}

static int close_file(struct dump_writer *writer)
{
	if (writer->marker != MAP_FAILED)
		munmap(writer->marker, JITDUMP_HEADER_SIZE);
	int result = writer->fd >= 0 ? close(writer->fd) : 0;
	writer->marker = MAP_FAILED;
	writer->fd = -1;
	return result;
}

static int open_file(struct dump_writer *writer)
{
	const char *folder = writer->for_operf ? NULL : secure_getenv("JITDUMPDIR");
	char *path;
	writer->pid = getpid();
	if (asprintf(&path, "%s/jit-%d.dump", folder && *folder ? folder : "/tmp", writer->pid) < 0)
		return -1;
	// Others may write to the folder, so no file that is there already is trusted.
	unlink(path);
	writer->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	free(path);

	uint32_t start[] = { JITDUMP_MAGIC,
			     JITDUMP_VERSION,
			     JITDUMP_HEADER_SIZE,
			     own_header.e_machine,
			     writer->for_operf ? JITDUMP_WRITER_FOR_OPERF : 0,
			     (uint32_t)writer->pid };
	uint64_t time_and_flags[] = { now(), 0 };
	if (writer->fd < 0 || write_all(writer->fd, (char *)start, sizeof(start)) != 0 ||
	    write_all(writer->fd, (char *)time_and_flags, sizeof(time_and_flags)) != 0)
		return -1;
	// Where this is forbidden, operf still finds the dump in /tmp by its name.
	writer->marker =
		mmap(NULL, JITDUMP_HEADER_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, writer->fd, 0);
	return 0;
}

struct dump_writer *dump_writer_create(bool for_operf)
{
	struct dump_writer *writer = malloc(sizeof(*writer));
	if (!writer)
		return NULL;
	*writer = (struct dump_writer){ .for_operf = for_operf, .fd = -1, .marker = MAP_FAILED };
	pthread_mutex_init(&writer->lock, NULL);
	if (open_file(writer) == 0)
		return writer;
	int cause = errno;
	dump_writer_destroy(writer);
	errno = cause;
	return NULL;
}

int dump_writer_destroy(struct dump_writer *writer)
{
	int result = close_file(writer);
	pthread_mutex_destroy(&writer->lock);
	free(writer);
	return result;
}

static int append(struct dump_writer *writer, const char *bytes, size_t size)
{
	// A child's code is not its parent's.
	if (writer->pid != getpid() && (close_file(writer) != 0 || open_file(writer) != 0))
		return -1;
	struct stat status;
	if (writer->for_operf && fstat(writer->fd, &status) == 0 && !status.st_nlink)
		close_file(writer);
	if (write_all(writer->fd, bytes, size) == 0)
		return 0;
	// Nothing could be read after half a record.
	int cause = errno;
	close_file(writer);
	errno = cause;
	return -1;
}

int batch_begin(struct batch *batch, struct dump_writer *writer)
{
	*batch = (struct batch){ .writer = writer, .record = -1 };
	batch->stream = open_memstream(&batch->bytes, &batch->size);
	return batch->stream ? 0 : -1;
}

static void end_record(struct batch *batch)
{
	if (batch->record < 0 || fflush(batch->stream) != 0 || ferror(batch->stream))
		return;
	uint32_t size = (uint32_t)(batch->size - (size_t)batch->record);
	memcpy(batch->bytes + batch->record + sizeof(uint32_t), &size, sizeof(size));
}

int batch_end(struct batch *batch)
{
	end_record(batch);
	int result = ferror(batch->stream) ? -1 : 0;
	if (fclose(batch->stream) != 0)
		result = -1;
	if (result == 0) {
		pthread_mutex_lock(&batch->writer->lock);
		result = append(batch->writer, batch->bytes, batch->size);
		pthread_mutex_unlock(&batch->writer->lock);
	}
	free(batch->bytes);
	return result;
}

static void begin_record(struct batch *batch, enum jitdump_record type)
{
	end_record(batch);
	batch->record = ftell(batch->stream);
	batch_u32(batch, type);
	batch_u32(batch, 0); // Its size, once that is known.
	batch_u64(batch, now());
}

void batch_record(struct batch *batch, enum jitdump_record type, uint64_t address)
{
	begin_record(batch, type);
	batch_u64(batch, address);
}

void batch_load(struct batch *batch, const char *name, uint64_t address, const void *code,
		uint64_t size)
{
	begin_record(batch, JITDUMP_LOAD);
	batch_u32(batch, (uint32_t)getpid());
	batch_u32(batch, (uint32_t)syscall(SYS_gettid));
	batch_u64(batch, address);
	batch_u64(batch, address);
	batch_u64(batch, size);
	batch_u64(batch, __atomic_fetch_add(&batch->writer->loads, 1, __ATOMIC_RELAXED));
	batch_string(batch, name);
	if (batch->writer->for_operf || size > MAX_COPIED_CODE)
		return;
	if (code)
		fwrite(code, 1, (size_t)size, batch->stream);
	for (uint64_t i = 0; !code && i < size; i++)
		putc_unlocked(0, batch->stream);
}

void batch_u16(struct batch *batch, uint16_t value)
{
	fwrite_unlocked(&value, sizeof(value), 1, batch->stream);
}

void batch_u32(struct batch *batch, uint32_t value)
{
	fwrite_unlocked(&value, sizeof(value), 1, batch->stream);
}

void batch_u64(struct batch *batch, uint64_t value)
{
	fwrite_unlocked(&value, sizeof(value), 1, batch->stream);
}

void batch_string(struct batch *batch, const char *string)
{
	fwrite_unlocked(string, strlen(string) + 1, 1, batch->stream);
}
