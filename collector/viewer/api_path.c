// SPDX-License-Identifier: GPL-2.0-only
/* The critical path, and the summary that suggests one. */
#include <sys/wait.h>

#include "output/path/path_json.h"
#include "output/system/threads.h"
#include "viewer/api.h"

#define SUMMARY_THREADS 100
#define PATH_FLAME_BOXES 1000

static int require_loaded(const struct model *model)
{
	return model->loaded ? 0 : fail(-EAGAIN, "the trace is still being read");
}

static int read_subject(struct model *model, const struct params *params, struct subject *subject)
{
	u64 from = 0, to = UINT64_MAX, wakeups_only = 0, of_reply = 0;
	const struct thread *thread = NULL;
	int found = require_loaded(model) ?: params_thread(params, "follow", model, &thread);

	found = found ?: params_span(params, "along", &from, &to);
	found = found ?: params_number(params, "wakeups", 1, &wakeups_only);
	found = found ?: params_number(params, "reply", 1, &of_reply);
	found = found ?: subject_of_span(model->query, thread, from, to, subject);
	if (found <= 0)
		return found ?: fail(-EINVAL, "that thread is not recorded, so it has no path");
	subject->span.wakeups_only = wakeups_only;
	subject->span.of_reply = of_reply;
	return 0;
}

/* With --time it may have to read the trace around the window, which counts as a pass. */
static int explain(struct model *model, const struct subject *subject, u32 parts,
		   struct explanation **explanation)
{
	bool may_read = query_has_window(model->query);
	int err;

	if (may_read)
		model_begin_pass(model);
	err = explanation_create(model->query, subject, parts, PATH_SUMMARY_LINES, explanation);
	if (may_read)
		model_end_pass(model);
	return err;
}

static bool same_span(const struct path_query *a, const struct path_query *b)
{
	return a->thread == b->thread && a->from == b->from && a->to == b->to &&
	       a->wakeups_only == b->wakeups_only && a->of_reply == b->of_reply;
}

int api_find_path(struct model *model, const struct params *params, const struct explanation **path)
{
	struct subject subject = {};
	int err = read_subject(model, params, &subject);

	if (!err && (!model->path || !same_span(&model->path->subject.span, &subject.span))) {
		g_clear_pointer(&model->path, explanation_destroy);
		err = explain(model, &subject, EXPLAIN_SEGMENTS, &model->path);
	}
	*path = model->path;
	return err;
}

static int put_path(struct json *json, struct model *model, const struct subject *subject)
{
	__autoexplanation struct explanation *path = NULL;
	g_autoptr(GArray) threads = NULL;
	int err = explain(model, subject, EXPLAIN_SUMMARY, &path);

	if (err)
		return err;
	subject_json(json, path);
	json_put_uint(json, "thread", subject->span.thread->index);
	json_put_bool(json, "of_reply", subject->span.of_reply);
	json_put_uint(json, "nr_segments", path->summary->nr_segments);
	path_summary_json(json, path->summary, SUMMARY_THREADS);
	deadline_json(json, path, SUMMARY_THREADS);
	api_put_flame(json, "flame", path->summary->profile, FLAME_WALL, PATH_FLAME_BOXES);

	/* In the order of by_thread. */
	threads = tally_ranked(&path->summary->by_thread);
	json_begin_array(json, "threads");
	for (guint i = 0; i < threads->len; i++) {
		const struct thread *thread = g_array_index(threads, struct tally_entry, i).key;

		thread = explanation_thread(path, thread->index) ?: subject->span.thread;
		json_put_uint(json, NULL, thread->index);
	}
	json_end_array(json);
	return 0;
}

static int answer_path(struct model *model, const struct params *params, struct json *json)
{
	struct subject subject = {};

	return read_subject(model, params, &subject) ?: put_path(json, model, &subject);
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

static int answer_summary(struct model *model, const struct params *params, struct json *json)
{
	g_autoptr(GArray) rows = NULL;
	g_autofree char *title = NULL;
	struct subject subject;
	int err = require_loaded(model);

	if (err)
		return err;
	rows = thread_rows(model->query, THREADS_BY_RUNNING);
	err = thread_rows_add_reasons(model->query, rows);
	if (err)
		return err;
	threads_json(json, model->timeline->catalog, rows, SUMMARY_THREADS);
	json_put_uint(json, "nr_threads", rows->len);
	put_command(json, query_command_thread(model->query));
	if (!subject_of_report(model->query, &subject))
		return 0;
	title = subject_title(&subject);
	json_begin_object(json, "path");
	json_put_string(json, "title", title);
	err = put_path(json, model, &subject);
	json_end_object(json);
	return err;
}
REGISTER_ENDPOINT(summary, answer_summary, false);
