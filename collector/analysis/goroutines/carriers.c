// SPDX-License-Identifier: GPL-2.0-only
/* Which goroutine was on which thread when, and which processes ran Go. */
#include "analysis/goroutines/goroutines_private.h"

const struct thread *goroutines_current(const struct timeline *timeline,
					const struct thread *thread)
{
	const struct goroutine *goroutine =
		timeline->goroutines ? carried_by(timeline->goroutines, thread) : NULL;

	return goroutine ? goroutine->thread : thread;
}

static const struct go_process *find_process(const struct timeline *timeline,
					     const struct process *process)
{
	return timeline->goroutines ? slots_get(&timeline->goroutines->processes, process->index) :
				      NULL;
}

bool goroutines_in_process(const struct timeline *timeline, const struct process *process, u64 time)
{
	const struct go_process *go = find_process(timeline, process);

	return go && time >= go->go_since && time < go->go_until;
}

const struct thread *goroutine_standing_for(const struct timeline *timeline,
					    const struct thread *thread, u64 time)
{
	const struct go_process *go = find_process(timeline, thread->process);
	const struct goroutine *main = go && go->leader == thread ? go->exiting ?: go->main : NULL;

	return main && main->life->start < time && time <= main->life->end ? main->thread : NULL;
}

const struct thread *goroutine_exiting(const struct timeline *timeline,
				       const struct process *process, u64 time)
{
	const struct go_process *go = find_process(timeline, process);

	return go && go->exiting && time >= go->exiting_since ? go->exiting->thread : NULL;
}

const struct thread *goroutine_on(const struct timeline *timeline, const struct thread *thread,
				  u64 time)
{
	const struct carrier *carrier =
		timeline->goroutines ? slots_get(&timeline->goroutines->carriers, thread->index) :
				       NULL;
	struct stint stint;

	if (!carrier || !series_at(carrier->stints, time, &stint) || time >= stint.end)
		return NULL;
	return timeline_thread(timeline, stint.other);
}

bool goroutine_last_stint(const struct timeline *timeline, const struct thread *goroutine, u64 time,
			  struct stint *stint)
{
	const struct goroutine *own = slots_get(&timeline->goroutines->by_thread, goroutine->index);

	return series_at(own->stints, time, stint);
}

const struct thread *goroutine_carrier(const struct timeline *timeline, const struct thread *actor,
				       u64 time)
{
	const struct goroutine *own;
	struct stint stint;

	if (!actor || !actor->goroutine)
		return actor;
	if (goroutine_last_stint(timeline, actor, time, &stint))
		return timeline_thread(timeline, stint.other);
	own = slots_get(&timeline->goroutines->by_thread, actor->index);
	return own->process->leader;
}
