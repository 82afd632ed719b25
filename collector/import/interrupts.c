// SPDX-License-Identifier: GPL-2.0-only
/*
 * Interrupts, and from them the cause of a wake-up. Each CPU keeps one reason
 * for each of task, softirq and hard-irq level, not a stack that counts: a lost
 * exit is then put right by the next event of a lower level.
 *
 *   softirq_entry NET_RX       softirq level: network
 *   hrtimer_expire_entry       hard-irq level: timer
 *   sched_waking               by a timer
 *   hrtimer_expire_exit
 *   sched_waking               by the network
 *
 * A wake-up inside an hrtimer or the timer softirqs is a timer's. One after a block completion in
 * the same interrupt, or in the block softirqs, is the disk's. One after a received packet, or in
 * the network softirqs, is the network's. A handler or irq/ thread named like nvme0q1 or eth0
 * counts as that device, and any other interrupt, or an idle CPU, as a plain interrupt. The rest
 * are the running thread's.
 */
#include "import/importer.h"

enum softirq {
	SOFTIRQ_TIMER = 1,
	NET_TX,
	NET_RX,
	BLOCK,
	IRQ_POLL,
	SOFTIRQ_HRTIMER = 8
};

static enum wl_cause softirq_cause(s64 vec)
{
	switch (vec) {
	case SOFTIRQ_TIMER:
	case SOFTIRQ_HRTIMER:
		return WL_CAUSE_TIMER;
	case NET_TX:
	case NET_RX:
		return WL_CAUSE_NET;
	case BLOCK:
	case IRQ_POLL:
		return WL_CAUSE_DISK;
	default:
		return WL_CAUSE_INTERRUPT;
	}
}

/* For traces without block or network events. A thread's name may be cut short. */
static enum wl_cause cause_from_device_name(const char *name)
{
	static const struct {
		const char *pattern;
		enum wl_cause cause;
	} devices[] = {
		{ "nvme*", WL_CAUSE_DISK },	    { "ahci*", WL_CAUSE_DISK },
		{ "ata_*", WL_CAUSE_DISK },	    { "mmc*", WL_CAUSE_DISK },
		{ "ufshcd*", WL_CAUSE_DISK },	    { "mpt?sas*", WL_CAUSE_DISK },
		{ "megasas*", WL_CAUSE_DISK },	    { "blkif*", WL_CAUSE_DISK },
		{ "virtio*-req.*", WL_CAUSE_DISK }, { "virtio*-input*", WL_CAUSE_NET },
		{ "eth*", WL_CAUSE_NET },	    { "enp*", WL_CAUSE_NET },
		{ "eno*", WL_CAUSE_NET },	    { "ens*", WL_CAUSE_NET },
		{ "wlan*", WL_CAUSE_NET },	    { "wlp*", WL_CAUSE_NET },
		{ "iwl*", WL_CAUSE_NET },	    { "mlx*", WL_CAUSE_NET },
	};

	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		if (g_pattern_match_simple(devices[i].pattern, name))
			return devices[i].cause;
	return WL_CAUSE_INTERRUPT;
}

/* What a thread's wake-ups stand for: some threads do only an interrupt's work. */
static enum wl_cause thread_cause(const struct importer *im)
{
	const char *comm = im->task && im->task->flags & WL_TASK_KERNEL ? im->task->comm : NULL;

	if (!im->tid)
		return WL_CAUSE_INTERRUPT;
	if (!comm)
		return WL_CAUSE_TASK;
	if (g_str_has_prefix(comm, "irq/") && strchr(comm, '-'))
		return cause_from_device_name(strchr(comm, '-') + 1);
	if (g_str_has_prefix(comm, "napi/"))
		return WL_CAUSE_NET;
	return g_str_has_prefix(comm, "ksoftirqd/") ? WL_CAUSE_INTERRUPT : WL_CAUSE_TASK;
}

static enum context level_now(const struct importer *im)
{
	if (im->tp->context != CONTEXT_UNKNOWN)
		return im->tp->context;
	if (im->cpu->reasons[CONTEXT_HARDIRQ].active)
		return CONTEXT_HARDIRQ;
	return im->cpu->reasons[CONTEXT_SOFTIRQ].active ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

static void leave_above(struct importer *im, enum context level)
{
	for (int above = (int)level + 1; above < CONTEXT_UNKNOWN; above++)
		im->cpu->reasons[above].active = false;
}

void reasons_follow_context(struct importer *im)
{
	im->has_contexts |= im->tp->context != CONTEXT_UNKNOWN;
	leave_above(im, im->tp->context);
}

void reasons_leave_interrupts(struct importer *im)
{
	leave_above(im, CONTEXT_TASK);
}

void reason_set(struct importer *im, enum wl_cause cause, u64 detail, u64 sent)
{
	enum context level = level_now(im);

	/* An ordinary thread that completes a request or delivers a packet is the waker. */
	if (level != CONTEXT_TASK || (im->tid && thread_cause(im) != WL_CAUSE_TASK))
		im->cpu->reasons[level] = (struct reason){ true, cause, detail, sent };
}

struct reason reason_now(const struct importer *im)
{
	enum context level = level_now(im);

	if (im->cpu->reasons[level].active)
		return im->cpu->reasons[level];
	return (struct reason){ .cause = level == CONTEXT_TASK ? thread_cause(im) :
								 WL_CAUSE_INTERRUPT };
}

static void enter(struct importer *im, enum context level, enum wl_cause cause)
{
	im->has_contexts = true;
	im->cpu->reasons[level] = (struct reason){ .active = true, .cause = cause };
	leave_above(im, level);
}

static enum wl_cause irq_cause(struct importer *im, u32 irq, const char *name)
{
	void *cause;

	if (g_hash_table_lookup_extended(im->irq_causes, INT_KEY(irq), NULL, &cause))
		return KEY_INT(cause);
	if (!name || !*name)
		return WL_CAUSE_INTERRUPT;
	import_define(im, WL_EV_IRQ_NAME, name, NULL)->irq_name.irq = irq;
	cause = INT_KEY(cause_from_device_name(name));
	g_hash_table_insert(im->irq_causes, INT_KEY(irq), cause);
	return KEY_INT(cause);
}

static bool on_dumped_irq(struct importer *im)
{
	irq_cause(im, field_or(im->tp, "irq", 0), field_text(im->tp, "action"));
	return true;
}

static bool on_irq_entry(struct importer *im)
{
	s64 irq;

	if (!field_number(im->tp, "irq", &irq))
		return false;
	enter(im, CONTEXT_HARDIRQ, irq_cause(im, irq, field_text(im->tp, "name")));
	import_emit(im, WL_EV_IRQ_HANDLER_ENTRY, NULL, 0)->irq_handler_entry.irq = (u32)irq;
	return true;
}

static bool on_irq_exit(struct importer *im)
{
	s64 irq;

	if (!field_number(im->tp, "irq", &irq))
		return false;
	leave_above(im, CONTEXT_SOFTIRQ);
	import_emit(im, WL_EV_IRQ_HANDLER_EXIT, NULL, 0)->irq_handler_exit.irq = (u32)irq;
	return true;
}

static bool on_softirq_entry(struct importer *im)
{
	s64 vec;

	if (!field_number(im->tp, "vec", &vec))
		return false;
	enter(im, CONTEXT_SOFTIRQ, softirq_cause(vec));
	import_emit(im, WL_EV_SOFTIRQ_ENTRY, NULL, 0)->softirq_entry.vec = (u8)vec;
	return true;
}

static bool on_softirq_exit(struct importer *im)
{
	s64 vec;

	if (!field_number(im->tp, "vec", &vec))
		return false;
	leave_above(im, CONTEXT_TASK);
	import_emit(im, WL_EV_SOFTIRQ_EXIT, NULL, 0)->softirq_exit.vec = (u8)vec;
	return true;
}

/*
 * Unless the trace says otherwise, a timer runs in a hard interrupt, which may
 * have no events of its own. Either way, the exit puts back what was there.
 */
static bool on_hrtimer_entry(struct importer *im)
{
	struct import_cpu *cpu = im->cpu;

	im->has_timers = true;
	cpu->timer_level = MIN(im->tp->context, CONTEXT_HARDIRQ);
	cpu->before_timer = cpu->reasons[cpu->timer_level];
	enter(im, cpu->timer_level, WL_CAUSE_TIMER);
	import_emit(im, WL_EV_HRTIMER_EXPIRE_ENTRY, NULL, 0);
	return true;
}

static bool on_hrtimer_exit(struct importer *im)
{
	struct import_cpu *cpu = im->cpu;

	cpu->reasons[cpu->timer_level] = cpu->before_timer;
	cpu->before_timer.active = false;
	import_emit(im, WL_EV_HRTIMER_EXPIRE_EXIT, NULL, 0);
	return true;
}

static bool on_timer_entry(struct importer *im)
{
	reason_set(im, WL_CAUSE_TIMER, 0, 0);
	import_emit(im, WL_EV_TIMER_EXPIRE_ENTRY, NULL, 0);
	return true;
}

/* x86's timer and inter-processor interrupts have tracepoints of their own. */
static bool on_vector_entry(struct importer *im)
{
	enter(im, CONTEXT_HARDIRQ,
	      strstr(im->tp->name, "local_timer") ? WL_CAUSE_TIMER : WL_CAUSE_INTERRUPT);
	import_emit_text(im, WL_EV_IRQ_OTHER, im->tp->name);
	return true;
}

static bool on_vector_exit(struct importer *im)
{
	leave_above(im, CONTEXT_SOFTIRQ);
	import_emit_text(im, WL_EV_IRQ_OTHER, im->tp->name);
	return true;
}

const struct translation interrupt_translations[] = {
	{ "irq_handler_entry", on_irq_entry },
	{ "irq_handler_exit", on_irq_exit },
	{ "softirq_entry irq_softirq_entry", on_softirq_entry },
	{ "softirq_exit irq_softirq_exit", on_softirq_exit },
	{ "hrtimer_expire_entry timer_hrtimer_expire_entry", on_hrtimer_entry },
	{ "hrtimer_expire_exit timer_hrtimer_expire_exit", on_hrtimer_exit },
	{ "timer_expire_entry", on_timer_entry },
	{ "x86_irq_vectors_*_entry local_timer_entry reschedule_entry call_function*_entry "
	  "irq_work_entry ipi_entry",
	  on_vector_entry },
	{ "x86_irq_vectors_*_exit local_timer_exit reschedule_exit call_function*_exit "
	  "irq_work_exit ipi_exit",
	  on_vector_exit },
	{ "lttng_statedump_interrupt", on_dumped_irq },
	{},
};
