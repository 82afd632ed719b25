// SPDX-License-Identifier: GPL-2.0-only
/*
 * The perfetto and chrome formats, each read back into lines of "track|name|start|end".
 *
 * Debian does not package Perfetto's trace processor, so protoc decodes that format against
 * tests/data/perfetto.proto.
 */
#include "test.h"
#include "written/call_script.h"
#include "written/export_sample.h"

/* protoc's text form as JSON. Each message's repeated fields, and only those, are arrays. */
static json_t *parse_message(char ***lines)
{
	static const char *const repeated[] = { "packet", "event", "debug_annotations", NULL };
	json_t *message = json_object();

	while (**lines && strcmp(g_strstrip(**lines), "}") != 0 && ***lines) {
		char *key = *(*lines)++, *text = strchr(key, ' ') + 1;
		json_t *value;

		key[strcspn(key, ": ")] = '\0';
		if (g_ascii_isdigit(*key))
			test_fail("field %s is not in the schema", key);
		if (*text == '{') {
			value = parse_message(lines);
			++*lines;
		} else if (*text == '"') {
			value = json_string(g_strcompress(g_strndup(text + 1, strlen(text) - 2)));
		} else {
			value = g_ascii_isalpha(*text) ? json_string(text) :
							 json_integer(strtoll(text, NULL, 10));
		}
		if (!value)
			test_fail("%s is not UTF-8", text);
		if (!g_strv_contains(repeated, key)) {
			json_object_set(message, key, value);
			continue;
		}
		if (!json_object_get(message, key))
			json_object_set(message, key, json_array());
		json_array_append(json_object_get(message, key), value);
	}
	return message;
}

static json_t *decode(const char *path)
{
	struct outcome protoc = SHELL_OK("protoc -I %s --decode=Trace perfetto.proto <%s",
					 source_path("tests/data"), path);
	char **lines = g_strsplit(protoc.out, "\n", -1);

	if (*protoc.err)
		test_fail("protoc: %s", protoc.err);
	return j_array(parse_message(&lines), "packet");
}

#define MAX_IDS 256

struct timeline_view {
	GString *text;
	const char *tracks[MAX_IDS];
	const char *names[MAX_IDS];
	GPtrArray *open[MAX_IDS]; /* the packets that began slices */
	int64_t time[MAX_IDS];
};

static const char *known(const char *const *table, json_t *value, const char *path)
{
	int64_t id = j_int(value, path);

	if (id >= MAX_IDS || !table[id])
		test_fail("%s %" PRId64 " is used before it is defined", path, id);
	return table[id];
}

static void describe_track(struct timeline_view *view, json_t *track)
{
	const char *name = j_get(track, "thread")  ? j_str(track, "thread.thread_name") :
			   j_get(track, "process") ? strf("%" PRId64, j_int(track, "process.pid")) :
						     j_str(track, "name");

	if (j_int(track, "uuid") >= MAX_IDS)
		test_fail("there are too many tracks");
	if (j_get(track, "process.process_name"))
		g_string_append_printf(view->text, "%s is %s\n", name,
				       j_str(track, "process.process_name"));
	if (j_get(track, "parent_uuid"))
		name = strf("%s>%s", known(view->tracks, track, "parent_uuid"), name);
	view->tracks[j_int(track, "uuid")] = name;
	if (!view->open[j_int(track, "uuid")])
		view->open[j_int(track, "uuid")] = g_ptr_array_new();
}

static void add_track_event(struct timeline_view *view, json_t *packet)
{
	json_t *event = j_get(packet, "track_event"), *begin;
	const char *track = known(view->tracks, event, "track_uuid"), *type = j_str(event, "type");
	int64_t id = j_int(event, "track_uuid"), time = j_int(packet, "timestamp");

	if (j_get(event, "flow_ids"))
		g_string_append_printf(view->text, "%s|flow from|%" PRId64 "\n", track, time);
	if (j_get(event, "terminating_flow_ids"))
		g_string_append_printf(view->text, "%s|flow to|%" PRId64 "\n", track, time);
	if (!strcmp(type, "COUNTER"))
		g_string_append_printf(view->text, "%s=%" PRId64 "\n", track,
				       j_int(event, "counter_value"));
	if (!g_str_has_prefix(type, "SLICE"))
		return;
	if (time < view->time[id])
		test_fail("time goes back on %s", track);
	view->time[id] = time;
	if (!strcmp(type, "SLICE_BEGIN")) {
		g_ptr_array_add(view->open[id], packet);
		return;
	}
	begin = g_ptr_array_steal_index(view->open[id], view->open[id]->len - 1);
	g_string_append_printf(view->text, "%s|%s|%" PRId64 "|%" PRId64 "\n", track,
			       known(view->names, begin, "track_event.name_iid"),
			       j_int(begin, "timestamp"), time);
}

static void add_bundle(struct timeline_view *view, json_t *bundle)
{
	json_t *event;
	size_t i;

	json_array_foreach(j_array(bundle, "event"), i, event) {
		g_string_append_printf(view->text, "CPU %" PRId64 "|%" PRId64 "|%" PRId64,
				       j_int(bundle, "cpu"), j_int(event, "timestamp"),
				       j_int(event, "pid"));
		if (j_get(event, "sched_switch"))
			g_string_append_printf(view->text, " in state %" PRId64 " to %" PRId64 "\n",
					       j_int(event, "sched_switch.prev_state"),
					       j_int(event, "sched_switch.next_pid"));
		else
			g_string_append_printf(view->text, " wakes %" PRId64 "\n",
					       j_int(event, "sched_waking.pid"));
	}
}

static char *perfetto_lines(const char *path)
{
	struct timeline_view view = { g_string_new("\n") };
	json_t *packets = decode(path), *packet;
	size_t i;

	if (j_int(packets, "0.sequence_flags") != 1)
		test_fail("the first packet does not start the sequence");
	json_array_foreach(packets, i, packet) {
		if (j_get(packet, "track_descriptor"))
			describe_track(&view, j_get(packet, "track_descriptor"));
		if (j_get(packet, "interned_data.event_names"))
			view.names[j_int(packet, "interned_data.event_names.iid")] =
				j_str(packet, "interned_data.event_names.name");
		if (j_get(packet, "track_event"))
			add_track_event(&view, packet);
		if (j_get(packet, "ftrace_events"))
			add_bundle(&view, j_get(packet, "ftrace_events"));
	}
	for (i = 0; i < MAX_IDS; i++)
		if (view.open[i] && view.open[i]->len)
			test_fail("a slice on %s never ends", view.tracks[i]);
	return view.text->str;
}

TEST(perfetto_has_cpus_states_calls_counters_flows_and_the_path)
{
	char *lines;

	export_sample_save();
	WAKELINE_OK("export", "--format", "perfetto", "-o", "out");
	lines = perfetto_lines("out");

	EXPECT_CONTAINS(lines, "\nCPU 0|0|0 in state 0 to 100\nCPU 0|20000|100 in state 1 to 0\n");
	EXPECT_CONTAINS(lines, "\nCPU 1|120000|101 wakes 100\n");
	EXPECT_CONTAINS(lines, "\napp|fetch|10000|130000\n");
	EXPECT_CONTAINS(lines, "\n100 is app\n");
	EXPECT_CONTAINS(lines, "\napp|main|0|400000\n");
	EXPECT_CONTAINS(lines, "\n" EVIL_COMM_SHOWN "|" EVIL_NAME_SHOWN "|0|120000\n");
	EXPECT_CONTAINS(lines, "\napp>state|timer|150000|350000\n");
	EXPECT_CONTAINS(lines, "\napp>syscalls|read|15000|128000\n");
	EXPECT_CONTAINS(lines, "\n100>app:reply|app:reply|360000|390000\n");
	EXPECT_CONTAINS(lines, ">state|flow from|120000\napp>state|flow to|120000\n");
	EXPECT_CONTAINS(lines, "\n100>app:queue=-3\n");
	EXPECT_CONTAINS(lines, "\n100>heap: live bytes=5300\n100>heap: live bytes=300\n");
	EXPECT_CONTAINS(lines, "\nCounters>vda: requests=1\n");
	EXPECT_CONTAINS(lines, "\nCounters>lo: bytes sent=17\n");
	EXPECT_CONTAINS(lines,
			"critical path of app/100|" EVIL_COMM_SHOWN ": running|20000|120000\n");
}

TEST(perfetto_gets_an_unbroken_chain_of_switches_and_the_losses)
{
	struct script *s = script_create(true);
	char *lines;

	s->now = 10;
	SCRIPT_ADD(s, SCHED_SWITCH, .sched_switch.next_tid = 200);
	s->now = 20;
	SCRIPT_ADD(s, LOST, .lost = { .count = 4, .duration_ns = 5 });
	s->now = 30;
	s->tid = 300;
	SCRIPT_ADD(s, SCHED_SWITCH, .sched_switch.next_tid = 100);
	s->now = 40;
	SCRIPT_ADD(s, SCHED_WAKING, .sched_waking = { 200, 0, WL_CAUSE_TIMER });
	script_save(s, "wakeline.data");
	WAKELINE_OK("export", "-o", "out.pftrace");
	lines = perfetto_lines("out.pftrace");

	EXPECT_CONTAINS(lines,
			"\nCPU 0|30|200 in state 1 to 300\nCPU 0|30|300 in state 0 to 100\n");
	EXPECT_CONTAINS(lines, "\nCPU 0|40|0 wakes 200\n");
	EXPECT_CONTAINS(lines, "|lost events|20|25\n");
}

TEST(perfetto_keeps_long_names_and_coroutines_and_overlapping_spans_whole)
{
	struct script *s = script_create(true);
	char *name = g_strnfill(20000, 'n'), *lines;

	script_span(s, 0, true, "a:b", 1);
	script_enter(s, 0, name, SP(0), 0);
	script_switch_stack(s, 10, 5);
	script_span(s, 0, true, "a:b", 2);
	script_switch_stack(s, 10, 0);
	script_span(s, 0, false, "a:b", 1);
	script_leave(s, 10, name, SP(0), 0);
	script_save(s, "wakeline.data");
	WAKELINE_OK("export", "-o", "out.pftrace");
	lines = perfetto_lines("out.pftrace");

	EXPECT_CONTAINS(lines, strf("\napp|%s|0|10\n", name));
	EXPECT_CONTAINS(lines, strf("\napp|%s|20|30\n", name));
	EXPECT_CONTAINS(lines, "|a:b|0|20\n");
	EXPECT_CONTAINS(lines, "|a:b|10|30\n");
}

TEST(many_concurrent_spans_reuse_their_rows)
{
	struct script *s = script_create(true);
	char *lines;

	/* Fifty at a time. With a row for each, the reader's tables would overflow. */
	for (u64 i = 0; i < 1000; i++) {
		script_span(s, 10, true, "a:b", i);
		if (i >= 50)
			script_span(s, 0, false, "a:b", i - 50);
	}
	script_save(s, "wakeline.data");
	WAKELINE_OK("export", "-o", "out.pftrace");
	lines = perfetto_lines("out.pftrace");
	for (int i = 0; i < 950; i++)
		ASSERT_TRUE(strstr(lines, strf("|a:b|%d|%d\n", 10 * i + 10, 10 * i + 510)));
}

static json_t *chrome_event(json_t *events, const char *phase, const char *name)
{
	return j_find(j_where(events, "", "ph", phase), "", "name", name);
}

TEST(chrome_has_the_same_in_microseconds)
{
	json_t *events, *names, *from, *to;

	export_sample_save();
	events = j_array(j_parse(WAKELINE_OK("export", "--format", "chrome").out), "traceEvents");
	names = j_where(events, "", "name", "thread_name");
	from = chrome_event(events, "s", "wake-up");
	to = chrome_event(events, "f", "wake-up");

	EXPECT_EQ(10, j_number(chrome_event(events, "B", "fetch"), "ts"));
	EXPECT_EQ(130, j_number(chrome_event(events, "E", "fetch"), "ts"));
	EXPECT_EQ(15000, j_int(chrome_event(events, "E", "fetch"), "args.cpu_ns"));
	EXPECT_EQ(101, j_int(chrome_event(events, "B", EVIL_NAME_SHOWN), "tid"));
	EXPECT_EQ(200, j_number(chrome_event(events, "X", "timer"), "dur"));
	EXPECT_STREQ("ENOENT", j_str(chrome_event(events, "X", "read"), "args.error"));
	EXPECT_EQ(-3, j_int(chrome_event(events, "C", "app:queue"), "args.value"));
	EXPECT_EQ(j_int(from, "id"), j_int(to, "id"));
	EXPECT_STREQ(EVIL_COMM_SHOWN "/101 state",
		     j_str(j_find_int(names, "", "tid", j_int(from, "tid")), "args.name"));
	EXPECT_STREQ("CPU 0", j_str(j_find_int(names, "", "tid",
					       j_int(chrome_event(events, "X", "app"), "tid")),
				    "args.name"));
	EXPECT_EQ(100, j_number(chrome_event(events, "X", EVIL_COMM_SHOWN ": running"), "dur"));
}

TEST(a_window_and_a_thread_narrow_a_timeline)
{
	char *lines;

	export_sample_save();
	WAKELINE_OK("export", "--time", "50us,140us", "-t", "100", "-o", "out.pftrace");
	lines = perfetto_lines("out.pftrace");
	EXPECT_CONTAINS(lines, "\napp|fetch|50000|130000\n");
	EXPECT_CONTAINS(lines, "\napp|main|50000|140000\n");
	EXPECT_LACKS(lines, EVIL_NAME_SHOWN);
}

TEST_HARNESS_MAIN
