// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which request is a frame followed for, and which of its time is not that one's?
 *
 *	client  write ................................................ read
 *	app           read(7) ... | read(db) write(3) write(db) ... read(db) write(7)
 *	db      == for 3 ==== write                    read == for 7 == write
 *	                 queued                  |             its own
 *
 * The walk enters a server by a reply, here 7's, and remembers that until it leaves by the
 * request. Each time that it comes back to the server from further down, it checks whom the
 * data that it finds there was for: the first answer was 3's, so all before it is queueing.
 */
#include "analysis/path/frame.h"

#include "analysis/reasons/gc_pauses.h"

static u32 process_of(const struct graph *graph, u32 actor)
{
	return timeline_thread(graph_timeline(graph), actor)->process->index;
}

static void enter_server(struct frame *frame, u32 process, const struct served_request *request)
{
	frame->nr_servers = MIN(frame->nr_servers + 1, MAX_SERVERS);
	memmove(&frame->servers[1], &frame->servers[0],
		(frame->nr_servers - 1) * sizeof(*frame->servers));
	frame->servers[0] = (struct server_request){ process, request->id, request->taken_up_by };
}

static void leave_server(struct frame *frame)
{
	frame->nr_servers--;
	memmove(&frame->servers[0], &frame->servers[1],
		frame->nr_servers * sizeof(*frame->servers));
}

/* An event loop's question was only guessed to be for the request that it had read last. */
static bool is_bystanders(struct graph *graph, const struct frame *frame,
			  const struct served_request *request)
{
	const struct server_request *server = &frame->servers[0];
	bool opens;

	if (request->taken_up_by.thread == NO_INDEX)
		return true;
	if (request->id == server->id || read_refs_equal(request->taken_up_by, server->taken_up_by))
		return false;
	graph_time_of_read(graph, request->taken_up_by, &opens);
	return opens || (request->timer_due &&
			 graph_other_beneficiary(graph, request->taken_up_by, server->id));
}

/* While the worker was busy with others, a reader that was quicker would have gained nothing. */
static void skip_readers_delay(struct graph *graph, struct frame *frame, struct read_ref read)
{
	struct turn turn = graph_turn_before(graph, frame->actor, frame->handed_at);
	struct link input;

	if (turn.request && turn.request != frame->own_request &&
	    graph_link_of_request(graph, read, &input) && input.arrived)
		frame->handed_at = MIN(frame->handed_at, MAX(input.arrived, turn.busy_since));
}

static void find_input(struct graph *graph, struct frame *frame, u64 now)
{
	const struct served_request *request = &frame->request;
	struct read_ref source = request->handed_by;
	bool opens;

	frame->has_input = request->taken_up_by.thread == frame->actor &&
			   graph_link_of_request(graph, request->taken_up_by, &frame->input) &&
			   frame->input.resumed <= now;
	frame->acted_at = now;
	frame->timer_fired_at = request->timer_due && request->id ? now : 0;
	frame->timer_set_at = 0;
	if (source.thread != frame->actor)
		source = request->taken_up_by.thread == frame->actor || frame->holds_up ||
					 !frame->own_request ?
				 NO_READ :
				 request->taken_up_by;
	frame->handed_at = source.thread == NO_INDEX ? 0 :
						       graph_time_of_read(graph, source, &opens);
	if (frame->handed_at > now)
		frame->handed_at = 0;
	if (frame->handed_at && request->relay == RELAY_OF_HANDLER)
		frame->handed_at = graph_last_ran(graph, source.thread, frame->handed_at, now);
	else if (frame->handed_at && source.thread != frame->actor)
		skip_readers_delay(graph, frame, source);
}

void frame_take_request(struct graph *graph, struct frame *frame, struct served_request request,
			u64 now)
{
	if (frame->own_request && !frame->holds_up && is_bystanders(graph, frame, &request)) {
		request.taken_up_by = frame->servers[0].taken_up_by;
		request.handed_by = NO_READ;
		request.id = frame->own_request;
	}
	frame->request = request;
	frame->is_handed_input = false;
	find_input(graph, frame, now);
}

/* Within an event loop: from here on the frame follows the data that it went on after. */
static void enter_hand_over(struct graph *graph, struct frame *frame, const struct link *link,
			    u64 now)
{
	frame->request = NO_REQUEST;
	frame->request.taken_up_by = link->request.handed_by;
	frame->is_handed_input = true;
	find_input(graph, frame, now);
}

/*
 * The JVM's collector and its helpers take no turns for requests. Any thread that stops for the
 * pause may wake them, and it is held up as much as ours.
 */
static bool collects_for_all(const struct graph *graph, const struct frame *frame, u64 now)
{
	const struct thread *actor = timeline_thread(graph_timeline(graph), frame->actor);
	struct gc_pause pause;

	return gc_pause_before(reasons_gc_pauses(graph_reasons(graph)), actor->process, now,
			       &pause) &&
	       evidence_by_id(graph_reasons(graph), pause.evidence)->variant == WL_RUNTIME_JVM &&
	       (frame->actor == pause.collector || frame->evidence == pause.evidence);
}

static void note_holder(struct graph *graph, struct frame *frame, const struct link *link, u64 now)
{
	u32 other = graph_turn_before(graph, frame->actor, now).request;

	frame->holds_up = other && other != frame->own_request &&
			  !collects_for_all(graph, frame, now);
	if (frame->holds_up)
		frame->standing.for_request = other;
	/* A channel that limits how many are served at a time is a queue. */
	if (frame->holds_up && frame->own_request && link->kind == LINK_READY &&
	    !frame->keeps_waiter)
		frame->standing.flags |= SEGMENT_QUEUED;
}

void frame_enter(struct graph *graph, struct frame *frame, const struct link *link, u64 now)
{
	struct served_request request = link->request;
	u32 process;

	if (link->kind == LINK_HAND_OVER && link->source == link->target) {
		enter_hand_over(graph, frame, link, now);
		return;
	}
	if (link->flags & LINK_OPENS && frame->own_request && !frame->holds_up)
		leave_server(frame);
	if (frame->nr_servers || request.is_reply) {
		process = process_of(graph, frame->actor);
		if (link->kind != LINK_HAND_OVER && request.is_reply && request.id)
			enter_server(frame, process, &request);
		frame->own_request = frame->nr_servers && frame->servers[0].process == process ?
					     frame->servers[0].id :
					     0;
	} else {
		frame->own_request = 0;
	}
	frame->holds_up = false;
	if (frame->nr_servers && !request.is_reply && link->kind != LINK_HAND_OVER &&
	    (link->kind != LINK_MESSAGE || !frame->own_request))
		note_holder(graph, frame, link, now);
	/*
	 * An event loop's request may be passed to a worker that has none of its own. The
	 * frames carry it along, so that it still applies when the walk returns to the loop.
	 */
	if (request.taken_up_by.thread == NO_INDEX && !frame->own_request &&
	    frame->request.taken_up_by.thread != link->target)
		request = frame->request;
	frame_take_request(graph, frame, request, now);
}

u64 frame_standing(struct graph *graph, const struct frame *frame, u64 now, bool unread,
		   u32 options, struct standing *standing)
{
	struct turn turn;

	*standing = frame->standing;
	if (!frame->own_request || frame->holds_up)
		return 0;
	if (unread && frame->input.flags & LINK_OPENS && !frame->is_handed_input)
		standing->flags |= SEGMENT_QUEUED;
	if ((options & STEP_MERGE_TURNS && standing->flags & SEGMENT_QUEUED) ||
	    graph_hides_goroutines(graph, frame->actor, now))
		return 0;
	turn = graph_turn_before(graph, frame->actor, now);
	if (!turn.request || turn.request == frame->own_request ||
	    collects_for_all(graph, frame, now))
		return turn.start;
	standing->flags |= SEGMENT_QUEUED;
	if (!(options & STEP_MERGE_TURNS)) {
		standing->for_request = turn.request;
		return turn.start;
	}
	if (!frame->has_input || unread || frame->input.resumed < turn.busy_since)
		return turn.busy_since;
	return MIN(graph_end_of_turn(graph, frame->actor, frame->input.resumed), turn.start);
}

struct standing frame_standing_of_input(struct graph *graph, const struct frame *frame)
{
	struct standing standing = frame->standing;
	u32 other = 0;

	if (!frame->own_request || frame->holds_up)
		return standing;
	if (frame->is_handed_input)
		other = graph_other_asker(graph, frame->request.taken_up_by, frame->own_request);
	else if (!read_refs_equal(frame->request.taken_up_by, frame->servers[0].taken_up_by))
		other = graph_other_beneficiary(graph, frame->request.taken_up_by,
						frame->own_request);
	if (other) {
		standing.flags |= SEGMENT_QUEUED;
		standing.for_request = other;
	}
	return standing;
}
