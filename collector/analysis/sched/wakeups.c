// SPDX-License-Identifier: GPL-2.0-only
/*
 * The thread that is running during a wake-up is often only a bystander:
 *
 *   spinner runs, a timer fires and wakes A        A's sleep is timer, with no waker
 *   B unlocks a mutex and wakes A                  blocked; the waker is B
 *   spinner runs, B's packet arrives and wakes A   network; the waker is B, when it sent
 *
 * A wake-up from an irq/ or napi/ thread belongs to the device, like one from an interrupt. An
 * uninterruptible sleep that the kernel counts as I/O wait is disk even if a timer or a kworker
 * ends it, as happens on stacked devices. Other sleeps are not, since io_uring claims I/O wait for
 * anything.
 */
#include "analysis/sched/wakeups.h"

/* The idle task and threaded handlers wake nobody of their own accord. */
static bool serves_interrupts(const struct thread *thread)
{
	const char *comm = thread->comm;

	return !thread->tid || (*comm == 'i' && !strncmp(comm, "irq/", 4)) ||
	       (*comm == 'n' && !strncmp(comm, "napi/", 5));
}

struct wakeup wakeup_of(struct catalog *catalog, const struct event *ev, bool after_packet)
{
	struct wakeup wakeup = { .time = ev->time, .flags = INTERVAL_WOKEN, .waker = NO_INDEX };
	const struct thread *sender = NULL;

	switch (ev->sched_waking.cause) {
	case WL_CAUSE_TASK:
		if (serves_interrupts(ev->thread)) {
			wakeup.state = after_packet ? STATE_NETWORK : STATE_INTERRUPT;
			break;
		}
		wakeup.state = STATE_BLOCKED;
		wakeup.waker = ev->thread->index;
		wakeup.by_kernel = ev->thread->flags & WL_TASK_KERNEL;
		break;
	case WL_CAUSE_TIMER:
		wakeup.state = STATE_TIMER;
		break;
	case WL_CAUSE_DISK:
		wakeup.state = STATE_DISK;
		wakeup.request = ev->sched_waking.detail;
		break;
	case WL_CAUSE_NET:
		wakeup.state = STATE_NETWORK;
		if (ev->sched_waking.detail)
			sender = catalog_find_thread(catalog, ev->host, ev->sched_waking.detail);
		if (sender) {
			wakeup.waker = sender->index;
			wakeup.flags |= INTERVAL_BY_PACKET;
			if (ev->flags & EVENT_INFERRED)
				wakeup.flags |= INTERVAL_WAKER_INFERRED;
			wakeup.time -= MIN(ev->sched_waking.sent_ago_ns, ev->time);
		}
		break;
	default:
		wakeup.state = STATE_INTERRUPT;
		wakeup.request = ev->sched_waking.detail;
	}
	return wakeup;
}

struct wakeup wakeup_from_io(const struct wakeup *wakeup)
{
	bool by_program = wakeup->state == STATE_BLOCKED && !wakeup->by_kernel;

	if (by_program || wakeup->state == STATE_DISK || wakeup->state == STATE_NETWORK)
		return *wakeup;
	/* A stacked device finishes its requests from a timer or a kworker. */
	return (struct wakeup){ wakeup->time, .state = STATE_DISK, .flags = wakeup->flags,
				.waker = NO_INDEX };
}
