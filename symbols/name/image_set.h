/*
 * The images that a recording or an import has met, each with the source of its names. The set
 * adds their rows to a profile, and then the symbols of the addresses that were sampled.
 */
#ifndef SYMBOLS_NAME_IMAGE_SET_H
#define SYMBOLS_NAME_IMAGE_SET_H

#include "symbols/elf/elf_file.h"
#include "symbols/elf/symbol_table.h"

/** Counts from 1. Unlike a row's number, it survives a change of profile. */
typedef uint32_t image_id;

/** As struct opa_image. */
struct image_description {
	enum opa_image_kind kind;
	enum opa_identity_kind identity_kind; ///< 0 to take it from the file, or else the path.
	struct opa_bytes identity;
	enum opa_address_space space;
	struct opa_bytes anchor;
	struct opa_bytes path;
	int64_t mtime;
};

struct image_set;

/** @p profile is borrowed. */
struct opa_error *image_set_create(struct opa_profile *profile, struct image_set **ret);
void image_set_destroy(struct image_set *set);
DEFINE_GUARD(image_set)

/**
 * Adds an image, unless the set has one with its identity. @p file, which may be NULL, is
 * consumed; the caller vouches that it is this image.
 */
struct opa_error *image_set_add(struct image_set *set, const struct image_description *description,
				struct elf_file *file, image_id *ret);

/** Whether the image has a source of names, so that there is no need to look for its file. */
bool image_set_has_names(const struct image_set *set, image_id image);

/** The image's open file, or NULL. */
const struct elf_file *image_set_file(const struct image_set *set, image_id image);

/**
 * Takes the image's names from the symbol list at @p path, which is borrowed, is the same for all
 * images, and is read when first needed. The image's address 0 is @p base in that list.
 * @p module is empty for the kernel itself.
 */
struct opa_error *image_set_use_kallsyms(struct image_set *set, image_id image, const char *path,
					 struct opa_bytes module, uint64_t base);

/** Takes the image's names from @p table, which is borrowed. Its address 0 is @p base there. */
void image_set_use_table(struct image_set *set, image_id image, const struct symbol_table *table,
			 uint64_t base);

/** Reads the names in the image's file now and closes it, so as not to run out of descriptors. */
struct opa_error *image_set_close_file(struct image_set *set, image_id image);

/** The image's row in the profile, which is added with its load segments if need be. */
struct opa_error *image_set_row(struct image_set *set, image_id image, opa_index *ret);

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

#endif
