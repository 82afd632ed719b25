// SPDX-License-Identifier: GPL-2.0-only
#include "capture/heap/resident.h"

#include "capture/procfs.h"

#define LOOK_EVERY (10 * NSEC_PER_MSEC)
/* With many processes the looks are rarer, so that they take about 1% of a CPU. */
#define TIME_PER_PROCESS (2 * NSEC_PER_MSEC)
#define WORTH_AN_EVENT (UINT64_C(1) << 20)

struct watched {
	u64 first;
	u64 grown; /* at the last look */
	u64 written;
};

struct resident {
	struct capture *capture;
	GHashTable *processes; /* by pid */
	u64 looked_at;
};

struct resident *resident_create(struct capture *capture)
{
	struct resident *resident = g_new0(struct resident, 1);

	resident->capture = capture;
	resident->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return resident;
}

void resident_destroy(struct resident *resident)
{
	if (resident)
		g_hash_table_unref(resident->processes);
	g_free(resident);
}

/* 0 if it has gone. statm counts pages: all, those that are resident, and those of files. */
static u64 anonymous_bytes(u32 pid)
{
	g_autofree char *statm = procfs_read(NULL, "/proc/%u/statm", pid);
	char *rest = statm ? strchr(statm, ' ') : NULL;
	u64 resident = rest ? g_ascii_strtoull(rest, &rest, 10) : 0;
	u64 of_files = rest ? g_ascii_strtoull(rest, NULL, 10) : 0;

	return (resident - MIN(resident, of_files)) * getpagesize();
}

void resident_watch(struct resident *resident, u32 pid)
{
	struct watched *watched;

	if (g_hash_table_contains(resident->processes, INT_KEY(pid)))
		return;
	watched = g_new0(struct watched, 1);
	watched->first = anonymous_bytes(pid);
	g_hash_table_insert(resident->processes, INT_KEY(pid), watched);
}

void resident_forget(struct resident *resident, u32 pid)
{
	g_hash_table_remove(resident->processes, INT_KEY(pid));
}

void resident_forget_all(struct resident *resident)
{
	g_hash_table_remove_all(resident->processes);
}

/* A size is written one look late, behind the allocations that led to it. */
static gboolean look(void *pid, void *value, void *context)
{
	struct resident *resident = context;
	struct watched *watched = value;
	u64 bytes = anonymous_bytes(KEY_INT(pid));

	if (MAX(watched->grown, watched->written) - MIN(watched->grown, watched->written) >=
	    WORTH_AN_EVENT) {
		struct event ev = { .type = WL_EV_HEAP_RESIDENT,
				    .tid = KEY_INT(pid),
				    .cpu = CPU_UNKNOWN };

		ev.heap_resident.grown_bytes = watched->written = watched->grown;
		capture_emit(resident->capture, &ev);
	}
	watched->grown = bytes - MIN(bytes, watched->first);
	return !bytes;
}

void resident_tick(struct resident *resident, u64 now)
{
	u64 pause = MAX(LOOK_EVERY, g_hash_table_size(resident->processes) * TIME_PER_PROCESS);

	if (now - resident->looked_at < pause ||
	    drain_time(resident->capture->drain) + LOOK_EVERY < resident->looked_at)
		return;
	resident->looked_at = now;
	g_hash_table_foreach_remove(resident->processes, look, resident);
}
