/* SPDX-License-Identifier: GPL-2.0-only */
/* What a descriptor refers to: its id at every use, its description at the first. */
#ifndef BPF_OBJECT_H
#define BPF_OBJECT_H

#include "memory.h"

#define DESCRIBED_SLOTS 8192

/* The key is stored mixed with the id, so that an entry torn by two CPUs never matches. */
struct described {
	u64 key_and_id;
	u64 id;
};

/* In plain words, since the skeleton declares every global. */
extern u64 described[DESCRIBED_SLOTS][2];

static __always_inline struct described *described_slot(u64 key)
{
	return (void *)described[(key * 0x9e3779b97f4a7c15) >> 40 & (DESCRIBED_SLOTS - 1)];
}

/* Writes the description, and returns the id. */
u64 describe(u64 file_address, u64 key);

/* Addresses are used again at once; with the inode's number they name one opening. */
static __always_inline u64 file_key(u64 file, u64 inode, u64 inode_number)
{
	return file + (inode << 17) + inode_number * 0x10001;
}

/*
 * The first descriptors lie in an array of the struct, where the verifier knows their
 * type, so that no probe read is needed. It wants a constant index: each path has one.
 */
static __always_inline struct file *embedded_file(struct files_struct *files, u32 fd)
{
	struct file **slot = files->fd_array;

#pragma unroll
	for (u32 step = EMBEDDED_FDS / 2; step; step /= 2) {
		if (fd & step) {
			slot += step;
			barrier_var(slot);
		}
	}
	return *slot;
}

/* Returns the file's address, or 0 if the descriptor is not open. */
static __always_inline u64 find_file(struct files_struct *files, u32 fd, u64 *key)
{
	struct fdtable *table = files->fdt;
	u64 file, inode;

	if (!settings.can_cast && fd < EMBEDDED_FDS &&
	    address_of(table) == address_of(&files->fdtab)) {
		struct file *typed = embedded_file(files, fd);
		struct inode *typed_inode = typed->f_inode;

		file = address_of(typed);
		*key = file_key(file, address_of(typed_inode), typed_inode->i_ino);
		return file;
	}
	if (unlikely(fd >= table->max_fds))
		return 0;
	file = kernel_word(address_of(table->fd) + fd * sizeof(file));
	if (unlikely(!file))
		return 0;
	inode = kernel_member(file, struct file, f_inode);
	*key = file_key(file, inode, kernel_member(inode, struct inode, i_ino));
	return file;
}

/* The id of what the task's descriptor refers to, or 0. The trace has its description. */
static __always_inline u64 object_of(struct task_struct *task, u32 fd, bool describe_anew)
{
	u64 key = 0, file = find_file(task->files, fd, &key), id;
	struct described *slot;

	if (unlikely(!file))
		return 0;
	slot = described_slot(key);
	id = slot->id;
	if (likely((slot->key_and_id ^ id) == key && !describe_anew))
		return id;
	return describe(file, key);
}

#endif
