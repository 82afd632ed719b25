// SPDX-License-Identifier: GPL-2.0-only
/* The verbs requests and path --requests, over the selection. */
#include "output/path/contrast.h"
#include "output/path/path_json.h"
#include "output/path/path_remarks.h"
#include "output/path/requests.h"
#include "query/requests.h"
#include "viewer/api.h"

#define GROUPS_LISTED 200
#define SLOWEST_LISTED 20
#define DEFAULT_POINTS 40000
#define MAX_POINTS 250000
#define SUM_DETAILS 5

/* Takes the arguments "span", "thread" and "group". */
static int select_requests(struct model *model, const struct params *params, bool outermost,
			   struct request_list **list)
{
	const char *group = params_text(params, "group");
	struct request_selection selection = {
		.to = UINT64_MAX,
		.label = *group ? group : NULL,
		.outermost = outermost,
	};
	int err = api_require_loaded(model);

	err = err ?: params_span(params, "span", &selection.from, &selection.to);
	err = err ?: params_thread(params, "thread", model, &selection.thread);
	if (err)
		return err;
	api_begin_rereading(model);
	err = query_select_requests(model->query, &selection, list);
	api_end_rereading(model);
	return err;
}

static int answer_requests(struct model *model, const struct params *params, struct json *json)
{
	__autorequests struct request_list *list = NULL;
	u64 points = DEFAULT_POINTS;
	int err = params_number(params, "points", MAX_POINTS, &points) ?:
			  select_requests(model, params, false, &list);

	if (err)
		return err;
	requests_overview_json(json, list, GROUPS_LISTED, SLOWEST_LISTED);
	if (points)
		request_plot_json(json, list, points);
	return 0;
}
REGISTER_ENDPOINT(requests, answer_requests, false);

static void put_sum(struct json *json, const struct path_band *all)
{
	g_autoptr(GPtrArray) totals = g_ptr_array_new_with_free_func(g_free);

	path_add_totals(all->summary, totals);
	json_begin_object(json, "sum");
	json_put_uint(json, "count", all->count);
	path_summary_json(json, all->summary, SUM_DETAILS);
	api_put_texts(json, "findings", totals);
	json_end_object(json);
}

/* The box is the arguments "starts" and "lengths". With none, "sum" asks for all paths' too. */
static int answer_contrast(struct model *model, const struct params *params, struct json *json)
{
	bool has_box = *params_text(params, "starts") || *params_text(params, "lengths");
	struct request_box box = { .last_start = UINT64_MAX, .longest_ns = UINT64_MAX };
	__autorequests struct request_list *list = NULL;
	struct path_bands *bands;
	u64 with_sum = 0;
	int err = params_span(params, "starts", &box.first_start, &box.last_start);

	err = err ?: params_span(params, "lengths", &box.shortest_ns, &box.longest_ns);
	err = err ?: params_number(params, "sum", 1, &with_sum);
	err = err ?: select_requests(model, params, !has_box, &list);
	if (err)
		return err;
	if (!query_has_scheduling(model->query)) {
		json_put_string(json, "title",
				"No scheduling is recorded, so requests have no paths");
		return 0;
	}
	bands = has_box	 ? paths_around_box(list, &box) :
		with_sum ? paths_of_requests(list, false) :
			   paths_of_tail_and_median(list);
	request_contrast_json(json, bands, has_box ? &box : NULL);
	if (bands && bands->all.count)
		put_sum(json, &bands->all);
	path_bands_destroy(bands);
	return 0;
}
REGISTER_ENDPOINT(contrast, answer_contrast, false);
