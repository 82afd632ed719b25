// SPDX-License-Identifier: GPL-2.0-only
/*
 * A lock that was free when it was taken leaves no event, so a playback lets two threads hold it:
 *
 *	recorded        A  out====== in== out====== in==     both as fast    A  o in== o in==
 *	                B  .....in== out====== in== out==    as can be       B  ..in== o in==
 *
 * But some thread has usually had to wait once, and the holder's samples from that wait show
 * which functions run under the lock. All of their time must fit into the span in which it is
 * used, end to end. What does not fit is added to the prediction.
 */
#include "analysis/prediction/playback.h"
#include "analysis/store/tally.h"
#include "base/ranking.h"

/* Of the samples taken while a thread waited, a function under the lock has at least this share. */
#define MIN_VOTES_PERCENT 10
/* Samples are only an estimate of a function's time. */
#define MAX_OVERLAP 1.1
/* Of those that were waited for the most. */
#define MAX_LOCKS 32

struct lock {
	const struct process *process;
	u64 address;
	struct tally votes; /* by a function's name */
	u64 nr_votes;
	GHashTable *waiters; /* actors */
	GArray *samples; /* the indexes of those that were taken under it */
};

static void lock_destroy(void *object)
{
	struct lock *lock = object;

	tally_release(&lock->votes);
	g_hash_table_unref(lock->waiters);
	g_array_unref(lock->samples);
	g_free(lock);
}

static guint lock_hash(const void *key)
{
	return g_int64_hash(&((const struct lock *)key)->address);
}

static gboolean lock_equal(const void *left, const void *right)
{
	const struct lock *a = left, *b = right;

	return a->process == b->process && a->address == b->address;
}

struct ballot {
	const struct script *script;
	const struct handoff *handoff;
	GHashTable *by_address;
	GPtrArray *locks;
};

static void vote(void *context, const struct cpu_sample *sample)
{
	const struct ballot *ballot = context;
	const struct thread *waiter = actor_at(ballot->script, ballot->handoff->target)->thread;
	struct syscall_span futex = {};
	struct lock *lock, key = { waiter->process };

	timeline_syscall_at(ballot->script->timeline, waiter, ballot->handoff->since, &futex);
	key.address = futex.arg;
	lock = g_hash_table_lookup(ballot->by_address, &key);
	if (!lock) {
		lock = g_memdup2(&key, sizeof(key));
		lock->waiters = g_hash_table_new(NULL, NULL);
		lock->samples = g_array_new(FALSE, FALSE, sizeof(guint));
		g_hash_table_add(ballot->by_address, lock);
		g_ptr_array_add(ballot->locks, lock);
	}
	tally_add(&lock->votes, sampled_function(sample->stack), 1);
	lock->nr_votes++;
	g_hash_table_add(lock->waiters, INT_KEY(ballot->handoff->target));
}

/* A consumer that waits for a producer never runs its code, and threads at a barrier run theirs at once. */
static void add_if_exclusive(const struct script *script, struct lock *lock, const char *function,
			     const double *wall_ns)
{
	u64 first = UINT64_MAX, last = 0;
	bool is_run_by_waiter = false;
	guint before = lock->samples->len;
	double sum = 0;

	for (guint i = 0; i < script->samples->len; i++) {
		const struct stretch *stretch = stretch_at(script, sample_at(script, i)->stretch);

		if (sampled_function(sample_at(script, i)->stack) != function ||
		    actor_at(script, stretch->actor)->thread->process != lock->process)
			continue;
		is_run_by_waiter |= g_hash_table_contains(lock->waiters, INT_KEY(stretch->actor));
		first = MIN(first, stretch->start);
		last = MAX(last, stretch[1].start);
		sum += wall_ns[i];
		g_array_append_val(lock->samples, i);
	}
	if (!is_run_by_waiter || sum > MAX_OVERLAP * (double)(last - first))
		g_array_set_size(lock->samples, before);
}

static void choose_functions(const struct script *script, struct lock *lock, const double *wall_ns)
{
	g_autoptr(GArray) votes = tally_ranked(&lock->votes);
	const struct tally_entry *all = (const void *)votes->data;

	for (guint i = 0;
	     i < votes->len && all[i].amount * 100 >= lock->nr_votes * MIN_VOTES_PERCENT; i++)
		add_if_exclusive(script, lock, all[i].key, wall_ns);
}

static int most_votes_first(const void *a, const void *b)
{
	return most_first((*(struct lock *const *)a)->nr_votes,
			  (*(struct lock *const *)b)->nr_votes);
}

GPtrArray *find_locks(const struct script *script)
{
	g_autoptr(GHashTable) by_address = g_hash_table_new(lock_hash, lock_equal);
	GPtrArray *locks = g_ptr_array_new_with_free_func(lock_destroy);
	g_autofree double *lengths = g_new0(double, script->stretches->len);
	g_autofree double *wall_ns = NULL;

	for (guint i = 0; i < script->handoffs->len; i++) {
		const struct handoff *handoff = &g_array_index(script->handoffs, struct handoff, i);
		u32 held = script_find(script, handoff->source, handoff->sent - !!handoff->sent);

		samples_each(paths_samples(script->paths),
			     actor_at(script, handoff->source)->thread,
			     MAX(handoff->since, stretch_at(script, held)->start), handoff->sent,
			     vote, &(struct ballot){ script, handoff, by_address, locks });
	}
	for (guint i = 0; i + 1 < script->stretches->len; i++)
		lengths[i] = (double)stretch_at(script, i + 1)->start -
			     (double)stretch_at(script, i)->start;
	wall_ns = sample_times(script, &(struct scenario){}, lengths);
	g_ptr_array_sort(locks, most_votes_first);
	g_ptr_array_set_size(locks, (int)MIN(locks->len, MAX_LOCKS));
	for (guint i = 0; i < locks->len; i++)
		choose_functions(script, locks->pdata[i], wall_ns);
	return locks;
}

void apply_locks(struct playback *playback, const GPtrArray *locks)
{
	const struct script *script = playback->script;
	g_autofree double *times =
		locks->len ? sample_times(script, playback->scenario, playback->ns) : NULL;

	playback->lock_ns = 0;
	for (guint i = 0; i < locks->len; i++) {
		const GArray *samples = ((const struct lock *)locks->pdata[i])->samples;
		double first = playback->end, last = 0, sum = 0;

		for (guint n = 0; n < samples->len; n++) {
			guint index = g_array_index(samples, guint, n);
			u32 stretch = sample_at(script, index)->stretch;

			first = MIN(first, playback->started[stretch]);
			last = MAX(last, playback->started[stretch + 1]);
			sum += times[index];
		}
		/* Whatever goes on after the subject's end is not in its way. */
		if (samples->len && last <= playback->end &&
		    sum - (last - first) > playback->lock_ns) {
			playback->lock_ns = sum - (last - first);
			playback->lock_holder = sample_at(script, g_array_index(samples, guint, 0));
		}
	}
}
