// SPDX-License-Identifier: GPL-2.0-only
/* Following data, against a simulation that knows where each request was at every microsecond. */
#include "test.h"
#include "written/traffic.h"

#define SEEDS 45

/* The first microsecond at which the path is wrong, or -1. */
static s64 first_mistake(const struct traffic *traffic, u32 client, json_t *path)
{
	json_t *segment;
	size_t i;

	json_array_foreach(j_array(path, "segments"), i, segment) {
		s64 tid = j_int(segment, "tid"), end = j_int(segment, "end_ns") / 1000;
		const char *state = j_str(segment, "state");

		for (s64 us = j_int(segment, "start_ns") / 1000; us < end; us++)
			if (tid != traffic->holder[client][us] ||
			    strcmp(state_names[traffic->state[tid][us]], state) != 0)
				return us;
	}
	return -1;
}

TEST(every_microsecond_of_a_clients_path_is_with_whoever_had_its_request)
{
	u32 timeouts = 0, late_replies = 0;

	for (u32 seed = 1; seed <= SEEDS; seed++) {
		struct traffic *traffic = traffic_simulate(seed);

		for (u32 client = 1; client <= TRAFFIC_CLIENTS; client++) {
			json_t *path = schedule_path(traffic->schedule, client, 0,
						     traffic->last_reply[client], false);

			ASSERT_EQ(-1, first_mistake(traffic, client, path))
			TH_LOG("seed %u, client %u: %s", seed, client, path_outline(path));
		}
		timeouts += traffic->timeouts;
		late_replies += traffic->late_replies;
	}
	EXPECT_GT(timeouts, 1000);
	EXPECT_GT(late_replies, 100);
}

TEST(so_is_every_microsecond_of_any_part_of_it)
{
	for (u32 seed = 1; seed <= SEEDS; seed++) {
		struct traffic *traffic = traffic_simulate(seed);
		GRand *random = g_rand_new_with_seed(seed);

		for (u32 round = 0; round < 40; round++) {
			u32 client = 1 + round % TRAFFIC_CLIENTS;
			u32 to =
				g_rand_int_range(random, 3000, (gint32)traffic->last_reply[client]);
			u32 from = to - g_rand_int_range(random, 1, 3000);
			json_t *path = schedule_path(traffic->schedule, client, from, to, false);

			ASSERT_EQ(-1, first_mistake(traffic, client, path))
			TH_LOG("seed %u, client %u: %s", seed, client, path_outline(path));
		}
	}
}

TEST(wake_ups_alone_would_blame_other_clients)
{
	struct traffic *traffic = traffic_simulate(1);

	EXPECT_NE(-1, first_mistake(traffic, 1,
				    schedule_path(traffic->schedule, 1, 0, traffic->last_reply[1],
						  true)));
}

static void keep_link(void *links, const struct link *link)
{
	g_array_append_vals(links, link, 1);
}

static u32 count_links_of(const struct schedule *s, const GArray *links,
			  const struct traffic_message *message)
{
	u32 source = schedule_thread(s, message->sender)->index, count = 0;
	u32 target = schedule_thread(s, message->receiver)->index;

	for (guint i = 0; i < links->len; i++) {
		const struct link *link = &g_array_index(links, struct link, i);

		count += link->kind == LINK_MESSAGE && link->source == source &&
			 link->target == target && link->sent == US(message->sent);
	}
	return count;
}

TEST(forwards_each_message_is_one_link_and_causes_come_first)
{
	for (u32 seed = 1; seed <= SEEDS; seed++) {
		GArray *links = g_array_new(FALSE, FALSE, sizeof(struct link));
		struct traffic *traffic = traffic_simulate(seed);
		struct schedule *s = traffic->schedule;
		u64 time = 0;

		schedule_load(s);
		graph_each_link(paths_graph(s->paths), 0, UINT64_MAX, keep_link, links);
		for (guint i = 0; i < links->len; i++) {
			const struct link *link = &g_array_index(links, struct link, i);

			ASSERT_LE(time, link->resumed);
			ASSERT_LE(link->sent, link->resumed);
			time = link->resumed;
		}
		ASSERT_GT(traffic->messages->len, 50);
		for (guint i = 0; i < traffic->messages->len; i++) {
			__auto_type message =
				&g_array_index(traffic->messages, struct traffic_message, i);

			ASSERT_EQ(1, count_links_of(s, links, message))
			TH_LOG("seed %u: from %u to %u at %u", seed, message->sender,
			       message->receiver, message->sent);
		}
	}
}

TEST(paths_walked_together_sum_to_what_they_do_apart)
{
	for (u32 seed = 1; seed <= SEEDS; seed++) {
		struct schedule *s = traffic_simulate(seed)->schedule;

		ASSERT_STREQ(schedule_sum_of_spans(s, seed, false),
			     schedule_sum_of_spans(s, seed, true));
	}
}

TEST_HARNESS_MAIN
