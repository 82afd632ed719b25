// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/pass.h"

/* A trace's progress function takes no context. */
static __thread struct pass *running;

static bool wants(const void *context, const struct thread *thread)
{
	const struct pass *pass = context;
	const struct thread *only = pass->only;

	if (!only)
		return thread_filter_wants(&pass->model->source.scope.filter, thread);
	return thread->host == only->host && thread->key == only->key &&
	       (thread->tid == only->tid || thread->tid == only->first_tid);
}

static bool is_pointless(const struct pass *pass)
{
	const struct viewer_source *source = &pass->model->source;

	return (pass->params->abandoned && pass->params->abandoned(pass->params->context)) ||
	       (source->interrupted && source->interrupted());
}

static void stop_if_pointless(double done)
{
	running->query->timeline->stop |= is_pointless(running);
}

static int open_span(struct pass *pass)
{
	const struct viewer_source *source = &pass->model->source;
	u64 from = 0, to = UINT64_MAX;
	int err = params_span(pass->params, "span", &from, &to) ?:
			  source->scope.reopen(source->scope.context, &pass->trace);

	if (err)
		return err;
	/* A recording that was still going on has grown since. */
	if (!trace_is_complete(pass->model->timeline->trace))
		to = MIN(to, pass->model->timeline->end);
	from = MAX(from, pass->trace->from);
	trace_set_window(pass->trace, from, MAX(from, MIN(to, pass->trace->to)));
	pass->trace->progress = stop_if_pointless;
	return 0;
}

int pass_begin(struct pass *pass, struct model *model, const struct params *params, u32 parts)
{
	struct query_scope scope = { .filter = { wants, pass } };
	int err;

	*pass = (struct pass){ .model = model, .params = params };
	model_wait(model);
	model_lock(model);
	err = params_thread(params, "thread", model, &pass->only);
	model_unlock(model);
	if (err)
		return err;
	model_begin_pass(model);
	err = open_span(pass);
	if (err) {
		model_end_pass(model);
		return err;
	}
	pass->query =
		query_create(pass->trace, &scope, &(struct query_needs){ NEED_TIMELINE | parts });
	running = pass;
	return 0;
}

int pass_read(struct pass *pass)
{
	int err = is_pointless(pass) ? 0 : query_load(pass->query);

	if (is_pointless(pass))
		return fail(-ECANCELED, "the request was given up");
	if (!err && pass->trace->origin != pass->model->timeline->trace->origin)
		return fail(-ESTALE, "%s is now another recording; run the viewer again",
			    pass->model->source.title);
	return err;
}

void pass_end(struct pass *pass)
{
	running = NULL;
	query_destroy(pass->query);
	trace_destroy(pass->trace);
	model_end_pass(pass->model);
}
