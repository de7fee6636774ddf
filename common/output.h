/*
 * Output that appears whole or not at all. A regular file is written under a temporary name and
 * renamed; "-", devices and pipes are written directly.
 */
#ifndef COMMON_OUTPUT_H
#define COMMON_OUTPUT_H

#include "common/bytes.h"
#include "common/error.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

/** For a new folder, before the umask. */
#define FOLDER_MODE 0777

struct output {
	FILE *stream;
	const char *name; ///< For messages.
	char *path;	  ///< Where the file will appear, or NULL if it is written directly.
	char *temporary;  ///< Its name until then, if it needs one.
	bool published;
};

/** Whether @p path means standard output. */
bool output_is_standard(const char *path);

/** @p path is borrowed. A new file gets @p mode less the umask; a replacement gets no more. */
struct opa_error *output_create(const char *path, mode_t mode, struct output **ret);

/** Discards a file that has not been published. */
void output_destroy(struct output *output);
DEFINE_GUARD(output)

/** Holds back the signals that end a program, if @p wanted, while a file has a temporary name. */
sigset_t interrupts_hold(bool wanted);
void interrupts_release(const sigset_t *before);

/** Gives the file its name now, and leaves it open: for a recording that is read as it grows. */
struct opa_error *output_publish(struct output *output);

/** Reports any earlier failure of the stream, publishes the file and closes it. */
struct opa_error *output_finish(struct output *output);

/** Whether it is the same file, with the same size. */
bool file_is_unchanged(const struct stat *now, const struct stat *before);

/**
 * Like output_create(), for a new version of the file @p old_fd at @p path, which the caller has
 * locked. It gets the same owner and permissions.
 */
struct opa_error *output_create_successor(const char *path, int old_fd, struct output **ret);

/** Syncs it, and puts it in the old file's place, unless that has moved or grown since @p old. */
struct opa_error *output_succeed(struct output *output, const struct stat *old, bool *has_replaced);

/** Makes the missing folders that lead to @p path. */
struct opa_error *output_make_parents(const char *path);

/**
 * Gives the place of @p path under @p root, for the caller to free(), and makes the folders on the
 * way. @p path may come from an input: a ".." that would lead out becomes "__", and links under
 * @p root are refused.
 */
struct opa_error *output_place_within(const char *root, struct opa_bytes path, char **ret);

/** Fails if writing to @p path would replace @p input_path. Either may be "-". */
struct opa_error *output_check_not_input(const char *path, const char *input_path);

/** Fails if @p path is, or leads through, a symbolic link that another user may have planted. */
struct opa_error *output_check_link(const char *path);

/** Fails if publishing would replace a running recording. Creating and publishing check this. */
struct opa_error *output_check_no_writer(const struct output *output);

#define error_being_written(name)                                                                  \
	error_new(OPA_ERROR_USAGE,                                                                 \
		  "%s is being written by another program; wait, or choose another file", name)

/** Fails if @p output is a terminal, which binary data would garble. */
struct opa_error *output_check_not_terminal(const struct output *output);

/** A file with no name, in $TMPDIR, else /tmp, else on a board without that the current folder. */
struct opa_error *temporary_file_create(int *ret);

struct opa_error *write_fully(int fd, const char *name, struct opa_bytes bytes);

#endif
