// SPDX-License-Identifier: GPL-2.0-only
/* The verbs at and replay, on the trace of story.c. */
#include "test.h"
#include "written/story.h"

static void save_story(void)
{
	script_save(story_create("server"), "wakeline.data");
}

static struct outcome replay(const char *commands, bool json)
{
	struct child *child = wakeline_spawn(ARGV("replay"), json);

	child_send(child, commands);
	return child_finish(child);
}

static json_t *answers(const char *commands)
{
	return j_parse_lines(replay(commands, true).out);
}

/* "100@20 101@36": the thread and the microsecond after each command; "!" if it did not move. */
static char *stops(const char *commands)
{
	GString *text = g_string_new(NULL);
	json_t *answer;
	size_t i;

	json_array_foreach(answers(commands), i, answer)
		if (j_get(answer, "moved"))
			g_string_append_printf(text, "%s%" PRId64 "@%" PRId64 "%s",
					       text->len ? " " : "", j_int(answer, "tid"),
					       j_int(answer, "time_ns") / STORY_US,
					       j_bool(answer, "moved") ? "" : "!");
	return text->str;
}

#define EXPECT_STOPS(commands, expected)            \
	do {                                        \
		const char *seen = stops(commands); \
		EXPECT_STREQ(expected, seen);       \
	} while (0)

static json_t *thread_at(const char *time, int tid)
{
	return j_find_int(WAKELINE_JSON("at", time), "threads", "tid", tid);
}

TEST(at_gives_state_stack_syscall_and_what_is_awaited)
{
	json_t *client, *server;

	save_story();
	client = thread_at("100us", STORY_CLIENT);
	server = thread_at("100us", STORY_SERVER);
	EXPECT_STREQ("blocked", j_str(client, "state"));
	EXPECT_STREQ("[\"fetch\", \"main\"]", json_dumps(j_get(client, "stack"), 0));
	EXPECT_STREQ("read", j_str(client, "syscall.name"));
	EXPECT_STREQ("pipe:2", j_str(client, "syscall.object"));
	EXPECT_EQ(STORY_SERVER, j_int(client, "waker.tid"));
	EXPECT_EQ(35 * STORY_US, j_int(client, "since_ns"));
	EXPECT_EQ(147 * STORY_US, j_int(client, "until_ns"));
	EXPECT_STREQ("blocked", j_str(server, "state"));
	EXPECT_STREQ("timer", j_str(server, "waits_for"));
	EXPECT_STREQ("runnable", j_str(thread_at("142us", STORY_SERVER), "state"));
	EXPECT_CONTAINS(WAKELINE_OK("at", "100us").out, "until woken by server/101");
}

TEST(at_takes_both_ends_of_the_trace_and_nothing_beyond)
{
	save_story();
	EXPECT_STREQ("running", j_str(thread_at("0", STORY_CLIENT), "state"));
	EXPECT_STREQ("running", j_str(thread_at("200us", STORY_CLIENT), "state"));
	EXPECT_FAILS(WAKELINE("at", "201us"), 1, "from 0.000000000s to 0.000200000s");
	EXPECT_FAILS(WAKELINE("at"), 2, "give one time");
	EXPECT_FAILS(WAKELINE("at", "noon"), 2, "noon");
	EXPECT_EQ(1, j_len(WAKELINE_JSON("at", "5us", "-t", "101"), "threads"));
}

TEST(at_uses_the_name_that_a_thread_had_then)
{
	struct script *script = story_create("before");

	SCRIPT_ADD(script, TASK_RENAME, .task_rename = { STORY_SERVER }, EV_TEXT("after"));
	script_enter(script, 10 * STORY_US, "late", SP(0), 0);
	script_save(script, "wakeline.data");
	EXPECT_STREQ("before", j_str(thread_at("199us", STORY_SERVER), "comm"));
	EXPECT_STREQ("after", j_str(thread_at("205us", STORY_SERVER), "comm"));
}

TEST(step_visits_every_event_of_the_thread_both_ways)
{
	save_story();
	EXPECT_STOPS("s\ns\ns\ns\ns\ns\ns\ns\ns\ns\ns\ns\n",
		     "100@10 100@20 100@21 100@25 100@30 100@31 100@34 100@153 100@160 100@169 "
		     "100@190 100@190!");
	EXPECT_STOPS("goto end\nrs\nrs 3\nrs 100\n", "100@200 100@190 100@153 100@10!");
}

TEST(next_passes_over_calls_and_reverse_next_undoes_it)
{
	save_story();
	EXPECT_STOPS("step\nnext\nnext\nnext\nrn\nrn\nrn\n",
		     "100@10 100@25 100@153 100@169 100@153 100@25 100@10");
}

TEST(finish_leaves_a_call_at_either_end)
{
	save_story();
	EXPECT_STOPS("goto 100us\nfinish\nfinish\nfinish\n", "100@100 100@153 100@190 100@190!");
	EXPECT_STOPS("goto 100us\nrf\nrf\nrf\n", "100@100 100@30 100@10 100@10!");
}

TEST(continue_finds_functions_failures_and_probes_in_any_thread)
{
	save_story();
	EXPECT_STOPS("c load\nc load\nc load\nrc load\nc w*k\n",
		     "100@20 100@160 100@160! 100@20 101@38");
	EXPECT_STOPS("c error\nc error\nc probe\nrc error ENOENT\nc error read\nc syscall nano*\n",
		     "100@21 100@21! 101@39 100@21 100@21! 101@40");
	EXPECT_STOPS("break load\nbreak probe shop:miss\nc\nc\nc\nrc\ndelete 1\nrc\n",
		     "100@20 101@39 100@160 101@39 101@39!");
}

TEST(waker_thread_and_back_change_threads)
{
	save_story();
	EXPECT_STOPS("goto 100us\nwaker\nwaker\nback\nback\n",
		     "100@100 101@147 101@147! 100@100 100@0");
	EXPECT_STOPS("thread server\nc syscall read\nwaker\nthread 101\n",
		     "101@0 101@2 100@32 101@32");
	EXPECT_CONTAINS(replay("t 101\ng 100us\nwaker\n", false).out, "The timer woke it");
}

TEST(arguments_results_and_the_backtrace_are_shown)
{
	json_t *said;
	char *text;

	save_story();
	said = answers("c fetch\nstep\nbt\nfinish\n");
	EXPECT_STREQ("[3, 4]", json_dumps(j_get(said, "0.args"), 0));
	EXPECT_STREQ("fetch", j_str(said, "2.frames.0.name"));
	EXPECT_EQ(1, j_int(said, "2.frames.1.args.0"));
	EXPECT_EQ(2, j_len(said, "2.frames"));
	EXPECT_EQ(42, j_int(said, "3.result"));
	text = replay("s\ns\ns\ns\nc probe\n", false).out;
	EXPECT_CONTAINS(text, "call main(1, 0x7ffc00000000)");
	EXPECT_CONTAINS(text, "openat(\"/missing\") = ENOENT");
	EXPECT_CONTAINS(text, "return load = -1  5.0 us");
	EXPECT_CONTAINS(text, "probe shop:miss key=3");
}

TEST(heap_is_that_of_the_moment)
{
	json_t *said;

	save_story();
	said = answers("heap\ngoto 100us\nheap\ngoto 161us\nheap\ngoto end\nheap\n");
	EXPECT_EQ(0, j_int(said, "0.live_bytes"));
	EXPECT_EQ(100, j_int(said, "2.live_bytes"));
	EXPECT_EQ(150, j_int(said, "4.live_bytes"));
	EXPECT_EQ(50, j_int(said, "6.live_bytes"));
}

TEST(unwound_calls_and_steps_of_one_instant_keep_their_order)
{
	struct script *script = script_create(true);
	json_t *said;

	script_enter(script, 1, "outer", SP(0), 0);
	script_enter(script, 0, "thrower", SP(1), 0);
	script_leave(script, 0, "outer", SP(0), 0);
	script_save(script, "wakeline.data");
	said = answers("s\ns\ns\ns\nrs\nrs\n");
	EXPECT_STREQ("call thrower", j_str(said, "1.text"));
	EXPECT_CONTAINS(j_str(said, "2.text"), "unwinds thrower");
	EXPECT_CONTAINS(j_str(said, "3.text"), "return outer");
	EXPECT_STREQ("call thrower", j_str(said, "5.text"));
}

TEST(a_script_stops_at_its_first_mistake)
{
	save_story();
	EXPECT_FAILS(replay("# a comment\n\nstep\nfinsh\nstep\n", false), 2,
		     "line 4: there is no command 'finsh'; the nearest is 'finish'");
	EXPECT_FAILS(replay("thread 7\n", false), 1, "no recorded thread");
	EXPECT_FAILS(replay("goto 1s\n", false), 1, "outside the trace");
	EXPECT_FAILS(replay("continue\n", false), 2, "say where to");
	EXPECT_FAILS(replay("step many\n", false), 2, "not a number");
	EXPECT_EQ(0, replay("quit\nfinsh\n", false).status);
	EXPECT_CONTAINS(replay("help\n", false).out, "recorded events, not instructions");
}

TEST(a_terminal_gets_a_prompt_that_survives_mistakes_and_repeats)
{
	struct child *terminal;

	save_story();
	terminal = SPAWN("script", "-qec", "\"$WAKELINE\" replay", "/dev/null");
	child_wait_for(terminal, "(replay)");
	child_send(terminal, "oops\nstep\n\n");
	EXPECT_CONTAINS(child_wait_for(terminal, "call load(7)"), "no command 'oops'");
	child_send(terminal, "quit\n");
	child_finish_ok(terminal);
}

TEST(names_cannot_reach_the_terminal_as_escape_codes)
{
	script_save(story_create("\033[31m\377"), "wakeline.data");
	EXPECT_LACKS(WAKELINE_OK("at", "100us").out, "\033");
	EXPECT_LACKS(replay("c syscall read\nc syscall read\nwaker\nthreads\n", false).out, "\033");
	EXPECT_STREQ("\033[31m\\xff", j_str(thread_at("5us", STORY_SERVER), "comm"));
}

TEST(an_empty_trace_has_nothing_to_replay)
{
	trace_file_finish(trace_file_create("wakeline.data"));
	EXPECT_FAILS(WAKELINE("replay"), 1, "no thread to replay");
	EXPECT_EQ(0, j_len(WAKELINE_JSON("at", "0"), "threads"));
}

TEST_HARNESS_MAIN
