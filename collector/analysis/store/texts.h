/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers for texts, so that a series' record can hold one. The empty text is 0. */
#ifndef ANALYSIS_STORE_TEXTS_H
#define ANALYSIS_STORE_TEXTS_H

#include "base/base.h"

struct texts {
	GPtrArray *by_id;
	GHashTable *ids;
};

void texts_init(struct texts *texts);
void texts_release(struct texts *texts);
/* Takes the text over. */
u32 texts_add(struct texts *texts, char *text);

static inline const char *texts_get(const struct texts *texts, u32 id)
{
	return texts->by_id->pdata[id];
}

#endif
