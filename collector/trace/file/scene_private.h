/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the scene's two halves: threads, and definitions. */
#ifndef TRACE_FILE_SCENE_PRIVATE_H
#define TRACE_FILE_SCENE_PRIVATE_H

#include "trace/file/facts.h"
#include "trace/file/scene.h"

struct scene_thread;

struct scene {
	void (*restate)(void *context, const struct event *ev);
	void *context;
	u64 time;
	u64 checkpoints;
	u64 known_since; /* the end of the latest loss */

	struct facts general; /* restated by each checkpoint */
	struct facts objects;
	struct facts code; /* symbols and stacks */
	struct fact_key stated[NR_SLOTS]; /* since the checkpoint; spares most look-ups */
	u16 referring_fields[WL_MAX_TYPES]; /* a bit for each */
	u8 referred_type[WL_MAX_TYPES][WL_MAX_FIELDS];
	bool closes[WL_NR_SYSCALLS];

	GHashTable *threads;
	GHashTable *processes;
	GQueue threads_by_use;
	struct scene_thread *recent[NR_SLOTS];
};

static inline struct fact_key *scene_stated_slot(struct scene *scene, struct fact_key key)
{
	return &scene->stated[slot_of(key.id + key.type)];
}

/* True if the definition is known to need no restating. */
static inline bool scene_has_stated(struct scene *scene, struct fact_key key)
{
	const struct fact_key *stated = scene_stated_slot(scene, key);

	return !key.id ||
	       (stated->id == key.id && stated->type == key.type && stated->host == key.host);
}

/* Restates an event, after the definitions that it refers to. */
void scene_restate(struct scene *scene, const struct event *ev);

void scene_threads_init(struct scene *scene);
void scene_threads_release(struct scene *scene);
/* Follows events of the frequent types from head on, and returns how many: 0 for a rare one. */
u32 scene_threads_follow_rows(struct scene *scene, const struct batch *batch,
			      const struct batch_head *head);
/* For those. */
void scene_threads_follow(struct scene *scene, const struct event *ev);
void scene_threads_checkpoint(struct scene *scene);

#endif
