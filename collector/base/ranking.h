/* SPDX-License-Identifier: GPL-2.0-only */
/* For comparison functions. */
#ifndef BASE_RANKING_H
#define BASE_RANKING_H

#include "base/base.h"

static inline int most_first(u64 a, u64 b)
{
	return (a < b) - (a > b);
}

static inline int least_first(u64 a, u64 b)
{
	return most_first(b, a);
}

#endif
