// SPDX-License-Identifier: GPL-2.0-only
#include "output/format/markup.h"

#include "base/base.h"
#include "base/text.h"

void markup_put_text(FILE *out, const char *text)
{
	g_autofree char *printable = text_printable(text);
	g_autoptr(GString) markup = g_string_new(NULL);
	g_autofree char *escaped = g_markup_escape_text(printable, -1);

	/* Valid UTF-8, but not allowed in XML. */
	g_string_assign(markup, escaped);
	g_string_replace(markup, "\xef\xbf\xbe", "\\xef\\xbf\\xbe", 0);
	g_string_replace(markup, "\xef\xbf\xbf", "\\xef\\xbf\\xbf", 0);
	fputs(markup->str, out);
}
