// SPDX-License-Identifier: GPL-2.0-only
#include "output/reasons/thread_reasons.h"

#include "base/ranking.h"
#include "base/units.h"
#include "output/format/terminal.h"
#include "output/labels.h"
#include "output/reasons/reasons.h"

#define TEXT_COLUMN 27
/* Every program takes some page faults: a line needs this much time, and share of its threads'. */
#define MIN_NS NSEC_PER_MSEC
#define MIN_PERCENT 2

/* The threads of one name that have the same evidence. */
struct line {
	struct evidence_sum sum;
	const struct thread *first;
	u64 threads;
	u64 lifetimes;
};

static guint line_hash(const void *pointer)
{
	const struct line *line = pointer;

	return g_direct_hash(line->sum.evidence) ^ g_direct_hash(line->first->comm);
}

static gboolean lines_alike(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return a->sum.evidence == b->sum.evidence && a->first->comm == b->first->comm;
}

static int longest_first(const void *a, const void *b)
{
	return most_first((*(struct line *const *)a)->sum.ns, (*(struct line *const *)b)->sum.ns);
}

static void add_row(GPtrArray *lines, GHashTable *alike, const struct thread_row *row)
{
	for (guint i = 0; row->reasons && i < row->reasons->len; i++) {
		const struct evidence_sum *sum =
			&g_array_index(row->reasons, struct evidence_sum, i);
		struct line key = { { sum->evidence }, row->thread };
		struct line *line = g_hash_table_lookup(alike, &key);

		if (!line) {
			line = g_memdup2(&key, sizeof(key));
			g_hash_table_add(alike, line);
			g_ptr_array_add(lines, line);
		}
		line->sum.ns += sum->ns;
		line->sum.occurrences += sum->occurrences;
		line->threads++;
		line->lifetimes += times_total(&row->times);
	}
}

static void print_reason(struct catalog *catalog, const struct line *line, GHashTable *advised)
{
	const struct evidence *evidence = line->sum.evidence;
	const char *advice = evidence_advice(evidence);
	g_autofree char *label = thread_label(catalog, line->first);
	g_autoptr(GString) text = g_string_new(label);

	if (line->threads > 1)
		g_string_printf(text, "%s (%s threads)", line->first->comm, COUNT(line->threads));
	g_string_append(text, ": ");
	evidence_append(text, catalog, evidence, line->sum.occurrences);
	print_line("%11s  %-12s  %s", DURATION(line->sum.ns), reason_names[evidence->reason],
		   text->str);
	if (advice && g_hash_table_add(advised, (void *)advice))
		printf("%*s%s%s%s\n", TEXT_COLUMN, "", terminal_style(STYLE_DIM), advice,
		       terminal_style(STYLE_PLAIN));
}

void thread_reasons_print(struct catalog *catalog, const GArray *rows, u64 limit,
			  bool kernel_threads)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) alike = g_hash_table_new(line_hash, lines_alike);
	g_autoptr(GHashTable) advised = g_hash_table_new(NULL, NULL);
	u64 count = 0;

	for (guint i = 0; i < rows->len; i++) {
		const struct thread_row *row = &g_array_index(rows, struct thread_row, i);

		if (kernel_threads || !(row->thread->flags & WL_TASK_KERNEL))
			add_row(lines, alike, row);
	}
	g_ptr_array_sort(lines, longest_first);
	for (guint i = 0; i < lines->len; i++) {
		const struct line *line = lines->pdata[i];

		if (line->sum.ns < MAX(MIN_NS, line->lifetimes / 100 * MIN_PERCENT))
			continue;
		if (!count++) {
			putchar('\n');
			print_heading("Reasons");
		}
		if (!limit || count <= limit)
			print_reason(catalog, line, advised);
	}
	if (limit && count > limit)
		printf("%*s(%s more)\n", TEXT_COLUMN, "", COUNT(count - limit));
}

void thread_reasons_json(struct json *json, struct catalog *catalog, const struct thread_row *row)
{
	u64 by_reason[NR_REASONS] = {};

	json_begin_array(json, "reasons");
	for (guint i = 0; row->reasons && i < row->reasons->len; i++) {
		const struct evidence_sum *sum =
			&g_array_index(row->reasons, struct evidence_sum, i);

		by_reason[sum->evidence->reason] += sum->ns;
		json_begin_object(json, NULL);
		json_put_string(json, "reason", reason_names[sum->evidence->reason]);
		json_put_uint(json, "ns", sum->ns);
		evidence_json(json, catalog, sum->evidence, sum->occurrences);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_object(json, "by_reason");
	for (int reason = REASON_RUNTIME + 1; reason < NR_REASONS; reason++)
		if (by_reason[reason])
			json_put_uint(json, reason_names[reason], by_reason[reason]);
	json_end_object(json);
}
