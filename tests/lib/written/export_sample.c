// SPDX-License-Identifier: GPL-2.0-only
#include "written/export_sample.h"

#include "written/call_script.h"

#define US NSEC_PER_USEC

static void at(struct script *s, u64 microseconds, u32 tid)
{
	s->now = microseconds * US;
	s->tid = tid;
}

static void add_allocations(struct script *s)
{
	u64 frames[] = { script_symbol(s, "fetch"), script_symbol(s, "main") };

	SCRIPT_ADD(s, STACK, .stack.id = 1, .data = frames, .size = sizeof(frames));
	SCRIPT_ADD(s, HEAP_ALLOC, .heap_alloc = { 0x1000, 300, 1 });
	SCRIPT_ADD(s, HEAP_ALLOC, .heap_alloc = { 0x2000, 5000, 1 });
	SCRIPT_ADD(s, HEAP_FREE, .heap_free.address = 0x2000);
}

static void add_io(struct script *s)
{
	static const struct wl_addresses loopback = { { [10] = 255, 255, 127, 0, 0, 1 },
						      { [10] = 255, 255, 127, 0, 0, 1 } };

	SCRIPT_ADD(s, DEVICE_NAME, .device_name.dev = 7, EV_TEXT("vda"));
	SCRIPT_ADD(s, INTERFACE_NAME, .interface_name.ifindex = 1, EV_TEXT("lo"));
	SCRIPT_ADD(s, BLOCK_BIO_QUEUE, .block_bio_queue = { 7, 64, 4096, WL_BLOCK_WRITE });
	s->now += US;
	SCRIPT_ADD(s, BLOCK_RQ_ISSUE, .block_rq_issue = { 7, 64, 4096, WL_BLOCK_WRITE, 9 });
	s->now += 3 * US;
	SCRIPT_ADD(s, BLOCK_RQ_COMPLETE, .block_rq_complete = { 7, 64, 4096, WL_BLOCK_WRITE, 9 });
	SCRIPT_ADD(s, NET_DEV_QUEUE, .net_dev_queue = { 1, 6, WL_PORTS(4000, 80), 17 },
		   .data = &loopback, .size = sizeof(loopback));
}

void export_sample_save(void)
{
	struct script *s = script_create(true);
	u64 counter = script_symbol(s, "app:queue");

	s->probe_ns = 1000;
	SCRIPT_ADD(s, PROPERTY, .data = "command_pid\000100", .size = 15);
	SCRIPT_ADD(s, SYSCALL_NAME, .syscall_name.id = 0, EV_TEXT("read"));
	script_enter(s, 0, "main", SP(0), 0);
	script_start_thread(s, 100, 101, EVIL_COMM);
	script_enter(s, 0, EVIL_NAME, SP(0) - (64 << 20), 0);

	at(s, 10, 100);
	script_enter(s, 0, "fetch", SP(1), 0);
	add_allocations(s);
	at(s, 15, 100);
	SCRIPT_ADD(s, SYS_ENTER, .sys_enter.id = 0);
	at(s, 20, 100);
	SCRIPT_ADD(s, SCHED_SWITCH, .sched_switch.prev_state = WL_STATE_SLEEPING);

	at(s, 120, 101);
	script_leave(s, 0, EVIL_NAME, SP(0) - (64 << 20), 0);
	SCRIPT_ADD(s, SCHED_WAKING, .sched_waking.target_tid = 100);
	SCRIPT_ADD(s, SCHED_SWITCH, .sched_switch.prev_state = WL_STATE_SLEEPING);

	at(s, 125, 100);
	script_start_thread(s, 100, 100, "app");
	at(s, 128, 100);
	SCRIPT_ADD(s, SYS_EXIT, .sys_exit.ret = -ENOENT);
	script_leave(s, 2 * US, "fetch", SP(1), 0);
	SCRIPT_ADD(s, PROBE_COUNTER, .probe_counter = { counter, -3 });
	add_io(s);
	at(s, 150, 100);
	script_sleep(s, 200 * US, WL_CAUSE_TIMER, 10 * US);
	script_span(s, 0, true, "app:reply", 1);
	script_span(s, 30 * US, false, "app:reply", 1);
	script_leave(s, 10 * US, "main", SP(0), 0);
	script_save(s, "wakeline.data");
}
