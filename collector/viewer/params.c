// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/params.h"

int params_parse(struct params *params, const char *text)
{
	params->arguments = g_uri_parse_params(text, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
	return params->arguments ? 0 : fail(-EINVAL, "the arguments are not NAME=VALUE&...");
}

void params_release(struct params *params)
{
	g_clear_pointer(&params->arguments, g_hash_table_unref);
}

const char *params_text(const struct params *params, const char *name)
{
	return g_hash_table_lookup(params->arguments, name) ?: "";
}

static int parse_number(const char *name, const char *text, u64 most, u64 *value)
{
	if (g_ascii_string_to_unsigned(text, 10, 0, most, value, NULL))
		return 0;
	return fail(-EINVAL, "%s: '%s' is not a whole number up to %" PRIu64, name, text, most);
}

int params_number(const struct params *params, const char *name, u64 most, u64 *value)
{
	const char *text = params_text(params, name);

	return *text ? parse_number(name, text, most, value) : 0;
}

int params_span(const struct params *params, const char *name, u64 *from, u64 *to)
{
	g_auto(GStrv) ends = g_strsplit(params_text(params, name), ",", -1);
	int err;

	if (!ends[0])
		return 0;
	if (g_strv_length(ends) != 2)
		return fail(-EINVAL, "%s is not FROM,TO", name);
	err = parse_number(name, ends[0], PARAMS_MAX_NUMBER, from) ?:
		      parse_number(name, ends[1], PARAMS_MAX_NUMBER, to);
	if (!err && *from > *to)
		return fail(-EINVAL, "%s ends before it starts", name);
	return err;
}

int params_thread(const struct params *params, const char *name, const struct model *model,
		  const struct thread **thread)
{
	const GPtrArray *threads = model->timeline->catalog->threads;
	u64 index = UINT64_MAX;
	int err = params_number(params, name, UINT32_MAX, &index);

	if (err || index == UINT64_MAX)
		return err;
	if (index >= threads->len)
		return fail(-EINVAL, "the trace has no thread number %" PRIu64, index);
	*thread = threads->pdata[index];
	return 0;
}
