// SPDX-License-Identifier: GPL-2.0-only
#include "output/export/export.h"

int export_run(const struct export_format *format, struct export_job *job)
{
	int err = format->write(job);

	g_clear_pointer(&job->heap, heap_destroy);
	g_clear_pointer(&job->paths, paths_destroy);
	g_clear_pointer(&job->store, call_store_destroy);
	g_clear_pointer(&job->calls, calls_destroy);
	g_clear_pointer(&job->timeline, timeline_destroy);
	return err;
}

void export_prepare(struct export_job *job, u32 keep)
{
	job->timeline = timeline_create(job->trace, keep);
	job->calls = calls_create(job->timeline);
	if ((keep & PATH_KEEP) != PATH_KEEP)
		return;
	job->store = call_store_create(job->calls);
	job->paths = paths_create(job->timeline, job->store);
}

void export_follow_heap(struct export_job *job, const struct heap_options *options)
{
	job->heap = heap_create(job->trace, options);
	heap_listen(job->heap, job->timeline);
}

static void check_output(void *context, const struct event *ev)
{
	struct export_job *job = context;

	job->timeline->stop |= ferror_unlocked(job->out);
}

int export_load(struct export_job *job)
{
	timeline_listen(job->timeline, &(struct timeline_listener){
					       .groups = WL_GROUP_BIT(SCHED) | CALL_GROUPS,
					       .event = check_output,
					       .context = job,
				       });
	return timeline_load(job->timeline);
}

static int choose_call(const struct export_job *job, struct path_query *query)
{
	const struct export_options *options = job->options;
	struct call_query named = { options->function, job->filter.wants, job->filter.context };
	struct stored_call call;
	u64 count = options->call ? call_store_nth(job->store, &named, options->call, &call) :
				    call_store_slowest(job->store, &named, &call);

	if (!count)
		return job->fail_no_such_call(job->calls, options->function);
	if (options->call > count)
		return fail(-ERANGE, "--call %" PRIu64 ": %s has only %" PRIu64 " calls",
			    options->call, options->function, count);
	*query = (struct path_query){ call.thread, call.start, call.end, options->wakeups_only };
	return 1;
}

int export_choose_path(const struct export_job *job, struct path_query *query)
{
	const struct thread *thread = paths_command_thread(job->paths);

	*query = (struct path_query){};
	if (job->options->function)
		return choose_call(job, query);
	if (!job->trace->events[WL_EV_SCHED_SWITCH])
		return 0;
	if (!thread || !export_wants(job, thread))
		thread = paths_longest_thread(job->paths, &job->filter);
	if (!thread || !path_query_for_thread(job->paths, thread, query))
		return 0;
	query->wakeups_only = job->options->wakeups_only;
	return 1;
}

static int path_profile(struct export_job *job, struct profile **profile)
{
	struct path_query query;
	int got;

	export_prepare(job, PATH_KEEP);
	got = export_load(job);
	if (!got)
		got = export_choose_path(job, &query);
	if (got <= 0)
		return got   ?:
			       fail(-ENODATA, "no critical path: the trace has no sched events of "
					      "the chosen threads");
	*profile = profile_of_path(job->paths, job->calls, &query);
	return 0;
}

static int heap_profile(struct export_job *job, struct profile **profile)
{
	g_autoptr(GPtrArray) blocks = NULL;
	int err;

	/* What is live at the window's end depends on all that came before. */
	trace_set_window(job->trace, 0, job->trace->to);
	job->heap = heap_create(job->trace, NULL);
	err = heap_load(job->heap);
	if (err)
		return err;
	if (!trace_group_events(job->trace, WL_GROUP_BIT(HEAP)))
		return fail(-ENODATA, "the trace has no allocations; record with --heap");
	*profile = profile_create_empty();
	blocks = heap_blocks(job->heap);
	for (guint i = 0; i < blocks->len; i++) {
		const struct heap_block *block = blocks->pdata[i];

		if (thread_filter_wants(&job->filter, block->owner->thread))
			profile_add_bytes(*profile, block->owner->thread, block->site->stack,
					  block->stands_for.bytes, block->stands_for.count);
	}
	return 0;
}

static bool has_states(const struct profile *profile)
{
	const GPtrArray *samples = profile_samples(profile);

	for (guint i = 0; i < samples->len; i++)
		if (call_times_sum(&((struct sample *)samples->pdata[i])->times, 0, CALL_THREAD))
			return true;
	return false;
}

int export_profile(struct export_job *job, struct profile **profile)
{
	enum export_weight weight = job->options->weight;
	int err;

	if (weight == WEIGHT_PATH)
		return path_profile(job, profile);
	if (weight == WEIGHT_HEAP)
		return heap_profile(job, profile);
	export_prepare(job, 0);
	*profile = profile_create(job->calls, &job->filter, job->options->frames);
	err = export_load(job);
	if (!err && weight != WEIGHT_WALL && profile_samples(*profile)->len &&
	    !has_states(*profile))
		err = fail(-ENODATA, "CPU time is unknown without sched events; record as root, or "
				     "use --weight wall");
	if (err)
		g_clear_pointer(profile, profile_destroy);
	return err;
}

char *call_flags_text(u32 flags)
{
	static const struct {
		u32 flag;
		const char *name;
	} names[] = {
		{ CALL_UNWOUND, "unwound" }, { CALL_CUT_START, "cut_start" },
		{ CALL_CUT_END, "cut_end" }, { CALL_ACROSS_LOSS, "across_loss" },
		{ CALL_MOVED, "moved" },     { CALL_JUMPED, "tail_exit" },
	};
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (flags & names[i].flag)
			g_string_append_printf(text, "%s%s", text->len ? "," : "", names[i].name);
	return g_string_free(text, FALSE);
}
