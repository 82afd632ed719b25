// SPDX-License-Identifier: GPL-2.0-only
/* The text that ftrace, trace-cmd report and perf script print, however it was saved. */
#include "import/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/units.h"
#include "import/line_reader.h"

#define MAX_LINES_LISTED 10
#define UTF8_BOM "\xef\xbb\xbf"

struct text_source {
	struct source source;
	struct line_reader *reader;
	char *name;
	enum text_dialect dialect;
	struct text_line line;
	u64 line_number;
	u64 nr_tracepoints;
	u64 nr_samples;
	u64 nr_unknown;
	GString *unknown_lines; /* the numbers of the first few */
	bool damaged; /* as opposed to merely having a title */
	GArray *losses; /* whose gap ends with the next tracepoint */
};

static char *skip_bom(char *text)
{
	return g_str_has_prefix(text, UTF8_BOM) ? text + strlen(UTF8_BOM) : text;
}

static void count_unknown(struct text_source *text)
{
	if (text->nr_unknown++ < MAX_LINES_LISTED)
		g_string_append_printf(text->unknown_lines, "%s%" PRIu64,
				       text->unknown_lines->len ? ", " : "", text->line_number);
	text->damaged |= text->nr_tracepoints > 0;
}

static void text_reject(struct source *source)
{
	count_unknown(container_of(source, struct text_source, source));
}

/* perf script --header and ftrace say a little about the recording. */
static void read_comment(struct text_source *text, char *comment)
{
	static const char *const properties[][2] = {
		{ "# hostname : ", "hostname" },
		{ "# os release : ", "kernel" },
		{ "# arch : ", "arch" },
		{ "# nrcpus online : ", "cpus" },
	};
	static GRegex *entries, *reference;
	struct importer *importer = text->source.importer;
	char *numbers[4];
	u64 values[4];

	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		if (g_str_has_prefix(comment, properties[i][0]))
			import_property(importer, properties[i][1],
					comment + strlen(properties[i][0]));
	if (text_match(text_pattern(&entries, "^# entries-in-buffer/\\S+ (\\d+)/(\\d+)"), comment,
		       numbers, 2)) {
		for (int i = 0; i < 2; i++)
			values[i] = strtoull(numbers[i], NULL, 10);
		if (values[1] > values[0])
			import_note(importer,
				    "%s earlier events were overwritten in ftrace's buffer",
				    COUNT(values[1] - values[0]));
	} else if (text_match(text_pattern(&reference, "^# reference time: .* = (\\d+)\\.(\\d{6}) "
						       "\\(TOD\\) = (\\d+)\\.(\\d{9})"),
			      comment, numbers, 4)) {
		for (int i = 0; i < 4; i++)
			values[i] = strtoull(numbers[i], NULL, 10);
		import_clock(importer, values[2] * NSEC_PER_SEC + values[3],
			     values[0] * NSEC_PER_SEC + values[1] * NSEC_PER_USEC);
	}
}

static void add_loss(struct text_source *text)
{
	struct import_loss loss = {
		.cpu = text->line.tp.cpu,
		.start = SINCE_LAST_EVENT,
		.count = field_or(&text->line.tp, "lost", 1),
		.cause = WL_LOSS_DISCARDED,
	};

	g_array_append_val(text->losses, loss);
}

static void report_losses(struct text_source *text, u64 end)
{
	for (guint i = 0; i < text->losses->len; i++) {
		struct import_loss *loss = &g_array_index(text->losses, struct import_loss, i);

		loss->end = end;
		import_lost(text->source.importer, loss);
	}
	g_array_set_size(text->losses, 0);
}

static int reach_end(struct text_source *text)
{
	__auto_type report = text->damaged ? import_damage : import_note;
	bool one = text->nr_unknown == 1;

	if (!text->nr_tracepoints && text->nr_samples)
		return fail(-ENODATA, "%s has samples but no tracepoints; record those, as in %s",
			    text->name,
			    text->dialect == DIALECT_PERF ? "'perf record -a -e \"sched:*\"'" :
							    "'trace-cmd record -e sched'");
	if (!text->nr_tracepoints && text->nr_unknown && text->dialect == DIALECT_PERF)
		return fail(-ENODATA, "%s: no line has the columns of 'perf script -F %s'",
			    text->name, "comm,pid,tid,cpu,time,event,trace");
	report_losses(text, 0);
	if (text->nr_unknown)
		report(text->source.importer, "%s: %s %s not understood: %s %s%s", text->name,
		       COUNT(text->nr_unknown), one ? "line was" : "lines were",
		       one ? "line" : "lines", text->unknown_lines->str,
		       text->nr_unknown > MAX_LINES_LISTED ? ", ..." : "");
	if (text->nr_samples)
		import_note(text->source.importer,
			    "%s samples that are not tracepoints were left out",
			    COUNT(text->nr_samples));
	return 0;
}

static bool take_line(struct text_source *text, char *start)
{
	switch (text_line_parse(&text->line, text->dialect, start)) {
	case LINE_TRACEPOINT:
		if (!text->nr_tracepoints++ && text->line.time_has_no_unit)
			import_note(text->source.importer, "%s; its ticks are shown as nanoseconds",
				    "the trace clock is a counter");
		report_losses(text, text->line.tp.time);
		return true;
	case LINE_SAMPLE:
		text->nr_samples++;
		break;
	case LINE_LOSS:
		add_loss(text);
		break;
	case LINE_EMPTY:
		read_comment(text, g_strchug(start));
		break;
	default:
		count_unknown(text);
	}
	return false;
}

static int text_next(struct source *source, const struct tracepoint **tp)
{
	struct text_source *text = container_of(source, struct text_source, source);
	enum line_status status;
	char *line;

	while ((status = line_reader_next(text->reader, &line)) <= LINE_TOO_LONG) {
		text->line_number++;
		source->progress = line_reader_position(text->reader);
		if (status == LINE_TOO_LONG) {
			count_unknown(text);
		} else if (take_line(text, skip_bom(line))) {
			*tp = &text->line.tp;
			return 1;
		}
	}
	if (status == LINES_FAILED)
		import_damage(source->importer, "%s: after line %" PRIu64 ": %s", text->name,
			      text->line_number, failure());
	return reach_end(text);
}

static void text_destroy(struct source *source)
{
	struct text_source *text = container_of(source, struct text_source, source);

	line_reader_destroy(text->reader);
	g_string_free(text->unknown_lines, TRUE);
	g_array_unref(text->losses);
	g_free(text->name);
	g_free(text);
}

struct source *text_source_create(int fd, const char *name, enum text_dialect dialect,
				  struct importer *importer)
{
	struct text_source *text = g_new0(struct text_source, 1);
	struct stat status;

	text->source = (struct source){ text_next, text_reject, text_destroy, importer };
	if (!fstat(fd, &status) && S_ISREG(status.st_mode))
		text->source.progress_total = status.st_size;
	text->reader = line_reader_create(fd);
	text->name = g_strdup(name);
	text->dialect = dialect;
	text->unknown_lines = g_string_new(NULL);
	text->losses = g_array_new(FALSE, FALSE, sizeof(struct import_loss));
	return &text->source;
}

static bool detect_dialect(const u8 *head, size_t size, enum text_dialect wanted)
{
	const char *encoding = utf16_encoding(head, size);
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;
	size_t votes[NR_DIALECTS] = {};
	struct text_line line;

	/* Given bytes_read, a character that is cut in two is no error. */
	text = encoding ? g_convert((const char *)head, (gssize)size, "UTF-8", encoding,
				    &(gsize){ 0 }, NULL, NULL) :
			  g_strndup((const char *)head, size);
	if (!text)
		return false;
	lines = g_strsplit_set(skip_bom(text), "\r\n", -1);
	for (char **next = lines; *next; next++) {
		for (int dialect = 0; dialect < NR_DIALECTS; dialect++) {
			g_autofree char *copy = g_strdup(*next);
			enum line_kind kind = text_line_parse(&line, dialect, copy);

			/* A time shows that the columns are right, whatever follows them. */
			votes[dialect] += kind == LINE_TRACEPOINT ? 2 : !!line.tp.time;
		}
		votes[DIALECT_FTRACE] += g_str_has_prefix(*next, "# tracer: ");
		votes[DIALECT_PERF] += g_str_has_prefix(*next, "# perf version : ");
	}
	/* perf's line for a task that has exited, ":-1 -1 [002]", also reads as ftrace's. */
	if (wanted == DIALECT_PERF)
		return votes[DIALECT_PERF] && votes[DIALECT_PERF] >= votes[DIALECT_FTRACE];
	return votes[DIALECT_FTRACE] > votes[DIALECT_PERF];
}

static int open_text(const char *path, enum text_dialect dialect, struct importer *importer,
		     struct source **source)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno("%s", path);
	*source = text_source_create(fd, path, dialect, importer);
	return 0;
}

static bool detect_ftrace(const char *path, const u8 *head, size_t size)
{
	return size && detect_dialect(head, size, DIALECT_FTRACE);
}

static int open_ftrace_source(const struct import_input *input, struct importer *importer,
			      struct source **source)
{
	return open_text(input->path, DIALECT_FTRACE, importer, source);
}

static int open_ftrace(const char *path, struct stream **stream)
{
	return import_stream_open(&(struct import_input){ path, "ftrace", open_ftrace_source },
				  stream);
}

static const struct input_format ftrace_text = { "ftrace text", detect_ftrace, open_ftrace };
REGISTER_INPUT_FORMAT(ftrace_text);

static bool detect_perf(const char *path, const u8 *head, size_t size)
{
	return size && detect_dialect(head, size, DIALECT_PERF);
}

static int open_perf_source(const struct import_input *input, struct importer *importer,
			    struct source **source)
{
	return open_text(input->path, DIALECT_PERF, importer, source);
}

static int open_perf(const char *path, struct stream **stream)
{
	return import_stream_open(&(struct import_input){ path, "perf", open_perf_source }, stream);
}

static const struct input_format perf_text = { "perf script text", detect_perf, open_perf };
REGISTER_INPUT_FORMAT(perf_text);
