/* SPDX-License-Identifier: GPL-2.0-only */
/* Exports repeat a few names millions of times, and nearly all need no escaping. */
#ifndef OUTPUT_EXPORT_PRINTABLE_H
#define OUTPUT_EXPORT_PRINTABLE_H

#include "base/text.h"

/* As text_printable(), but NULL where the text will do as it is. */
static inline char *printable_copy(const char *text)
{
	for (const char *at = text; *at; at++)
		if ((u8)*at < ' ' || (u8)*at > '~')
			return text_printable(text);
	return NULL;
}

#endif
