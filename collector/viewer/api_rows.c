// SPDX-License-Identifier: GPL-2.0-only
/* What the page needs to find its way among the rows, and along one. */
#include "viewer/api.h"
#include "viewer/lane.h"

/* The slice after or before a time; nothing if there is none. */
static int answer_neighbour(struct model *model, const struct params *params, struct json *json)
{
	u64 after = 0, before = UINT64_MAX;
	struct slice slice;
	struct lane lane;
	int err = params_number(params, "after", PARAMS_MAX_NUMBER, &after)	      ?:
			  params_number(params, "before", PARAMS_MAX_NUMBER, &before) ?:
			  lane_open(&lane, model, params, params_text(params, "lane"));

	if (err || !(before == UINT64_MAX ? lane_next(&lane, after, &slice) :
					    lane_previous(&lane, before, &slice)))
		return err;
	json_put_uint(json, "start_ns", slice.start);
	json_put_uint(json, "end_ns", slice.end);
	return 0;
}
REGISTER_ENDPOINT(neighbour, answer_neighbour, false);

/* Those on a path. Its summary has only the threads that carried them. */
static int answer_goroutines(struct model *model, const struct params *params, struct json *json)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	const struct explanation *path;
	struct segment segment;
	int err = api_find_path(model, params, &path);

	if (err)
		return err;
	json_begin_array(json, "goroutines");
	for (u64 i = 0; path_segment(path->segments, i, &segment); i++) {
		const struct thread *actor = explanation_thread(path, segment.thread);

		if (actor && actor->goroutine && g_hash_table_add(seen, (void *)actor))
			json_put_uint(json, NULL, actor->index);
	}
	json_end_array(json);
	return 0;
}
REGISTER_ENDPOINT(goroutines, answer_goroutines, false);
