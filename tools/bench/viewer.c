// SPDX-License-Identifier: GPL-2.0-only
/* See tools/bench/viewer. */
#include "viewer.h"

#include <stdio.h>

#include "base/units.h"
#include "browser.h"
#include "written/events.h"

#define EVENTS 20000000
#define CPUS 8
#define FIRST_TID 1000
#define HALVINGS 16
#define PIXELS_PER_HALVING 200

/*
 * On each CPU two threads take turns. A letter enters a function and its capital leaves it; the
 * rest are a syscall's two ends, a wake-up, a switch and an interrupt's two ends.
 */
static const char turn[] = ")bcdeEeEDdeEDC[]f(!)FgeEGB(>";

static void add_action(struct trace_file file, struct event *ev, char action)
{
	u32 partner = ev->tid ^ 1;
	u64 function = g_ascii_tolower(action) - 'a' + 1;

	if (g_ascii_isalpha(action)) {
		ev->type = g_ascii_islower(action) ? WL_EV_FUNC_ENTRY : WL_EV_FUNC_EXIT;
		ev->func_entry.function = function;
	} else if (action == '(' || action == ')') {
		ev->type = action == '(' ? WL_EV_SYS_ENTER : WL_EV_SYS_EXIT;
	} else if (action == '[' || action == ']') {
		ev->type = action == '[' ? WL_EV_IRQ_HANDLER_ENTRY : WL_EV_IRQ_HANDLER_EXIT;
	} else if (action == '!') {
		ev->type = WL_EV_SCHED_WAKING;
		ev->sched_waking = (struct wl_sched_waking){ partner, ev->cpu };
	} else {
		ev->type = WL_EV_SCHED_SWITCH;
		ev->sched_switch = (struct wl_sched_switch){ partner, WL_STATE_SLEEPING };
	}
	trace_file_add(file, ev);
}

static void write_trace(const char *path)
{
	static const char *const functions[] = { "main", "handle", "parse", "token",
						 "copy", "reply",  "log" };
	struct trace_file file = trace_file_create(path);
	GRand *random = g_rand_new_with_seed(1);
	u64 done[CPUS] = {}, time = 1;

	trace_file_add(file, EV_DEFINITION(SYSCALL_NAME, time, EV_TEXT("futex")));
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		trace_file_add(file,
			       EV_DEFINITION(SYMBOL, time, .symbol.id = i + 1, .data = functions[i],
					     .size = strlen(functions[i])));
	for (u32 tid = FIRST_TID; tid < FIRST_TID + 2 * CPUS; tid++)
		trace_file_task(file, time, FIRST_TID, tid, "worker");
	for (int i = 0; i < EVENTS; i++) {
		u32 draw = g_rand_int(random), cpu = draw % CPUS;
		u64 step = done[cpu]++;
		struct event ev = { .time = time += 1 + draw / CPUS % 1000,
				    .tid = FIRST_TID + 2 * cpu + step / strlen(turn) % 2,
				    .cpu = cpu };

		add_action(file, &ev, turn[step % strlen(turn)]);
	}
	trace_file_finish(file);
}

/* From the wheel's event to the end of the frame that shows the server's answer. */
static double time_zoom(struct browser *browser, double pixels)
{
	browser_eval(browser,
		     "window.took = new Promise((done) => addEventListener('wheel', (event) => {"
		     " const watcher = new MutationObserver(() => {"
		     "  if ($('#timeline').ariaBusy === 'true') return;"
		     "  watcher.disconnect();"
		     "  requestAnimationFrame(() => setTimeout(() =>"
		     "   done(performance.now() - event.timeStamp))); });"
		     " watcher.observe($('#timeline'), { attributes: true });"
		     "}, { once: true, capture: true })); 0");
	browser_call(browser, "Input.dispatchMouseEvent",
		     "{\"type\": \"mouseWheel\", \"x\": %d, \"y\": %d, \"modifiers\": %d,"
		     " \"deltaX\": 0, \"deltaY\": %f}",
		     BROWSER_WIDTH / 2, BROWSER_HEIGHT / 4, BROWSER_CTRL, pixels);
	return j_number(browser_eval(browser, "took"), "");
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void time_zooms(struct browser *browser, const char *what)
{
	double ms[2 * HALVINGS];

	for (int i = 0; i < 2 * HALVINGS; i++)
		ms[i] = time_zoom(browser, i < HALVINGS ? -PIXELS_PER_HALVING : PIXELS_PER_HALVING);
	qsort(ms, ARRAY_SIZE(ms), sizeof(*ms), ascending);
	printf("%-22s median %.0f ms, slowest %.0f ms of %d, with %" PRId64
	       " rows; at most 100 ms\n",
	       what, ms[HALVINGS], ms[2 * HALVINGS - 1], 2 * HALVINGS,
	       j_int(browser_eval(browser, "$$('.label[data-lane]').length"), ""));
}

static void print_peak_memory(pid_t pid)
{
	const char *status = test_read_file(strf("/proc/%d/status", pid), NULL);

	printf("%-22s %s\n", "server's peak memory",
	       SIZE(1024 * strtoull(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL, 10)));
}

int main(int argc, char **argv)
{
	const char *path = argc > 1 ? argv[1] : "bench.data";
	struct browser *browser;
	struct viewer viewer;
	json_t *progress;
	s64 start;

	setlinebuf(stdout);
	if (argc == 1)
		write_trace(path);
	browser = browser_start();
	browser_navigate(browser, "about:blank");

	start = test_now_ns();
	viewer = VIEWER_SPAWN("-i", path);
	browser_navigate(browser, viewer.url);
	browser_wait_for(browser, "$('#timeline')?.dataset.drawn");
	progress = browser_eval(browser, "$('#progress').value");
	printf("%-22s %s, with %.0f%% read; at most 3 s\n", "first picture",
	       DURATION(test_now_ns() - start), 100 * j_number(progress, ""));
	/* Waiting in the page costs the load less than asking it again and again. */
	browser_eval(browser, "new Promise((done) => setInterval(() =>"
			      " $('[aria-busy=true]') || done(), 50))");
	printf("%-22s %s, %s\n", "whole trace shown", DURATION(test_now_ns() - start),
	       browser_text(browser, "#facts"));

	time_zooms(browser, "zoom");
	browser_click_text(browser, ".label .name", "Machine");
	time_zooms(browser, "zoom, only threads");
	print_peak_memory(viewer.child->pid);
	browser_stop(browser);
	viewer_stop(viewer);
	return 0;
}
