#include "common/output.h"
#include "common/progress.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#define ERASE_LINE "\r\033[K"

enum {
	PATIENCE_MS = 60000
};

struct terminal {
	int screen;
	int real_stderr;
	struct progress *progress;
};

static int open_terminal(void **state)
{
	struct terminal *terminal = *state;
	terminal->screen = posix_openpt(O_RDWR | O_NOCTTY);
	REQUIRE(terminal->screen >= 0 && unlockpt(terminal->screen) == 0);
	AUTO_CLOSE int fd = open(ptsname(terminal->screen), O_RDWR | O_NOCTTY);
	terminal->real_stderr = dup(STDERR_FILENO);
	REQUIRE(dup2(fd, STDERR_FILENO) >= 0 && freopen("/dev/null", "r", stdin));
	setenv("TERM", "xterm", true);
	terminal->progress = progress_create("job");
	return 0;
}

static int close_terminal(void **state)
{
	struct terminal *terminal = *state;
	progress_destroy(terminal->progress);
	dup2(terminal->real_stderr, STDERR_FILENO);
	close(terminal->real_stderr);
	return close(terminal->screen);
}

/** Reads the screen up to the end of @p text. */
static void await(const struct terminal *terminal, const char *text)
{
	char seen[1 << 16];
	for (size_t size = 0; !bytes_end_with(bytes_at(seen, size), text); size++) {
		REQUIRE(size < sizeof(seen));
		REQUIRE(poll(&(struct pollfd){ terminal->screen, POLLIN, 0 }, 1, PATIENCE_MS) == 1);
		REQUIRE(read(terminal->screen, &seen[size], 1) == 1);
	}
}

static void a_file_is_followed_unless_it_is_one_of_several(void **state)
{
	struct terminal *terminal = *state;
	AUTO_CLOSE int fd = -1;
	OK(temporary_file_create(&fd));
	REQUIRE(ftruncate(fd, 1000) == 0);
	progress_reading(terminal->progress, fd);
	await(terminal, ERASE_LINE "job: reading [                        ] 0%, ");
	lseek(fd, 500, SEEK_SET);
	await(terminal, ERASE_LINE "job: reading [############            ] 50%, ");

	progress_show(terminal->progress, "reading", 1, 4);
	progress_reading(terminal->progress, fd);
	lseek(fd, 0, SEEK_SET);
	for (int frame = 0; frame < 2; frame++)
		await(terminal, ERASE_LINE "job: reading [######                  ] 25%, ");
}

static void the_line_gives_way_to_output_that_is_no_file(void **state)
{
	struct terminal *terminal = *state;
	FILE *file = tmpfile();
	progress_writing(terminal->progress, file);
	fclose(file);
	await(terminal, "job: writing, ");
	progress_writing(terminal->progress, stderr);
	fputs("result", stderr);
	await(terminal, " s" ERASE_LINE "result");
}

static void the_line_fits_the_terminal(void **state)
{
	struct terminal *terminal = *state;
	ioctl(terminal->screen, TIOCSWINSZ, &(struct winsize){ .ws_col = 10 });
	progress_show(terminal->progress, "summing", 0, 0);
	await(terminal, "job: summ" ERASE_LINE);
}

int main(void)
{
	struct terminal terminal;
#define ON_TERMINAL(test)                                                                          \
	cmocka_unit_test_prestate_setup_teardown(test, open_terminal, close_terminal, &terminal)
	const struct CMUnitTest tests[] = {
		ON_TERMINAL(a_file_is_followed_unless_it_is_one_of_several),
		ON_TERMINAL(the_line_gives_way_to_output_that_is_no_file),
		ON_TERMINAL(the_line_fits_the_terminal),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
