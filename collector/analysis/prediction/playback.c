// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plays a script, event by event. Threads that want a CPU share those there are equally, as the
 * scheduler does over any length of time:
 *
 *	2 CPUs   A ======|         three want one, so each goes at 2/3 of full speed
 *	         B ======|====     then two do, at full speed
 *	         C ======|=======
 *
 * All of them advance alike, so one clock counts the CPU time that each has been given, and a
 * stretch ends when that clock has gone on by its length.
 */
#include "analysis/prediction/playback.h"

#include <math.h>

struct alarm {
	double time;
	u32 actor;
};

/* A binary heap. An actor is in at most one, once. */
struct alarms {
	struct alarm *all;
	u32 count;
};

struct player {
	u32 stretch; /* that it is in, or is about to start */
	u32 need; /* the next of that one's */
	bool has_started;
	double ready_at;
	u32 next_waiting; /* for the same stretch */
	GArray *ended_jobs; /* their last stretches; NULL if it has none */
	bool awaits_job;
};

struct stage {
	struct playback *playback;
	const struct script *script;
	struct player *players;
	u32 *first_waiting; /* by stretch */
	struct alarms timers;
	struct alarms on_cpu; /* by the clock of CPU time */
	double now;
	double cpu_clock;
};

static void alarms_push(struct alarms *alarms, double time, u32 actor)
{
	u32 at = alarms->count++;

	for (; at && alarms->all[(at - 1) / 2].time > time; at = (at - 1) / 2)
		alarms->all[at] = alarms->all[(at - 1) / 2];
	alarms->all[at] = (struct alarm){ time, actor };
}

static struct alarm alarms_pop(struct alarms *alarms)
{
	struct alarm *all = alarms->all, first = all[0], moved = all[--alarms->count];
	u32 at = 0;

	for (u32 child; (child = 2 * at + 1) < alarms->count; at = child) {
		child += child + 1 < alarms->count && all[child + 1].time < all[child].time;
		if (all[child].time >= moved.time)
			break;
		all[at] = all[child];
	}
	all[at] = moved;
	return first;
}

/* The stretch whose start meets it; NO_INDEX, and the actor is put aside, if that has not come. */
static u32 find_source(struct stage *stage, u32 actor, const struct need *need)
{
	struct player *player = &stage->players[actor];

	if (need->children) {
		player->awaits_job = !player->ended_jobs ||
				     player->ended_jobs->len < need->children;
		return player->awaits_job ?
			       NO_INDEX :
			       g_array_index(player->ended_jobs, u32, need->children - 1);
	}
	if (stage->playback->started[need->source] >= 0)
		return need->source;
	player->next_waiting = stage->first_waiting[need->source];
	stage->first_waiting[need->source] = actor;
	return NO_INDEX;
}

static bool needs_are_met(struct stage *stage, u32 actor)
{
	struct player *player = &stage->players[actor];
	const struct script *script = stage->script;

	for (; player->need < script->needs->len &&
	       need_at(script, player->need)->target == player->stretch;
	     player->need++) {
		const struct need *need = need_at(script, player->need);
		u32 source = find_source(stage, actor, need);
		double met_at;

		if (source == NO_INDEX)
			return false;
		met_at = stage->playback->started[source] + (double)need->latency;
		if (met_at > player->ready_at) {
			player->ready_at = met_at;
			stage->playback->held_by[player->stretch] = source;
		}
	}
	if (player->ready_at > stage->now)
		alarms_push(&stage->timers, player->ready_at, actor);
	return player->ready_at <= stage->now;
}

static void end_job(struct stage *stage, u32 dispatcher, u32 last_stretch)
{
	struct player *player = &stage->players[dispatcher];

	player->ended_jobs = player->ended_jobs ?: g_array_new(FALSE, FALSE, sizeof(u32));
	g_array_append_val(player->ended_jobs, last_stretch);
	if (player->awaits_job)
		alarms_push(&stage->timers, stage->now, dispatcher);
	player->awaits_job = false;
}

/* A thread whose needs were met before it came to them does not sleep, and so is not woken. */
static double length_of(const struct stage *stage, u32 index)
{
	const struct stretch *stretch = stretch_at(stage->script, index);
	bool stays_awake = stretch->marks & MARK_NEEDS &&
			   stage->playback->held_by[index] == NO_INDEX;

	return stage->playback->ns[index] - (stays_awake ? stretch->waking_ns : 0);
}

/* Takes the actor on until it has to wait for time, a CPU or another. */
static void advance(struct stage *stage, u32 index)
{
	const struct actor *actor = actor_at(stage->script, index);
	struct player *player = &stage->players[index];
	double ns;

	do {
		if (player->has_started) {
			player->need = stretch_at(stage->script, ++player->stretch)->first_need;
			player->ready_at = stage->now;
		}
		player->has_started = needs_are_met(stage, index);
		if (!player->has_started)
			return;
		stage->playback->started[player->stretch] = stage->now;
		for (u32 other = stage->first_waiting[player->stretch]; other != NO_INDEX;
		     other = stage->players[other].next_waiting)
			alarms_push(&stage->timers, stage->now, other);
		if (player->stretch == actor->last) {
			if (actor->dispatcher != NO_INDEX)
				end_job(stage, actor->dispatcher, actor->last);
			return;
		}
		ns = length_of(stage, player->stretch);
	} while (ns <= 0);
	if (stretch_at(stage->script, player->stretch)->kind == STRETCH_CPU)
		alarms_push(&stage->on_cpu, stage->cpu_clock + ns, index);
	else
		alarms_push(&stage->timers, stage->now + ns, index);
}

static void take_next_event(struct stage *stage, u32 cpus)
{
	double speed = MIN(1, (double)cpus / MAX(stage->on_cpu.count, 1));
	double timer = stage->timers.count ? stage->timers.all[0].time : INFINITY;
	double work =
		stage->on_cpu.count ?
			stage->now + MAX(stage->on_cpu.all[0].time - stage->cpu_clock, 0) / speed :
			INFINITY;

	stage->cpu_clock += (MIN(timer, work) - stage->now) * speed;
	stage->now = MIN(timer, work);
	advance(stage, alarms_pop(timer <= work ? &stage->timers : &stage->on_cpu).actor);
}

void play(struct playback *playback, u32 cpus)
{
	const struct script *script = playback->script;
	u32 nr_actors = script->actors->len, count = script->stretches->len;
	g_autofree struct player *players = g_new0(struct player, nr_actors);
	g_autofree struct alarm *timers = g_new0(struct alarm, nr_actors);
	g_autofree struct alarm *on_cpu = g_new0(struct alarm, nr_actors);
	g_autofree u32 *first_waiting = g_new(u32, count);
	struct stage stage = { playback, script, players, first_waiting, { timers }, { on_cpu } };

	for (u32 i = 0; i < count; i++) {
		playback->started[i] = -1;
		playback->held_by[i] = first_waiting[i] = NO_INDEX;
	}
	for (u32 i = 0; i < nr_actors; i++) {
		players[i].stretch = actor_at(script, i)->first;
		players[i].need = stretch_at(script, players[i].stretch)->first_need;
		alarms_push(&stage.timers, 0, i);
	}
	while (stage.timers.count || stage.on_cpu.count)
		take_next_event(&stage, cpus);
	playback->end = playback->started[actor_at(script, script->subject)->last];
	for (u32 i = 0; i < nr_actors; i++)
		g_clear_pointer(&players[i].ended_jobs, g_array_unref);
}
