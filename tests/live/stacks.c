// SPDX-License-Identifier: GPL-2.0-only
/* --stacks, on a program that has no probes and no frame pointers. */
#include "recorded/recording.h"
#include "test.h"
#include "trace/trace.h"

static char *frames_of(struct trace *trace, const struct event *sleep)
{
	const struct stack *stack = catalog_stack(trace->catalog, 0, sleep->sleep_stack.stack);
	char *text = "";

	for (u32 i = 0; i < stack->depth; i++)
		text = strf("%s%s<", text, stack->frames[i]->name);
	return text;
}

TEST(each_sleep_has_its_callers_and_no_stack_memory_is_kept)
{
	int in_main = 0, in_thread = 0;
	const struct event *ev;
	struct trace *trace;
	u32 about_to_sleep[MAX_CPUS] = {};

	WAKELINE_OK("record", "--stacks", "--", workload_path("secret_sleeper"));
	trace = open_trace("wakeline.data");
	while (trace_next(trace, &ev) > 0) {
		char *text;

		EXPECT_NE(WL_EV_STACK_COPY, ev->type);
		EXPECT_TRUE(!ev->size || !memmem(ev->data, ev->size, "SSSSSSSS", 8));
		if (ev->type == WL_EV_SCHED_SWITCH && about_to_sleep[ev->cpu]) {
			EXPECT_EQ(about_to_sleep[ev->cpu], ev->tid);
			about_to_sleep[ev->cpu] = 0;
		}
		if (ev->type != WL_EV_SLEEP_STACK || ev->flags & EVENT_CONTEXT)
			continue;
		about_to_sleep[ev->cpu] = ev->tid;
		text = frames_of(trace, ev);
		if (strstr(text, "poll<waits_for_reply<handles_request<main<"))
			in_main++;
		else if (strstr(text, "poll<waits_for_reply<handles_request<"))
			in_thread++;
	}
	/* On a stalled machine a timer can expire before its thread has left the CPU. */
	EXPECT_LE(1, in_main);
	EXPECT_LE(1, in_thread);
	EXPECT_LT(0,
		  j_len(j_where(WAKELINE_JSON("path"), "segments", "function", "waits_for_reply"),
			""));
}

TEST(a_sleep_on_a_sigaltstack_leads_down_to_main)
{
	const struct event *ev;
	struct trace *trace;
	int in_handler = 0;

	WAKELINE_OK("record", "--stacks", "--", workload_path("portable_leaks"), "signal", "10");
	trace = open_trace("wakeline.data");
	while (trace_next(trace, &ev) > 0) {
		char *text = ev->type == WL_EV_SLEEP_STACK ? frames_of(trace, ev) : "";

		EXPECT_NE(WL_EV_INTERRUPTED_STACK, ev->type);
		if (!strstr(text, "<handler<"))
			continue;
		in_handler++;
		EXPECT_CONTAINS(text, "<interrupted<main<");
	}
	EXPECT_LE(1, in_handler);
}

TEST(stacks_need_the_scheduler)
{
	EXPECT_FAILS(WAKELINE("record", "--stacks", "-e", "syscall", "--", "true"), 2, "sched");
}

TEST_HARNESS_MAIN
