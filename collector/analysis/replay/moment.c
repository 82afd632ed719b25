// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/replay/moment.h"

struct naming {
	u64 since;
	const char *comm;
};

struct moments {
	struct timeline *timeline;
	struct call_store *calls;
	struct samples *samples;
	GHashTable *namings; /* from a thread to a GArray in time order */
};

static void note_name(struct moments *moments, const struct thread *thread, u64 time)
{
	GArray *namings;

	if (!thread || !*thread->comm)
		return;
	namings = g_hash_table_lookup(moments->namings, thread);
	if (!namings) {
		namings = g_array_new(FALSE, FALSE, sizeof(struct naming));
		g_hash_table_insert(moments->namings, (void *)thread, namings);
	} else if (!strcmp(g_array_index(namings, struct naming, namings->len - 1).comm,
			   thread->comm)) {
		return;
	}
	g_array_append_vals(namings, &(struct naming){ time, thread->comm }, 1);
}

static void on_event(void *context, const struct event *ev)
{
	if (ev->type != WL_EV_TASK && ev->type != WL_EV_TASK_RENAME &&
	    ev->type != WL_EV_SCHED_PROCESS_EXEC && ev->type != WL_EV_SCHED_PROCESS_FORK)
		return;
	note_name(context, ev->thread, ev->time);
	note_name(context, ev->peer, ev->time);
}

struct moments *moments_create(struct timeline *timeline, struct call_store *calls)
{
	struct moments *moments = g_new0(struct moments, 1);
	struct timeline_listener listener = {
		.groups = WL_GROUP_BIT(SCHED) | WL_GROUP_BIT(META),
		.event = on_event,
		.context = moments,
	};

	moments->timeline = timeline;
	moments->calls = calls;
	moments->samples = samples_create(timeline, true);
	moments->namings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	timeline_listen(timeline, &listener);
	return moments;
}

void moments_destroy(struct moments *moments)
{
	g_hash_table_unref(moments->namings);
	samples_destroy(moments->samples);
	g_free(moments);
}

const char *moments_comm(const struct moments *moments, const struct thread *thread, u64 time)
{
	const GArray *namings = g_hash_table_lookup(moments->namings, thread);
	guint at;

	if (!namings)
		return thread->comm;
	for (at = namings->len - 1; at && g_array_index(namings, struct naming, at).since > time;)
		at--;
	return g_array_index(namings, struct naming, at).comm;
}

static const struct thread *cpu_holder(const struct timeline *timeline, u16 host, u32 cpu, u64 time)
{
	struct occupancy occupancy;
	const struct thread *holder;

	if (!series_at(timeline_cpu(timeline, host, cpu), time, &occupancy) ||
	    time >= occupancy.end)
		return NULL;
	holder = timeline_thread(timeline, occupancy.thread);
	return holder && holder->tid ? holder : NULL;
}

bool moments_get(const struct moments *moments, const struct thread *thread, u64 time,
		 struct moment *moment)
{
	const struct timeline *timeline = moments->timeline;
	struct interval *interval = &moment->interval;
	struct cpu_sample sample;

	*moment = (struct moment){ .thread = thread, .time = time };
	/* Spans leave out their end, but the trace's last instant is one that users name. */
	if (time == timeline->end && time > timeline->start)
		time--;
	if (!timeline_state_at(timeline, thread, time, interval))
		return false;
	moment->comm = moments_comm(moments, thread, time);
	moment->in_syscall = timeline_syscall_at(timeline, thread, time, &moment->syscall);
	moment->call = call_store_stack_at(moments->calls, thread, time);
	if (state_is_sleep(interval->state)) {
		moment->waker = timeline_thread(timeline, interval->waker);
		moment->sleep_stack = timeline_stack(timeline, interval->stack);
		moment->taken = samples_of_sleep(moments->samples, thread, interval);
	} else if (interval->state == STATE_RUNNABLE) {
		moment->cpu_holder = cpu_holder(timeline, thread->host, interval->cpu, time);
	} else if (samples_near(moments->samples, thread, interval, time, &sample)) {
		moment->taken = sample.stack;
		moment->sampled_at = sample.time;
	}
	return true;
}

GPtrArray *moment_frames(const struct moment *moment)
{
	GPtrArray *frames = g_ptr_array_new();
	const struct stack *stack = moment_shows_taken(moment) ? moment->taken->user :
								 moment->sleep_stack;

	for (u32 i = 0; stack && i < stack->depth; i++)
		g_ptr_array_add(frames, stack->frames[i]);
	if (frames->len)
		return frames;
	for (const struct call_node *node = moment->call; node; node = node->parent)
		g_ptr_array_add(frames, (void *)node->symbol);
	return frames;
}
