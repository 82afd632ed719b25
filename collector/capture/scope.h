/* SPDX-License-Identifier: GPL-2.0-only */
/* Which processes a recording is about, as they come and go. */
#ifndef CAPTURE_SCOPE_H
#define CAPTURE_SCOPE_H

#include "base/options.h"
#include "trace/event.h"

struct recording;
struct launches;

struct scope_options {
	GArray *pids;
	GPtrArray *names;
	GPtrArray *cgroups;
	GPtrArray *units;
	const char *launch_glob;
	bool keep_failed;
	bool whole_machine;
};

struct scope {
	struct scope_options options;
	struct event_types types; /* that scope_event() has to see */
	GPtrArray *cgroup_paths;
	GHashTable *pid_of; /* by tid, for the threads of chosen processes */
	GHashTable *adopted; /* pids that were chosen while running, not by descent */
	GHashTable *dying; /* tids that have exited but are still on a CPU */
	GHashTable *suspects; /* pids that were gone at the last look, with no exit seen */
	struct launches *launches;
};

extern const struct option_spec scope_specs[];

void scope_init(struct scope *scope);
void scope_release(struct scope *scope);

/* Finds the running processes that the options name. */
int scope_plan(struct recording *recording);
char *scope_describe(const struct recording *recording);
bool scope_is_only_command(const struct recording *recording);

/* Tells the kernel. */
int scope_start(struct recording *recording);
/* Writes what the chosen processes already have. */
void scope_rundown(struct recording *recording);
/* Writes the state of each of their threads again, after a gap. */
void scope_restate(struct recording *recording);
/* Takes in newcomers to the cgroups, and notices exits whose events were lost. */
void scope_refresh(struct recording *recording);
void scope_finish(struct recording *recording);

static inline bool scope_wants(const struct scope *scope, const struct event *ev)
{
	return event_types_has(&scope->types, ev->type);
}

/* False if the event is not to be recorded. */
bool scope_event(struct recording *recording, struct event *ev);

bool scope_has_ended(const struct recording *recording);
bool scope_has_dying(const struct scope *scope);

#endif
