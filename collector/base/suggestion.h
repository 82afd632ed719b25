/* SPDX-License-Identifier: GPL-2.0-only */
/* Which of a few fixed words, such as verbs or options, a mistyped one was meant to be. */
#ifndef BASE_SUGGESTION_H
#define BASE_SUGGESTION_H

#include "base/base.h"

struct suggestion {
	const char *typed;
	const char *meant; /* NULL while no candidate is close enough */
	size_t cost;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);

#endif
