// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/meters.h"

#include "analysis/io/disks.h"
#include "analysis/heap/heap.h"
#include "analysis/sched/interrupts.h"
#include "trace/schema.h"

#define KEY(host, flag, number) INT_KEY((u64)(host) << 33 | (u64)(flag) << 32 | (u32)(number))

struct meters {
	struct timeline *timeline;
	struct interrupts *interrupts;
	struct disks *disks;
	struct heap *heap; /* NULL if the window leaves out the start */
	GPtrArray *list; /* struct meter */
	GHashTable *by_device;
	GHashTable *by_cpu; /* struct series */
	GHashTable *by_thread; /* struct series */
};

static void append_to(struct meters *meters, GHashTable *table, void *key, const void *record,
		      size_t size)
{
	struct series *series = g_hash_table_lookup(table, key);

	if (!series) {
		series = series_create(meters->timeline->spool, size);
		g_hash_table_insert(table, key, series);
	}
	series_append(series, record);
}

static void on_interrupt(void *context, const struct interrupt *interrupt)
{
	struct interrupt_span span = { interrupt->start, interrupt->end, interrupt->name,
				       interrupt->is_soft };
	struct meters *meters = context;

	if (!interrupt->nested)
		append_to(meters, meters->by_cpu, KEY(interrupt->host, 0, interrupt->cpu), &span,
			  sizeof(span));
}

static void on_block(void *context, u64 time, const struct heap_block *block, bool allocated)
{
	struct heap_level level = { time, block->owner->live.bytes };
	struct meters *meters = context;

	append_to(meters, meters->by_thread, (void *)block->owner->thread, &level, sizeof(level));
}

static void add_transfer(struct meters *meters, u16 host, bool is_disk, u32 device,
			 const struct transfer *transfer)
{
	struct meter *meter = g_hash_table_lookup(meters->by_device, KEY(host, is_disk, device));

	if (!meter) {
		meter = g_new(struct meter, 1);
		*meter = (struct meter){
			host,
			is_disk,
			catalog_name(meters->timeline->catalog, host,
				     is_disk ? WL_EV_DEVICE_NAME : WL_EV_INTERFACE_NAME, device),
			series_create(meters->timeline->spool, sizeof(*transfer)),
		};
		g_ptr_array_add(meters->list, meter);
		g_hash_table_insert(meters->by_device, KEY(host, is_disk, device), meter);
	}
	series_append(meter->transfers, transfer);
}

static void on_request(void *context, const struct disk_request *request)
{
	if (!request->repeated && !request->before_window && request->bytes &&
	    (request->op == WL_BLOCK_READ || request->op == WL_BLOCK_WRITE))
		add_transfer(context, request->host, true, request->dev,
			     &(struct transfer){ request->completed, request->bytes,
						 request->op == WL_BLOCK_WRITE });
}

static void on_event(void *context, const struct event *ev)
{
	u8 group = event_schemas[ev->type].group;
	struct meters *meters = context;

	if (group != WL_GROUP_NET)
		interrupts_feed(meters->interrupts, ev);
	else if (event_counts(ev) && ev->net_dev_queue.bytes)
		add_transfer(meters, ev->host, false, ev->net_dev_queue.ifindex,
			     &(struct transfer){ ev->time, ev->net_dev_queue.bytes,
						 ev->type == WL_EV_NET_DEV_QUEUE });
}

struct meters *meters_create(struct timeline *timeline)
{
	struct meters *meters = g_new0(struct meters, 1);
	struct heap_options heap_options = { .changed = on_block, .context = meters };
	struct timeline_listener listener = {
		.groups = WL_GROUP_BIT(SCHED) | WL_GROUP_BIT(IRQ) | WL_GROUP_BIT(NET) |
			  WL_GROUP_BIT(META),
		.event = on_event,
		.context = meters,
	};

	meters->timeline = timeline;
	meters->list = g_ptr_array_new_with_free_func(g_free);
	meters->by_device = g_hash_table_new(NULL, NULL);
	meters->by_cpu = g_hash_table_new(NULL, NULL);
	meters->by_thread = g_hash_table_new(NULL, NULL);
	meters->interrupts = interrupts_create(timeline->catalog, on_interrupt, meters);
	meters->disks =
		disks_watch(timeline, &(struct disks_sink){ on_request, .context = meters });
	if (!timeline->trace->from) {
		meters->heap = heap_create(timeline->trace, &heap_options);
		heap_listen(meters->heap, timeline);
	}
	timeline_listen(timeline, &listener);
	return meters;
}

void meters_destroy(struct meters *meters)
{
	g_clear_pointer(&meters->heap, heap_destroy);
	disks_destroy(meters->disks);
	interrupts_destroy(meters->interrupts);
	g_hash_table_unref(meters->by_thread);
	g_hash_table_unref(meters->by_cpu);
	g_hash_table_unref(meters->by_device);
	g_ptr_array_unref(meters->list);
	g_free(meters);
}

const struct meter *meters_get(const struct meters *meters, u32 index)
{
	return index < meters->list->len ? meters->list->pdata[index] : NULL;
}

struct series *meters_interrupts(const struct meters *meters, u16 host, u32 cpu)
{
	return g_hash_table_lookup(meters->by_cpu, KEY(host, 0, cpu));
}

struct series *meters_heap(const struct meters *meters, const struct thread *thread)
{
	return g_hash_table_lookup(meters->by_thread, thread);
}
