/*
 * The images that a recording or an import has met, each with the source of its names. The set
 * adds their rows to a profile, and then the symbols of the addresses that were sampled.
 */
#ifndef SYMBOLS_NAME_IMAGE_SET_H
#define SYMBOLS_NAME_IMAGE_SET_H

#include "format/image_description.h"
#include "symbols/name/namer.h"

/** Counts from 1. Unlike a row's number, it survives a change of profile. */
typedef uint32_t image_id;

struct image_set;

/** @p profile is borrowed. */
struct opa_error *image_set_create(struct opa_profile *profile, struct image_set **ret);
void image_set_destroy(struct image_set *set);
DEFINE_GUARD(image_set)

/**
 * Adds an image, unless the set has one with its identity. @p file, which may be NULL, is
 * consumed; the caller vouches that it is this image. A second program with a build-id that the
 * set already has is known by its fingerprint instead.
 */
struct opa_error *image_set_add(struct image_set *set, const struct image_description *description,
				struct elf_file *file, image_id *ret);

/** Whether the image has a source of names, so that there is no need to look for its file. */
bool image_set_has_names(const struct image_set *set, image_id image);

/** The image's open file, or NULL. */
const struct elf_file *image_set_file(const struct image_set *set, image_id image);

/** Gives the file of an image that the set had to close, or NULL if it is no longer to be had. */
struct image_reopener {
	struct opa_error *(*reopen)(void *context, image_id image, struct elf_file **ret);
	void *context;
};

/**
 * From now on, keeps at most @p most files open that came with their descriptors. Those that have
 * been idle longest are closed, and reopened when they are needed.
 */
void image_set_limit_files(struct image_set *set, size_t most, struct image_reopener reopener);

/** Grows whenever files are closed for that reason. */
uint32_t image_set_closings(const struct image_set *set);

/** Like image_set_file(), but reopens a file that had to be closed, and may close others. */
struct opa_error *image_set_use_file(struct image_set *set, image_id image,
				     const struct elf_file **ret);

/** Takes the image's names from @p namer and not from a file; with no table, no longer does. */
void image_set_use_namer(struct image_set *set, image_id image, struct namer namer);

/** Reads the names in the image's file now and closes it, so as not to run out of descriptors. */
struct opa_error *image_set_close_file(struct image_set *set, image_id image);

/** The image's row in the profile, which is added with its load segments if need be. */
struct opa_error *image_set_row(struct image_set *set, image_id image, opa_index *ret);

/** The symbol at one of the image's addresses, which lasts until the set is next changed. */
struct opa_error *image_set_find_symbol(struct image_set *set, image_id image, uint64_t address,
					struct found_symbol *ret);

/** Adds the symbols of the locations that are new in the profile since the last call. */
struct opa_error *image_set_name_locations(struct image_set *set);

/** Says that the image is still mapped somewhere. Adding it, or asking for its row, does too. */
void image_set_keep(struct image_set *set, image_id image);

/**
 * For a long recording, about once a second. Frees the symbols that have not been needed for a
 * while, and closes the files of images that were not kept; those must be added again if they
 * recur.
 */
void image_set_sweep(struct image_set *set);

/** Starts afresh in another profile, for a new segment. */
void image_set_move(struct image_set *set, struct opa_profile *profile);

/** Whether symbols that the profile had without names may have got them since. */
bool image_set_has_renamed(const struct image_set *set);

#endif
