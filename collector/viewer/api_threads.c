// SPDX-License-Identifier: GPL-2.0-only
/* The verb threads, over the selection. */
#include "output/system/threads.h"
#include "viewer/api.h"
#include "viewer/pass.h"

static int answer_threads(struct model *model, const struct params *params, struct json *json)
{
	struct pass pass;
	int err = pass_begin(&pass, model, params, NEED_REASONS);

	if (err)
		return err;
	err = pass_read(&pass);
	if (!err) {
		g_autoptr(GArray) rows = thread_rows(pass.query, THREADS_BY_RUNNING);

		err = thread_rows_add_reasons(pass.query, rows);
		threads_json(json, pass.trace->catalog, rows, API_MAX_ROWS);
		json_put_uint(json, "nr_threads", rows->len);
	}
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(threads, answer_threads, true);
