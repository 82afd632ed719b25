// SPDX-License-Identifier: GPL-2.0-only
/* Applications' tracepoints and trace markers, and whatever else has no event of its own. */
#include <stdlib.h>

#include "import/importer.h"
#include "import/text_line.h"

#define MAX_ARRAY_SHOWN 32
#define LOWEST_KERNEL_ADDRESS UINT64_C(0xff00000000000000)

static void append_value(GString *out, const struct tracepoint *tp, const char *field)
{
	const char *text = field_text(tp, field);
	u64 values[MAX_ARRAY_SHOWN];
	size_t count;
	s64 number;

	if (field_number(tp, field, &number) && !tp->user && number < -INT32_MAX &&
	    (u64)number >= LOWEST_KERNEL_ADDRESS) {
		g_string_append(out, "(address)");
	} else if (text) {
		g_string_append_len(out, text, (gssize)strnlen(text, WL_MAX_CMDLINE));
	} else if (field_number(tp, field, &number)) {
		g_string_append_printf(out, "%" PRId64, number);
	} else {
		count = tp->ops->array(tp, field, values, ARRAY_SIZE(values));
		g_string_append_c(out, '[');
		for (size_t i = 0; i < count; i++)
			g_string_append_printf(out, "%s%" PRId64, i ? "," : "", (s64)values[i]);
		g_string_append_c(out, ']');
	}
}

static void emit_instant(struct importer *im)
{
	const struct tracepoint *tp = im->tp;
	g_autoptr(GString) args = g_string_new(NULL);
	g_autofree char *name = g_strconcat(strchr(tp->name, ':') ? "" : "kernel:", tp->name, NULL);
	u64 probe = symbol_named(im, name);
	const char *field;

	for (size_t i = 0; (field = tp->ops->field_name(tp, i)); i++) {
		/* LTTng's own field for the length of the next. */
		if (field[0] == '_' && g_str_has_suffix(field, "_length"))
			continue;
		g_string_append_printf(args, "%s=", field);
		append_value(args, tp, field);
		g_string_append_c(args, '\0');
	}
	import_emit(im, WL_EV_PROBE_INSTANT, args->str, args->len)->probe_instant.probe = probe;
}

bool translate_other(struct importer *im)
{
	static const struct {
		const char *prefix;
		enum wl_event_type type;
	} groups[] = {
		{ "sched_", WL_EV_SCHED_OTHER }, { "task_", WL_EV_SCHED_OTHER },
		{ "cpu_", WL_EV_SCHED_OTHER },	 { "power_", WL_EV_SCHED_OTHER },
		{ "irq_", WL_EV_IRQ_OTHER },	 { "softirq_", WL_EV_IRQ_OTHER },
		{ "timer_", WL_EV_IRQ_OTHER },	 { "hrtimer_", WL_EV_IRQ_OTHER },
		{ "block_", WL_EV_BLOCK_OTHER }, { "net_", WL_EV_NET_OTHER },
		{ "netif_", WL_EV_NET_OTHER },	 { "napi_", WL_EV_NET_OTHER },
		{ "skb_", WL_EV_NET_OTHER },	 { "lttng_statedump_", WL_EV_SCHED_OTHER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(groups) && !im->tp->user; i++) {
		if (g_str_has_prefix(im->tp->name, groups[i].prefix)) {
			import_emit_text(im, groups[i].type, im->tp->name);
			return true;
		}
	}
	emit_instant(im);
	return true;
}

/* Android's atrace: B|pid|name, E, C|pid|name|value, and S and F|pid|name|cookie. */
static bool translate_atrace(struct importer *im, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, "|", text[0] == 'B' ? 3 : 5);
	guint count = g_strv_length(parts);
	struct event *ev;
	u64 symbol;

	if (!count || strlen(g_strchomp(parts[0])) != 1)
		return false;
	if (text[0] == 'E') {
		import_emit(im, WL_EV_FUNC_EXIT, NULL, 0);
		return true;
	}
	if (!strchr("BCSF", text[0]) || count < (text[0] == 'B' ? 3 : 4))
		return false;
	symbol = symbol_named(im, g_strchomp(parts[2]));
	if (text[0] == 'B') {
		task_describe(im, im->task, strtoul(parts[1], NULL, 10), NULL);
		import_emit(im, WL_EV_FUNC_ENTRY, NULL, 0)->func_entry.function = symbol;
	} else if (text[0] == 'C') {
		ev = import_emit(im, WL_EV_PROBE_COUNTER, NULL, 0);
		ev->probe_counter.probe = symbol;
		ev->probe_counter.value = strtoll(parts[3], NULL, 10);
	} else {
		ev = import_emit(im, text[0] == 'S' ? WL_EV_SPAN_BEGIN : WL_EV_SPAN_END, NULL, 0);
		ev->span_begin.probe = symbol;
		ev->span_begin.span = strtoll(parts[3], NULL, 10);
	}
	return true;
}

static bool on_marker(struct importer *im)
{
	const char *text = field_text(im->tp, "buf");
	g_autofree char *args = NULL;
	u64 probe;

	if (!text)
		return false;
	if (translate_atrace(im, text))
		return true;
	probe = symbol_named(im, "ftrace:marker");
	args = g_strchomp(g_strconcat("text=", text, NULL));
	import_emit_text(im, WL_EV_PROBE_INSTANT, args)->probe_instant.probe = probe;
	return true;
}

/* The kernel's own lines: a %p in one is the raw address, which must not reach a trace. */
static bool on_printk(struct importer *im)
{
	static GRegex *address;
	const char *text = field_text(im->tp, "buf");
	g_autofree char *safe = NULL, *args = NULL;
	u64 probe;

	if (!text)
		return false;
	safe = g_regex_replace_literal(
		text_pattern(&address, "(?i)(?<![0-9a-f])(?:0x)?ff[0-9a-f]{14}(?![0-9a-f])"), text,
		-1, 0, "(address)", 0, NULL);
	if (translate_atrace(im, safe))
		return true;
	probe = symbol_named(im, "ftrace:printk");
	args = g_strchomp(g_strconcat("text=", safe, NULL));
	import_emit_text(im, WL_EV_PROBE_INSTANT, args)->probe_instant.probe = probe;
	return true;
}

const struct translation mark_translations[] = {
	{ "tracing_mark_write print", on_marker },
	{ "bprint bputs", on_printk },
	{},
};
