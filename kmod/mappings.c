// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Tying user addresses to files. Only at the moment of the sample is that sure
 * to be right: 10 ms later the process may be gone, or another library in place.
 */
#include <linux/dcache.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/kdev_t.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/version.h>

#include "internal.h"

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define opa_file_path(file) (&(file)->f_path)
#define opa_inode_mtime(inode) ((inode)->i_mtime)

static struct file *opa_get_program(struct mm_struct *mm)
{
	struct file *file = rcu_dereference(mm->exe_file);

	return file && get_file_rcu(file) ? file : NULL;
}
#else
#define opa_file_path(file) file_user_path(file)
#define opa_inode_mtime(inode) inode_get_mtime(inode)

static struct file *opa_get_program(struct mm_struct *mm)
{
	return get_file_rcu(&mm->exe_file);
}
#endif

static bool opa_is_held(const struct opa_slot *slot, unsigned long address)
{
	unsigned int i;

	for (i = 0; i < slot->mapping_count; i++)
		if (address >= slot->mappings[i].start && address < slot->mappings[i].end)
			return true;
	return false;
}

static void opa_hold_vma(struct opa_slot *slot, struct vm_area_struct *vma)
{
	struct opa_held_mapping *held = &slot->mappings[slot->mapping_count++];

	*held = (struct opa_held_mapping){ .start = vma->vm_start, .end = vma->vm_end };
	if (vma->vm_file) {
		held->file = get_file(vma->vm_file);
		held->page_offset = vma->vm_pgoff;
	} else if (vma->vm_ops && vma->vm_ops->name) {
		strscpy(held->name, vma->vm_ops->name(vma) ?: "", sizeof(held->name));
	}
}

/* Ends the stack at the first address that cannot be placed. Needs the mmap lock. */
void opa_mappings_find(struct opa_slot *slot, struct mm_struct *mm)
{
	struct oparchive_sample *sample = &slot->sample;
	unsigned int i;

	for (i = 0; i < sample->user_frames; i++) {
		/* A call may be the last instruction of its mapping. */
		unsigned long address = slot->frames[sample->kernel_frames + i] - (i > 0);
		struct vm_area_struct *vma;

		if (opa_is_held(slot, address))
			continue;
		vma = find_vma(mm, address);
		if (!vma || address < vma->vm_start || !(vma->vm_flags & VM_EXEC)) {
			sample->flags &= ~OPARCHIVE_TOO_DEEP;
			sample->flags |= OPARCHIVE_UNMAPPED;
			break;
		}
		if (slot->mapping_count == OPARCHIVE_MAX_MAPPINGS) {
			sample->flags |= OPARCHIVE_TOO_DEEP;
			break;
		}
		opa_hold_vma(slot, vma);
	}
	sample->user_frames = i;
}

/* Needs rcu_read_lock(). */
void opa_mappings_hold_program(struct opa_slot *slot)
{
	slot->program = opa_get_program(current->mm);
}

void opa_mappings_find_late(struct opa_slot *slot)
{
	if (!slot->mm)
		return;
	mmap_read_lock(slot->mm);
	opa_mappings_find(slot, slot->mm);
	mmap_read_unlock(slot->mm);
}

static void opa_describe_file(struct file *file, struct oparchive_mapping *mapping)
{
	/* Under overlayfs, this is the inode that stat() of the path describes. */
	struct inode *inode = d_inode(opa_file_path(file)->dentry);
	struct timespec64 modified = opa_inode_mtime(file_inode(file));

	mapping->inode = inode->i_ino;
	mapping->modified = timespec64_to_ns(&modified);
	mapping->device = new_encode_dev(inode->i_sb->s_dev);
	mapping->generation = inode->i_generation;
}

/* Gives the size, or an error if there is no room. */
static int opa_encode_mapping(const struct opa_held_mapping *held, void *to, size_t room)
{
	struct oparchive_mapping *mapping = to;
	char *path_to = to + sizeof(*mapping);
	const char *path = held->name;
	size_t length;

	if (room < sizeof(*mapping) + sizeof(held->name))
		return -ENOSPC;
	*mapping = (struct oparchive_mapping){
		.start = held->start,
		.size = held->end - held->start,
		.offset = (u64)held->page_offset << PAGE_SHIFT,
	};
	if (held->file) {
		opa_describe_file(held->file, mapping);
		path = d_path(opa_file_path(held->file), path_to, room - sizeof(*mapping));
		if (IS_ERR(path))
			return PTR_ERR(path);
	}
	/* The room is a multiple of 8, so where the path and a NUL fit, the padding does. */
	length = strlen(path);
	mapping->path_size = ALIGN(length + 1, 8);
	memmove(path_to, path, length);
	memset(path_to + length, 0, mapping->path_size - length);
	return sizeof(*mapping) + mapping->path_size;
}

int opa_mappings_encode(const struct opa_slot *slot, void *to, size_t room)
{
	struct opa_held_mapping program = { .file = slot->program };
	int used = program.file ? opa_encode_mapping(&program, to, room) : 0;
	unsigned int i;

	for (i = 0; used >= 0 && i < slot->mapping_count; i++) {
		int size = opa_encode_mapping(&slot->mappings[i], to + used, room - used);

		used = size < 0 ? size : used + size;
	}
	return used;
}

/* Leaves the slot ready for the timer. May sleep. */
void opa_mappings_release(struct opa_slot *slot)
{
	while (slot->mapping_count) {
		struct file *file = slot->mappings[--slot->mapping_count].file;

		if (file)
			fput(file);
	}
	if (slot->program)
		fput(slot->program);
	if (slot->mm)
		mmput(slot->mm);
	slot->program = NULL;
	slot->mm = NULL;
}
