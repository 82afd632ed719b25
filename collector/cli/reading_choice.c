// SPDX-License-Identifier: GPL-2.0-only
/* The part of a trace that -p, -t and --time choose. */
#include "base/units.h"
#include "cli/reading.h"

static bool listed(const GArray *ids, u32 id)
{
	for (guint i = 0; ids && i < ids->len; i++)
		if (g_array_index(ids, u32, i) == id)
			return true;
	return false;
}

bool reading_has_ids(const struct reading *reading)
{
	return reading->pids || reading->tids;
}

bool reading_has_window(const struct reading *reading)
{
	return window_is_set(reading->window);
}

bool reading_wants(const struct reading *reading, const struct thread *thread)
{
	return !reading_has_ids(reading) || listed(reading->pids, thread->process->pid) ||
	       listed(reading->tids, thread->tid) || listed(reading->tids, thread->first_tid);
}

bool reading_wants_event(const struct reading *reading, const struct event *ev)
{
	return reading_wants(reading, ev->thread) || (ev->peer && reading_wants(reading, ev->peer));
}

static bool filter_wants(const void *reading, const struct thread *thread)
{
	return reading_wants(reading, thread);
}

static int reopen(const void *reading, struct trace **trace)
{
	return reading_open(reading, trace);
}

struct query_scope reading_scope(const struct reading *reading)
{
	return (struct query_scope){
		.filter = { reading_has_ids(reading) ? filter_wants : NULL, reading },
		.names_processes = reading->pids && !reading->tids,
		.reopen = reopen,
		.context = reading,
	};
}

struct query *reading_query(const struct reading *reading, u32 parts)
{
	struct query_scope scope = reading_scope(reading);

	return query_create(reading->trace, &scope, &(struct query_needs){ parts });
}

static bool copy_wants(const void *reading, const struct event *ev)
{
	return reading_wants_event(reading, ev);
}

struct copy_filter reading_copy_filter(const struct reading *reading)
{
	return (struct copy_filter){ copy_wants, reading };
}

int fail_no_such_thread(const struct reading *reading)
{
	const GPtrArray *threads = reading->trace->catalog->threads;
	const GArray *ids = reading->tids ?: reading->pids;

	for (guint i = 0; ids && i < threads->len; i++) {
		const struct thread *thread = threads->pdata[i];

		if (thread->flags & WL_TASK_OUTSIDE && reading_wants(reading, thread))
			return fail(-ESRCH, "%s/%u is only named in this trace; record with -p %u",
				    thread->comm, thread->tid, thread->process->pid);
	}
	if (!ids || !ids->len)
		return fail(-ESRCH, "the trace has no threads");
	return fail(-ESRCH, "the trace has no %s %u%s; 'wakeline threads' lists those it has",
		    reading->tids ? "thread" : "process", g_array_index(ids, u32, 0),
		    reading_has_window(reading) ? " in that span" : "");
}

int reading_check_window(const struct reading *reading)
{
	if (reading->trace->end >= reading->window.from)
		return 0;
	return fail(-ERANGE, "--time starts at %s, after the trace's end; %s",
		    DURATION(reading->window.from), "'wakeline info' gives its length");
}

int reading_check_choice(const struct reading *reading, enum thread_need need)
{
	const GPtrArray *threads = reading->trace->catalog->threads;
	int err = reading_check_window(reading);

	if (err || !reading_has_ids(reading))
		return err;
	for (guint i = 0; i < threads->len; i++)
		if ((need == THREAD_NAMED || thread_is_traced(threads->pdata[i])) &&
		    reading_wants(reading, threads->pdata[i]))
			return 0;
	return fail_no_such_thread(reading);
}
