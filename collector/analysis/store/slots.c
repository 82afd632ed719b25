// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/store/slots.h"

void *slots_set(struct slots *slots, u32 index, void *item)
{
	if (index >= slots->capacity) {
		slots->capacity = MAX(index + 1, 2 * slots->capacity);
		slots->items = g_renew(void *, slots->items, slots->capacity);
	}
	while (slots->count <= index)
		slots->items[slots->count++] = NULL;
	slots->items[index] = item;
	return item;
}

void slots_release(struct slots *slots, GDestroyNotify destroy)
{
	for (u32 i = 0; destroy && i < slots->count; i++)
		if (slots->items[i])
			destroy(slots->items[i]);
	g_free(slots->items);
	*slots = (struct slots){};
}
