// SPDX-License-Identifier: GPL-2.0-only
/*
 * Time goes to the stack that it was spent right at, and not to its callers:
 *
 *	main ==========================     main         2 ms
 *	   parse ========  write ======     main;parse   5 ms
 *	                                    main;write   4 ms
 */
#include "analysis/path/waits.h"
#include "analysis/profile/profile_private.h"

#define ENTRY_KEY_SIZE offsetof(struct profile_entry, times)

static guint entry_hash(const void *key)
{
	const struct profile_entry *entry = key;
	u64 hash = KEY_INT(entry->thread) * 3 + KEY_INT(entry->node) * 5 +
		   KEY_INT(entry->stack) * 7 + KEY_INT(entry->syscall);

	return hash * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static gboolean entry_equal(const void *a, const void *b)
{
	return !memcmp(a, b, ENTRY_KEY_SIZE);
}

struct profile_entry *profile_entry_for(struct entries *entries, const struct profile_entry *key)
{
	struct profile_entry *entry = g_hash_table_lookup(entries->by_stack, key);

	if (entry)
		return entry;
	entry = g_new0(struct profile_entry, 1);
	memcpy(entry, key, ENTRY_KEY_SIZE);
	g_hash_table_add(entries->by_stack, entry);
	g_ptr_array_add(entries->all, entry);
	return entry;
}

static struct profile *create_empty(void)
{
	struct profile *profile = g_new0(struct profile, 1);

	for (int i = 0; i < NR_PROFILE_FRAMES; i++) {
		profile->entries[i].all = g_ptr_array_new_with_free_func(g_free);
		profile->entries[i].by_stack = g_hash_table_new(entry_hash, entry_equal);
	}
	profile->recent = g_ptr_array_new();
	profile->shallow = g_ptr_array_new();
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	for (int i = 0; i < NR_PROFILE_FRAMES; i++) {
		g_hash_table_unref(profile->entries[i].by_stack);
		g_ptr_array_unref(profile->entries[i].all);
	}
	g_ptr_array_unref(profile->recent);
	g_ptr_array_unref(profile->shallow);
	g_clear_pointer(&profile->threads, g_array_unref);
	g_clear_pointer(&profile->counted, g_hash_table_unref);
	samples_destroy(profile->samples);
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
	struct entries *entries =
		&profile->entries[call->flags & CALL_SPAN ? FRAMES_SPANS : FRAMES_CALLS];
	struct profile_entry *entry = profile->recent->pdata[node->index];

	if (!thread_filter_wants(&profile->filter, call->thread))
		return;
	if (!entry || entry->thread != call->thread)
		entry = profile_entry_for(entries, &(struct profile_entry){ call->thread, node });
	profile->recent->pdata[node->index] = entry;
	for_each_call_part(part, call->parts) {
		entry->times.ns[part] += call->self.ns[part];
	}
	entry->count += !(call->flags & CALL_CUT_START);
}

struct profile *profile_create(struct calls *calls, const struct thread_filter *filter,
			       enum profile_frames frames, bool per_thread)
{
	struct profile *profile = create_empty();

	if (filter)
		profile->filter = *filter;
	profile->frames = frames;
	profile->per_thread = per_thread;
	profile->timeline = calls_timeline(calls);
	profile->tree = calls_tree(calls);
	if (frames != FRAMES_THREADS)
		calls_observe(calls,
			      &(struct call_observer){ .context = profile, .call = on_call });
	if (frames == FRAMES_THREADS || frames == FRAMES_AUTO)
		profile_watch_threads(profile);
	return profile;
}

struct profile *profile_create_for_paths(struct paths *paths, bool per_thread)
{
	struct profile *profile = create_empty();

	profile->per_thread = per_thread;
	profile->timeline = paths_timeline(paths);
	profile->tree = paths_call_tree(paths);
	profile->paths = paths;
	profile->counted = g_hash_table_new(NULL, NULL);
	return profile;
}

struct sampled_segment {
	struct profile *profile;
	struct profile_entry key;
	u64 count;
};

static void add_sample(void *context, const struct cpu_sample *sample)
{
	struct sampled_segment *segment = context;
	struct profile_entry *entry;

	segment->key.stack = sample->stack;
	entry = profile_entry_for(&segment->profile->entries[FRAMES_AUTO], &segment->key);
	entry->sampled_ns += sample->period_ns * segment->count;
	/* Many requests may have queued behind it, but it is still one sample. */
	entry->samples += g_hash_table_add(segment->profile->counted,
					   INT_KEY(2 * sample->serial + entry->for_others));
}

void profile_add_segment(struct profile *profile, const struct segment *segment, u64 count,
			 bool of_request)
{
	struct profile_entry key = {
		.thread = segment_carrier(profile->paths, segment),
		.for_others = of_request &&
			      (segment->flags & SEGMENT_QUEUED || segment->for_request),
	};
	struct wait wait;

	if (segment->node != NO_INDEX)
		key.node = shallow_node(profile, segment->node);
	if (state_is_sleep(segment->state)) {
		segment_wait(profile->paths, segment, &wait);
		key.syscall = wait.syscall;
		key.stack = wait.stack;
	}
	profile_entry_for(&profile->entries[FRAMES_AUTO], &key)
		->times.ns[call_part_of(segment->state)] += (segment->end - segment->start) * count;
	segment_each_sample(profile->paths, segment, add_sample,
			    &(struct sampled_segment){ profile, key, count });
}

void profile_finish(struct profile *profile)
{
	apportion_cpu_time(profile->entries[FRAMES_AUTO].all, profile->per_thread, true);
}

struct profile *profile_create_for_bytes(void)
{
	struct profile *profile = create_empty();

	profile->samples = samples_create(NULL, false);
	return profile;
}

void profile_add_bytes(struct profile *profile, const struct thread *thread,
		       const struct stack *stack, u64 bytes, u64 blocks)
{
	struct profile_entry key = { thread, .stack = samples_join(profile->samples, stack, NULL) };
	struct profile_entry *entry = profile_entry_for(&profile->entries[FRAMES_AUTO], &key);

	entry->bytes += bytes;
	entry->count += blocks;
}

const GPtrArray *profile_entries(const struct profile *profile)
{
	int frames = profile->frames;

	while (!profile->frames && frames < FRAMES_THREADS && !profile->entries[frames].all->len)
		frames++;
	return profile->entries[frames].all;
}

/* How many of the stack's frames lie inside the call; none if it does not show the call. */
static u32 frames_inside(const struct stack *stack, const struct call_node *call)
{
	for (u32 i = 0; call && i < stack->depth; i++)
		if (stack->frames[i]->name == call->symbol->name)
			return i;
	return call ? 0 : stack->depth;
}

void profile_entry_symbols(const struct profile_entry *entry, GPtrArray *symbols)
{
	const struct stack *user = entry->stack ? entry->stack->user : NULL;

	g_ptr_array_set_size(symbols, entry->node ? (int)entry->node->depth + 1 : 0);
	for (const struct call_node *node = entry->node; node; node = node->parent)
		symbols->pdata[node->depth] = (void *)node->symbol;
	for (u32 i = user ? frames_inside(user, entry->node) : 0; i; i--)
		g_ptr_array_add(symbols, user->frames[i - 1]);
}

/* The kernel's threads are in every recording, but are not sampled unless they were chosen. */
static bool is_own(const struct profile_entry *entry)
{
	return !entry->for_others && (entry->stack || !(entry->thread->flags & WL_TASK_KERNEL));
}

struct hot_functions *profile_functions(const struct profile *profile, enum profile_time time,
					bool native)
{
	struct hot_functions *functions = hot_functions_create(native);
	const GPtrArray *entries = profile_entries(profile);
	int nr_states = time == PROFILE_ALL_TIME ? NR_STATES : STATE_RUNNING + 1;

	for (guint i = 0; i < entries->len; i++) {
		const struct profile_entry *entry = entries->pdata[i];

		if (time == PROFILE_OWN_CPU_TIME && !is_own(entry))
			continue;
		for (int state = 0; state < nr_states; state++) {
			struct stack_time spent = { entry->stack, entry->node, state,
						    entry->times.ns[call_part_of(state)],
						    state == STATE_RUNNING ? entry->samples : 0 };

			if (spent.ns || spent.samples)
				hot_functions_add(functions, &spent);
		}
	}
	return functions;
}
