// SPDX-License-Identifier: GPL-2.0-only
/* What `report` says before all else: the runs that failed, and who ran out of memory. */
#include "output/failed_runs.h"
#include "output/reasons/oom_kills.h"
#include "viewer/api.h"
#include "viewer/pass.h"

#define FAILED_RUNS_LISTED 10

static bool has_any_process_failed(const struct catalog *catalog)
{
	for (guint i = 0; i < catalog->processes->len; i++) {
		const struct process *process = catalog->processes->pdata[i];

		if (process->exited && process->exit_status)
			return true;
	}
	return false;
}

static int put_failed_runs(struct model *model, const struct params *params, struct json *json)
{
	struct pass pass;
	int err = pass_begin(&pass, model, params, NEED_SYSCALL_STATS | NEED_FATAL_STACKS);

	if (err)
		return err;
	err = pass_read(&pass);
	if (!err) {
		g_autoptr(GPtrArray) runs = failed_runs_find(
			pass.query->catalog, pass.query->syscall_stats, pass.query->fatal_stacks);

		json_put_uint(json, "nr_failed_runs", runs->len);
		g_ptr_array_set_size(runs, (int)MIN(runs->len, FAILED_RUNS_LISTED));
		failed_runs_json(json, runs);
	}
	pass_end(&pass);
	return err;
}

static int answer_findings(struct model *model, const struct params *params, struct json *json)
{
	bool may_have_failed;

	model_wait(model);
	model_lock(model);
	oom_kills_json(json, model->timeline->catalog);
	may_have_failed = has_any_process_failed(model->timeline->catalog);
	model_unlock(model);
	return may_have_failed ? put_failed_runs(model, params, json) : 0;
}
REGISTER_ENDPOINT(findings, answer_findings, true);
