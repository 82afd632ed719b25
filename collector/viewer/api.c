// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/api.h"

static const struct endpoint *find_endpoint(const char *name)
{
	for_each_registered(endpoints, it)
		if (!strcmp((*it)->name, name))
			return *it;
	return NULL;
}

static int ask(struct model *model, const struct endpoint *endpoint, const struct params *params,
	       FILE *out)
{
	struct json *json = json_create(out);
	int err;

	json_begin_versioned(json);
	if (!endpoint->makes_pass)
		model_lock(model);
	err = endpoint->answer(model, params, json);
	if (!endpoint->makes_pass) {
		err = err ?: query_error(model->query);
		model_unlock(model);
	}
	json_end_object(json);
	json_destroy(json);
	return err;
}

int api_answer(struct model *model, const char *question, struct params *params, char **answer)
{
	g_auto(GStrv) parts = g_strsplit(question, "?", 2);
	const struct endpoint *endpoint = parts[0] ? find_endpoint(parts[0]) : NULL;
	size_t size;
	FILE *out;
	int err;

	*answer = NULL;
	if (!endpoint)
		return fail(-ENOENT, "there is no such question");
	err = params_parse(params, parts[1] ?: "");
	if (err)
		return err;
	out = open_memstream(answer, &size);
	err = out ? ask(model, endpoint, params, out) : fail_errno("cannot answer");
	if (out && fclose(out) && !err)
		err = fail_errno("cannot answer");
	if (err)
		g_clear_pointer(answer, free);
	params_release(params);
	return err;
}

int api_require_loaded(const struct model *model)
{
	return model->loaded ? 0 : fail(-EAGAIN, "the trace is still being read");
}

void api_begin_rereading(struct model *model)
{
	if (query_has_window(model->query))
		model_begin_pass(model);
}

void api_end_rereading(struct model *model)
{
	if (query_has_window(model->query))
		model_end_pass(model);
}

void api_put_texts(struct json *json, const char *key, const GPtrArray *texts)
{
	json_begin_array(json, key);
	for (guint i = 0; i < texts->len; i++)
		json_put_string(json, NULL, texts->pdata[i]);
	json_end_array(json);
}
