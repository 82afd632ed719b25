// SPDX-License-Identifier: GPL-2.0-only
/* The irq group. Its hooks also tell the sched group why wake-ups happen. */
#include "cause.h"

#define write_irq(NAME, name, ...)                                              \
	do {                                                                    \
		if (group_is_on(IRQ))                                           \
			ring_write(NAME, name, bystander_tid(), ##__VA_ARGS__); \
	} while (0)

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(irq_cause_entry, int irq)
{
	set_cause(IN_HARDIRQ, WL_CAUSE_INTERRUPT, irq);
	write_irq(IRQ_HANDLER_ENTRY, irq_handler_entry, irq);
	return 0;
}

SEC("tp_btf/irq_handler_exit")
int BPF_PROG(irq_cause_exit, int irq)
{
	clear_cause(IN_HARDIRQ);
	write_irq(IRQ_HANDLER_EXIT, irq_handler_exit, irq);
	return 0;
}

static __always_inline enum wl_cause softirq_cause(u32 vec)
{
	if (vec == TIMER_SOFTIRQ || vec == HRTIMER_SOFTIRQ)
		return WL_CAUSE_TIMER;
	if (vec == NET_RX_SOFTIRQ)
		return WL_CAUSE_NET;
	return vec == BLOCK_SOFTIRQ ? WL_CAUSE_DISK : WL_CAUSE_INTERRUPT;
}

SEC("tp_btf/softirq_entry")
int BPF_PROG(irq_cause_soft_entry, unsigned int vec)
{
	set_cause(IN_SOFTIRQ, softirq_cause(vec), 0);
	write_irq(SOFTIRQ_ENTRY, softirq_entry, vec);
	return 0;
}

SEC("tp_btf/softirq_exit")
int BPF_PROG(irq_soft_exit, unsigned int vec)
{
	write_irq(SOFTIRQ_EXIT, softirq_exit, vec);
	return 0;
}

/* A timer that expires in a softirq has its cause from that. */
SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(irq_cause_hrtimer_entry)
{
	struct cpu_causes *cpu = this_cpu_causes();

	if (cpu && current_context(cpu) == IN_HARDIRQ)
		cpu->in[IN_HARDIRQ] = (struct cause){ .kind = WL_CAUSE_TIMER };
	write_irq(HRTIMER_EXPIRE_ENTRY, hrtimer_expire_entry);
	return 0;
}

SEC("tp_btf/hrtimer_expire_exit")
int BPF_PROG(irq_cause_hrtimer_exit)
{
	clear_cause(IN_HARDIRQ);
	write_irq(HRTIMER_EXPIRE_EXIT, hrtimer_expire_exit);
	return 0;
}

SEC("tp_btf/timer_expire_entry")
int BPF_PROG(irq_timer)
{
	write_irq(TIMER_EXPIRE_ENTRY, timer_expire_entry);
	return 0;
}
