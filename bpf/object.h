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

/* The id of what the task's descriptor refers to, or 0. The trace has its description. */
static __always_inline u64 object_of(struct task_struct *task, u32 fd, bool describe_anew)
{
	struct fdtable *table = task->files->fdt;
	struct described *slot;
	u64 file, inode, key, id;

	if (unlikely(fd >= table->max_fds))
		return 0;
	file = kernel_word(address_of(table->fd) + fd * sizeof(file));
	if (unlikely(!file))
		return 0;
	inode = kernel_member(file, struct file, f_inode);
	key = file + (inode << 17) + kernel_member(inode, struct inode, i_ino) * 0x10001;
	slot = described_slot(key);
	id = slot->id;
	if (likely((slot->key_and_id ^ id) == key && !describe_anew))
		return id;
	return describe(file, key);
}

#endif
