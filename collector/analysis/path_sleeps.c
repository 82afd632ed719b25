// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/path_sleeps.h"

/* Work between two sleeps that still lets them count as one wait: this, or a twentieth of it. */
#define BRIEF_WORK_NS NSEC_PER_MSEC

/* The thread's last sleep before this time, and how long it ran in between. */
static bool sleep_before(struct series *states, u64 time, u64 floor, struct interval *sleep,
			 u64 *ran)
{
	*ran = 0;
	for (u64 i = time > floor ? series_count_until(states, time - 1) : 0;
	     series_get(states, --i, sleep) && sleep->end > floor;) {
		if (state_is_sleep(sleep->state) && sleep->start < sleep->end)
			return true;
		if (sleep->state == STATE_UNKNOWN)
			break;
		if (sleep->state == STATE_RUNNING)
			*ran += sleep->end - sleep->start;
	}
	return false;
}

/* The futex, or the descriptor, that a wait with a timeout was on. */
struct timed_wait {
	enum syscall_kind kind; /* SYSCALL_OTHER if it is no such wait */
	u64 arg;
};

static struct timed_wait timed_wait_of(struct paths *paths, const struct thread *thread,
				       const struct interval *sleep)
{
	struct syscall_span span;
	enum syscall_kind kind = paths_syscall_at(paths, thread, sleep->start, &span);

	if (kind == SYSCALL_FUTEX || (syscall_polls(kind) && span.object != NO_INDEX))
		return (struct timed_wait){ kind, span.arg };
	return (struct timed_wait){ SYSCALL_OTHER };
}

static bool timed_out_of(struct paths *paths, const struct thread *thread,
			 const struct interval *earlier, struct timed_wait wait)
{
	struct syscall_span span;

	return earlier->state == STATE_TIMER && wait.kind != SYSCALL_OTHER &&
	       paths_syscall_at(paths, thread, earlier->start, &span) == wait.kind &&
	       span.arg == wait.arg;
}

u64 start_of_wait(struct paths *paths, const struct thread *thread, const struct interval *sleep,
		  u64 floor)
{
	struct timeline *timeline = paths->timeline;
	const struct thread *waker = timeline_thread(timeline, sleep->waker);
	bool collects = paths_ended_by_exit(paths, sleep);
	u64 start = sleep->start, ran;
	struct interval earlier;
	struct timed_wait wait;

	if (start <= floor)
		return floor;
	wait = timed_wait_of(paths, thread, sleep);
	while ((collects || wait.kind != SYSCALL_OTHER) &&
	       sleep_before(timeline_states(timeline, thread), start, floor, &earlier, &ran) &&
	       ran <= MAX(BRIEF_WORK_NS, (earlier.end - earlier.start) / 20) &&
	       (timed_out_of(paths, thread, &earlier, wait) ||
		(collects && paths_ended_by_exit(paths, &earlier) &&
		 states_life(timeline->states, waker)->start < earlier.end)))
		start = earlier.start;
	return MAX(start, floor);
}

static void *family_key(u16 host, u32 parent_pid)
{
	return INT_KEY((u64)host << 32 | parent_pid);
}

static GHashTable *find_living_children(const struct timeline *timeline)
{
	GHashTable *families =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		struct thread *thread = timeline_thread(timeline, i);
		void *key = family_key(thread->host, thread->process->parent_pid);

		if (thread->dead || !states_life(timeline->states, thread))
			continue;
		if (!g_hash_table_contains(families, key))
			g_hash_table_insert(families, key, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(families, key), thread);
	}
	return families;
}

u32 awaited_child(struct paths *paths, const struct thread *thread, s32 pid)
{
	const struct process *parent = thread->process;
	const GPtrArray *children;

	if (!paths->living_children)
		paths->living_children = find_living_children(paths->timeline);
	children =
		g_hash_table_lookup(paths->living_children, family_key(parent->host, parent->pid));
	for (guint i = 0; children && i < children->len; i++) {
		const struct thread *child = children->pdata[i];

		if (child->process != parent && (pid <= 1 || child->process->pid == (u32)pid))
			return child->index;
	}
	return NO_INDEX;
}

bool is_idle(struct paths *paths, const struct thread *thread, const struct interval *sleep)
{
	struct syscall_span span;

	return syscall_polls(paths_syscall_at(paths, thread, sleep->start, &span));
}

bool served_others(struct paths *paths, const struct thread *thread, struct receipt_ref request,
		   u64 from, u64 to)
{
	struct series *receipts = messages_receipts(paths->messages, thread->index);
	struct series *dispatches = messages_dispatches(paths->messages, thread->index);
	struct dispatch dispatch;
	struct receipt receipt;

	for (u64 i = series_count_until(receipts, from);
	     series_get(receipts, i, &receipt) && receipt.time < to; i++)
		if (receipt.flags & RECEIPT_TURN)
			return true;
	for (u64 i = series_count_until(dispatches, from);
	     series_get(dispatches, i, &dispatch) && dispatch.start < to; i++)
		if (memcmp(&dispatch.cause, &request, sizeof(request)) != 0)
			return true;
	return false;
}

u64 start_of_parking(struct paths *paths, const struct thread *thread, struct receipt_ref request,
		     const struct interval *sleep, u64 floor)
{
	struct series *states = timeline_states(paths->timeline, thread);
	u64 start = sleep->start, ran;
	struct interval earlier;

	while (sleep_before(states, start, floor, &earlier, &ran) &&
	       is_idle(paths, thread, &earlier) &&
	       served_others(paths, thread, request, earlier.end, start))
		start = earlier.start;
	return MAX(start, floor);
}
