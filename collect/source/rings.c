#include "collect/source/rings.h"

#include "track/record.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
	/** A mapped file must be opened before it can be deleted, so records may not wait long. */
	LONGEST_PAUSE_MS = 32,
	/** Past this the rings are left to fill, and the kernel counts what it drops. */
	MAX_BACKLOG = 12 << 20,
};

struct rings {
	VECTOR(struct perf_event_mmap_page *) pages;
	VECTOR(struct pollfd) waits; ///< The stop signal, then each ring.
	size_t page_size;
	size_t data_size;
	int stop_fd;
	int ready_fd;
	pthread_t thread;
	bool running;

	pthread_mutex_t lock; ///< Guards the rest.
	char_vector backlog;
	bool have_filled;
	struct opa_error *error;
};

static void unmap_all(struct rings *rings)
{
	while (rings->pages.count)
		munmap(rings->pages.items[--rings->pages.count],
		       rings->page_size + rings->data_size);
}

static struct opa_error *map_all(struct rings *rings, const int *fds, size_t count)
{
	TRY(vector_reserve(&rings->pages, count));
	rings->page_size = (size_t)sysconf(_SC_PAGESIZE);
	rings->data_size = MAX(rings->data_size, rings->page_size);
	while (rings->pages.count < count) {
		void *page = mmap(NULL, rings->page_size + rings->data_size, PROT_READ | PROT_WRITE,
				  MAP_SHARED, fds[rings->pages.count], 0);
		if (page != MAP_FAILED) {
			TRY(vector_push(&rings->pages, page));
		} else if ((errno == EPERM || errno == ENOMEM) &&
			   rings->data_size > rings->page_size) {
			unmap_all(rings);
			rings->data_size /= 2;
		} else {
			return error_system("cannot map sample buffers; raise"
					    " kernel.perf_event_mlock_kb or ulimit -l");
		}
	}
	return NULL;
}

struct opa_error *rings_create(const int *fds, size_t count, size_t size, struct rings **ret)
{
	AUTO(rings_guard) struct rings *rings = NULL;
	TRY(ALLOCATE(rings, 1));
	pthread_mutex_init(&rings->lock, NULL);
	rings->stop_fd = eventfd(0, EFD_CLOEXEC);
	rings->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (rings->stop_fd < 0 || rings->ready_fd < 0)
		return error_system("cannot create an eventfd");
	rings->data_size = size;
	TRY(map_all(rings, fds, count));

	TRY(vector_push(&rings->waits, (struct pollfd){ .fd = rings->stop_fd, .events = POLLIN }));
	for (size_t i = 0; i < count; i++)
		TRY(vector_push(&rings->waits, (struct pollfd){ .fd = fds[i], .events = POLLIN }));
	*ret = TAKE(rings);
	return NULL;
}

void rings_destroy(struct rings *rings)
{
	if (!rings)
		return;
	rings_stop(rings);
	unmap_all(rings);
	close_guard(&rings->stop_fd);
	close_guard(&rings->ready_fd);
	pthread_mutex_destroy(&rings->lock);
	opa_error_destroy(rings->error);
	free(rings->pages.items);
	free(rings->waits.items);
	free(rings->backlog.items);
	free(rings);
}

static struct opa_error *empty_ring(struct rings *rings, struct perf_event_mmap_page *page)
{
	// The kernel keeps these in a long, and 32-bit CPUs may have no wider atomic access.
	size_t low_word = HOST_IS_BIG_ENDIAN ? sizeof(page->data_head) / sizeof(long) - 1 : 0;
	unsigned long *head_word = (unsigned long *)&page->data_head + low_word;
	unsigned long *tail_word = (unsigned long *)&page->data_tail + low_word;
	unsigned long head = __atomic_load_n(head_word, __ATOMIC_ACQUIRE);

	const char *data = (const char *)page + rings->page_size;
	size_t start = *tail_word % rings->data_size, size = head - *tail_word;
	size_t before_wrap = MIN(size, rings->data_size - start);
	TRY(vector_reserve(&rings->backlog, rings->backlog.count + size));
	TRY(vector_append(&rings->backlog, data + start, before_wrap));
	TRY(vector_append(&rings->backlog, data, size - before_wrap));
	// The kernel has written on while we copied.
	rings->have_filled |= __atomic_load_n(head_word, __ATOMIC_ACQUIRE) - *tail_word >=
			      rings->data_size - MIN(rings->data_size, (size_t)UINT16_MAX);
	__atomic_store_n(tail_word, head, __ATOMIC_RELEASE);
	return NULL;
}

/** Two rounds in a row let the records of the first be released at once. */
static struct opa_error *empty_rings_twice(struct rings *rings)
{
	const struct perf_event_header mark = { RECORD_TYPE_FINISHED_ROUND, 0, sizeof(mark) };
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < rings->pages.count; i++)
			TRY(empty_ring(rings, rings->pages.items[i]));
		TRY(vector_append(&rings->backlog, &mark, sizeof(mark)));
	}
	return NULL;
}

static void *drain(void *context)
{
	struct rings *rings = context;
	bool stopping = false;
	// The first pauses are short, for the sake of commands that last only a moment.
	for (int pause = 1; !stopping; pause = MIN(2 * pause, LONGEST_PAUSE_MS)) {
		// The kernel also wakes us when a ring is half full.
		poll(rings->waits.items, rings->waits.count, pause);
		stopping = rings->waits.items[0].revents & POLLIN;
		for (size_t i = 1; i < rings->waits.count; i++)
			if (rings->waits.items[i].revents & (POLLHUP | POLLERR))
				rings->waits.items[i].fd = -1;

		pthread_mutex_lock(&rings->lock);
		if (!rings->error && (stopping || rings->backlog.count < MAX_BACKLOG))
			rings->error = empty_rings_twice(rings);
		pthread_mutex_unlock(&rings->lock);
		eventfd_write(rings->ready_fd, 1);
	}
	return NULL;
}

struct opa_error *rings_start(struct rings *rings)
{
	errno = pthread_create(&rings->thread, NULL, drain, rings);
	rings->running = errno == 0;
	return rings->running ? NULL : error_system("cannot start a thread");
}

void rings_stop(struct rings *rings)
{
	if (!rings->running)
		return;
	eventfd_write(rings->stop_fd, 1);
	pthread_join(rings->thread, NULL);
	rings->running = false;
}

bool rings_have_filled(const struct rings *rings)
{
	return rings->have_filled;
}

int rings_ready_fd(const struct rings *rings)
{
	return rings->ready_fd;
}

struct opa_error *rings_take(struct rings *rings, char_vector *records)
{
	eventfd_t ignored;
	eventfd_read(rings->ready_fd, &ignored);

	char_vector emptied = { records->items, 0, records->capacity };
	pthread_mutex_lock(&rings->lock);
	*records = rings->backlog;
	rings->backlog = emptied;
	struct opa_error *error = TAKE(rings->error);
	pthread_mutex_unlock(&rings->lock);
	return error;
}
