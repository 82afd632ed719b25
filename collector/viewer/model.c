// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/model.h"

#include "viewer/totals.h"

#define EVENTS_PER_TURN 16384

/* A trace's progress function takes no context. */
static __thread struct model *loading;

void model_lock(struct model *model)
{
	u64 ticket;

	g_mutex_lock(&model->turns);
	for (ticket = model->next_ticket++; ticket != model->now_serving;)
		g_cond_wait(&model->turn_changed, &model->turns);
	g_mutex_unlock(&model->turns);
}

void model_unlock(struct model *model)
{
	g_mutex_lock(&model->turns);
	model->now_serving++;
	g_cond_broadcast(&model->turn_changed);
	g_mutex_unlock(&model->turns);
}

void model_wait(struct model *model)
{
	g_mutex_lock(&model->turns);
	while (!model->loaded)
		g_cond_wait(&model->turn_changed, &model->turns);
	g_mutex_unlock(&model->turns);
}

void model_begin_pass(struct model *model)
{
	g_mutex_lock(&model->pass_lock);
}

void model_end_pass(struct model *model)
{
	g_mutex_unlock(&model->pass_lock);
}

/* The last listener: every analysis has taken the event in, so requests may have a turn. */
static void after_event(void *context, const struct event *ev)
{
	struct model *model = context;

	if (likely(++model->nr_events % EVENTS_PER_TURN))
		return;
	if (model->source.interrupted && model->source.interrupted())
		model->timeline->stop = true;
	model_unlock(model);
	model_lock(model);
}

static void note_progress(double done)
{
	loading->progress = done;
}

struct model *model_create(struct trace *trace, const struct viewer_source *source)
{
	struct model *model = g_new0(struct model, 1);
	struct timeline_listener listener = {
		.groups = (1U << WL_NR_GROUPS) - 1,
		.event = after_event,
		.context = model,
	};

	model->source = *source;
	model->query = query_create(trace, &source->scope,
				    &(struct query_needs){ NEED_OUTLIER | NEED_PATH_PROFILES |
							   NEED_MOMENTS });
	model->timeline = model->query->timeline;
	model->meters = meters_create(model->timeline);
	model->totals = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)totals_destroy);
	timeline_listen(model->timeline, &listener);
	g_mutex_init(&model->turns);
	g_mutex_init(&model->pass_lock);
	g_cond_init(&model->turn_changed);
	return model;
}

void model_destroy(struct model *model)
{
	g_hash_table_unref(model->totals);
	explanation_destroy(model->path);
	meters_destroy(model->meters);
	query_destroy(model->query);
	g_mutex_clear(&model->turns);
	g_mutex_clear(&model->pass_lock);
	g_cond_clear(&model->turn_changed);
	g_free(model);
}

int model_load(struct model *model)
{
	int err;

	loading = model;
	model_lock(model);
	model->timeline->trace->progress = note_progress;
	err = query_load(model->query);
	g_mutex_lock(&model->turns);
	model->loaded = true;
	g_mutex_unlock(&model->turns);
	model_unlock(model);
	return err;
}

bool model_shows(const struct model *model, const struct thread *thread)
{
	return states_life(model->timeline->states, thread) && !thread->goroutine &&
	       thread_filter_wants(&model->source.scope.filter, thread);
}
