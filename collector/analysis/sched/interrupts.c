// SPDX-License-Identifier: GPL-2.0-only
/*
 * Interrupts nest, and each one's own time leaves out those inside it:
 *
 *   softirq NET_RX   |------------- 30 us -------------|     own time 20 us
 *   irq eth0                |--- 10 us ---|                  own time 10 us
 */
#include "analysis/sched/interrupts.h"

#include "trace/schema.h"

#define NR_KINDS 3

struct open_interrupt {
	u8 entry_type;
	u32 number;
	u64 start;
	u64 nested_ns;
};

/* No kind nests inside itself. */
struct nesting {
	struct open_interrupt open[NR_KINDS];
	int depth;
};

struct interrupts {
	struct catalog *catalog;
	void (*ended)(void *context, const struct interrupt *interrupt);
	void *context;
	GArray *cpus[MAX_HOSTS]; /* struct nesting */
};

struct interrupts *interrupts_create(struct catalog *catalog,
				     void (*ended)(void *context,
						   const struct interrupt *interrupt),
				     void *context)
{
	struct interrupts *interrupts = g_new(struct interrupts, 1);

	*interrupts = (struct interrupts){ catalog, ended, context };
	return interrupts;
}

void interrupts_destroy(struct interrupts *interrupts)
{
	for (int host = 0; interrupts && host < MAX_HOSTS; host++)
		g_clear_pointer(&interrupts->cpus[host], g_array_unref);
	g_free(interrupts);
}

static struct nesting *nesting_of(struct interrupts *interrupts, const struct event *ev)
{
	GArray **cpus = &interrupts->cpus[ev->host];

	if (unlikely(!*cpus))
		*cpus = g_array_new(FALSE, TRUE, sizeof(struct nesting));
	if (unlikely(ev->cpu >= (*cpus)->len))
		g_array_set_size(*cpus, ev->cpu + 1);
	return &g_array_index(*cpus, struct nesting, ev->cpu);
}

/* Closes the open one of this kind, with any inside it whose exit was missed. */
static const struct open_interrupt *close_kind(struct nesting *nesting, u8 entry_type)
{
	for (int depth = 0; depth < nesting->depth; depth++) {
		if (nesting->open[depth].entry_type == entry_type) {
			nesting->depth = depth;
			return &nesting->open[depth];
		}
	}
	return NULL;
}

static void enter(struct nesting *nesting, const struct event *ev, u32 number)
{
	close_kind(nesting, ev->type);
	nesting->open[nesting->depth++] = (struct open_interrupt){ ev->type, number, ev->time };
}

static const char *name_of(struct catalog *catalog, u16 host, const struct open_interrupt *open)
{
	if (open->entry_type == WL_EV_SOFTIRQ_ENTRY)
		return enumerated_name(FIELD_SOFTIRQ, open->number) ?: "(unknown)";
	if (open->entry_type == WL_EV_HRTIMER_EXPIRE_ENTRY)
		return "hrtimer";
	return catalog_name(catalog, host, WL_EV_IRQ_NAME, open->number);
}

static void leave(struct interrupts *interrupts, const struct event *ev, u8 entry_type)
{
	struct nesting *nesting = nesting_of(interrupts, ev);
	const struct open_interrupt *open = close_kind(nesting, entry_type);
	u64 length;

	if (!open || ev->flags & EVENT_CONTEXT)
		return;
	length = ev->time - MIN(open->start, ev->time);
	if (nesting->depth)
		nesting->open[nesting->depth - 1].nested_ns += length;
	interrupts->ended(interrupts->context,
			  &(struct interrupt){
				  .host = ev->host,
				  .cpu = ev->cpu,
				  .is_soft = entry_type == WL_EV_SOFTIRQ_ENTRY,
				  .nested = nesting->depth,
				  .name = name_of(interrupts->catalog, ev->host, open),
				  .start = ev->time - length,
				  .end = ev->time,
				  .own_ns = length - MIN(length, open->nested_ns),
			  });
}

void interrupts_feed(struct interrupts *interrupts, const struct event *ev)
{
	if (ev->cpu >= MAX_CPUS) {
		if (ev->type == WL_EV_LOST)
			g_clear_pointer(&interrupts->cpus[ev->host], g_array_unref);
		return;
	}
	switch (ev->type) {
	case WL_EV_SCHED_SWITCH:
	case WL_EV_LOST:
		nesting_of(interrupts, ev)->depth = 0;
		break;
	case WL_EV_IRQ_HANDLER_ENTRY:
	case WL_EV_SOFTIRQ_ENTRY:
		enter(nesting_of(interrupts, ev), ev, ev->field[0]);
		break;
	case WL_EV_HRTIMER_EXPIRE_ENTRY:
		enter(nesting_of(interrupts, ev), ev, 0);
		break;
	case WL_EV_IRQ_HANDLER_EXIT:
		leave(interrupts, ev, WL_EV_IRQ_HANDLER_ENTRY);
		break;
	case WL_EV_SOFTIRQ_EXIT:
		leave(interrupts, ev, WL_EV_SOFTIRQ_ENTRY);
		break;
	case WL_EV_HRTIMER_EXPIRE_EXIT:
		leave(interrupts, ev, WL_EV_HRTIMER_EXPIRE_ENTRY);
		break;
	default:
		break;
	}
}
