// SPDX-License-Identifier: GPL-2.0-only
#include "trace/foreign.h"

#define OPEN_WITH(tool) "open it with " tool
#define PROTOBUF_VARINT 0
#define PROTOBUF_BYTES 2
#define LAST_PPROF_FIELD 15

/* The first whose pattern matches the file's head. */
static const struct {
	const char *pattern;
	struct foreign_format format;
} by_pattern[] = {
	/* clang-format off */
	{ "^Ftrace!\\x00", { "uftrace's data", OPEN_WITH("'uftrace report'") } },
	{ "^FLR\\x00", { "a Java Flight Recorder file", OPEN_WITH("'jfr print'") } },
	{ "^Nettrace", { "a .NET trace", OPEN_WITH("'dotnet-trace report'") } },
	{ "^go 1\\.\\d+ trace\\x00", { "a Go execution trace", OPEN_WITH("'go tool trace'") } },
	{ "^gmon", { "a gprof profile", OPEN_WITH("gprof") } },
	{ "^SIMPLEPERF", { "a simpleperf report", OPEN_WITH("simpleperf") } },
	{ "^\\x10\\x00\\x04FxT\\x16", { "a Fuchsia trace", OPEN_WITH("Perfetto") } },
	{ "^(tlZ\\x04|tZst|tr\\xfdP)", { "a Tracy capture", OPEN_WITH("Tracy") } },
	{ "^(\\xd4\\xc3\\xb2\\xa1|\\xa1\\xb2\\xc3\\xd4|M<\\xb2\\xa1|\\xa1\\xb2<M|\\n\\r\\r\\n)",
	  { "a packet capture", OPEN_WITH("Wireshark") } },
	{ "^SQLite format 3\\x00", { "an SQLite database", OPEN_WITH("sqlite3") } },
	{ "^\\x7fELF", { "an ELF file", "a binary goes after --symbols" } },
	{ "^(\\xc1\\x1f\\xfc\\xc1|\\xc1\\xfc\\x1f\\xc1)",
	  { "one stream of a CTF trace", "name its folder" } },
	{ "^.{0,100}TRACE:\\r?\\nx[\\x01\\x9c\\xda]",
	  { "atrace's compressed output", "record it without -z" } },
	{ "^\\W*[{].*\"(traceEvents|systemTraceEvents)\"|^\\W*[{].*\"ph\"\\s*:",
	  { "a Chrome JSON trace", OPEN_WITH("Perfetto") } },
	{ "^\\W*[{].*speedscope", { "a speedscope profile", OPEN_WITH("speedscope") } },
	{ "^\\W*[{].*\"callFrame\"", { "a V8 CPU profile", OPEN_WITH("Chrome's developer tools") } },
	{ "^\\W*[{].*\"(resourceSpans|traceID|traceId)\"",
	  { "a distributed trace in JSON", OPEN_WITH("Jaeger") } },
	{ "^\\W*[{]\\s*\"meta\".*\"interval\"", { "a Firefox profile", OPEN_WITH("the Firefox Profiler") } },
	{ "^(# callgrind format|version: 1\\ncreator: callgrind)",
	  { "a Callgrind profile", OPEN_WITH("KCachegrind") } },
	{ "^\\[[\\d:.]+\\] \\(\\+[\\d?.]+\\) ",
	  { "babeltrace's text", "name the trace's folder instead" } },
	{ "^(\\[pid +\\d+\\] |\\d+ +)?([\\d:.]+ )?\\w+\\([^\\n]*\\) += [-\\d?]",
	  { "strace's output", "run the command under 'wakeline record' instead" } },
	{ "^[^\\n;\\x00]+;[^\\n\\x00]+ \\d+\\r?\\n", { "a list of folded stacks", OPEN_WITH("flamegraph.pl") } },
	/* clang-format on */
};

static const struct foreign_format perfetto = {
	"a Perfetto trace",
	"'traceconv systrace' turns its kernel events into text that can be read"
};
static const struct foreign_format pprof = { "a pprof profile", OPEN_WITH("'go tool pprof'") };

static bool take_varint(const u8 *head, size_t size, size_t *at, u64 *value)
{
	*value = 0;
	for (int shift = 0; *at < size && shift < 64; shift += 7) {
		*value |= (u64)(head[*at] & 0x7f) << shift;
		if (!(head[(*at)++] & 0x80))
			return true;
	}
	return false;
}

/* Both are bare protocol buffers. A trace only repeats its first field; a profile has others. */
static const struct foreign_format *protobuf_format(const u8 *head, size_t size)
{
	u64 tag, value, fields = 0;

	/* Text may parse as one by chance. */
	if (g_utf8_validate_len((const char *)head, size, NULL) && !memchr(head, '\b', size))
		return NULL;
	for (size_t at = 0;
	     take_varint(head, size, &at, &tag) && take_varint(head, size, &at, &value);) {
		if (!(tag >> 3) || tag >> 3 > LAST_PPROF_FIELD ||
		    (tag % 8 != PROTOBUF_VARINT && tag % 8 != PROTOBUF_BYTES))
			return NULL;
		fields |= 1U << (tag >> 3);
		at += tag % 8 == PROTOBUF_BYTES ? MIN(value, size) : 0;
	}
	if (fields == 1U << 1)
		return head[0] % 8 == PROTOBUF_BYTES ? &perfetto : NULL;
	return __builtin_popcountll(fields) > 1 && fields & 1U << 1 ? &pprof : NULL;
}

static const struct foreign_format *format_by_pattern(const u8 *head, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(by_pattern); i++) {
		g_autoptr(GRegex) regex =
			g_regex_new(by_pattern[i].pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);

		if (g_regex_match_full(regex, (const char *)head, (gssize)size, 0, 0, NULL, NULL))
			return &by_pattern[i].format;
	}
	return NULL;
}

const struct foreign_format *foreign_format_of(const char *path, const u8 *head, size_t size)
{
	g_autofree char *tasks = g_build_filename(path, "task.txt", NULL);
	g_autofree char *info = g_build_filename(path, "info", NULL);
	static const u8 uftrace_magic[] = "Ftrace!";

	if (size)
		return format_by_pattern(head, size) ?: protobuf_format(head, size);
	if (g_file_test(tasks, G_FILE_TEST_EXISTS) && g_file_test(info, G_FILE_TEST_EXISTS))
		return format_by_pattern(uftrace_magic, sizeof(uftrace_magic));
	return NULL;
}
