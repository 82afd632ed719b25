// SPDX-License-Identifier: GPL-2.0-only
/*
 * A line is described by whatever accounts for most of its change, not of its time:
 *
 *	app, disk    before   after
 *	data.db      90 ms    92 ms     =>   app on journal.log, +52 ms
 *	journal.log   0 ms    50 ms
 */
#include <math.h>

#include "analysis/diff/lines.h"
#include "analysis/diff/noise.h"

#define MOST 0.6

enum detail {
	DETAIL_COMM,
	DETAIL_PROGRAM,
	DETAIL_FUNCTION,
	DETAIL_HELPER,
	DETAIL_SYSCALL,
	DETAIL_OBJECT,
	DETAIL_LOCK,
	DETAIL_STATE,
	DETAIL_REASON,
	DETAIL_PEER,
};

static const void *detail_of(const struct diff_lines *all, const struct line *line,
			     const struct spent *spent, enum detail detail)
{
	const struct meaning *meaning = &spent->meaning;
	int depth = 0;

	switch (detail) {
	case DETAIL_COMM:
		return spent->comm;
	case DETAIL_PROGRAM:
		return meaning->program;
	case DETAIL_FUNCTION:
		return function_of(all, meaning);
	case DETAIL_HELPER:
		return innermost_of(all, meaning) == function_of(all, meaning) ?
			       NULL :
			       innermost_of(all, meaning);
	case DETAIL_SYSCALL:
		return meaning->syscall;
	case DETAIL_OBJECT:
		return meaning->object;
	case DETAIL_LOCK:
		return meaning->lock;
	case DETAIL_STATE:
		return INT_KEY(meaning->state);
	case DETAIL_REASON:
		return INT_KEY(meaning->reason);
	default:
		while (depth + 1 < MAX_NESTED_TRIPS && line->key.peers[depth + 1])
			depth++;
		return meaning->peers[depth];
	}
}

struct leader {
	const void *value;
	double share; /* of the line's change */
};

/* A line of round trips is described by those that count them, and so by who asks. */
static struct leader find_leader(const struct diff_lines *all, const struct line *line,
				 enum detail detail)
{
	g_autoptr(GHashTable) shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const double *sums = line->key.is_trip ? line->count : line->ns;
	double change = sums[AFTER] - sums[BEFORE];
	struct leader leader = { .share = -INFINITY };

	for (int pass = 0; pass < 2; pass++) {
		for (guint i = 0; i < line->parts->len; i++) {
			const struct part *part = &g_array_index(line->parts, struct part, i);
			const void *value = detail_of(all, line, part->spent, detail);
			double *share = g_hash_table_lookup(shares, value);
			double amount = part->weight *
					(line->key.is_trip ? part->spent->count : part->spent->ns);

			if (line->key.is_trip && !part->counts)
				continue;
			if (!share)
				g_hash_table_insert(shares, (void *)value,
						    share = g_new0(double, 1));
			if (!pass && fabs(change) < 1e-3)
				*share += amount / MAX(2 * sums[AFTER], 1);
			else if (!pass)
				*share += (part->side == AFTER ? amount : -amount) / change;
			else if (*share > leader.share)
				leader = (struct leader){ value, *share };
		}
	}
	return leader;
}

static const void *mostly(const struct diff_lines *all, const struct line *line, enum detail detail)
{
	struct leader leader = find_leader(all, line, detail);

	return leader.share >= MOST ? leader.value : NULL;
}

static const char *name_of_line(const struct diff_lines *all, const struct line *line)
{
	struct leader comm = find_leader(all, line, DETAIL_COMM);

	return comm.share >= MOST ? comm.value : find_leader(all, line, DETAIL_PROGRAM).value;
}

static struct change describe(const struct diff_lines *all, const struct line *line)
{
	return (struct change){
		.comm = name_of_line(all, line),
		.function = mostly(all, line, DETAIL_FUNCTION),
		.helper = mostly(all, line, DETAIL_HELPER),
		.syscall = mostly(all, line, DETAIL_SYSCALL),
		.object = line->key.is_trip ? find_leader(all, line, DETAIL_PEER).value :
					      mostly(all, line, DETAIL_OBJECT),
		.lock = mostly(all, line, DETAIL_LOCK),
		.nr_functions = line->nr_functions,
		.state = KEY_INT(find_leader(all, line, DETAIL_STATE).value),
		.reason = KEY_INT(mostly(all, line, DETAIL_REASON)),
		.queued = line->key.queued,
		.is_trips = line->key.is_trip,
		.count = { line->count[BEFORE], line->count[AFTER] },
	};
}

static void measure_noise(const struct diff_lines *all, const GArray *parts,
			  struct spread spreads[NR_SIDES])
{
	for (int side = 0; side < NR_SIDES; side++) {
		const GPtrArray *runs = all->runs[side];
		const struct run_times *only = runs->pdata[0];
		g_autofree double *means = g_new0(double, runs->len);
		double batch_ns[NR_BATCHES] = {}, samples = 0;

		for (guint i = 0; i < parts->len; i++) {
			const struct part *part = &g_array_index(parts, struct part, i);

			if (part->side != (enum side)side)
				continue;
			means[part->run] += part->spent->ns * part->weight * runs->len;
			samples += part->spent->samples;
			for (int batch = 0; batch < NR_BATCHES; batch++)
				batch_ns[batch] += part->spent->batch_ns[batch];
		}
		spreads[side] = runs->len > 1 ?
					spread_of_runs(means, runs->len) :
					spread_of_batches(batch_ns, only->batch_paths, NR_BATCHES);
		spreads[side].samples = samples;
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct line *a = *(void *const *)left, *b = *(void *const *)right;
	double first = fabs(a->ns[AFTER] - a->ns[BEFORE]),
	       second = fabs(b->ns[AFTER] - b->ns[BEFORE]);

	return (first < second) - (first > second) ?:
		       (a->ns[AFTER] < b->ns[AFTER]) - (a->ns[AFTER] > b->ns[AFTER]);
}

/* Fills ranked with the line of each. */
static GArray *list_changes(const struct diff_lines *all, GPtrArray *ranked, struct change *total)
{
	GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct change));
	struct spread spreads[NR_SIDES];
	double sums[NR_SIDES] = {};
	GHashTableIter iter;
	void *line;

	g_ptr_array_set_size(ranked, 0);
	g_hash_table_iter_init(&iter, all->lines);
	while (g_hash_table_iter_next(&iter, &line, NULL))
		g_ptr_array_add(ranked, line);
	g_ptr_array_sort(ranked, largest_first);
	*total = (struct change){};
	for (guint i = 0; i < ranked->len; i++) {
		struct change change = describe(all, ranked->pdata[i]);

		/* Rounded as a running sum, so that the lines add up exactly. */
		for (int side = 0; side < NR_SIDES; side++) {
			sums[side] += MAX(((struct line *)ranked->pdata[i])->ns[side], 0);
			change.ns[side] = llround(sums[side]) - total->ns[side];
			total->ns[side] += change.ns[side];
		}
		g_array_append_val(changes, change);
	}
	measure_noise(all, all->parts, spreads);
	judge_total(total, spreads);
	for (guint i = 0; i < ranked->len; i++) {
		measure_noise(all, ((struct line *)ranked->pdata[i])->parts, spreads);
		judge_change(&g_array_index(changes, struct change, i), spreads, total, changes);
		total->significant |= g_array_index(changes, struct change, i).significant;
	}
	return changes;
}

static bool join_if_significant(struct diff_lines *all, const GPtrArray *lines,
				const GArray *changes, const struct change *total)
{
	struct line *joined = lines_joined(lines);
	struct change change = describe(all, joined);
	struct spread spreads[NR_SIDES];

	for (int side = 0; side < NR_SIDES; side++)
		change.ns[side] = llround(joined->ns[side]);
	measure_noise(all, joined->parts, spreads);
	judge_change(&change, spreads, total, changes);
	if (!change.significant) {
		line_destroy(joined);
		return false;
	}
	for (guint i = 0; i < lines->len; i++)
		g_hash_table_remove(all->lines, lines->pdata[i]);
	g_hash_table_add(all->lines, joined);
	return true;
}

/* A larger input, or a build without -O2, slows all functions and makes none stand out. */
static bool join_spread_changes(struct diff_lines *all, const GPtrArray *ranked,
				const GArray *changes, const struct change *total)
{
	g_autoptr(GHashTable) by_program =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	bool any_joined = false;
	GHashTableIter iter;
	void *lines;

	for (guint i = 0; i < ranked->len; i++) {
		const struct meaning *key = &((struct line *)ranked->pdata[i])->key;

		if (!key->program || key->state != STATE_RUNNING ||
		    g_array_index(changes, struct change, i).significant)
			continue;
		lines = g_hash_table_lookup(by_program, key->program);
		if (!lines)
			g_hash_table_insert(by_program, (void *)key->program,
					    lines = g_ptr_array_new());
		g_ptr_array_add(lines, ranked->pdata[i]);
	}
	g_hash_table_iter_init(&iter, by_program);
	while (g_hash_table_iter_next(&iter, NULL, &lines))
		any_joined |= join_if_significant(all, lines, changes, total);
	return any_joined;
}

GArray *compare_runs(GPtrArray *const runs[NR_SIDES], struct change *total)
{
	g_autoptr(GPtrArray) ranked = g_ptr_array_new();
	struct diff_lines all;
	GArray *changes;

	diff_lines_init(&all, runs);
	changes = list_changes(&all, ranked, total);
	if (join_spread_changes(&all, ranked, changes, total)) {
		g_array_unref(changes);
		changes = list_changes(&all, ranked, total);
	}
	diff_lines_release(&all);
	return changes;
}
