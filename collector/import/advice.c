// SPDX-License-Identifier: GPL-2.0-only
#include "import/advice.h"

#include <wakeline/record.h>

#define LTTNG_KERNEL(events) ("record with 'lttng enable-event -k " events "'")
#define LTTNG_USER(events, library)                                                            \
	("record with 'lttng enable-event -u " events "' and LD_PRELOAD=liblttng-ust-" library \
	 ".so")
#define FTRACE(events) ("record with 'trace-cmd record " events "'")
#define PERF(events) ("record with 'perf record -a -e " events "'")

static const struct {
	const char *backend;
	const char *advice[WL_NR_GROUPS];
} tracers[] = {
	{ "lttng",
	  {
		  [WL_GROUP_SCHED] = LTTNG_KERNEL("sched_switch,sched_waking,\"sched_process_*\""),
		  [WL_GROUP_IRQ] = LTTNG_KERNEL("\"irq_*,timer_hrtimer_expire_*\""),
		  [WL_GROUP_BLOCK] = LTTNG_KERNEL("\"block_rq_*\",block_bio_queue"),
		  [WL_GROUP_NET] = LTTNG_KERNEL("net_dev_queue,net_if_receive_skb"),
		  [WL_GROUP_SYSCALL] = LTTNG_KERNEL("--syscall --all"),
		  [WL_GROUP_CALL] = LTTNG_USER("\"lttng_ust_cyg_profile*\"", "cyg-profile"),
		  [WL_GROUP_HEAP] = LTTNG_USER("\"lttng_ust_libc:*\"", "libc-wrapper"),
	  } },
	{ "ftrace",
	  {
		  [WL_GROUP_SCHED] =
			  FTRACE("-e sched_switch -e sched_waking -e \"sched_process_*\""),
		  [WL_GROUP_IRQ] = FTRACE("-e irq -e \"hrtimer_expire_*\""),
		  [WL_GROUP_BLOCK] = FTRACE("-e \"block_rq_*\" -e block_bio_queue"),
		  [WL_GROUP_NET] = FTRACE("-e net_dev_queue -e netif_receive_skb"),
		  [WL_GROUP_SYSCALL] = FTRACE("-e raw_syscalls"),
	  } },
	{ "perf",
	  {
		  [WL_GROUP_SCHED] = PERF("sched:sched_switch,sched:sched_waking"),
		  [WL_GROUP_IRQ] = PERF("\"irq:*,timer:hrtimer_expire_*\""),
		  [WL_GROUP_BLOCK] = PERF("\"block:block_rq_*\",block:block_bio_queue"),
		  [WL_GROUP_NET] = PERF("net:net_dev_queue,net:netif_receive_skb"),
		  [WL_GROUP_SYSCALL] = PERF("\"raw_syscalls:*\""),
		  [WL_GROUP_STACK] = PERF("cpu-clock --call-graph dwarf"),
	  } },
};

const char *import_advice(const char *backend, u32 groups)
{
	int group = g_bit_nth_lsf(groups, -1);

	for (size_t i = 0; i < ARRAY_SIZE(tracers) && group >= 0 && group < WL_NR_GROUPS; i++)
		if (!g_strcmp0(backend, tracers[i].backend))
			return tracers[i].advice[group];
	return NULL;
}
