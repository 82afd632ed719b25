// SPDX-License-Identifier: GPL-2.0-only
#include "capture/heap/log.h"

/* One for each thread that is inside realloc(); more are ones whose end was lost. */
#define MAX_OPEN_REALLOCS 1024

struct open_realloc {
	u32 pid;
	u32 tid;
	u64 address;
};

struct heap_log {
	struct capture *capture;
	u64 sample_bytes;
	u64 allocations;
	GHashTable *samples; /* by pid, the addresses of those that are live */
	GArray *reallocs;
	GHashTable *breaks; /* by pid */
};

struct heap_log *heap_log_create(struct capture *capture, u64 sample_bytes)
{
	struct heap_log *log = g_new0(struct heap_log, 1);

	log->capture = capture;
	log->sample_bytes = sample_bytes;
	log->samples = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	log->reallocs = g_array_new(FALSE, FALSE, sizeof(struct open_realloc));
	log->breaks = g_hash_table_new(NULL, NULL);
	return log;
}

void heap_log_destroy(struct heap_log *log)
{
	if (!log)
		return;
	g_hash_table_unref(log->samples);
	g_array_unref(log->reallocs);
	g_hash_table_unref(log->breaks);
	g_free(log);
}

u64 heap_log_sample_bytes(const struct heap_log *log)
{
	return log->sample_bytes;
}

u64 heap_log_allocations(const struct heap_log *log)
{
	return log->allocations;
}

void heap_log_forget(struct heap_log *log, u32 pid)
{
	g_hash_table_remove(log->samples, INT_KEY(pid));
	g_hash_table_remove(log->breaks, INT_KEY(pid));
}

static GHashTable *samples_of(struct heap_log *log, u32 pid)
{
	GHashTable *samples = g_hash_table_lookup(log->samples, INT_KEY(pid));

	if (!samples) {
		samples = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(log->samples, INT_KEY(pid), samples);
	}
	return samples;
}

bool heap_log_free(struct heap_log *log, u32 pid, struct event *ev, u64 address)
{
	ev->type = WL_EV_HEAP_FREE;
	ev->heap_free.address = address;
	if (unlikely(log->sample_bytes))
		return g_hash_table_remove(samples_of(log, pid), INT_KEY(address));
	return address;
}

/* The address has been handed out again, so a realloc that still has it did move. */
static void settle_reallocs(struct heap_log *log, u32 pid, u64 address)
{
	for (guint i = log->reallocs->len; i--;) {
		struct open_realloc open = g_array_index(log->reallocs, struct open_realloc, i);
		struct event ev = { .tid = open.tid, .cpu = CPU_UNKNOWN };

		if (open.pid != pid || open.address != address)
			continue;
		g_array_remove_index(log->reallocs, i);
		if (heap_log_free(log, pid, &ev, address))
			capture_emit(log->capture, &ev);
	}
}

bool heap_log_alloc(struct heap_log *log, u32 pid, struct event *ev, u64 address, u64 bytes,
		    u32 stack)
{
	if (!address)
		return false;
	if (unlikely(log->reallocs->len))
		settle_reallocs(log, pid, address);
	ev->type = WL_EV_HEAP_ALLOC;
	ev->heap_alloc = (struct wl_heap_alloc){ address, bytes, stack };
	if (unlikely(log->sample_bytes)) {
		ev->heap_alloc.weight = MAX(bytes, log->sample_bytes);
		g_hash_table_add(samples_of(log, pid), INT_KEY(address));
	}
	log->allocations++;
	return true;
}

static bool take_realloc(struct heap_log *log, u32 tid, struct open_realloc *open)
{
	for (guint i = log->reallocs->len; i--;) {
		*open = g_array_index(log->reallocs, struct open_realloc, i);
		if (open->tid == tid) {
			g_array_remove_index(log->reallocs, i);
			return true;
		}
	}
	return false;
}

void heap_log_begin_realloc(struct heap_log *log, u32 pid, const struct event *ev, u64 address)
{
	struct open_realloc open;

	if (!take_realloc(log, ev->tid, &open) && log->reallocs->len == MAX_OPEN_REALLOCS)
		g_array_remove_index(log->reallocs, 0);
	open = (struct open_realloc){ pid, ev->tid, address };
	g_array_append_val(log->reallocs, open);
}

bool heap_log_end_realloc(struct heap_log *log, struct event *ev, bool freed)
{
	struct open_realloc open;

	return take_realloc(log, ev->tid, &open) && freed &&
	       heap_log_free(log, open.pid, ev, open.address);
}

static u64 size_in_kernel(u64 kind, u64 bytes)
{
	return kind == WL_MAP_BRK ? bytes : (bytes + WL_HEAP_PAGE - 1) & -(u64)WL_HEAP_PAGE;
}

void heap_log_map(struct heap_log *log, struct event *ev, struct wl_heap_map map)
{
	map.bytes = size_in_kernel(map.kind, map.bytes);
	ev->type = WL_EV_HEAP_MAP;
	ev->heap_map = map;
	log->allocations++;
}

void heap_log_unmap(struct event *ev, struct wl_heap_unmap unmap)
{
	unmap.bytes = size_in_kernel(unmap.kind, unmap.bytes);
	ev->type = WL_EV_HEAP_UNMAP;
	ev->heap_unmap = unmap;
}

u64 heap_log_move_break(struct heap_log *log, u32 pid, u64 address)
{
	u64 before = KEY_INT(g_hash_table_lookup(log->breaks, INT_KEY(pid)));

	g_hash_table_insert(log->breaks, INT_KEY(pid), INT_KEY(address));
	return before;
}
