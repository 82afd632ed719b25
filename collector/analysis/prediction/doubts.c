// SPDX-License-Identifier: GPL-2.0-only
/*
 * A playback has each thread do what it did. These are signs that the real program would not:
 *
 *	recorded  A ==========|     predicted  A =====|            it would take
 *	          B ==========|                B ==========|       some of B's work
 */
#include "analysis/diff/run_times.h"
#include "analysis/goroutines/goroutines.h"
#include "analysis/prediction/playback.h"
#include "analysis/store/tally.h"

/* Shares of the whole time. */
#define MIN_WORK_OF_A_WORKER 0.1
#define MAX_APART_TO_END_TOGETHER 0.1
#define MIN_DRIFT_APART 0.03
#define MIN_POLLING 0.1
#define MIN_OUTSIDERS 0.2
#define MIN_UNKNOWN 0.05
#define MAX_REPLAY_ERROR 0.05

#define MIN_POLLS 8
#define MAX_POLL_NS (50 * NSEC_PER_MSEC)

/* Threads of one name and process that mostly run one function. */
struct crew {
	const struct process *process;
	const char *name;
	const char *function;
	u32 size;
	double first_end[2]; /* as recorded and as predicted */
	double last_end[2];
};

static const char *main_function(const struct script *script, u32 actor, guint *next_sample)
{
	g_autoptr(GArray) ranked = NULL;
	struct tally functions = {};

	for (; *next_sample < script->samples->len &&
	       stretch_at(script, sample_at(script, *next_sample)->stretch)->actor == actor;
	     ++*next_sample)
		tally_add(&functions, sampled_function(sample_at(script, *next_sample)->stack), 1);
	ranked = tally_ranked(&functions);
	tally_release(&functions);
	return ranked->len ? g_array_index(ranked, struct tally_entry, 0).key : NULL;
}

/* The stretch after its real work, since a worker may then idle until it is told to end. */
static u32 end_of_work(const struct script *script, const struct actor *actor)
{
	u64 total = 0, tail = 0;
	u32 at = actor->last;

	for (u32 i = actor->first; i < actor->last; i++)
		total += stretch_at(script, i)->kind == STRETCH_CPU ? stretch_at(script, i)->ns : 0;
	if ((double)total < MIN_WORK_OF_A_WORKER * (double)(script->to - script->from))
		return NO_INDEX;
	for (; at > actor->first; at--) {
		tail += stretch_at(script, at - 1)->kind == STRETCH_CPU ?
				stretch_at(script, at - 1)->ns :
				0;
		if (tail > total / 100)
			break;
	}
	return at;
}

static void join_crew(GArray *crews, const struct crew *member)
{
	for (guint i = 0; i < crews->len; i++) {
		struct crew *crew = &g_array_index(crews, struct crew, i);

		if (crew->process != member->process || crew->name != member->name ||
		    crew->function != member->function)
			continue;
		crew->size++;
		for (int played = 0; played < 2; played++) {
			crew->first_end[played] =
				MIN(crew->first_end[played], member->first_end[played]);
			crew->last_end[played] =
				MAX(crew->last_end[played], member->last_end[played]);
		}
		return;
	}
	g_array_append_vals(crews, member, 1);
}

static void doubt_crews(const struct playback *playback, struct prediction *prediction)
{
	g_autoptr(GArray) crews = g_array_new(FALSE, FALSE, sizeof(struct crew));
	const struct script *script = playback->script;
	guint next_sample = 0;

	for (u32 i = 0; i < script->actors->len; i++) {
		const struct thread *thread = actor_at(script, i)->thread;
		const char *function = main_function(script, i, &next_sample);
		u32 end = end_of_work(script, actor_at(script, i));
		double recorded, played;

		if (end == NO_INDEX)
			continue;
		recorded = (double)(stretch_at(script, end)->start - script->from) /
			   (double)(script->to - script->from);
		played = playback->started[end] / MAX(playback->end, 1);
		join_crew(crews, &(struct crew){ thread->process,
						 name_without_numbers(thread->comm),
						 function,
						 1,
						 { recorded, played },
						 { recorded, played } });
	}
	for (guint i = 0; i < crews->len; i++) {
		const struct crew *crew = &g_array_index(crews, struct crew, i);
		double apart = crew->last_end[0] - crew->first_end[0];

		if (crew->size < 2 || apart > MAX_APART_TO_END_TOGETHER)
			continue;
		if (crew->last_end[1] - crew->first_end[1] > apart + MIN_DRIFT_APART)
			prediction->doubts[DOUBT_SHARED_WORK] = crew->name;
		if (crew->size == script->cpus && playback->scenario->cpus > script->cpus)
			prediction->doubts[DOUBT_SIZED_BY_CPUS] = crew->name;
	}
}

static void doubt_waits(const struct playback *playback, struct prediction *prediction)
{
	g_autofree double *ns = critical_times(playback);
	const struct script *script = playback->script;
	double polling = 0, outsiders = 0, unknown = 0;
	const char *poller = NULL;
	u32 polls = 0;

	for (guint i = 0; i < script->stretches->len; i++) {
		const struct stretch *stretch = stretch_at(script, i);
		const struct thread *thread = actor_at(script, stretch->actor)->thread;

		if (ns[i] <= 0)
			continue;
		if (stretch->state == STATE_TIMER && stretch->ns <= MAX_POLL_NS) {
			polling += ns[i];
			poller = thread->comm;
			polls++;
		}
		outsiders += stretch->state == STATE_BLOCKED || stretch->state == STATE_NETWORK ?
				     ns[i] :
				     0;
		unknown += stretch->state == STATE_UNKNOWN ? ns[i] : 0;
		if (goroutines_in_process(script->timeline, thread->process, stretch->start))
			prediction->doubts[DOUBT_GOROUTINES] = thread->comm;
	}
	if (polls >= MIN_POLLS && polling > MIN_POLLING * playback->end)
		prediction->doubts[DOUBT_POLLING] = poller;
	if (outsiders > MIN_OUTSIDERS * playback->end)
		prediction->doubts[DOUBT_OUTSIDERS] = "";
	if (unknown > MIN_UNKNOWN * playback->end || script->timeline->trace->lost)
		prediction->doubts[DOUBT_GAPS] = "";
}

static void doubt_samples(const struct script *script, const struct target *target,
			  struct prediction *prediction)
{
	u64 samples = target->kind == TARGET_FUNCTION ? samples_of_function(script, target->name) :
							0;

	if (samples && samples < MIN_TELLING_SAMPLES)
		prediction->doubts[DOUBT_FEW_SAMPLES] = target->name;
}

void find_doubts(const struct playback *playback, struct prediction *prediction)
{
	const struct scenario *scenario = playback->scenario;
	const struct script *script = playback->script;
	const struct critical_part *largest = (const void *)prediction->critical->data;
	u64 error = MAX(prediction->replayed_ns, prediction->wall_ns) -
		    MIN(prediction->replayed_ns, prediction->wall_ns);

	doubt_crews(playback, prediction);
	doubt_waits(playback, prediction);
	for (guint i = 0; i < script->actors->len && scenario->cpus > script->cpus; i++)
		if (actor_at(script, i)->dispatcher != NO_INDEX)
			prediction->doubts[DOUBT_SAME_JOBS] =
				actor_at(script, actor_at(script, i)->dispatcher)->thread->comm;
	for (u32 i = 0; i < scenario->nr_speedups; i++)
		doubt_samples(script, &scenario->speedups[i].target, prediction);
	/* With no change the answer is the candidates, which these parts become. */
	if (!scenario->nr_speedups && !scenario->cpus && prediction->critical->len &&
	    largest->state == STATE_RUNNING)
		doubt_samples(script, &largest->target, prediction);
	if ((double)error > MAX_REPLAY_ERROR * (double)prediction->wall_ns)
		prediction->doubts[DOUBT_POOR_REPLAY] = "";
}
