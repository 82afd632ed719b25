// SPDX-License-Identifier: GPL-2.0-only
/* The critical path, and the summary that suggests one. */
#include <sys/wait.h>

#include "output/longest_file.h"
#include "output/path/path_json.h"
#include "output/path/path_remarks.h"
#include "output/path/requests.h"
#include "output/reasons/unseen_reasons.h"
#include "output/system/threads.h"
#include "query/requests.h"
#include "viewer/api.h"

#define SUMMARY_THREADS 100
#define FLAME_BOXES_PER_ROW 10

static int read_span_subject(struct model *model, const struct params *params,
			     struct subject *subject)
{
	u64 from = 0, to = UINT64_MAX, of_reply = 0;
	const struct thread *thread = NULL;
	int found = params_thread(params, "follow", model, &thread);

	found = found ?: params_span(params, "along", &from, &to);
	found = found ?: params_number(params, "reply", 1, &of_reply);
	found = found ?: subject_of_span(model->query, thread, from, to, subject);
	if (found <= 0)
		return found ?: fail(-EINVAL, "that thread is not recorded, so it has no path");
	subject->span.of_reply = of_reply;
	return 0;
}

static int read_request_subject(struct model *model, const struct params *params,
				struct subject *subject)
{
	u64 id = 0;
	int found = params_number(params, "request", UINT32_MAX, &id);

	if (found)
		return found;
	api_begin_rereading(model);
	found = subject_of_request_id(model->query, id, subject);
	api_end_rereading(model);
	return found < 0 ? found : 0;
}

static int read_subject(struct model *model, const struct params *params, struct subject *subject)
{
	u64 wakeups_only = 0;
	int err = api_require_loaded(model) ?: params_number(params, "wakeups", 1, &wakeups_only);

	if (err)
		return err;
	err = *params_text(params, "request") ? read_request_subject(model, params, subject) :
						read_span_subject(model, params, subject);
	subject->span.wakeups_only = wakeups_only;
	return err;
}

static int explain(struct model *model, const struct subject *subject, u32 parts,
		   struct explanation **explanation)
{
	int err;

	api_begin_rereading(model);
	err = explanation_create(model->query, subject, parts, PATH_SUMMARY_LINES, explanation);
	api_end_rereading(model);
	return err;
}

static bool same_subject(const struct subject *first, const struct subject *second)
{
	const struct path_query *a = &first->span, *b = &second->span;

	return first->request_id == second->request_id && a->thread == b->thread &&
	       a->from == b->from && a->to == b->to && a->wakeups_only == b->wakeups_only &&
	       a->of_reply == b->of_reply;
}

int api_find_path(struct model *model, const struct params *params, const struct explanation **path)
{
	struct subject subject = {};
	int err = read_subject(model, params, &subject);

	if (!err && (!model->path || !same_subject(&model->path->subject, &subject))) {
		g_clear_pointer(&model->path, explanation_destroy);
		err = explain(model, &subject, EXPLAIN_SEGMENTS, &model->path);
	}
	*path = model->path;
	return err;
}

/* In the model's catalog, which with a window is not the path's. */
static u32 index_of(const struct explanation *path, const struct thread *thread)
{
	return (explanation_thread(path, thread->index) ?: path->subject.span.thread)->index;
}

static void put_words(struct json *json, const struct explanation *path)
{
	g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) advice = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *quality = path_quality_text(path);
	char *unseen = unseen_reasons_text(path->query->catalog, path->summary);

	path_add_findings(path, findings);
	path_add_advice(path->summary, advice);
	if (unseen)
		g_ptr_array_add(advice, unseen);
	api_put_texts(json, "findings", findings);
	api_put_texts(json, "advice", advice);
	json_put_string(json, "quality", quality);
}

/* The rows of the timeline to go to: in the order of by_thread, and of the lines. */
static void put_rows(struct json *json, const struct explanation *path)
{
	g_autoptr(GArray) threads = tally_ranked(&path->summary->by_thread);
	const GArray *lines = path->summary->lines;

	json_begin_array(json, "threads");
	for (guint i = 0; i < threads->len; i++)
		json_put_uint(json, NULL, index_of(path, entry_at(threads, i)->key));
	json_end_array(json);
	json_begin_array(json, "line_threads");
	for (guint i = 0; i < lines->len; i++) {
		const struct path_line *line = &g_array_index(lines, struct path_line, i);

		json_put_uint(json, NULL, index_of(path, entry_at(line->threads, 0)->key));
	}
	json_end_array(json);
}

/* limit is of each list in it. */
static int put_path(struct json *json, struct model *model, const struct subject *subject,
		    u64 limit)
{
	__autoexplanation struct explanation *path = NULL;
	g_autofree char *longest_file = NULL;
	int err = explain(model, subject, EXPLAIN_SUMMARY, &path);

	if (err)
		return err;
	subject_json(json, path);
	json_put_uint(json, "thread", path->subject.span.thread->index);
	json_put_bool(json, "of_reply", path->subject.span.of_reply);
	json_put_uint(json, "nr_segments", path->summary->nr_segments);
	path_summary_json(json, path->summary, limit);
	deadline_json(json, path, limit);
	api_put_flame(json, "flame", path->summary->profile, FLAME_WALL,
		      FLAME_BOXES_PER_ROW * limit);
	put_words(json, path);
	put_rows(json, path);
	if (subject->kind == SUBJECT_COMMAND)
		longest_file = longest_file_text(model->query, path->summary);
	json_put_string(json, "longest_file", longest_file);
	return 0;
}

static void put_title(struct json *json, const struct subject *subject)
{
	g_autofree char *title = subject_title(subject);

	json_put_string(json, "title", title);
}

static int answer_path(struct model *model, const struct params *params, struct json *json)
{
	struct subject subject = {};
	u64 limit = SUMMARY_THREADS;
	int err = params_number(params, "limit", SUMMARY_THREADS, &limit) ?:
			  read_subject(model, params, &subject);

	if (err)
		return err;
	if (subject.kind == SUBJECT_REPLY)
		put_title(json, &subject);
	return put_path(json, model, &subject, MAX(limit, 1));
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

static void put_service(struct json *json, const struct query *query)
{
	enum service_rank rank = service_rank(query);
	g_autofree char *headline = requests_headline(query->requests);

	if (rank == SERVICE_NONE)
		return;
	json_begin_object(json, "service");
	json_put_bool(json, "leads", rank == SERVICE_FIRST);
	json_put_string(json, "headline", headline);
	json_end_object(json);
}

static int answer_summary(struct model *model, const struct params *params, struct json *json)
{
	g_autoptr(GArray) rows = NULL;
	g_autofree char *longest_file = NULL;
	struct subject subject;
	int err = api_require_loaded(model);

	if (err)
		return err;
	rows = thread_rows(model->query, THREADS_BY_RUNNING);
	err = thread_rows_add_reasons(model->query, rows);
	if (err)
		return err;
	threads_json(json, model->timeline->catalog, rows, SUMMARY_THREADS);
	json_put_uint(json, "nr_threads", rows->len);
	put_command(json, query_command_thread(model->query));
	put_service(json, model->query);
	longest_file = longest_file_text(model->query, NULL);
	json_put_string(json, "longest_file", longest_file);
	if (!subject_of_report(model->query, &subject))
		return 0;
	json_begin_object(json, "path");
	put_title(json, &subject);
	err = put_path(json, model, &subject, SUMMARY_THREADS);
	json_end_object(json);
	return err;
}
REGISTER_ENDPOINT(summary, answer_summary, false);
