// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/profile.h"

#include "analysis/waits.h"

#define SAMPLE_KEY_SIZE offsetof(struct sample, times)

struct samples {
	GPtrArray *all;
	GHashTable *by_stack;
};

/* Where a thread is, and its clocks when that last changed. */
struct whereabouts {
	struct times clocks;
	const char *syscall;
	const struct stack *sleep_stack;
};

struct profile {
	struct samples samples[NR_PROFILE_FRAMES];
	enum profile_frames frames;
	struct thread_filter filter;
	struct timeline *timeline;
	const struct call_tree *tree;
	GPtrArray *recent; /* by node: the sample that was used last */
	GPtrArray *shallow; /* by node: itself, or its caller at the greatest depth */
	GArray *threads; /* struct whereabouts, by index */
	struct paths *paths;
};

static guint sample_hash(const void *key)
{
	const struct sample *sample = key;
	u64 hash = KEY_INT(sample->thread) * 3 + KEY_INT(sample->node) * 5 +
		   KEY_INT(sample->stack) * 7 + KEY_INT(sample->syscall);

	return hash * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static gboolean sample_equal(const void *a, const void *b)
{
	return !memcmp(a, b, SAMPLE_KEY_SIZE);
}

static struct sample *get_sample(struct samples *samples, const struct sample *key)
{
	struct sample *sample = g_hash_table_lookup(samples->by_stack, key);

	if (sample)
		return sample;
	sample = g_memdup2(key, sizeof(*key));
	g_hash_table_add(samples->by_stack, sample);
	g_ptr_array_add(samples->all, sample);
	return sample;
}

struct profile *profile_create_empty(void)
{
	struct profile *profile = g_new0(struct profile, 1);

	for (int i = 0; i < NR_PROFILE_FRAMES; i++) {
		profile->samples[i].all = g_ptr_array_new_with_free_func(g_free);
		profile->samples[i].by_stack = g_hash_table_new(sample_hash, sample_equal);
	}
	profile->recent = g_ptr_array_new();
	profile->shallow = g_ptr_array_new();
	profile->threads = g_array_new(FALSE, TRUE, sizeof(struct whereabouts));
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	for (int i = 0; i < NR_PROFILE_FRAMES; i++) {
		g_hash_table_unref(profile->samples[i].by_stack);
		g_ptr_array_unref(profile->samples[i].all);
	}
	g_ptr_array_unref(profile->recent);
	g_ptr_array_unref(profile->shallow);
	g_array_unref(profile->threads);
	g_free(profile);
}

static const struct call_node *shallow_node(struct profile *profile, u32 index)
{
	while (unlikely(profile->shallow->len <= index)) {
		struct call_node *node = call_tree_node(profile->tree, profile->shallow->len);

		g_ptr_array_add(profile->shallow,
				node->depth < PROFILE_MAX_DEPTH ?
					node :
					profile->shallow->pdata[node->parent->index]);
		g_ptr_array_add(profile->recent, NULL);
	}
	return profile->shallow->pdata[index];
}

static void on_call(void *context, const struct call *call)
{
	struct profile *profile = context;
	const struct call_node *node = shallow_node(profile, call->node->index);
	struct samples *samples =
		&profile->samples[call->flags & CALL_SPAN ? FRAMES_SPANS : FRAMES_CALLS];
	struct sample *sample = profile->recent->pdata[node->index];

	if (!thread_filter_wants(&profile->filter, call->thread))
		return;
	if (!sample || sample->thread != call->thread)
		sample = get_sample(samples, &(struct sample){ call->thread, node });
	profile->recent->pdata[node->index] = sample;
	for_each_call_part(part, call->parts) {
		sample->times.ns[part] += call->self.ns[part];
	}
	sample->count += !(call->flags & CALL_CUT_START);
}

static struct whereabouts *whereabouts_of(struct profile *profile, const struct thread *thread)
{
	if (thread->index >= profile->threads->len)
		g_array_set_size(profile->threads, thread->index + 1);
	return &g_array_index(profile->threads, struct whereabouts, thread->index);
}

static void charge_whereabouts(struct profile *profile, const struct thread *thread, u64 time)
{
	struct whereabouts *at = whereabouts_of(profile, thread);
	struct times now;

	if (!thread_is_traced(thread) || !thread_filter_wants(&profile->filter, thread))
		return;
	states_times(profile->timeline->states, thread, time, &now);
	for (int state = 0; state < NR_STATES; state++) {
		/* A kernel thread's sleeps are waits for work, and would dwarf all else. */
		bool idle = thread->flags & WL_TASK_KERNEL && state > STATE_RUNNABLE &&
			    state != STATE_DISK;
		struct sample key = { .thread = thread, .syscall = at->syscall };

		if (now.ns[state] <= at->clocks.ns[state] || idle)
			continue;
		key.stack = state == STATE_RUNNING ? NULL : at->sleep_stack;
		get_sample(&profile->samples[FRAMES_THREADS], &key)->times.ns[call_part_of(state)] +=
			now.ns[state] - at->clocks.ns[state];
	}
	at->clocks = now;
}

static bool wants_threads(const struct profile *profile)
{
	return profile->frames == FRAMES_THREADS || !profile->samples[FRAMES_CALLS].all->len;
}

static void on_event(void *context, const struct event *ev)
{
	struct profile *profile = context;
	struct catalog *catalog = profile->timeline->catalog;

	if (!wants_threads(profile))
		return;
	switch (ev->type) {
	case WL_EV_SYS_ENTER:
		charge_whereabouts(profile, ev->thread, ev->time);
		whereabouts_of(profile, ev->thread)->syscall =
			catalog_name(catalog, ev->host, WL_EV_SYSCALL_NAME, ev->sys_enter.id);
		break;
	case WL_EV_SYS_EXIT:
		charge_whereabouts(profile, ev->thread, ev->time);
		whereabouts_of(profile, ev->thread)->syscall = NULL;
		break;
	case WL_EV_SLEEP_STACK:
		whereabouts_of(profile, ev->thread)->sleep_stack =
			catalog_stack(catalog, ev->host, ev->sleep_stack.stack);
		break;
	case WL_EV_SCHED_SWITCH:
		charge_whereabouts(profile, ev->peer, ev->time);
		whereabouts_of(profile, ev->peer)->sleep_stack = NULL;
		break;
	default:
		break;
	}
}

static void on_finish(void *context, u64 end)
{
	struct profile *profile = context;

	for (u32 i = 0; i < profile->timeline->catalog->threads->len && wants_threads(profile); i++)
		charge_whereabouts(profile, timeline_thread(profile->timeline, i), end);
}

struct profile *profile_create(struct calls *calls, const struct thread_filter *filter,
			       enum profile_frames frames)
{
	struct profile *profile = profile_create_empty();
	struct timeline_listener listener = {
		.groups = WL_GROUP_BIT(SCHED) | WL_GROUP_BIT(SYSCALL) | WL_GROUP_BIT(STACK),
		.event = on_event,
		.finish = on_finish,
		.context = profile,
	};

	if (filter)
		profile->filter = *filter;
	profile->frames = frames;
	profile->timeline = calls_timeline(calls);
	profile->tree = calls_tree(calls);
	if (frames != FRAMES_THREADS)
		calls_observe(calls,
			      &(struct call_observer){ .context = profile, .call = on_call });
	if (frames == FRAMES_THREADS || frames == FRAMES_AUTO)
		timeline_listen(profile->timeline, &listener);
	return profile;
}

static void on_segment(void *context, const struct segment *segment)
{
	struct profile *profile = context;
	struct sample key = { .thread = timeline_thread(profile->timeline, segment->thread) };
	struct interval interval;
	struct wait wait;

	if (segment->node != NO_INDEX)
		key.node = shallow_node(profile, segment->node);
	if (key.thread && state_is_sleep(segment->state)) {
		segment_wait(profile->paths, segment, &wait);
		key.syscall = wait.syscall;
		if (!key.node &&
		    timeline_state_at(profile->timeline, key.thread, segment->asleep_at, &interval))
			key.stack = timeline_stack(profile->timeline, interval.stack);
	}
	get_sample(&profile->samples[FRAMES_AUTO], &key)->times.ns[call_part_of(segment->state)] +=
		segment->end - segment->start;
}

struct profile *profile_of_path(struct paths *paths, struct calls *calls,
				const struct path_query *query)
{
	struct profile *profile = profile_create_empty();

	profile->timeline = calls_timeline(calls);
	profile->tree = calls_tree(calls);
	profile->paths = paths;
	path_walk(paths, query, on_segment, profile);
	return profile;
}

void profile_add_bytes(struct profile *profile, const struct thread *thread,
		       const struct stack *stack, u64 bytes, u64 blocks)
{
	struct sample *sample = get_sample(&profile->samples[FRAMES_AUTO],
					   &(struct sample){ .thread = thread, .stack = stack });

	sample->bytes += bytes;
	sample->count += blocks;
}

const GPtrArray *profile_samples(const struct profile *profile)
{
	int frames = profile->frames;

	while (!profile->frames && frames < FRAMES_THREADS && !profile->samples[frames].all->len)
		frames++;
	return profile->samples[frames].all;
}

void sample_symbols(const struct sample *sample, GPtrArray *symbols)
{
	g_ptr_array_set_size(symbols, sample->node ? (int)sample->node->depth + 1 : 0);
	for (const struct call_node *node = sample->node; node; node = node->parent)
		symbols->pdata[node->depth] = (void *)node->symbol;
	for (u32 i = sample->stack && !sample->node ? sample->stack->depth : 0; i; i--)
		g_ptr_array_add(symbols, sample->stack->frames[i - 1]);
}
