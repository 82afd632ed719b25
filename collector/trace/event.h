/* SPDX-License-Identifier: GPL-2.0-only */
/* One event, the same from every back end and importer. */
#ifndef TRACE_EVENT_H
#define TRACE_EVENT_H

#include <wakeline/record.h>

#include "base/base.h"

#define CPU_UNKNOWN UINT16_MAX
#define MAX_CPUS 8192
#define MAX_EVENT_DATA (1U << 20)

/*
 * Describes how things stand, rather than happens: restated by a checkpoint or a rundown, or
 * kept although its group is off. Analyses follow it; nothing counts or lists it.
 */
#define EVENT_CONTEXT 0x1
/*
 * It names a thread that the tracer did not record. In a wake-up by a packet, an importer worked
 * the sender out. In a span that a checkpoint restates, another thread stands in for a dead one.
 */
#define EVENT_INFERRED 0x2

/* The flags of thread_state. */
#define THREAD_PREEMPTED 0x1 /* it is runnable because it lost its CPU, not because it woke */
#define THREAD_WOKEN_EARLY 0x2 /* a wake-up came before its switch-out */
#define THREAD_IN_DOUBT 0x4 /* events were lost since it was seen in this state */
#define THREAD_UNKNOWN 0x8 /* it exists, and the state means nothing */
#define THREAD_SCHEDULED 0x10 /* the switches of its host are being recorded */

struct thread;

struct event {
	u64 time;
	u32 tid;
	u16 cpu;
	u8 type; /* enum wl_event_type */
	u8 flags;
	u32 size; /* of data */
	u16 host; /* 0 unless several machines' traces are merged */
	const void *data; /* not NUL-terminated, nor aligned; valid until the next event */

	/* Set by trace_next(). peer is the next, target or child thread, else NULL. */
	struct thread *thread;
	struct thread *peer;

	union {
		__u64 field[WL_MAX_FIELDS];
#define WL_EVENT(id, NAME, name, group, data, fields) struct wl_##name name;
#include <wakeline/events/all.def>
#undef WL_EVENT
	};
};

/* A set of event types. */
struct event_types {
	u64 bits[WL_MAX_TYPES / 64];
};

static inline void event_types_add(struct event_types *set, u8 type)
{
	set->bits[type / 64] |= UINT64_C(1) << (type % 64);
}

static inline bool event_types_has(const struct event_types *set, u8 type)
{
	return set->bits[type / 64] >> (type % 64) & 1;
}

/* Adds every type of these groups, given as WL_GROUP_BIT()s. */
void event_types_add_groups(struct event_types *set, u32 groups);

/* A definition that is about no thread. Its fields are zero. */
struct event event_definition(enum wl_event_type type, u64 time, const void *data, size_t size);

/* A copy that owns its data; free it with g_free(). */
struct event *event_copy(const struct event *ev);

/* The index-th string of TEXT or STRINGS data, or "". The caller frees it. */
char *event_string(const struct event *ev, unsigned int index);

/* All the strings, with spaces between them. The caller frees it. */
char *event_strings_joined(const struct event *ev);

/* The index-th word of WORDS data, which has size / 8 of them. */
static inline u64 event_word(const struct event *ev, size_t index)
{
	u64 word;

	memcpy(&word, (const u8 *)ev->data + 8 * index, sizeof(word));
	return word;
}

#endif
