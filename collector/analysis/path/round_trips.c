// SPDX-License-Identifier: GPL-2.0-only
/*
 *	app  write ... read write ... read write ... read
 *	db        ===            ===            ===
 *
 * No segment here is long: the fault is that there are so many. They are counted by the reads
 * and not by the waits, since on a busy CPU an answer often comes before its asker can sleep.
 */
#include "analysis/path/round_trips.h"

#include "base/ranking.h"

struct round_trips {
	struct graph *graph;
	GHashTable *by_address; /* from a connection to its peer's struct peer_trips */
	GPtrArray *peers;
	u64 path; /* counts those that were walked one by one */
};

/* A Unix connection has no ports, and goes by its listener's path. Names are interned. */
static guint address_hash(const void *key)
{
	const struct object *connection = key;

	return connection->remote_port ?: g_direct_hash(connection->name);
}

static gboolean address_equal(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	if (!a->remote_port || !b->remote_port)
		return a->name == b->name;
	return a->remote_port == b->remote_port &&
	       !memcmp(a->addresses.destination, b->addresses.destination,
		       sizeof(a->addresses.destination));
}

struct round_trips *round_trips_create(struct graph *graph)
{
	struct round_trips *trips = g_new(struct round_trips, 1);

	*trips = (struct round_trips){ graph, g_hash_table_new(address_hash, address_equal),
				       g_ptr_array_new_with_free_func(g_free) };
	return trips;
}

void round_trips_destroy(struct round_trips *trips)
{
	g_hash_table_unref(trips->by_address);
	g_ptr_array_unref(trips->peers);
	g_free(trips);
}

static struct peer_trips *peer_of(struct round_trips *trips, const struct object *connection)
{
	struct peer_trips *peer = g_hash_table_lookup(trips->by_address, connection);

	if (!peer) {
		peer = g_new0(struct peer_trips, 1);
		peer->connection = connection;
		g_hash_table_insert(trips->by_address, (void *)connection, peer);
		g_ptr_array_add(trips->peers, peer);
	}
	return peer;
}

void round_trips_begin_path(struct round_trips *trips)
{
	trips->path++;
}

/* A client with many connections has many under way at once. A walk meets the latest first. */
static u64 uncovered_ns(const struct round_trips *trips, struct peer_trips *peer,
			const struct round_trip *trip)
{
	u64 end = trip->answered;

	if (peer->path == trips->path && trip->answered <= peer->last_answered)
		end = MAX(MIN(end, peer->covered_from), trip->asked);
	else
		peer->covered_from = UINT64_MAX;
	peer->path = trips->path;
	peer->last_answered = trip->answered;
	peer->covered_from = MIN(peer->covered_from, trip->asked);
	return end - trip->asked;
}

void round_trips_add(struct round_trips *trips, const struct segment *segment, u64 paths)
{
	struct series *own = messages_round_trips(graph_messages(trips->graph), segment->thread);
	const struct timeline *timeline = graph_timeline(trips->graph);
	struct round_trip trip;

	if (!own)
		return;
	for (u64 i = series_count_until(own, segment->end);
	     series_get(own, --i, &trip) && trip.answered > segment->start;) {
		struct peer_trips *peer = peer_of(trips, timeline_object(timeline, trip.object));

		peer->server = peer->server ?: timeline_thread(timeline, trip.server);
		peer->count += paths;
		peer->sum_ns += (trip.answered - trip.asked) * paths;
		peer->ns += uncovered_ns(trips, peer, &trip) * paths;
	}
}

static int longest_first(const void *a, const void *b)
{
	return most_first((*(struct peer_trips *const *)a)->ns,
			  (*(struct peer_trips *const *)b)->ns);
}

GPtrArray *round_trips_by_peer(const struct round_trips *trips)
{
	GPtrArray *peers = g_ptr_array_new();

	g_ptr_array_extend(peers, trips->peers, NULL, NULL);
	g_ptr_array_sort(peers, longest_first);
	return peers;
}
