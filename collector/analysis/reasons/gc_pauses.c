// SPDX-License-Identifier: GPL-2.0-only
/*
 * A pause is a stall of the thread that makes it, and of each goroutine that it keeps waiting:
 *
 *	collector    ====|== gc_begin ........ gc_end ==|====
 *	goroutine    ======|........ runnable ............|==
 *	its stall          |------------ gc ------------|
 *
 * The JVM's threads sleep until the collector wakes them, so those are left to graph/gc.c.
 */
#include "analysis/reasons/gc_pauses.h"

#include "analysis/goroutines/goroutines.h"
#include "trace/sched_state.h"

/* A goroutine that waits for a thread through more pauses than this is starved anyway. */
#define MAX_PAUSES_WAITED 64

struct process_pauses {
	struct series *ended;
	struct gc_pause open;
	bool is_open;
};

struct gc_pauses {
	struct timeline *timeline;
	struct reasons *reasons;
	struct slots processes;
};

static void end_pause(struct gc_pauses *pauses, struct process_pauses *process, u64 time)
{
	struct gc_pause *pause = process ? &process->open : NULL;

	if (!process || !process->is_open)
		return;
	process->is_open = false;
	pause->end = time;
	reasons_close_stall(pauses->reasons, timeline_thread(pauses->timeline, pause->collector),
			    time);
	series_add(&process->ended, pauses->timeline->spool, pause, sizeof(*pause));
}

static struct process_pauses *pauses_of(const struct gc_pauses *pauses,
					const struct process *process)
{
	return slots_get(&pauses->processes, process->index);
}

static void on_begin(void *context, const struct event *ev)
{
	struct gc_pauses *pauses = context;
	struct process_pauses *process = pauses_of(pauses, ev->thread->process);
	struct evidence evidence = { REASON_GC, MIN(ev->gc_begin.runtime, WL_NR_RUNTIMES) };

	if (!process)
		process = slots_set(&pauses->processes, ev->thread->process->index,
				    g_new0(struct process_pauses, 1));
	/* The end of the last one is missing, so nothing is known of its length. */
	end_pause(pauses, process, process->open.start);
	if (evidence.variant == WL_RUNTIME_JVM)
		reasons_expect_links(pauses->reasons);
	process->is_open = true;
	process->open = (struct gc_pause){ ev->time, 0, ev->thread->index,
					   evidence_id(pauses->reasons, &evidence) };
	reasons_open_stall(pauses->reasons, ev->thread, ev->time, process->open.evidence);
}

/* A process may also exit or execute in a pause. */
static void on_end(void *pauses, const struct event *ev)
{
	struct process_pauses *process = pauses_of(pauses, ev->thread->process);

	if (process &&
	    (ev->type != WL_EV_SCHED_PROCESS_EXIT || ev->thread->index == process->open.collector))
		end_pause(pauses, process, ev->time);
}

static void end_all(void *context, u64 time)
{
	struct gc_pauses *pauses = context;

	for (u32 i = 0; i < pauses->processes.count; i++)
		end_pause(pauses, pauses->processes.items[i], time);
}

static void on_loss(void *pauses, const struct event *ev)
{
	if (sched_loss_is_gap(ev->lost.cause))
		end_all(pauses, ev->time);
}

static void on_goroutine_run(void *context, const struct event *ev)
{
	struct gc_pauses *pauses = context;
	const struct process_pauses *process = pauses_of(pauses, ev->thread->process);
	const struct thread *goroutine;
	struct interval waited;
	struct gc_pause pause;
	u64 first, count;

	if (!process || !pauses->timeline->goroutines)
		return;
	goroutine = goroutines_current(pauses->timeline, ev->thread);
	if (!goroutine->goroutine ||
	    !timeline_state_at(pauses->timeline, goroutine, ev->time - 1, &waited) ||
	    waited.state != STATE_RUNNABLE)
		return;
	count = series_count(process->ended);
	for (first = count; count - first < MAX_PAUSES_WAITED &&
			    series_get(process->ended, first - 1, &pause) &&
			    pause.end > waited.start;)
		first--;
	for (; series_get(process->ended, first, &pause); first++)
		reasons_add_stall(pauses->reasons, goroutine,
				  (struct stall){ MAX(pause.start, waited.start), pause.end,
						  pause.evidence, 1 });
}

struct gc_pauses *gc_pauses_create(struct timeline *timeline, struct reasons *reasons)
{
	struct gc_pauses *pauses = g_new0(struct gc_pauses, 1);

	pauses->timeline = timeline;
	pauses->reasons = reasons;
	timeline_listen_to(timeline, WL_EV_GC_BEGIN, on_begin, pauses);
	timeline_listen_to(timeline, WL_EV_GC_END, on_end, pauses);
	timeline_listen_to(timeline, WL_EV_SCHED_PROCESS_EXIT, on_end, pauses);
	timeline_listen_to(timeline, WL_EV_SCHED_PROCESS_EXEC, on_end, pauses);
	timeline_listen_to(timeline, WL_EV_LOST, on_loss, pauses);
	timeline_listen_to(timeline, WL_EV_GO_RUN, on_goroutine_run, pauses);
	timeline_listen(timeline,
			&(struct timeline_listener){ .finish = end_all, .context = pauses });
	return pauses;
}

void gc_pauses_destroy(struct gc_pauses *pauses)
{
	slots_release(&pauses->processes, g_free);
	g_free(pauses);
}

bool gc_pause_before(const struct gc_pauses *pauses, const struct process *process, u64 time,
		     struct gc_pause *pause)
{
	const struct process_pauses *own = pauses_of(pauses, process);

	return unlikely(own) && time && series_at(own->ended, time - 1, pause);
}
