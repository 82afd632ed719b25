/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Why the CPU is doing what it does, so that a wake-up can carry its cause.
 *
 * Each context has its own slot, and preempt_count says which one applies. A
 * missed exit hook therefore cannot leak a cause into another context, and the
 * next entry hook overwrites it in its own.
 */
#ifndef BPF_CAUSE_H
#define BPF_CAUSE_H

#include "task.h"

enum context {
	IN_TASK,
	IN_SOFTIRQ,
	IN_HARDIRQ,
	NR_CONTEXTS
};

struct cause {
	u32 kind; /* enum wl_cause; TASK means that nothing was noted */
	u32 detail;
	u64 sent_at;
};

struct cpu_causes {
	struct cause in[NR_CONTEXTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(struct cpu_causes));
} causes SEC(".maps") __weak;

/*
 * Not every kernel lets BPF name the variable, but it lies at a fixed distance
 * from this CPU's run queue, which the current task points to.
 */
static __always_inline enum context current_context(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cfs_rq *cfs_rq = task->se.cfs_rq;
	u32 count = 0;

	bpf_probe_read_kernel(&count, sizeof(count),
			      (void *)BPF_CORE_READ(cfs_rq, rq) + settings.preempt_count_from_rq);
	if (count & settings.hardirq_mask)
		return IN_HARDIRQ;
	return count & SOFTIRQ_OFFSET ? IN_SOFTIRQ : IN_TASK;
}

static __always_inline struct cause *cause_in(enum context context)
{
	u32 zero = 0;
	struct cpu_causes *cpu = bpf_map_lookup_elem(&causes, &zero);

	return cpu ? &cpu->in[context] : NULL;
}

static __always_inline void set_cause(enum context context, enum wl_cause kind, u32 detail,
				      u64 sent_at)
{
	struct cause *cause = cause_in(context);

	if (cause)
		*cause = (struct cause){ kind, detail, sent_at };
}

static __always_inline void clear_cause(enum context context)
{
	set_cause(context, WL_CAUSE_TASK, 0, 0);
}

/*
 * A device's work is under way. Outside interrupts that only counts in a kernel
 * thread, such as a threaded handler: a program's own doing stays its own.
 */
static __always_inline void note_device_cause(enum wl_cause kind, u32 detail, u64 sent_at)
{
	struct task_struct *task = bpf_get_current_task_btf();
	enum context context = current_context();

	if (context != IN_TASK || task->flags & PF_KTHREAD)
		set_cause(context, kind, detail, sent_at);
}

#endif
