// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"

static bool steers_terminal(gunichar c)
{
	return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static char *escape(const char *text, bool controls_too)
{
	GString *out = g_string_sized_new(strlen(text));

	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);
		bool valid = c < (gunichar)-2;
		const char *next = valid ? g_utf8_next_char(text) : text + 1;

		if (valid && !(controls_too && steers_terminal(c)))
			g_string_append_len(out, text, next - text);
		else
			for (; text < next; text++)
				g_string_append_printf(out, "\\x%02x", (u8)*text);
		text = next;
	}
	return g_string_free(out, FALSE);
}

char *text_valid(const char *text)
{
	return escape(text, false);
}

char *text_printable(const char *text)
{
	return escape(text, true);
}

static size_t character_width(const char *at)
{
	gunichar c = g_utf8_get_char(at);

	return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

size_t text_width(const char *printable)
{
	size_t width = 0;

	for (; *printable; printable = g_utf8_next_char(printable))
		width += character_width(printable);
	return width;
}

char *text_fit(const char *text, size_t columns)
{
	g_autofree char *printable = text_printable(text);
	const char *end = printable;
	size_t width = 0;

	if (text_width(printable) <= columns)
		return g_steal_pointer(&printable);
	while ((width += character_width(end)) < columns)
		end = g_utf8_next_char(end);
	return g_strdup_printf("%.*s…", (int)(end - printable), printable);
}

size_t text_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	g_autofree size_t *row = g_new(size_t, length + 1);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replace =
				diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}
