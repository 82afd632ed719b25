/* SPDX-License-Identifier: GPL-2.0-only */
/* The requests that some processes served: in order, in groups, and with their paths. */
#ifndef ANALYSIS_REQUESTS_REQUEST_LIST_H
#define ANALYSIS_REQUESTS_REQUEST_LIST_H

#include "analysis/path/bands.h"
#include "analysis/stats/histogram.h"
#include "analysis/thread_filter.h"

#define SLOWEST_REQUESTS 1000

struct request_choice {
	struct thread_filter filter;
	u64 from; /* those that overlap this span */
	u64 to;
	const char *label; /* a label or an address; NULL for any */
	bool outermost; /* if there are others, leave out those that a recorded server made */
};

/* Those with one label, on one address. Texts are interned. */
struct request_group {
	const char *label; /* the address, if they have none */
	const char *address;
	const struct thread *thread; /* one that served them */
	struct histogram durations;
	u64 sampled_ns; /* of those that request_list_sample_queueing() has looked at */
	u64 sampled_queued_ns;
};

/* Each GArray holds places for request_list_get(), as u32. */
struct request_list {
	struct graph *graph;
	struct paths *paths; /* NULL if the graph keeps no history */
	GArray *whole; /* by id */
	GArray *partial; /* likewise those that an end of the recording cuts; they count nowhere */
	GArray *slowest; /* up to SLOWEST_REQUESTS of the whole ones, but no long poll */
	GHashTable *long_polls; /* their ids */
	GPtrArray *groups; /* the most time first */
	struct histogram durations;

	/* private */
	struct slots addresses; /* by object */
	GHashTable *by_name;
};

/* Once the graph's timeline is loaded. paths may be NULL. */
struct request_list *request_list_create(struct graph *graph, struct paths *paths,
					 const struct request_choice *choice);
void request_list_destroy(struct request_list *list);

static inline void request_list_cleanup(struct request_list **list)
{
	request_list_destroy(*list);
}
#define __autorequests __attribute__((cleanup(request_list_cleanup)))

void request_list_get(const struct request_list *list, const GArray *places, guint index,
		      struct request *request);
/* Whole or partial; false if it has none of this id. */
bool request_list_find(const struct request_list *list, u32 id, struct request *request);
const struct request_group *request_list_group(struct request_list *list,
					       const struct request *request);

static inline bool request_is_long_poll(const struct request_list *list,
					const struct request *request)
{
	return g_hash_table_size(list->long_polls) &&
	       g_hash_table_contains(list->long_polls, INT_KEY(request->served.id));
}

/* long_polls.c */
void find_long_polls(struct request_list *list);

/* request_paths.c. The list has paths. */

/* It points to the request. */
struct path_query path_of_request(const struct timeline *timeline, const struct request *request);
/* The one that this thread answered, and that ended then; false if there is none. */
bool find_request_by_reply(struct graph *graph, const struct thread *thread, u64 start, u64 end,
			   struct request *request);
u64 request_queued_ns(const struct request_list *list, const struct request *request);
/* Gives the groups their share of queueing, from some thousands of requests of each. */
void request_list_sample_queueing(struct request_list *list);
/* With the long polls apart. NULL if there are no others. */
struct path_bands *paths_of_requests(const struct request_list *list, bool wakeups_only);
/* The same, without the sum of all. */
struct path_bands *paths_of_tail_and_median(const struct request_list *list);

/* A part of the plot of requests' lengths by their starts, with its edges. */
struct request_box {
	u64 first_start;
	u64 last_start;
	u64 shortest_ns;
	u64 longest_ns;
};

/*
 * All that are in the box as the tail, and the rest as the median. Of the rest, long polls are
 * apart, and nested requests count only if the box has one too. NULL if the box is empty.
 */
struct path_bands *paths_around_box(const struct request_list *list, const struct request_box *box);

#endif
