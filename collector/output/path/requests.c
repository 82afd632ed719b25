// SPDX-License-Identifier: GPL-2.0-only
#include "output/path/requests.h"

#include "base/units.h"
#include "output/format/plot.h"
#include "output/format/table.h"
#include "output/format/terminal.h"
#include "output/path/path_json.h"

#define RECENT_PEERS 512

static const struct object *socket_of(const struct query *query, const struct request *request)
{
	return timeline_object(query->timeline, request->socket);
}

static void table_server(struct table *table, const struct query *query,
			 const struct thread *thread)
{
	const struct thread *leader =
		catalog_find_thread(query->catalog, thread->host, thread->process->pid);
	g_autofree char *label = thread_label(
		query->catalog, leader && leader->process == thread->process ? leader : thread);

	table_cell(table, "%s", label);
}

static void print_rest(guint shown, guint count)
{
	if (shown < count)
		printf("and %s more\n", COUNT(count - shown));
}

void request_groups_print(const struct query *query, u64 limit)
{
	struct request_list *list = query->requests;
	struct table *table = table_create(">count", ">p50", ">p90", ">p99", ">max", ">queued",
					   "served by", "request", NULL);
	guint shown = MIN(list->groups->len, limit ?: G_MAXUINT);

	if (list->paths)
		request_list_sample_queueing(list);
	print_heading("%s request%s", COUNT(list->whole->len), list->whole->len == 1 ? "" : "s");
	for (guint i = 0; i < shown; i++) {
		const struct request_group *group = list->groups->pdata[i];
		bool has_label = group->label != group->address;

		table_count(table, group->durations.count);
		table_duration(table, histogram_percentile(&group->durations, 50));
		table_duration(table, histogram_percentile(&group->durations, 90));
		table_duration(table, histogram_percentile(&group->durations, 99));
		table_duration(table, group->durations.max);
		if (group->sampled_ns)
			table_cell(table, "%.0f%%",
				   100.0 * (double)group->sampled_queued_ns /
					   (double)group->sampled_ns);
		else
			table_cell(table, "-");
		table_server(table, query, group->thread);
		table_cell(table, "%s%s%s", has_label ? group->label : "", has_label ? " on " : "",
			   group->address);
	}
	table_print(table);
	print_rest(shown, list->groups->len);
}

static void print_slowest(const struct query *query, u64 limit)
{
	struct request_list *list = query->requests;
	struct table *table = table_create(">id", ">start (s)", ">length", ">queued", "thread",
					   "from", "request", NULL);
	struct request request;

	print_heading("The slowest");
	for (guint i = 0; i < MIN(list->slowest->len, limit ?: G_MAXUINT); i++) {
		g_autofree char *thread = NULL, *peer = NULL;

		request_list_get(list, list->slowest, i, &request);
		thread = thread_label(query->catalog,
				      timeline_thread(query->timeline, request.thread));
		peer = peer_address(socket_of(query, &request), request.port);
		table_cell(table, "%u", request.served.id);
		table_cell(table, "%.6f", (double)request.start / NSEC_PER_SEC);
		table_duration(table, request_ns(&request));
		table_duration(table, request_queued_ns(list, &request));
		table_cell(table, "%s", thread);
		table_cell(table, "%s", peer);
		table_cell(table, "%s", request_list_group(list, &request)->label);
	}
	table_print(table);
}

static void print_partial(const struct request_list *list)
{
	struct request request, longest = {};

	for (guint i = 0; i < list->partial->len; i++) {
		request_list_get(list, list->partial, i, &request);
		if (request_ns(&request) >= request_ns(&longest))
			longest = request;
	}
	printf("Not counted: %s cut by an end of the recording, or given up. The longest is request %u, %s %s.\n",
	       COUNT(list->partial->len), longest.served.id,
	       longest.flags & REQUEST_UNANSWERED ? "unanswered after" : "of over",
	       DURATION(request_ns(&longest)));
}

void requests_print(const struct query *query, u64 limit)
{
	const struct request_list *list = query->requests;
	guint polls = g_hash_table_size(list->long_polls);

	if (list->whole->len) {
		request_groups_print(query, limit);
		putchar('\n');
		plot_histogram(&list->durations);
		putchar('\n');
		print_slowest(query, limit);
		putchar('\n');
	}
	if (polls)
		printf("Not among the slowest: %s long poll%s.\n", COUNT(polls),
		       polls == 1 ? "" : "s");
	if (list->partial->len)
		print_partial(list);
	printf("Next: wakeline path --request ID, or path --requests\n");
}

static void put_request(struct json *json, const struct query *query, const struct request *request,
			const char *peer)
{
	const struct request_group *group = request_list_group(query->requests, request);

	/* A window moves them. */
	if (query->trace->from)
		json_put_string(json, "id", NULL);
	else
		json_put_uint(json, "id", request->served.id);
	thread_identity_json(json, query->catalog, request_carrier(query->timeline, request));
	json_put_uint(json, "start_ns", request->start);
	json_put_uint(json, "end_ns", request->end);
	json_put_string(json, "label", group->label);
	json_put_string(json, "address", group->address);
	json_put_string(json, "peer", peer);
	if (request->traceparent)
		json_put_string(json, "traceparent",
				messages_text(graph_messages(query->graph), request->traceparent));
	if (request->flags & REQUEST_NESTED)
		json_put_bool(json, "nested", true);
	if (request->flags & REQUEST_CUT_START)
		json_put_bool(json, "began_earlier", true);
	if (request->flags & REQUEST_UNANSWERED)
		json_put_bool(json, "unanswered", true);
	if (request_is_long_poll(query->requests, request))
		json_put_bool(json, "long_poll", true);
}

void request_json(struct json *json, const struct query *query, const struct request *request)
{
	g_autofree char *peer = peer_address(socket_of(query, request), request->port);

	put_request(json, query, request, peer);
}

void request_groups_json(struct json *json, const struct query *query)
{
	const GPtrArray *groups = query->requests->groups;

	json_begin_array(json, "groups");
	for (guint i = 0; i < groups->len; i++) {
		const struct request_group *group = groups->pdata[i];

		json_begin_object(json, NULL);
		json_put_string(json, "label", group->label);
		json_put_string(json, "address", group->address);
		json_put_uint(json, "pid", group->thread->process->pid);
		json_put_uint(json, "count", group->durations.count);
		json_put_uint(json, "wall_ns", group->durations.sum);
		json_put_uint(json, "p50_ns", histogram_percentile(&group->durations, 50));
		json_put_uint(json, "p90_ns", histogram_percentile(&group->durations, 90));
		json_put_uint(json, "p99_ns", histogram_percentile(&group->durations, 99));
		json_put_uint(json, "max_ns", group->durations.max);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_requests(struct json *json, const char *key, const struct query *query,
			 const GArray *places)
{
	/* Formatting an address takes longer than all else, and a connection has many requests. */
	struct {
		u64 key;
		char *text;
	} peers[RECENT_PEERS] = {};
	struct request request;

	json_begin_array(json, key);
	for (guint i = 0; i < places->len; i++) {
		typeof(*peers) *peer;

		request_list_get(query->requests, places, i, &request);
		peer = &peers[request.socket % RECENT_PEERS];
		if (!peer->text || peer->key != ((u64)request.socket << 16 | request.port)) {
			g_free(peer->text);
			peer->key = (u64)request.socket << 16 | request.port;
			peer->text = peer_address(socket_of(query, &request), request.port);
		}
		json_begin_object(json, NULL);
		put_request(json, query, &request, peer->text);
		json_put_uint(json, "queued_ns", request_queued_ns(query->requests, &request));
		json_end_object(json);
	}
	json_end_array(json);
	for (size_t i = 0; i < RECENT_PEERS; i++)
		g_free(peers[i].text);
}

void requests_json(struct json *json, const struct query *query)
{
	request_groups_json(json, query);
	json_put_histogram(json, "histogram", &query->requests->durations);
	put_requests(json, "requests", query, query->requests->whole);
	put_requests(json, "partial", query, query->requests->partial);
}
