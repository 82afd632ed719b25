// SPDX-License-Identifier: GPL-2.0-only
/*
 * As on a path, a stall takes its time out of the wait that it lies in:
 *
 *	link    |------ file_lock, polled: sleep, try, sleep ------|
 *	stall                      |-- throttled --|
 *	sums    |--- file_lock ----|-- throttled --|-- file_lock --|
 */
#include "analysis/path/thread_reasons.h"

#include "analysis/network/network.h"
#include "analysis/store/tally.h"

struct sums {
	const struct reasons *reasons;
	const struct thread *thread;
	struct tally ns; /* by evidence, like the next */
	struct tally occurrences;
};

static void add(struct sums *sums, u32 id, u64 ns, u64 occurrences)
{
	const struct evidence *evidence = evidence_by_id(sums->reasons, id);

	tally_add(&sums->ns, evidence, ns);
	tally_add(&sums->occurrences, evidence, occurrences);
}

/* The time of the stalls in this span. They are added up too, if that is wanted. */
static u64 stalled_between(struct sums *sums, u64 from, u64 to, bool adds)
{
	struct stall stall;
	u64 total = 0;

	for (; reasons_last_stall(sums->reasons, sums->thread, from, to, &stall);
	     to = stall.start) {
		u64 ns = MIN(stall.end, to) - MAX(stall.start, from);

		if (adds)
			add(sums, stall.evidence, ns, stall.end <= to ? stall.occurrences : 0);
		total += ns;
	}
	return total;
}

static void add_network(struct sums *sums, u64 from, u64 to)
{
	struct stall stall;

	for (; network_last_stall(reasons_network(sums->reasons), sums->thread->index,
				  WAITS_GUESSED_TOO, from, to, &stall);
	     to = stall.start)
		add(sums, stall.evidence,
		    stall.end - stall.start - stalled_between(sums, stall.start, stall.end, false),
		    stall.occurrences);
}

/* Backwards, since only a wait's last part knows how far back it reaches. */
static void add_links(struct sums *sums, struct graph *graph, u64 from, u64 to)
{
	struct series *states = timeline_states(graph_timeline(graph), sums->thread);
	struct sleep_context context = { .acted_at = UINT64_MAX, .between_threads = true };
	u64 now = graph_end_of_wait(graph, sums->thread->index, to);
	struct interval interval;
	struct link link;

	for (u64 i = series_count_until(states, now - 1);
	     series_get(states, --i, &interval) && interval.end > from;) {
		u64 start, end = MIN(MIN(interval.end, now), to);

		if (!state_is_sleep(interval.state) || interval.start >= MIN(interval.end, now))
			continue;
		graph_link_of_sleep(graph, sums->thread->index, &interval, &context, &link);
		now = MIN(now, link.since);
		start = MAX(link.since, from);
		/* "runtime" says only that a request cannot be followed. */
		if (link.evidence > REASON_RUNTIME && start < end)
			add(sums, link.evidence,
			    end - start - stalled_between(sums, start, end, false),
			    link.arrived <= to ? link.occurrences : 0);
	}
}

GArray *thread_reasons(const struct reasons *reasons, struct graph *graph,
		       const struct thread *thread, u64 from, u64 to)
{
	struct sums sums = { reasons, thread };
	g_autoptr(GArray) ranked = NULL;
	GArray *result;

	stalled_between(&sums, from, to, true);
	add_network(&sums, from, to);
	if (graph && from < to)
		add_links(&sums, graph, from, to);
	ranked = sums.ns.first.key ? tally_ranked(&sums.ns) : NULL;
	result = ranked ? g_array_new(FALSE, FALSE, sizeof(struct evidence_sum)) : NULL;
	for (guint i = 0; ranked && i < ranked->len; i++) {
		const struct tally_entry *entry = &g_array_index(ranked, struct tally_entry, i);
		struct evidence_sum sum = { entry->key, entry->amount,
					    tally_amount(&sums.occurrences, entry->key) };

		g_array_append_val(result, sum);
	}
	tally_release(&sums.ns);
	tally_release(&sums.occurrences);
	return result;
}
