// SPDX-License-Identifier: GPL-2.0-only
/* The rings' memory, and all that a writer rarely has to do. */
#include <linux/vmalloc.h>

#include "ring.h"

#define RESERVE_ATTEMPTS 4

static size_t rings_size(const struct session *s)
{
	return PAGE_ALIGN(nr_cpu_ids * WL_RING_BYTES(s->ring_size));
}

static void ring_doorbell(struct irq_work *work)
{
	struct session *s = container_of(work, struct session, doorbell);

	WRITE_ONCE(s->rung, true);
	wake_up_interruptible(&s->readers);
}

/* A probe may run under the scheduler's locks, so the wake-up itself waits for an interrupt. */
void wake_collector(struct session *s)
{
	irq_work_queue(&s->doorbell);
}

/* Every CPU that could ever come online has its ring from the start, so hotplug needs no code. */
int rings_create(struct session *s)
{
	int cpu;

	init_irq_work(&s->doorbell, ring_doorbell);
	s->ring_mask = s->ring_size - sizeof(u64);

	/* Refused outright: trying would first evict everything, and starve other allocations. */
	if (rings_size(s) >> PAGE_SHIFT > (size_t)si_mem_available() / 4 * 3)
		return -ENOMEM;
	s->rings = __vmalloc(rings_size(s),
			     GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	s->cpus = alloc_percpu(struct session_cpu);
	if (!s->rings || !s->cpus)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(s->cpus, cpu)->ring = s->rings + cpu * WL_RING_BYTES(s->ring_size);
	return 0;
}

void rings_destroy(struct session *s)
{
	/* The last writer may have left a wake-up behind. */
	if (s->rings)
		irq_work_sync(&s->doorbell);
	free_percpu(s->cpus);
	vfree(s->rings);
}

int rings_map(struct session *s, struct vm_area_struct *vma)
{
	size_t size = vma->vm_end - vma->vm_start;
	int err = 0;

	if (vma->vm_pgoff || size != rings_size(s) || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	for (size_t at = 0; at < size && !err; at += PAGE_SIZE) {
		err = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(s->rings + at));
		cond_resched();
	}
	return err;
}

static void count_loss(struct wl_ring *ring, enum wl_loss cause, u64 now)
{
	/* The times first: the reader takes them once it sees the count move. */
	if (!READ_ONCE(ring->first_lost_time))
		WRITE_ONCE(ring->first_lost_time, now);
	WRITE_ONCE(ring->last_lost_time, now);
	atomic64_inc_return_release((atomic64_t *)&ring->lost[cause]);
}

struct wl_record *ring_reserve_slowly(struct session *s, u32 size, bool is_event)
{
	struct session_cpu *cpu = this_cpu_ptr(s->cpus);
	u64 ring_size = s->ring_size, step = WL_RING_WAKE_STEP(ring_size), now = 0;
	enum wl_loss cause = WL_LOSS_CONTENDED;
	struct wl_ring *ring = cpu->ring;

	if (WARN_ON_ONCE(size > WL_MAX_RECORD))
		return NULL;
	for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
		u64 head = READ_ONCE(ring->head), end = head + WL_RECORD_STRIDE(size);
		/* Pairs with the reader's release: what lies before tail has been zeroed. */
		u64 room = smp_load_acquire(&ring->tail) + ring_size;
		struct wl_record *record;

		now = s->flags & WL_CREATE_CYCLES ? arch_cycles() : ktime_get_mono_fast_ns();
		if (end > room) {
			cause = WL_LOSS_RING_FULL;
			break;
		}
		record = ring_claim(s, ring, head, end, now);
		if (!record)
			continue;
		/* An interrupt may have set a later limit; going back to this one is harmless. */
		WRITE_ONCE(cpu->ring_limit, min(room, end | (step - 1)));
		if ((head ^ end) >= step)
			wake_collector(s);
		return record;
	}
	if (is_event)
		count_loss(ring, cause, now);
	return NULL;
}
