/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows processes and their descendants with ptrace, for the two things that
 * uprobes cannot do: survive a breakpoint in copied code, and make a new child
 * wait for its probes. ptrace is not free, so most recordings never start this.
 */
#ifndef CAPTURE_UPROBES_PTRACER_H
#define CAPTURE_UPROBES_PTRACER_H

#include "capture/uprobes/copied_code.h"

struct ptracer;

/* These run in the ptracer's own thread. */
struct ptracer_client {
	/* The child waits until ptracer_release(), unless the collector has been too slow. */
	void (*forked)(void *context, u32 pid);
	/* The process ran a copy of this site, which records nothing. */
	void (*repaired)(void *context, u32 pid, u32 site);
	void *context;
};

int ptracer_create(const struct ptracer_client *client, struct ptracer **result);
/* Once the breakpoints are out: repairs the copies that are left, and lets the processes go. */
void ptracer_destroy(struct ptracer *ptracer);

int ptracer_add_sites(struct ptracer *ptracer, const struct code_context *contexts, u32 count);
/* One caller at a time. A process that is held inside an exec is followed as that ends. */
int ptracer_follow(struct ptracer *ptracer, u32 pid);
/* From now on, forked() is called. */
void ptracer_hold_children(struct ptracer *ptracer);
void ptracer_release(struct ptracer *ptracer, u32 pid);
/* Whether a child has not waited, as far as the helper has told. */
bool ptracer_missed_a_child(const struct ptracer *ptracer);
/* Waits briefly until the helper has told all. */
void ptracer_catch_up(struct ptracer *ptracer);

#endif
