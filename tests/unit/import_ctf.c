// SPDX-License-Identifier: GPL-2.0-only
/* Written-out CTF traces: every packet layout, CTF 2, and events that only some tracers have. */
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#include "test.h"

#define PACKETS 3
#define EVENTS_PER_PACKET 10
#define PACKET_BYTES 512
#define EVENT_BYTES 16

static const char integers[] =
	"/* CTF 1.8 */\n"
	"typealias integer { size = 8; align = 8; signed = false; } := u8;\n"
	"typealias integer { size = 16; align = 8; signed = false; } := u16;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
	"clock { name = steady; freq = 1000000000; };\n"
	"typealias integer { size = 64; align = 8; map = clock.steady.value; } := t64;\n";

static void put(GByteArray *out, uint64_t value, int bytes, bool big_endian)
{
	for (int i = 0; i < bytes; i++)
		g_byte_array_append(out,
				    &(uint8_t){ value >> 8 * (big_endian ? bytes - 1 - i : i) }, 1);
}

/* members are as the metadata has them: "u32 magic; u64 packet_size;". */
static void put_head(GByteArray *out, const char *members, uint64_t start, int head_bytes,
		     bool big_endian)
{
	char name[32];
	int bits, used;

	for (; sscanf(members, " %*c%d %31[a-z_];%n", &bits, name, &used) == 2;
	     members += used) { /* NOLINT */
		uint64_t value = 0;

		if (!strcmp(name, "magic"))
			value = 0xc1fc1fc1;
		else if (!strcmp(name, "packet_size"))
			value = PACKET_BYTES * 8UL;
		else if (!strcmp(name, "content_size"))
			value = (head_bytes + EVENTS_PER_PACKET * EVENT_BYTES) * 8UL;
		else if (g_str_has_prefix(name, "timestamp"))
			value = start + (g_str_has_suffix(name, "end") ? 10000 : 0);
		put(out, value, bits / 8, big_endian);
	}
}

/* Returns the size of a packet's header and context. */
static int write_packets(const char *members, bool big_endian)
{
	GByteArray *out = g_byte_array_new();
	int head_bytes;

	put_head(out, members, 0, 0, big_endian);
	head_bytes = (int)out->len;
	g_byte_array_set_size(out, 0);
	for (uint64_t packet = 1; packet <= PACKETS; packet++) {
		put_head(out, members, packet * 1000000, head_bytes, big_endian);
		for (uint64_t i = 0; i < EVENTS_PER_PACKET; i++) {
			put(out, 0, 4, big_endian);
			put(out, packet * 1000000 + i * 1000, 8, big_endian);
			put(out, i, 4, big_endian);
		}
		while (out->len % PACKET_BYTES)
			put(out, 0, 1, false);
	}
	test_write_file("trace/stream", out->data, out->len);
	return head_bytes;
}

static void write_text(const char *path, const char *text)
{
	SHELL_OK("mkdir -p $(dirname %s)", path);
	test_write_file(path, text, strlen(text));
}

static const char *const layouts[][2] = {
	{ "u32 magic; u32 stream_id;", "t64 timestamp_begin; t64 timestamp_end; u64 content_size; "
				       "u64 packet_size; u64 events_discarded; u32 cpu_id;" },
	{ "u32 magic; u32 stream_id;",
	  "t64 timestamp_begin; t64 timestamp_end; u32 events_discarded; "
	  "u32 content_size; u32 packet_size; u32 cpu_id;" },
	{ "u32 magic; u64 padding; u64 more; u32 stream_id;",
	  "u64 packet_size; u64 content_size; t64 timestamp_begin; t64 timestamp_end;" },
	{ "u32 magic; u8 stream_id;", "u8 cpu_id; u16 packet_size; u16 content_size;" },
};

static int write_layout(size_t index, bool big_endian)
{
	write_text(
		"trace/metadata",
		strf("%s trace { major = 1; minor = 8; byte_order = %s;\n"
		     "packet.header := struct { %s }; };\n"
		     "struct context { %s };\n"
		     "stream { id = 0; packet.context := struct context;\n"
		     "event.header := struct { u32 id; t64 timestamp; }; };\n"
		     "event { name = \"app:tick\"; id = 0; stream_id = 0; fields := struct { u32 n; }; };\n",
		     integers, big_endian ? "be" : "le", layouts[index][0], layouts[index][1]));
	return write_packets(strf("%s %s", layouts[index][0], layouts[index][1]), big_endian);
}

/* "EVENTS LOST whole" or "EVENTS LOST damaged" */
static char *summary(json_t *info)
{
	return strf("%" PRId64 " %" PRId64 " %s", j_int(info, "events"), j_int(info, "lost"),
		    j_bool(info, "complete") ? "whole" : "damaged");
}

TEST(a_trace_reads_whole_and_is_repaired_by_its_own_layout)
{
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(layouts); i++) {
		int head_bytes = write_layout(i / 2, i % 2);

		TH_LOG("layout %zu", i);
		EXPECT_STREQ("30 0 whole", summary(WAKELINE_JSON("info", "-i", "trace")));
		/* Four and a half events are left of the last packet. */
		RUN_OK("truncate", "-s", strf("%d", 2 * PACKET_BYTES + head_bytes + 72),
		       "trace/stream");
		EXPECT_STREQ("24 0 damaged", summary(WAKELINE_JSON("info", "-i", "trace")));
		SHELL_OK("yes | dd of=trace/stream bs=1 seek=%d count=%d conv=notrunc",
			 PACKET_BYTES, head_bytes);
		EXPECT_STREQ("14 0 damaged", summary(WAKELINE_JSON("info", "-i", "trace")));
	}
}

struct kernel_trace {
	const char *name;
	uint64_t clock_offset;
	GByteArray *events;
};

enum kernel_event {
	SWITCH,
	WAKING,
	SOFTIRQ_ENTRY,
	SOFTIRQ_EXIT,
	SOCKET_OUT,
	SOCKET_IN
};

/* One stream with no packet context. All fields are u32; cpu is where each event has its CPU. */
static struct kernel_trace kernel_trace_create(const char *name, const char *tracer,
					       bool cpu_in_context, uint64_t clock_offset)
{
	static const char *const events[][2] = {
		{ "sched_switch", "u32 prev_tid; u32 prev_state; u32 next_tid;" },
		{ "sched_waking", "u32 tid; u32 target_cpu; u32 prio;" },
		{ "softirq_entry", "u32 vec; u32 a; u32 b;" },
		{ "softirq_exit", "u32 vec; u32 a; u32 b;" },
		{ "inet_sock_local_out", "u32 seq; u32 ack_seq; u32 flags;" },
		{ "inet_sock_local_in", "u32 seq; u32 ack_seq; u32 flags;" },
	};
	GString *text = g_string_new(integers);

	g_string_append_printf(
		text,
		"trace { major = 1; minor = 8; byte_order = le; };\n"
		"env { domain = \"kernel\"; tracer_name = \"%s\"; hostname = \"%s\"; };\n"
		"stream { event.header := struct { u32 id; t64 timestamp; }; %s };\n",
		tracer, name, cpu_in_context ? "event.context := struct { u32 cpu_id; };" : "");
	for (size_t id = 0; id < G_N_ELEMENTS(events); id++)
		g_string_append_printf(
			text, "event { name = \"%s\"; id = %zu; fields := struct { %s %s }; };\n",
			events[id][0], id, cpu_in_context ? "" : "u32 perf_cpu;", events[id][1]);
	write_text(strf("%s/metadata", name), text->str);
	return (struct kernel_trace){ name, clock_offset, g_byte_array_new() };
}

static void add(const struct kernel_trace *trace, uint64_t us, int cpu, enum kernel_event id,
		uint32_t a, uint32_t b, uint32_t c)
{
	const uint32_t fields[] = { cpu, a, b, c };

	put(trace->events, id, 4, false);
	put(trace->events, trace->clock_offset + us * 1000, 8, false);
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		put(trace->events, fields[i], 4, false);
	test_write_file(strf("%s/stream", trace->name), trace->events->data, trace->events->len);
}

TEST(the_cpu_comes_from_the_event_where_the_packet_has_none)
{
	for (int in_context = 0; in_context <= 1; in_context++) {
		struct kernel_trace trace = kernel_trace_create(
			"trace", in_context ? "other" : "perf", in_context, 5000);
		json_t *threads;

		add(&trace, 0, 0, SWITCH, 0, 0, 100);
		add(&trace, 10, 1, SWITCH, 0, 0, 200);
		add(&trace, 30, 0, SWITCH, 100, 1, 0);
		add(&trace, 80, 1, SWITCH, 200, 1, 0);
		threads = WAKELINE_JSON("threads", "-i", "trace");
		EXPECT_EQ(30000, j_int(j_find_int(threads, "threads", "tid", 100), "running_ns"));
		EXPECT_EQ(70000, j_int(j_find_int(threads, "threads", "tid", 200), "running_ns"));
	}
}

static void write_run(const char *name)
{
	struct kernel_trace trace = kernel_trace_create(name, "lttng-modules", true, 0);

	add(&trace, 0, 0, SWITCH, 0, 0, 100);
	add(&trace, 30, 0, SWITCH, 100, 1, 0);
}

TEST(diff_tells_the_parts_of_one_recording_from_several_runs)
{
	json_t *diff;

	write_run("runs/first");
	write_run("runs/second");
	write_run("one/app-kernel");
	write_layout(0, false);
	RUN_OK("mv", "trace", "one/app-ust");
	diff = WAKELINE_JSON("diff", "one", "runs", "-t", "100");
	EXPECT_EQ(1, j_int(diff, "before.runs"));
	EXPECT_EQ(2, j_int(diff, "after.runs"));
	RUN_OK("mkdir", "-p", "mixed/ust");
	RUN_OK("cp", "-r", "one", "mixed");
	WAKELINE_OK("convert", "-i", "runs/first", "-o", "mixed/first.data");
	EXPECT_EQ(2, j_int(WAKELINE_JSON("diff", "one", "mixed", "-t", "100"), "after.runs"));
}

#define PUSH_AND_ACK 0x8018 /* behind the header's length */

/* It arrives at this time and wakes the thread, which gets its CPU 10 us later. */
static void receive(const struct kernel_trace *host, uint64_t us, uint32_t seq, uint32_t ack,
		    uint32_t tid)
{
	add(host, us, 0, SOFTIRQ_ENTRY, 3, 0, 0);
	add(host, us, 0, SOCKET_IN, seq, ack, PUSH_AND_ACK);
	add(host, us, 0, WAKING, tid, 0, 0);
	add(host, us, 0, SOFTIRQ_EXIT, 3, 0, 0);
	add(host, us + 10, 0, SWITCH, 0, 0, tid);
}

TEST(hosts_are_matched_by_the_numbers_of_inet_sock_local_events)
{
	struct kernel_trace client = kernel_trace_create("client", "addons", true, 1000000000);
	struct kernel_trace server = kernel_trace_create("server", "addons", true, 8000000000);
	json_t *path;

	/* Each exchange takes 1,000 us: 100 each way, and 700 in the server. */
	add(&client, 0, 0, SWITCH, 0, 0, 200);
	add(&server, 0, 0, SWITCH, 100, 1, 0);
	for (uint32_t i = 0; i < 20; i++) {
		uint32_t us = 50 + 1000 * i, request = 5000 + 64 * i, reply = 900000 + 300 * i;

		add(&client, us, 0, SOCKET_OUT, request, reply, PUSH_AND_ACK);
		add(&client, us + 5, 0, SWITCH, 200, 1, 0);
		receive(&server, us + 100, request, reply, 100);
		add(&server, us + 810, 0, SOCKET_OUT, reply, request + 64, PUSH_AND_ACK);
		add(&server, us + 815, 0, SWITCH, 100, 1, 0);
		receive(&client, us + 910, reply, request + 64, 200);
	}
	add(&client, 20000, 0, SWITCH, 200, 1, 0);
	EXPECT_WITHIN(7000000000,
		      -j_int(WAKELINE_JSON("info", "-i", "client", "-i", "server"),
			     "hosts.1.clock_offset_ns"),
		      0.001);
	path = WAKELINE_JSON("path", "-i", "client", "-i", "server", "-t", "200");
	/* The wait for a request to arrive counts to the server too. */
	EXPECT_WITHIN(20 * 810000, j_int(j_find_int(path, "by_thread", "tid", 100), "ns"), 1);
}

#define UNSIGNED(bits, more)                                                                                  \
	"{\"type\":\"fixed-length-unsigned-integer\",\"byte-order\":\"little-endian\",\"length\":" #bits more \
	"}"
#define MEMBER(name, bits, role) \
	"{\"name\":\"" name "\",\"field-class\":" UNSIGNED(bits, ",\"roles\":[\"" role "\"]") "}"
#define STRUCTURE(members) "{\"type\":\"structure\",\"member-classes\":[" members "]}"

static void write_ctf_2(void)
{
	/* clang-format off */
	write_text("trace/metadata",
		"\x1e{\"type\":\"preamble\",\"version\":2}\n"
		"\x1e{\"type\":\"trace-class\",\"environment\":{\"hostname\":\"second\"},"
		"\"packet-header-field-class\":" STRUCTURE(MEMBER("magic", 32, "packet-magic-number")) "}\n"
		"\x1e{\"type\":\"clock-class\",\"id\":\"steady\",\"frequency\":1000000000}\n"
		"\x1e{\"type\":\"data-stream-class\",\"default-clock-class-id\":\"steady\","
		"\"packet-context-field-class\":" STRUCTURE(MEMBER("packet_size", 64, "packet-total-length") ","
			MEMBER("content_size", 64, "packet-content-length") ","
			MEMBER("begin", 64, "default-clock-timestamp") ","
			MEMBER("end", 64, "packet-end-default-clock-timestamp")) ","
		"\"event-record-header-field-class\":" STRUCTURE(MEMBER("id", 32, "event-record-class-id") ","
			MEMBER("timestamp", 64, "default-clock-timestamp")) "}\n"
		"\x1e{\"type\":\"event-record-class\",\"name\":\"app:tick\",\"payload-field-class\":"
			STRUCTURE("{\"name\":\"n\",\"field-class\":" UNSIGNED(32, "") "}") "}\n");
	/* clang-format on */
	write_packets(
		"u32 magic; u64 packet_size; u64 content_size; t64 timestamp_begin; t64 timestamp_end;",
		false);
}

/* Debian 13's library needs that release's C library too, and so its loader. */
TEST(ctf_2_reads_with_libbabeltrace_2_1)
{
	char *libraries =
		g_strchomp(SHELL_OK("echo $(%s --cache-dir)/babeltrace-2.1/usr/lib/*-linux-gnu",
				    source_path("tools/setup"))
				   .out);
	char *run =
		strf("ASAN_OPTIONS=detect_leaks=0 BABELTRACE_PLUGIN_PATH=%s/babeltrace2/plugins "
		     "%s/ld-linux*.so.? --library-path %s \"$WAKELINE\"",
		     libraries, libraries, libraries);

	write_ctf_2();
	EXPECT_STREQ("30 0 whole", summary(j_parse(SHELL_OK("%s info -i trace --json", run).out)));
	EXPECT_CONTAINS(SHELL_OK("%s dump -i trace", run).out, "n=9");
	write_layout(0, false);
	EXPECT_STREQ("30 0 whole", summary(j_parse(SHELL_OK("%s info -i trace --json", run).out)));
}

TEST(an_older_library_names_ctf_2_and_the_way_out)
{
	write_ctf_2();
	if (!SHELL("pkg-config --atleast-version=2.1 babeltrace2").status)
		SKIP(return, "this machine's libbabeltrace2 reads CTF 2");
	EXPECT_FAILS(WAKELINE("info", "-i", "trace"), 1, "is in CTF 2");
	EXPECT_FAILS(WAKELINE("info", "-i", "trace"), 1, "--trace-format=ctf-1.8");
}

TEST_HARNESS_MAIN
