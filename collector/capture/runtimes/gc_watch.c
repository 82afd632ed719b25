// SPDX-License-Identifier: GPL-2.0-only
/*
 * The JVM and V8 make code and copy it, and a copy of a uprobe's breakpoint would kill them. But
 * all their pauses are made by one thread, so two of its debug registers will do: those change no
 * memory, send no signal and go with our descriptors. The hits come in a perf ring, and so are the
 * same with either back end.
 */
#include "capture/runtimes/gc_watch.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* A thousand pauses, which is what the collector could ever sleep through. */
#define RING_BYTES (64U << 10)
#define LOOK_FOR_EXIT_EVERY NSEC_PER_SEC

/* Those with which each runtime keeps its own account: jstat's, and --trace-gc's. */
static const char *const functions[WL_NR_RUNTIMES][2] = {
	[WL_RUNTIME_JVM] = { "_ZN19TraceCollectorStatsC1EP17CollectorCounters",
			     "_ZN19TraceCollectorStatsD1Ev" },
	[WL_RUNTIME_V8] = { "_ZN2v88internal8GCTracer20StartObservablePause",
			    "_ZN2v88internal8GCTracer19StopObservablePause" },
};

struct watch {
	struct source source;
	struct capture *capture;
	int fds[2];
	struct perf_event_mmap_page *page;
	u32 tid;
	enum wl_runtime runtime;
	struct gc_sites sites;
	u64 looked_at;
	bool has_exited;
};

int gc_sites_find(struct image *image, enum wl_runtime runtime, struct gc_sites *sites)
{
	sites->begin = image_symbol_starting(image, functions[runtime][0]);
	sites->end = image_symbol_starting(image, functions[runtime][1]);
	if (!sites->begin || !sites->end)
		return fail(-ENOENT, "it is stripped, or is not a version that this release knows");
	return 0;
}

static size_t mapped_size(void)
{
	return getpagesize() + MAX(RING_BYTES, (size_t)getpagesize());
}

static u64 ring_word(const struct perf_event_mmap_page *page, u64 position)
{
	return *(const u64 *)((const u8 *)page + page->data_offset + position % page->data_size);
}

static enum source_state watch_next(struct source *source)
{
	struct watch *watch = container_of(source, struct watch, source);
	struct perf_event_mmap_page *page = watch->page;

	while (page->data_tail < __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE)) {
		u64 tail = page->data_tail, first = ring_word(page, tail);
		bool begins = ring_word(page, tail + 8) == watch->sites.begin;
		struct perf_event_header header;

		memcpy(&header, &first, sizeof(header));
		source->ev = (struct event){
			.time = ring_word(page, tail + 16),
			.tid = watch->tid,
			.cpu = ring_word(page, tail + 24),
			.type = begins ? WL_EV_GC_BEGIN : WL_EV_GC_END,
			.gc_begin.runtime = begins ? watch->runtime : 0,
		};
		__atomic_store_n(&page->data_tail, tail + header.size, __ATOMIC_RELEASE);
		if (header.type == PERF_RECORD_LOST)
			capture_note(watch->capture,
				     "some pauses for garbage collection were lost");
		if (header.type == PERF_RECORD_SAMPLE &&
		    watch->capture->groups & WL_GROUP_BIT(SCHED))
			return SOURCE_READY;
	}
	return watch->has_exited ? SOURCE_ENDED : SOURCE_EMPTY;
}

static void watch_refresh(struct source *source)
{
	struct watch *watch = container_of(source, struct watch, source);
	struct pollfd event = { watch->fds[0] };
	u64 now = monotonic_ns();

	if (now - watch->looked_at < LOOK_FOR_EXIT_EVERY)
		return;
	watch->looked_at = now;
	watch->has_exited = poll(&event, 1, 0) > 0 && event.revents & POLLHUP;
}

static void watch_destroy(struct source *source)
{
	struct watch *watch = container_of(source, struct watch, source);

	if (watch->page != MAP_FAILED)
		munmap(watch->page, mapped_size());
	close_if_open(&watch->fds[0]);
	close_if_open(&watch->fds[1]);
	g_free(watch);
}

static const struct source_ops watch_ops = { watch_next, watch_refresh, watch_destroy };

static int open_breakpoint(u32 tid, u64 address)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = sizeof(long),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
		.disabled = 1,
		.exclude_kernel = 1,
		.remove_on_exec = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	return syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* The end goes first: a beginning whose end was missed would last until the next pause. */
static bool arm(struct watch *watch)
{
	int *fds = watch->fds;

	fds[0] = open_breakpoint(watch->tid, watch->sites.end);
	if (fds[0] >= 0)
		fds[1] = open_breakpoint(watch->tid, watch->sites.begin);
	if (fds[1] >= 0)
		watch->page =
			mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fds[0], 0);
	return watch->page != MAP_FAILED && !ioctl(fds[1], PERF_EVENT_IOC_SET_OUTPUT, fds[0]) &&
	       !ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0) && !ioctl(fds[1], PERF_EVENT_IOC_ENABLE, 0);
}

int gc_watch(struct capture *capture, u32 tid, enum wl_runtime runtime, struct gc_sites sites)
{
	struct watch *watch = g_new(struct watch, 1);
	int err;

	*watch = (struct watch){ { &watch_ops }, capture, { -1, -1 }, MAP_FAILED, tid,
				 runtime,	 sites };
	if (arm(watch)) {
		drain_add(capture->drain, &watch->source);
		return 0;
	}
	if (errno == ENOSPC)
		err = fail(-ENOSPC, "all the thread's debug registers are in use");
	else
		err = errno == ESRCH ? 0 : fail_errno("no hardware breakpoint could be set");
	watch_destroy(&watch->source);
	return err;
}
