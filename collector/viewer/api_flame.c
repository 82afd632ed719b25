// SPDX-License-Identifier: GPL-2.0-only
/* The flame graphs of the selection: one for each kind of time. */
#include "analysis/profile/idle_threads.h"
#include "viewer/api.h"
#include "viewer/flame_boxes.h"
#include "viewer/pass.h"

#define FLAME_MAX_BOXES 8000
/* A thread with this much of the critical path is not idle, however little it ran. */
#define MIN_PERCENT_OF_PATH 1

static void put_and_destroy(struct json *json, const char *key, struct flame *flame, u64 limit)
{
	flame_boxes_json(json, key, flame, limit);
	flame_destroy(flame);
}

void api_put_flame(struct json *json, const char *key, const struct profile *profile,
		   enum flame_weight weight, u64 limit)
{
	put_and_destroy(json, key, flame_create(profile, weight, false), limit);
}

/* A pass has threads of its own, so the model's are known to it only by their ids. */
static void *thread_id(const struct thread *thread)
{
	return INT_KEY((u64)thread->host << 32 | thread->tid);
}

static bool is_among(const void *ids, const struct thread *thread)
{
	return g_hash_table_contains((GHashTable *)ids, thread_id(thread));
}

/* Of the path that the report leads with, as far as that lies in the span. */
static int add_threads_on_path(struct query *query, u64 from, u64 to, GHashTable *ids)
{
	__autoexplanation struct explanation *path = NULL;
	g_autoptr(GArray) threads = NULL;
	struct subject subject;
	int err;

	if (!subject_of_report(query, &subject))
		return 0;
	g_hash_table_add(ids, thread_id(subject.span.thread));
	subject.span.from = MAX(subject.span.from, from);
	subject.span.to = MIN(subject.span.to, to);
	if (subject.span.from >= subject.span.to)
		return 0;
	err = explanation_create(query, &subject, EXPLAIN_SUMMARY, 1, &path);
	if (err)
		return err;
	threads = tally_ranked(&path->summary->by_thread);
	for (guint i = 0; i < threads->len; i++) {
		const struct thread *thread = g_array_index(threads, struct tally_entry, i).key;

		if (tally_amount(&path->summary->by_thread, thread) >=
		    path->summary->ns / 100 * MIN_PERCENT_OF_PATH)
			g_hash_table_add(ids, thread_id(thread));
	}
	return 0;
}

static int find_threads_that_matter(struct model *model, const struct params *params,
				    GHashTable *ids)
{
	u64 from = 0, to = UINT64_MAX;
	int err = params_span(params, "span", &from, &to);

	/* One thread alone is never called idle. */
	if (err || *params_text(params, "thread"))
		return err;
	model_wait(model);
	model_lock(model);
	api_begin_rereading(model);
	err = add_threads_on_path(model->query, from, to, ids);
	api_end_rereading(model);
	model_unlock(model);
	return err;
}

static void put_graphs(struct json *json, const struct profile *profile, GHashTable *ids, u64 limit)
{
	g_autoptr(GHashTable)
		idle = idle_threads_find(profile, &(struct thread_filter){ is_among, ids });

	put_and_destroy(json, "wall", flame_create_without_idle(profile, FLAME_WALL, idle), limit);
	api_put_flame(json, "cpu", profile, FLAME_CPU, limit);
	put_and_destroy(json, "off_cpu", flame_create_without_idle(profile, FLAME_OFF_CPU, idle),
			limit);
	put_and_destroy(json, "idle", flame_create_of_idle(profile, idle), limit);
	json_put_uint(json, "idle_threads", g_hash_table_size(idle));
}

/* Where calls are timed the other graphs are of those, and the samples need one of their own. */
static struct profile *watch_samples_beside_calls(const struct pass *pass)
{
	const struct trace *whole = pass->model->timeline->trace;

	if (!whole->events[WL_EV_CPU_SAMPLE] || !trace_group_events(whole, CALL_GROUPS))
		return NULL;
	return profile_create(pass->query->calls, &pass->query->scope.filter, FRAMES_THREADS,
			      false);
}

static int answer_flame(struct model *model, const struct params *params, struct json *json)
{
	g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
	u64 limit = FLAME_MAX_BOXES;
	struct profile *sampled;
	struct pass pass;
	int err = params_number(params, "limit", FLAME_MAX_BOXES, &limit);

	err = err ?: find_threads_that_matter(model, params, ids);
	err = err ?: pass_begin(&pass, model, params, NEED_PROFILE);
	if (err)
		return err;
	sampled = watch_samples_beside_calls(&pass);
	err = pass_read(&pass);
	if (!err)
		put_graphs(json, pass.query->profile, ids, limit);
	if (!err && sampled)
		api_put_flame(json, "sampled", sampled, FLAME_CPU, limit);
	profile_destroy(sampled);
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(flame, answer_flame, true);
