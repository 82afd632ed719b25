// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread that kills its child when a timer runs out was waiting for the child.
 *
 *	timeout  fork sigsuspend ........ 1 s ........| kill(child) wait4
 *	child         === read ........................| dies
 *
 * A timer ended the parent's sleep, and the parent ended the child's. Neither is
 * what the user wants to know. So the parent's sleep leads to the child, and the
 * child's counts as unfinished, which unfinished.c explains.
 *
 * A test that lets a server run for a second also sleeps and then kills, but it was
 * not waiting for the server. Go, Java and event loops sleep in the same syscalls
 * either way. So the link leads to the child only if the syscall waits for children,
 * signals or named descriptors, or if the parent checks on the child before each
 * sleep. Otherwise the sleep stays a timer's, and the link only names the victim.
 */
#include <signal.h>
#include <sys/wait.h>

#include "analysis/graph/provider.h"

/* How many threads may pass a timer's expiry on before one of them sends the signal. */
#define MAX_RELAYS 4
/* Giving up runs code for the first time, and may log: that takes longer than going back to sleep. */
#define GIVING_UP_NS (20 * NSEC_PER_MSEC)

struct kill {
	u64 start;
	u64 end;
	s32 pid;
	u32 reserved;
};

struct supervisor {
	struct series *kills;
	struct series *checks; /* u64: the times of waits that found no child ended */
};

/* These numbers are the same on every architecture. */
static bool ends_programs(u64 signal)
{
	return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGABRT ||
	       signal == SIGKILL || signal == SIGALRM || signal == SIGTERM;
}

/* Whether the thread did little between a wait that ended then and this later time. */
static bool is_prompt(struct graph *graph, const struct thread *thread, u64 since, u64 end,
		      u64 time)
{
	u64 most = MAX(GIVING_UP_NS, brief_work(end - since));

	return busy_between(graph, thread, end, time, most) <= most;
}

static struct supervisor *supervisor_of(struct graph *graph, const struct thread *thread)
{
	return slots_get(&graph->supervisors, thread->index) ?:
		       slots_set(&graph->supervisors, thread->index, g_new0(struct supervisor, 1));
}

static void on_syscall(void *context, const struct thread *thread, const struct syscall_span *span)
{
	struct graph *graph = context;
	enum syscall_kind kind;
	struct kill kill;

	if (span->ret)
		return;
	kind = syscall_kind(&graph->kinds, thread->host, span->id);
	if (kind == SYSCALL_WAIT && !(span->flags & SYSCALL_NO_EXIT)) {
		series_add(&supervisor_of(graph, thread)->checks, graph->timeline->spool,
			   &span->start, sizeof(span->start));
	} else if (kind == SYSCALL_KILL && ends_programs((u32)span->extra)) {
		kill = (struct kill){ span->start, span->end, (s32)span->arg };
		series_add(&supervisor_of(graph, thread)->kills, graph->timeline->spool, &kill,
			   sizeof(kill));
	}
}

void deadlines_watch(struct graph *graph)
{
	timeline_listen(graph->timeline,
			&(struct timeline_listener){ .syscall = on_syscall, .context = graph });
}

bool checked_on_children(struct graph *graph, const struct thread *thread,
			 const struct interval *sleep)
{
	const struct supervisor *supervisor = slots_get(&graph->supervisors, thread->index);
	u64 checked;

	return supervisor && series_at(supervisor->checks, sleep->start, &checked) &&
	       !sleeps_between(graph, thread, checked, sleep->start);
}

bool killed_between(struct graph *graph, const struct thread *thread, u64 from, u64 to)
{
	const struct supervisor *supervisor = slots_get(&graph->supervisors, thread->index);
	struct kill kill;

	return supervisor && series_at(supervisor->kills, to, &kill) && kill.start >= from;
}

static bool is_woken_during(struct graph *graph, const struct thread *child, u32 waker,
			    const struct kill *kill)
{
	struct interval sleep;

	return timeline_state_at(graph->timeline, child, kill->start, &sleep) &&
	       sleep.waker == waker && sleep.end <= kill->end;
}

/* In a container, or with a pidfd, the argument is not the pid that the trace knows. */
static const struct thread *find_victim(struct graph *graph, const struct thread *killer,
					const struct kill *kill, u64 time)
{
	const struct thread *child = NULL;

	if (kill->pid != INT32_MIN)
		child = living_child(graph, killer->process, ABS(kill->pid), time);
	if (child)
		return child;
	child = living_child(graph, killer->process, 0, time);
	return child && is_woken_during(graph, child, killer->index, kill) ? child : NULL;
}

/* The start of the run of plain sleeps, up to this one, that each follow a check. */
static u64 start_of_checking(struct graph *graph, const struct sleep *sleep)
{
	u64 start = sleep->interval->start, ran;
	struct interval earlier;

	while (sleep_before(graph, sleep->thread, start, sleep->context->floor, &earlier, &ran) &&
	       earlier.state == STATE_TIMER && ran <= brief_work(sleep->interval->end - start) &&
	       checked_on_children(graph, sleep->thread, &earlier))
		start = earlier.start;
	return start;
}

static bool waits_for_more_than_time(const struct sleep *sleep)
{
	return sleep->kind == SYSCALL_WAIT || sleep->kind == SYSCALL_SIGNAL_WAIT ||
	       syscall_reads(sleep->kind) ||
	       (syscall_polls_descriptors(sleep->kind, &sleep->syscall) &&
		syscall_polled_set(&sleep->syscall));
}

bool provide_deadline(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct supervisor *supervisor = slots_get(&graph->supervisors, sleep->thread->index);
	const struct interval *interval = sleep->interval;
	const struct thread *victim;
	struct kill kill;

	if (!supervisor || !interval->end ||
	    !series_get(supervisor->kills, series_count_until(supervisor->kills, interval->end - 1),
			&kill) ||
	    !is_prompt(graph, sleep->thread, interval->start, interval->end, kill.start))
		return false;
	victim = find_victim(graph, sleep->thread, &kill, interval->end - 1);
	if (!victim)
		return false;
	link->killer = sleep->thread->index;
	link->victim = victim->index;
	if (!waits_for_more_than_time(sleep)) {
		/* The next providers say what kind of link it is. */
		if (!checked_on_children(graph, sleep->thread, interval))
			return false;
		link->since = start_of_checking(graph, sleep);
	}
	link->kind = LINK_DEADLINE;
	link->flags |= LINK_INFERRED;
	link->source = victim->index;
	link->sent = graph_end_of_wait(graph, victim->index, interval->end);
	return true;
}

/*
 * A timer's expiry is passed on within a process, by a signal, or by a child such as
 * sleep(1) that exits. A server's reply is not that, even if a timer caused it.
 */
static bool passes_expiry_on(struct graph *graph, const struct thread *thread,
			     const struct interval *sleep)
{
	const struct thread *waker = timeline_thread(graph->timeline, sleep->waker);
	struct syscall_span span;

	return waker && sleep->state == STATE_BLOCKED &&
	       (waker->process == thread->process || graph_ended_by_exit(graph, sleep) ||
		(graph_syscall_at(graph, thread, sleep->end - 1, &span) &&
		 syscall_was_interrupted(&span)));
}

/* Whether a timer, maybe by way of other threads, had just woken the thread at this time. */
static bool acts_on_timer(struct graph *graph, const struct thread *thread, u64 time)
{
	struct interval sleep;
	u64 ran;

	for (int relay = 0; relay < MAX_RELAYS; relay++) {
		if (!sleep_before(graph, thread, time, 0, &sleep, &ran) ||
		    !is_prompt(graph, thread, sleep.start, sleep.end, time))
			return false;
		if (sleep.state == STATE_TIMER)
			return true;
		if (!passes_expiry_on(graph, thread, &sleep))
			return false;
		thread = timeline_thread(graph->timeline, sleep.waker);
		time = sleep.end;
	}
	return false;
}

static bool dies_of_signal(struct graph *graph, const struct sleep *sleep)
{
	const struct process *process = sleep->thread->process;
	int status = (int)process->exit_status;
	u64 exit_time;

	return syscall_was_interrupted(&sleep->syscall) && process->exited && WIFSIGNALED(status) &&
	       ends_programs(WTERMSIG(status)) &&
	       find_exit_time(graph, sleep->thread, &exit_time) &&
	       !sleeps_between(graph, sleep->thread, sleep->interval->end, exit_time);
}

/* A killer whose history is not recorded, such as a CI runner, is taken to have had a deadline. */
u32 killer_at_deadline(struct graph *graph, const struct sleep *sleep)
{
	const struct interval *interval = sleep->interval;
	const struct supervisor *waker = slots_get(&graph->supervisors, interval->waker);
	struct kill kill;

	if (!graph_has_history(graph, interval->waker)) {
		if (!dies_of_signal(graph, sleep))
			return NO_INDEX;
		return interval->state == STATE_TIMER ? sleep->thread->index : interval->waker;
	}
	if (!waker || !series_at(waker->kills, interval->end, &kill) || kill.end < interval->end ||
	    !acts_on_timer(graph, timeline_thread(graph->timeline, interval->waker), kill.start))
		return NO_INDEX;
	return interval->waker;
}
