// SPDX-License-Identifier: GPL-2.0-only
/* Chooses among the graph's requests, and orders and groups them. They stay in their series. */
#include "analysis/requests/request_list.h"

#include "base/ranking.h"

struct ranked {
	u64 key;
	u32 place;
};

static guint group_hash(const void *key)
{
	const struct request_group *group = key;

	return g_direct_hash(group->label) * 31 + g_direct_hash(group->address);
}

static gboolean group_equal(const void *left, const void *right)
{
	const struct request_group *a = left, *b = right;

	return a->label == b->label && a->address == b->address;
}

static void group_destroy(void *object)
{
	histogram_release(&((struct request_group *)object)->durations);
	g_free(object);
}

static const char *address_of(struct request_list *list, const struct request *request)
{
	struct timeline *timeline = graph_timeline(list->graph);
	const char *address = slots_get(&list->addresses, request->socket);
	const struct object *socket;

	if (address)
		return address;
	socket = timeline_object(timeline, request->socket);
	address = socket->local_port ?
			  catalog_take(timeline->catalog, endpoint_text(socket->addresses.source,
									socket->local_port)) :
			  socket->name;
	return slots_set(&list->addresses, request->socket, (void *)address);
}

static struct request_group key_of(struct request_list *list, const struct request *request)
{
	struct request_group key = { messages_text(graph_messages(list->graph), request->label),
				     address_of(list, request) };

	key.label = key.label ?: key.address;
	return key;
}

const struct request_group *request_list_group(struct request_list *list,
					       const struct request *request)
{
	struct request_group key = key_of(list, request);
	struct request_group *group = g_hash_table_lookup(list->by_name, &key);

	if (group)
		return group;
	key.thread = request_carrier(graph_timeline(list->graph), request);
	group = g_memdup2(&key, sizeof(key));
	g_hash_table_add(list->by_name, group);
	return group;
}

static bool is_chosen(struct request_list *list, const struct request_choice *choice,
		      const struct request *request)
{
	struct request_group key;

	if (request->end <= choice->from || request->start >= choice->to ||
	    !thread_filter_wants(&choice->filter,
				 request_carrier(graph_timeline(list->graph), request)) ||
	    messages_was_handshake(graph_messages(list->graph), request))
		return false;
	if (!choice->label)
		return true;
	key = key_of(list, request);
	return !strcmp(choice->label, key.label) || !strcmp(choice->label, key.address);
}

/* For each id, the request's place plus one; 0 if it is not chosen. */
static GArray *choose(struct request_list *list, const struct request_choice *choice,
		      bool *has_outermost)
{
	struct series *all = messages_requests(graph_messages(list->graph));
	GArray *by_id = g_array_new(FALSE, TRUE, sizeof(u32));
	struct request request;

	for (u32 place = 0; series_get(all, place, &request); place++) {
		if (!is_chosen(list, choice, &request))
			continue;
		*has_outermost |= request_is_whole(&request) && !(request.flags & REQUEST_NESTED);
		if (request.served.id >= by_id->len)
			g_array_set_size(by_id, request.served.id + 1024);
		g_array_index(by_id, u32, request.served.id) = place + 1;
	}
	return by_id;
}

static void add(struct request_list *list, const struct request *request, u32 place)
{
	struct request_group *group;

	g_array_append_val(request_is_whole(request) ? list->whole : list->partial, place);
	if (!request_is_whole(request))
		return;
	group = (struct request_group *)request_list_group(list, request);
	if (!group->durations.count)
		g_ptr_array_add(list->groups, group);
	histogram_add(&group->durations, request_ns(request));
}

static int slowest_first(const void *a, const void *b)
{
	const struct ranked *first = a, *second = b;

	return most_first(first->key, second->key) ?: least_first(first->place, second->place);
}

static void keep_slowest(GArray *ranked)
{
	g_array_sort(ranked, slowest_first);
	g_array_set_size(ranked, MIN(ranked->len, SLOWEST_REQUESTS));
}

static void find_slowest(struct request_list *list)
{
	g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(struct ranked));
	struct request request;
	u64 least = 0;

	for (guint i = 0; i < list->whole->len; i++) {
		struct ranked entry = { .place = g_array_index(list->whole, u32, i) };

		request_list_get(list, list->whole, i, &request);
		entry.key = request_ns(&request);
		if (entry.key <= least || request_is_long_poll(list, &request))
			continue;
		g_array_append_val(ranked, entry);
		if (ranked->len < 2 * SLOWEST_REQUESTS)
			continue;
		keep_slowest(ranked);
		least = g_array_index(ranked, struct ranked, ranked->len - 1).key;
	}
	keep_slowest(ranked);
	for (guint i = 0; i < ranked->len; i++)
		g_array_append_val(list->slowest, g_array_index(ranked, struct ranked, i).place);
}

static int most_time_first(const void *a, const void *b)
{
	return most_first((*(struct request_group *const *)a)->durations.sum,
			  (*(struct request_group *const *)b)->durations.sum);
}

struct request_list *request_list_create(struct graph *graph, struct paths *paths,
					 const struct request_choice *choice)
{
	struct series *all = messages_requests(graph_messages(graph));
	struct request_list *list = g_new(struct request_list, 1);
	g_autoptr(GArray) by_id = NULL;
	bool has_outermost = false;
	struct request request;

	*list = (struct request_list){
		.graph = graph,
		.paths = paths,
		.whole = g_array_new(FALSE, FALSE, sizeof(u32)),
		.partial = g_array_new(FALSE, FALSE, sizeof(u32)),
		.slowest = g_array_new(FALSE, FALSE, sizeof(u32)),
		.long_polls = g_hash_table_new(NULL, NULL),
		.groups = g_ptr_array_new(),
		.by_name = g_hash_table_new_full(group_hash, group_equal, group_destroy, NULL),
	};
	by_id = choose(list, choice, &has_outermost);
	for (guint id = 0; id < by_id->len; id++) {
		u32 place = g_array_index(by_id, u32, id);

		if (place-- && series_get(all, place, &request) &&
		    !(choice->outermost && has_outermost && request.flags & REQUEST_NESTED))
			add(list, &request, place);
	}
	g_ptr_array_sort(list->groups, most_time_first);
	for (guint i = 0; i < list->groups->len; i++)
		histogram_merge(&list->durations,
				&((struct request_group *)list->groups->pdata[i])->durations);
	find_long_polls(list);
	find_slowest(list);
	return list;
}

void request_list_destroy(struct request_list *list)
{
	if (!list)
		return;
	g_array_unref(list->whole);
	g_array_unref(list->partial);
	g_array_unref(list->slowest);
	g_hash_table_unref(list->long_polls);
	g_ptr_array_unref(list->groups);
	g_hash_table_unref(list->by_name);
	histogram_release(&list->durations);
	slots_release(&list->addresses, NULL);
	g_free(list);
}

void request_list_get(const struct request_list *list, const GArray *places, guint index,
		      struct request *request)
{
	/* A spool that has failed says so in the end. */
	if (!series_get(messages_requests(graph_messages(list->graph)),
			g_array_index(places, u32, index), request))
		*request = (struct request){ .served = NO_REQUEST };
}

static bool find_in(const struct request_list *list, const GArray *places, u32 id,
		    struct request *request)
{
	for (guint low = 0, high = places->len; low < high;) {
		guint middle = low + (high - low) / 2;

		request_list_get(list, places, middle, request);
		if (request->served.id == id)
			return true;
		if (request->served.id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

bool request_list_find(const struct request_list *list, u32 id, struct request *request)
{
	return find_in(list, list->whole, id, request) || find_in(list, list->partial, id, request);
}
