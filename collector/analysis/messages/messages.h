/* SPDX-License-Identifier: GPL-2.0-only */
/* Who wrote what each thread read, and which of its reads led to each of its writes. */
#ifndef ANALYSIS_MESSAGES_MESSAGES_H
#define ANALYSIS_MESSAGES_MESSAGES_H

#include "analysis/messages/data_queues.h"
#include "analysis/syscalls/syscall_kinds.h"
#include "analysis/timeline.h"

/* A position in a thread's series of reads. */
struct read_ref {
	u32 thread; /* NO_INDEX if there is none */
	u32 index;
};

#define NO_READ ((struct read_ref){ .thread = NO_INDEX })

static inline bool read_refs_equal(struct read_ref a, struct read_ref b)
{
	return a.thread == b.thread && a.index == b.index;
}

/*
 * The thread came to this data from another request, or from being idle. What it
 * did before the data arrived has no bearing on what it did with it.
 */
#define READ_TAKES_UP 0x1
#define READ_BLOCKED 0x2 /* it slept in the read itself */
#define READ_OF_REPLY 0x4 /* on a connection whose client it is */
#define READ_OPENS 0x8 /* the first of a request */
#define READ_GAVE_UP 0x10 /* it is a close, and stands for the reply that never came */

/* A read that took up a request, or that the thread had slept for. Others are not kept. */
struct read_record {
	u64 time; /* of its return */
	/* Since when the data had been expected: the request's start, or the last use of the socket. */
	u64 awaited_since;
	struct message message; /* on a socket, arrived is set even if the sender is unknown */
	u32 object;
	u16 flags; /* READ_* */
	u16 descriptor; /* its bit in a set of descriptors */
};

/* Whether a reply was written by a goroutine that does so for all streams of a connection. */
enum relay {
	RELAY_NONE,
	RELAY_OF_HANDLER, /* what it wrote was made by the one that took the request up */
	RELAY_OF_UNKNOWN,
};

/* The request that an actor is working for. */
struct served_request {
	struct read_ref taken_up_by; /* NO_READ if there is none */
	/* A later read, of other data, after which an event loop went on with the request. */
	struct read_ref handed_by;
	u32 id; /* 0 unless it is a struct request */
	bool timer_due; /* when the actor acted on it, its event loop had a timer due */
	bool is_reply; /* it was answering it, and not asking another on its behalf */
	u16 relay; /* enum relay */
};

#define NO_REQUEST ((struct served_request){ NO_READ, NO_READ })

/* A write that has a cause. One that answers several requests has a record for each. */
struct write_record {
	u64 start;
	u64 end;
	struct served_request request;
	u32 object;
	u32 is_taken_over; /* the last to write on that connection was another thread */
};

#define REQUEST_CUT_START 0x1 /* it arrived before the recording began */
#define REQUEST_UNANSWERED 0x2 /* when the recording ended, or its connection did */
#define REQUEST_NESTED 0x4 /* its client is a recorded server too */
#define REQUEST_FRAMED 0x10 /* message events told where it begins */
#define REQUEST_QUEUED_KNOWN 0x8 /* otherwise it takes a walk of its path to tell */

/* From the arrival of its first byte, or of its connection, to the last byte of its reply. */
struct request {
	u64 end;
	u64 start;
	u64 written; /* when its thread was done with it; the rest of the reply was in the kernel */
	u64 queued_ns;
	struct served_request
		served; /* at that time; its id counts from 1, in the order of reading */
	u32 thread;
	u32 socket;
	u32 client; /* the thread that sent it, or NO_INDEX */
	u32 label; /* for messages_text(), like the next; 0 if there is none */
	u32 traceparent;
	u16 port; /* of a datagram's sender */
	u16 flags; /* REQUEST_* */
};

static inline u64 request_ns(const struct request *request)
{
	return request->end - request->start;
}

static inline bool request_is_whole(const struct request *request)
{
	return !(request->flags & (REQUEST_CUT_START | REQUEST_UNANSWERED));
}

/* In a turn: some request that was read before the trace began, and so has no id. */
#define EARLIER_REQUEST UINT32_MAX

/* From its start until the next one's, a thread worked for this request; 0 if none is known. */
struct turn {
	u64 start;
	u64 busy_since; /* the start of the unbroken row of requests' turns that it is in */
	u32 request;
	u32 reserved;
};

/* A client's wait for an answer, from its write to its first read. */
struct round_trip {
	u64 answered;
	u64 asked;
	u32 object;
	u32 server; /* the thread that answered, or NO_INDEX */
};

/* A request whose reply had not come when a signal, or the trace's end, cut the wait for it. */
struct unanswered {
	u64 time;
	/*
	 * The read by which the last thread down the line took it up, if that was still at
	 * it. For a pipe only the thread is known: the one that is expected to write.
	 */
	struct read_ref handler;
	u32 object; /* the connection that it was sent on */
	u32 reserved;
};

struct messages;

/* Before the timeline is loaded. */
struct messages *messages_create(struct timeline *timeline, struct syscall_kinds *kinds);
void messages_destroy(struct messages *messages);

/* struct request, in no set order. Complete once the timeline is loaded. */
struct series *messages_requests(const struct messages *messages);
/* Whether it only set up a connection, as for TLS, whose real requests were told apart later. */
bool messages_was_handshake(const struct messages *messages, const struct request *request);
/* The thread that answered it: for a goroutine, the one that it was on. */
const struct thread *request_carrier(const struct timeline *timeline,
				     const struct request *request);
const char *messages_text(const struct messages *messages, u32 id);
/* Whether the object is a server's end of a connection. Takes NO_INDEX. */
bool messages_is_service(const struct messages *messages, u32 object);
/* Likewise a client's end. */
bool messages_is_client(const struct messages *messages, u32 object);
/* For a listener that is told of a read from a socket: when its first byte arrived. */
u64 messages_latest_arrival(const struct messages *messages, const struct thread *thread);
/* For wake-ups that the kernel does not see. The sleeper had been asleep since that time. */
void messages_note_wakeup(struct messages *messages, const struct thread *waker,
			  const struct thread *sleeper, u64 asleep_since, u64 time);

/* By thread index; NULL if there are none. */
struct series *messages_reads(const struct messages *messages, u32 thread);
struct series *messages_writes(const struct messages *messages, u32 thread);
struct series *messages_turns(const struct messages *messages, u32 thread);
struct series *messages_round_trips(const struct messages *messages, u32 thread);
/* In traces whose syscalls name no objects: a read_record for each packet that woke the thread. */
struct series *messages_packet_wakeups(const struct messages *messages, u32 thread);

/* What a wait that was cut in this span was left waiting for; false if unknown. */
bool messages_unanswered(const struct messages *messages, u32 thread, u64 from, u64 to,
			 struct unanswered *request);
/*
 * Whether the thread, after a wait that was cut short at from and before to, sent
 * something on this socket or connected it. NO_INDEX stands for any socket.
 */
bool messages_sent_between(const struct messages *messages, u32 thread, u32 object, u64 from,
			   u64 to);

#endif
