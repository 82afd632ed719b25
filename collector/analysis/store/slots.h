/* SPDX-License-Identifier: GPL-2.0-only */
/* What an analysis keeps for each thread, process or object, by its index. All zeros is empty. */
#ifndef ANALYSIS_STORE_SLOTS_H
#define ANALYSIS_STORE_SLOTS_H

#include "base/base.h"

struct slots {
	void **items; /* NULL where nothing is set */
	u32 count; /* one more than the highest index that was set */
	u32 capacity;
};

static inline void *slots_get(const struct slots *slots, u32 index)
{
	return index < slots->count ? slots->items[index] : NULL;
}

/* Returns the item. */
void *slots_set(struct slots *slots, u32 index, void *item);
/* destroy, unless it is NULL, is called for each item. */
void slots_release(struct slots *slots, GDestroyNotify destroy);

#endif
