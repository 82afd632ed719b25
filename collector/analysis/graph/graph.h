/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The dependency graph: who waited for whom. An actor is what waits, and a link
 * says that one actor went on because of what another did:
 *
 *	source  ======== write ==================
 *	                   | sent
 *	                    \
 *	                     v arrived
 *	target  ===|..........== other work == read ======
 *	         since                           | resumed
 *
 * Links are not stored. Each kind has a provider, which works its links out from
 * the timeline's series when it is asked, so the graph costs no memory of its own.
 * An actor is a thread or a goroutine, and is known by the index of its struct thread.
 */
#ifndef ANALYSIS_GRAPH_GRAPH_H
#define ANALYSIS_GRAPH_GRAPH_H

#include "analysis/messages/messages.h"
#include "analysis/reasons/reasons.h"

#define GRAPH_KEEP (KEEP_STATES | KEEP_SLEEPING_SYSCALLS)

/* A sleep that goes on for longer than this after some data came was not for that data. */
#define MAX_WAKEUP_DELAY_NS NSEC_PER_MSEC

enum link_kind {
	LINK_NONE, /* the trace does not say what ended the wait */
	LINK_WAKEUP, /* a thread woke it, for a reason that no other kind describes */
	LINK_FUTEX,
	LINK_READY, /* a goroutine made a parked one ready: by a channel, a mutex or the like */
	LINK_FORK,
	LINK_EXIT,
	LINK_MESSAGE, /* data on a socket, a pipe or an eventfd */
	LINK_SIGNAL,
	LINK_HAND_OVER, /* a request was passed on in memory, which no event shows */
	LINK_DEADLINE, /* the target gave up waiting for the source, and killed it */
	LINK_LOCK, /* the source had a lock on a file, for which the target polled or gave up */
	/* These have no source. */
	LINK_TIMER,
	LINK_COMPLETION, /* of a disk request */
	LINK_INTERRUPT,
	NR_LINK_KINDS
};

extern const char *const link_kind_names[NR_LINK_KINDS];

#define LINK_INFERRED 0x1 /* no event states it */
#define LINK_DEFERRED 0x2 /* the target is an event loop, and served other requests meanwhile */
#define LINK_OPENS 0x4 /* it brought the target a new request */
#define LINK_QUEUED 0x8 /* the target waited its turn for something that the source was using */
#define LINK_MUTEX 0x80 /* the source held a mutex that the target wanted */
#define LINK_IDLE 0x10 /* the target was waiting for new work, which is nobody else's wait */

struct link {
	u64 since;
	u64 sent;
	u64 arrived;
	u64 resumed;
	u32 target;
	u32 source; /* NO_INDEX if there is none; it may lie outside the recording */
	u32 object; /* what it came through, where the target's syscall does not say */
	/* If a timer ran out and one actor killed another as the wait ended; else NO_INDEX. */
	u32 killer;
	u32 victim;
	struct served_request request; /* the source's */
	u32 evidence; /* an id: the reason for the whole wait */
	u32 occurrences; /* as in struct stall */
	u8 kind; /* enum link_kind */
	u8 flags; /* LINK_* */
	u8 state; /* enum state: what the wait is called if there is no source to follow */
};

struct graph;

/* Before the timeline, which keeps at least GRAPH_KEEP, is loaded. It must outlive the graph. */
struct graph *graph_create(struct timeline *timeline);
void graph_destroy(struct graph *graph);

struct timeline *graph_timeline(const struct graph *graph);
const struct messages *graph_messages(const struct graph *graph);
struct reasons *graph_reasons(const struct graph *graph);

/* Whether the actor's own history is in the trace. Takes NO_INDEX. */
bool graph_has_history(const struct graph *graph, u32 actor);
/* The state that the actor was in just before this time; unknown where the trace has none. */
struct interval graph_interval_before(const struct graph *graph, u32 actor, u64 time);
/* Whether the actor is part of the kernel, and so waits only on others' behalf. */
bool graph_is_kernel(const struct graph *graph, u32 actor);

/* Whether the actor is a thread of Go's: its time is that of goroutines which it does not name. */
bool graph_hides_goroutines(const struct graph *graph, u32 actor, u64 time);
/* Whether such a thread ran out of goroutines in this span. */
bool graph_idles_between(struct graph *graph, u32 actor, u64 from, u64 to);
/* When the goroutine that had this number at from last ran, up to to. */
u64 graph_last_ran(struct graph *graph, u32 goroutine, u64 from, u64 to);
/* Who made a call that began on this thread at this time. */
u32 graph_actor_of_call(const struct graph *graph, const struct thread *thread, u64 start);
/* Whose path a thread's is, up to this time: for a Go program's first, its main goroutine's. */
u32 graph_actor_of_thread(const struct graph *graph, const struct thread *thread, u64 time);

/* Backwards */

/* What the one who asks about a sleep knows of what came after it. */
struct sleep_context {
	u64 floor; /* nothing before this matters */
	u64 asked_at; /* if not 0, the link need hold only just before this time */
	u64 acted_at; /* when the actor did what it is being followed for */
	const struct read_ref *serving; /* the request that it had taken up before, or NULL */
	u64 timer_set_at; /* from graph_start_of_timer() */
	u32 request; /* to its own process, if it is followed as working for one; else 0 */
	bool timer_due;
	bool bystander; /* a request waits for the actor, but its idle waits are none of that one's */
	bool helps; /* another thread of its process waits for it, with that request in hand */
	bool stated_only; /* only wake-ups that an event states */
	bool between_threads; /* what woke a thread is wanted even if its goroutines are unknown */
};

/*
 * The link that ended the wait of which this sleep is the last part. Its since is
 * not before the floor; its sent can lie after the sleep's end.
 */
void graph_link_of_sleep(struct graph *graph, u32 actor, const struct interval *interval,
			 const struct sleep_context *context, struct link *link);
/*
 * The link by which a request reached the actor that took it up; false if there is none.
 * Its since is when the data was first expected, or 0.
 */
bool graph_link_of_request(struct graph *graph, struct read_ref request, struct link *link);
/* For such a link with no source: its wake-up may name a sender that was not recorded. */
void graph_name_outsider(struct graph *graph, struct read_ref request, struct link *link);
/* The request for which the actor was writing at this time. */
struct served_request graph_request_at(struct graph *graph, u32 actor, u64 time);
/* The request that it went on with at this time, by a write or a read of this object. */
struct served_request graph_request_before(struct graph *graph, u32 actor, u32 object, u64 time);
/* When the read returned, and whether it opened a request; 0 if there is none. */
u64 graph_time_of_read(struct graph *graph, struct read_ref read, bool *opens);

/* Whether this sleep of the link's target is the one that the link ended. */
bool link_ends_sleep(const struct link *link, const struct interval *sleep);
/* Whether the link was between its source and its target just before this time. */
bool link_in_transit(const struct graph *graph, const struct link *link, u64 time);

/* The end of the whole wait that the actor is in at this time; the time itself if none. */
u64 graph_end_of_wait(struct graph *graph, u32 actor, u64 time);
/* Likewise its start. */
u64 graph_start_of_wait(struct graph *graph, u32 actor, u64 time);

/* Queueing */

/* Whose turn it was just before this time. */
struct turn graph_turn_before(struct graph *graph, u32 actor, u64 time);
/* When the turn that held just before this time ended. */
u64 graph_end_of_turn(struct graph *graph, u32 actor, u64 time);
/* The request, other than this one, whose reply the read led to; 0 if there is none. */
u32 graph_other_beneficiary(struct graph *graph, struct read_ref read, u32 request);
/* Likewise, if the read was of the answer to a question that was asked for that request. */
u32 graph_other_asker(struct graph *graph, struct read_ref read, u32 request);
/*
 * An event loop read for a request, and went on with it when a timer was due. Returns the
 * time before which the request may have been waiting for something else; 0 if there is none.
 */
u64 graph_start_of_timer(struct graph *graph, u32 actor, u32 request, u64 read_at, u64 acted_at);
/*
 * Whether a sleep of an actor that a request waits for was that actor's own first wait for
 * the same lock. The earlier part of the request's wait is then the link's source's too.
 */
bool graph_is_convoy(struct graph *graph, const struct link *link);

/* Forwards */

/*
 * Visits every link between threads whose target resumed in this span, in the order in which they
 * did: an order in which a replay meets each cause before its effect. A wait that
 * was cut short and taken up again is one link. A source that never delivered, as
 * at a deadline, is given as having sent at the time that the target resumed.
 */
void graph_each_link(struct graph *graph, u64 from, u64 to,
		     void (*visit)(void *context, const struct link *link), void *context);

/* For naming waits */

/* The syscall that a thread was in; SYSCALL_UNCLASSIFIED, and no span, if none. */
enum syscall_kind graph_syscall_at(struct graph *graph, const struct thread *thread, u64 time,
				   struct syscall_span *span);
/* Whether the thread that ended the sleep did so on its way out. */
bool graph_ended_by_exit(struct graph *graph, const struct interval *sleep);
/* The read that a sleep was for: the next, unless the thread slept again first. */
bool graph_read_after(struct graph *graph, const struct thread *thread,
		      const struct interval *sleep, struct read_record *read);

#endif
