// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/html_answers.h"

#include "viewer/api.h"

/* A longer text is cut, so that no trace can make the page huge. */
#define LONGEST_TEXT 400

/* How many bytes of JSON stand for the next character of a string. */
static size_t character_size(const char *at)
{
	if (*at == '\\')
		return at[1] == 'u' ? strlen("\\u0000") : strlen("\\n");
	return g_utf8_next_char(at) - at;
}

/* With no "<" in it, nothing in the JSON can end its script element. */
static void append_json(GString *page, const char *json)
{
	bool in_string = false;
	size_t length = 0;

	for (const char *at = json; *at; at += character_size(at)) {
		in_string ^= *at == '"';
		length = in_string ? length + 1 : 0;
		if (length == LONGEST_TEXT)
			g_string_append(page, "…");
		else if (length < LONGEST_TEXT && *at == '<')
			g_string_append(page, "\\u003c");
		else if (length < LONGEST_TEXT)
			g_string_append_len(page, at, (gssize)character_size(at));
	}
}

int html_append_answer(GString *page, struct model *model, const char *name, const char *question)
{
	g_autofree char *answer = NULL;
	int err = api_answer(model, question, &(struct params){}, &answer);

	if (err)
		return err;
	g_string_append_printf(page, "<script type=\"application/json\" id=\"answer-%s\">", name);
	append_json(page, answer);
	g_string_append(page, "</script>\n");
	return 0;
}
