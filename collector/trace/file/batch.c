// SPDX-License-Identifier: GPL-2.0-only
#include "trace/file/batch.h"

struct batch *batch_create(u32 capacity)
{
	struct batch *batch = g_new0(struct batch, 1);

	batch->data = g_byte_array_sized_new(4096);
	batch_clear(batch, capacity);
	return batch;
}

void batch_destroy(struct batch *batch)
{
	if (!batch)
		return;
	g_free(batch->heads);
	g_free(batch->words);
	g_byte_array_unref(batch->data);
	g_free(batch);
}

void batch_clear(struct batch *batch, u32 capacity)
{
	if (capacity > batch->capacity) {
		batch->capacity = capacity;
		batch->heads = g_renew(struct batch_head, batch->heads, capacity);
		batch->words = g_renew(u64, batch->words, (size_t)capacity * ROW_WORDS);
	}
	batch->nr_events = 0;
	batch->nr_words = 0;
	g_byte_array_set_size(batch->data, 0);
}

void batch_order_by_lane(const struct batch *batch, u32 *order)
{
	const struct batch_head *heads = batch->heads;
	u32 next[NR_LANES] = {}, count = batch->nr_events, total = 0, alike = 0;

	/* One busy thread makes batches with a single lane, where counting is at its slowest. */
	for (; alike < count && heads[alike].cpu == heads[0].cpu; alike++)
		order[alike] = alike;
	if (alike == count)
		return;
	for (u32 i = 0; i < count; i++)
		next[heads[i].cpu % NR_LANES]++;
	for (u32 lane = 0; lane < NR_LANES; lane++) {
		u32 in_lane = next[lane];

		next[lane] = total;
		total += in_lane;
	}
	for (u32 i = 0; i < count; i++)
		order[next[heads[i].cpu % NR_LANES]++] = i;
}
