// SPDX-License-Identifier: GPL-2.0-only
/* The viewer's server, without a browser. Most cases use the trace of story.c. */
#include "viewer.h"

#include <sys/stat.h>

#include "test.h"
#include "written/story.h"
#include "written/written_stacks.h"

static struct viewer view_story(void)
{
	script_save(story_create("server"), "wakeline.data");
	return VIEWER_SPAWN();
}

static int status_of(struct viewer viewer, const char *method, const char *target, const char *host)
{
	return (int)strtol(viewer_request(viewer, method, target, host) + strlen("HTTP/1.1"), NULL,
			   10);
}

static int status_of_file(struct viewer viewer, const char *name)
{
	return status_of(viewer, "GET", strf("%s%s", viewer.path, name), "127.0.0.1");
}

static int index_of(struct viewer viewer, int tid)
{
	return j_int(j_find_int(viewer_ask(viewer, "overview"), "threads", "tid", tid), "index");
}

/* Its name has dots, so it cannot be part of a path. */
static json_t *lane_in(json_t *picture, const char *name)
{
	return json_object_get(j_get(picture, "lanes"), name);
}

/* "load:20-25 fetch:30-153", in microseconds. */
static char *slices_of(struct viewer viewer, const char *lane, const char *arguments)
{
	json_t *picture = viewer_ask(viewer, strf("lanes?lanes=%s&%s", lane, arguments));
	json_t *slices = j_array(lane_in(picture, lane), "slices");
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < json_array_size(slices); i += 5)
		g_string_append_printf(
			text, "%s%s:%" PRId64 "-%" PRId64, i ? " " : "",
			j_str(picture, strf("names.%" PRId64, j_int(slices, strf("%zu", i + 2)))),
			j_int(slices, strf("%zu", i)) / STORY_US,
			j_int(slices, strf("%zu", i + 1)) / STORY_US);
	return text->str;
}

TEST(only_the_printed_address_is_answered)
{
	struct viewer viewer = view_story(), other = VIEWER_SPAWN();

	EXPECT_TRUE(g_str_has_prefix(viewer.url, "http://127.0.0.1:"));
	EXPECT_EQ(strlen("//") + 32, strlen(viewer.path));
	EXPECT_EQ(200, status_of(viewer, "GET", viewer.path, strf("127.0.0.1:%d", viewer.port)));
	EXPECT_EQ(200, status_of(viewer, "HEAD", viewer.path, "localhost:8123"));
	EXPECT_EQ(403, status_of(viewer, "GET", other.path, "127.0.0.1"));
	EXPECT_EQ(403, status_of(viewer, "GET", "/", "127.0.0.1"));
	EXPECT_EQ(403, status_of(viewer, "GET", "/api/overview", "127.0.0.1"));
	EXPECT_EQ(403, status_of(viewer, "GET", viewer.path, "site.example"));
	EXPECT_EQ(403, status_of(viewer, "GET", viewer.path, "localhost.site.example"));
	EXPECT_EQ(403, status_of(viewer, "GET", viewer.path, "localhost:1.site.example"));
	EXPECT_EQ(405, status_of(viewer, "POST", viewer.path, "127.0.0.1"));
	EXPECT_EQ(404, status_of_file(viewer, "../wakeline.data"));
	EXPECT_CONTAINS(viewer_request(viewer, "GET", viewer.path, "127.0.0.1"),
			"Content-Security-Policy: default-src 'self'");
	EXPECT_CONTAINS(test_read_file("/proc/self/net/tcp", NULL),
			strf("0100007F:%04X 00000000:0000 0A", viewer.port));
	viewer_stop(viewer);
	viewer_stop(other);
}

TEST(bad_questions_are_refused_and_the_server_goes_on)
{
	static const char *const questions[] = {
		"lanes",
		"lanes?span=9,1&columns=5",
		"lanes?span=0,9&columns=99999",
		"lanes?span=0,9&columns=5&lanes=states.99",
		"lanes?span=0,9&columns=5&lanes=cpu.300.0",
		"lanes?span=0,9&columns=5&lanes=meter.0",
		"detail?lane=nothing",
		"functions?thread=-1",
		"functions?sort=colour",
		"functions?sampled_sort=-",
		"leaks?span=9",
		"events?search=%zz",
		"path?follow=4294967295",
	};
	struct viewer viewer = view_story();

	viewer_ask(viewer, "status");
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		EXPECT_EQ(400, status_of_file(viewer, strf("api/%s", questions[i])))
		TH_LOG("%s", questions[i]);
	}
	EXPECT_EQ(404, status_of_file(viewer, "api/nothing"));
	close(viewer_send(viewer, strf("GET %sapi/flame HTTP/1.1\r\nHost: localhost\r\n\r\n",
				       viewer.path)));
	close(viewer_send(viewer, "GET /half a requ"));
	EXPECT_EQ(5, j_len(viewer_ask(viewer, "functions"), "functions"));
	viewer_stop(viewer);
}

TEST(a_port_in_use_and_a_missing_trace_are_explained)
{
	struct viewer viewer = view_story();

	EXPECT_FAILS(WAKELINE("view", "--port", strf("%d", viewer.port)), 1, "another --port");
	EXPECT_FAILS(WAKELINE("view", "--port", "70000"), 2, "up to 65535");
	EXPECT_FAILS(WAKELINE("view", "-i", "absent.data"), 1, "absent.data");
	viewer_stop(viewer);
}

TEST(a_trace_that_was_replaced_gives_no_numbers)
{
	struct viewer viewer = view_story();
	struct script *other = script_create(false);

	viewer_ask(viewer, "status");
	script_enter(other, NSEC_PER_SEC, "other", SP(0), 0);
	script_save(other, "other.data");
	ASSERT_EQ(0, rename("other.data", "wakeline.data"));
	EXPECT_CONTAINS(viewer_request(viewer, "GET", strf("%sapi/functions", viewer.path),
				       "localhost"),
			"is now another recording");
	viewer_stop(viewer);
}

TEST(lanes_hold_the_written_out_slices)
{
	struct viewer viewer = view_story();
	int client = index_of(viewer, STORY_CLIENT), server = index_of(viewer, STORY_SERVER);
	const char *all = "span=0,200000&columns=400";

	EXPECT_STREQ("load:20-25 fetch:30-153 load:160-169",
		     slices_of(viewer, strf("calls.%d.1", client), all));
	EXPECT_STREQ("running:0-35 blocked:35-147 runnable:147-150 running:150-200",
		     slices_of(viewer, strf("states.%d", client), all));
	EXPECT_STREQ("read:2-37 nanosleep:40-144 write:146-148",
		     slices_of(viewer, strf("syscalls.%d", server), all));
	EXPECT_STREQ("server:0-3 server:36-41 server:143-200", slices_of(viewer, "cpu.0.1", all));
	EXPECT_STREQ("fetch:30-153",
		     slices_of(viewer, strf("calls.%d.1", client), "span=50000,60000&columns=10"));
	EXPECT_CONTAINS(slices_of(viewer, "path", strf("%s&follow=%d", all, client)),
			"server:41-141");
	viewer_stop(viewer);
}

TEST(a_million_events_make_a_small_picture_with_true_proportions)
{
	struct script *script = script_create(true);
	json_t *picture, *mixes;
	struct viewer viewer;
	char *states, *calls;

	/* Each round: 300 ns running, 600 asleep and 100 runnable. */
	for (int round = 0; round < 200000; round++) {
		script_enter(script, 100, "tick", SP(0), 0);
		script_leave(script, 200, "tick", SP(0), 0);
		script_sleep(script, 600, WL_CAUSE_TIMER, 100);
	}
	script_save(script, "wakeline.data");
	viewer = VIEWER_SPAWN();
	states = strf("states.%d", index_of(viewer, 100));
	calls = strf("calls.%d.0", index_of(viewer, 100));
	picture = viewer_ask(viewer, strf("lanes?span=0,200000000&columns=100&lanes=%s,%s,load.0",
					  states, calls));
	mixes = j_array(lane_in(picture, states), "mixes");
	ASSERT_EQ(100 * 3 * 3, json_array_size(mixes));
	for (size_t i = 0; i < json_array_size(mixes); i += 3) {
		static const int thousandths[] = { 300, 100, 600 };

		EXPECT_EQ(thousandths[j_int(mixes, strf("%zu", i + 1))],
			  j_int(mixes, strf("%zu", i + 2)));
	}
	EXPECT_EQ(5, j_len(lane_in(picture, calls), "slices"));
	EXPECT_WITHIN(0.3e9, j_int(lane_in(picture, "load.0"), "values.100"), 0.1);
	EXPECT_EQ(200000, j_int(viewer_ask(viewer, "calls?name=tick"), "count"));
	viewer_stop(viewer);
}

TEST(meters_show_interrupts_transfers_and_the_heap)
{
	struct script *script = story_create("server");
	struct viewer viewer;
	json_t *picture;
	char *heap;

	SCRIPT_ADD(script, IRQ_NAME, .irq_name.irq = 9, EV_TEXT("nvme"));
	SCRIPT_ADD(script, BLOCK_RQ_ISSUE, .block_rq_issue = { 1, 8, 4096, WL_BLOCK_WRITE, 77 });
	script->now = 310 * STORY_US;
	SCRIPT_ADD(script, IRQ_HANDLER_ENTRY, .irq_handler_entry.irq = 9);
	SCRIPT_ADD(script, BLOCK_RQ_COMPLETE,
		   .block_rq_complete = { 1, 8, 4096, WL_BLOCK_WRITE, 77 });
	SCRIPT_ADD(script, NETIF_RECEIVE_SKB, .netif_receive_skb = { .ifindex = 2, .bytes = 500 });
	script->now = 400 * STORY_US;
	SCRIPT_ADD(script, IRQ_HANDLER_EXIT, .irq_handler_exit.irq = 9);
	script_save(script, "wakeline.data");

	viewer = VIEWER_SPAWN();
	heap = strf("heap.%d", index_of(viewer, STORY_CLIENT));
	picture = viewer_ask(viewer,
			     strf("lanes?span=0,400000&columns=4&lanes=meter.0,meter.1,%s", heap));
	EXPECT_STREQ("[0, 0, 0, 0, 0, 0, 0, 40960000]",
		     json_dumps(j_get(lane_in(picture, "meter.0"), "values"), 0));
	EXPECT_STREQ("[0, 0, 0, 0, 0, 0, 5000000, 0]",
		     json_dumps(j_get(lane_in(picture, "meter.1"), "values"), 0));
	EXPECT_STREQ("[100, 0, 50, 0, 50, 0, 50, 0]",
		     json_dumps(j_get(lane_in(picture, heap), "values"), 0));
	EXPECT_STREQ("nvme:310-400", slices_of(viewer, "irq.0.1", "span=0,400000&columns=400"));
	EXPECT_EQ(0, j_int(viewer_ask(viewer, "heap"), "leak_history.50"));
	EXPECT_EQ(50, j_int(viewer_ask(viewer, "heap"), "leak_history.51"));
	viewer_stop(viewer);
}

TEST(a_calls_detail_divides_its_wall_time)
{
	struct viewer viewer = view_story();
	json_t *work = viewer_ask(viewer, strf("detail?lane=calls.%d.1&at=90000,90001",
					       index_of(viewer, STORY_SERVER)));

	EXPECT_STREQ("work", j_str(work, "title"));
	EXPECT_EQ(107 * STORY_US, j_int(work, "end_ns") - j_int(work, "start_ns"));
	EXPECT_EQ(5 * STORY_US, j_int(work, "times.running"));
	EXPECT_EQ(100 * STORY_US, j_int(work, "times.timer"));
	EXPECT_EQ(2 * STORY_US, j_int(work, "times.runnable"));
	viewer_stop(viewer);
}

TEST(a_selection_gives_what_the_verbs_give_for_it)
{
	static const char *const verbs[][3] = {
		{ "functions", "funcs", "functions" },
		{ "threads", "threads", "threads" },
		{ "syscalls", "syscalls", "syscalls" },
		{ "heap", "heap", "stacks" },
	};
	struct viewer viewer = view_story();
	int client = index_of(viewer, STORY_CLIENT);

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		json_t *seen = viewer_ask(viewer, strf("%s?span=24000,161000&thread=%d",
						       verbs[i][0], client));
		json_t *said = WAKELINE_JSON(verbs[i][1], "--time", "24us,161us", "-t", "100");

		EXPECT_GT(j_len(seen, verbs[i][2]), 0);
		EXPECT_STREQ(json_dumps(j_get(said, verbs[i][2]), 0),
			     json_dumps(j_get(seen, verbs[i][2]), 0));
	}
	EXPECT_STREQ(json_dumps(j_get(WAKELINE_JSON("path"), "summary"), 0),
		     json_dumps(j_get(viewer_ask(viewer, "path"), "summary"), 0));
	viewer_stop(viewer);
}

TEST(sampled_functions_are_sought_and_sorted_before_they_are_cut)
{
	struct schedule *s = schedule_create();
	struct viewer viewer;
	json_t *found;

	schedule_running(s, 100, "app");
	schedule_samples(s, 0, 30000, 100, "main > parse");
	schedule_samples(s, 30000, 40000, 100, "main > Parse_header");
	schedule_sleep(s, 40000, 100);
	schedule_save(s, "wakeline.data");
	viewer = VIEWER_SPAWN();
	EXPECT_STREQ(json_dumps(j_get(WAKELINE_JSON("profile"), "functions"), 0),
		     json_dumps(j_get(viewer_ask(viewer, "functions"), "sampled.functions"), 0));
	EXPECT_STREQ("main", j_str(viewer_ask(viewer, "functions?limit=1&sampled_sort=total"),
				   "sampled.functions.0.name"));
	found = viewer_ask(viewer, "functions?limit=1&search=parse&sampled_sort=-name");
	EXPECT_EQ(2, j_int(found, "sampled.nr_functions"));
	EXPECT_STREQ("Parse_header", j_str(found, "sampled.functions.0.name"));
	viewer_stop(viewer);
}

/* The selection's edges fall on each entry and exit of the story's two calls, and next to them. */
TEST(a_functions_calls_are_counted_as_the_verb_counts_them_at_any_edge)
{
	static const char *const spans[] = { "20000,160000", "20001,159999", "25000,169000",
					     "22000,24000", "25001,165000" };
	struct viewer viewer = view_story();

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		json_t *functions = viewer_ask(viewer, strf("functions?span=%s", spans[i]));
		json_t *calls = viewer_ask(viewer, strf("calls?name=load&span=%s", spans[i]));

		EXPECT_EQ(j_int(j_find(functions, "functions", "name", "load"), "calls"),
			  j_int(calls, "histogram.count"))
		TH_LOG("%s", spans[i]);
	}
	viewer_stop(viewer);
}

TEST(the_event_list_has_every_event_once_and_searches)
{
	struct script *script = story_create("server");
	struct viewer viewer;
	json_t *page, *all;
	size_t seen = 0;

	for (int i = 0; i < 500; i++)
		SCRIPT_ADD(script, HEAP_FREE, .heap_free = { 0x9000 + i });
	script_save(script, "wakeline.data");
	all = WAKELINE_LINES("dump");
	viewer = VIEWER_SPAWN();
	do {
		page = viewer_ask(viewer, strf("events?skip=%zu", seen));
		for (size_t i = 0; i < j_len(page, "events"); i++, seen++)
			ASSERT_EQ(j_int(all, strf("%zu.time_ns", seen)),
				  j_int(page, strf("events.%zu.time_ns", i)));
	} while (j_bool(page, "more"));
	EXPECT_EQ(json_array_size(all), seen);
	page = viewer_ask(viewer, "events?search=enoent+client");
	EXPECT_EQ(1, j_len(page, "events"));
	EXPECT_CONTAINS(j_str(page, "events.0.details"), "path=/missing");
	viewer_stop(viewer);
}

TEST(the_report_stays_small_whatever_the_trace)
{
	struct script *script = script_create(true);
	struct stat file;

	for (int i = 0; i < 20000; i++) {
		char *name = strf("%d</script><!--%0*d", i, i % 10 ? 1 : 3000, 0);

		script_enter(script, 1, name, SP(0), 0);
		script_leave(script, i % 10 ? 1 : 1000, name, SP(0), 0);
	}
	script_save(script, "wakeline.data");
	WAKELINE_OK("report", "--html", "report.html");
	ASSERT_EQ(0, stat("report.html", &file));
	EXPECT_LT(file.st_size, 3 << 20);
	EXPECT_LACKS(test_read_file("report.html", NULL), "</script><!--");
	EXPECT_FAILS(WAKELINE("report", "--html", "wakeline.data"), 2, "is the trace");
	EXPECT_FAILS(WAKELINE("report", "--html", "no/such/report.html"), 1, "no/such");
	EXPECT_FAILS(WAKELINE("report", "--html", "/dev/full"), 1, "No space left");
}

TEST_HARNESS_MAIN
