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
	u64 preempt_count_address;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(struct cpu_causes));
} causes SEC(".maps") __weak;

static __always_inline struct cpu_causes *this_cpu_causes(void)
{
	u32 zero = 0;

	return bpf_map_lookup_elem(&causes, &zero);
}

/*
 * Where it is a per-CPU variable, not every kernel lets BPF name it. But it lies
 * at a fixed distance from this CPU's run queue, which the current task points to.
 */
static __always_inline u32 preempt_count(struct cpu_causes *cpu)
{
	u64 address = cpu->preempt_count_address;
	struct task_struct *task;

	if (bpf_core_field_exists(struct thread_info, preempt_count)) {
		task = bpf_get_current_task_btf();
		return task->thread_info.preempt_count;
	}
	if (unlikely(!address)) {
		struct rq *rq;

		task = bpf_get_current_task_btf();
		rq = BPF_CORE_READ(task, se.cfs_rq, rq);
		address = (u64)rq + settings.preempt_count_from_rq;
		if (BPF_CORE_READ(rq, cpu) == (int)bpf_get_smp_processor_id())
			cpu->preempt_count_address = address;
	}
	return kernel_word(address);
}

static __always_inline enum context current_context(struct cpu_causes *cpu)
{
	u32 count = preempt_count(cpu);

	if (count & settings.hardirq_mask)
		return IN_HARDIRQ;
	return count & SOFTIRQ_OFFSET ? IN_SOFTIRQ : IN_TASK;
}

static __always_inline void set_cause(enum context context, enum wl_cause kind, u32 detail)
{
	struct cpu_causes *cpu = this_cpu_causes();

	if (cpu)
		cpu->in[context] = (struct cause){ .kind = kind, .detail = detail };
}

static __always_inline void clear_cause(enum context context)
{
	set_cause(context, WL_CAUSE_TASK, 0);
}

/*
 * Where to note that a device's work is under way, or NULL. Outside interrupts that only
 * counts in a kernel thread, such as a threaded handler: a program's own doing stays its own.
 */
static __always_inline struct cause *device_cause(void)
{
	struct cpu_causes *cpu = this_cpu_causes();
	struct task_struct *task;
	enum context context;

	if (!cpu)
		return NULL;
	context = current_context(cpu);
	if (context != IN_TASK)
		return &cpu->in[context];
	task = bpf_get_current_task_btf();
	return task->flags & PF_KTHREAD ? &cpu->in[IN_TASK] : NULL;
}

#endif
