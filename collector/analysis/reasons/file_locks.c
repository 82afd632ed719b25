// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/reasons/file_locks.h"

#include "analysis/goroutines/goroutines.h"

/* fcntl()'s commands, and flock()'s flag, on every supported architecture. */
#define SET_LOCK_WAITING 7
#define SET_LOCK_WAITING_64 14
#define SET_OFD_LOCK_WAITING 38
#define FLOCK_NEVER_SLEEPS 0xc /* LOCK_NB and LOCK_UN */

struct waiter {
	struct series *tries;
	u32 object; /* of its latest try, if that failed; else NO_INDEX */
	u64 sleeps; /* its count of them at that time */
};

struct file_locks {
	struct timeline *timeline;
	struct reasons *reasons;
	struct slots waiters; /* by actor */
	GHashTable *releases; /* a series for each host and hold */
};

bool syscall_awaits_file_lock(const struct syscall_traits *traits, const struct syscall_span *span)
{
	u32 command = span->extra;

	if (traits->effect == EFFECT_FCNTL)
		return command == SET_LOCK_WAITING || command == SET_LOCK_WAITING_64 ||
		       command == SET_OFD_LOCK_WAITING;
	return traits->effect == EFFECT_LOCKS && !(command & FLOCK_NEVER_SLEEPS);
}

static u64 sleeps_of(const struct file_locks *locks, const struct thread *actor)
{
	const struct life *life = states_life(locks->timeline->states, actor);

	return life ? life->sleeps : 0;
}

static void add_try(struct file_locks *locks, const struct thread *actor, struct lock_try try)
{
	struct waiter *waiter = slots_get(&locks->waiters, actor->index);
	struct lock_try last;

	waiter = waiter ?: slots_set(&locks->waiters, actor->index, g_new0(struct waiter, 1));
	if (series_get(waiter->tries, series_count(waiter->tries) - 1, &last))
		try.time = MAX(try.time, last.time);
	series_add(&waiter->tries, locks->timeline->spool, &try, sizeof(try));
	waiter->object = try.failed ? try.object : NO_INDEX;
	waiter->sleeps = sleeps_of(locks, actor);
}

static void on_syscall(void *context, const struct thread *actor, const struct syscall_span *span)
{
	struct file_locks *locks = context;
	const struct waiter *waiter = slots_get(&locks->waiters, actor->index);

	if (waiter && waiter->object == span->object && span->object != NO_INDEX &&
	    waiter->sleeps != sleeps_of(locks, actor))
		add_try(locks, actor,
			(struct lock_try){ span->end, span->object, .holder = NO_INDEX });
}

static void on_busy(void *context, const struct event *ev)
{
	struct file_locks *locks = context;
	const struct wl_file_lock_busy *busy = &ev->file_lock_busy;
	const struct syscall_span *span =
		syscall_spans_latest(locks->timeline->syscalls, ev->thread);
	u32 id = busy->holder_tid ?: busy->holder_pid;
	const struct thread *holder =
		id ? catalog_find_thread(locks->timeline->catalog, ev->host, id) : NULL;

	if (!span || span->end || span->object == NO_INDEX)
		return;
	reasons_expect_links(locks->reasons);
	/* Only from the first conflict on, so that other traces pay nothing. */
	if (!locks->waiters.count)
		syscall_spans_observe(locks->timeline->syscalls, FOR_ACTORS, on_syscall, locks);
	/* A lock outlives the process that took it, if a child has the file too. */
	add_try(locks, goroutines_current(locks->timeline, ev->thread),
		(struct lock_try){ ev->time, span->object, true, busy->hold, busy->holder_pid,
				   holder && !holder->dead ? holder->index : NO_INDEX,
				   !busy->holder_tid });
}

static void *hold_key(u16 host, u32 hold)
{
	return INT_KEY((u64)host << 32 | hold);
}

static void on_release(void *context, const struct event *ev)
{
	struct file_locks *locks = context;
	void *key = hold_key(ev->host, ev->file_lock_release.hold);
	struct series *releases = g_hash_table_lookup(locks->releases, key);
	struct lock_release release = { ev->time,
					goroutines_current(locks->timeline, ev->thread)->index };

	series_add(&releases, locks->timeline->spool, &release, sizeof(release));
	g_hash_table_insert(locks->releases, key, releases);
}

/* No other event says so if a thread began to wait before the recording. */
static void on_thread_state(void *context, const struct event *ev)
{
	struct file_locks *locks = context;
	struct syscall_spans *spans = locks->timeline->syscalls;
	const struct syscall_span *span = syscall_spans_latest(spans, ev->thread);

	if (span && !span->end &&
	    syscall_awaits_file_lock(syscall_traits(&spans->kinds, ev->host, span->id), span))
		reasons_expect_links(locks->reasons);
}

struct file_locks *file_locks_create(struct timeline *timeline, struct reasons *reasons)
{
	struct file_locks *locks = g_new0(struct file_locks, 1);

	locks->timeline = timeline;
	locks->reasons = reasons;
	locks->releases = g_hash_table_new(NULL, NULL);
	timeline_listen_to(timeline, WL_EV_FILE_LOCK_BUSY, on_busy, locks);
	timeline_listen_to(timeline, WL_EV_FILE_LOCK_RELEASE, on_release, locks);
	timeline_listen_to(timeline, WL_EV_THREAD_STATE, on_thread_state, locks);
	return locks;
}

void file_locks_destroy(struct file_locks *locks)
{
	slots_release(&locks->waiters, g_free);
	g_hash_table_unref(locks->releases);
	g_free(locks);
}

struct series *file_locks_tries(const struct file_locks *locks, u32 actor)
{
	const struct waiter *waiter = slots_get(&locks->waiters, actor);

	return waiter ? waiter->tries : NULL;
}

bool file_locks_release(const struct file_locks *locks, u16 host, const struct lock_try *try,
			struct lock_release *release)
{
	struct series *releases = g_hash_table_lookup(locks->releases, hold_key(host, try->hold));

	return try->hold && series_get(releases, series_count_until(releases, try->time), release);
}
