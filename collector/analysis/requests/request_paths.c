// SPDX-License-Identifier: GPL-2.0-only
/* What takes a walk to tell about requests. */
#include "analysis/requests/request_list.h"

#define SAMPLED_A_GROUP 2000

struct path_query path_of_request(const struct timeline *timeline, const struct request *request)
{
	return (struct path_query){
		.thread = timeline_thread(timeline, request->thread),
		.from = request->start,
		.to = request->end,
		.of_reply = true,
		.request = request,
	};
}

bool find_request_by_reply(struct graph *graph, const struct thread *thread, u64 start, u64 end,
			   struct request *request)
{
	struct series *all = messages_requests(graph_messages(graph));

	for (u64 i = 0; series_get(all, i, request); i++)
		if (request->end == end && request->thread == thread->index &&
		    request->start <= start)
			return true;
	return false;
}

static void add_queued(void *context, const struct segment *segment)
{
	if (segment->flags & SEGMENT_QUEUED)
		*(u64 *)context += segment->end - segment->start;
}

u64 request_queued_ns(const struct request_list *list, const struct request *request)
{
	struct path_query query;
	u64 ns = 0;

	if (request->flags & REQUEST_QUEUED_KNOWN)
		return request->queued_ns;
	query = path_of_request(graph_timeline(list->graph), request);
	query.skips_queues = true;
	path_walk(list->paths, &query, &(struct walk_totals){}, add_queued, &ns);
	return ns;
}

void request_list_sample_queueing(struct request_list *list)
{
	struct request request;

	for (guint i = 0; i < list->whole->len; i++) {
		struct request_group *group;

		request_list_get(list, list->whole, i, &request);
		group = (struct request_group *)request_list_group(list, &request);
		/* Hashed, so as not to fall in step with clients that take turns. */
		if ((i * 0x9e3779b1U >> 8) % (group->durations.count / SAMPLED_A_GROUP + 1))
			continue;
		group->sampled_ns += request_ns(&request);
		group->sampled_queued_ns += request_queued_ns(list, &request);
	}
}

struct request_spans {
	const struct request_list *list;
	bool wakeups_only;
	/* With a box, only those on one side of its edge. */
	const struct request_box *box;
	bool inside;
	bool skips_nested;
};

static bool is_in_box(const struct request_box *box, const struct request *request)
{
	return request->start >= box->first_start && request->start <= box->last_start &&
	       request_ns(request) >= box->shortest_ns && request_ns(request) <= box->longest_ns;
}

static void each_request(const void *source, span_fn visit, void *context)
{
	const struct request_spans *spans = source;
	const struct request_list *list = spans->list;
	struct request request;

	for (guint i = 0; i < list->whole->len; i++) {
		struct path_query query;

		request_list_get(list, list->whole, i, &request);
		if ((spans->box && is_in_box(spans->box, &request) != spans->inside) ||
		    (spans->skips_nested && request.flags & REQUEST_NESTED))
			continue;
		query = path_of_request(graph_timeline(list->graph), &request);
		query.wakeups_only = spans->wakeups_only;
		query.merges_turns = true;
		visit(context, &query, !spans->inside && request_is_long_poll(list, &request));
	}
}

struct path_bands *paths_of_requests(const struct request_list *list, bool wakeups_only)
{
	return path_bands_create(list->paths, each_request,
				 &(struct request_spans){ list, wakeups_only });
}

struct path_bands *paths_of_tail_and_median(const struct request_list *list)
{
	return path_bands_create_without_sum(list->paths, each_request,
					     &(struct request_spans){ list });
}

static bool has_nested_in_box(const struct request_list *list, const struct request_box *box)
{
	struct request request;

	for (guint i = 0; i < list->whole->len; i++) {
		request_list_get(list, list->whole, i, &request);
		if (request.flags & REQUEST_NESTED && is_in_box(box, &request))
			return true;
	}
	return false;
}

struct path_bands *paths_around_box(const struct request_list *list, const struct request_box *box)
{
	struct request_spans inside = { list, .box = box, .inside = true };
	struct request_spans rest = { list, .box = box,
				      .skips_nested = !has_nested_in_box(list, box) };

	return path_bands_of_sides(list->paths, each_request, (const void *[]){ &inside, &rest });
}
