// SPDX-License-Identifier: GPL-2.0-only
/* The verb syscalls over the selection, and its failures in groups. */
#include "analysis/syscalls/failure_groups.h"
#include "base/errno_name.h"
#include "output/system/syscalls.h"
#include "viewer/api.h"
#include "viewer/pass.h"

#define FAILURES_LISTED 200
/* Each group comes with its first objects, so that the report can open it with no server. */
#define OBJECTS_OF_A_GROUP 100
#define OBJECTS_OF_ALL_GROUPS 2000

static void put_object(struct json *json, const struct pass *pass, const char *key,
		       const struct failure_sum *sum)
{
	const struct syscall_failure *last = sum->last;

	json_begin_object(json, key);
	json_put_string(json, "object", last->subject);
	json_put_uint(json, "count", sum->count);
	json_put_uint(json, "nr_processes", sum->nr_processes);
	json_put_bool(json, "routine", sum->routine);
	json_put_uint(json, "last_ns", last->time);
	json_put_int(json, "thread", pass_thread_index(pass, last->thread));
	json_put_string(json, "comm", last->thread->comm);
	json_put_uint(json, "pid", last->thread->process->pid);
	json_end_object(json);
}

static void put_group(struct json *json, const struct pass *pass, const struct failure_group *group,
		      guint limit)
{
	const struct syscall_failure *last = group->sum.last;
	g_autofree char *key = g_strdup_printf("%s.%s", last->name, errno_name(last->ret));

	if (!strcmp(key, params_text(pass->params, "failure")))
		limit = API_MAX_ROWS;
	json_begin_object(json, NULL);
	json_put_string(json, "key", key);
	json_put_string(json, "name", last->name);
	json_put_string(json, "error", errno_name(last->ret));
	put_object(json, pass, "all", &group->sum);
	json_put_uint(json, "nr_objects", group->objects->len);
	json_begin_array(json, "objects");
	for (guint i = 0; i < MIN(group->objects->len, limit); i++)
		put_object(json, pass, NULL, &g_array_index(group->objects, struct failure_sum, i));
	json_end_array(json);
	json_end_object(json);
}

static void put_groups(struct json *json, const struct pass *pass)
{
	g_autoptr(GArray) groups = failure_groups(pass->query->syscall_stats);
	guint shown = MIN(groups->len, API_MAX_ROWS);

	json_put_uint(json, "nr_groups", groups->len);
	json_begin_array(json, "groups");
	for (guint i = 0; i < shown; i++)
		put_group(json, pass, &g_array_index(groups, struct failure_group, i),
			  MIN(OBJECTS_OF_A_GROUP, OBJECTS_OF_ALL_GROUPS / shown));
	json_end_array(json);
}

static int answer_syscalls(struct model *model, const struct params *params, struct json *json)
{
	struct pass pass;
	int err = pass_begin(&pass, model, params, NEED_SYSCALL_STATS);

	if (err)
		return err;
	err = pass_read(&pass);
	if (!err) {
		syscalls_json(json, pass.query->syscall_stats, FAILURES_LISTED);
		json_put_uint(json, "nr_failures", pass.query->syscall_stats->failures->len);
		put_groups(json, &pass);
	}
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(syscalls, answer_syscalls, true);
