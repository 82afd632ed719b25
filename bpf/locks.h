/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the hooks on locks find members. They have only addresses, so only offsets matter. */
#ifndef BPF_LOCKS_H
#define BPF_LOCKS_H

#include "backend.h"

#define LCB_F_SPIN 0x1
#define LCB_F_READ 0x2
#define LCB_F_WRITE 0x4
#define LCB_F_RT 0x8
#define LCB_F_PERCPU 0x10
#define LCB_F_MUTEX 0x20
#define F_RDLCK 0
#define F_WRLCK 1
#define F_UNLCK 2
#define FILE_LOCK_DEFERRED 1
#define EAGAIN 11

struct file_lock;

/* The loader ignores what follows the three underscores. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct embedded {
	int unused;
};

struct address_space___locks {
	void *host;
	struct embedded invalidate_lock;
	struct embedded i_mmap_rwsem;
};

struct inode___locks {
	u16 i_mode;
	struct super_block *i_sb;
	struct address_space___locks *i_mapping;
	unsigned long i_ino;
	struct embedded i_rwsem;
	void *i_flctx;
	struct address_space___locks i_data;
};

struct super_block___locks {
	u32 s_dev;
};

struct file___locks {
	void *f_mapping;
	void *f_inode;
	struct embedded f_pos_lock;
};

struct mm_struct___locks {
	struct embedded mmap_lock;
};

struct anon_vma___locks {
	void *root;
	struct embedded rwsem;
};

struct file_lock_context___locks {
	struct embedded flc_flock;
	struct embedded flc_posix;
};

struct file_lock_core___locks {
	struct embedded flc_list;
	void *flc_owner;
	unsigned char flc_type;
	int flc_pid;
};

struct file_lock___locks {
	struct file_lock_core___locks c;
	struct embedded fl_list;
	void *fl_owner;
	unsigned char fl_type;
	unsigned int fl_pid;
	s64 fl_start;
	s64 fl_end;
};

#pragma clang attribute pop

#define offset_in(type, member) bpf_core_field_offset(struct type##___locks, member)
#define word_in(address, type, member) kernel_word((address) + offset_in(type, member))

/* Linux 6.9 moved these members into a struct of their own. */
#define offset_in_lock(name)                                                                       \
	(bpf_core_field_exists(struct file_lock___locks, c) ? offset_in(file_lock, c.flc_##name) : \
							      offset_in(file_lock, fl_##name))

#endif
