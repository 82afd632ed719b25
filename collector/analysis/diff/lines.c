// SPDX-License-Identifier: GPL-2.0-only
/*
 * One cause is to be one line, however many kinds of time it shows in:
 *
 *	app running   +40 ms
 *	db running    +70 ms     =>   20 round trips to db became 2,000   +130 ms
 *	runnable      +20 ms
 *
 * So both sides are surveyed first, and then each kind of time is given its line: that of
 * round trips whose number changed, of queueing, of a reason, of a program's disk waits, or else
 * of its program, state, function and syscall. Files and locks never split a line. They only
 * describe it, where one of them accounts for most of the change.
 *
 * Round trips get a line if their number changed by half or more. If only one of a function's
 * callers spends longer in it, the line is that caller's.
 */
#include "analysis/diff/lines.h"

#define MIN_TRIP_RATIO 1.5
#define MIN_TRIP_TIME_RATIO 1.25
#define MIN_TRIPS_CHANGED 2
/* Short sleeps have no stack. With this much of such time, functions cannot be compared. */
#define MAX_STACKLESS_SHARE 0.1
/* A function is not to blame if one caller has this much of its change, and the others some of its time. */
#define SHARE_OF_ONE_CALLER 0.85
#define MIN_SHARE_OF_OTHER_CALLERS 0.25

struct survey {
	struct diff_lines *all;
	GHashTable *peers; /* to a bit for each side that has it */
	const char *alias[NR_SIDES]; /* one program under two names */
	GHashTable *trips; /* struct line, by their peers */
	GHashTable *functions; /* struct line, by a function alone, and with its caller */
	GHashTable *waits; /* struct line, by all but their function */
};

static struct line *line_create(const struct meaning *key)
{
	struct line *line = g_new0(struct line, 1);

	line->key = *key;
	line->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
	return line;
}

void line_destroy(struct line *line)
{
	g_array_unref(line->parts);
	g_free(line);
}

struct line *lines_joined(const GPtrArray *lines)
{
	struct line *joined = line_create(&((struct line *)lines->pdata[0])->key);

	for (guint i = 0; i < lines->len; i++) {
		const struct line *line = lines->pdata[i];

		g_array_append_vals(joined->parts, line->parts->data, line->parts->len);
		joined->nr_functions += !!line->key.function;
		for (int side = 0; side < NR_SIDES; side++) {
			joined->ns[side] += line->ns[side];
			joined->count[side] += line->count[side];
		}
	}
	return joined;
}

static GHashTable *lines_create(void)
{
	return g_hash_table_new_full(meaning_hash, meaning_equal, (GDestroyNotify)line_destroy,
				     NULL);
}

static struct line *add_to_line(GHashTable *lines, const struct meaning *key,
				const struct part *part)
{
	struct line *line = g_hash_table_lookup(lines, key);

	if (!line)
		g_hash_table_add(lines, line = line_create(key));
	g_array_append_vals(line->parts, part, 1);
	line->ns[part->side] += part->spent->ns * part->weight;
	return line;
}

static void note_side(GHashTable *names, const char *name, enum side side)
{
	if (name)
		g_hash_table_insert(names, (void *)name,
				    INT_KEY(KEY_INT(g_hash_table_lookup(names, name)) |
					    1U << side));
}

/* If each side has just one program that the other lacks, those are taken for the same. */
static void find_alias(struct survey *survey, GHashTable *programs)
{
	guint unmatched[NR_SIDES] = {};
	GHashTableIter iter;
	void *name, *sides;

	g_hash_table_iter_init(&iter, programs);
	while (g_hash_table_iter_next(&iter, &name, &sides)) {
		for (int side = 0; side < NR_SIDES; side++) {
			if (KEY_INT(sides) != 1U << side)
				continue;
			unmatched[side]++;
			survey->alias[side] = name;
		}
	}
	if (unmatched[BEFORE] != 1 || unmatched[AFTER] != 1)
		survey->alias[BEFORE] = survey->alias[AFTER] = NULL;
}

static void list_parts(struct survey *survey)
{
	g_autoptr(GHashTable) programs = g_hash_table_new(NULL, NULL);

	for (int side = 0; side < NR_SIDES; side++) {
		for (guint run = 0; run < survey->all->runs[side]->len; run++) {
			const struct run_times *times = survey->all->runs[side]->pdata[run];
			double paths =
				(double)MAX(times->nr_paths, 1) * survey->all->runs[side]->len;

			survey->all->all_sampled &= times->is_sampled;
			for (guint i = 0; i < times->spent->len; i++) {
				struct part part = { times->spent->pdata[i], side, run, 1 / paths };
				const struct meaning *meaning = &part.spent->meaning;

				g_array_append_val(survey->all->parts, part);
				/* Kernel threads and helpers come and go. */
				if (part.spent->ns >= (double)times->ns / 100)
					note_side(programs, meaning->program, side);
				for (int depth = 0; depth < MAX_NESTED_TRIPS; depth++)
					note_side(survey->peers, meaning->peers[depth], side);
			}
		}
	}
	for (guint i = 0; i < survey->all->parts->len; i++) {
		const struct part *part = &g_array_index(survey->all->parts, struct part, i);

		if (g_hash_table_contains(programs, part->spent->meaning.program))
			note_side(programs, part->spent->meaning.program, part->side);
	}
	find_alias(survey, programs);
}

/* Of the trips at this depth. Peers that only one side has may be one, at another address. */
static struct meaning key_of_trips(const struct survey *survey, const struct meaning *meaning,
				   int depth)
{
	struct meaning key = { .state = STATE_NETWORK, .is_trip = true };

	for (int i = 0; i <= depth; i++) {
		bool is_common = KEY_INT(g_hash_table_lookup(survey->peers, meaning->peers[i])) ==
				 (1U << NR_SIDES) - 1;

		key.peers[i] = is_common ? meaning->peers[i] : "";
	}
	return key;
}

static bool counts_trips_at(const struct meaning *meaning, int depth)
{
	return meaning->is_trip && (depth + 1 == MAX_NESTED_TRIPS || !meaning->peers[depth + 1]);
}

static struct meaning key_without_function(const struct survey *survey,
					   const struct meaning *meaning)
{
	bool is_alias = meaning->program == survey->alias[BEFORE];

	return (struct meaning){ is_alias ? survey->alias[AFTER] : meaning->program,
				 .syscall = meaning->syscall, .state = meaning->state };
}

const char *innermost_of(const struct diff_lines *all, const struct meaning *meaning)
{
	return all->all_sampled && meaning->sampled ? meaning->sampled : meaning->function;
}

const char *function_of(const struct diff_lines *all, const struct meaning *meaning)
{
	const char *function = innermost_of(all, meaning);

	return meaning->caller && g_hash_table_contains(all->helpers, function) ? meaning->caller :
										  function;
}

static void find_helpers(struct survey *survey)
{
	GHashTableIter iter;
	void *key;

	g_hash_table_iter_init(&iter, survey->functions);
	while (g_hash_table_iter_next(&iter, &key, NULL)) {
		const struct line *call = key, *whole;
		enum side less;

		whole = g_hash_table_lookup(survey->functions,
					    &(struct meaning){ .function = call->key.function });
		less = whole->ns[AFTER] > whole->ns[BEFORE] ? BEFORE : AFTER;
		if (call->key.caller && whole->ns[less] > 0 &&
		    call->ns[!less] - call->ns[less] >
			    SHARE_OF_ONE_CALLER * (whole->ns[!less] - whole->ns[less]) &&
		    whole->ns[less] - call->ns[less] > MIN_SHARE_OF_OTHER_CALLERS * whole->ns[less])
			g_hash_table_add(survey->all->helpers, (void *)call->key.function);
	}
}

static void survey_part(struct survey *survey, const struct part *part)
{
	const struct meaning *meaning = &part->spent->meaning;
	struct meaning key;
	struct line *line;

	for (int depth = 0; depth < MAX_NESTED_TRIPS && meaning->peers[depth]; depth++) {
		key = key_of_trips(survey, meaning, depth);
		line = add_to_line(survey->trips, &key, part);
		if (counts_trips_at(meaning, depth))
			line->count[part->side] += part->spent->count * part->weight;
	}
	if (meaning->caller && survey->all->all_sampled) {
		key = (struct meaning){ .function = innermost_of(survey->all, meaning) };
		add_to_line(survey->functions, &key, part);
		key.caller = meaning->caller;
		add_to_line(survey->functions, &key, part);
	}
	if (!state_is_sleep(meaning->state) || meaning->is_trip)
		return;
	key = key_without_function(survey, meaning);
	line = add_to_line(survey->waits, &key, part);
	if (!meaning->function)
		line->stackless_ns[part->side] += part->spent->ns * part->weight;
}

/* A load generator that runs for a set time makes fewer trips because they are slower. */
static bool changed_in_number(const struct line *trips)
{
	enum side more = trips->count[AFTER] > trips->count[BEFORE] ? AFTER : BEFORE;

	return trips->count[more] >= MIN_TRIP_RATIO * trips->count[!more] &&
	       trips->count[more] >= trips->count[!more] + MIN_TRIPS_CHANGED &&
	       trips->ns[more] >= MIN_TRIP_TIME_RATIO * trips->ns[!more];
}

/* False if the part has no line: it only counts round trips that are as many as before. */
static bool find_key(const struct survey *survey, const struct meaning *meaning,
		     struct meaning *key, bool *counts)
{
	const struct line *wait;

	for (int depth = 0; depth < MAX_NESTED_TRIPS && meaning->peers[depth]; depth++) {
		*key = key_of_trips(survey, meaning, depth);
		*counts = counts_trips_at(meaning, depth);
		/* What a request queued behind is not what it asked for. */
		if (!meaning->queued && changed_in_number(g_hash_table_lookup(survey->trips, key)))
			return true;
	}
	*counts = true;
	*key = key_without_function(survey, meaning);
	wait = g_hash_table_lookup(survey->waits, key);
	if (meaning->queued)
		*key = (struct meaning){ .queued = true };
	else if (meaning->reason && meaning->reason != REASON_RUNTIME)
		*key = (struct meaning){ .reason = meaning->reason };
	else if (meaning->state == STATE_DISK)
		key->syscall = NULL;
	else if (meaning->state == STATE_RUNNING ||
		 (wait && MAX(wait->stackless_ns[BEFORE], wait->stackless_ns[AFTER]) <
				  MAX_STACKLESS_SHARE * MAX(wait->ns[BEFORE], wait->ns[AFTER])))
		key->function = function_of(survey->all, meaning);
	return !meaning->is_trip;
}

void diff_lines_init(struct diff_lines *all, GPtrArray *const runs[NR_SIDES])
{
	g_autoptr(GHashTable) peers = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) trips = lines_create();
	g_autoptr(GHashTable) waits = lines_create();
	g_autoptr(GHashTable) functions = lines_create();
	struct survey survey = { all, peers, .trips = trips, .functions = functions,
				 .waits = waits };

	*all = (struct diff_lines){ runs, g_array_new(FALSE, FALSE, sizeof(struct part)),
				    lines_create(), g_hash_table_new(NULL, NULL), true };
	list_parts(&survey);
	for (guint i = 0; i < all->parts->len; i++)
		survey_part(&survey, &g_array_index(all->parts, struct part, i));
	find_helpers(&survey);
	for (guint i = 0; i < all->parts->len; i++) {
		struct part *part = &g_array_index(all->parts, struct part, i);
		struct meaning key;

		if (find_key(&survey, &part->spent->meaning, &key, &part->counts))
			add_to_line(all->lines, &key, part)->count[part->side] +=
				part->counts ? part->spent->count * part->weight : 0;
	}
}

void diff_lines_release(struct diff_lines *all)
{
	g_hash_table_unref(all->lines);
	g_hash_table_unref(all->helpers);
	g_array_unref(all->parts);
}
