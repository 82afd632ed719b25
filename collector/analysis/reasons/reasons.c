// SPDX-License-Identifier: GPL-2.0-only
/* Keeps the evidence, and each thread's stalls. */
#include "analysis/reasons/reasons.h"

#include <xxhash.h>

#include "analysis/goroutines/goroutines.h"
#include "analysis/reasons/gc_pauses.h"
#include "analysis/reasons/gil.h"
#include "analysis/network/network.h"
#include "analysis/reasons/file_locks.h"
#include "analysis/reasons/kernel_locks.h"
#include "analysis/reasons/kernel_stalls.h"

const char *const reason_names[NR_REASONS] = {
	[REASON_RUNTIME] = "runtime",
	[REASON_THROTTLED] = "throttled",
	[REASON_STEAL] = "steal",
	[REASON_RECLAIM] = "reclaim",
	[REASON_SWAP] = "swap",
	[REASON_PAGE_FAULT] = "page_fault",
	[REASON_WRITEBACK] = "writeback",
	[REASON_KERNEL_LOCK] = "kernel_lock",
	[REASON_FILE_LOCK] = "file_lock",
	[REASON_RETRANSMIT] = "retransmit",
	[REASON_DELAYED_ACK] = "delayed_ack",
	[REASON_ACCEPT_QUEUE] = "accept_queue",
	[REASON_NO_REPLY] = "no_reply",
	[REASON_FULL_WINDOW] = "full_window",
	[REASON_GC] = "gc",
	[REASON_GIL] = "gil",
};

struct reasons {
	struct timeline *timeline;
	GPtrArray *evidence; /* by id */
	GHashTable *ids;
	struct slots stalls; /* a series for each thread */
	struct slots open_stalls; /* a struct stall for each thread that is in one */
	struct gc_pauses *gc_pauses;
	struct kernel_stalls *kernel_stalls;
	bool may_be_on_links;
	struct network *network;
	struct file_locks *file_locks;
	struct kernel_locks *kernel_locks;
};

static guint evidence_hash(const void *evidence)
{
	return XXH3_64bits(evidence, sizeof(struct evidence));
}

static gboolean evidence_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct evidence));
}

struct reasons *reasons_create(struct timeline *timeline)
{
	struct reasons *reasons = g_new0(struct reasons, 1);

	reasons->timeline = timeline;
	reasons->evidence = g_ptr_array_new_with_free_func(g_free);
	reasons->ids = g_hash_table_new(evidence_hash, evidence_equal);
	for (u32 reason = 0; reason < NR_REASONS; reason++)
		evidence_id(reasons, &(struct evidence){ reason });
	reasons->gc_pauses = gc_pauses_create(timeline, reasons);
	timeline_listen_to(timeline, WL_EV_VARIABLE, expect_links_at_gil, reasons);
	reasons->network = network_create(timeline, reasons);
	reasons->file_locks = file_locks_create(timeline, reasons);
	reasons->kernel_locks = kernel_locks_create(timeline, reasons);
	reasons->kernel_stalls = kernel_stalls_create(timeline, reasons);
	return reasons;
}

void reasons_destroy(struct reasons *reasons)
{
	if (!reasons)
		return;
	gc_pauses_destroy(reasons->gc_pauses);
	slots_release(&reasons->open_stalls, g_free);
	network_destroy(reasons->network);
	file_locks_destroy(reasons->file_locks);
	kernel_locks_destroy(reasons->kernel_locks);
	kernel_stalls_destroy(reasons->kernel_stalls);
	slots_release(&reasons->stalls, NULL);
	g_hash_table_unref(reasons->ids);
	g_ptr_array_unref(reasons->evidence);
	g_free(reasons);
}

const struct network *reasons_network(const struct reasons *reasons)
{
	return reasons->network;
}

const struct file_locks *reasons_file_locks(const struct reasons *reasons)
{
	return reasons->file_locks;
}

u32 evidence_id(struct reasons *reasons, const struct evidence *evidence)
{
	struct evidence *kept;
	void *id;

	if (g_hash_table_lookup_extended(reasons->ids, evidence, NULL, &id))
		return KEY_INT(id);
	kept = g_memdup2(evidence, sizeof(*evidence));
	g_hash_table_insert(reasons->ids, kept, INT_KEY(reasons->evidence->len));
	g_ptr_array_add(reasons->evidence, kept);
	return reasons->evidence->len - 1;
}

const struct evidence *evidence_by_id(const struct reasons *reasons, u32 id)
{
	return reasons->evidence->pdata[id];
}

static void append_stall(struct reasons *reasons, const struct thread *thread, struct stall stall)
{
	struct series *stalls = slots_get(&reasons->stalls, thread->index);
	struct stall last;

	if (series_get(stalls, series_count(stalls) - 1, &last))
		stall.start = MAX(stall.start, last.end);
	if (stall.start >= stall.end)
		return;
	if (!stalls)
		stalls = slots_set(&reasons->stalls, thread->index,
				   series_create(reasons->timeline->spool, sizeof(stall)));
	series_append(stalls, &stall);
}

static bool is_part_of_work(const struct reasons *reasons, const struct stall *stall)
{
	u32 reason = evidence_by_id(reasons, stall->evidence)->reason;

	return reason == REASON_PAGE_FAULT || reason == REASON_STEAL;
}

void reasons_add_stall(struct reasons *reasons, const struct thread *thread, struct stall stall)
{
	const struct stall *open = slots_get(&reasons->open_stalls, thread->index);

	/* Touching new memory is a good part of a collector's work, and no cause apart from it. */
	if (unlikely(open) && is_part_of_work(reasons, &stall))
		stall.end = MIN(stall.end, open->start);
	else if (unlikely(open))
		append_stall(reasons, thread,
			     (struct stall){ open->start, stall.start, open->evidence });
	append_stall(reasons, thread, stall);
}

void reasons_open_stall(struct reasons *reasons, const struct thread *thread, u64 time,
			u32 evidence)
{
	struct stall stall = { .start = time, .evidence = evidence, .occurrences = 1 };

	reasons_close_stall(reasons, thread, time);
	slots_set(&reasons->open_stalls, thread->index, g_memdup2(&stall, sizeof(stall)));
}

void reasons_close_stall(struct reasons *reasons, const struct thread *thread, u64 time)
{
	g_autofree struct stall *open = slots_get(&reasons->open_stalls, thread->index);

	if (!open)
		return;
	slots_set(&reasons->open_stalls, thread->index, NULL);
	open->end = time;
	append_stall(reasons, thread, *open);
}

const struct gc_pauses *reasons_gc_pauses(const struct reasons *reasons)
{
	return reasons->gc_pauses;
}

static bool last_own_stall(const struct reasons *reasons, u32 actor, u64 from, u64 to,
			   struct stall *stall)
{
	struct series *stalls = slots_get(&reasons->stalls, actor);

	for (;
	     unlikely(stalls) && from < to && series_at(stalls, to - 1, stall) && stall->end > from;
	     to = stall->start)
		if (!kernel_stall_is_negligible(reasons->kernel_stalls, actor, stall))
			return true;
	return false;
}

static bool last_stall_of_carriers(const struct reasons *reasons, const struct thread *goroutine,
				   u64 from, u64 to, struct stall *stall)
{
	struct stint stint;

	for (; to > from && goroutine_last_stint(reasons->timeline, goroutine, to - 1, &stint);
	     to = stint.start) {
		if (!last_own_stall(reasons, stint.other, MAX(from, stint.start),
				    MIN(to, stint.end), stall))
			continue;
		stall->occurrences = stall->end <= stint.end ? stall->occurrences : 0;
		stall->start = MAX(stall->start, stint.start);
		stall->end = MIN(stall->end, stint.end);
		return true;
	}
	return false;
}

bool reasons_last_stall(const struct reasons *reasons, const struct thread *thread, u64 from,
			u64 to, struct stall *stall)
{
	bool found = last_own_stall(reasons, thread->index, from, to, stall);
	struct stall carried;

	if (likely(!thread->goroutine || !reasons->stalls.count) ||
	    !last_stall_of_carriers(reasons, thread, found ? stall->end : from, to, &carried))
		return found;
	carried.start = found ? MAX(carried.start, stall->end) : carried.start;
	*stall = carried;
	return true;
}

bool reasons_last_throttle(const struct reasons *reasons, const struct process *process, u64 from,
			   u64 to, struct stall *stall)
{
	return kernel_stalls_last_throttle(reasons->kernel_stalls, process, from, to, stall);
}

void reasons_expect_links(struct reasons *reasons)
{
	reasons->may_be_on_links = true;
}

bool reasons_may_be_on_links(const struct reasons *reasons)
{
	return reasons->may_be_on_links;
}
