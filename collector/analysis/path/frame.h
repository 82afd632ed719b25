/* SPDX-License-Identifier: GPL-2.0-only */
/* One step back through one actor's time. The walks differ only in how they order such steps. */
#ifndef ANALYSIS_PATH_FRAME_H
#define ANALYSIS_PATH_FRAME_H

#include "analysis/path/path_private.h"

#define MAX_SERVERS 4

/* A server on the way to an actor, and the request by which the walk entered it. */
struct server_request {
	u32 process;
	u32 id;
	struct read_ref taken_up_by;
	bool is_subject; /* the path is that request's own */
};

/* What a frame's segments have in common, unless a turn says otherwise. */
struct standing {
	u32 flags; /* SEGMENT_* */
	u32 for_request;
};

/* An actor whose time a walk is explaining. */
struct frame {
	u64 floor; /* down to here */
	u64 acted_at; /* when it did what it is being followed for, or last began to wait */
	u32 actor;
	u32 entered_by; /* enum link_kind */
	struct standing standing;
	u32 waiter; /* these three are for its segments too */
	u32 waiter_object;
	u64 waiter_at;
	u32 evidence; /* likewise: the reason for a wait that it is followed for */

	struct served_request request; /* maybe another actor's, and then only handed on */
	u64 handed_at; /* when that other actor, or the request's handed_by, read; else 0 */
	u64 timer_fired_at; /* when it went on with a timer due; 0 once the next is worked out */
	u64 timer_set_at;
	u64 written; /* after this, the reply was in the kernel's hands; 0 unless it is the first */
	u32 reply_socket; /* then: an object's index, or NO_INDEX */
	bool has_input;
	bool keeps_waiter; /* it waits for a mutex, which says more than its holder's own wait */
	bool is_handed_input; /* the input is the request's own, whatever else it led to */
	bool holds_up; /* it works for another request, and has something that ours waits for */
	u8 nr_servers;
	u32 own_request; /* the id, if the actor is in the innermost server; else 0 */
	struct link input; /* by which its own request came */
	struct server_request servers[MAX_SERVERS]; /* the innermost first */
};

/* A link that a step has come to. Its since is the floor for its source. */
struct move {
	struct link link;
	u64 waited_at; /* a time at which its target was waiting for it */
	struct standing standing;
};

#define STEP_STATED_ONLY 0x1
#define STEP_STAY 0x2 /* go to no other actor */
#define STEP_MERGE_TURNS 0x4
#define STEP_SKIP_QUEUES 0x8

u32 options_of_query(const struct path_query *query);

/* The first frame of a query's path; returns the time at which to start, maybe past its end. */
u64 frame_of_query(struct graph *graph, const struct path_query *query, struct frame *frame);

/* Explains the time just before now: by a move if it returns true, and else by the segment. */
bool frame_step(struct graph *graph, struct frame *frame, u64 now, u32 options,
		struct segment *segment, struct move *move);

/* False unless the time just before now was spent on the way from the move's source. */
bool frame_transit(struct graph *graph, const struct frame *frame, const struct move *move, u64 now,
		   struct segment *segment);

/*
 * Makes the frame for the move's source. If the walk cannot go there it returns
 * false, and the segment stands for the rest of the wait.
 */
bool frame_follow(struct graph *graph, const struct frame *frame, const struct move *move, u64 now,
		  u32 options, struct frame *next, struct segment *segment);

/* frame_requests.c */

/* Gives the frame the request that it goes on with at this time, and finds that one's input. */
void frame_take_request(struct graph *graph, struct frame *frame, struct served_request request,
			u64 now);
/* Likewise for a link's source. The frame is a copy of its target's, with the new actor. */
void frame_enter(struct graph *graph, struct frame *frame, const struct link *link, u64 now);
/*
 * Whether the time just before now is another request's, and returns since when the same
 * holds. unread: the frame's own request has arrived and is not yet read.
 */
u64 frame_standing(struct graph *graph, const struct frame *frame, u64 now, bool unread,
		   u32 options, struct standing *standing);
/* The same for all that lies behind its input. */
struct standing frame_standing_of_input(struct graph *graph, const struct frame *frame);

/* walk.c: a path from this frame and time, of which only the part before end is visited. */
void walk_from(struct paths *paths, const struct frame *frame, u64 now, u64 end, u32 options,
	       struct walk_totals *totals, segment_fn visit, void *context);

#endif
