// SPDX-License-Identifier: GPL-2.0-only
#include "capture/labels/label.h"

#define ELLIPSIS "..."

void label_clear(struct label *label)
{
	label->length = 0;
	label->is_cut = false;
	label->text[0] = '\0';
	label->traceparent[0] = '\0';
}

static void append(struct label *label, const char *text, size_t size)
{
	memcpy(label->text + label->length, text, size);
	label->length += size;
	label->text[label->length] = '\0';
}

void label_cut(struct label *label)
{
	if (!label->is_cut)
		append(label, ELLIPSIS, strlen(ELLIPSIS));
	label->is_cut = true;
}

/* The size of the letter or digit that is not ASCII at this place; 0 if it is anything else. */
static size_t letter_size(const char *at, const char *end)
{
	gunichar c = g_utf8_get_char_validated(at, end - at);

	return g_unichar_validate(c) && g_unichar_isalnum(c) ? g_utf8_next_char(at) - at : 0;
}

void label_add_bytes(struct label *label, const void *bytes, size_t size)
{
	const char *at = bytes, *end = at + size;

	while (at < end && !label->is_cut) {
		size_t shown = g_ascii_isprint(*at) ? 1 : letter_size(at, end), step = shown ?: 1;

		if (label->length + step > MAX_LABEL - strlen(ELLIPSIS))
			label_cut(label);
		else
			append(label, shown ? at : "_", step);
		at += step;
	}
}

static bool is_zero(const char *digits, size_t count)
{
	while (count && *digits++ == '0')
		count--;
	return !count;
}

/* 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01. Later versions may add to it. */
void label_set_traceparent(struct label *label, const char *text, size_t size)
{
	if (size < TRACEPARENT_LENGTH || !memcmp(text, "ff", 2) ||
	    (size > TRACEPARENT_LENGTH && (is_zero(text, 2) || text[TRACEPARENT_LENGTH] != '-')))
		return;
	for (size_t i = 0; i < TRACEPARENT_LENGTH; i++) {
		bool is_digit = g_ascii_isxdigit(text[i]) && !g_ascii_isupper(text[i]);

		if (i == 2 || i == 35 || i == 52 ? text[i] != '-' : !is_digit)
			return;
	}
	if (is_zero(text + 3, 32) || is_zero(text + 36, 16))
		return;
	memcpy(label->traceparent, text, TRACEPARENT_LENGTH);
	label->traceparent[TRACEPARENT_LENGTH] = '\0';
}
