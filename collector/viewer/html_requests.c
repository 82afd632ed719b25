// SPDX-License-Identifier: GPL-2.0-only
/*
 * The page cannot ask later, so it gets what is most likely to be wanted, while there is room:
 *
 *	requests, contrast        of all requests
 *	requests-N, contrast-N    of the Nth group, from 0
 *	request-ID                a path: the slowest, each group's slowest, then points all over
 */
#include "viewer/html_requests.h"

#include "analysis/requests/request_plot.h"
#include "query/requests.h"
#include "viewer/html_answers.h"

#define POINTS_OF_ALL 10000
#define POINTS_OF_A_GROUP 3000
#define MAX_GROUPS 12
#define SLOWEST_OF_ALL 50
#define SLOWEST_OF_A_GROUP 5
#define MAX_PATHS 300
#define ROWS_OF_A_PATH 8
#define BYTES_FOR_GROUPS 600000
#define BYTES_FOR_PATHS 1500000
/* A prime, so that its multiples visit every point, each far from those before it. */
#define POINT_STRIDE UINT64_C(2654435761)

struct embedding {
	GString *page;
	struct model *model;
	GArray *wanted; /* u32: the ids of requests, the most wanted first */
};

static void want_slowest(struct embedding *embedding, const struct request_list *list, guint count)
{
	struct request request;

	for (guint i = 0; i < MIN(list->slowest->len, count); i++) {
		request_list_get(list, list->slowest, i, &request);
		g_array_append_val(embedding->wanted, request.served.id);
	}
}

static void want_points(struct embedding *embedding, const struct request_list *list)
{
	g_autoptr(GArray) points = request_plot(list, POINTS_OF_ALL);

	for (guint i = 0; i < MIN(points->len, MAX_PATHS); i++)
		g_array_append_val(embedding->wanted, g_array_index(points, struct request_point,
								    i * POINT_STRIDE % points->len)
							      .id);
}

static int select_group(struct model *model, const char *label, struct request_list **list)
{
	return query_select_requests(
		model->query, &(struct request_selection){ .to = UINT64_MAX, .label = label },
		list);
}

static int append_group(struct embedding *embedding, const struct request_group *group, guint index)
{
	g_autofree char *label = g_uri_escape_string(group->label, NULL, FALSE);
	g_autofree char *requests_name = g_strdup_printf("requests-%u", index);
	g_autofree char *contrast_name = g_strdup_printf("contrast-%u", index);
	g_autofree char *requests =
		g_strdup_printf("requests?points=%u&group=%s", POINTS_OF_A_GROUP, label);
	g_autofree char *contrast = g_strdup_printf("contrast?group=%s", label);
	__autorequests struct request_list *list = NULL;
	int err = select_group(embedding->model, group->label, &list);

	if (err)
		return err;
	want_slowest(embedding, list, SLOWEST_OF_A_GROUP);
	return html_append_answer(embedding->page, embedding->model, requests_name, requests) ?:
		       html_append_answer(embedding->page, embedding->model, contrast_name,
					  contrast);
}

static int append_groups(struct embedding *embedding, const GPtrArray *groups)
{
	size_t full = embedding->page->len + BYTES_FOR_GROUPS;
	guint count = groups->len > 1 ? MIN(groups->len, MAX_GROUPS) : 0;
	int err = 0;

	for (guint i = 0; !err && i < count && embedding->page->len < full; i++)
		err = append_group(embedding, groups->pdata[i], i);
	return err;
}

static int append_path(struct embedding *embedding, u32 id)
{
	g_autofree char *name = g_strdup_printf("request-%u", id);
	g_autofree char *question = g_strdup_printf("path?request=%u&limit=%u", id, ROWS_OF_A_PATH);
	int err = html_append_answer(embedding->page, embedding->model, name, question);

	/* Its thread began after the window. The page says that it has no path. */
	return error_code(err) == -ERANGE ? 0 : err;
}

static int append_paths(struct embedding *embedding)
{
	g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
	size_t full = embedding->page->len + BYTES_FOR_PATHS;
	int err = 0;

	for (guint i = 0; !err && i < embedding->wanted->len; i++) {
		u32 id = g_array_index(embedding->wanted, u32, i);

		if (embedding->page->len >= full || g_hash_table_size(done) == MAX_PATHS)
			break;
		if (g_hash_table_add(done, INT_KEY(id)))
			err = append_path(embedding, id);
	}
	return err;
}

int html_append_requests(GString *page, struct model *model)
{
	g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(u32));
	struct embedding embedding = { page, model, wanted };
	const struct request_list *seen = model->query->requests;
	__autorequests struct request_list *list = NULL;
	int err;

	/* With a window, the next step reads the whole trace. */
	if (!seen->whole->len && !seen->partial->len)
		return 0;
	err = select_group(model, NULL, &list);
	if (err || !list->whole->len)
		return err;
	want_slowest(&embedding, list, SLOWEST_OF_ALL);
	err = html_append_answer(page, model, "requests",
				 "requests?points=" G_STRINGIFY(POINTS_OF_ALL));
	err = err ?: html_append_answer(page, model, "contrast", "contrast?sum=1");
	err = err ?: append_groups(&embedding, list->groups);
	want_points(&embedding, list);
	return err || !query_has_scheduling(model->query) ? err : append_paths(&embedding);
}
