// SPDX-License-Identifier: GPL-2.0-only
#include "output/reasons/unseen_reasons.h"

#include "output/format/terminal.h"

#define MIN_PERCENT 20

/*
 * The state in which each reason would mostly hide. Running and sleeping on a timer are what
 * programs do all day, so reasons that hide there are told by 'doctor' and in JSON only.
 */
static const enum state hides_in[NR_REASONS] = {
	[REASON_THROTTLED] = STATE_RUNNABLE,
	[REASON_RECLAIM] = STATE_DISK,
	[REASON_SWAP] = STATE_DISK,
	[REASON_PAGE_FAULT] = STATE_DISK,
	[REASON_WRITEBACK] = STATE_DISK,
	[REASON_KERNEL_LOCK] = STATE_BLOCKED,
	[REASON_FILE_LOCK] = STATE_BLOCKED,
	[REASON_RETRANSMIT] = STATE_NETWORK,
	[REASON_ACCEPT_QUEUE] = STATE_NETWORK,
};

/* NULL if the host's recording could see it. */
static const char *why_unseen_on(struct catalog *catalog, u16 host, enum reason reason)
{
	const char *list = catalog_property(catalog, host, PROPERTY_UNSEEN_REASONS);
	g_autofree char *prefix = g_strconcat(reason_names[reason], ": ", NULL);
	g_auto(GStrv) lines = g_strsplit(list ?: "", "\n", -1);

	if (!list && (hides_in[reason] || reason == REASON_STEAL))
		return "the trace is from another tracer or an earlier release";
	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(*line, prefix))
			return catalog_intern(catalog, *line + strlen(prefix));
	return NULL;
}

static const char *why_unseen(struct catalog *catalog, enum reason reason)
{
	const char *why = NULL;

	for (u16 host = 0; !why && host < catalog->nr_hosts; host++)
		why = why_unseen_on(catalog, host, reason);
	return why;
}

char *unseen_reasons_text(struct catalog *catalog, const struct path_summary *summary)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *last = NULL;

	for (int reason = REASON_NONE + 1; reason < NR_REASONS; reason++) {
		u64 ns = hides_in[reason] ? summary->by_state.ns[hides_in[reason]] : 0;
		const char *why = why_unseen(catalog, reason);

		if (!why || ns <= summary->ns / 100 * MIN_PERCENT)
			continue;
		if (last && why != last)
			g_string_append_printf(text, " (%s)", last);
		g_string_append_printf(text, "%s%s", last ? ", " : "", reason_names[reason]);
		last = why;
	}
	if (!last)
		return NULL;
	return g_strdup_printf("Could not be seen, so not ruled out: %s (%s).", text->str, last);
}

void unseen_reasons_print(struct catalog *catalog, const struct path_summary *summary)
{
	g_autofree char *text = unseen_reasons_text(catalog, summary);

	if (text)
		print_line("%s", text);
}

void unseen_reasons_json(struct json *json, struct catalog *catalog)
{
	json_begin_object(json, "unseen_reasons");
	for (int reason = REASON_NONE + 1; reason < NR_REASONS; reason++) {
		const char *why = why_unseen(catalog, reason);

		if (why)
			json_put_string(json, reason_names[reason], why);
	}
	json_end_object(json);
}
