/* SPDX-License-Identifier: GPL-2.0-only */
/* Which processes a recording is about, as they come and go. It keeps capture->processes. */
#ifndef CAPTURE_SCOPE_SCOPE_H
#define CAPTURE_SCOPE_SCOPE_H

#include "base/options.h"
#include "capture/pipeline.h"

struct launches;
struct scope;

struct scope *scope_create(struct capture *capture);
void scope_destroy(struct scope *scope);
struct option_group scope_options(struct scope *scope);

/* Finds the running processes that the options name. */
int scope_plan(struct scope *scope);
char *scope_describe(const struct scope *scope);
bool scope_is_only_command(const struct scope *scope);
/* With --keep failed, the list of launches; else NULL. */
const struct launches *scope_launches_to_sift(const struct scope *scope);

/* The scope follows the events through this, and drops those that are not to be recorded. */
struct event_filter scope_filter(struct scope *scope);

/* Tells the kernel. The groups are to be switched on straight afterwards. */
int scope_start(struct scope *scope);
/* Writes what the chosen processes already have. */
void scope_rundown(struct scope *scope);
/* Writes the state of each of their threads again, after a gap. */
void scope_restate(struct scope *scope);
/* Takes in newcomers to the cgroups, and notices exits whose events were lost. */
void scope_refresh(struct scope *scope);
void scope_finish(struct scope *scope);

bool scope_has_ended(const struct scope *scope);
/* Whether a thread has exited but has not yet left its CPU. */
bool scope_has_dying(const struct scope *scope);

#endif
