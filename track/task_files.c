#include "track/task_files.h"

#include "common/cursor.h"
#include "common/input.h"
#include "track/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	START_TIME_FIELD = 19
};

struct proc_path proc_path(uint32_t tid, const char *name)
{
	struct proc_path path;
	snprintf(path.text, sizeof(path.text), "/proc/%u/%s", tid, name);
	return path;
}

struct opa_error *running_read(uint32_t tid, const char *name, char_vector *ret)
{
	return read_optional_file(proc_path(tid, name).text, ret);
}

struct opa_bytes running_status_value(struct opa_bytes status, const char *key)
{
	for (struct cursor lines = cursor_over(status, false); lines.left;) {
		struct cursor line = cursor_over(cursor_until(&lines, '\n'), false);
		if (bytes_are(cursor_until(&line, ':'), key)) {
			cursor_until(&line, '\t');
			return cursor_rest(&line);
		}
	}
	return bytes_at(NULL, 0);
}

struct opa_bytes running_stat_field(struct opa_bytes stat, unsigned field, struct opa_bytes *name)
{
	// The name may hold spaces and brackets of its own.
	struct cursor fields = cursor_over(stat, false);
	cursor_until(&fields, '(');
	const char *end = fields.left ? memrchr(fields.next, ')', fields.left) : NULL;
	*name = cursor_bytes(&fields, end ? (size_t)(end - fields.next) : fields.left);
	cursor_skip(&fields, 1);
	while (field--)
		cursor_field(&fields);
	return cursor_field(&fields);
}

static struct opa_bytes last_field(struct opa_bytes fields)
{
	struct opa_bytes last = fields;
	for (struct cursor cursor = cursor_over(fields, false); cursor.left;)
		last = cursor_field(&cursor);
	return last;
}

static struct opa_error *read_start_time(uint32_t pid, int64_t *ret)
{
	AUTO_FREE char_vector text = { 0 };
	TRY(running_read(pid, "stat", &text));
	struct opa_bytes name;
	uint64_t ticks = 0;
	parse_number(running_stat_field(bytes_in(&text), START_TIME_FIELD, &name), 10, &ticks);
	// A second earlier, since both this and the times of files are coarse.
	*ret = (clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME)) / NANOSECONDS_PER_SECOND +
	       (int64_t)ticks / sysconf(_SC_CLK_TCK) - 1;
	return NULL;
}

struct opa_error *running_file_owner(uint32_t pid, struct file_owner *ret, bool *is_running)
{
	AUTO_FREE char_vector text = { 0 };
	uint64_t user, inner_pid = pid;
	TRY(running_read(pid, "status", &text));
	*is_running =
		parse_number(last_field(running_status_value(bytes_in(&text), "Uid")), 10, &user);
	if (!*is_running)
		return NULL;
	parse_number(last_field(running_status_value(bytes_in(&text), "NSpid")), 10, &inner_pid);
	*ret = (struct file_owner){ (uid_t)user, (uint32_t)inner_pid, 0 };
	return read_start_time(pid, &ret->started);
}

int open_owned_file(int folder, const char *path, const struct file_owner *owner)
{
	// Merely opening a device can have effects.
	struct stat status;
	if (fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
		return -1;
	AUTO_CLOSE int fd =
		openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != owner->user || status.st_mtime < owner->started)
		return -1;
	return take_fd(&fd);
}
