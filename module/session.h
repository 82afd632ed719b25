/* SPDX-License-Identifier: GPL-2.0-only */
/* One recording. Probes get it as their data; nothing is shared between recordings. */
#ifndef MODULE_SESSION_H
#define MODULE_SESSION_H

#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/wait.h>
#include <linux/xarray.h>
#include <wakeline/ioctl.h>

#include "compat.h"

#define NAMED_SLOTS 65536
#define EXITED_SLOTS 1024
#define DESCRIBED_SLOTS 8192
#define IN_FLIGHT_SLOTS 4096

/* As interrupt_context_level() numbers them. */
enum context {
	IN_TASK,
	IN_SOFTIRQ,
	IN_HARDIRQ,
	IN_NMI,
	NR_CONTEXTS
};

struct cause {
	u32 kind; /* enum wl_cause; TASK means that nothing was noted */
	u32 detail;
	u64 sent_at; /* CLOCK_MONOTONIC */
};

struct session_cpu {
	struct wl_ring *ring;
	u64 ring_limit; /* up to this head there is room, and nobody to wake */
	struct cause causes[NR_CONTEXTS];
	/*
	 * A bit for each chosen thread that waits for this CPU, set from any CPU. While there is
	 * one, every task that gets the CPU is displacing it, and is named. Two threads may share a
	 * bit, which at worst leaves a displacer unnamed.
	 */
	unsigned long waiting ____cacheline_aligned;
};

/* A task's ids, as the collector's pid namespace has them. */
struct ids {
	u32 tid;
	u32 pid;
};

/* A packet that was sent and may turn up again on this machine. */
struct in_flight {
	u64 fingerprint;
	u64 sent_at;
	u32 tid;
};

struct session {
	/* Fixed before the first probe is attached. */
	struct session_cpu __percpu *cpus;
	u64 ring_mask; /* turns any head into an aligned offset within the ring */
	u32 chosen_scopes; /* a bit for each enum wl_scope whose own doings are recorded */
	bool is_plain; /* stamps cycles, in the initial pid namespace */
	struct pid_namespace *pid_namespace; /* NULL for the initial one */
	u64 secret; /* hides kernel addresses in ids */
	void *rings;
	struct wl_create_request config;

	struct mutex hooks_lock;
	u32 groups;
	u64 attached_hooks;

	struct mutex uprobes_lock;
	struct xarray uprobe_sets;

	struct irq_work doorbell;
	wait_queue_head_t readers;
	bool rung;

	/*
	 * Probes on all CPUs use these tables without locks. Any value is safe: a torn or
	 * overwritten slot costs a repeated definition or a missed link, and no more.
	 */
	u32 named[NAMED_SLOTS]; /* by thread id: which task was last announced under it */
	u64 described[DESCRIBED_SLOTS]; /* keys of the open files that the trace describes */
	struct in_flight in_flight[IN_FLIGHT_SLOTS];
	struct {
		u32 global_tid;
		struct ids ids;
	} exited[EXITED_SLOTS]; /* a task loses its struct pid before its last switch */
	bool chosen_ports[U16_MAX + 1]; /* packets have no process, so their scope goes by port */
	u8 scope[WL_PID_LIMIT]; /* enum wl_scope, by process */
};

struct session *session_create(const struct wl_create_request __user *request);
void session_destroy(struct session *s);

#define group_is_on(s, group) (READ_ONCE((s)->groups) & WL_GROUP_BIT(group))

static inline bool whole_machine(const struct session *s)
{
	return s->config.flags & WL_CREATE_WHOLE_MACHINE;
}

/* An id for a kernel object, never 0, that does not give its address away. */
static inline u32 opaque_id(const struct session *s, const void *object)
{
	return (((unsigned long)object ^ s->secret) * (s->secret | 1)) >> 33 | 1;
}

#endif
