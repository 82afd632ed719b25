// SPDX-License-Identifier: GPL-2.0-only
/* The text that ftrace, trace-cmd report and perf script print, however it was saved. */
#include "import/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/units.h"
#include "base/line_reader.h"
#include "import/perf_samples.h"
#include "import/systrace.h"
#include "trace/input.h"

#define MAX_LINES_LISTED 10
#define DETECTED_BYTES (2UL * MAX_LINE)

struct text_source {
	struct source source;
	struct line_reader *reader;
	char *name;
	enum text_dialect dialect;
	enum page_place place;
	struct text_line line;
	struct perf_samples *samples;
	char *held; /* the line that showed the last sample to be whole; not yet taken */
	bool has_ended;
	u64 line_number;
	u64 nr_tracepoints;
	u64 nr_left_out;
	u64 nr_unknown;
	GString *unknown_lines; /* the numbers of the first few */
	bool damaged; /* as opposed to merely having a title */
	GArray *losses; /* whose gap ends with the next tracepoint */
};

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

	if (!text->nr_tracepoints && text->nr_left_out)
		return fail(-ENODATA,
			    "%s has no tracepoints, and no samples of time; record as in %s",
			    text->name,
			    text->dialect == DIALECT_PERF ?
				    "'perf record -a -g -e \"cpu-clock,sched:*\"'" :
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
	if (text->nr_left_out)
		import_note(text->source.importer, "%s samples of other counters were left out",
			    COUNT(text->nr_left_out));
	if (perf_samples_are_estimated(text->samples))
		import_note(text->source.importer,
			    "%s; 'perf record -e cpu-clock' gives it exactly",
			    "each sample's time is estimated from how often they came");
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
		if (perf_samples_begin(text->samples, &text->line))
			text->nr_tracepoints++;
		else
			text->nr_left_out++;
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

/* The next line of the trace itself; NULL at the end. */
static char *next_line(struct text_source *text)
{
	struct importer *importer = text->source.importer;
	char *line;
	int status;

	if (text->held || text->has_ended)
		return g_steal_pointer(&text->held);
	while ((status = line_reader_next(text->reader, &line)) > 0) {
		text->line_number++;
		text->source.progress = line_reader_position(text->reader);
		if (status == LINE_TOO_LONG) {
			if (!systrace_skips_long_line(&text->place))
				count_unknown(text);
		} else if ((line = systrace_filter(&text->place, line))) {
			return line;
		}
	}
	text->has_ended = true;
	if (status < 0)
		import_damage(importer, "%s: after line %" PRIu64 ": %s", text->name,
			      text->line_number, failure(status));
	if (systrace_is_in_data(text->place))
		import_damage(importer, "%s is cut short", text->name);
	return NULL;
}

static int text_next(struct source *source, const struct tracepoint **tp)
{
	struct text_source *text = container_of(source, struct text_source, source);

	for (;;) {
		char *line = next_line(text);

		if (line && !line[strspn(line, " \t")])
			continue;
		if (line && perf_samples_are_open(text->samples) && text_line_is_frame(line) &&
		    perf_samples_add_frame(text->samples, line))
			continue;
		*tp = perf_samples_take(text->samples);
		if (*tp) {
			text->held = line;
			report_losses(text, (*tp)->time);
			return 1;
		}
		if (!line)
			return reach_end(text);
		*tp = &text->line.tp;
		if (take_line(text, line))
			return 1;
	}
}

static void text_destroy(struct source *source)
{
	struct text_source *text = container_of(source, struct text_source, source);

	line_reader_destroy(text->reader);
	g_string_free(text->unknown_lines, TRUE);
	g_array_unref(text->losses);
	perf_samples_destroy(text->samples);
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
	text->samples = perf_samples_create();
	text->unknown_lines = g_string_new(NULL);
	text->losses = g_array_new(FALSE, FALSE, sizeof(struct import_loss));
	return &text->source;
}

static void vote(const char *text, size_t votes[NR_DIALECTS])
{
	struct text_line line;

	for (int dialect = 0; dialect < NR_DIALECTS; dialect++) {
		g_autofree char *copy = g_strdup(text);
		enum line_kind kind = text_line_parse(&line, dialect, copy);

		/* A time shows that the columns are right, whatever follows them. */
		votes[dialect] += kind == LINE_TRACEPOINT ? 2 : !!line.tp.time;
	}
	votes[DIALECT_FTRACE] += g_str_has_prefix(text, "# tracer: ");
	votes[DIALECT_PERF] += g_str_has_prefix(text, "# perf version : ");
}

static bool detect_dialect(const char *path, enum text_dialect wanted)
{
	int fd = open(input_file(path), O_RDONLY | O_CLOEXEC | O_NONBLOCK), status;
	size_t votes[NR_DIALECTS] = {}, left = DETECTED_BYTES;
	enum page_place place = PAGE_UNDECIDED;
	struct line_reader *reader;
	char *line;

	if (fd < 0)
		return false;
	reader = line_reader_create(fd);
	/* A page's viewer does not count, however long it is. */
	while (left && (status = line_reader_next(reader, &line)) > 0) {
		if (status == LINE_TOO_LONG)
			systrace_skips_long_line(&place);
		line = status == LINE_READ ? systrace_filter(&place, line) : NULL;
		if (line)
			vote(line, votes);
		if (place != PAGE_VIEWER)
			left -= MIN(left, line ? strlen(line) + 1 : 1);
		/* Nor does a file go on for ever that has no line ends. */
		if (place <= PAGE_IS_NONE && line_reader_position(reader) > 2 * DETECTED_BYTES)
			break;
	}
	line_reader_destroy(reader);
	/* perf's line for a task that has exited, ":-1 -1 [002]", also reads as ftrace's. */
	if (wanted == DIALECT_PERF)
		return votes[DIALECT_PERF] && votes[DIALECT_PERF] >= votes[DIALECT_FTRACE];
	return votes[DIALECT_FTRACE] > votes[DIALECT_PERF];
}

static int open_text(const char *path, enum text_dialect dialect, struct importer *importer,
		     struct source **source)
{
	int fd = open(input_file(path), O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno("%s", path);
	*source = text_source_create(fd, path, dialect, importer);
	return 0;
}

static bool detect_ftrace(const char *path, const u8 *head, size_t size)
{
	return size && detect_dialect(path, DIALECT_FTRACE);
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

static const struct input_format ftrace_text = { "ftrace text", detect_ftrace, open_ftrace,
						 DETECT_BY_GUESS };
REGISTER_INPUT_FORMAT(ftrace_text);

static bool detect_perf(const char *path, const u8 *head, size_t size)
{
	return size && detect_dialect(path, DIALECT_PERF);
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

static const struct input_format perf_text = { "perf script text", detect_perf, open_perf,
					       DETECT_BY_GUESS };
REGISTER_INPUT_FORMAT(perf_text);
