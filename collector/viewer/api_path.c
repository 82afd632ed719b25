// SPDX-License-Identifier: GPL-2.0-only
/* The critical path, and the summary that suggests one. */
#include <sys/wait.h>

#include "analysis/slow_thing.h"
#include "output/path_json.h"
#include "output/threads.h"
#include "viewer/api.h"

#define SUMMARY_THREADS 100

static int require_loaded(const struct model *model)
{
	return model->loaded ? 0 : fail(-EAGAIN, "the trace is still being read");
}

/* What the verb report would explain. The caller frees its title. */
static bool find_slow_thing(struct model *model, struct slow_thing *thing)
{
	g_autoptr(GPtrArray) functions = call_stats_functions(model->call_stats, BY_WALL);

	return trace_group_events(model->timeline->trace, WL_GROUP_BIT(SCHED)) &&
	       slow_thing_find(model->paths, functions, &model->source.filter, thing);
}

static int read_query(struct model *model, const struct query *query, struct path_query *wanted)
{
	const struct thread *thread = NULL;
	u64 wakeups_only = 0, of_reply = 0;
	int err = require_loaded(model) ?: query_thread(query, "follow", model, &thread);

	if (err)
		return err;
	thread = thread ?: paths_default_thread(model->paths);
	if (!thread || !path_query_for_thread(model->paths, thread, wanted))
		return fail(-EINVAL, "that thread is not recorded, so it has no path");
	err = query_span(query, "along", &wanted->from, &wanted->to);
	err = err ?: query_number(query, "wakeups", 1, &wakeups_only);
	err = err ?: query_number(query, "reply", 1, &of_reply);
	wanted->from = CLAMP(wanted->from, model->timeline->start, model->timeline->end);
	wanted->to = CLAMP(wanted->to, wanted->from, model->timeline->end);
	wanted->wakeups_only = wakeups_only;
	wanted->of_reply = of_reply;
	return err;
}

static bool same_query(const struct path_query *a, const struct path_query *b)
{
	return a->thread == b->thread && a->from == b->from && a->to == b->to &&
	       a->wakeups_only == b->wakeups_only && a->of_reply == b->of_reply;
}

int api_find_path(struct model *model, const struct query *query, const struct path **path)
{
	struct path_query wanted = {};
	int err = read_query(model, query, &wanted);

	if (err)
		return err;
	if (!model->path || !same_query(&model->path->query, &wanted)) {
		g_clear_pointer(&model->path, path_destroy);
		model->path = path_create(model->paths, &wanted);
	}
	*path = model->path;
	return 0;
}

static void put_path(struct json *json, struct model *model, const struct path_query *wanted)
{
	struct path_summary *summary = path_summary_create(model->paths);
	g_autoptr(GArray) threads = NULL;

	path_summary_add(summary, wanted);
	path_summary_finish(summary, PATH_SUMMARY_LINES);
	thread_identity_json(json, model->timeline->catalog, wanted->thread);
	json_put_uint(json, "thread", wanted->thread->index);
	json_put_uint(json, "start_ns", wanted->from);
	json_put_uint(json, "end_ns", wanted->to);
	json_put_bool(json, "of_reply", wanted->of_reply);
	json_put_uint(json, "nr_segments", summary->nr_segments);
	path_summary_json(json, summary, SUMMARY_THREADS);

	/* In the order of by_thread. */
	threads = tally_ranked(&summary->by_thread);
	json_begin_array(json, "threads");
	for (guint i = 0; i < threads->len; i++) {
		const struct thread *thread = g_array_index(threads, struct tally_entry, i).key;

		json_put_uint(json, NULL, thread->index);
	}
	json_end_array(json);
	path_summary_destroy(summary);
}

static int answer_path(struct model *model, const struct query *query, struct json *json)
{
	struct path_query wanted = {};
	int err = read_query(model, query, &wanted);

	if (!err)
		put_path(json, model, &wanted);
	return err;
}
REGISTER_ENDPOINT(path, answer_path, false);

static void put_command(struct json *json, const struct thread *thread)
{
	int status = thread ? (int)thread->process->exit_status : 0;

	if (thread)
		json_put_string(json, "command", thread->process->command_line);
	if (thread && thread->process->exited)
		json_put_uint(json, WIFSIGNALED(status) ? "signal" : "exit_status",
			      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

static int answer_summary(struct model *model, const struct query *query, struct json *json)
{
	g_autoptr(GArray) rows = NULL;
	struct slow_thing thing = {};
	int err = require_loaded(model);

	if (err)
		return err;
	rows = thread_rows(model->timeline, &model->source.filter, THREADS_BY_RUNNING);
	threads_json(json, model->timeline->catalog, rows, SUMMARY_THREADS);
	json_put_uint(json, "nr_threads", rows->len);
	put_command(json, paths_command_thread(model->paths));
	if (!find_slow_thing(model, &thing))
		return 0;
	json_begin_object(json, "path");
	json_put_string(json, "title", thing.title);
	put_path(json, model, &thing.query);
	json_end_object(json);
	g_free(thing.title);
	return 0;
}
REGISTER_ENDPOINT(summary, answer_summary, false);
