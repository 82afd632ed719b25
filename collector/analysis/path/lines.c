// SPDX-License-Identifier: GPL-2.0-only
/* Picks, from all that a group of segments has added up, what is worth saying on its line. */
#include "analysis/path/groups.h"

#define MIN_BREAKDOWN_PERCENT 10
#define POLLING_MIN_SLEEPS 8
#define POLLING_MAX_SLEEP_NS (50 * NSEC_PER_MSEC)

static const struct process *find_namesake(const struct path_summary *summary,
					   const struct thread *thread)
{
	g_autoptr(GArray) threads = tally_ranked(&summary->by_thread);

	for (guint i = 0; i < threads->len; i++) {
		const struct thread *other = entry_at(threads, i)->key;

		if (other->comm == thread->comm &&
		    other->process->command_line != thread->process->command_line)
			return other->process;
	}
	return NULL;
}

/*
 * Widens the waiter to all of its name that wait in the same place, such as a
 * thread for each request, and returns their time.
 */
static u64 widen_to_namesakes(const GArray *waiters, struct place *waiter)
{
	u64 ns = 0;

	for (guint i = 0; i < waiters->len; i++) {
		const struct place *other = entry_at(waiters, i)->key;

		if (other->comm != waiter->comm || other->wait.function != waiter->wait.function ||
		    other->wait.syscall != waiter->wait.syscall)
			continue;
		ns += entry_at(waiters, i)->amount;
		if (other->thread != waiter->thread)
			waiter->thread = NULL;
		if (!wait_objects_equal(&other->wait.object, &waiter->wait.object))
			waiter->wait.object = (struct wait_object){};
	}
	return ns;
}

struct place main_waiter(const struct group *group)
{
	g_autoptr(GArray) waiters = tally_ranked(&group->tallies[TALLY_WAITERS]);
	struct place waiter, nobody = {};

	if (!waiters->len)
		return nobody;
	waiter = *(const struct place *)entry_at(waiters, 0)->key;
	if (entry_at(waiters, 0)->amount <= group->ns / 2 &&
	    widen_to_namesakes(waiters, &waiter) < group->ns / 2)
		return nobody;
	return waiter.thread || waiter.wait.function || waiter.wait.syscall ? waiter : nobody;
}

/* Returns their time. */
static u64 remove_threads_with_id(GArray *threads, u32 tid)
{
	u64 ns = 0;

	for (guint i = threads->len; i--;) {
		if (((const struct thread *)entry_at(threads, i)->key)->tid != tid)
			continue;
		ns += entry_at(threads, i)->amount;
		g_array_remove_index(threads, i);
	}
	return ns;
}

static struct cpu_holders find_holders(const struct group *group)
{
	g_autoptr(GArray) cpus = tally_ranked(&group->tallies[TALLY_CPUS]);
	GArray *threads = tally_ranked(&group->tallies[TALLY_HOLDERS]);
	struct cpu_holders holders = { .known = threads->len, .threads = threads };

	holders.cpu = cpus->len == 1 ? KEY_INT(entry_at(cpus, 0)->key) - 1 : CPU_UNKNOWN;
	holders.idle = remove_threads_with_id(threads, 0) > group->ns / 2 ||
		       (holders.known && !threads->len);
	if (holders.idle)
		g_array_set_size(threads, 0);
	/* Those that had it for a moment are only noise. */
	for (guint i = 1; i < threads->len; i++)
		if (entry_at(threads, i)->amount < entry_at(threads, 0)->amount / 20)
			g_array_set_size(threads, i);
	holders.unrecorded = remove_threads_with_id(threads, WL_TID_OTHER);
	return holders;
}

/* One sleep for each of many requests, or in each of many threads, is no loop. */
static bool is_polling(const struct path_summary *summary, const struct group *group)
{
	u64 sleepers = MAX(summary->nr_paths, tally_count(&group->tallies[TALLY_THREADS]));

	return group->segments / MAX(sleepers, 1) >= POLLING_MIN_SLEEPS &&
	       group->key.state == STATE_TIMER &&
	       !(group->key.flags & (SEGMENT_DEFERRED | SEGMENT_QUEUED | PLACE_FOR_ANOTHER)) &&
	       !group->tallies[TALLY_OTHER_REQUESTS].first.key &&
	       group->ns / group->segments <= POLLING_MAX_SLEEP_NS;
}

static void choose_evidence(const struct group *group, struct path_line *line)
{
	g_autoptr(GArray) evidence = tally_ranked(&group->tallies[TALLY_EVIDENCE]);

	if (!group->key.reason || !evidence->len)
		return;
	line->evidence = entry_at(evidence, 0)->key;
	line->evidence_ns = entry_at(evidence, 0)->amount;
	line->occurrences = tally_amount(&group->tallies[TALLY_OCCURRENCES], line->evidence);
}

struct breakdown *breakdown_of_group(const struct group *group)
{
	return breakdown_create(&group->tallies[TALLY_STACKS],
				tally_count(&group->tallies[TALLY_SAMPLES]), group->ns);
}

struct path_line line_of_group(const struct path_summary *summary, const struct group *group)
{
	struct path_line line = {
		.place = group->places == 1 ? group->first_place : group->key,
		.detail = group->detail,
		.nr_places = MAX(group->places, 1),
		.ns = group->ns,
		.segments = group->segments,
		.inferred = group->inferred_ns > group->ns / 2,
		.threads = tally_ranked(&group->tallies[TALLY_THREADS]),
		.holders = find_holders(group),
		.helpers = tally_ranked(&group->tallies[TALLY_HELPERS]),
		.devices = tally_ranked(&group->tallies[TALLY_DEVICES]),
		.ahead = tally_ranked(&group->tallies[TALLY_AHEAD]),
		.other_requests = tally_ranked(&group->tallies[TALLY_OTHER_REQUESTS]),
		.queued_ns = group->queued_ns,
		.service_ns = group->service_ns,
	};

	choose_evidence(group, &line);
	if (group->ns >= summary->ns / 100 * MIN_BREAKDOWN_PERCENT)
		line.breakdown = breakdown_of_group(group);
	if (group->detail == DETAIL_BY_STATE)
		return line;
	line.polling = is_polling(summary, group);
	if (line.threads->len == 1)
		line.namesake = find_namesake(summary, entry_at(line.threads, 0)->key);
	if (line.place.state != STATE_RUNNABLE)
		line.waiter = main_waiter(group);
	return line;
}

/* Its first thread, if all have that one's cgroup; else NULL. */
static const struct thread *cgroup_witness(const struct path_line *line)
{
	const struct thread *first = entry_at(line->threads, 0)->key;

	for (guint i = 0; i < line->threads->len; i++) {
		const struct thread *thread = entry_at(line->threads, i)->key;

		if (!thread->cgroup || thread->cgroup->name != first->cgroup->name)
			return NULL;
	}
	return line->detail == DETAIL_BY_STATE ? NULL : first;
}

void lines_introduce_cgroups(GArray *lines)
{
	g_autoptr(GPtrArray) introduced = g_ptr_array_new();

	for (guint i = 0; i < lines->len; i++) {
		struct path_line *line = &g_array_index(lines, struct path_line, i);
		const struct thread *thread = cgroup_witness(line);

		line->introduces_cgroup = thread;
		for (guint n = 0; thread && n < introduced->len; n++) {
			const struct thread *other = introduced->pdata[n];

			if (other->comm == thread->comm &&
			    other->cgroup->name == thread->cgroup->name)
				line->introduces_cgroup = false;
		}
		if (line->introduces_cgroup)
			g_ptr_array_add(introduced, (void *)thread);
	}
}

void line_release(void *object)
{
	struct path_line *line = object;

	breakdown_destroy(line->breakdown);
	g_array_unref(line->threads);
	g_array_unref(line->holders.threads);
	g_array_unref(line->helpers);
	g_array_unref(line->devices);
	g_array_unref(line->ahead);
	g_array_unref(line->other_requests);
}
