// SPDX-License-Identifier: GPL-2.0-only
/* The columns that precede an event's own fields. A task's name may hold anything. */
#include "import/text_line.h"

#include <stdlib.h>

enum column {
	COMM,
	FIRST_ID,
	SECOND_ID,
	CPU,
	FLAGS,
	TIME,
	PERIOD,
	REST,
	NR_COLUMNS
};

/*
 *	   bash-1234    (   1234) [002] d..3.  652.762608: sched_switch: ...
 *	   bash-1234      2d..3.   52us+: sched_switch: ...	(latency-format)
 *	   bash  1234/1234 [002]  652.762608123: sched:sched_switch: ...
 *
 * Groups go by their number, so ftrace's pattern has a period too, which never matches.
 */
static const char *const line_patterns[NR_DIALECTS] = {
	[DIALECT_FTRACE] =
		"^\\s*+(?<comm>.{0,80}?)-(?<tid>\\d++)\\s++"
		"(?:\\(\\s*+(?<pid>[\\d-]++)\\)\\s++)?"
		"(?|\\[(?<cpu>\\d++)\\](?:\\s*+(?<flags>[A-Za-z.][\\w.]{3,7}))?"
		"|(?<cpu>\\d++[A-Za-z.][\\w.]{3,7}))"
		"\\s++(?<time>\\d++(?:[.,]\\d++|us[ +!#*@$]?)?):\\s++(?<period>(*FAIL))?(?<rest>.*)",
	[DIALECT_PERF] = "^\\s*+(?<comm>.{0,80}?)\\s++(?:(?<pid>-?\\d++)/)?(?<tid>-?\\d++)\\s++"
			 "(?:\\[(?<cpu>-?\\d++)\\]\\s++)?(?:(?<flags>[KUHGgMES]++)\\s++)?"
			 "(?<time>\\d++[.,]\\d++):\\s++(?:(?<period>\\d++)\\s++)?"
			 "(?<rest>(?:PERF_RECORD_|[^\\s:]++:).*)",
};

GRegex *text_pattern(GRegex **cached, const char *pattern)
{
	if (g_once_init_enter(cached))
		g_once_init_leave(cached,
				  g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL));
	return *cached;
}

bool text_match(const GRegex *regex, char *text, char **groups, size_t count)
{
	g_autoptr(GMatchInfo) match = NULL;
	int start, end;

	if (!g_regex_match(regex, text, 0, &match))
		return false;
	for (size_t i = 0; i < count; i++) {
		groups[i] = NULL;
		if (g_match_info_fetch_pos(match, (int)i + 1, &start, &end) && start >= 0) {
			groups[i] = text + start;
			text[end] = '\0';
		}
	}
	return true;
}

static bool parse_time(struct text_line *line, const char *text)
{
	char *end;
	u64 whole = strtoull(text, &end, 10), fraction = 0, unit = NSEC_PER_SEC;

	line->time_has_no_unit = !*end;
	if (*end != '.' && *end != ',')
		return !__builtin_mul_overflow(whole, *end ? NSEC_PER_USEC : 1, &line->tp.time) &&
		       line->tp.time <= INT64_MAX;
	for (end++; *end && unit > 1; end++) {
		unit /= 10;
		fraction += (*end - '0') * unit;
	}
	line->tp.time = whole * NSEC_PER_SEC + fraction;
	return whole < INT64_MAX / NSEC_PER_SEC;
}

/* Dashes and -1 stand for an id that the tracer did not have. */
static u32 parse_id(const char *text)
{
	u64 id = text && g_ascii_isdigit(*text) ? strtoull(text, NULL, 10) : ID_UNKNOWN;

	return id < WL_PID_LIMIT ? id : ID_UNKNOWN;
}

/* No other column of the flags uses these letters. */
static enum context parse_flags(const char *flags)
{
	if (!*flags)
		return CONTEXT_UNKNOWN;
	if (strpbrk(flags, "hHzZ"))
		return CONTEXT_HARDIRQ;
	return strchr(flags, 's') ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (g_ascii_isalnum(text[length]) || text[length] == '_')
		length++;
	return length;
}

static enum line_kind take_fields(struct text_line *line, const char *name, char *payload)
{
	line->tp.name = name;
	text_fields_parse(line, g_strchug(payload));
	return LINE_TRACEPOINT;
}

/* ftrace prints the syscalls group as "sys_read(fd: 3, ...)" and "sys_read -> 0x1". */
static enum line_kind parse_ftrace_event(struct text_line *line, char *rest)
{
	size_t length = name_length(rest);
	char *after = rest + length;
	bool returns = g_str_has_prefix(after, " -> ");

	if (g_str_has_prefix(rest, "sys_") && (returns || *after == '(')) {
		if (!returns && !g_str_has_suffix(after, ")"))
			return LINE_UNKNOWN;
		g_snprintf(line->name, sizeof(line->name), "sys_%s_%.*s",
			   returns ? "exit" : "enter", (int)length - 4, rest + 4);
		return take_fields(line, line->name, after + (returns ? 4 : 1));
	}
	if (length && *after == ':') {
		*after = '\0';
		return take_fields(line, rest, after + 1);
	}
	return strstr(rest, " <-") || strstr(rest, "stack trace>") ? LINE_SAMPLE : LINE_UNKNOWN;
}

static enum line_kind take_counter(struct text_line *line, char *rest)
{
	char *end = rest + strcspn(rest, " ");

	line->counter = rest;
	line->place = *end ? end + 1 : end;
	*end = '\0';
	return LINE_SAMPLE;
}

static enum line_kind parse_perf_event(struct text_line *line, char *rest)
{
	char *name = rest + name_length(rest) + 1, *after;

	if (g_str_has_prefix(rest, "PERF_RECORD_LOST lost ")) {
		text_fields_add(line, "lost", rest + strlen("PERF_RECORD_LOST lost "));
		return LINE_LOSS;
	}
	if (g_str_has_prefix(rest, "PERF_RECORD_"))
		return LINE_EMPTY;
	if (name[-1] != ':')
		return take_counter(line, rest);
	after = name + name_length(name);
	/* A counter may have modifiers, as in "cycles:ppp:". */
	if (after == name || *after != ':' || name + strspn(name, "ukhpPGHSDIWe") == after)
		return take_counter(line, rest);
	*after = '\0';
	return line->tp.cpu == CPU_UNKNOWN ? LINE_UNKNOWN : take_fields(line, name, after + 1);
}

static enum line_kind parse_other(struct text_line *line, char *text)
{
	static GRegex *loss, *filler;
	char *groups[2];

	if (text_match(text_pattern(&loss, "^\\s*CPU:\\s*(?<cpu>\\d{1,4}) \\[(?:LOST )?"
					   "(?:(?<lost>\\d+) )?EVENTS(?: DROPPED)?\\]"),
		       text, groups, ARRAY_SIZE(groups))) {
		line->tp.cpu = MIN(parse_id(groups[0]), MAX_CPUS - 1);
		text_fields_add(line, "lost", groups[1] ?: "1");
		return LINE_LOSS;
	}
	/* Comments, call chains, and what trace-cmd and atrace print first. */
	return text_match(text_pattern(&filler,
				       "^\\s*+(?:$|#|=> |[0-9a-f]++ .*\\)$|cpus=\\d+$|version = |"
				       "CPU \\d+ is empty|TRACE:$|capturing trace)"),
			  text, NULL, 0) ?
		       LINE_EMPTY :
		       LINE_UNKNOWN;
}

bool text_line_is_frame(const char *text)
{
	static GRegex *frame;

	/* A thread may be called "cc" or "bad". */
	return g_regex_match(text_pattern(&frame, "^\\s++[0-9a-f]++ (?!.*\\d[.,]\\d{6,9}:\\s)"),
			     text, 0, NULL);
}

enum line_kind text_line_parse(struct text_line *line, enum text_dialect dialect, char *text)
{
	static GRegex *regexes[NR_DIALECTS];
	struct tracepoint *tp = &line->tp;
	bool perf = dialect == DIALECT_PERF;
	char *columns[NR_COLUMNS];
	u32 cpu;

	*tp = (struct tracepoint){ .ops = &text_field_ops };
	line->nr_fields = 0;
	line->counter = NULL;
	line->hexadecimal = false;
	if (!text_match(text_pattern(&regexes[dialect], line_patterns[dialect]), g_strchomp(text),
			columns, NR_COLUMNS))
		return parse_other(line, text);
	cpu = parse_id(columns[CPU]);
	if (!parse_time(line, columns[TIME]) || (cpu >= MAX_CPUS && !perf))
		return LINE_UNKNOWN;
	tp->cpu = cpu < MAX_CPUS ? cpu : CPU_UNKNOWN;
	tp->tid = parse_id(columns[perf ? SECOND_ID : FIRST_ID]);
	tp->pid = parse_id(columns[perf ? FIRST_ID : SECOND_ID]);
	/* In latency-format the flags follow the CPU's number with no space. */
	tp->context = perf ? CONTEXT_UNKNOWN :
			     parse_flags(columns[FLAGS] ?:
						 columns[CPU] + strspn(columns[CPU], "0123456789"));
	line->period = strtoull(columns[PERIOD] ?: "0", NULL, 10);
	tp->comm = columns[COMM];
	/* These stand for a name that the tracer did not have. */
	if (!strcmp(tp->comm, "<...>") || (perf && tp->comm[0] == ':'))
		tp->comm = NULL;
	return perf ? parse_perf_event(line, columns[REST]) :
		      parse_ftrace_event(line, columns[REST]);
}
