// SPDX-License-Identifier: GPL-2.0-only
/* What goes into a trace file comes out again, or its absence is reported. */
#include <fcntl.h>

#include "test.h"
#include "trace/file/format.h"
#include "trace/schema.h"
#include "trace/stream.h"
#include "written/events.h"

static u64 random_value(GRand *random)
{
	u64 value = (u64)g_rand_int(random) << 32 | g_rand_int(random);

	return g_rand_boolean(random) ? value % 3 : value >> g_rand_int_range(random, 0, 64);
}

/* Any type with any values; the same seed gives the same events. */
static void random_event(GRand *random, struct event *ev)
{
	static u8 noise[4096];
	u64 time = ev->time + (g_rand_int(random) >> g_rand_int_range(random, 8, 32));

	for (size_t i = 0; !noise[1] && i < sizeof(noise); i++)
		noise[sizeof(noise) - 1 - i] = 1 + i * i % 251;
	*ev = (struct event){
		.time = time,
		.tid = random_value(random),
		.cpu = g_rand_int_range(random, 0, 9) ? random_value(random) % 2000 : CPU_UNKNOWN,
		.flags = g_rand_int_range(random, 0, 20) ? 0 : EVENT_CONTEXT,
		.host = random_value(random) % 256,
	};
	while (!event_schemas[ev->type].name || ev->type == WL_EV_LOST)
		ev->type = g_rand_int_range(random, 1, WL_MAX_TYPES);
	for (int i = 0; i < event_schemas[ev->type].nr_fields; i++)
		ev->field[i] = random_value(random);
	if (event_schemas[ev->type].data != DATA_NONE) {
		ev->data = noise + random_value(random) % 2048;
		ev->size = random_value(random) % 40;
	}
}

static bool same_event(const struct event *a, const struct event *b)
{
	return a->time == b->time && a->tid == b->tid && a->cpu == b->cpu && a->type == b->type &&
	       a->flags == b->flags && a->host == b->host && a->size == b->size &&
	       !memcmp(a->field, b->field, event_schemas[a->type].nr_fields * sizeof(u64)) &&
	       (!a->size || !memcmp(a->data, b->data, a->size));
}

static void write_random(const char *path, u32 count, u32 per_chunk)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct trace_file file = trace_file_create(path);
	struct event ev = { .time = NSEC_PER_SEC };

	for (u32 i = 1; i <= count; i++) {
		random_event(random, &ev);
		trace_file_add(file, &ev);
		if (i % per_chunk == 0)
			writer_flush(file.writer);
	}
	trace_file_finish(file);
}

struct comparison {
	int error;
	bool incomplete;
	u32 found;
	u32 counted_missing;
	u32 reported_missing;
};

/* Fails the case if the file gives an event that write_random() did not put there. */
static struct comparison compare_random(const char *path, u32 count,
					const struct event_types *wanted)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct event written = { .time = NSEC_PER_SEC }, ev;
	struct stream *stream;
	struct comparison result = { .error = stream_open(path, &stream) };

	if (result.error)
		return result;
	if (wanted)
		stream->ops->select(stream, wanted);
	while ((result.error = stream->ops->next(stream, &ev)) > 0) {
		if (ev.type == WL_EV_LOST) {
			result.reported_missing += ev.lost.count;
			continue;
		}
		for (;; result.counted_missing += event_counts(&written)) {
			if (!count--)
				test_fail("event %u was never written", result.found);
			random_event(random, &written);
			if (same_event(&written, &ev))
				break;
		}
		result.found++;
	}
	for (; count--; result.counted_missing += event_counts(&written))
		random_event(random, &written);
	result.incomplete = stream->incomplete;
	stream_destroy(stream);
	return result;
}

TEST(every_event_comes_back_as_it_was_written)
{
	struct comparison result;

	/* Enough for a checkpoint, which reading from the start must not show. */
	write_random("trace", 600000, UINT32_MAX);
	result = compare_random("trace", 600000, NULL);
	EXPECT_EQ(0, result.error);
	EXPECT_EQ(600000, result.found);
	EXPECT_FALSE(result.incomplete);
}

TEST(a_selection_gives_all_of_its_types_and_no_others)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct event_types wanted = {};
	struct event ev = {};
	u32 expected = 0;

	event_types_add_groups(&wanted, WL_GROUP_BIT(NET) | WL_GROUP_BIT(SYSCALL));
	for (int i = 0; i < 50000; i++) {
		random_event(random, &ev);
		expected += event_types_has(&wanted, ev.type);
	}
	write_random("trace", 50000, UINT32_MAX);
	EXPECT_EQ(expected, compare_random("trace", 50000, &wanted).found);
}

/* Few distinct values, so that the events refer to each other, in ways that no kernel would. */
static void write_nonsense(const char *path, u32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct trace_file file = trace_file_create(path);
	struct event ev = { .time = NSEC_PER_SEC };

	for (u32 i = 0; i < 20000; i++) {
		random_event(random, &ev);
		ev.host = 0;
		ev.cpu %= 3;
		ev.tid %= 5;
		for (int field = 0; field < WL_MAX_FIELDS; field++)
			if (g_rand_int_range(random, 0, 16))
				ev.field[field] = g_rand_int_range(random, 0, 7)
						  << (field == 2 ? 9 : 0);
		if (ev.type == WL_EV_SYSCALL_NAME) {
			ev.data = ev.tid % 2 ? "read" : "send";
			ev.size = 4;
		}
		trace_file_add(file,
			       i % 997 ? &ev : EV(LOST, ev.time, ev.cpu, 0, .field = { 1, 0, i }));
	}
	trace_file_finish(file);
}

TEST(events_that_make_no_sense_crash_no_view)
{
	u32 seed = strtoul(getenv("WAKELINE_TEST_SEED") ?: "1", NULL, 10);

	write_nonsense("a", seed);
	write_nonsense("b", ~seed);
	for (const char *const *verb = ARGV("info", "syscalls", "io", "cpus"); *verb; verb++) {
		EXPECT_TRUE(g_str_has_suffix(WAKELINE_OK(*verb, "-i", "a", "--json").out, "}\n"));
		EXPECT_TRUE(g_utf8_validate(
			WAKELINE_OK(*verb, "-i", "a", "-i", "b", "--time=1,").out, -1, NULL));
	}
	WAKELINE_OK("convert", "-i", "a", "-i", "b", "-o", "both");
	EXPECT_EQ(j_int(WAKELINE_JSON("info", "-i", "a", "-i", "b"), "events"),
		  j_len(WAKELINE_LINES("dump", "-i", "both"), ""));
}

#define SMALL_EVENTS 24
#define SMALL_CHUNK 8

TEST(a_file_cut_at_any_byte_gives_its_whole_chunks)
{
	u32 before = SMALL_EVENTS;
	size_t size;

	write_random("trace", SMALL_EVENTS, SMALL_CHUNK);
	test_read_file("trace", &size);
	while (size--) {
		struct comparison result;

		ASSERT_EQ(0, truncate("trace", size));
		result = compare_random("trace", SMALL_EVENTS, NULL);
		if (size < sizeof(struct file_header)) {
			ASSERT_EQ(size ? -ENODATA : -EMEDIUMTYPE, error_code(result.error));
			continue;
		}
		ASSERT_EQ(0, result.error);
		ASSERT_TRUE(result.incomplete);
		ASSERT_TRUE(result.found == before || result.found == before - SMALL_CHUNK);
		before = result.found;
	}
	EXPECT_EQ(0, before);
}

TEST(a_file_cut_before_its_first_event_is_not_blamed_on_the_options)
{
	write_random("trace", SMALL_EVENTS, SMALL_CHUNK);
	ASSERT_EQ(0, truncate("trace", sizeof(struct file_header) + 1));
	EXPECT_FAILS(WAKELINE("threads", "-i", "trace"), 1, "cut off");
}

TEST(a_changed_byte_costs_one_chunk_at_most_and_is_reported)
{
	size_t size;
	char *bytes;
	int fd;

	write_random("trace", SMALL_EVENTS, SMALL_CHUNK);
	bytes = test_read_file("trace", &size);
	fd = open("trace", O_WRONLY);
	for (size_t at = 0; at < size; at++) {
		char changed = (char)(bytes[at] ^ 1 << at % 8);
		struct comparison result;

		ASSERT_EQ(1, pwrite(fd, &changed, 1, at));
		result = compare_random("trace", SMALL_EVENTS, NULL);
		ASSERT_EQ(1, pwrite(fd, bytes + at, 1, at));
		if (at < sizeof(struct file_header)) {
			ASSERT_LT(result.error, 0);
			continue;
		}
		ASSERT_EQ(0, result.error);
		ASSERT_TRUE(result.incomplete);
		ASSERT_GE(result.found, SMALL_EVENTS - SMALL_CHUNK);
		ASSERT_EQ(result.counted_missing, result.reported_missing);
	}
}

TEST(a_newer_file_says_to_upgrade)
{
	struct file_header header = file_header_make(FILE_VERSION + 1);
	struct stream *stream;

	test_write_file("trace", &header, sizeof(header));
	EXPECT_ERROR(stream_open("trace", &stream), -EPROTONOSUPPORT, "upgrade");
}

TEST(a_full_disk_is_a_clear_error)
{
	struct writer_config config = { .fd = open("/dev/full", O_WRONLY) };
	struct writer *writer;

	EXPECT_ERROR(writer_create(&config, &writer), -ENOSPC, "the disk is full");

	/* Now one that fills up while the second thread writes. */
	config.fd = test_create_file("trace");
	ASSERT_EQ(0, writer_create(&config, &writer));
	dup2(open("/dev/full", O_WRONLY), config.fd);
	EXPECT_EQ(0, writer_add(writer, EV(SYS_ENTER, 1, 0, 1)));
	EXPECT_ERROR(writer_finish(writer), -ENOSPC, "the disk is full");
	writer_destroy(writer);
}

/* Else merges and checkpoints would take it for a plain number. */
TEST(a_field_that_is_named_for_an_id_has_that_kind)
{
	for (int type = 0; type < WL_MAX_TYPES; type++) {
		for (int i = 0; i < event_schemas[type].nr_fields; i++) {
			const struct field_schema *field = &event_schemas[type].fields[i];

			if (g_strv_contains(ARGV("stack", "binary", "object"), field->name))
				EXPECT_NE(FIELD_UINT, field->format);
		}
	}
}

TEST_HARNESS_MAIN
