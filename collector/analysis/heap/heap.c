// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows each block from its allocation to its release. A mapping is a block too, but
 * it can be released in part:
 *
 *	mmap(12K)	|------------|		one block of 12K
 *	munmap(4K)	|----|    |--|		two of 4K, with the same stack and time
 */
#include <wakeline/heap.h>

#include "analysis/heap/heap_private.h"
#include "analysis/timeline.h"
#include "base/ranking.h"

#define PLOT_STEPS 128
#define TREND_STEPS 32
/* An allocator needs more than it hands out: a header, and sizes rounded up to its classes. */
#define OVERHEAD_PER_BLOCK 32
#define OVERHEAD_DIVISOR 4

/*
 * Trends are judged on a clock that runs only while the process allocates: a
 * longer pause counts as this long. Otherwise a leak in a service that is idle
 * before or after its load would look like one step.
 */
#define LONGEST_PAUSE (10 * NSEC_PER_MSEC)

static void process_heap_destroy(void *pointer)
{
	struct process_heap *own = pointer;
	GHashTableIter iter;
	void *block;

	g_hash_table_iter_init(&iter, own->blocks);
	while (g_hash_table_iter_next(&iter, NULL, &block))
		g_free(block);
	g_hash_table_unref(own->blocks);
	g_tree_unref(own->mappings);
	for (size_t i = 0; i < ARRAY_SIZE(own->sites); i++)
		g_hash_table_unref(own->sites[i]);
	g_hash_table_unref(own->remapping);
	gauge_scale_release(&own->scale);
	g_free(own);
}

struct heap *heap_create(struct trace *trace, const struct heap_options *options)
{
	struct heap *heap = g_new0(struct heap, 1);

	heap->sites = g_ptr_array_new_with_free_func(g_free);
	heap->threads = g_ptr_array_new_with_free_func(g_free);
	heap->untracked = g_array_new(FALSE, FALSE, sizeof(struct heap_untracked));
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
	slots_release(&heap->private->processes, process_heap_destroy);
	slots_release(&heap->private->owners, NULL);
	g_free(heap->private);
	gauge_scale_release(&heap->scale);
	g_ptr_array_unref(heap->sites);
	g_ptr_array_unref(heap->threads);
	g_array_unref(heap->untracked);
	g_free(heap);
}

static int by_address(const void *left, const void *right, void *unused)
{
	return least_first(KEY_INT(left), KEY_INT(right));
}

static struct process_heap *process_heap_of(struct heap *heap, const struct process *process)
{
	struct process_heap *own = find_process_heap(heap, process);

	if (likely(own))
		return own;
	own = g_new0(struct process_heap, 1);
	own->blocks = g_hash_table_new(NULL, NULL);
	own->process = process;
	own->mappings = g_tree_new_full(by_address, NULL, NULL, g_free);
	for (size_t i = 0; i < ARRAY_SIZE(own->sites); i++)
		own->sites[i] = g_hash_table_new(NULL, NULL);
	own->remapping = g_hash_table_new(NULL, NULL);
	gauge_scale_init(&own->scale, TREND_STEPS);
	own->wall_clock = gauge_create(&own->scale);
	return slots_set(&heap->private->processes, process->index, own);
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

static struct heap_site *site_of(struct heap *heap, struct process_heap *own,
				 const struct event *ev, u64 stack_id, enum heap_source source)
{
	const struct stack *stack =
		catalog_stack(heap->private->trace->catalog, ev->host, stack_id);
	struct heap_site *site = g_hash_table_lookup(own->sites[source], stack);

	if (likely(site))
		return site;
	site = g_new0(struct heap_site, 1);
	site->index = heap->sites->len;
	site->process = ev->thread->process;
	site->stack = stack;
	site->source = source;
	site->history = gauge_create(&own->scale);
	g_ptr_array_add(heap->sites, site);
	g_hash_table_insert(own->sites[source], (void *)stack, site);
	return site;
}

static void add_amount(struct heap_amount *total, struct heap_amount amount)
{
	total->count += amount.count;
	total->bytes += amount.bytes;
}

static void count_block(struct heap *heap, struct process_heap *own, const struct heap_block *block,
			u64 time, bool allocated)
{
	const struct heap_options *options = &heap->private->options;
	struct heap_amount change = block->stands_for;

	if (!allocated)
		change = (struct heap_amount){ -change.count, -change.bytes };
	add_amount(&heap->live, change);
	add_amount(&own->live, change);
	add_amount(&block->site->live, change);
	add_amount(&block->owner->live, change);
	gauge_add(heap->history, &heap->scale, (s64)change.bytes);
	gauge_add(block->owner->history, &heap->scale, (s64)change.bytes);
	gauge_add(block->site->history, &own->scale, (s64)change.bytes);
	if (options->changed)
		options->changed(options->context, time, block, allocated);
}

static bool free_block(struct heap *heap, struct process_heap *own, u64 address, u64 time)
{
	void *block;

	if (!own || !g_hash_table_steal_extended(own->blocks, INT_KEY(address), NULL, &block))
		return false;
	count_block(heap, own, block, time, false);
	g_free(block);
	return true;
}

static void note_activity(struct process_heap *own, u64 time)
{
	u64 pause = time - own->wall_clock->value;

	if (own->active)
		own->activity += MIN(pause, LONGEST_PAUSE);
	own->active = true;
	gauge_scale_advance(&own->scale, own->activity);
	gauge_add(own->wall_clock, &own->scale, (s64)pause);
}

static struct heap_amount amount_of(const struct wl_heap_alloc *alloc)
{
	if (alloc->weight <= alloc->bytes || !alloc->bytes)
		return (struct heap_amount){ 1, alloc->bytes };
	return (struct heap_amount){ (alloc->weight + alloc->bytes / 2) / alloc->bytes,
				     alloc->weight };
}

static void count_allocation(struct heap *heap, struct process_heap *own,
			     const struct heap_block *block)
{
	add_amount(&heap->allocated, block->stands_for);
	add_amount(&block->site->allocated, block->stands_for);
	add_amount(&block->owner->allocated, block->stands_for);
	count_block(heap, own, block, block->time, true);

	own->explained = MAX(own->explained, own->live.bytes + own->live.bytes / OVERHEAD_DIVISOR +
						     own->live.count * OVERHEAD_PER_BLOCK);
	block->owner->peak_bytes = MAX(block->owner->peak_bytes, block->owner->live.bytes);
	if (heap->live.bytes > heap->peak_bytes) {
		heap->peak_bytes = heap->live.bytes;
		heap->peak_time = block->time;
	}
}

static bool is_wanted(const struct heap *heap, struct process_heap *own, const struct event *ev)
{
	if (likely(thread_filter_wants(&heap->private->options.filter, ev->thread)))
		return true;
	own->filtered = true;
	return false;
}

static void allocate_block(struct heap *heap, const struct event *ev)
{
	struct process_heap *own = process_heap_of(heap, ev->thread->process);
	struct heap_block *block;

	/* An address that is handed out again was freed, whether that was seen or not. */
	free_block(heap, own, ev->heap_alloc.address, ev->time);
	note_activity(own, ev->time);
	if (!is_wanted(heap, own, ev))
		return;

	block = g_new(struct heap_block, 1);
	*block = (struct heap_block){
		.address = ev->heap_alloc.address,
		.bytes = ev->heap_alloc.bytes,
		.time = ev->time,
		.stands_for = amount_of(&ev->heap_alloc),
		.site = site_of(heap, own, ev, ev->heap_alloc.stack, HEAP_FROM_ALLOCATOR),
		.owner = owner_of(heap, ev->thread),
	};
	g_hash_table_insert(own->blocks, INT_KEY(block->address), block);
	heap->estimated |= ev->heap_alloc.weight != 0;
	count_allocation(heap, own, block);
}

static u64 end_of(u64 address, u64 bytes)
{
	return address + MIN(bytes, UINT64_MAX - address);
}

static struct heap_block *insert_mapping(struct process_heap *own, const struct heap_block *model,
					 u64 start, u64 end)
{
	struct heap_block *block = g_memdup2(model, sizeof(*model));

	block->address = start;
	block->bytes = end - start;
	block->stands_for = (struct heap_amount){ 1, block->bytes };
	g_tree_insert(own->mappings, INT_KEY(start), block);
	return block;
}

/* The last one that overlaps the range, or NULL. */
static struct heap_block *mapping_in(struct process_heap *own, u64 start, u64 end)
{
	GTreeNode *above = g_tree_lower_bound(own->mappings, INT_KEY(end));
	GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(own->mappings);
	struct heap_block *block = node ? g_tree_node_value(node) : NULL;

	return block && start < end && block->address + block->bytes > start ? block : NULL;
}

/* Returns the site of a mapping that was in the range, or NULL. */
static struct heap_site *unmap_range(struct heap *heap, struct process_heap *own, u64 start,
				     u64 end, u64 time)
{
	struct heap_site *site = NULL;

	for (const struct heap_block *found; (found = mapping_in(own, start, end));) {
		struct heap_block old = *found;

		site = old.site;
		count_block(heap, own, found, time, false);
		g_tree_remove(own->mappings, INT_KEY(old.address));
		if (old.address < start)
			count_block(heap, own, insert_mapping(own, &old, old.address, start), time,
				    true);
		if (old.address + old.bytes > end)
			count_block(heap, own,
				    insert_mapping(own, &old, end, old.address + old.bytes), time,
				    true);
	}
	return site;
}

static void on_unmap(struct heap *heap, const struct event *ev)
{
	const struct wl_heap_unmap *unmap = &ev->heap_unmap;
	struct process_heap *own = process_heap_of(heap, ev->thread->process);
	struct heap_site *site = unmap_range(heap, own, unmap->address,
					     end_of(unmap->address, unmap->bytes), ev->time);

	if (unmap->kind == WL_MAP_MREMAP)
		g_hash_table_insert(own->remapping, ev->thread, site);
}

static void on_map(struct heap *heap, const struct event *ev)
{
	const struct wl_heap_map *map = &ev->heap_map;
	struct process_heap *own = process_heap_of(heap, ev->thread->process);
	struct heap_site *moved = g_hash_table_lookup(own->remapping, ev->thread);
	bool remaps = map->kind == WL_MAP_MREMAP || map->kind == WL_MAP_MREMAP_FAILED;
	u64 end = end_of(map->address, map->bytes);
	struct heap_block model = { .time = ev->time, .site = moved };

	g_hash_table_remove(own->remapping, ev->thread);
	unmap_range(heap, own, map->address, end, ev->time);
	note_activity(own, ev->time);
	/* mremap() also moves files, and mappings from before the recording. */
	if (end == map->address || (remaps && !moved) || !is_wanted(heap, own, ev))
		return;
	if (map->kind != WL_MAP_MREMAP_FAILED)
		model.site = site_of(heap, own, ev, map->stack,
				     map->kind == WL_MAP_BRK ? HEAP_FROM_BRK : HEAP_FROM_MMAP);
	model.owner = owner_of(heap, ev->thread);
	count_allocation(heap, own, insert_mapping(own, &model, map->address, end));
}

static void on_resident(struct heap *heap, const struct event *ev)
{
	struct process_heap *own = process_heap_of(heap, ev->thread->process);
	u64 before = own->unexplained;

	own->resident = ev->heap_resident.grown_bytes;
	own->unexplained = own->resident - MIN(own->resident, own->explained);
	if (own->unexplained <= before || !heap->private->reached_since)
		return;
	if (!own->unexplained_rises++)
		own->first_rise = ev->time;
	own->last_rise = ev->time;
}

static void restart_activity(struct process_heap *own)
{
	gauge_scale_restart(&own->scale);
	own->activity = 0;
	own->active = false;
}

/* The old program's memory is gone, and the new one gets the same addresses. */
static void forget_program(struct heap *heap, const struct event *ev)
{
	struct process_heap *own = find_process_heap(heap, ev->thread->process);
	GHashTableIter iter;
	void *block;

	if (!own)
		return;
	g_hash_table_iter_init(&iter, own->blocks);
	while (g_hash_table_iter_next(&iter, NULL, &block)) {
		count_block(heap, own, block, ev->time, false);
		g_free(block);
	}
	g_hash_table_remove_all(own->blocks);
	unmap_range(heap, own, 0, UINT64_MAX, ev->time);
	own->explained = own->resident = own->unexplained = own->unexplained_rises = 0;
	restart_activity(own);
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
	for (guint i = 0; i < heap->private->processes.count; i++)
		if (heap->private->processes.items[i])
			restart_activity(heap->private->processes.items[i]);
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
		    !free_block(heap, find_process_heap(heap, ev->thread->process),
				ev->heap_free.address, ev->time))
			heap->unknown_frees++;
		break;
	case WL_EV_HEAP_MAP:
		advance(heap, ev->time);
		on_map(heap, ev);
		break;
	case WL_EV_HEAP_UNMAP:
		advance(heap, ev->time);
		on_unmap(heap, ev);
		break;
	case WL_EV_HEAP_RESIDENT:
		advance(heap, ev->time);
		if (is_wanted(heap, process_heap_of(heap, ev->thread->process), ev))
			on_resident(heap, ev);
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
	heap_judge(heap, end);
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

	for (guint i = 0; i < heap->private->processes.count; i++) {
		const struct process_heap *own = heap->private->processes.items[i];

		if (!own)
			continue;
		g_hash_table_foreach(own->blocks, collect_block, blocks);
		for (GTreeNode *node = g_tree_node_first(own->mappings); node;
		     node = g_tree_node_next(node))
			g_ptr_array_add(blocks, g_tree_node_value(node));
	}
	g_ptr_array_sort(blocks, by_age);
	return blocks;
}
