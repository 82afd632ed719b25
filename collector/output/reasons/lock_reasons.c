// SPDX-License-Identifier: GPL-2.0-only
#include "output/reasons/lock_reasons.h"

#include "analysis/reasons/file_locks.h"
#include "analysis/reasons/kernel_locks.h"
#include "base/units.h"
#include "output/labels.h"

#define SHARE_LESS "share less with its holder, or shorten what that does in the kernel"

static const struct {
	const char *text;
	const char *advice;
} kernel_locks[WL_NR_KERNEL_LOCKS] = {
	[WL_LOCK_UNKNOWN] = { "a lock in the kernel", SHARE_LESS },
	[WL_LOCK_MUTEX] = { "a mutex in the kernel", SHARE_LESS },
	[WL_LOCK_RWSEM] = { "a read-write semaphore in the kernel", SHARE_LESS },
	[WL_LOCK_PERCPU_RWSEM] = { "a per-CPU semaphore in the kernel",
				   "look for a frozen file system, or moves between cgroups" },
	[WL_LOCK_SEMAPHORE] = { "a semaphore in the kernel", SHARE_LESS },
	[WL_LOCK_RT_MUTEX] = { "a real-time mutex in the kernel", SHARE_LESS },
	[WL_LOCK_MMAP] = { "the kernel's mmap_lock",
			   "call mmap, munmap, mprotect and fork less often: reuse the memory" },
	[WL_LOCK_ANON_VMA] = { "the kernel's anon_vma lock",
			       "fork less often, or use posix_spawn" },
	[WL_LOCK_INODE] = { "the inode lock",
			    "give each writer a file of its own, or write in smaller pieces" },
	[WL_LOCK_DIRECTORY] = { "the directory's inode lock",
				"spread the files over several directories" },
	[WL_LOCK_PAGE_CACHE] = { "the page cache's lock",
				 "do not truncate the file or punch holes while it is in use" },
	[WL_LOCK_FILE_MAPPINGS] = { "the kernel's lock on the mappings",
				    "map the file once, and start processes less often" },
	[WL_LOCK_FILE_POSITION] = { "the lock on the file position",
				    "use pread and pwrite, or open the file in each thread" },
};

static void append_lock(GString *text, const struct evidence *evidence)
{
	if (evidence->reason == REASON_FILE_LOCK) {
		g_string_append_printf(text, "the lock on %s",
				       evidence->name && *evidence->name ? evidence->name :
									   "a file");
		return;
	}
	g_string_append(text, kernel_locks[evidence->variant].text);
	if (evidence->variant >= WL_LOCK_INODE && evidence->name)
		g_string_append_printf(text, " of %s", evidence->name);
}

void lock_evidence_append(GString *text, struct catalog *catalog, const struct evidence *evidence,
			  u64 occurrences)
{
	g_autofree char *holder = evidence->holder ? thread_label(catalog, evidence->holder) : NULL;

	append_lock(text, evidence);
	if (holder)
		g_string_append_printf(text, ", held by %s", holder);
	else if (evidence->values[0])
		g_string_append_printf(text, ", taken by process %" PRIu64, evidence->values[0]);
	if (evidence->reason == REASON_FILE_LOCK && evidence->variant == FILE_LOCK_POLLS)
		g_string_append(text, ", polled");
	if (occurrences > 1)
		g_string_append_printf(text, "%s %s times",
				       evidence->reason == REASON_FILE_LOCK ? "" : ",",
				       COUNT(occurrences));
}

const char *lock_advice(const struct evidence *evidence)
{
	if (evidence->reason == REASON_KERNEL_LOCK)
		return kernel_locks[evidence->variant].advice;
	return evidence->variant == FILE_LOCK_POLLS ?
		       "hold the lock for less time; for SQLite, keep transactions short and use WAL" :
		       "hold the lock for less time, or lock a smaller part of the file";
}
