// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/query.h"

int query_parse(struct query *query, const char *text)
{
	query->arguments = g_uri_parse_params(text, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
	return query->arguments ? 0 : fail(-EINVAL, "the arguments are not NAME=VALUE&...");
}

void query_release(struct query *query)
{
	g_clear_pointer(&query->arguments, g_hash_table_unref);
}

const char *query_text(const struct query *query, const char *name)
{
	return g_hash_table_lookup(query->arguments, name) ?: "";
}

static int parse_number(const char *name, const char *text, u64 most, u64 *value)
{
	if (g_ascii_string_to_unsigned(text, 10, 0, most, value, NULL))
		return 0;
	return fail(-EINVAL, "%s: '%s' is not a whole number up to %" PRIu64, name, text, most);
}

int query_number(const struct query *query, const char *name, u64 most, u64 *value)
{
	const char *text = query_text(query, name);

	return *text ? parse_number(name, text, most, value) : 0;
}

int query_span(const struct query *query, const char *name, u64 *from, u64 *to)
{
	g_auto(GStrv) ends = g_strsplit(query_text(query, name), ",", -1);
	int err;

	if (!ends[0])
		return 0;
	if (g_strv_length(ends) != 2)
		return fail(-EINVAL, "%s is not FROM,TO", name);
	err = parse_number(name, ends[0], QUERY_MAX_NUMBER, from) ?:
		      parse_number(name, ends[1], QUERY_MAX_NUMBER, to);
	if (!err && *from > *to)
		return fail(-EINVAL, "%s ends before it starts", name);
	return err;
}

int query_thread(const struct query *query, const char *name, const struct model *model,
		 const struct thread **thread)
{
	const GPtrArray *threads = model->timeline->catalog->threads;
	u64 index = UINT64_MAX;
	int err = query_number(query, name, UINT32_MAX, &index);

	if (err || index == UINT64_MAX)
		return err;
	if (index >= threads->len)
		return fail(-EINVAL, "the trace has no thread number %" PRIu64, index);
	*thread = threads->pdata[index];
	return 0;
}
