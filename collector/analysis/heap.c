// SPDX-License-Identifier: GPL-2.0-only
/* Follows each block from its allocation to its release. */
#include "analysis/heap_private.h"
#include "analysis/timeline.h"
#include "base/ranking.h"

#define PLOT_STEPS 128
#define TREND_STEPS 32

/*
 * Trends are judged on a clock that runs only while the process allocates: a
 * longer pause counts as this long. Otherwise a leak in a service that is idle
 * before or after its load would look like one step.
 */
#define LONGEST_PAUSE (10 * NSEC_PER_MSEC)

static void arena_destroy(void *pointer)
{
	struct arena *arena = pointer;
	GHashTableIter iter;
	void *block;

	g_hash_table_iter_init(&iter, arena->blocks);
	while (g_hash_table_iter_next(&iter, NULL, &block))
		g_free(block);
	g_hash_table_unref(arena->blocks);
	g_hash_table_unref(arena->sites);
	gauge_scale_release(&arena->scale);
	g_free(arena);
}

struct heap *heap_create(struct trace *trace, const struct heap_options *options)
{
	struct heap *heap = g_new0(struct heap, 1);

	heap->sites = g_ptr_array_new_with_free_func(g_free);
	heap->threads = g_ptr_array_new_with_free_func(g_free);
	gauge_scale_init(&heap->scale, PLOT_STEPS);
	heap->history = gauge_create(&heap->scale);
	heap->private = g_new0(struct heap_private, 1);
	heap->private->trace = trace;
	if (options)
		heap->private->options = *options;
	heap->private->reached_since = !heap->private->options.since;
	return heap;
}

void heap_destroy(struct heap *heap)
{
	if (!heap)
		return;
	slots_release(&heap->private->arenas, arena_destroy);
	slots_release(&heap->private->owners, NULL);
	g_free(heap->private);
	gauge_scale_release(&heap->scale);
	g_ptr_array_unref(heap->sites);
	g_ptr_array_unref(heap->threads);
	g_free(heap);
}

static struct arena *arena_of(struct heap *heap, const struct process *process)
{
	struct arena *arena = find_arena(heap, process);

	if (likely(arena))
		return arena;
	arena = g_new0(struct arena, 1);
	arena->blocks = g_hash_table_new(NULL, NULL);
	arena->sites = g_hash_table_new(NULL, NULL);
	gauge_scale_init(&arena->scale, TREND_STEPS);
	arena->wall_clock = gauge_create(&arena->scale);
	return slots_set(&heap->private->arenas, process->index, arena);
}

static struct heap_thread *owner_of(struct heap *heap, const struct thread *thread)
{
	struct heap_thread *owner = slots_get(&heap->private->owners, thread->index);

	if (likely(owner))
		return owner;
	owner = g_new0(struct heap_thread, 1);
	owner->thread = thread;
	owner->history = gauge_create(&heap->scale);
	g_ptr_array_add(heap->threads, owner);
	return slots_set(&heap->private->owners, thread->index, owner);
}

static struct heap_site *site_of(struct heap *heap, struct arena *arena, const struct event *ev)
{
	const struct stack *stack =
		catalog_stack(heap->private->trace->catalog, ev->host, ev->heap_alloc.stack);
	struct heap_site *site = g_hash_table_lookup(arena->sites, stack);

	if (likely(site))
		return site;
	site = g_new0(struct heap_site, 1);
	site->index = heap->sites->len;
	site->process = ev->thread->process;
	site->stack = stack;
	site->history = gauge_create(&arena->scale);
	g_ptr_array_add(heap->sites, site);
	g_hash_table_insert(arena->sites, (void *)stack, site);
	return site;
}

static void add_amount(struct heap_amount *total, struct heap_amount amount)
{
	total->count += amount.count;
	total->bytes += amount.bytes;
}

static void count_block(struct heap *heap, struct arena *arena, const struct heap_block *block,
			u64 time, bool allocated)
{
	const struct heap_options *options = &heap->private->options;
	struct heap_amount change = block->stands_for;

	if (!allocated)
		change = (struct heap_amount){ -change.count, -change.bytes };
	add_amount(&heap->live, change);
	add_amount(&block->site->live, change);
	add_amount(&block->owner->live, change);
	gauge_add(heap->history, &heap->scale, (s64)change.bytes);
	gauge_add(block->owner->history, &heap->scale, (s64)change.bytes);
	gauge_add(block->site->history, &arena->scale, (s64)change.bytes);
	if (options->changed)
		options->changed(options->context, time, block, allocated);
}

static bool free_block(struct heap *heap, struct arena *arena, u64 address, u64 time)
{
	void *block;

	if (!arena || !g_hash_table_steal_extended(arena->blocks, INT_KEY(address), NULL, &block))
		return false;
	count_block(heap, arena, block, time, false);
	g_free(block);
	return true;
}

static void note_activity(struct arena *arena, u64 time)
{
	u64 pause = time - arena->wall_clock->value;

	if (arena->active)
		arena->activity += MIN(pause, LONGEST_PAUSE);
	arena->active = true;
	gauge_scale_advance(&arena->scale, arena->activity);
	gauge_add(arena->wall_clock, &arena->scale, (s64)pause);
}

static struct heap_amount amount_of(const struct wl_heap_alloc *alloc)
{
	if (alloc->weight <= alloc->bytes || !alloc->bytes)
		return (struct heap_amount){ 1, alloc->bytes };
	return (struct heap_amount){ (alloc->weight + alloc->bytes / 2) / alloc->bytes,
				     alloc->weight };
}

static void allocate_block(struct heap *heap, const struct event *ev)
{
	const struct heap_options *options = &heap->private->options;
	struct arena *arena = arena_of(heap, ev->thread->process);
	struct heap_block *block;

	/* An address that is handed out again was freed, whether that was seen or not. */
	free_block(heap, arena, ev->heap_alloc.address, ev->time);
	note_activity(arena, ev->time);
	if (!thread_filter_wants(&options->filter, ev->thread))
		return;

	block = g_new(struct heap_block, 1);
	*block = (struct heap_block){
		.address = ev->heap_alloc.address,
		.bytes = ev->heap_alloc.bytes,
		.time = ev->time,
		.stands_for = amount_of(&ev->heap_alloc),
		.site = site_of(heap, arena, ev),
		.owner = owner_of(heap, ev->thread),
	};
	g_hash_table_insert(arena->blocks, INT_KEY(block->address), block);
	heap->estimated |= ev->heap_alloc.weight != 0;
	add_amount(&heap->allocated, block->stands_for);
	add_amount(&block->site->allocated, block->stands_for);
	add_amount(&block->owner->allocated, block->stands_for);
	count_block(heap, arena, block, ev->time, true);

	block->owner->peak_bytes = MAX(block->owner->peak_bytes, block->owner->live.bytes);
	if (heap->live.bytes > heap->peak_bytes) {
		heap->peak_bytes = heap->live.bytes;
		heap->peak_time = ev->time;
	}
}

static void restart_activity(struct arena *arena)
{
	gauge_scale_restart(&arena->scale);
	arena->activity = 0;
	arena->active = false;
}

/* The old program's memory is gone, and the new one gets the same addresses. */
static void forget_program(struct heap *heap, const struct event *ev)
{
	struct arena *arena = find_arena(heap, ev->thread->process);
	GHashTableIter iter;
	void *block;

	if (!arena)
		return;
	g_hash_table_iter_init(&iter, arena->blocks);
	while (g_hash_table_iter_next(&iter, NULL, &block)) {
		count_block(heap, arena, block, ev->time, false);
		g_free(block);
	}
	g_hash_table_remove_all(arena->blocks);
	restart_activity(arena);
}

static void reach_since(struct heap *heap)
{
	heap->private->reached_since = true;
	heap->at_since = heap->live;
	heap->allocated = (struct heap_amount){};
	heap->peak_bytes = heap->live.bytes;
	heap->peak_time = heap->private->options.since;
	gauge_scale_restart(&heap->scale);
	for (guint i = 0; i < heap->sites->len; i++) {
		struct heap_site *site = heap->sites->pdata[i];

		site->at_since = site->live;
		site->allocated = (struct heap_amount){};
	}
	for (guint i = 0; i < heap->threads->len; i++) {
		struct heap_thread *owner = heap->threads->pdata[i];

		owner->allocated = (struct heap_amount){};
		owner->peak_bytes = owner->live.bytes;
	}
	for (guint i = 0; i < heap->private->arenas.count; i++)
		if (heap->private->arenas.items[i])
			restart_activity(heap->private->arenas.items[i]);
}

static void advance(struct heap *heap, u64 time)
{
	u64 since = heap->private->options.since;

	if (unlikely(!heap->private->reached_since) && time > since)
		reach_since(heap);
	gauge_scale_advance(&heap->scale, time - MIN(time, since));
}

static void heap_feed(void *context, const struct event *ev)
{
	struct heap *heap = context;

	switch (ev->type) {
	case WL_EV_HEAP_ALLOC:
		advance(heap, ev->time);
		if (ev->heap_alloc.address)
			allocate_block(heap, ev);
		break;
	case WL_EV_HEAP_FREE:
		advance(heap, ev->time);
		if (ev->heap_free.address &&
		    !free_block(heap, find_arena(heap, ev->thread->process), ev->heap_free.address,
				ev->time))
			heap->unknown_frees++;
		break;
	case WL_EV_SCHED_PROCESS_EXEC:
		advance(heap, ev->time);
		forget_program(heap, ev);
		break;
	default:
		break;
	}
}

static void heap_finish(void *context, u64 end)
{
	struct heap *heap = context;

	if (!heap->private->reached_since)
		reach_since(heap);
	advance(heap, end);
	heap_judge(heap);
}

int heap_load(struct heap *heap)
{
	struct trace *trace = heap->private->trace;
	const struct event *ev;
	int got;

	trace_select(trace, WL_GROUP_BIT(HEAP));
	while ((got = trace_next(trace, &ev)) > 0)
		heap_feed(heap, ev);
	heap_finish(heap, trace->end);
	return got;
}

void heap_listen(struct heap *heap, struct timeline *timeline)
{
	timeline_listen(timeline,
			&(struct timeline_listener){ WL_GROUP_BIT(HEAP), heap_feed,
						     .finish = heap_finish, .context = heap });
	timeline_listen_to(timeline, WL_EV_SCHED_PROCESS_EXEC, heap_feed, heap);
}

static int by_age(const void *left, const void *right)
{
	const struct heap_block *a = *(void *const *)left, *b = *(void *const *)right;

	return least_first(a->time, b->time) ?: least_first(a->address, b->address);
}

static void collect_block(void *address, void *block, void *blocks)
{
	g_ptr_array_add(blocks, block);
}

GPtrArray *heap_blocks(const struct heap *heap)
{
	GPtrArray *blocks = g_ptr_array_new();

	for (guint i = 0; i < heap->private->arenas.count; i++) {
		const struct arena *arena = heap->private->arenas.items[i];

		if (arena)
			g_hash_table_foreach(arena->blocks, collect_block, blocks);
	}
	g_ptr_array_sort(blocks, by_age);
	return blocks;
}
