// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/timeline.h"

#include "analysis/goroutines/goroutines.h"
#include "base/units.h"
#include "trace/schema.h"

#define CHECK_SPOOL_EVERY (1U << 20)

struct hook {
	event_fn event;
	void *context;
};

/* The hook of a listener to actors. */
struct actor_hook {
	struct hook hook;
	struct timeline_private *owner;
	u8 type;
};

struct timeline_private {
	struct states_sink sink;
	enum audience audience;
	GPtrArray *actor_hooks;
	bool has_goroutines;
	const struct event *recast; /* the event in hand, as those get it */
	GArray *listeners;
	GArray *hooks[WL_MAX_TYPES]; /* each ends with an empty one */
	struct slots intervals; /* a series for each thread */
	struct slots cpus[MAX_HOSTS]; /* a series for each CPU */
	u64 exceeded_limit;
	const char *exceeded; /* NULL unless the trace is refused */
};

static void keep_interval(void *context, const struct thread *thread,
			  const struct interval *interval)
{
	struct timeline *timeline = context;
	struct slots *intervals = &timeline->private->intervals;
	struct series *series = slots_get(intervals, thread->index);

	/* Events before the window all come at its start. */
	if (unlikely(interval->end == timeline->trace->from && interval->end))
		return;
	if (unlikely(!series))
		series = slots_set(intervals, thread->index,
				   series_create(timeline->spool, sizeof(*interval)));
	series_append(series, interval);
}

void timeline_keep_interval(struct timeline *timeline, const struct thread *actor,
			    const struct interval *interval)
{
	if (timeline->private->sink.interval)
		keep_interval(timeline, actor, interval);
}

static void keep_and_mirror(void *context, const struct thread *thread,
			    const struct interval *interval)
{
	struct timeline *timeline = context;

	timeline_keep_interval(timeline, thread, interval);
	goroutines_mirror(timeline->goroutines, thread, interval);
}

static void keep_occupancy(void *context, u16 host, u16 cpu, const struct occupancy *occupancy)
{
	struct timeline *timeline = context;
	struct slots *cpus = &timeline->private->cpus[host];

	while (unlikely(cpus->count <= cpu))
		slots_set(cpus, cpus->count, series_create(timeline->spool, sizeof(*occupancy)));
	series_append(cpus->items[cpu], occupancy);
}

struct timeline *timeline_create(struct trace *trace, u32 keep)
{
	struct timeline *timeline = g_new0(struct timeline, 1);
	struct timeline_private *p = g_new0(struct timeline_private, 1);
	struct states_sink sink = {
		.interval = keep & KEEP_STATES ? keep_interval : NULL,
		.occupancy = keep & KEEP_CPUS ? keep_occupancy : NULL,
		.context = timeline,
	};

	p->sink = sink;
	p->audience = FOR_THREADS;
	p->actor_hooks = g_ptr_array_new_with_free_func(g_free);
	p->listeners = g_array_new(FALSE, FALSE, sizeof(struct timeline_listener));
	for (int type = 0; type < WL_MAX_TYPES; type++)
		p->hooks[type] = g_array_new(TRUE, FALSE, sizeof(struct hook));
	timeline->private = p;
	timeline->trace = trace;
	timeline->catalog = trace->catalog;
	timeline->states = states_create(trace, &sink);
	timeline->spool = spool_create(SPOOL_DEFAULT_BUDGET);
	timeline->syscalls = syscall_spans_create(trace, timeline->states, timeline->spool);
	timeline->syscalls->keep_all = keep & KEEP_SYSCALLS;
	timeline->syscalls->keep_sleeping = keep & KEEP_SLEEPING_SYSCALLS;
	return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
	struct timeline_private *p = timeline ? timeline->private : NULL;

	if (!p)
		return;
	for (int host = 0; host < MAX_HOSTS; host++)
		slots_release(&p->cpus[host], NULL);
	for (int type = 0; type < WL_MAX_TYPES; type++)
		g_array_unref(p->hooks[type]);
	slots_release(&p->intervals, NULL);
	g_array_unref(p->listeners);
	g_ptr_array_unref(p->actor_hooks);
	g_free(p);
	goroutines_destroy(timeline->goroutines);
	syscall_spans_destroy(timeline->syscalls);
	spool_destroy(timeline->spool);
	states_destroy(timeline->states);
	g_free(timeline);
}

void timeline_listen_to(struct timeline *timeline, enum wl_event_type type, event_fn event,
			void *context)
{
	struct timeline_private *p = timeline->private;
	struct actor_hook added = { { event, context }, p, type };

	g_array_append_val(p->hooks[type], added.hook);
	if (p->audience == FOR_ACTORS)
		g_ptr_array_add(p->actor_hooks, g_memdup2(&added, sizeof(added)));
}

void timeline_set_audience(struct timeline *timeline, enum audience audience)
{
	timeline->private->audience = audience;
}

static void recast(void *context, const struct event *ev)
{
	struct timeline *timeline = context;

	timeline->private->recast = goroutines_recast(timeline->goroutines, ev);
}

static void pass_recast(void *context, const struct event *ev)
{
	const struct actor_hook *actor = context;

	if (actor->owner->recast)
		actor->hook.event(actor->hook.context, actor->owner->recast);
}

/* What a thread does for its goroutine. Its switches, its exec and its exit are its own. */
static bool is_recast(enum wl_event_type type)
{
	u8 group = event_schemas[type].group;

	return group == WL_GROUP_SYSCALL || group == WL_GROUP_NET || type == WL_EV_SCHED_WAKING;
}

/*
 * The hooks are changed only now, so that other traces pay nothing for Go. Those of the event in
 * hand, which is Go's scheduler's, stay as they are.
 */
void timeline_bring_in_goroutines(struct timeline *timeline)
{
	struct timeline_private *p = timeline->private;
	struct event_types changed = {};

	if (p->has_goroutines)
		return;
	p->has_goroutines = true;
	states_set_sink(timeline->states,
			&(struct states_sink){ keep_and_mirror, p->sink.occupancy, timeline });
	event_types_add(&changed, WL_EV_SYS_ENTER);
	event_types_add(&changed, WL_EV_SYS_EXIT);
	for (guint i = 0; i < p->actor_hooks->len; i++) {
		struct actor_hook *actor = p->actor_hooks->pdata[i];

		if (!is_recast(actor->type))
			continue;
		event_types_add(&changed, actor->type);
		for (struct hook *hook = (void *)p->hooks[actor->type]->data; hook->event; hook++)
			if (hook->event == actor->hook.event &&
			    hook->context == actor->hook.context)
				*hook = (struct hook){ pass_recast, actor };
	}
	/* The states come first. */
	for (int type = 0; type < WL_MAX_TYPES; type++)
		if (event_types_has(&changed, type))
			g_array_insert_vals(p->hooks[type], 1, &(struct hook){ recast, timeline },
					    1);
}

void timeline_listen(struct timeline *timeline, const struct timeline_listener *listener)
{
	g_array_append_vals(timeline->private->listeners, listener, 1);
	for (int type = 0; listener->event && type < WL_MAX_TYPES; type++)
		if (listener->groups >> event_schemas[type].group & 1)
			timeline_listen_to(timeline, type, listener->event, listener->context);
	if (listener->syscall)
		syscall_spans_observe(timeline->syscalls, timeline->private->audience,
				      listener->syscall, listener->context);
}

void timeline_refuse(struct timeline *timeline, u64 limit, const char *what)
{
	timeline->stop = true;
	timeline->private->exceeded = what;
	timeline->private->exceeded_limit = limit;
}

/* The states and the syscalls take each event in before any listener. */
static void add_own_hooks(struct timeline *timeline)
{
	struct timeline_private *p = timeline->private;

	for (int type = 0; type < WL_MAX_TYPES; type++) {
		struct hook syscalls = { syscall_spans_handler(timeline->syscalls, type),
					 timeline->syscalls };
		struct hook states = { states_handler(type), timeline->states };

		if (syscalls.event)
			g_array_prepend_val(p->hooks[type], syscalls);
		if (!p->hooks[type]->len && !states_read_fields(type))
			trace_skip_fields(timeline->trace, type);
		g_array_prepend_val(p->hooks[type], states);
	}
}

static void finish(struct timeline *timeline)
{
	const GArray *listeners = timeline->private->listeners;

	timeline->start = timeline->trace->from;
	timeline->end = MAX(timeline->trace->end, timeline->start);
	syscall_spans_finish(timeline->syscalls, timeline->end);
	for (guint i = 0; i < listeners->len; i++) {
		__auto_type listener = &g_array_index(listeners, struct timeline_listener, i);

		if (listener->finish)
			listener->finish(listener->context, timeline->end);
	}
	states_finish(timeline->states, timeline->end);
	if (timeline->goroutines)
		goroutines_finish(timeline->goroutines, timeline->end);
}

/* Returns 1 if there may be more. */
static int read_some(struct timeline *timeline)
{
	GArray *const *hooks = timeline->private->hooks;
	struct trace *trace = timeline->trace;

	for (u32 left = CHECK_SPOOL_EVERY; left && !timeline->stop; left--) {
		const struct hook *hook;
		const struct event *ev;
		int got = trace_next(trace, &ev);

		if (got <= 0)
			return got;
		hook = (const void *)hooks[ev->type]->data;
		do
			hook->event(hook->context, ev);
		while ((++hook)->event);
	}
	return !timeline->stop;
}

int timeline_load(struct timeline *timeline)
{
	struct timeline_private *p = timeline->private;
	int got;

	add_own_hooks(timeline);
	do
		got = read_some(timeline);
	while (got > 0 && !spool_error(timeline->spool));
	if (got < 0)
		return got;
	if (p->exceeded)
		return fail(-E2BIG, "the trace has over %s %s; read a part of it with --time",
			    COUNT(p->exceeded_limit), p->exceeded);
	finish(timeline);
	return spool_error(timeline->spool);
}

struct series *timeline_states(const struct timeline *timeline, const struct thread *thread)
{
	return slots_get(&timeline->private->intervals, thread->index);
}

struct series *timeline_syscalls(const struct timeline *timeline, const struct thread *thread)
{
	const struct thread_syscalls *own = slots_get(&timeline->syscalls->threads, thread->index);

	return own ? own->kept : NULL;
}

struct series *timeline_sleeping_syscalls(const struct timeline *timeline,
					  const struct thread *thread)
{
	const struct syscall_spans *spans = timeline->syscalls;
	const struct thread_syscalls *own = slots_get(&spans->threads, thread->index);

	if (!own)
		return NULL;
	return spans->keep_all && spans->keep_sleeping ? own->sleeping : own->kept;
}

u32 timeline_nr_cpus(const struct timeline *timeline, u16 host)
{
	return timeline->private->cpus[host].count;
}

struct series *timeline_cpu(const struct timeline *timeline, u16 host, u32 cpu)
{
	return slots_get(&timeline->private->cpus[host], cpu);
}

bool timeline_state_at(const struct timeline *timeline, const struct thread *thread, u64 time,
		       struct interval *interval)
{
	return series_at(timeline_states(timeline, thread), time, interval) && time < interval->end;
}

bool timeline_syscall_at(const struct timeline *timeline, const struct thread *thread, u64 time,
			 struct syscall_span *span)
{
	return series_at(timeline_syscalls(timeline, thread), time, span) && time < span->end;
}

const char *timeline_text(const struct timeline *timeline, u32 id)
{
	return texts_get(&timeline->syscalls->paths, id);
}
