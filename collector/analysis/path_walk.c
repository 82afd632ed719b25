// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk goes back in time with a stack of frames. The top frame explains one
 * thread's time down to its floor; a sleep pushes a frame for the waker, whose
 * floor is the start of that sleep.
 *
 * A frame that is entered at a write also has a goal: the read that caused the
 * write. Up to there the thread is serving the request, then the data is queued
 * for it, and at the data's arrival the walk moves to whoever wrote that.
 */
#include "analysis/path_sleeps.h"

#define NEARBY_FRAMES 16
/* After this many moves at one instant, the walk starts to look out for a circle. */
#define CARELESS_MOVES 64

struct frame {
	const struct thread *thread;
	u64 floor;
	u32 flags; /* for its segments */
	u32 waiter;
	u32 waiter_object;
	u64 waiter_at;

	struct receipt_ref cause; /* maybe another thread's, and then only handed on */
	bool has_goal;
	bool after_timer;
	struct receipt goal;
	u64 explained_from; /* the write, or the last idle time before it */
};

struct walk {
	struct paths *paths;
	struct timeline *timeline;
	bool wakeups_only;
	struct frame *frames;
	guint depth;
	guint capacity;
	u64 now;
	u64 moves_in_place; /* between threads, since time last went back */
	GHashTable *passed; /* the threads of those moves, but for the first few */
	bool in_circle;
	u64 inferred_links;
	struct route *route;
	struct segment_sink sink;
};

/* Where the walk goes from a thread that waits. */
struct link {
	struct message message;
	u64 floor;
	u64 waited_at;
	u32 object;
	bool is_birth;
};

static struct frame *frame_at(const struct walk *walk, guint depth)
{
	return &walk->frames[depth];
}

static struct frame *top(const struct walk *walk)
{
	return frame_at(walk, walk->depth - 1);
}

static void add_frame(struct walk *walk, const struct frame *frame)
{
	if (walk->depth == walk->capacity) {
		walk->capacity = 2 * walk->capacity + 4;
		walk->frames = g_renew(struct frame, walk->frames, walk->capacity);
	}
	walk->frames[walk->depth++] = *frame;
}

static struct segment segment_from(const struct walk *walk, u64 start, enum state state)
{
	const struct frame *frame = top(walk);

	return (struct segment){
		.start = start,
		.end = walk->now,
		.asleep_at = state_is_sleep(state) ? walk->now - 1 : 0,
		.waiter_at = frame->waiter_at,
		.thread = frame->thread->index,
		.state = state,
		.flags = frame->flags,
		.cpu = CPU_UNKNOWN,
		.object = NO_INDEX,
		.counterpart = NO_INDEX,
		.waiter = frame->waiter,
		.waiter_object = frame->waiter_object,
	};
}

static void note_route(const struct walk *walk, u64 ns)
{
	guint depth = walk->depth, left_out = depth - MIN(depth, ROUTE_THREADS);

	walk->route->ns = ns;
	walk->route->length = depth;
	for (guint i = 0; i < depth - left_out; i++)
		walk->route->threads[i] =
			frame_at(walk, i < ROUTE_THREADS / 2 ? i : i + left_out)->thread;
}

static void emit(struct walk *walk, struct segment *segment)
{
	u64 end = MIN(segment->end, walk->sink.end);

	if (unlikely(end > segment->start + walk->route->ns))
		note_route(walk, end - segment->start);
	walk->now = segment->start;
	walk->moves_in_place = 0;
	walk->in_circle = false;
	segment_sink_add(&walk->sink, segment);
}

static bool is_recorded(const struct walk *walk, u32 index)
{
	return index != NO_INDEX &&
	       states_life(walk->timeline->states, timeline_thread(walk->timeline, index));
}

/* Events that share a time can wake each other in a circle. */
static bool can_move_to(const struct walk *walk, u32 thread)
{
	return is_recorded(walk, thread) && thread != top(walk)->thread->index && !walk->in_circle;
}

static void set_goal(const struct walk *walk, struct frame *frame)
{
	frame->has_goal = frame->cause.thread == frame->thread->index &&
			  series_get(messages_receipts(walk->paths->messages, frame->cause.thread),
				     frame->cause.index, &frame->goal) &&
			  frame->goal.time <= walk->now;
	frame->explained_from = walk->now;
}

/* Back at the thread that asked or forked, the walk resumes the wait that it had left there. */
static void resume_earlier_frame(struct walk *walk, struct frame *frame, bool asked)
{
	guint depth = walk->depth;

	for (guint i = depth; i-- && depth - i <= NEARBY_FRAMES;) {
		const struct frame *earlier = frame_at(walk, i);

		if (earlier->thread != frame->thread)
			continue;
		if (asked) {
			frame->waiter = earlier->waiter;
			frame->waiter_at = earlier->waiter_at;
			frame->waiter_object = earlier->waiter_object;
		}
		if (earlier->floor == frame->floor)
			walk->depth = i;
		return;
	}
}

static void count_move(struct walk *walk, const struct thread *to)
{
	if (likely(++walk->moves_in_place < CARELESS_MOVES))
		return;
	if (walk->moves_in_place == CARELESS_MOVES) {
		g_clear_pointer(&walk->passed, g_hash_table_unref);
		walk->passed = g_hash_table_new(NULL, NULL);
	}
	walk->in_circle = !g_hash_table_add(walk->passed, (void *)to);
}

static void push(struct walk *walk, const struct link *link)
{
	struct frame frame = *top(walk);

	if (!link->is_birth && !(frame.thread->flags & WL_TASK_KERNEL)) {
		frame.waiter = frame.thread->index;
		frame.waiter_at = link->waited_at;
		frame.waiter_object = link->object;
	}
	if (link->message.cause.thread != NO_INDEX || frame.cause.thread == frame.thread->index) {
		frame.cause = link->message.cause;
		frame.after_timer = link->message.flags & MESSAGE_AFTER_TIMER;
	}
	frame.thread = timeline_thread(walk->timeline, link->message.sender);
	frame.floor = link->floor;
	frame.flags = link->message.flags & MESSAGE_INFERRED ? SEGMENT_INFERRED : 0;
	set_goal(walk, &frame);
	resume_earlier_frame(walk, &frame, link->is_birth || link->object != NO_INDEX);
	add_frame(walk, &frame);
	count_move(walk, frame.thread);
}

/* On loopback a packet is delivered inside the sender's own write. */
static bool delivered_by_sender(const struct walk *walk, const struct message *message)
{
	const struct thread *sender = timeline_thread(walk->timeline, message->sender);
	struct interval interval;

	return sender->host == top(walk)->thread->host &&
	       timeline_state_at(walk->timeline, sender, walk->now - 1, &interval) &&
	       interval.state == STATE_RUNNING && interval.start <= message->sent;
}

static void follow(struct walk *walk, const struct link *link)
{
	const struct message *message = &link->message;
	struct segment segment;

	if (message->flags & MESSAGE_INFERRED && link->floor < walk->sink.end)
		walk->inferred_links++;
	if (message->sent < walk->now && !delivered_by_sender(walk, message)) {
		segment = segment_from(walk, MAX(message->sent, link->floor), STATE_NETWORK);
		segment.flags |= SEGMENT_IN_TRANSIT;
		if (message->flags & MESSAGE_INFERRED)
			segment.flags |= SEGMENT_INFERRED;
		segment.counterpart = message->sender;
		segment.object = link->object;
		emit(walk, &segment);
	}
	if (walk->now <= link->floor)
		return;
	if (can_move_to(walk, message->sender)) {
		push(walk, link);
		return;
	}
	segment = segment_from(walk, link->floor, STATE_BLOCKED);
	segment.counterpart = message->sender;
	emit(walk, &segment);
}

static void follow_goal(struct walk *walk)
{
	struct frame *frame = top(walk);
	struct link link = {
		.message = frame->goal.message,
		.floor = frame->floor,
		.waited_at = frame->goal.time - 1,
		.object = frame->goal.object,
	};

	if (!(frame->goal.flags & RECEIPT_BLOCKED))
		link.message.flags |= MESSAGE_INFERRED;
	frame->has_goal = false;
	follow(walk, &link);
}

static void find_cause(const struct walk *walk, struct message *message)
{
	struct dispatch dispatch;

	if (series_at(messages_dispatches(walk->paths->messages, message->sender), message->sent,
		      &dispatch) &&
	    message->sent <= dispatch.end) {
		message->cause = dispatch.cause;
		message->flags |= dispatch.flags;
	}
}

/* The data that ended a sleep on the network, if its sender is in the trace. */
static bool find_packet(const struct walk *walk, const struct interval *sleep, struct link *link)
{
	const struct thread *thread = top(walk)->thread;
	struct series *wakeups = messages_packet_wakeups(walk->paths->messages, thread->index);
	struct receipt receipt;

	if (!(series_at(wakeups, sleep->end, &receipt) && receipt.time == sleep->end) &&
	    !paths_receipt_after(walk->paths, thread, sleep, &receipt))
		return false;
	if (!can_move_to(walk, receipt.message.sender) || receipt.message.sent > sleep->end)
		return false;
	link->message = receipt.message;
	link->object = receipt.object;
	return true;
}

/* A sleep that outlasts the trace has no waker, but its syscall may say what it is for. */
static bool explain_unfinished(struct walk *walk, const struct interval *sleep, struct link *link)
{
	struct syscall_span span;
	struct segment segment;

	switch (paths_syscall_at(walk->paths, top(walk)->thread, walk->now - 1, &span)) {
	case SYSCALL_SLEEP:
		segment = segment_from(walk, link->floor, STATE_TIMER);
		emit(walk, &segment);
		return true;
	case SYSCALL_WAIT:
		link->message.sender = awaited_child(walk->paths, top(walk)->thread, (s32)span.arg);
		link->message.sent = sleep->end;
		link->message.flags = MESSAGE_INFERRED;
		if (walk->wakeups_only || link->message.sender == NO_INDEX)
			return false;
		follow(walk, link);
		return true;
	default:
		return false;
	}
}

/* Other tracers' wake-ups name no packet's sender: their importer works it out. */
static bool sender_is_inferred(const struct walk *walk, const struct interval *sleep)
{
	const char *backend;

	if (!(sleep->flags & INTERVAL_BY_PACKET))
		return false;
	backend = catalog_property(walk->timeline->catalog, top(walk)->thread->host, "backend");
	return backend && strcmp(backend, "bpf") != 0 && strcmp(backend, "module") != 0;
}

/* Explains the time from start, which may lie before the sleep, by what ended the sleep. */
static void explain_sleep(struct walk *walk, const struct interval *sleep, u64 start, u64 floor)
{
	struct link link = {
		.message = NO_MESSAGE,
		.floor = start,
		.waited_at = walk->now - 1,
		.object = NO_INDEX,
		.is_birth = sleep->flags & INTERVAL_FORKED,
	};
	bool inferred = sender_is_inferred(walk, sleep);
	/* A packet can be an answer to the sleeper's own, made by the kernel alone. */
	bool has_waker = sleep->waker != NO_INDEX && sleep->waker != top(walk)->thread->index &&
			 !(inferred && walk->wakeups_only);
	bool recorded = has_waker && is_recorded(walk, sleep->waker);
	struct segment segment;

	if (!recorded && sleep->state == STATE_NETWORK && !walk->wakeups_only &&
	    find_packet(walk, sleep, &link)) {
		follow(walk, &link);
	} else if (has_waker) {
		link.message.flags = inferred ? MESSAGE_INFERRED : 0;
		link.message.sender = sleep->waker;
		link.message.sent = sleep->end - sleep->woken_ago;
		if (recorded && !walk->wakeups_only) {
			find_cause(walk, &link.message);
			link.floor = MIN(start, start_of_wait(walk->paths, top(walk)->thread, sleep,
							      floor));
		}
		follow(walk, &link);
	} else if (sleep->flags & (INTERVAL_WOKEN | INTERVAL_STOPPED) ||
		   sleep->end < walk->timeline->end || !explain_unfinished(walk, sleep, &link)) {
		segment = segment_from(walk, start, sleep->state);
		if (start < sleep->start)
			segment.flags |= SEGMENT_PARKED;
		emit(walk, &segment);
	}
}

/*
 * An event loop went idle with the request unanswered. Wake-ups that it used for
 * other requests say nothing about this one: they are all part of one wait.
 */
static void explain_parking(struct walk *walk, const struct interval *sleep, u64 floor)
{
	struct frame *frame = top(walk);
	bool woke_for_others = sleep->state != STATE_TIMER &&
			       served_others(walk->paths, frame->thread, frame->cause, sleep->end,
					     frame->explained_from);
	u64 start = start_of_parking(walk->paths, frame->thread, frame->cause, sleep, floor);
	struct segment segment;

	frame->explained_from = start;
	if (!woke_for_others) {
		explain_sleep(walk, sleep, start, floor);
		return;
	}
	segment = segment_from(walk, start, frame->after_timer ? STATE_TIMER : STATE_BLOCKED);
	segment.flags |= SEGMENT_PARKED | SEGMENT_INFERRED;
	walk->inferred_links++;
	emit(walk, &segment);
}

/* The interval that holds the moment before now, made up where the trace has none. */
static struct interval interval_before(const struct walk *walk)
{
	struct series *states = timeline_states(walk->timeline, top(walk)->thread);
	struct interval none = { .end = walk->now, .state = STATE_UNKNOWN, .cpu = CPU_UNKNOWN };
	struct interval interval;

	if (series_at(states, walk->now - 1, &interval)) {
		none.start = interval.end;
		return interval.end >= walk->now ? interval : none;
	}
	/* The first thing known of it is a wake-up, so it was asleep before. */
	if (!series_get(states, 0, &interval) || interval.start != interval.end)
		return none;
	interval.start = 0;
	return interval;
}

static void step(struct walk *walk)
{
	struct frame *frame = top(walk);
	const struct message *data = &frame->goal.message;
	bool serving = frame->has_goal && walk->now > frame->goal.time;
	bool queued = frame->has_goal && !serving && can_move_to(walk, data->sender);
	u64 floor = frame->floor;
	struct interval interval;
	struct segment segment;

	if (queued && walk->now <= data->arrived) {
		follow_goal(walk);
		return;
	}
	if (serving || queued)
		floor = MAX(floor, serving ? frame->goal.time : data->arrived);
	interval = interval_before(walk);

	if (!state_is_sleep(interval.state)) {
		segment = segment_from(walk, MAX(interval.start, floor), interval.state);
		if (interval.state != STATE_UNKNOWN)
			segment.cpu = interval.cpu;
		emit(walk, &segment);
	} else if (queued && !(interval.flags & INTERVAL_FORKED) &&
		   (interval.waker == data->sender || interval.state == STATE_NETWORK)) {
		follow_goal(walk);
	} else if (serving && is_idle(walk->paths, frame->thread, &interval)) {
		explain_parking(walk, &interval, floor);
	} else {
		explain_sleep(walk, &interval, MAX(interval.start, floor), floor);
	}
}

u64 path_walk_with_route(struct paths *paths, const struct path_query *query, struct route *route,
			 void (*visit)(void *context, const struct segment *segment), void *context)
{
	struct walk walk = {
		.paths = paths,
		.timeline = paths->timeline,
		.wakeups_only = query->wakeups_only,
		.now = query->to,
		.route = route,
		.sink = { .paths = paths, .end = query->to, .visit = visit, .context = context },
	};
	struct frame root = {
		.thread = query->thread,
		.floor = query->from,
		.waiter = NO_INDEX,
		.waiter_object = NO_INDEX,
		.cause = NO_RECEIPT,
	};
	struct interval last;

	/* Only its end says what a sleep was for. */
	if (query->from < query->to &&
	    timeline_state_at(walk.timeline, query->thread, query->to - 1, &last) &&
	    state_is_sleep(last.state))
		walk.now = last.end;
	if (query->of_reply) {
		struct message reply = { query->to, .sender = query->thread->index,
					 .cause = NO_RECEIPT };

		find_cause(&walk, &reply);
		root.cause = reply.cause;
		root.after_timer = reply.flags & MESSAGE_AFTER_TIMER;
		set_goal(&walk, &root);
	}
	add_frame(&walk, &root);
	while (walk.now > query->from) {
		while (walk.now <= top(&walk)->floor)
			walk.depth--;
		step(&walk);
	}
	segment_sink_finish(&walk.sink);
	g_clear_pointer(&walk.passed, g_hash_table_unref);
	g_free(walk.frames);
	return walk.inferred_links;
}
