// SPDX-License-Identifier: GPL-2.0-only
/* The verbs, the exports, the HTML report and the viewer give one answer to one question. */
#include "test.h"
#include "viewer.h"
#include "written/traffic.h"

#define TRACE "wakeline.data"
#define NO_WINDOW 0, UINT32_MAX

/* Which threads, and which microseconds. */
struct question {
	const char *option; /* "-t", "-p", or NULL */
	u32 id;
	u32 from;
	u32 to;
};

/* The verb and its own options, followed by the question's. */
static const char *const *ask(struct question question, const char *const *verb)
{
	GPtrArray *args = g_ptr_array_new();

	while (*verb)
		g_ptr_array_add(args, (char *)*verb++);
	if (question.option)
		g_ptr_array_add(args, strf("%s%u", question.option, question.id));
	if (question.to != UINT32_MAX)
		g_ptr_array_add(args, strf("--time=%uus,%uus", question.from, question.to));
	g_ptr_array_add(args, NULL);
	return (void *)args->pdata;
}

#define OUTPUT(question, ...) \
	child_finish_ok(wakeline_spawn(ask(question, ARGV(__VA_ARGS__)), false)).out

/* Whose path it is, its span, and its time by thread and by state. */
static char *essence(json_t *path)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%" PRId64 " %" PRId64 "-%" PRId64 " %s", j_int(path, "tid"),
			j_int(path, "start_ns"), j_int(path, "end_ns"),
			json_dumps(j_get(path, "by_state"), 0));
	for (u32 tid = 1; tid < TRAFFIC_THREADS; tid++)
		g_string_append_printf(text, " %" PRId64,
				       j_sum(j_where_int(path, "by_thread", "tid", tid), "", "ns"));
	return text->str;
}

static char *segments_of_json(json_t *path)
{
	GString *text = g_string_new(NULL);
	json_t *segment;
	size_t i;

	json_array_foreach(j_array(path, "segments"), i, segment)
		g_string_append_printf(text, "%" PRId64 " %" PRId64 " %" PRId64 " %s %s\n",
				       j_int(segment, "tid"), j_int(segment, "start_ns"),
				       j_int(segment, "end_ns"), j_str(segment, "state"),
				       json_string_value(j_get(segment, "link")) ?: "");
	return text->str;
}

/* No cell here needs quotes. */
static char *segments_of_csv(const char *csv)
{
	GString *text = g_string_new(NULL);

	for (char **line = g_strsplit(csv, "\n", -1) + 1; **line; line++) {
		char **cells = g_strsplit(*line, ",", -1);

		g_string_append_printf(text, "%s %s %s %s %s\n", cells[1], cells[3], cells[4],
				       cells[6], cells[11]);
	}
	return text->str;
}

static s64 folded_ns(const char *folded, const char *comm)
{
	s64 ns = 0;

	for (char **line = g_strsplit(folded, "\n", -1); **line; line++)
		if (g_str_has_prefix(*line, comm))
			ns += strtol(strrchr(*line, ' '), NULL, 10);
	return ns;
}

static json_t *html_path(struct question question)
{
	static const char start[] = "id=\"answer-summary\">";
	char *page;

	child_finish_ok(
		wakeline_spawn(ask(question, ARGV("report", "--html", "report.html")), false));
	page = strstr(test_read_file("report.html", NULL), start) + strlen(start);
	return j_get(j_parse(g_strndup(page, strstr(page, "</script>") - page)), "path");
}

static json_t *followed(struct viewer viewer, s64 tid, struct question question)
{
	json_t *thread = j_find_int(viewer_ask(viewer, "overview"), "threads", "tid", tid);

	return viewer_ask(viewer, strf("path?follow=%" PRId64 "&along=%" PRIu64 ",%" PRIu64,
				       j_int(thread, "index"), US(question.from), US(question.to)));
}

/* whole is a viewer of all the trace. Returns the answer of `path`. */
static json_t *expect_agreement(struct __test_metadata *_metadata, struct viewer whole,
				struct question question)
{
	json_t *path = path_check(j_parse(OUTPUT(question, "path", "--json")));
	json_t *report = j_get(j_parse(OUTPUT(question, "report", "--json")), "path");
	struct viewer part = viewer_spawn(ask(question, ARGV("view")));
	char *folded = OUTPUT(question, "export", "-f", "folded", "--weight", "path");

	/* Left to itself, a report may find the slowest reply or the busiest thread more telling. */
	if (!strstr("reply busiest", j_str(report, "subject.kind")))
		EXPECT_STREQ(essence(path), essence(report));
	EXPECT_STREQ(essence(report), essence(html_path(question)));
	EXPECT_STREQ(essence(report), essence(j_get(viewer_ask(part, "summary"), "path")));
	EXPECT_STREQ(essence(path), essence(viewer_ask(part, "path")));
	EXPECT_STREQ(essence(path), essence(followed(whole, j_int(path, "tid"), question)));
	EXPECT_STREQ(segments_of_json(path),
		     segments_of_csv(OUTPUT(question, "export", "-f", "csv", "--table", "path")));
	EXPECT_EQ(j_sum(j_where(path, "by_thread", "comm", "backend"), "", "ns"),
		  folded_ns(folded, "backend"));
	viewer_stop(part);
	return path;
}

TEST(every_subject_in_every_window_has_one_answer)
{
	static const struct question subjects[] = {
		{ "-t", 1 }, { "-t", 3 }, { "-p", 4 }, { "-t", TRAFFIC_PROXY }, { "-p", 7 }, {},
	};
	GRand *random = g_rand_new_with_seed(1);
	struct viewer whole;

	schedule_save(traffic_simulate(1)->schedule, TRACE);
	whole = VIEWER_SPAWN();
	for (u32 round = 0; round < 5 * ARRAY_SIZE(subjects); round++) {
		struct question question = subjects[round % ARRAY_SIZE(subjects)];

		question.to = UINT32_MAX;
		if (round >= ARRAY_SIZE(subjects)) {
			question.from = g_rand_int_range(random, 1, TRAFFIC_US / 2);
			question.to = question.from + g_rand_int_range(random, 1, 50 << round % 9);
		}
		expect_agreement(_metadata, whole, question);
	}
	viewer_stop(whole);
}

/* A main thread that waits for its worker until 500 and ends at 600; the worker goes on. */
static struct schedule *main_and_worker(void)
{
	struct schedule *s = schedule_create();

	schedule_running(s, 1, "main");
	schedule_running(s, 2, "worker");
	schedule_task(s, 1, 2, "worker", 0);
	schedule_sleep(s, 20, 1);
	schedule_wake(s, 500, 2, 1);
	schedule_exit(s, 599, 1, 0);
	schedule_sleep(s, 1000, 2);
	return s;
}

TEST(a_process_stands_for_its_main_thread_and_a_path_ends_with_its_thread)
{
	static const struct {
		struct question question;
		const char *outline;
	} cases[] = {
		{ { "-p", 1, NO_WINDOW },
		  "0-20 main running, 20-500 worker running, 500-600 main running" },
		{ { "-t", 1, 100, 300 }, "100-300 worker running" },
		{ { "-t", 1, 550, 900 }, "550-600 main running" },
		{ { "-p", 1, 700, 900 }, "700-900 worker running" },
	};
	struct viewer whole;

	schedule_save(main_and_worker(), TRACE);
	whole = VIEWER_SPAWN();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i].outline,
			     path_outline(expect_agreement(_metadata, whole, cases[i].question)));
	viewer_stop(whole);
}

/* So many events fall in the window that its first margins are far shorter than the wait. */
TEST(a_window_deep_inside_a_long_wait_is_explained_by_both_its_ends)
{
	struct schedule *s = schedule_create();
	struct viewer whole;

	schedule_running(s, 1, "client");
	schedule_running(s, 2, "backend");
	schedule_running(s, 3, "busy");
	for (u64 at = 0; at < 9000000; at += 100000) {
		bool last = at == 8900000;

		SYSCALL(s, at + 9, at + 100001, 1, "futex", .arg = 8, .ret = last ? 0 : -ETIMEDOUT);
		schedule_sleep(s, at + 10, 1);
		if (last)
			schedule_wake(s, at + 100000, 2, 1);
		else
			schedule_interrupt(s, at + 100000, WL_CAUSE_TIMER, 0, 1);
	}
	for (u64 i = 0; i < 20000; i++)
		SYSCALL(s, 4000050 + i / 20, 4000050 + i / 20, 3, "getpid");
	schedule_save(s, TRACE);
	whole = VIEWER_SPAWN();

	EXPECT_STREQ("4000050-4001050 backend running",
		     path_outline(expect_agreement(
			     _metadata, whole, (struct question){ "-t", 1, 4000050, 4001050 })));
	viewer_stop(whole);
}

TEST(no_front_end_says_that_nothing_is_missing_beside_unknown_time)
{
	struct schedule *s = schedule_create();
	struct viewer viewer;

	/* It makes a syscall with no switch back to it. */
	schedule_running(s, 1, "main");
	schedule_sleep(s, 20, 1);
	SYSCALL(s, 100, 110, 1, "getpid");
	schedule_save(s, TRACE);
	viewer = VIEWER_SPAWN();

	EXPECT_EQ(US(80), j_int(WAKELINE_JSON("path"), "by_state.unknown"));
	EXPECT_CONTAINS(WAKELINE_OK("path").out, "1 switch missed");
	EXPECT_LACKS(WAKELINE_OK("path").out, "0 events lost");
	EXPECT_EQ(1, j_int(WAKELINE_JSON("report"), "missed_switches"));
	EXPECT_EQ(1, j_int(viewer_ask(viewer, "status"), "missed_switches"));
	EXPECT_CONTAINS(WAKELINE_OK("export", "-f", "csv", "--table", "trace").out,
			"missed_switches,1");
	viewer_stop(viewer);
}

TEST(a_call_has_one_answer_too)
{
	struct schedule *s = traffic_simulate(2)->schedule;
	struct question question = { NULL, 0, NO_WINDOW };
	struct viewer viewer;
	json_t *path;

	for (u64 at = 1; at < 10000; at += 1000)
		schedule_call(s, at, at + 500, 3, "fetch");
	schedule_call(s, 20001, 30001, 3, "fetch");
	schedule_save(s, TRACE);
	viewer = VIEWER_SPAWN();
	for (int windowed = 0; windowed < 2; windowed++) {
		path = j_parse(OUTPUT(question, "path", "--func", "fetch", "--json"));
		EXPECT_EQ(US(20001), j_int(path, "start_ns"));
		EXPECT_STREQ(essence(path),
			     essence(j_get(j_parse(OUTPUT(question, "report", "--json")), "path")));
		EXPECT_STREQ(essence(path), essence(html_path(question)));
		EXPECT_STREQ(essence(path),
			     essence(followed(viewer, 3,
					      (struct question){ .from = 20001,
								 .to = MIN(30001, question.to) })));
		EXPECT_STREQ(segments_of_json(path),
			     segments_of_csv(OUTPUT(question, "export", "-f", "csv", "--table",
						    "path", "--func", "fetch")));
		question = (struct question){ NULL, 0, 5000, 27000 };
	}
	viewer_stop(viewer);
}

TEST_HARNESS_MAIN
