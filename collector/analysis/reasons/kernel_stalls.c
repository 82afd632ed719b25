// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread has at most one stall open, and shorter ones take their time out of it:
 *
 *	events   reclaim begins     throttled     runs again     reclaim ends
 *	stalls   |---- reclaim ----|-- throttled --|-- reclaim --|
 *
 * A sleep's stall lasts until the thread is woken; for reclaim, as in the kernel's pressure files,
 * until it runs again. What a timer has measured is put just before that timer, and within the
 * time for which the thread has been running. No timer follows the end of a run, so the last one
 * that found a fault stands for that too.
 */
#include "analysis/reasons/kernel_stalls_private.h"

#include <stdlib.h>

/* Faults that never sleep, as on compressed swap, are major if over this part of them are. */
#define MAJOR_SHARE 4
#define LONGEST_TICK_NS (10 * NSEC_PER_MSEC)
/* Less is a sample or two, and what any program spends on starting. */
#define NOTABLE_MINOR_NS (10 * NSEC_PER_MSEC)

struct stalled_thread *stalled_thread(struct kernel_stalls *stalls, const struct thread *thread)
{
	return slots_get(&stalls->threads, thread->index) ?:
		       slots_set(&stalls->threads, thread->index, g_new0(struct stalled_thread, 1));
}

/* Adds what the open stall has lasted so far. It is counted once. */
static void flush_open(struct kernel_stalls *stalls, const struct thread *thread, u64 time)
{
	struct stall *open = &stalled_thread(stalls, thread)->open;

	if (!open->evidence || time <= open->start)
		return;
	open->end = time;
	reasons_add_stall(stalls->reasons, thread, *open);
	open->start = time;
	open->occurrences = 0;
}

void add_inner_stall(struct kernel_stalls *stalls, const struct thread *thread, struct stall stall)
{
	if (stall.start >= stall.end)
		return;
	flush_open(stalls, thread, stall.start);
	reasons_add_stall(stalls->reasons, thread, stall);
}

static void close_stall(struct kernel_stalls *stalls, const struct thread *thread, u64 time)
{
	flush_open(stalls, thread, time);
	stalled_thread(stalls, thread)->open.evidence = 0;
}

/* A sleep within reclaim is part of that. */
static void open_until_running(struct kernel_stalls *stalls, const struct thread *thread,
			       struct stall stall)
{
	struct stalled_thread *own = stalled_thread(stalls, thread);

	if (own->open.evidence)
		return;
	own->open = stall;
	own->ends_when_running = true;
}

static void on_switch(void *context, const struct event *ev)
{
	struct kernel_stalls *stalls = context;
	const struct stalled_thread *own = slots_get(&stalls->threads, ev->peer->index);
	struct stalled_thread *left = slots_get(&stalls->threads, ev->thread->index);

	if (left && unlikely(ev->time <= left->after_sample.end)) {
		left->after_sample.end = ev->time;
		if (!left->open.evidence)
			reasons_add_stall(stalls->reasons, ev->thread, left->after_sample);
	}
	if (likely(!own))
		return;
	if (own->is_held)
		throttling_end_hold(stalls, ev->peer, ev->time);
	if (own->open.evidence && own->ends_when_running)
		close_stall(stalls, ev->peer, ev->time);
}

/* A busy CPU is not the disk's fault. Reclaim goes on, but is counted in the sleep. */
static void on_waking(void *context, const struct event *ev)
{
	struct kernel_stalls *stalls = context;
	const struct stalled_thread *own = slots_get(&stalls->threads, ev->peer->index);

	if (!own || likely(!own->open.evidence))
		return;
	if (evidence_by_id(stalls->reasons, own->open.evidence)->reason == REASON_RECLAIM)
		flush_open(stalls, ev->peer, ev->time);
	else
		close_stall(stalls, ev->peer, ev->time);
}

static u64 ago(const struct event *ev, u64 ns)
{
	return ev->time - MIN(ev->time, ns);
}

static u64 running_since(const struct kernel_stalls *stalls, const struct event *ev)
{
	return MIN(states_since(stalls->timeline->states, ev->thread), ev->time);
}

static void on_steal(void *context, const struct event *ev)
{
	struct kernel_stalls *stalls = context;
	u64 within = ev->cpu_steal.within_ns, stolen = MIN(ev->cpu_steal.stolen_ns, within);
	u64 away = within - MIN(within, ev->time - running_since(stalls, ev));

	/* As much as possible is taken to have been stolen while it was not on the CPU. */
	add_inner_stall(stalls, ev->thread,
			(struct stall){ ago(ev, stolen - MIN(stolen, away)), ev->time,
					REASON_STEAL });
}

static void on_page_fault(void *context, const struct event *ev)
{
	const struct wl_page_fault *fault = &ev->page_fault;
	bool is_major = fault->sleeps || fault->major > fault->minor / MAJOR_SHARE;
	bool swaps = is_major && (fault->mapping == WL_MAPPING_ANONYMOUS ||
				  fault->mapping == WL_MAPPING_SHARED);
	struct kernel_stalls *stalls = context;
	struct evidence evidence = {
		.reason = swaps ? REASON_SWAP : REASON_PAGE_FAULT,
		.variant = is_major ? FAULT_MAJOR : FAULT_MINOR,
		.name = object_name(stalls, ev, fault->file),
		.values = { fault->mapping },
	};
	struct stall stall = { ago(ev, fault->span_ns), ev->time,
			       evidence_id(stalls->reasons, &evidence),
			       MIN(is_major ? fault->major : fault->minor, UINT32_MAX) };

	if (fault->sleeps) {
		open_until_running(stalls, ev->thread, stall);
	} else if (!stalled_thread(stalls, ev->thread)->open.evidence &&
		   (fault->minor || fault->major)) {
		stall.start = MAX(stall.start, running_since(stalls, ev));
		reasons_add_stall(stalls->reasons, ev->thread, stall);
		if (!is_major)
			stalled_thread(stalls, ev->thread)->minor_ns += stall.end - stall.start;
		stalled_thread(stalls, ev->thread)->after_sample =
			(struct stall){ ev->time, ev->time + MIN(fault->span_ns, LONGEST_TICK_NS),
					stall.evidence };
	}
}

bool kernel_stall_is_negligible(const struct kernel_stalls *stalls, u32 thread,
				const struct stall *stall)
{
	const struct evidence *evidence = evidence_by_id(stalls->reasons, stall->evidence);
	const struct stalled_thread *own = slots_get(&stalls->threads, thread);

	return evidence->reason == REASON_PAGE_FAULT && evidence->variant == FAULT_MINOR && own &&
	       own->minor_ns < NOTABLE_MINOR_NS;
}

static void on_memory_stall(void *context, const struct event *ev)
{
	struct kernel_stalls *stalls = context;
	struct stalled_thread *own = stalled_thread(stalls, ev->thread);
	struct evidence evidence = {
		.reason = REASON_RECLAIM,
		.variant = MIN(ev->memory_stall.kind, WL_NR_MEMORY_STALLS),
		.name = object_name(stalls, ev, ev->memory_stall.cgroup),
		.values = { ev->memory_stall.limit_bytes },
	};
	struct stall stall = { ev->time, 0, evidence_id(stalls->reasons, &evidence), 1 };

	if (evidence.variant >= WL_STALL_PENALTY) {
		open_until_running(stalls, ev->thread, stall);
		return;
	}
	close_stall(stalls, ev->thread, ev->time);
	if (evidence.variant != WL_STALL_OVER) {
		own->open = stall;
		own->ends_when_running = false;
	}
}

/* A network file system has a name of its own, such as "fuse-3". */
static const char *device_name(struct catalog *catalog, const struct event *ev)
{
	const char *name = catalog_take(catalog, event_string(ev, 0));
	char *colon;
	u32 major = strtoul(name, &colon, 10);

	if (*colon != ':')
		return *name ? name : NULL;
	return catalog_name(catalog, ev->host, WL_EV_DEVICE_NAME,
			    WL_DEV(major, (u32)strtoul(colon + 1, NULL, 10)));
}

static void on_dirty_pause(void *context, const struct event *ev)
{
	struct kernel_stalls *stalls = context;
	struct evidence evidence = { REASON_WRITEBACK,
				     .name = device_name(stalls->timeline->catalog, ev) };

	open_until_running(stalls, ev->thread,
			   (struct stall){ ev->time, 0, evidence_id(stalls->reasons, &evidence),
					   1 });
}

static void close_all(struct kernel_stalls *stalls, u64 time)
{
	for (u32 i = 0; i < stalls->threads.count; i++)
		if (stalls->threads.items[i])
			close_stall(stalls, timeline_thread(stalls->timeline, i), time);
}

/* The end of any open stall may be among what is missing. */
static void on_loss(void *stalls, const struct event *ev)
{
	if (ev->lost.cause != WL_LOSS_RECURSION)
		close_all(stalls, ev->time);
}

static void finish(void *stalls, u64 end)
{
	throttling_finish(stalls, end);
	close_all(stalls, end);
}

struct kernel_stalls *kernel_stalls_create(struct timeline *timeline, struct reasons *reasons)
{
	struct kernel_stalls *stalls = g_new0(struct kernel_stalls, 1);

	stalls->timeline = timeline;
	stalls->reasons = reasons;
	timeline_listen_to(timeline, WL_EV_SCHED_SWITCH, on_switch, stalls);
	timeline_listen_to(timeline, WL_EV_SCHED_WAKING, on_waking, stalls);
	timeline_listen_to(timeline, WL_EV_CPU_STEAL, on_steal, stalls);
	timeline_listen_to(timeline, WL_EV_PAGE_FAULT, on_page_fault, stalls);
	timeline_listen_to(timeline, WL_EV_MEMORY_STALL, on_memory_stall, stalls);
	timeline_listen_to(timeline, WL_EV_DIRTY_PAUSE, on_dirty_pause, stalls);
	timeline_listen_to(timeline, WL_EV_LOST, on_loss, stalls);
	timeline_listen(timeline,
			&(struct timeline_listener){ .finish = finish, .context = stalls });
	throttling_watch(stalls);
	return stalls;
}

void kernel_stalls_destroy(struct kernel_stalls *stalls)
{
	throttling_release(stalls);
	slots_release(&stalls->threads, g_free);
	g_free(stalls);
}
