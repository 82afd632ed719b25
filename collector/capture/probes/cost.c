// SPDX-License-Identifier: GPL-2.0-only
#include "capture/probes/cost.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "capture/uprobes/arch.h"
#include "capture/procfs.h"

#define ROUNDS 5
#define CALLS 40
#define PERF_UPROBE_RETURN 0x1

struct cost_meter {
	GThread *thread;
	GAsyncQueue *done;
	GAsyncQueue *taken;
	bool read;
	struct probe_costs costs;
};

static int open_probe(int file, u64 offset, u64 config)
{
	g_autofree char *type = procfs_line("/sys/bus/event_source/devices/uprobe/type");
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type ? strtoul(type, NULL, 10) : 0,
		.config = config,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = offset,
	};

	return type ? syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) : -1;
}

static u32 time_call(void (*function)(void))
{
	u64 best = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		u64 start = monotonic_ns();

		for (int i = 0; i < CALLS; i++)
			function();
		start = monotonic_ns() - start;
		best = MIN(best, start);
	}
	return best / CALLS;
}

static void *measure(void *context)
{
	struct cost_meter *meter = context;
	const struct idle_code *idle = &arch_idle_code;
	int file __autoclose = memfd_create("wakeline-cost", MFD_CLOEXEC);
	int probes[] = { -1, -1, -1 };
	u8 *code = MAP_FAILED;

	if (file >= 0 && write(file, idle->bytes, sizeof(idle->bytes)) > 0)
		code = mmap(NULL, sizeof(idle->bytes), PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
	if (code != MAP_FAILED && (probes[0] = open_probe(file, 0, 0)) >= 0 &&
	    (probes[1] = open_probe(file, idle->second, 0)) >= 0) {
		meter->costs.emulated = time_call((void (*)(void))code);
		meter->costs.stepped = time_call((void (*)(void))(code + idle->second));
		probes[2] = open_probe(file, 0, PERF_UPROBE_RETURN);
		meter->costs.uretprobe = time_call((void (*)(void))code);
		meter->costs.uretprobe -= MIN(meter->costs.uretprobe, meter->costs.emulated);
	}
	g_async_queue_push(meter->done, meter);
	/* Closing is slow, and holds a lock in the kernel that attaching needs. */
	g_async_queue_pop(meter->taken);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		close_if_open(&probes[i]);
	if (code != MAP_FAILED)
		munmap(code, sizeof(idle->bytes));
	return NULL;
}

struct cost_meter *cost_meter_create(void)
{
	struct cost_meter *meter = g_new0(struct cost_meter, 1);

	meter->done = g_async_queue_new();
	meter->taken = g_async_queue_new();
	meter->thread = g_thread_new("cost", measure, meter);
	return meter;
}

void cost_meter_destroy(struct cost_meter *meter)
{
	if (!meter)
		return;
	cost_meter_read(meter);
	g_thread_join(meter->thread);
	g_async_queue_unref(meter->taken);
	g_async_queue_unref(meter->done);
	g_free(meter);
}

const struct probe_costs *cost_meter_read(struct cost_meter *meter)
{
	if (!meter->read) {
		meter->read = true;
		g_async_queue_push(meter->taken, g_async_queue_pop(meter->done));
	}
	return &meter->costs;
}
