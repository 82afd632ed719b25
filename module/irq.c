// SPDX-License-Identifier: GPL-2.0-only
/* The irq group. Its hooks also tell the sched group why wake-ups happen. */
#include <linux/interrupt.h>
#include <trace/events/irq.h>
#include <trace/events/timer.h>

#include "cause.h"
#include "hooks.h"

#define write_irq(data, NAME, name, ...)                                            \
	do {                                                                        \
		struct session *s = (data);                                         \
		if (group_is_on(s, IRQ))                                            \
			ring_write(s, NAME, name, bystander_tid(s), ##__VA_ARGS__); \
	} while (0)

static void on_irq_entry(void *data, int irq, struct irqaction *action)
{
	set_cause(data, IN_HARDIRQ, WL_CAUSE_INTERRUPT, irq);
	write_irq(data, IRQ_HANDLER_ENTRY, irq_handler_entry, irq);
}

static void on_irq_exit(void *data, int irq, struct irqaction *action, int result)
{
	clear_cause(data, IN_HARDIRQ);
	write_irq(data, IRQ_HANDLER_EXIT, irq_handler_exit, irq);
}

static enum wl_cause softirq_cause(unsigned int vec)
{
	switch (vec) {
	case TIMER_SOFTIRQ:
	case HRTIMER_SOFTIRQ:
		return WL_CAUSE_TIMER;
	case NET_RX_SOFTIRQ:
		return WL_CAUSE_NET;
	case BLOCK_SOFTIRQ:
		return WL_CAUSE_DISK;
	default:
		return WL_CAUSE_INTERRUPT;
	}
}

static void on_softirq_entry(void *data, unsigned int vec)
{
	set_cause(data, IN_SOFTIRQ, softirq_cause(vec), 0);
	write_irq(data, SOFTIRQ_ENTRY, softirq_entry, vec);
}

static void on_softirq_exit(void *data, unsigned int vec)
{
	write_irq(data, SOFTIRQ_EXIT, softirq_exit, vec);
}

/* A timer that expires in a softirq has its cause from that. */
static void on_hrtimer_entry(void *data, struct hrtimer *timer, ktime_t *now)
{
	if (in_hardirq())
		set_cause(data, IN_HARDIRQ, WL_CAUSE_TIMER, 0);
	write_irq(data, HRTIMER_EXPIRE_ENTRY, hrtimer_expire_entry);
}

static void on_hrtimer_exit(void *data, struct hrtimer *timer)
{
	clear_cause(data, IN_HARDIRQ);
	write_irq(data, HRTIMER_EXPIRE_EXIT, hrtimer_expire_exit);
}

static void on_timer(void *data, struct timer_list *timer, unsigned long base)
{
	write_irq(data, TIMER_EXPIRE_ENTRY, timer_expire_entry);
}

/* Each exit before its entry, so that no cause is noted that nothing would clear. */
const struct hook irq_hooks[] = {
	HOOK(irq_handler_exit, on_irq_exit, WITH_SCHED(IRQ)),
	HOOK(irq_handler_entry, on_irq_entry, WITH_SCHED(IRQ)),
	HOOK(softirq_exit, on_softirq_exit, WL_GROUP_BIT(IRQ)),
	HOOK(softirq_entry, on_softirq_entry, WITH_SCHED(IRQ)),
	HOOK(hrtimer_expire_exit, on_hrtimer_exit, WITH_SCHED(IRQ)),
	HOOK(hrtimer_expire_entry, on_hrtimer_entry, WITH_SCHED(IRQ)),
	HOOK(timer_expire_entry, on_timer, WL_GROUP_BIT(IRQ)),
	{},
};
