// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/timeline.h"

#include "trace/schema.h"

#define CHECK_SPOOL_EVERY (1U << 20)
#define RECENT_OBJECTS 1024

struct history {
	struct series *states;
	struct series *syscalls;
	struct syscall_span open;
	bool in_syscall;
	bool left_cpu; /* since the open syscall began, or the last one ended */
	u64 last_syscall_end;
};

struct timeline_private {
	u32 keep;
	u32 groups; /* to be read */
	u32 heard; /* those of them that a listener has a function for */
	bool wants_syscalls;
	const struct object *recent_objects[RECENT_OBJECTS]; /* spare most syscalls a look-up */
	GArray *listeners;
	GPtrArray *histories; /* by thread index */
	GPtrArray *cpus[MAX_HOSTS]; /* struct series */
	GPtrArray *texts;
	GHashTable *text_ids;
};

#define for_each_listener(p, it)                                                    \
	for (const struct timeline_listener *it = (void *)(p)->listeners->data,     \
					    *it##_end = (it) + (p)->listeners->len; \
	     (it) != it##_end; (it)++)

static inline struct history *find_history(const struct timeline *timeline,
					   const struct thread *thread)
{
	const GPtrArray *histories = timeline->private->histories;

	return thread->index < histories->len ? histories->pdata[thread->index] : NULL;
}

static inline struct history *history_of(struct timeline *timeline, const struct thread *thread)
{
	GPtrArray *histories = timeline->private->histories;
	struct history *history = find_history(timeline, thread);

	if (likely(history))
		return history;
	if (thread->index >= histories->len)
		g_ptr_array_set_size(histories, (gint)thread->index + 1);
	history = g_new0(struct history, 1);
	histories->pdata[thread->index] = history;
	return history;
}

static void keep_interval(void *context, const struct thread *thread,
			  const struct interval *interval)
{
	struct timeline *timeline = context;
	struct history *history = history_of(timeline, thread);

	/* Events before the window all come at its start. */
	if (interval->end == timeline->trace->from && timeline->trace->from)
		return;
	if (unlikely(!history->states))
		history->states = series_create(timeline->spool, sizeof(*interval));
	series_append(history->states, interval);
}

static void keep_occupancy(void *context, u16 host, u16 cpu, const struct occupancy *occupancy)
{
	struct timeline *timeline = context;
	GPtrArray **cpus = &timeline->private->cpus[host];

	if (unlikely(!*cpus))
		*cpus = g_ptr_array_new();
	while (unlikely((*cpus)->len <= cpu))
		g_ptr_array_add(*cpus, series_create(timeline->spool, sizeof(*occupancy)));
	series_append((*cpus)->pdata[cpu], occupancy);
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

	p->keep = keep;
	p->wants_syscalls = keep & (KEEP_SYSCALLS | KEEP_SLEEPING_SYSCALLS);
	p->listeners = g_array_sized_new(FALSE, FALSE, sizeof(struct timeline_listener), 4);
	p->histories = g_ptr_array_new_with_free_func(g_free);
	p->texts = g_ptr_array_new_with_free_func(g_free);
	p->text_ids = g_hash_table_new(g_str_hash, g_str_equal);
	g_ptr_array_add(p->texts, g_strdup(""));
	timeline->private = p;
	timeline->trace = trace;
	timeline->catalog = trace->catalog;
	timeline->states = states_create(trace, &sink);
	timeline->spool = spool_create(SPOOL_DEFAULT_BUDGET);
	return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
	struct timeline_private *p = timeline ? timeline->private : NULL;

	if (!p)
		return;
	for (int host = 0; host < MAX_HOSTS; host++)
		g_clear_pointer(&p->cpus[host], g_ptr_array_unref);
	g_array_unref(p->listeners);
	g_ptr_array_unref(p->histories);
	g_hash_table_unref(p->text_ids);
	g_ptr_array_unref(p->texts);
	g_free(p);
	spool_destroy(timeline->spool);
	states_destroy(timeline->states);
	g_free(timeline);
}

void timeline_listen(struct timeline *timeline, const struct timeline_listener *listener)
{
	g_array_append_vals(timeline->private->listeners, listener, 1);
	timeline->private->groups |= listener->groups;
	timeline->private->heard |= listener->event ? listener->groups : 0;
	timeline->private->wants_syscalls |= !!listener->syscall;
}

static u32 text_id(struct timeline_private *p, const struct event *ev)
{
	char *text = event_string(ev, 0);
	u32 id = KEY_INT(g_hash_table_lookup(p->text_ids, text));

	if (id) {
		g_free(text);
		return id;
	}
	g_hash_table_insert(p->text_ids, text, INT_KEY(p->texts->len));
	g_ptr_array_add(p->texts, text);
	return p->texts->len - 1;
}

static inline u32 object_index(struct timeline *timeline, u16 host, u64 id)
{
	const struct object **recent = &timeline->private->recent_objects[id % RECENT_OBJECTS];

	if (!id)
		return NO_INDEX;
	if (unlikely(!*recent || (*recent)->id != id || (*recent)->host != host))
		*recent = catalog_object(timeline->catalog, host, id);
	return (*recent)->index;
}

static void end_syscall(struct timeline *timeline, const struct thread *thread,
			struct history *history, u64 end)
{
	struct timeline_private *p = timeline->private;
	bool before_window = end == timeline->trace->from && end;

	history->open.end = end;
	history->in_syscall = false;
	history->last_syscall_end = end;
	if (before_window)
		return;
	if (p->keep & KEEP_SYSCALLS || (p->keep & KEEP_SLEEPING_SYSCALLS && history->left_cpu)) {
		if (unlikely(!history->syscalls))
			history->syscalls = series_create(timeline->spool, sizeof(history->open));
		series_append(history->syscalls, &history->open);
	}
	for_each_listener(p, listener)
		if (listener->syscall)
			listener->syscall(listener->context, thread, &history->open);
}

static void abandon_syscall(struct timeline *timeline, const struct thread *thread,
			    struct history *history, u64 end)
{
	if (likely(!history || !history->in_syscall))
		return;
	history->open.flags |= SYSCALL_NO_EXIT;
	end_syscall(timeline, thread, history, end);
}

static void on_sys_enter(struct timeline *timeline, const struct event *ev)
{
	struct history *history = history_of(timeline, ev->thread);

	abandon_syscall(timeline, ev->thread, history, history->open.start);
	history->open = (struct syscall_span){
		.start = ev->time,
		.arg = ev->sys_enter.arg,
		.extra = ev->sys_enter.extra,
		.id = ev->sys_enter.id,
		.object = object_index(timeline, ev->host, ev->sys_enter.object),
	};
	history->in_syscall = true;
	history->left_cpu = false;
}

static void on_sys_exit(struct timeline *timeline, const struct event *ev)
{
	struct history *history = history_of(timeline, ev->thread);
	const struct life *life;

	if (unlikely(!history->in_syscall)) {
		/* A thread's first return ends a syscall that it was in all along. */
		life = states_life(timeline->states, ev->thread);
		history->open = (struct syscall_span){
			.start = life && !history->last_syscall_end ? life->start : ev->time,
			.id = ev->sys_exit.id,
			.object = NO_INDEX,
			.flags = SYSCALL_NO_ENTRY,
		};
		history->left_cpu = true;
	}
	history->open.ret = (s64)ev->sys_exit.ret;
	if (ev->sys_exit.object)
		history->open.object = object_index(timeline, ev->host, ev->sys_exit.object);
	if (ev->size)
		history->open.path = text_id(timeline->private, ev);
	end_syscall(timeline, ev->thread, history, ev->time);
}

static inline void track_syscalls(struct timeline *timeline, const struct event *ev)
{
	struct history *history;

	switch (ev->type) {
	case WL_EV_SYS_ENTER:
		on_sys_enter(timeline, ev);
		break;
	case WL_EV_SYS_EXIT:
		on_sys_exit(timeline, ev);
		break;
	case WL_EV_SCHED_SWITCH:
		history = find_history(timeline, ev->thread);
		if (history)
			history->left_cpu = true;
		if (ev->sched_switch.prev_state == WL_STATE_DEAD)
			abandon_syscall(timeline, ev->thread, history, ev->time);
		break;
	case WL_EV_OBJECT:
		timeline->private->recent_objects[ev->object.id % RECENT_OBJECTS] = NULL;
		break;
	default:
		break;
	}
}

static void finish(struct timeline *timeline)
{
	struct timeline_private *p = timeline->private;

	timeline->start = timeline->trace->from;
	timeline->end = MAX(timeline->trace->end, timeline->start);
	for (guint i = 0; i < p->histories->len; i++)
		abandon_syscall(timeline, timeline_thread(timeline, i), p->histories->pdata[i],
				timeline->end);
	for_each_listener(p, listener)
		if (listener->finish)
			listener->finish(listener->context, timeline->end);
	states_finish(timeline->states, timeline->end);
}

int timeline_load(struct timeline *timeline)
{
	struct timeline_private *p = timeline->private;
	const struct event *ev;
	u32 count = 0;
	int got = 0;

	trace_select(timeline->trace,
		     p->groups | (p->wants_syscalls ? WL_GROUP_BIT(SYSCALL) : 0) |
			     (p->keep & KEEP_STATES ? WL_GROUP_BIT(STACK) | WL_GROUP_BIT(IRQ) : 0));
	while (!timeline->stop && (got = trace_next(timeline->trace, &ev)) > 0) {
		u32 group = 1U << event_schemas[ev->type].group;

		states_feed(timeline->states, ev);
		if (p->wants_syscalls)
			track_syscalls(timeline, ev);
		if (group & p->heard)
			for_each_listener(p, listener)
				if (listener->groups & group && listener->event)
					listener->event(listener->context, ev);
		if (unlikely(++count % CHECK_SPOOL_EVERY == 0) && spool_error(timeline->spool))
			break;
	}
	if (got < 0)
		return got;
	finish(timeline);
	return spool_error(timeline->spool);
}

struct series *timeline_states(const struct timeline *timeline, const struct thread *thread)
{
	const struct history *history = find_history(timeline, thread);

	return history ? history->states : NULL;
}

struct series *timeline_syscalls(const struct timeline *timeline, const struct thread *thread)
{
	const struct history *history = find_history(timeline, thread);

	return history ? history->syscalls : NULL;
}

u32 timeline_nr_cpus(const struct timeline *timeline, u16 host)
{
	return timeline->private->cpus[host] ? timeline->private->cpus[host]->len : 0;
}

struct series *timeline_cpu(const struct timeline *timeline, u16 host, u32 cpu)
{
	return cpu < timeline_nr_cpus(timeline, host) ? timeline->private->cpus[host]->pdata[cpu] :
							NULL;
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

const struct syscall_span *timeline_open_syscall(const struct timeline *timeline,
						 const struct thread *thread)
{
	const struct history *history = find_history(timeline, thread);

	return history && history->in_syscall ? &history->open : NULL;
}

const char *timeline_text(const struct timeline *timeline, u32 id)
{
	return timeline->private->texts->pdata[id];
}
