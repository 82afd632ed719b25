// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/pass.h"

/* A trace's progress function takes no context. */
static __thread struct pass *running;

/* A pass that ends early may know a thread by the tid that it had before an exec. */
static bool is_same_thread(const struct thread *of_pass, const struct thread *of_model)
{
	return of_pass->host == of_model->host && of_pass->key == of_model->key &&
	       (of_pass->tid == of_model->tid || of_pass->tid == of_model->first_tid);
}

static bool wants(const void *context, const struct thread *thread)
{
	const struct pass *pass = context;

	if (pass->only)
		return is_same_thread(thread, pass->only);
	return thread_filter_wants(&pass->model->source.scope.filter, thread);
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

static int open_span(struct pass *pass, bool reads_on)
{
	const struct viewer_source *source = &pass->model->source;
	u64 from = 0, to = UINT64_MAX;
	int err = params_span(pass->params, "span", &from, &to) ?:
			  source->scope.reopen(source->scope.context, &pass->trace);

	if (err)
		return err;
	if (reads_on)
		to = UINT64_MAX;
	/* A recording that was still going on has grown since. */
	if (!trace_is_complete(pass->model->timeline->trace))
		to = MIN(to, pass->model->timeline->end);
	from = MAX(from, pass->trace->from);
	trace_set_window(pass->trace, from, MAX(from, MIN(to, pass->trace->to)));
	pass->trace->progress = stop_if_pointless;
	return 0;
}

int pass_begin_with(struct pass *pass, struct model *model, const struct params *params,
		    const struct pass_options *options)
{
	struct query_scope scope = { .filter = { wants, pass } };
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	struct query_needs needs = options->needs;
	int err;

	*pass = (struct pass){ .model = model, .params = params };
	model_wait(model);
	model_lock(model);
	err = params_thread(params, "thread", model, &pass->only);
	g_ptr_array_extend(threads, model->timeline->catalog->threads, NULL, NULL);
	model_unlock(model);
	if (err)
		return err;
	model_begin_pass(model);
	err = open_span(pass, options->reads_on);
	if (err) {
		model_end_pass(model);
		return err;
	}
	needs.parts |= NEED_TIMELINE;
	pass->query = query_create(pass->trace, &scope, &needs);
	pass->model_threads = g_steal_pointer(&threads);
	running = pass;
	return 0;
}

int pass_begin(struct pass *pass, struct model *model, const struct params *params, u32 parts)
{
	return pass_begin_with(pass, model, params, &(struct pass_options){ .needs.parts = parts });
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
	g_ptr_array_unref(pass->model_threads);
	query_destroy(pass->query);
	trace_destroy(pass->trace);
	model_end_pass(pass->model);
}

int pass_thread_index(const struct pass *pass, const struct thread *thread)
{
	const GPtrArray *known = pass->model_threads;

	/* Both number threads as they meet them, so the search starts where it is likely to end. */
	for (guint i = 0; i < known->len; i++) {
		guint index = (thread->index + i) % known->len;

		if (is_same_thread(thread, known->pdata[index]))
			return (int)index;
	}
	return -1;
}
