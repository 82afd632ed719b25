/* SPDX-License-Identifier: GPL-2.0-only */
/* The definitions that are not about a thread, kept so that they can be restated. */
#ifndef TRACE_CHECKPOINT_DEFINITIONS_H
#define TRACE_CHECKPOINT_DEFINITIONS_H

#include "trace/checkpoint/event_cache.h"
#include "trace/file/format.h"

typedef void (*restate_fn)(void *context, const struct event *ev);

struct definitions {
	restate_fn restate;
	void *context;
	u64 time; /* of whatever is restated */
	u64 checkpoints; /* so far */

	struct event_cache general; /* restated by each checkpoint */
	struct event_cache objects;
	struct event_cache code; /* symbols and stacks */
	struct cache_key stated[NR_SLOTS]; /* since the checkpoint; spares most look-ups */
	u16 referring_fields[WL_MAX_TYPES]; /* a bit for each */
	u8 referred_type[WL_MAX_TYPES][WL_MAX_FIELDS];
};

/* All else must be zero. */
void definitions_init(struct definitions *defs, restate_fn restate, void *context);
void definitions_release(struct definitions *defs);

/* Keeps a meta event or a CPU's frequency, unless it is about a thread: then returns false. */
bool definitions_keep(struct definitions *defs, const struct event *ev);
/* Starts a checkpoint, with the definitions that each one has. */
void definitions_checkpoint(struct definitions *defs);
/* Restates any event, after the definitions that it refers to. */
void definitions_restate(struct definitions *defs, const struct event *ev);

void definitions_state_anew(struct definitions *defs, struct cache_key key);

static inline struct cache_key *definitions_slot(struct definitions *defs, struct cache_key key)
{
	return &defs->stated[slot_of(key.id + key.type)];
}

/* True if the definition is known to need no restating. */
static inline bool definitions_have_stated(struct definitions *defs, struct cache_key key)
{
	const struct cache_key *stated = definitions_slot(defs, key);

	return !key.id ||
	       (stated->id == key.id && stated->type == key.type && stated->host == key.host);
}

/* Restates what an event's fields refer to, unless that was done since the checkpoint. */
static inline void definitions_state_referred(struct definitions *defs, u8 type, u16 host,
					      const u64 *values)
{
	for (u32 fields = defs->referring_fields[type]; fields; fields &= fields - 1) {
		int field = __builtin_ctz(fields);
		struct cache_key key = { values[field], host, defs->referred_type[type][field] };

		if (unlikely(!definitions_have_stated(defs, key)))
			definitions_state_anew(defs, key);
	}
}

#endif
