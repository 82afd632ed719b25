// SPDX-License-Identifier: GPL-2.0-only
/*
 * Many paths at once, for calls that wait behind each other.
 *
 *	A  |== holds ==|
 *	B  |...........|== holds ==|
 *	C  |.......................|== holds ==|
 *	      3 paths     2 paths     1 path
 *
 * Walked one by one, N calls in such a line take N * N steps. Here all walks go
 * back in time together, and those that reach the same actor at the same time go
 * on as one group, which counts for as many as it has members. Members differ
 * only in their floor, where each leaves. A frame needs no stack below it: at a
 * link the group splits, into one for the source and one that skips the wait.
 */
#include "analysis/path/frame.h"
#include "base/ranking.h"

/* After this many moves at one instant, it may be a circle: walk.c knows how to break those. */
#define MAX_MOVES_IN_PLACE 64
/*
 * A frame's acted_at can change what its next sleep leads to, but only if that sleep is
 * close. After this many states with no sleep, frames that differ only in it may merge.
 */
#define ACTION_REACH 16

struct members {
	u64 floor;
	u64 count;
};

struct group_walk {
	u64 now;
	struct frame frame; /* its floor is the lowest of its members' */
	GSequence *floors; /* struct members, the lowest first */
	u64 count;
	u32 moves_in_place;
	u32 states_passed; /* since its frame's acted_at */
};

struct shared_walk {
	struct paths *paths;
	u32 options;
	GTree *groups; /* the latest first */
	struct walk_totals *totals;
	void (*visit)(void *context, const struct segment *segment, u64 paths);
	void *context;
	u64 weight; /* of the segments that are being visited */
};

static int lowest_first(const void *a, const void *b, void *unused)
{
	return least_first(((const struct members *)a)->floor, ((const struct members *)b)->floor);
}

static struct members *end_member(const struct group_walk *group, bool highest)
{
	return g_sequence_get(highest ?
				      g_sequence_iter_prev(g_sequence_get_end_iter(group->floors)) :
				      g_sequence_get_begin_iter(group->floors));
}

static void add_members(struct group_walk *group, struct members members)
{
	GSequenceIter *same = g_sequence_lookup(group->floors, &members, lowest_first, NULL);

	group->count += members.count;
	if (same)
		((struct members *)g_sequence_get(same))->count += members.count;
	else
		g_sequence_insert_sorted(group->floors, g_memdup2(&members, sizeof(members)),
					 lowest_first, NULL);
}

static struct members take_members(struct group_walk *group, bool highest)
{
	struct members members = *end_member(group, highest);

	g_sequence_remove(highest ? g_sequence_iter_prev(g_sequence_get_end_iter(group->floors)) :
				    g_sequence_get_begin_iter(group->floors));
	group->count -= members.count;
	return members;
}

static struct group_walk *group_create(const struct frame *frame, u64 now)
{
	struct group_walk *group = g_new0(struct group_walk, 1);

	group->now = now;
	group->frame = *frame;
	group->floors = g_sequence_new(g_free);
	return group;
}

static void group_destroy(struct group_walk *group)
{
	g_sequence_free(group->floors);
	g_free(group);
}

static void swap_members(struct group_walk *a, struct group_walk *b)
{
	struct group_walk was = *a;

	a->floors = b->floors;
	a->count = b->count;
	b->floors = was.floors;
	b->count = was.count;
}

/* Moves the members whose floor is at least this to an empty group, at the cost of the fewer. */
static void split_members(struct group_walk *group, u64 floor, struct group_walk *higher)
{
	GSequenceIter *first_higher = g_sequence_search(
		group->floors, &(struct members){ floor - !!floor }, lowest_first, NULL);
	int lower = floor ? g_sequence_iter_get_position(first_higher) : 0;
	int rest = g_sequence_get_length(group->floors) - lower;

	for (int i = 0; i < MIN(lower, rest); i++)
		add_members(higher, take_members(group, rest < lower));
	if (lower <= rest)
		swap_members(group, higher);
}

static u64 action_of(const struct group_walk *group)
{
	return group->frame.has_input || group->states_passed < ACTION_REACH ?
		       group->frame.acted_at :
		       0;
}

/*
 * Groups compare equal, and so merge, if their next steps are the same. Their waiters may
 * differ, except in a kernel thread, whose time a summary lists under its waiter.
 */
static int latest_first(const void *left, const void *right, void *graph)
{
	const struct group_walk *first = left, *second = right;
	const struct frame *a = &first->frame, *b = &second->frame;
	int order = most_first(first->now, second->now) ?: least_first(a->actor, b->actor);

	order = order ?: memcmp(&a->standing, &b->standing, sizeof(a->standing));
	order = order ?: least_first(a->evidence, b->evidence);
	order = order ?: least_first(a->nr_servers, b->nr_servers);
	for (u32 i = 0; i < a->nr_servers; i++)
		order = order ?: least_first(a->servers[i].id, b->servers[i].id);
	order = order ?: least_first(a->handed_at, b->handed_at);
	order = order ?: least_first(a->holds_up, b->holds_up);
	order = order ?: least_first(a->is_handed_input, b->is_handed_input);
	order = order ?: least_first(a->request.taken_up_by.thread, b->request.taken_up_by.thread);
	order = order ?: least_first(a->request.taken_up_by.index, b->request.taken_up_by.index);
	order = order ?: least_first(action_of(first), action_of(second));
	if (!order && graph_is_kernel(graph, a->actor))
		return least_first(a->waiter_at, b->waiter_at);
	return order;
}

/* Takes the group over. */
static void enqueue(struct shared_walk *walk, struct group_walk *group)
{
	struct group_walk *same;

	while (group->count && end_member(group, true)->floor >= group->now)
		take_members(group, true);
	same = group->count ? g_tree_lookup(walk->groups, group) : NULL;
	if (group->count && !same) {
		g_tree_insert(walk->groups, group, group);
		return;
	}
	if (same && g_sequence_get_length(same->floors) < g_sequence_get_length(group->floors))
		swap_members(same, group);
	while (same && group->count)
		add_members(same, take_members(group, true));
	if (same)
		same->moves_in_place = MAX(same->moves_in_place, group->moves_in_place);
	group_destroy(group);
}

static void visit_weighted(void *context, const struct segment *segment)
{
	struct shared_walk *walk = context;

	walk->visit(walk->context, segment, walk->weight);
}

static void emit_for(struct shared_walk *walk, struct segment segment, struct members members)
{
	struct segment_sink sink = { walk->paths, segment.end, visit_weighted, walk };

	walk->weight = members.count;
	segment.start = MAX(segment.start, members.floor);
	segment_sink_add(&sink, &segment);
	segment_sink_finish(&sink, segment.thread);
}

static void emit(struct shared_walk *walk, struct group_walk *group, const struct segment *segment)
{
	while (group->count && end_member(group, true)->floor > segment->start)
		emit_for(walk, *segment, take_members(group, true));
	if (group->count)
		emit_for(walk, *segment, (struct members){ 0, group->count });
	group->now = segment->start;
	group->moves_in_place = 0;
}

/* For the rare cases that need a stack of frames. It leaves the group empty. */
static void walk_apart(struct shared_walk *walk, struct group_walk *group, u64 end)
{
	while (group->count) {
		struct members members = take_members(group, true);
		struct walk_totals totals = {};

		group->frame.floor = members.floor;
		walk->weight = members.count;
		walk_from(walk->paths, &group->frame, group->now, end, walk->options, &totals,
			  visit_weighted, walk);
		walk->totals->inferred_links += totals.inferred_links * members.count;
	}
}

static void follow(struct shared_walk *walk, struct group_walk *group, const struct move *move)
{
	struct graph *graph = walk->paths->graph;
	const struct link *link = &move->link;
	struct group_walk *source;
	struct segment segment;
	struct frame next;

	if (link->flags & LINK_INFERRED)
		walk->totals->inferred_links += group->count;
	group->frame.acted_at = link->since;
	group->states_passed = 0;
	if (frame_transit(graph, &group->frame, move, group->now, &segment))
		emit(walk, group, &segment);
	if (group->now <= link->since)
		return;
	if (!frame_follow(graph, &group->frame, move, group->now, walk->options, &next, &segment)) {
		emit(walk, group, &segment);
		return;
	}
	source = group_create(&next, group->now);
	source->moves_in_place = group->moves_in_place + 1;
	split_members(group, link->since, source);
	if (group->count)
		add_members(source, (struct members){ link->since, group->count });
	group->now = link->since;
	group->moves_in_place = 0;
	enqueue(walk, source);
}

static void step(struct shared_walk *walk, struct group_walk *group)
{
	struct segment segment;
	struct frame before;
	struct move move;

	group->frame.floor = end_member(group, false)->floor;
	before = group->frame;
	if (!frame_step(walk->paths->graph, &group->frame, group->now, walk->options, &segment,
			&move)) {
		group->states_passed++;
		emit(walk, group, &segment);
	} else if (group->moves_in_place < MAX_MOVES_IN_PLACE &&
		   (move.link.source == NO_INDEX || move.link.sent <= group->now)) {
		follow(walk, group, &move);
	} else {
		group->frame = before;
		walk_apart(walk, group, group->now);
	}
}

void paths_walk_together(struct paths *paths, const struct path_query *queries, size_t count,
			 struct walk_totals *totals,
			 void (*visit)(void *context, const struct segment *segment, u64 paths),
			 void *context)
{
	g_autoptr(GTree) groups = g_tree_new_with_data(latest_first, paths->graph);
	struct shared_walk walk = { paths, 0, groups, totals, visit, context };

	for (size_t i = 0; i < count; i++) {
		struct frame root;
		u64 now = frame_of_query(paths->graph, &queries[i], &root);
		struct group_walk *group = group_create(&root, now);

		walk.options = options_of_query(&queries[i]);
		add_members(group, (struct members){ queries[i].from, 1 });
		if (now > queries[i].to)
			walk_apart(&walk, group, queries[i].to);
		enqueue(&walk, group);
	}
	for (GTreeNode *latest; (latest = g_tree_node_first(groups)); totals->steps++) {
		struct group_walk *group = g_tree_node_key(latest);

		g_tree_remove(groups, group);
		step(&walk, group);
		enqueue(&walk, group);
	}
}
