// SPDX-License-Identifier: GPL-2.0-only
/*
 * Segments are grouped by exactly who did what. Groups that are too small to
 * earn a line are merged by the thread's name, and what is still too small by state.
 */
#include "analysis/path_groups.h"
#include "analysis/path_private.h"
#include "base/ranking.h"

#define MIN_LINE_PERCENT 2
/* A line that stands for others of its name as well says more than a small exact one. */
#define MIN_PERCENT_AMONG_MANY 5
#define MANY_GROUPS 8
#define RECENT_KEYS 256

struct group_set {
	GHashTable *by_key;
	GPtrArray *groups;
	struct group *recent[RECENT_KEYS]; /* spare most segments a look-up */
};

struct path_groups {
	struct group_set exact;
	struct group_set waiters; /* only their keys are used */

	/* Runs of segments have the same waiter. */
	u32 last_waiter;
	u64 last_waiter_at;
	const struct group_key *last_waiter_key;
	bool last_waiter_does_io;
};

static guint key_hash(const void *pointer)
{
	const struct group_key *key = pointer;
	u64 sum = KEY_INT(key->thread) + 3 * KEY_INT(key->comm) + 5 * KEY_INT(key->function) +
		  9 * KEY_INT(key->syscall) + 17 * KEY_INT(key->object) +
		  33 * KEY_INT(key->counterpart) + key->state;

	return sum * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static gboolean key_equal(const void *left, const void *right)
{
	const struct group_key *a = left, *b = right;

	return a->thread == b->thread && a->comm == b->comm && a->function == b->function &&
	       a->syscall == b->syscall && a->object == b->object &&
	       a->counterpart == b->counterpart && a->state == b->state && a->flags == b->flags;
}

static void group_destroy(void *object)
{
	struct group *group = object;

	for (int i = 0; i < NR_TALLIES; i++)
		tally_release(&group->tallies[i]);
	g_free(group);
}

static struct group_set group_set_create(void)
{
	return (struct group_set){ g_hash_table_new(key_hash, key_equal),
				   g_ptr_array_new_with_free_func(group_destroy) };
}

static void group_set_release(struct group_set *set)
{
	g_hash_table_unref(set->by_key);
	g_ptr_array_unref(set->groups);
}

static struct group *find_or_add_group(struct group_set *set, const struct group_key *key)
{
	struct group *group = g_hash_table_lookup(set->by_key, key);

	if (group)
		return group;
	group = g_new0(struct group, 1);
	group->key = *key;
	g_hash_table_insert(set->by_key, &group->key, group);
	g_ptr_array_add(set->groups, group);
	return group;
}

static inline struct group *group_for(struct group_set *set, const struct group_key *key)
{
	struct group **recent = &set->recent[key_hash(key) % RECENT_KEYS];

	if (unlikely(!*recent || !key_equal(&(*recent)->key, key)))
		*recent = find_or_add_group(set, key);
	return *recent;
}

static void line_release(void *object)
{
	struct path_line *line = object;

	g_free(line->text);
	g_ptr_array_unref(line->notes);
}

struct path_summary *path_summary_create(struct paths *paths)
{
	struct path_summary *summary = g_new0(struct path_summary, 1);

	summary->paths = paths;
	summary->groups = g_new0(struct path_groups, 1);
	summary->groups->exact = group_set_create();
	summary->groups->waiters = group_set_create();
	summary->groups->last_waiter = NO_INDEX;
	summary->lines = g_array_new(FALSE, FALSE, sizeof(struct path_line));
	g_array_set_clear_func(summary->lines, line_release);
	return summary;
}

void path_summary_destroy(struct path_summary *summary)
{
	if (!summary)
		return;
	group_set_release(&summary->groups->exact);
	group_set_release(&summary->groups->waiters);
	g_free(summary->groups);
	tally_release(&summary->by_thread);
	tally_release(&summary->outside);
	g_array_unref(summary->lines);
	g_free(summary);
}

static struct group_key key_of(const struct thread *thread, const struct wait *wait)
{
	return (struct group_key){
		.thread = thread,
		.comm = thread->comm,
		.function = wait->function,
		.syscall = wait->syscall,
		.object = wait->object,
	};
}

static const struct group_key *waiter_of(struct path_summary *summary,
					 const struct segment *segment)
{
	struct path_groups *groups = summary->groups;
	struct group_key key;
	struct wait wait;

	if (segment->waiter == NO_INDEX)
		return NULL;
	if (segment->waiter == groups->last_waiter && segment->waiter_at == groups->last_waiter_at)
		return groups->last_waiter_key;
	segment_waiter_wait(summary->paths, segment, &wait);
	key = key_of(timeline_thread(paths_timeline(summary->paths), segment->waiter), &wait);
	groups->last_waiter = segment->waiter;
	groups->last_waiter_at = segment->waiter_at;
	groups->last_waiter_does_io = wait.kind == WAIT_FILE || wait.kind == WAIT_PAGE_FAULT;
	groups->last_waiter_key = &group_for(&groups->waiters, &key)->key;
	return groups->last_waiter_key;
}

static void add_disk_details(struct paths *paths, struct group *group,
			     const struct segment *segment)
{
	struct disk_wait disk;

	if (!segment_disk_wait(paths, segment, &disk))
		return;
	group->queued_ns += disk.queued_ns;
	group->service_ns += disk.service_ns;
	tally_add(&group->tallies[TALLY_DEVICES], disk.device, segment->end - segment->start);
	for (int i = 0; i < DISK_AHEAD_THREADS; i++)
		if (disk.ahead[i].thread && disk.ahead[i].thread->index != segment->thread)
			tally_add(&group->tallies[TALLY_AHEAD], disk.ahead[i].thread,
				  disk.ahead[i].requests);
}

/* A file's I/O is one wait, whichever kernel threads it passes through. */
static bool is_io_helper(const struct path_summary *summary, const struct thread *thread,
			 const struct segment *segment)
{
	return thread->flags & WL_TASK_KERNEL && segment->waiter != NO_INDEX &&
	       segment->state != STATE_UNKNOWN && segment->state != STATE_NETWORK &&
	       (summary->groups->last_waiter_does_io || segment->state == STATE_DISK ||
		g_str_has_prefix(thread->comm, "jbd2/"));
}

static void add_segment(void *context, const struct segment *segment)
{
	struct path_summary *summary = context;
	struct timeline *timeline = paths_timeline(summary->paths);
	const struct thread *thread = timeline_thread(timeline, segment->thread);
	const struct thread *counterpart = timeline_thread(timeline, segment->counterpart);
	const struct group_key *waiter = waiter_of(summary, segment);
	bool helps = waiter && is_io_helper(summary, thread, segment);
	u64 ns = segment->end - segment->start;
	struct group_key key;
	struct group *group;
	struct wait wait;

	summary->ns += ns;
	summary->nr_segments++;
	summary->by_state.ns[segment->state] += ns;
	tally_add(&summary->by_thread, thread, ns);
	if (segment->state == STATE_BLOCKED && counterpart && counterpart->tid != WL_TID_OTHER &&
	    !thread_is_traced(counterpart))
		tally_add(&summary->outside, counterpart->process, ns);

	if (helps) {
		key = *waiter;
		key.state = STATE_DISK;
	} else {
		segment_wait(summary->paths, segment, &wait);
		key = key_of(thread, &wait);
		key.state = segment->state;
		key.flags = segment->flags & (SEGMENT_IN_TRANSIT | SEGMENT_PARKED);
		key.counterpart = segment->state == STATE_RUNNABLE ? NULL : counterpart;
	}
	group = group_for(&summary->groups->exact, &key);
	group->ns += ns;
	group->segments++;
	if (segment->flags & SEGMENT_INFERRED)
		group->inferred_ns += ns;
	tally_add(&group->tallies[TALLY_THREADS], key.thread, ns);
	if (helps)
		tally_add(&group->tallies[TALLY_HELPERS], thread->comm, ns);
	else
		tally_add(&group->tallies[TALLY_WAITERS], waiter, ns);
	if (key.state == STATE_RUNNABLE && counterpart) {
		tally_add(&group->tallies[TALLY_HOLDERS], counterpart, ns);
		tally_add(&group->tallies[TALLY_CPUS], INT_KEY(segment->cpu + 1), ns);
	} else if (segment->state == STATE_DISK) {
		add_disk_details(summary->paths, group, segment);
	} else if (segment->state == STATE_INTERRUPT) {
		tally_add(&group->tallies[TALLY_DEVICES],
			  segment_interrupt(summary->paths, segment), ns);
	}
}

void path_summary_add(struct path_summary *summary, const struct path_query *query)
{
	summary->inferred_links +=
		path_walk_with_route(summary->paths, query, &summary->route, add_segment, summary);
}

static void group_merge(struct group_set *set, const struct group *from, enum group_detail detail)
{
	struct group_key key = { .state = from->key.state };
	struct group *into;

	if (detail == DETAIL_BY_NAME) {
		key.comm = from->key.comm;
		key.syscall = from->key.syscall;
		key.flags = from->key.flags;
	}
	into = group_for(set, &key);
	into->detail = detail;
	if (!into->places)
		into->first_place = from->places ? from->first_place : from->key;
	into->places += MAX(from->places, 1);
	into->ns += from->ns;
	into->segments += from->segments;
	into->inferred_ns += from->inferred_ns;
	into->queued_ns += from->queued_ns;
	into->service_ns += from->service_ns;
	for (int i = 0; i < NR_TALLIES; i++)
		tally_merge(&into->tallies[i], &from->tallies[i]);
}

static int longest_group_first(const void *a, const void *b)
{
	const struct group *first = *(struct group *const *)a, *second = *(struct group *const *)b;

	return most_first(first->ns, second->ns);
}

static int longest_line_first(const void *a, const void *b)
{
	const struct path_line *first = a, *second = b;

	return most_first(first->ns, second->ns);
}

static void add_line(struct path_summary *summary, const struct group *group)
{
	struct path_line line = {
		.state = group->key.state,
		.ns = group->ns,
		.segments = group->segments,
		.inferred = group->inferred_ns > group->ns / 2,
		.notes = g_ptr_array_new_with_free_func(g_free),
	};

	group_describe(summary, group, &line);
	g_array_append_val(summary->lines, line);
}

/* Gives lines to the groups that earn one, and merges the others into the next set. */
static void promote(struct path_summary *summary, GPtrArray *groups, guint max_lines,
		    struct group_set *next, enum group_detail next_detail)
{
	g_ptr_array_sort(groups, longest_group_first);
	for (guint i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];
		bool among_many = next_detail == DETAIL_BY_NAME && i >= MANY_GROUPS / 2 &&
				  groups->len > MANY_GROUPS;
		u64 percent = among_many ? MIN_PERCENT_AMONG_MANY : MIN_LINE_PERCENT;

		if (summary->lines->len < max_lines && group->ns >= summary->ns / 100 * percent)
			add_line(summary, group);
		else
			group_merge(next, group, next_detail);
	}
}

void path_summary_finish(struct path_summary *summary, unsigned int max_lines)
{
	struct group_set by_name = group_set_create(), by_state = group_set_create();

	g_array_set_size(summary->lines, 0);
	promote(summary, summary->groups->exact.groups, max_lines * 2 / 3, &by_name,
		DETAIL_BY_NAME);
	promote(summary, by_name.groups, max_lines, &by_state, DETAIL_BY_STATE);
	for (guint i = 0; i < by_state.groups->len; i++)
		add_line(summary, by_state.groups->pdata[i]);
	g_array_sort(summary->lines, longest_line_first);
	group_set_release(&by_name);
	group_set_release(&by_state);
}

GArray *path_summary_causes(const struct path_summary *summary)
{
	struct catalog *catalog = paths_timeline(summary->paths)->catalog;
	GArray *causes = g_array_new(FALSE, FALSE, sizeof(struct path_cause));
	const GPtrArray *exact = summary->groups->exact.groups;
	struct group_set alike = group_set_create();

	for (guint i = 0; i < exact->len; i++) {
		const struct group *group = exact->pdata[i];
		struct group_key key = {
			.comm = group->key.comm,
			.function = group->key.function,
			.syscall = group->key.syscall,
			.state = group->key.state,
		};

		group_for(&alike, &key)->ns += group->ns;
	}
	for (guint i = 0; i < alike.groups->len; i++) {
		const struct group *group = alike.groups->pdata[i];
		g_autoptr(GString) text = g_string_new(group->key.comm);
		struct path_cause cause = { .state = group->key.state, .ns = group->ns };

		append_place(text, &group->key);
		cause.text = catalog_intern(catalog, text->str);
		g_array_append_val(causes, cause);
	}
	group_set_release(&alike);
	return causes;
}
