/* From the names in a session's paths to rows of images, processes and threads. */
#include "import/oprofile/import.h"

#include <inttypes.h>

#define NO_VMLINUX "/no-vmlinux"
#define KALLSYMS "/proc/kallsyms"

/** What headers say of a name. They describe only the second of the images in a path. */
struct name_facts {
	uint64_t mtime;
	bool is_kernel;
	bool from_flat_file;
	struct opa_bytes label; ///< Of a region: operf calls every callee "anon", even the vDSO.
};

struct known_row {
	uint64_t mtime;
	uint32_t name;

	opa_index image;
};

struct naming {
	struct session_import *import;
	struct string_pool names;
	VECTOR(struct name_facts) facts; ///< By name.
	struct intern rows;		 ///< Of struct known_row.
};

static void naming_deinit(struct naming *naming)
{
	string_pool_deinit(&naming->names);
	free(naming->facts.items);
	intern_deinit(&naming->rows);
}

static struct opa_error *number_name(struct naming *naming, const struct named_image *image,
				     uint32_t *ret)
{
	TRY(string_pool_add(&naming->names,
			    image->kind == NAMED_ANONYMOUS ? image->region : image->text, ret));
	return vector_resize(&naming->facts, (size_t)naming->names.entries.count + 1);
}

static struct opa_error *learn_facts(struct naming *naming, const struct counted_file *file)
{
	const struct sample_name *name = &file->file->name;
	uint32_t number;
	TRY(number_name(naming, &name->image, &number));
	struct name_facts *facts = &naming->facts.items[number];
	if (!facts->from_flat_file || (!name->callee.kind && !facts->mtime))
		*facts = (struct name_facts){
			.mtime = file->header[HEADER_MTIME],
			.is_kernel = file->header[HEADER_IS_KERNEL],
			.from_flat_file = !name->callee.kind,
			.label = name->image.text,
		};
	if (!name->callee.kind)
		return NULL;
	TRY(number_name(naming, &name->callee, &number));
	if (!naming->facts.items[number].label.size)
		naming->facts.items[number].is_kernel = file->header[HEADER_CALLEE_IS_KERNEL];
	return NULL;
}

/** An identity that means something in this run alone. */
static struct opa_error *add_opaque(struct session_import *import,
				    struct image_description description, image_id *id,
				    opa_index *ret)
{
	AUTO_FREE char_vector identity = { 0 };
	TRY(vector_append(&identity, import->run_id.bytes, sizeof(import->run_id.bytes)));
	TRY(vector_append(&identity, description.path.data, description.path.size));
	description.identity = bytes_in(&identity);
	TRY(image_set_add(import->images, &description, NULL, id));
	return image_set_row(import->images, *id, ret);
}

struct opa_error *session_add_region(struct session_import *import, enum opa_image_kind kind,
				     struct opa_bytes path, opa_index *ret)
{
	struct image_description description = {
		.kind = kind,
		.identity_kind = OPA_IDENTITY_PROCESS,
		.space = kind == OPA_IMAGE_JIT ? OPA_SPACE_ABSOLUTE : OPA_SPACE_ANCHOR_OFFSET,
		.path = path,
	};
	return add_opaque(import, description, &(image_id){ 0 }, ret);
}

/** The reporting machine's own list is never used: nothing says that it is the same boot's. */
static struct opa_error *add_kallsyms(struct session_import *import, opa_index *ret)
{
	struct image_description description = {
		.kind = OPA_IMAGE_KERNEL,
		.identity_kind = OPA_IDENTITY_BOOT,
		.space = OPA_SPACE_ANCHOR_OFFSET,
		.anchor = bytes_of("_text"),
		.path = bytes_of(KALLSYMS),
	};
	image_id id;
	TRY(add_opaque(import, description, &id, ret));

	const char *list = import->target->search->kallsyms;
	if (!list)
		return notices_warn(import->target->notices,
				    "%s: kernel samples have no names; give --kallsyms a copy of"
				    " /proc/kallsyms from the kernel that was sampled",
				    import->session.samples);
	if (!import->kallsyms)
		TRY(kallsyms_read(list, &import->kallsyms));
	struct kernel_placement placement = { .anchor = description.anchor };
	if (!kallsyms_bound(import->kallsyms, placement.anchor))
		placement.anchor = bytes_of("_stext");
	struct namer namer;
	const char *fault = kallsyms_bind(import->kallsyms, placement, &namer);
	if (fault)
		return kallsyms_warn(import->target->notices, list, fault);
	image_set_use_namer(import->images, id, namer);
	struct opa_load text = {
		.image = *ret, .executable = true, .address = namer.base, .size = -namer.base
	};
	return opa_add_load(import->target->profile, &text, NULL);
}

struct opa_error *session_add_file(struct session_import *import,
				   struct image_description description, struct elf_file *file,
				   opa_index *ret)
{
	AUTO(elf_file_guard) struct elf_file *owned = file;
	description.identity_kind = OPA_IDENTITY_PATH;
	description.identity = description.path;
	if (description.mtime)
		TRY(arena_format(&import->arena, &description.identity, "%.*s%c%" PRId64,
				 BYTES_FORMAT(description.path), '\0', description.mtime));
	image_id id;
	TRY(image_set_add(import->images, &description, TAKE(owned), &id));
	TRY(image_set_row(import->images, id, ret));
	// A whole system's session can have more images than a process may open.
	return image_set_close_file(import->images, id);
}

/** A board's /lib/libc.so.6 is not this machine's, though a changed mtime alone is no proof. */
static struct opa_error *find_and_add(struct session_import *import,
				      struct image_description description, bool has_header,
				      opa_index *ret)
{
	AUTO(notices_deinit) struct notices doubts = { 0 };
	struct wanted_binary wanted = { description, .trusts_plain_path = true };
	struct located_file found;
	TRY(find_binary(import->target->search, &wanted, &doubts, &found));
	AUTO(elf_file_guard) struct elf_file *file = found.elf;
	bool is_local = file && bytes_are(description.path, found.path);
	if (is_local && file->status.st_mtime != description.mtime &&
	    !cpu_type_runs(import->cpu, file->header.e_machine)) {
		TRY(notices_warn(import->target->notices,
				 "%s was sampled on %s, so this machine's files give no names; use"
				 " --root",
				 import->session.samples, import->cpu->name));
		// With this kind of identity, nothing looks for lines or code in the file either.
		description.identity_kind = OPA_IDENTITY_PROCESS;
		return add_opaque(import, description, &(image_id){ 0 }, ret);
	}
	if (is_local && has_header && !description.mtime)
		TRY(notices_warn(import->target->notices,
				 "%s has no recorded modification time; unless it is the file that"
				 " was sampled, its names are wrong",
				 found.path));
	for (size_t i = 0; i < doubts.warnings.count; i++)
		TRY(notices_warn(import->target->notices, "%s", doubts.warnings.items[i]));
	return session_add_file(import, description, TAKE(file), ret);
}

static struct opa_error *add_named(struct session_import *import, const struct named_image *named,
				   const struct name_facts *facts, uint64_t mtime, opa_index *ret)
{
	if (bytes_are(named->text, KALLSYMS))
		return add_kallsyms(import, ret);
	struct image_description description = {
		.kind = OPA_IMAGE_FILE,
		.space = OPA_SPACE_FILE_OFFSET,
		.path = named->text,
		.mtime = (int64_t)mtime,
	};
	if (bytes_are(named->text, NO_VMLINUX)) {
		description.kind = OPA_IMAGE_KERNEL;
		description.space = OPA_SPACE_ABSOLUTE;
		return session_add_file(import, description, NULL, ret);
	}
	if (facts->is_kernel || named->kind == NAMED_KERNEL) {
		bool is_module = named->kind == NAMED_KERNEL || bytes_end_with(named->text, ".ko");
		description.kind = is_module ? OPA_IMAGE_MODULE : OPA_IMAGE_KERNEL;
		description.space = OPA_SPACE_ANCHOR_OFFSET;
		description.anchor = bytes_of(".text");
	}
	return find_and_add(import, description, facts->label.size, ret);
}

static struct opa_error *add_anonymous(struct session_import *import,
				       const struct named_image *region, struct opa_bytes label,
				       opa_index *ret)
{
	TRY(jit_find_image(import, label, region, ret));
	if (*ret)
		return NULL;
	struct opa_bytes path;
	TRY(arena_format(&import->arena, &path,
			 "%.*s (tgid:%" PRIu32 " range:0x%" PRIx64 "-0x%" PRIx64 ")",
			 BYTES_FORMAT(label), region->tgid, region->start, region->end));
	return session_add_region(import,
				  bytes_are(label, "[vdso]") ? OPA_IMAGE_VDSO : OPA_IMAGE_ANONYMOUS,
				  path, ret);
}

/** With an @p mtime of 0, the image is the one that other files describe. */
static struct opa_error *find_space(struct naming *naming, const struct named_image *named,
				    uint64_t mtime, struct key_space *ret)
{
	struct known_row key = { 0 }, *row;
	TRY(number_name(naming, named, &key.name));
	const struct name_facts *facts = &naming->facts.items[key.name];
	key.mtime = mtime ?: facts->mtime;
	TRY(intern_get(&naming->rows, &key, &row));
	if (!row->image && named->kind == NAMED_ANONYMOUS)
		TRY(add_anonymous(naming->import, named,
				  facts->label.size ? facts->label : named->text, &row->image));
	else if (!row->image)
		TRY(add_named(naming->import, named, facts, key.mtime, &row->image));

	// The header has a region's start too, but OProfile's own opimport spoils it.
	bool is_jit = opa_images(naming->import->target->profile)[row->image].kind == OPA_IMAGE_JIT;
	*ret = (struct key_space){ row->image, is_jit ? named->start : 0 };
	return NULL;
}

static struct opa_error *add_thread(struct naming *naming, struct counted_file *file)
{
	struct opa_profile *profile = naming->import->target->profile;
	const struct sample_name *name = &file->file->name;
	struct key_space application = file->keys;
	if (name->application.kind == NAMED_ANONYMOUS ||
	    !bytes_equal(name->application.text, name->image.text))
		TRY(find_space(naming, &name->application, 0, &application));

	struct opa_process process = {
		.run = naming->import->run,
		.application = application.image,
		.has_id = name->tgid != NOT_SEPARATED,
		.id = name->tgid != NOT_SEPARATED ? name->tgid : 0,
	};
	TRY(opa_text_add(profile, bytes_base_name(name->application.text), &process.name));
	struct opa_thread thread = {
		.name = process.name,
		.has_id = name->tid != NOT_SEPARATED,
		.id = name->tid != NOT_SEPARATED ? name->tid : 0,
	};
	TRY(opa_add_process(profile, &process, &thread.process));
	return opa_add_thread(profile, &thread, &file->thread);
}

struct opa_error *session_add_images(struct session_import *import)
{
	AUTO(naming_deinit)
	struct naming naming = { .import = import, .rows = INTERN_OF(struct known_row, name) };
	for (size_t i = 0; i < import->files.count; i++)
		TRY(learn_facts(&naming, &import->files.items[i]));
	for (size_t i = 0; i < import->files.count; i++) {
		struct counted_file *file = &import->files.items[i];
		const struct sample_name *name = &file->file->name;
		TRY(find_space(&naming, &name->image,
			       name->callee.kind ? 0 : file->header[HEADER_MTIME], &file->keys));
		if (name->callee.kind)
			TRY(find_space(&naming, &name->callee, 0, &file->callee_keys));
		TRY(add_thread(&naming, file));
	}
	return NULL;
}
