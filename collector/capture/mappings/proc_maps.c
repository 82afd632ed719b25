// SPDX-License-Identifier: GPL-2.0-only
#include "capture/mappings/proc_maps.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>

#include "base/ranking.h"
#include "capture/procfs.h"
#include "symbols/image.h"

#define FEED_PAGE ((size_t)getpagesize())
#define FEED_BYTES (1 << 17)

static bool visit_line(char *line, void (*visit)(void *, const struct region *), void *context)
{
	struct region region = { .start = strtoull(line, &line, 16) };
	unsigned int major;
	bool executable;

	region.end = strtoull(line + !!*line, &line, 16);
	if (strlen(line) < strlen(" r-xp "))
		return false;
	executable = line[3] == 'x';
	region.file_offset = strtoull(line + strlen(" r-xp "), &line, 16);
	major = strtoul(line, &line, 16);
	region.dev = makedev(major, strtoul(line + !!*line, &line, 16));
	region.inode = strtoull(line, &line, 10);
	region.path = cut_deleted_mark(line + strspn(line, " "));
	if (executable)
		visit(context, &region);
	return true;
}

static bool read_maps_of(u32 tid, void (*visit)(void *, const struct region *), void *context)
{
	g_autofree char *maps = procfs_read(NULL, "/proc/%u/maps", tid);
	bool any = false;
	char *rest;

	for (char *line = maps ? strtok_r(maps, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest))
		any |= visit_line(line, visit, context);
	return any;
}

u32 proc_maps_read(u32 pid, void (*visit)(void *context, const struct region *region),
		   void *context)
{
	g_autoptr(GArray) tids = NULL;

	if (read_maps_of(pid, visit, context))
		return pid;
	tids = procfs_numbers("/proc/%u/task", pid);
	for (guint i = 0; tids && i < tids->len; i++)
		if (g_array_index(tids, u32, i) != pid &&
		    read_maps_of(g_array_index(tids, u32, i), visit, context))
			return g_array_index(tids, u32, i);
	return 0;
}

struct feed_cpu {
	int fd;
	struct perf_event_mmap_page *page; /* NULL while the CPU is offline */
};

struct map_feed {
	bool prompt;
	void (*opened)(void *context, int fd);
	void *context;
	u64 last_try;
	GPtrArray *waiting; /* struct map_record */
	int nr_cpus;
	struct feed_cpu cpus[];
};

struct perf_mmap2 {
	u32 pid, tid;
	u64 address, length, file_offset;
	u32 major, minor;
	u64 inode, inode_generation;
	u32 protection, flags;
	char path[];
};

struct perf_fork {
	u32 pid, parent_pid, tid, parent_tid;
};

/* By CPU and not by task: events that follow a task would add to each of its context switches. */
static bool open_cpus(struct map_feed *feed)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = feed->prompt ? 1 : FEED_BYTES / 4,
	};
	bool any = false;

	for (int cpu = 0; cpu < feed->nr_cpus; cpu++) {
		int fd = feed->cpus[cpu].page ? -1 :
						syscall(SYS_perf_event_open, &attr, -1, cpu, -1,
							PERF_FLAG_FD_CLOEXEC);
		void *page = fd < 0 ? MAP_FAILED :
				      mmap(NULL, FEED_PAGE + FEED_BYTES, PROT_READ | PROT_WRITE,
					   MAP_SHARED, fd, 0);

		if (page == MAP_FAILED) {
			close_if_open(&fd);
			continue;
		}
		feed->cpus[cpu] = (struct feed_cpu){ fd, page };
		feed->opened(feed->context, fd);
		any = true;
	}
	return any;
}

struct map_feed *map_feed_create(bool prompt, void (*opened)(void *context, int fd), void *context)
{
	int nr_cpus = get_nprocs_conf();
	struct map_feed *feed = g_malloc0(sizeof(*feed) + nr_cpus * sizeof(*feed->cpus));

	*feed = (struct map_feed){
		prompt, opened, context, monotonic_ns(), g_ptr_array_new_with_free_func(g_free),
		nr_cpus
	};
	if (!open_cpus(feed))
		g_clear_pointer(&feed, map_feed_destroy);
	return feed;
}

void map_feed_destroy(struct map_feed *feed)
{
	if (!feed)
		return;
	for (int cpu = 0; cpu < feed->nr_cpus; cpu++) {
		if (!feed->cpus[cpu].page)
			continue;
		munmap(feed->cpus[cpu].page, FEED_PAGE + FEED_BYTES);
		close(feed->cpus[cpu].fd);
	}
	g_ptr_array_unref(feed->waiting);
	g_free(feed);
}

static void take_record(struct map_feed *feed, const struct perf_event_header *header)
{
	const struct perf_mmap2 *map = (const void *)(header + 1);
	const struct perf_fork *task = (const void *)(header + 1);
	bool has_path = header->type == PERF_RECORD_MMAP2 &&
			(map->inode || !strcmp(map->path, VDSO_PATH));
	const char *path = has_path ? map->path : "";
	struct map_record *record = g_malloc0(sizeof(*record) + strlen(path) + 1);

	memcpy(&record->time, (const u8 *)header + header->size - sizeof(u64), sizeof(u64));
	record->pid = task->pid;
	if (header->type == PERF_RECORD_MMAP2) {
		memcpy(record->path, path, strlen(path) + 1);
		record->region = (struct region){
			map->address,	  map->address + map->length,
			map->file_offset, makedev(map->major, map->minor),
			map->inode,	  cut_deleted_mark(record->path),
		};
	} else if (header->type == PERF_RECORD_FORK && task->pid != task->parent_pid) {
		record->change = MAP_FORKED;
		record->parent_pid = task->parent_pid;
	} else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
		record->change = MAP_EXECUTED;
	} else if (header->type == PERF_RECORD_LOST) {
		record->change = MAP_LOST;
	} else {
		g_free(record);
		return;
	}
	g_ptr_array_add(feed->waiting, record);
}

static void take_records(struct map_feed *feed, struct perf_event_mmap_page *page)
{
	u64 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
	const u8 *data = (const u8 *)page + FEED_PAGE;

	while (tail < head) {
		size_t at = tail % FEED_BYTES,
		       size = ((const struct perf_event_header *)(data + at))->size;
		size_t before_wrap = MIN(size, FEED_BYTES - at);
		u8 *whole = g_malloc(size);

		memcpy(whole, data + at, before_wrap);
		memcpy(whole + before_wrap, data, size - before_wrap);
		take_record(feed, (const void *)whole);
		g_free(whole);
		tail += size;
	}
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

static int compare_times(const void *left, const void *right)
{
	const struct map_record *a = *(void *const *)left, *b = *(void *const *)right;

	return least_first(a->time, b->time);
}

void map_feed_read(struct map_feed *feed, u64 now,
		   void (*deliver)(void *context, const struct map_record *record), void *context)
{
	guint done = 0;

	if (now - feed->last_try > NSEC_PER_SEC) {
		feed->last_try = now;
		open_cpus(feed);
	}
	for (int cpu = 0; cpu < feed->nr_cpus; cpu++)
		if (feed->cpus[cpu].page)
			take_records(feed, feed->cpus[cpu].page);
	g_ptr_array_sort(feed->waiting, compare_times);
	/* A later one may follow from a record that reached a CPU's ring after we looked there. */
	for (; done < feed->waiting->len; done++) {
		const struct map_record *record = feed->waiting->pdata[done];

		if (record->time > now)
			break;
		deliver(context, record);
	}
	g_ptr_array_remove_range(feed->waiting, 0, done);
}
