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

struct ring {
	struct perf_event_mmap_page *page;
	size_t data_size;
	int fd;
};

struct rings {
	size_t page_size;
	struct pollfd *waits; ///< The thread's own: the stop signal, then each ring.
	int stop_fd;
	int ready_fd;
	pthread_t thread;
	bool running;

	pthread_mutex_t lock; ///< Guards the rest.
	VECTOR(struct ring) mapped;
	char_vector backlog;
	bool have_filled;
	ring_observer *observe;
	void *observer;
	struct opa_error *error;
};

static void unmap_down_to(struct rings *rings, size_t count)
{
	while (rings->mapped.count > count) {
		struct ring ring = rings->mapped.items[--rings->mapped.count];
		munmap(ring.page, rings->page_size + ring.data_size);
	}
}

static struct opa_error *map_all(struct rings *rings, const int *fds, size_t count, size_t size)
{
	size_t first = rings->mapped.count;
	TRY(vector_reserve(&rings->mapped, first + count));
	while (rings->mapped.count < first + count) {
		struct ring ring = { NULL, size, fds[rings->mapped.count - first] };
		ring.page = mmap(NULL, rings->page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED,
				 ring.fd, 0);
		if (ring.page != MAP_FAILED) {
			TRY(vector_push(&rings->mapped, ring));
		} else if ((errno == EPERM || errno == ENOMEM) && size > rings->page_size) {
			unmap_down_to(rings, first);
			size /= 2;
		} else {
			return error_system("cannot map sample buffers; raise"
					    " kernel.perf_event_mlock_kb or ulimit -l");
		}
	}
	return NULL;
}

struct opa_error *rings_add(struct rings *rings, const int *fds, size_t count, size_t size)
{
	pthread_mutex_lock(&rings->lock);
	struct opa_error *error = map_all(rings, fds, count, MAX(size, rings->page_size));
	pthread_mutex_unlock(&rings->lock);
	return error;
}

void rings_destroy(struct rings *rings)
{
	if (!rings)
		return;
	rings_stop(rings);
	unmap_down_to(rings, 0);
	close_guard(&rings->stop_fd);
	close_guard(&rings->ready_fd);
	pthread_mutex_destroy(&rings->lock);
	opa_error_destroy(rings->error);
	free(rings->mapped.items);
	free(rings->waits);
	free(rings->backlog.items);
	free(rings);
}

static struct opa_error *empty_ring(struct rings *rings, struct ring ring)
{
	struct perf_event_mmap_page *page = ring.page;
	// The kernel keeps these in a long, and 32-bit CPUs may have no wider atomic access.
	size_t low_word = HOST_IS_BIG_ENDIAN ? sizeof(page->data_head) / sizeof(long) - 1 : 0;
	unsigned long *head_word = (unsigned long *)&page->data_head + low_word;
	unsigned long *tail_word = (unsigned long *)&page->data_tail + low_word;
	unsigned long head = __atomic_load_n(head_word, __ATOMIC_ACQUIRE);

	const char *data = (const char *)page + rings->page_size;
	size_t start = *tail_word % ring.data_size, size = head - *tail_word;
	size_t before_wrap = MIN(size, ring.data_size - start);
	TRY(vector_reserve(&rings->backlog, rings->backlog.count + size));
	TRY(vector_append(&rings->backlog, data + start, before_wrap));
	TRY(vector_append(&rings->backlog, data, size - before_wrap));
	// The kernel has written on while we copied.
	rings->have_filled |= __atomic_load_n(head_word, __ATOMIC_ACQUIRE) - *tail_word >=
			      ring.data_size - MIN(ring.data_size, (size_t)UINT16_MAX);
	__atomic_store_n(tail_word, head, __ATOMIC_SEQ_CST);
	if (!rings->observe || !size)
		return NULL;
	size_t most_used = __atomic_load_n(head_word, __ATOMIC_SEQ_CST) - head + size;
	return rings->observe(rings->observer,
			      bytes_at(rings->backlog.items + rings->backlog.count - size, size),
			      ring.data_size - MIN(most_used, ring.data_size));
}

/** Two rounds in a row let the records of the first be released at once. */
static struct opa_error *empty_rings_twice(struct rings *rings)
{
	const struct perf_event_header mark = { RECORD_TYPE_FINISHED_ROUND, 0, sizeof(mark) };
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < rings->mapped.count; i++)
			TRY(empty_ring(rings, rings->mapped.items[i]));
		TRY(vector_append(&rings->backlog, &mark, sizeof(mark)));
	}
	return NULL;
}

void rings_collect(struct rings *rings)
{
	pthread_mutex_lock(&rings->lock);
	rings->error = rings->error ?: empty_rings_twice(rings);
	pthread_mutex_unlock(&rings->lock);
}

bool rings_try_collect(struct rings *rings)
{
	pthread_mutex_lock(&rings->lock);
	bool has_room = rings->backlog.count < MAX_BACKLOG;
	if (has_room)
		rings->error = rings->error ?: empty_rings_twice(rings);
	pthread_mutex_unlock(&rings->lock);
	return has_room;
}

void rings_observe(struct rings *rings, ring_observer *observe, void *context)
{
	pthread_mutex_lock(&rings->lock);
	rings->observe = observe;
	rings->observer = context;
	pthread_mutex_unlock(&rings->lock);
}

static void *drain(void *context)
{
	struct rings *rings = context;
	size_t watched = 0;
	bool stopping = false;
	// The first pauses are short, for the sake of commands that last only a moment.
	for (int pause = 1; !stopping; pause = watched ? MIN(2 * pause, LONGEST_PAUSE_MS) : 1) {
		// The kernel also wakes us when a ring is half full.
		poll(rings->waits, 1 + watched, pause);
		stopping = rings->waits[0].revents & POLLIN;
		for (size_t i = 1; i <= watched; i++)
			if (rings->waits[i].revents & (POLLHUP | POLLERR))
				rings->waits[i].fd = -1;

		pthread_mutex_lock(&rings->lock);
		for (; watched < rings->mapped.count; watched++)
			rings->waits[1 + watched] =
				(struct pollfd){ rings->mapped.items[watched].fd, POLLIN, 0 };
		if (!rings->error && (stopping || rings->backlog.count < MAX_BACKLOG))
			rings->error = empty_rings_twice(rings);
		pthread_mutex_unlock(&rings->lock);
		eventfd_write(rings->ready_fd, 1);
	}
	return NULL;
}

struct opa_error *rings_create(size_t most, struct rings **ret)
{
	AUTO(rings_guard) struct rings *rings = NULL;
	TRY(ALLOCATE(rings, 1));
	pthread_mutex_init(&rings->lock, NULL);
	rings->page_size = (size_t)sysconf(_SC_PAGESIZE);
	rings->stop_fd = eventfd(0, EFD_CLOEXEC);
	rings->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (rings->stop_fd < 0 || rings->ready_fd < 0)
		return error_system("cannot create an eventfd");
	TRY(ALLOCATE(rings->waits, 1 + most));
	rings->waits[0] = (struct pollfd){ rings->stop_fd, POLLIN, 0 };

	errno = pthread_create(&rings->thread, NULL, drain, rings);
	if (errno)
		return error_system("cannot start a thread");
	rings->running = true;
	*ret = TAKE(rings);
	return NULL;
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
