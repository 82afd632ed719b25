// SPDX-License-Identifier: GPL-2.0-only
/*
 * A goroutine's states, from the scheduler's events and those of the threads that carry it.
 *
 *   events     create   run         stop      ready by B  run              stop(exit)   create
 *   thread 1            |== running ==|
 *   thread 2                                              |= running =|disk|==|
 *   goroutine  |runnable|== running ==|blocked, B|runnable|= running =|disk|==|...forked|
 *
 * Go gives the record of a goroutine that has ended to the next, and so does this: the time in
 * between is an INTERVAL_FORKED. One that is first seen in mid-life had been parked since the
 * probes went in, or else they would have shown it.
 */
#include "analysis/goroutines/goroutines_private.h"
#include "trace/sched_state.h"

static struct go_process *process_of(struct goroutines *goroutines, const struct process *of)
{
	struct go_process *process = slots_get(&goroutines->processes, of->index);

	if (likely(process))
		return process;
	process = g_new0(struct go_process, 1);
	process->followed_since = UINT64_MAX;
	return slots_set(&goroutines->processes, of->index, process);
}

static struct go_process *take_as_go(struct goroutines *goroutines, const struct thread *thread)
{
	struct go_process *process = process_of(goroutines, thread->process);

	if (unlikely(!process->leader)) {
		process->leader = catalog_find_thread(goroutines->timeline->catalog, thread->host,
						      thread->process->pid) ?:
					  thread;
		process->go_since = process->executed_at;
	}
	process->go_until = UINT64_MAX;
	return process;
}

/* Takes the interval's kind and end. */
static void add_interval(struct goroutines *goroutines, struct goroutine *goroutine,
			 struct interval interval)
{
	interval.start = goroutine->since;
	interval.end = MAX(interval.end, interval.start);
	if (interval.start == interval.end && interval.waker == NO_INDEX)
		return;
	goroutine->since = interval.end;
	timeline_keep_interval(goroutines->timeline, goroutine->thread, &interval);
}

static struct interval plain(enum state state, u64 end)
{
	return (struct interval){
		.end = end, .state = state, .cpu = CPU_UNKNOWN, .waker = NO_INDEX, .stack = NO_INDEX
	};
}

static struct interval parked(u8 why, u64 end)
{
	struct interval interval = plain(STATE_BLOCKED, end);

	interval.flags = INTERVAL_PARKED;
	interval.request = why;
	if (why == WL_GO_NETWORK)
		interval.state = STATE_NETWORK;
	else if (why == WL_GO_SLEEP)
		interval.state = STATE_TIMER;
	return interval;
}

static struct interval current_park(const struct goroutine *goroutine, u64 end)
{
	struct interval interval = parked(goroutine->why, end);

	if (goroutine->stack && goroutine->why < WL_NR_GO_STOPS)
		interval.stack = goroutine->stack->index;
	return interval;
}

static struct interval forked(const struct thread *parent, u64 end)
{
	struct interval interval = parked(WL_GO_EXIT, end);

	interval.flags |= INTERVAL_FORKED | INTERVAL_WOKEN;
	interval.waker = parent ? parent->index : NO_INDEX;
	return interval;
}

static void note_sleep(struct goroutines *goroutines, struct goroutine *goroutine)
{
	goroutine->life->sleeps++;
	syscall_spans_left_cpu(goroutines->timeline->syscalls, goroutine->thread);
}

void goroutines_mirror(struct goroutines *goroutines, const struct thread *thread,
		       const struct interval *interval)
{
	struct goroutine *goroutine = carried_by(goroutines, thread);

	if (!goroutine || interval->end < goroutine->since)
		return;
	if (state_is_sleep(interval->state))
		note_sleep(goroutines, goroutine);
	else if (interval->state != STATE_RUNNING)
		syscall_spans_left_cpu(goroutines->timeline->syscalls, goroutine->thread);
	add_interval(goroutines, goroutine, *interval);
}

static void end_stint(struct goroutines *goroutines, struct goroutine *goroutine, u64 time)
{
	struct carrier *carrier = g_steal_pointer(&goroutine->carrier);
	struct stint stint = { carrier->since, time, carrier->thread->index };
	struct timeline *timeline = goroutines->timeline;

	series_add(&goroutine->stints, timeline->spool, &stint, sizeof(stint));
	stint.other = goroutine->thread->index;
	series_add(&carrier->stints, timeline->spool, &stint, sizeof(stint));
	carrier->goroutine = NULL;
	syscall_spans_set_audience(timeline->syscalls, carrier->thread, FOR_ALL);
}

/* For when an event does not follow from the last one. Its state since then is unknown. */
static void lose(struct goroutines *goroutines, struct goroutine *goroutine, u64 time)
{
	if (goroutine->carrier)
		end_stint(goroutines, goroutine, time);
	give_up_retry(goroutines, goroutine);
	goroutine->phase = GOROUTINE_LOST;
}

/* What it did in a gap, and so what it was doing before one, is unknown. */
static void pass_gap(struct goroutines *goroutines, struct goroutine *goroutine, u64 time)
{
	u64 gap_end = goroutines->gap_end[goroutine->thread->host];

	if (likely(goroutine->since >= gap_end))
		return;
	if (goroutine->phase != GOROUTINE_PARKED) {
		lose(goroutines, goroutine, time);
		return;
	}
	give_up_retry(goroutines, goroutine);
	add_interval(goroutines, goroutine, plain(STATE_UNKNOWN, MIN(gap_end, time)));
	goroutine->why = PARKED_UNSEEN;
}

static struct goroutine *goroutine_create(struct goroutines *goroutines, struct go_process *process,
					  const struct event *ev)
{
	struct goroutine *goroutine = g_new0(struct goroutine, 1);
	struct timeline *timeline = goroutines->timeline;

	goroutine->thread = catalog_add_goroutine(timeline->catalog, ev->thread,
						  CLAMP(ev->go_run.goroutine, 1, UINT32_MAX));
	goroutine->process = process;
	goroutine->since = ev->time;
	goroutine->phase = GOROUTINE_ENDED;
	goroutine->life = states_add_life(timeline->states, goroutine->thread, ev->time);
	syscall_spans_set_audience(timeline->syscalls, goroutine->thread, FOR_ACTORS);
	g_hash_table_insert(process->by_number, INT_KEY(ev->go_run.goroutine), goroutine);
	return slots_set(&goroutines->by_thread, goroutine->thread->index, goroutine);
}

/* The past of one that is first seen in mid-life. */
static void make_up_past(struct goroutines *goroutines, struct goroutine *goroutine,
			 const struct event *ev)
{
	const struct go_process *process = goroutine->process;
	u64 from = goroutines->timeline->trace->from;

	goroutine->phase = GOROUTINE_PARKED;
	goroutine->why = PARKED_UNSEEN;
	/* It has been on this thread all along, which can tell the rest. */
	if (ev->type == WL_EV_GO_STOP && !slots_get(&goroutines->carriers, ev->thread->index)) {
		add_interval(goroutines, goroutine, forked(ev->thread, ev->time));
		return;
	}
	goroutine->since = goroutine->life->start = MAX(process->executed_at, from);
	if (process->executed_at > from)
		add_interval(goroutines, goroutine, forked(process->leader, process->executed_at));
	add_interval(goroutines, goroutine, parked(PARKED_UNFOLLOWED, process->followed_since));
}

static struct goroutine *goroutine_of(struct goroutines *goroutines, const struct event *ev)
{
	struct go_process *process = take_as_go(goroutines, ev->thread);
	struct goroutine *goroutine;

	if (unlikely(!process->by_number)) {
		process->by_number = g_hash_table_new(NULL, NULL);
		process->followed_since = MIN(process->followed_since, ev->time);
		timeline_bring_in_goroutines(goroutines->timeline);
	}
	goroutine = g_hash_table_lookup(process->by_number, INT_KEY(ev->go_run.goroutine));
	if (unlikely(!goroutine)) {
		goroutine = goroutine_create(goroutines, process, ev);
		if (ev->type != WL_EV_GO_CREATE)
			make_up_past(goroutines, goroutine, ev);
	}
	pass_gap(goroutines, goroutine, ev->time);
	return goroutine;
}

static void catch_up(struct goroutines *goroutines, struct goroutine *goroutine, u64 time)
{
	lose(goroutines, goroutine, time);
	add_interval(goroutines, goroutine, plain(STATE_UNKNOWN, time));
}

/*
 * Who did what the event says; NULL for a timer or the runtime. A thread that has yet to show
 * its goroutine has been running the same one all along, and stands for it.
 */
static const struct thread *doer_of(const struct goroutines *goroutines, const struct event *ev)
{
	const struct carrier *carrier = slots_get(&goroutines->carriers, ev->thread->index);

	if (ev->go_ready.by != WL_GO_BY_GOROUTINE)
		return NULL;
	if (!carrier)
		return ev->thread;
	return carrier->goroutine ? carrier->goroutine->thread : NULL;
}

static void on_create(void *context, const struct event *ev)
{
	struct goroutines *goroutines = context;
	struct goroutine *goroutine = goroutine_of(goroutines, ev);
	/* Like a timer's function, the main goroutine is started from the thread's own stack. */
	bool is_main = goroutine->life->start == ev->time && goroutine->process->executed_at &&
		       ev->go_create.by != WL_GO_BY_GOROUTINE &&
		       g_hash_table_size(goroutine->process->by_number) == 1;
	struct interval birth = forked(is_main ? ev->thread : doer_of(goroutines, ev), ev->time);

	if (is_main)
		goroutine->process->main = goroutine;
	else if (ev->go_create.by == WL_GO_BY_TIMER)
		birth.state = STATE_TIMER;
	lose(goroutines, goroutine, ev->time);
	birth.start = goroutine->since;
	goroutine->since = ev->time;
	timeline_keep_interval(goroutines->timeline, goroutine->thread, &birth);
	goroutine->phase = GOROUTINE_READY;
	goroutine->why = WL_GO_OTHER;
	goroutines->observer.created(goroutines->observer.context, doer_of(goroutines, ev),
				     goroutine->thread, birth.start, ev->time);
}

static void end_park(struct goroutines *goroutines, struct goroutine *goroutine,
		     const struct thread *waker, struct interval sleep)
{
	u64 since = goroutine->since;

	sleep.waker = waker ? waker->index : NO_INDEX;
	add_interval(goroutines, goroutine, sleep);
	goroutines->observer.woken(goroutines->observer.context, waker, goroutine->thread, since,
				   sleep.end);
	goroutine->retry_at = sleep.end;
}

static void on_ready(void *context, const struct event *ev)
{
	struct goroutines *goroutines = context;
	struct goroutine *goroutine = goroutine_of(goroutines, ev);
	struct interval sleep = current_park(goroutine, ev->time);

	/* The collector readies a goroutine that it has preempted. */
	if (goroutine->phase == GOROUTINE_READY)
		return;
	sleep.flags |= INTERVAL_WOKEN;
	sleep.state = ev->go_ready.by == WL_GO_BY_TIMER ? STATE_TIMER : STATE_BLOCKED;
	if (goroutine->phase == GOROUTINE_PARKED)
		end_park(goroutines, goroutine, doer_of(goroutines, ev), sleep);
	else
		catch_up(goroutines, goroutine, ev->time);
	goroutine->phase = GOROUTINE_READY;
}

static struct interval waiting_to_run(const struct goroutine *goroutine, u64 end)
{
	struct interval interval = plain(STATE_RUNNABLE, end);

	interval.flags = goroutine->why == WL_GO_YIELD ? INTERVAL_PREEMPTED : 0;
	return interval;
}

static struct carrier *carrier_of(struct goroutines *goroutines, const struct thread *thread)
{
	struct carrier *carrier = slots_get(&goroutines->carriers, thread->index);

	if (likely(carrier))
		return carrier;
	carrier = g_new0(struct carrier, 1);
	carrier->thread = thread;
	g_ptr_array_add(goroutines->all_carriers, carrier);
	return slots_set(&goroutines->carriers, thread->index, carrier);
}

/* A busy scheduler asks the netpoller only every 10 ms, and that is no fault of the network's. */
static u64 could_go_on_at(struct goroutines *goroutines, struct goroutine *goroutine, u64 now)
{
	const struct goroutine_observer *observer = &goroutines->observer;
	u64 arrived = 0;

	if (goroutine->is_retrying)
		arrived = observer->data_arrived_at(
			observer->context, goroutine->thread,
			syscall_spans_latest(goroutines->timeline->syscalls, goroutine->thread));
	return arrived > goroutine->since && arrived < now ? arrived : now;
}

static void on_run(void *context, const struct event *ev)
{
	struct goroutines *goroutines = context;
	struct goroutine *goroutine = goroutine_of(goroutines, ev);
	struct carrier *carrier = carrier_of(goroutines, ev->thread);

	if (unlikely(carrier->goroutine))
		lose(goroutines, carrier->goroutine, ev->time);
	if (goroutine->phase == GOROUTINE_PARKED)
		end_park(goroutines, goroutine, NULL,
			 current_park(goroutine, could_go_on_at(goroutines, goroutine, ev->time)));
	if (goroutine->phase == GOROUTINE_PARKED || goroutine->phase == GOROUTINE_READY)
		add_interval(goroutines, goroutine, waiting_to_run(goroutine, ev->time));
	else
		catch_up(goroutines, goroutine, ev->time);
	/* Its stop may be lost, and then another's syscalls would be taken for its own. */
	if (unlikely(ev->time < goroutines->gap_end[ev->host])) {
		lose(goroutines, goroutine, ev->time);
		return;
	}
	goroutine->phase = GOROUTINE_CARRIED;
	goroutine->carrier = carrier;
	carrier->goroutine = goroutine;
	carrier->since = ev->time;
	syscall_spans_set_audience(goroutines->timeline->syscalls, ev->thread, FOR_THREADS);
}

static void on_stop(void *context, const struct event *ev)
{
	struct goroutines *goroutines = context;
	struct goroutine *goroutine = goroutine_of(goroutines, ev);
	struct carrier *carrier = carrier_of(goroutines, ev->thread);
	u8 why = ev->go_stop.why < WL_NR_GO_STOPS ? ev->go_stop.why : WL_GO_OTHER;
	struct interval running = plain(STATE_RUNNING, ev->time);

	running.cpu = ev->cpu;
	if (likely(carrier->goroutine == goroutine)) {
		add_interval(goroutines, goroutine, running);
		end_stint(goroutines, goroutine, ev->time);
	} else {
		if (carrier->goroutine)
			lose(goroutines, carrier->goroutine, ev->time);
		catch_up(goroutines, goroutine, ev->time);
	}
	if (why != WL_GO_NETWORK && why != WL_GO_YIELD)
		give_up_retry(goroutines, goroutine);
	goroutine->why = why;
	goroutine->stack =
		catalog_stack(goroutines->timeline->catalog, ev->host, ev->go_stop.stack);
	if (why == WL_GO_YIELD) {
		goroutine->phase = GOROUTINE_READY;
	} else if (why == WL_GO_EXIT) {
		goroutine->phase = GOROUTINE_ENDED;
	} else {
		goroutine->phase = GOROUTINE_PARKED;
		note_sleep(goroutines, goroutine);
	}
}

/* Brings its intervals up to a time after which there are no more of its events. */
static void cut_off(struct goroutines *goroutines, struct goroutine *goroutine, u64 time)
{
	pass_gap(goroutines, goroutine, time);
	if (goroutine->phase == GOROUTINE_PARKED)
		add_interval(goroutines, goroutine, current_park(goroutine, time));
	else if (goroutine->phase == GOROUTINE_READY)
		add_interval(goroutines, goroutine, waiting_to_run(goroutine, time));
	if (goroutine->carrier)
		end_stint(goroutines, goroutine, time);
	goroutine->life->end = goroutine->life->last_active = goroutine->since;
}

static void stop_following(struct goroutines *goroutines, struct go_process *process, u64 time)
{
	struct goroutine *goroutine;
	GHashTableIter iter;

	process->followed_since = UINT64_MAX;
	if (!process->by_number)
		return;
	g_hash_table_iter_init(&iter, process->by_number);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&goroutine)) {
		give_up_retry(goroutines, goroutine);
		/* The end of this wait will not be seen. */
		if (goroutine->phase == GOROUTINE_PARKED && goroutine->why != WL_GO_SLEEP)
			goroutine->why = PARKED_UNFOLLOWED;
		cut_off(goroutines, goroutine, time);
		if (goroutine->phase != GOROUTINE_ENDED)
			goroutine->phase = GOROUTINE_PARKED;
		goroutine->why = PARKED_UNFOLLOWED;
	}
	g_clear_pointer(&process->by_number, g_hash_table_unref);
}

static void on_process(void *context, const struct event *ev)
{
	struct go_process *process = take_as_go(context, ev->thread);

	if (ev->go_process.followed)
		process->followed_since = MIN(process->followed_since, ev->time);
	else
		stop_following(context, process, ev->time);
}

/* An older trace shows Go by the futexes of its runtime, unless the program was stripped. */
static void on_variable(void *goroutines, const struct event *ev)
{
	g_autofree char *name = event_string(ev, 0);

	if (g_str_has_prefix(name, "runtime.m0") || g_str_has_prefix(name, "runtime.sched"))
		take_as_go(goroutines, ev->thread);
}

static void on_exec(void *goroutines, const struct event *ev)
{
	struct go_process *process = process_of(goroutines, ev->thread->process);

	stop_following(goroutines, process, ev->time);
	process->executed_at = ev->time;
	process->go_until = MIN(process->go_until, ev->time);
}

static void on_loss(void *context, const struct event *ev)
{
	struct goroutines *goroutines = context;
	u64 *gap_end = &goroutines->gap_end[ev->host];

	if (!sched_loss_is_gap(ev->lost.cause))
		return;
	*gap_end = MAX(*gap_end, ev->time + ev->lost.duration_ns);
	for (guint i = 0; i < goroutines->all_carriers->len; i++) {
		const struct carrier *carrier = goroutines->all_carriers->pdata[i];

		if (carrier->goroutine && carrier->thread->host == ev->host)
			lose(goroutines, carrier->goroutine, ev->time);
	}
}

void goroutines_watch(struct timeline *timeline, const struct goroutine_observer *observer)
{
	struct goroutines *goroutines = g_new0(struct goroutines, 1);

	goroutines->timeline = timeline;
	goroutines->observer = *observer;
	goroutines->all_carriers = g_ptr_array_new();
	timeline->goroutines = goroutines;
	timeline_listen_to(timeline, WL_EV_GO_PROCESS, on_process, goroutines);
	timeline_listen_to(timeline, WL_EV_GO_CREATE, on_create, goroutines);
	timeline_listen_to(timeline, WL_EV_GO_READY, on_ready, goroutines);
	timeline_listen_to(timeline, WL_EV_GO_RUN, on_run, goroutines);
	timeline_listen_to(timeline, WL_EV_GO_STOP, on_stop, goroutines);
	timeline_listen_to(timeline, WL_EV_VARIABLE, on_variable, goroutines);
	timeline_listen_to(timeline, WL_EV_SCHED_PROCESS_EXEC, on_exec, goroutines);
	timeline_listen_to(timeline, WL_EV_LOST, on_loss, goroutines);
}

static void find_ends_of_processes(struct goroutines *goroutines, u64 end)
{
	const struct timeline *timeline = goroutines->timeline;

	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		const struct thread *thread = timeline_thread(timeline, i);
		const struct life *life = states_life(timeline->states, thread);
		struct go_process *process =
			slots_get(&goroutines->processes, thread->process->index);

		if (process && life && !thread->goroutine)
			process->end = MAX(process->end, thread->dead ? life->end : end);
	}
}

void goroutines_finish(struct goroutines *goroutines, u64 end)
{
	if (!goroutines->by_thread.count)
		return;
	find_ends_of_processes(goroutines, end);
	for (u32 i = 0; i < goroutines->by_thread.count; i++) {
		struct goroutine *goroutine = goroutines->by_thread.items[i];
		const struct go_process *process = goroutine ? goroutine->process : NULL;

		if (!goroutine)
			continue;
		/* Whichever thread is the last to go takes the process apart, on its behalf. */
		if (goroutine == process->exiting)
			add_interval(goroutines, goroutine, plain(STATE_RUNNING, process->end));
		goroutine->is_retrying = false;
		cut_off(goroutines, goroutine, process->end);
	}
}

static void go_process_destroy(void *pointer)
{
	struct go_process *process = pointer;

	g_clear_pointer(&process->by_number, g_hash_table_unref);
	g_free(process);
}

void goroutines_destroy(struct goroutines *goroutines)
{
	if (!goroutines)
		return;
	slots_release(&goroutines->processes, go_process_destroy);
	slots_release(&goroutines->by_thread, g_free);
	slots_release(&goroutines->carriers, g_free);
	g_ptr_array_unref(goroutines->all_carriers);
	g_free(goroutines);
}
