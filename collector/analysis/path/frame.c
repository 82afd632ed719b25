// SPDX-License-Identifier: GPL-2.0-only
/*
 * An actor that is followed for a request is gone through in three stages,
 * from right to left:
 *
 *	source  ==== send
 *	actor   ..........|== other work ==| read == sleep == reply
 *	          input       queued           serving
 *
 * While it serves, its sleeps are asked about with the request in mind. Before
 * that, the request waits its turn, and the time stays with the actor. At the
 * request's arrival the walk leaves by the input link, since nothing that the
 * actor did earlier matters. An actor with no request has only its sleeps.
 *
 * Where the source was not recorded, the input is one wait, back to the write that
 * asked for it. The actor's own sleeps would lead to whoever else happened to wake it.
 */
#include "analysis/path/frame.h"

static struct segment segment_of(const struct frame *frame, struct standing standing, u64 start,
				 u64 end, enum state state)
{
	return (struct segment){
		.start = start,
		.end = end,
		.asleep_at = state_is_sleep(state) ? end - 1 : 0,
		.waiter_at = frame->waiter_at,
		.thread = frame->actor,
		.state = state,
		.flags = standing.flags,
		.cpu = CPU_UNKNOWN,
		.object = NO_INDEX,
		.counterpart = NO_INDEX,
		.waiter = frame->waiter,
		.waiter_object = frame->waiter_object,
		.evidence = frame->evidence,
		.for_request = standing.for_request == EARLIER_REQUEST ? 0 : standing.for_request,
	};
}

static u32 segment_flags(const struct link *link)
{
	return link->flags & LINK_INFERRED ? SEGMENT_INFERRED : 0;
}

u32 options_of_query(const struct path_query *query)
{
	return (query->wakeups_only ? STEP_STATED_ONLY : 0) |
	       (query->merges_turns ? STEP_MERGE_TURNS : 0) |
	       (query->skips_queues ? STEP_MERGE_TURNS | STEP_SKIP_QUEUES : 0);
}

static u64 frame_of_reply(struct graph *graph, const struct path_query *query, struct frame *frame)
{
	const struct request *request = query->request;
	struct link reply = { .kind = LINK_MESSAGE, .target = NO_INDEX };

	frame->reply_socket = request ? request->socket : NO_INDEX;
	frame->written = request ? request->written : query->to;
	reply.request = request ? request->served :
				  graph_request_at(graph, frame->actor, query->to);
	reply.request.is_reply = true;
	frame_enter(graph, frame, &reply, frame->written);
	frame->servers[0].is_subject = true;
	return request ? request->end : query->to;
}

u64 frame_of_query(struct graph *graph, const struct path_query *query, struct frame *frame)
{
	u32 actor = query->thread->index;
	struct interval last;
	u64 now = query->to;

	*frame = (struct frame){
		.floor = query->from,
		.actor = actor,
		.waiter = NO_INDEX,
		.waiter_object = NO_INDEX,
		.request = NO_REQUEST,
	};
	if (query->from >= query->to)
		return now;
	if (query->of_reply && !query->wakeups_only)
		return frame_of_reply(graph, query, frame);

	actor = frame->actor = query->called_at ?
				       graph_actor_of_call(graph, query->thread, query->called_at) :
				       graph_actor_of_thread(graph, query->thread, now);
	/* Only its end says what a wait was for. */
	last = graph_interval_before(graph, actor, now);
	if (query->is_cut && !query->wakeups_only)
		now = graph_end_of_wait(graph, actor, now);
	else if (state_is_sleep(last.state))
		now = last.end;
	frame->acted_at = query->is_cut ? UINT64_MAX : now;
	return now;
}

static bool can_go_to(const struct graph *graph, const struct frame *frame, u32 actor, u32 options)
{
	return !(options & STEP_STAY) && actor != frame->actor && graph_has_history(graph, actor);
}

static bool leave_by_input(struct graph *graph, struct frame *frame, struct move *move)
{
	move->link = frame->input;
	move->link.since = frame->floor;
	move->waited_at = frame->input.resumed - 1;
	move->standing = frame_standing_of_input(graph, frame);
	frame->has_input = false;
	return true;
}

/* The request is new to this server, and it has no client that the path is to go back to. */
static bool is_first_input(const struct frame *frame)
{
	return frame->own_request && frame->servers[0].is_subject &&
	       frame->input.flags & LINK_OPENS && !frame->is_handed_input;
}

/* False if it had come before it was expected: then there was no wait. */
static bool wait_for_unrecorded(struct graph *graph, struct frame *frame, u64 now,
				struct move *move)
{
	bool opens = frame->input.flags & LINK_OPENS;
	u64 since = opens && frame->is_handed_input ? 0 : frame->input.since;
	u64 read_at = frame->input.resumed;

	leave_by_input(graph, frame, move);
	move->link.since = MAX(since, frame->floor);
	move->link.sent = now;
	if (opens && !frame->is_handed_input) {
		/* Its connection was being set up. */
		move->link.source = NO_INDEX;
		move->link.state = STATE_NETWORK;
		move->standing.flags |= SEGMENT_QUEUED;
	} else if (move->link.source == NO_INDEX && move->link.since < now) {
		graph_name_outsider(graph, frame->request.taken_up_by, &move->link);
	}
	if (!opens && since > frame->floor) {
		frame_take_request(
			graph, frame,
			graph_request_before(graph, frame->actor, move->link.object, since), since);
		frame->has_input = frame->has_input && frame->input.resumed < read_at;
	}
	return move->link.since < now;
}

static bool link_in_memory(const struct frame *frame, u32 source, u64 since, u64 now,
			   struct move *move)
{
	move->link = (struct link){
		.since = MAX(since, frame->floor),
		.sent = now,
		.arrived = now,
		.resumed = now,
		.target = frame->actor,
		.source = source,
		.object = NO_INDEX,
		.killer = NO_INDEX,
		.victim = NO_INDEX,
		.request = frame->request,
		.kind = LINK_HAND_OVER,
		.flags = LINK_INFERRED,
		.state = STATE_BLOCKED,
	};
	move->waited_at = now - 1;
	move->standing = frame->standing;
	return move->link.since < now;
}

/*
 * Another thread read the answer to a question of this one's. No link leads back from a peer that
 * was not recorded, so the frame itself goes on from the question. Returns when that was, or 0.
 */
static u64 resume_at_question(struct graph *graph, struct frame *frame)
{
	struct served_request asking;
	struct link answer;

	if (!graph_link_of_request(graph, frame->request.taken_up_by, &answer) ||
	    answer.flags & LINK_OPENS || graph_has_history(graph, answer.source))
		return 0;
	asking = graph_request_at(graph, frame->actor, answer.since);
	if (asking.taken_up_by.thread == NO_INDEX || asking.is_reply)
		return 0;
	frame_take_request(graph, frame, asking, answer.since);
	return answer.since;
}

/* To the thread that read the request, or to what an event loop went on with it after. */
static bool hand_back(struct graph *graph, struct frame *frame, u64 now, struct move *move)
{
	struct served_request own = frame->request;
	bool opens, moves;
	u64 asked;

	frame->handed_at = 0;
	if (own.handed_by.thread != frame->actor) {
		moves = link_in_memory(frame, own.taken_up_by.thread, 0, now, move);
		move->link.resumed = graph_time_of_read(graph, own.taken_up_by, &opens);
		asked = moves ? resume_at_question(graph, frame) : 0;
		move->link.since = MAX(move->link.since, asked);
		return moves;
	}
	moves = link_in_memory(frame, frame->actor,
			       graph_time_of_read(graph, own.taken_up_by, &opens), now, move);
	own.handed_by = NO_READ;
	frame_take_request(graph, frame, own, now);
	return moves;
}

static bool input_ends_sleep(const struct frame *frame, const struct interval *sleep)
{
	const struct link *input = &frame->input;

	/* A worker's earlier requests have network waits of their own. */
	if (frame->own_request &&
	    (sleep->start > input->arrived || sleep->end > input->arrived + MAX_WAKEUP_DELAY_NS))
		return false;
	return link_ends_sleep(input, sleep);
}

enum stage {
	STAGE_NO_INPUT,
	STAGE_SERVING,
	STAGE_UNREAD,
	STAGE_UNREAD_FROM_OUTSIDE,
};

/* floor is raised to the stage's start. */
static enum stage stage_at(const struct graph *graph, const struct frame *frame, u64 now,
			   u32 options, u64 *floor)
{
	const struct link *input = &frame->input;

	*floor = MAX(*floor, frame->handed_at);
	if (!frame->has_input)
		return STAGE_NO_INPUT;
	if (now > input->resumed) {
		*floor = MAX(*floor, input->resumed);
		return STAGE_SERVING;
	}
	if (!is_first_input(frame) && can_go_to(graph, frame, input->source, options)) {
		*floor = MAX(*floor, input->arrived);
		return STAGE_UNREAD;
	}
	if (!frame->own_request || options & STEP_STAY || !(input->since || is_first_input(frame)))
		return STAGE_NO_INPUT;
	*floor = MAX(*floor, MAX(input->arrived, input->since));
	return STAGE_UNREAD_FROM_OUTSIDE;
}

/*
 * A thread of Go's is known to have worked for a request only if it did nothing else meanwhile,
 * and a goroutine that writes for many streams never is.
 */
static bool is_lost_among_goroutines(struct graph *graph, const struct frame *frame,
				     enum stage stage, u64 now)
{
	u64 read_at = frame->input.resumed;

	if (frame->request.relay == RELAY_OF_UNKNOWN && now > frame->handed_at && frame->handed_at)
		return true;
	if (!frame->own_request || !graph_hides_goroutines(graph, frame->actor, now))
		return false;
	return stage != STAGE_SERVING ||
	       graph_turn_before(graph, frame->actor, now).start > read_at ||
	       graph_idles_between(graph, frame->actor, read_at, now);
}

static u64 start_of_timer(struct graph *graph, struct frame *frame, u32 options)
{
	if (frame->timer_fired_at && frame->own_request && !(options & STEP_SKIP_QUEUES))
		frame->timer_set_at = graph_start_of_timer(graph, frame->actor, frame->request.id,
							   frame->input.resumed,
							   frame->timer_fired_at);
	frame->timer_fired_at = 0;
	return frame->timer_set_at;
}

static bool waiter_is_colleague(const struct graph *graph, const struct frame *frame)
{
	const struct timeline *timeline = graph_timeline(graph);

	return frame->waiter != NO_INDEX &&
	       timeline_thread(timeline, frame->waiter)->process ==
		       timeline_thread(timeline, frame->actor)->process;
}

bool frame_step(struct graph *graph, struct frame *frame, u64 now, u32 options,
		struct segment *segment, struct move *move)
{
	struct sleep_context context;
	struct interval interval;
	enum stage stage;
	u64 floor, since;

	if (unlikely(frame->written) && now > frame->written) {
		*segment = segment_of(frame, frame->standing, MAX(frame->written, frame->floor),
				      now, STATE_NETWORK);
		segment->flags |= SEGMENT_SENDING;
		segment->object = frame->reply_socket;
		return false;
	}
	for (;;) {
		floor = frame->floor;
		stage = stage_at(graph, frame, now, options, &floor);
		if (likely(now > floor))
			break;
		if (now <= frame->handed_at) {
			if (hand_back(graph, frame, now, move))
				return true;
		} else if (stage == STAGE_UNREAD) {
			return leave_by_input(graph, frame, move);
		} else if (wait_for_unrecorded(graph, frame, now, move)) {
			return true;
		}
	}

	since = frame_standing(graph, frame, now, stage >= STAGE_UNREAD, options, &move->standing);
	if (unlikely(is_lost_among_goroutines(graph, frame, stage, now))) {
		*segment = segment_of(frame, move->standing, floor, now, STATE_BLOCKED);
		segment->evidence = REASON_RUNTIME;
		segment->flags |= SEGMENT_UNFOLLOWED;
		return false;
	}
	interval = graph_interval_before(graph, frame->actor, now);
	if (unlikely(options & STEP_SKIP_QUEUES) && move->standing.flags & SEGMENT_QUEUED) {
		*segment = segment_of(frame, move->standing, MAX(since, floor), now, STATE_UNKNOWN);
		return false;
	}
	if (!state_is_sleep(interval.state)) {
		*segment = segment_of(frame, move->standing, MAX(interval.start, MAX(since, floor)),
				      now, interval.state);
		if (interval.state != STATE_UNKNOWN)
			segment->cpu = interval.cpu;
		return false;
	}
	if (stage == STAGE_UNREAD && input_ends_sleep(frame, &interval))
		return leave_by_input(graph, frame, move);
	if (stage == STAGE_UNREAD_FROM_OUTSIDE && interval.state == STATE_NETWORK &&
	    input_ends_sleep(frame, &interval)) {
		*segment = segment_of(frame, move->standing, floor, now, STATE_NETWORK);
		return false;
	}

	context = (struct sleep_context){
		.floor = floor,
		.asked_at = now,
		.acted_at = frame->acted_at,
		.serving = stage == STAGE_SERVING ? &frame->request.taken_up_by : NULL,
		.timer_set_at = stage == STAGE_SERVING ? start_of_timer(graph, frame, options) : 0,
		.timer_due = frame->request.timer_due,
		.bystander = frame->own_request && stage != STAGE_SERVING,
		.request = frame->holds_up || stage >= STAGE_UNREAD ? 0 : frame->own_request,
		.helps = stage == STAGE_NO_INPUT && waiter_is_colleague(graph, frame),
		.stated_only = options & STEP_STATED_ONLY,
	};
	/* Whoever waits for an idle worker is waiting for the disk that will give it work. */
	if (unlikely(interval.flags & INTERVAL_IDLE_UNTIL_DISK) && frame->waiter != NO_INDEX)
		interval.state = STATE_DISK;
	graph_link_of_sleep(graph, frame->actor, &interval, &context, &move->link);
	move->waited_at = now - 1;
	if (frame->own_request && move->link.flags & LINK_QUEUED)
		move->standing.flags |= SEGMENT_QUEUED;
	if (frame->holds_up && frame->entered_by == LINK_FUTEX && move->link.since > frame->floor &&
	    graph_is_convoy(graph, &move->link))
		move->link.since = frame->floor;
	return true;
}

/* What the link has counted goes to the segment at its end, and to no other. */
static void take_evidence(const struct link *link, u64 now, struct segment *segment)
{
	segment->evidence = link->evidence ?: segment->evidence;
	segment->occurrences = now >= link->arrived ? link->occurrences : 0;
}

bool frame_transit(struct graph *graph, const struct frame *frame, const struct move *move, u64 now,
		   struct segment *segment)
{
	const struct link *link = &move->link;

	if (link->source == NO_INDEX || !link_in_transit(graph, link, now))
		return false;
	*segment =
		segment_of(frame, move->standing, MAX(link->sent, link->since), now, STATE_NETWORK);
	segment->flags |= SEGMENT_IN_TRANSIT | segment_flags(link);
	segment->counterpart = link->source;
	segment->object = link->object;
	take_evidence(link, now, segment);
	return true;
}

static struct segment segment_of_wait(const struct frame *frame, const struct move *move, u64 now)
{
	const struct link *link = &move->link;
	bool has_source = link->source != NO_INDEX;
	struct segment segment = segment_of(frame, move->standing, link->since, now,
					    has_source ? STATE_BLOCKED : link->state);

	segment.counterpart = link->source;
	take_evidence(link, now, &segment);
	if (!has_source) {
		segment.object = link->object;
		segment.flags |= segment_flags(link);
		segment.flags |= link->flags & LINK_DEFERRED ? SEGMENT_DEFERRED : 0;
	}
	/* An idle thread was not what its waiter was waiting for, so the wait is the waiter's own. */
	if (link->flags & LINK_IDLE && frame->waiter != NO_INDEX &&
	    (frame->entered_by == LINK_FUTEX || frame->entered_by == LINK_READY)) {
		segment.thread = frame->waiter;
		segment.asleep_at = frame->waiter_at;
		segment.waiter = segment.waiter_object = NO_INDEX;
		segment.flags &= ~SEGMENT_DEFERRED;
		segment.for_request = 0;
	}
	return segment;
}

bool frame_follow(struct graph *graph, const struct frame *frame, const struct move *move, u64 now,
		  u32 options, struct frame *next, struct segment *segment)
{
	const struct link *link = &move->link;
	bool is_own_data = link->kind == LINK_HAND_OVER && link->source == frame->actor;

	if ((!is_own_data && !can_go_to(graph, frame, link->source, options)) ||
	    (unlikely(options & STEP_SKIP_QUEUES) && move->standing.flags & SEGMENT_QUEUED)) {
		*segment = segment_of_wait(frame, move, now);
		return false;
	}
	*next = *frame;
	next->floor = link->since;
	next->actor = link->source;
	next->standing.flags = segment_flags(link) | (move->standing.flags & SEGMENT_QUEUED);
	next->standing.for_request = move->standing.for_request;
	next->entered_by = link->kind;
	next->evidence = link->evidence ?: frame->evidence;
	/* A new thread did not wait for its parent, and the kernel's threads wait for others' sake. */
	if (link->kind != LINK_FORK && link->kind != LINK_HAND_OVER &&
	    !graph_is_kernel(graph, frame->actor) && !frame->keeps_waiter) {
		next->keeps_waiter = link->flags & LINK_MUTEX;
		next->waiter = frame->actor;
		next->waiter_at = move->waited_at;
		next->waiter_object = link->object;
	}
	next->written = 0;
	frame_enter(graph, next, link,
		    MAX(now, link->kind == LINK_HAND_OVER ? link->resumed : link->sent));
	return true;
}
