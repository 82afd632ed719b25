// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk goes back in time with a stack of frames. The top frame explains one
 * actor's time down to its floor. A link pushes a frame for its source, whose
 * floor is the start of the wait that the link ended.
 *
 *	A  ===|..............................|===     frames: A
 *	B  ========|...............|=========|                A B
 *	C  ........................|                          A B C
 *	   4   3           2            1      0      the order of the steps
 *
 * The walk knows only actors, their states and links. frame.c takes each step.
 */
#include "analysis/path/frame.h"

#define NEARBY_FRAMES 16
/* After this many moves at one instant, the walk starts to look out for a circle. */
#define UNCHECKED_MOVES 64

struct walk {
	struct paths *paths;
	struct graph *graph;
	u32 options; /* STEP_* */
	struct frame *frames;
	guint depth;
	guint capacity;
	u64 now;
	u64 moves_in_place; /* between actors, since time last went back */
	GHashTable *passed; /* the actors of those moves, but for the first few */
	GHashTable *leaps; /* the links for which the walk has gone forward in time */
	struct walk_totals *totals;
	struct segment_sink sink;
};

static struct frame *top(const struct walk *walk)
{
	return &walk->frames[walk->depth - 1];
}

/* The place above the top frame. Earlier pointers to frames are no longer good. */
static struct frame *spare_frame(struct walk *walk)
{
	if (walk->depth == walk->capacity) {
		walk->capacity = 2 * walk->capacity + 4;
		walk->frames = g_renew(struct frame, walk->frames, walk->capacity);
	}
	return &walk->frames[walk->depth];
}

static const struct thread *thread_of(const struct walk *walk, u32 actor)
{
	return timeline_thread(walk->paths->timeline, actor);
}

static void note_route(const struct walk *walk, u64 ns)
{
	guint depth = walk->depth, left_out = depth - MIN(depth, ROUTE_THREADS), count = 0;
	struct route *route = &walk->totals->route;

	for (guint i = 0; i < depth - left_out; i++) {
		const struct frame *frame = &walk->frames[i < ROUTE_THREADS / 2 ? i : i + left_out];

		/* A hand-over within an event loop has a frame of its own, but is no further stop. */
		if (left_out || !i || frame->actor != frame[-1].actor)
			route->threads[count++] = thread_of(walk, frame->actor);
	}
	route->ns = ns;
	route->length = count + left_out;
}

static void emit(struct walk *walk, struct segment *segment)
{
	u64 end = MIN(segment->end, walk->sink.end);

	if (unlikely(end > segment->start + walk->totals->route.ns))
		note_route(walk, end - segment->start);
	walk->now = segment->start;
	walk->moves_in_place = 0;
	walk->options &= ~STEP_STAY;
	segment_sink_add(&walk->sink, segment);
}

/*
 * Back at the actor that asked or forked, the walk resumes the wait that it had
 * left there. Returns how many frames are still needed below the new one.
 */
static guint resume_earlier_frame(const struct walk *walk, struct frame *frame, bool asked)
{
	for (guint i = walk->depth; i-- && walk->depth - i <= NEARBY_FRAMES;) {
		const struct frame *earlier = &walk->frames[i];

		if (earlier->actor != frame->actor)
			continue;
		if (asked) {
			frame->evidence = earlier->evidence;
			frame->keeps_waiter = earlier->keeps_waiter;
			frame->waiter = earlier->waiter;
			frame->waiter_at = earlier->waiter_at;
			frame->waiter_object = earlier->waiter_object;
		}
		if (earlier->floor != frame->floor)
			break;
		frame->entered_by = earlier->entered_by;
		return i;
	}
	return walk->depth;
}

/* Events that share a time can wake each other in a circle. */
static void count_move(struct walk *walk, u32 actor)
{
	if (likely(++walk->moves_in_place < UNCHECKED_MOVES))
		return;
	if (walk->moves_in_place == UNCHECKED_MOVES) {
		g_clear_pointer(&walk->passed, g_hash_table_unref);
		walk->passed = g_hash_table_new(NULL, NULL);
	}
	if (!g_hash_table_add(walk->passed, INT_KEY(actor + 1ULL)))
		walk->options |= STEP_STAY;
}

static void note_link(const struct walk *walk, const struct link *link)
{
	struct walk_totals *totals = walk->totals;
	u64 until = MIN(walk->now, walk->sink.end);

	totals->inferred_links += !!(link->flags & LINK_INFERRED);
	if (unlikely(link->killer != NO_INDEX) &&
	    until - link->since > totals->deadline.until - totals->deadline.since)
		totals->deadline = (struct deadline){
			.killer = thread_of(walk, link->killer),
			.victim = thread_of(walk, link->victim),
			.since = link->since,
			.until = until,
			.time = link->resumed,
			.is_followed = link->kind == LINK_DEADLINE || link->victim == link->target,
		};
}

static void follow(struct walk *walk, const struct move *move)
{
	const struct link *link = &move->link;
	struct frame *next = spare_frame(walk), *frame = top(walk);
	struct segment segment;
	guint depth;

	frame->acted_at = link->since;
	/* All of this wait lies beyond what is shown. */
	if (unlikely(link->since >= walk->sink.end)) {
		walk->now = link->since;
		return;
	}
	note_link(walk, link);
	if (frame_transit(walk->graph, frame, move, walk->now, &segment))
		emit(walk, &segment);
	if (walk->now <= link->since)
		return;
	if (!frame_follow(walk->graph, frame, move, walk->now, walk->options, next, &segment)) {
		emit(walk, &segment);
		return;
	}
	/* What the source did is understood only from its end, though that part is not shown. */
	if (unlikely(link->sent > walk->now)) {
		walk->sink.end = MIN(walk->sink.end, walk->now);
		walk->now = link->sent;
	}
	segment_sink_move(&walk->sink, link->kind);
	depth = resume_earlier_frame(walk, next,
				     link->kind == LINK_FORK || link->object != NO_INDEX);
	if (depth < walk->depth)
		walk->frames[depth] = *next;
	walk->depth = depth + 1;
	count_move(walk, link->source);
}

/* A link that leads forward in time, and from there back to itself, was a wrong guess. */
static bool leaps_again(struct walk *walk, const struct link *link)
{
	if (likely(link->sent <= walk->now) || link->source == NO_INDEX)
		return false;
	walk->leaps = walk->leaps ?: g_hash_table_new(NULL, NULL);
	return !g_hash_table_add(walk->leaps, INT_KEY(link->resumed << 20 ^ link->target));
}

static void step(struct walk *walk)
{
	struct segment segment;
	struct move move;
	bool moves = frame_step(walk->graph, top(walk), walk->now, walk->options, &segment, &move);

	if (moves && leaps_again(walk, &move.link)) {
		moves = frame_step(walk->graph, top(walk), walk->now,
				   walk->options | STEP_STATED_ONLY, &segment, &move);
		move.link.sent = MIN(move.link.sent, walk->now);
	}
	if (moves)
		follow(walk, &move);
	else
		emit(walk, &segment);
}

void walk_from(struct paths *paths, const struct frame *frame, u64 now, u64 end, u32 options,
	       struct walk_totals *totals, segment_fn visit, void *context)
{
	struct walk walk = {
		.paths = paths,
		.graph = paths->graph,
		.options = options,
		.now = now,
		.totals = totals,
		.sink = { .paths = paths, .end = end, .visit = visit, .context = context },
	};

	*spare_frame(&walk) = *frame;
	walk.depth++;
	for (; walk.now > frame->floor; totals->steps++) {
		for (; walk.now <= top(&walk)->floor; walk.depth--)
			segment_sink_move(&walk.sink, top(&walk)->entered_by);
		step(&walk);
	}
	segment_sink_move(&walk.sink, top(&walk)->entered_by);
	segment_sink_finish(&walk.sink, frame->actor);
	g_clear_pointer(&walk.passed, g_hash_table_unref);
	g_clear_pointer(&walk.leaps, g_hash_table_unref);
	g_free(walk.frames);
}

void path_walk(struct paths *paths, const struct path_query *query, struct walk_totals *totals,
	       segment_fn visit, void *context)
{
	struct frame root;
	u64 now = frame_of_query(paths->graph, query, &root);

	walk_from(paths, &root, now, query->to, options_of_query(query), totals, visit, context);
}
