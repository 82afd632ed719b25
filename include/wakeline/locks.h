/* SPDX-License-Identifier: GPL-2.0-only */
/* Which of the kernel's locks a thread waits for. The numbers are stored in traces. */
#ifndef WAKELINE_LOCKS_H
#define WAKELINE_LOCKS_H

enum wl_kernel_lock {
	WL_LOCK_UNKNOWN,

	/* Only its type is known. */
	WL_LOCK_MUTEX,
	WL_LOCK_RWSEM,
	WL_LOCK_PERCPU_RWSEM,
	WL_LOCK_SEMAPHORE,
	WL_LOCK_RT_MUTEX,

	WL_LOCK_MMAP, /* mmap_lock, of the thread's own process */
	WL_LOCK_ANON_VMA,

	/* These belong to a file. */
	WL_LOCK_INODE, /* i_rwsem */
	WL_LOCK_DIRECTORY, /* likewise */
	WL_LOCK_PAGE_CACHE, /* invalidate_lock */
	WL_LOCK_FILE_MAPPINGS, /* i_mmap_rwsem */
	WL_LOCK_FILE_POSITION, /* f_pos_lock */
	WL_NR_KERNEL_LOCKS
};

#endif
