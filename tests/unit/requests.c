// SPDX-License-Identifier: GPL-2.0-only
/* The clock of a request, and the verbs that list and sum requests, on written-out servers. */
#include "test.h"
#include "written/service.h"

enum {
	SERVER = SERVICE_PID,
	WORKER_1,
	WORKER_2
};

#define MS(ms) ((u64)(ms)*1000)
#define DATABASE 900

#define EXPECT_SPAN(start, end, request)                          \
	do {                                                      \
		json_t *listed_ = (request);                      \
		EXPECT_EQ(US(start), j_int(listed_, "start_ns")); \
		EXPECT_EQ(US(end), j_int(listed_, "end_ns"));     \
	} while (0)

/* A thread that has a connection to itself waits for a request, and sleeps for it. */
static u64 serve(struct service *service, u64 idle_from, u64 arrival, u64 us, u32 tid,
		 u32 connection)
{
	service_wait_to_read(service, idle_from, arrival, tid, connection);
	service_sleep(service, arrival + 10, arrival + us - 10, tid);
	service_write(service, arrival + us, tid, connection);
	return arrival + us + 10;
}

TEST(a_request_runs_from_its_first_byte_to_the_last_of_its_reply)
{
	struct service *service = service_create(1);

	service_arrive(service, 100, 1);
	service_arrive(service, 200, 1);
	service_read(service, 500, SERVER, 1);
	service_read(service, 510, SERVER, 1);
	service_write(service, 600, SERVER, 1);
	service_write(service, 900, SERVER, 1);
	serve(service, 910, 2000, 50, SERVER, 1);
	service_save(service);

	EXPECT_EQ(2, j_len(WAKELINE_JSON("requests"), "requests"));
	EXPECT_SPAN(100, 900, request_from(1));
	EXPECT_EQ(US(400), j_int(request_from(1), "queued_ns"));
	EXPECT_EQ(SERVER, j_int(request_from(1), "pid"));
	EXPECT_STREQ("10.0.0.2:80", j_str(request_from(1), "label"));
	EXPECT_SPAN(2000, 2050, j_get(WAKELINE_JSON("requests"), "requests.1"));
}

TEST(time_in_the_accept_queue_counts_but_an_idle_connections_does_not)
{
	struct service *service = service_create(1);

	service_syn(service, 100, 1);
	service_arrive(service, 150, 1);
	service_accept(service, MS(5), SERVER, 1);
	service_read(service, MS(5) + 10, SERVER, 1);
	service_write(service, MS(6), SERVER, 1);

	service_syn(service, MS(7), 2);
	service_accept(service, MS(7) + 50, SERVER, 2);
	serve(service, MS(8), MS(50), MS(1), SERVER, 2);
	service_save(service);

	EXPECT_SPAN(100, MS(6), request_from(1));
	EXPECT_EQ(MS(5) + 10 - 100, path_us(path_of_request_from(1), NULL, true));
	EXPECT_SPAN(MS(50), MS(51), request_from(2));
}

TEST(a_farewell_on_an_idle_connection_is_no_part_of_the_last_reply)
{
	enum {
		TIMES_OUT = 1,
		LEFT_BY_CLIENT,
		LONG_LAST_PART,
		STAYS_OPEN,
		ONLY_EXCHANGE
	};
	struct service *service = service_create(1 + ONLY_EXCHANGE);

	for (u32 c = TIMES_OUT; c <= ONLY_EXCHANGE; c++) {
		u64 last_word = c == LEFT_BY_CLIENT ? MS(300) : MS(2000);
		u32 tid = SERVER + c;

		if (c == ONLY_EXCHANGE)
			service_accept(service, 5, tid, c);
		serve(service, 10, MS(10), 100, tid, c);
		if (c == LEFT_BY_CLIENT)
			SYSCALL(service->s, last_word - 9, last_word - 8, tid, "read",
				.object = SOCKET_ID(c));
		SYSCALL(service->s, last_word, last_word + 1, tid, "write", .object = SOCKET_ID(c),
			.ret = c == LONG_LAST_PART ? 500 : 24);
		if (c != STAYS_OPEN)
			SYSCALL(service->s, last_word + 5, last_word + 6, tid, "close",
				.object = SOCKET_ID(c));
	}
	service_save(service);

	for (u32 c = TIMES_OUT; c <= ONLY_EXCHANGE; c++)
		EXPECT_SPAN(MS(10), c < LONG_LAST_PART ? MS(10) + 100 : MS(2000), request_from(c));
}

TEST(what_gets_no_reply_or_is_cut_by_the_recording_is_not_counted)
{
	struct service *service = service_create(3);
	json_t *listed;

	service_read(service, 50, SERVER, 1);
	service_write(service, 90, SERVER, 1);
	serve(service, 100, 200, 100, WORKER_1, 2);
	service_wait_to_read(service, 100, 400, WORKER_2, 3);
	service_sleep(service, 500, 9000, WORKER_2);
	service_save(service);
	listed = WAKELINE_JSON("requests");

	EXPECT_EQ(1, j_int(listed, "groups.0.count"));
	EXPECT_EQ(US(100), j_int(listed, "groups.0.max_ns"));
	ASSERT_EQ(2, j_len(listed, "partial"));
	EXPECT_TRUE(j_bool(listed, "partial.0.began_earlier"));
	EXPECT_TRUE(j_bool(listed, "partial.1.unanswered"));
	EXPECT_CONTAINS(WAKELINE_OK("requests").out, "unanswered after 8.6 ms");
}

TEST(missing_events_do_not_join_two_requests_into_a_slow_one)
{
	enum {
		REPLY_LOST = 1,
		READ_LOST,
		SPANS_THE_GAP
	};

	for (int paused = 0; paused < 2; paused++) {
		struct service *service = service_create(1 + SPANS_THE_GAP);
		json_t *listed;

		for (u32 c = REPLY_LOST; c <= SPANS_THE_GAP; c++)
			service_wait_to_read(service, 10, 100, SERVER + c, c);
		service_write(service, 200, SERVER + READ_LOST, READ_LOST);
		schedule_add(service->s,
			     EV(LOST, MS(1), 0, 0,
				.lost = { !paused, paused ? WL_LOSS_PAUSED : WL_LOSS_RING_FULL,
					  US(MS(8)) }));
		serve(service, MS(10), MS(11), 100, SERVER + REPLY_LOST, REPLY_LOST);
		service_write(service, MS(12), SERVER + READ_LOST, READ_LOST);
		service_write(service, MS(13), SERVER + SPANS_THE_GAP, SPANS_THE_GAP);
		service_save(service);
		listed = WAKELINE_JSON("requests");

		EXPECT_SPAN(MS(11), MS(11) + 100, request_from(REPLY_LOST));
		EXPECT_SPAN(100, 200, request_from(READ_LOST));
		EXPECT_EQ(3 - paused, j_len(listed, "requests"));
		EXPECT_EQ(1 + paused, j_len(listed, "partial"));
	}
}

TEST(a_request_that_its_client_gave_up_is_listed_and_a_last_word_is_not)
{
	struct service *service = service_create(2);
	json_t *listed;

	service_wait_to_read(service, 10, 100, SERVER, 1);
	service_poll(service, 200, MS(500), SERVER, -1);
	service_read_end_of_file(service, MS(500) + 10, SERVER, 1);
	service_close(service, MS(500) + 20, SERVER, 1);
	service_wait_to_read(service, 10, 300, WORKER_1, 2);
	service_close(service, 400, WORKER_1, 2);
	service_sleep(service, 500, MS(900), WORKER_1);
	service_save(service);
	listed = WAKELINE_JSON("requests");

	EXPECT_EQ(0, j_len(listed, "requests"));
	ASSERT_EQ(1, j_len(listed, "partial"));
	EXPECT_TRUE(j_bool(listed, "partial.0.unanswered"));
	EXPECT_SPAN(100, MS(500) + 20, j_get(listed, "partial.0"));
	/* It waited for who knows what, but not for its client. */
	EXPECT_EQ(US(MS(500) - 200),
		  j_int(path_check(WAKELINE_JSON("path", "--request", "1")), "by_reason.runtime"));
}

TEST(the_late_end_of_a_reply_is_no_farewell)
{
	static const struct {
		u32 bytes;
		bool client_closes;
		u64 end;
	} cases[] = {
		{ 24, false, MS(2) }, /* TLS 1.3's alert */
		{ 24, true, MS(1002) },
		{ 5, false, MS(1002) }, /* the last chunk */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct service *service = service_create(1);
		u64 now = serve(service, 10, 100, 100, SERVER, 1);

		now = serve(service, now, MS(1), MS(1), SERVER, 1);
		service_poll_until_timeout(service, now, MS(1002) - 10, SERVER);
		service->message_bytes = cases[i].bytes;
		service_write(service, MS(1002), SERVER, 1);
		if (cases[i].client_closes)
			service_read_end_of_file(service, MS(1002) + 50, SERVER, 1);
		service_close(service, MS(1003), SERVER, 1);
		service_save(service);

		EXPECT_SPAN(MS(1), cases[i].end, j_get(WAKELINE_JSON("requests"), "requests.1"));
	}
}

TEST(a_few_bytes_before_a_silence_do_not_start_a_request_and_an_uploads_head_does)
{
	for (int is_upload = 0; is_upload < 2; is_upload++) {
		struct service *service = service_create(1);

		service->message_bytes = is_upload ? 200 : 9;
		service_wait_to_read(service, 10, 100, SERVER, 1);
		serve(service, 200, MS(2000), MS(1), SERVER, 1);
		service_save(service);

		EXPECT_SPAN(is_upload ? 100 : MS(2000), MS(2001), request_from(1));
	}
}

TEST(an_answer_to_the_servers_own_question_is_no_request_whatever_the_ports)
{
	struct service *service = service_create(1);

	/* The trace begins between a question and its answer, and says later which end this is. */
	service->connections[7].local = 50001;
	service->connections[7].remote = 50002;
	schedule_socket(service->s, SOCKET_ID(7), WL_OBJECT_TCP, 50001, 50002);
	service_wait_to_read(service, 10, 100, SERVER, 7);
	schedule_socket(service->s, SOCKET_ID(7), WL_OBJECT_TCP, 50001, 50002);
	schedule_last(service->s)->time = US(150);
	schedule_last(service->s)->object.role = WL_ROLE_CLIENT;
	for (u64 at = 200; at < 1000; at += 200) {
		service_write(service, at, SERVER, 7);
		service_wait_to_read(service, at + 10, at + 100, SERVER, 7);
	}
	service_save(service);

	EXPECT_EQ(0, j_len(WAKELINE_JSON("requests"), "requests"));
	EXPECT_EQ(0, j_len(WAKELINE_JSON("requests"), "partial"));
	EXPECT_FAILS(WAKELINE("requests"), 1, "no recorded process answered a request");
}

/* Two workers answer 100 requests each, in 1 ms. One in each hundred sleeps 80 ms more. */
static struct service *service_under_load(void)
{
	struct service *service = service_create(3);

	for (u32 worker = WORKER_1; worker <= WORKER_2; worker++) {
		u64 now = 10;

		for (int i = 0; i < 100; i++)
			now = serve(service, now, now + MS(30), i == 50 ? MS(81) : MS(1), worker,
				    worker);
	}
	return service;
}

TEST(groups_have_counts_and_percentiles_and_io_agrees)
{
	json_t *group;

	service_save(service_under_load());
	group = j_get(WAKELINE_JSON("requests"), "groups.0");

	EXPECT_EQ(200, j_int(group, "count"));
	EXPECT_WITHIN(US(MS(1)), j_int(group, "p50_ns"), 1);
	EXPECT_EQ(US(MS(81)), j_int(group, "max_ns"));
	EXPECT_EQ(US(MS(81)), j_int(WAKELINE_JSON("io"), "socket_processes.0.own_latency.max_ns"));
	EXPECT_EQ(US(MS(81)), j_int(WAKELINE_JSON("path", "--request", "slowest"), "wall_ns"));
}

TEST(io_does_not_charge_the_client_for_a_request_that_lay_unread)
{
	struct service *service = service_create(1);
	json_t *connection;

	serve(service, 10, 100, 100, SERVER, 1);
	service_arrive(service, 250, 1);
	service_read(service, 5000, SERVER, 1);
	service_write(service, 5100, SERVER, 1);
	service_save(service);
	connection = j_get(WAKELINE_JSON("io"), "connections.0");

	EXPECT_EQ(US(5100 - 250), j_int(connection, "own_latency.max_ns"));
	EXPECT_WITHIN(US(50), j_int(connection, "peer_latency.max_ns"), 2);
}

TEST(the_tail_is_contrasted_with_the_median_whichever_worker_served)
{
	json_t *sum;

	service_save(service_under_load());
	sum = WAKELINE_JSON("path", "--requests");

	EXPECT_EQ(US(200 * MS(1) + 2 * MS(80)), j_int(sum, "wall_ns"));
	EXPECT_EQ(2, j_int(sum, "tail.requests"));
	EXPECT_STREQ("worker-N in clock_nanosleep", j_str(sum, "contrast.0.text"));
	EXPECT_EQ(US(MS(80)),
		  j_int(sum, "contrast.0.tail_ns") - j_int(sum, "contrast.0.median_ns"));
	EXPECT_EQ(j_int(sum, "wall_ns"),
		  j_int(WAKELINE_JSON("path", "--requests=10.0.0.2:80"), "wall_ns"));
}

TEST(a_sum_of_very_many_is_estimated_closely_and_says_so)
{
	enum {
		REQUESTS = 100100
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct service *service = service_create(1);
	s64 total = 0, asleep = 0, stalled = 0;
	u64 now = 10;
	json_t *sum;

	for (int i = 0; i < REQUESTS; i++) {
		u64 us = i == 777 ? MS(400) : g_rand_int_range(random, 30, 300);

		now = serve(service, now, now + 10, us, SERVER, 1);
		total += us;
		asleep += us - 20;
		stalled = MAX(stalled, (s64)us);
	}
	service_save(service);
	sum = WAKELINE_JSON("path", "--requests");

	EXPECT_EQ(REQUESTS, j_int(sum, "requests"));
	EXPECT_GT(REQUESTS / 2, j_int(sum, "estimated_from"));
	EXPECT_WITHIN(US(total), j_int(sum, "wall_ns"), 0.01);
	EXPECT_WITHIN(US(asleep), j_int(sum, "by_state.timer"), 0.5);
	EXPECT_LT(US(stalled), j_int(sum, "tail.wall_ns"));
	EXPECT_CONTAINS(WAKELINE_OK("report").out, "Sums are estimated from the paths of ");
}

TEST(the_report_leads_with_the_service_and_a_long_poll_does_not_hide_its_tail)
{
	struct service *service = service_under_load();
	u64 now = 10;
	char *text;

	for (int i = 0; i < 3; i++)
		now = serve(service, now, now + 100, MS(1000), SERVER, 1);
	service_save(service);
	text = WAKELINE_OK("report").out;

	EXPECT_TRUE(j_bool(request_from(1), "long_poll"));
	EXPECT_EQ(US(MS(81)), j_int(WAKELINE_JSON("report"), "path.wall_ns"));
	EXPECT_EQ(US(MS(81)), j_int(WAKELINE_JSON("path", "--requests"), "tail.mean_ns"));
	EXPECT_CONTAINS(text, "Left out as long polls: 3");
	EXPECT_LT(strstr(text, "203 requests") - text, strstr(text, "Threads") - text);
	EXPECT_CONTAINS(text, "+80.0 ms  timer");
}

TEST(one_request_that_stalls_is_no_long_poll)
{
	struct service *service = service_under_load();

	serve(service, 10, 100, MS(1000), SERVER, 1);
	service_save(service);

	EXPECT_EQ(US(MS(1000)), j_int(WAKELINE_JSON("report"), "path.wall_ns"));
}

TEST(requests_that_wait_for_a_slow_database_again_and_again_are_no_long_polls)
{
	struct service *service = service_under_load();

	service_connect_out(service, DATABASE);
	for (u64 at = MS(1); at < MS(3000); at += MS(1001)) {
		service_wait_to_read(service, at - 500, at, SERVER, 1);
		service_write(service, at + 10, SERVER, DATABASE);
		service_wait_to_read(service, at + 20, at + MS(1000), SERVER, DATABASE);
		service_write(service, at + MS(1000) + 10, SERVER, 1);
	}
	service_save(service);

	EXPECT_EQ(US(MS(1000) + 10), j_int(WAKELINE_JSON("path", "--requests"), "tail.mean_ns"));
}

TEST(a_health_check_does_not_head_the_report_of_a_long_computation)
{
	struct service *service = service_create(2);
	u64 now = 10;

	for (int i = 0; i < 30; i++)
		now = serve(service, now, now + MS(100), 50, WORKER_1, 1);
	service_save(service);

	EXPECT_STREQ("the busiest thread", j_str(WAKELINE_JSON("report"), "path.title"));
}

TEST(round_trips_are_counted_by_peer)
{
	struct service *service = service_create(1);
	u64 now = 200;
	json_t *path;

	service_connect_out(service, DATABASE);
	service_wait_to_read(service, 10, 100, SERVER, 1);
	for (int i = 0; i < 2000; i++, now += 100) {
		service_write(service, now, SERVER, DATABASE);
		service_wait_to_read(service, now + 10, now + 60, SERVER, DATABASE);
	}
	service_write(service, now, SERVER, 1);
	service_save(service);
	path = path_of_request_from(1);

	EXPECT_EQ(1, j_len(WAKELINE_JSON("requests"), "requests"));
	EXPECT_EQ(2000, j_int(path, "round_trips.0.count"));
	EXPECT_EQ(US(2000 * 63), j_int(path, "round_trips.0.ns"));
	EXPECT_CONTAINS(WAKELINE_OK("path", "--request", "1").out,
			"2,000 round trips to 10.0.0.2:5432");
}

TEST(round_trips_that_overlap_take_no_longer_than_the_path)
{
	struct service *service = service_create(1);
	json_t *trips;

	for (u32 c = DATABASE; c < DATABASE + 10; c++) {
		service_connect_out(service, c);
		service_write(service, 101 + 10 * (c - DATABASE), SERVER, c);
		service_arrive(service, 900, c);
		service_read(service, 1000 + 10 * (c - DATABASE), SERVER, c);
	}
	service_save(service);
	trips = j_get(WAKELINE_JSON("path"), "round_trips.0");

	EXPECT_EQ(10, j_int(trips, "count"));
	EXPECT_EQ(US(1090 - 100), j_int(trips, "ns"));
}

TEST(a_window_chooses_requests_and_keeps_their_ids)
{
	json_t *all, *some;

	service_save(service_under_load());
	all = WAKELINE_JSON("requests");
	some = WAKELINE_JSON("requests", "--time", "1.6s,1.62s");

	ASSERT_EQ(2, j_len(some, "requests"));
	EXPECT_TRUE(json_equal(j_get(some, "requests.0"),
			       j_find_int(all, "requests", "id", j_int(some, "requests.0.id"))));
	EXPECT_EQ(100, j_len(WAKELINE_JSON("requests", "-t", "101"), "requests"));
}

TEST(a_wrong_question_gets_its_reason)
{
	service_save(service_under_load());

	EXPECT_FAILS(WAKELINE("path", "--request", "201"), 1, "201");
	EXPECT_FAILS(WAKELINE("path", "--request", "last"), 2, "or 'slowest'");
	EXPECT_FAILS(WAKELINE("path", "--requests=GET /"), 1, "no request has the label");
	EXPECT_FAILS(WAKELINE("path", "--request", "1", "--func", "f"), 2, "--func");
	EXPECT_FAILS(WAKELINE("requests", "-t", "100"), 1, "no request was served by the chosen");
}

TEST_HARNESS_MAIN
