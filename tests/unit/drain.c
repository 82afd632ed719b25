// SPDX-License-Identifier: GPL-2.0-only
/* Rings and their merge, with the writers played by the test. */
#include "capture/rings/ring_source.h"
#include "test.h"

#define RING_SIZE 4096
#define NR_RINGS 5

struct rig {
	struct wl_ring *rings[NR_RINGS];
	struct stamp_clock clock;
	struct drain *drain;
	GArray *delivered;
};

static void keep(void *rig, struct event *ev)
{
	for (u32 i = 0; i < ev->size; i++)
		if (ev->type == WL_EV_SYS_EXIT && ((const u8 *)ev->data)[i] != (u8)ev->field[0])
			ev->field[0] = UINT64_MAX;
	g_array_append_vals(((struct rig *)rig)->delivered, ev, 1);
}

static struct rig *rig_create(void)
{
	struct rig *rig = g_new0(struct rig, 1);

	rig->clock.ns_per_stamp = INT64_C(1) << 32;
	rig->delivered = g_array_new(FALSE, FALSE, sizeof(struct event));
	rig->drain = drain_create(keep, rig);
	for (int cpu = 0; cpu < NR_RINGS; cpu++) {
		rig->rings[cpu] = g_malloc0(WL_RING_BYTES(RING_SIZE));
		drain_add(rig->drain,
			  ring_source_create(rig->rings[cpu], RING_SIZE, cpu, &rig->clock));
	}
	return rig;
}

/* The protocol of wakeline/ring.h. The record's data repeats the low byte of its number. */
static struct wl_record *reserve(struct wl_ring *ring, u64 time, u64 number, size_t data)
{
	u64 stride = WL_RECORD_STRIDE(WL_RECORD_SIZE(1, data));
	struct wl_record *record = (void *)(ring->data + ring->head % RING_SIZE);

	if (ring->head + stride - ring->tail > RING_SIZE) {
		ring->first_lost_time = ring->first_lost_time ?: time;
		ring->last_lost_time = time;
		ring->lost[WL_LOSS_RING_FULL]++;
		return NULL;
	}
	for (u64 i = 0; i < stride; i++)
		if (((u8 *)record)[i])
			test_fail("room was handed back before it was zeroed");
	ring->head += stride;
	record->time = time;
	record->field[0] = number;
	memset(&record->field[1], (u8)number, data);
	return record;
}

static void commit(struct wl_record *record, size_t data)
{
	if (record)
		record->commit = WL_COMMIT(WL_EV_SYS_EXIT, 1, WL_RECORD_SIZE(1, data), 1);
}

#define delivered(rig, i) g_array_index((rig)->delivered, struct event, i)

TEST(every_record_comes_once_and_in_order_or_is_counted)
{
	for (u32 seed = 0; seed < 20; seed++) {
		GRand *random = g_rand_new_with_seed(seed);
		struct rig *rig = rig_create();
		u64 produced = 20000, lost = 0, read = 0, last = 0;

		for (u64 time = 1; time <= produced; time++) {
			size_t data = g_rand_int_range(random, 0, 300);

			commit(reserve(rig->rings[g_rand_int_range(random, 0, NR_RINGS)], time,
				       time, data),
			       data);
			if (!g_rand_int_range(random, 0, 10 + 10 * (int)seed))
				drain_pass(rig->drain, time - g_rand_int_range(random, 0, 2));
		}
		drain_finish(rig->drain, produced);

		for (guint i = 0; i < rig->delivered->len; i++) {
			const struct event *ev = &delivered(rig, i);

			if (ev->type == WL_EV_LOST) {
				ASSERT_EQ(WL_LOSS_RING_FULL, ev->lost.cause);
				lost += ev->lost.count;
				continue;
			}
			ASSERT_EQ(ev->field[0], ev->time);
			ASSERT_GT(ev->time, last);
			last = ev->time;
			read++;
		}
		ASSERT_EQ(produced, read + lost);
		ASSERT_TRUE(lost || seed < 10);
	}
}

TEST(an_unfinished_record_holds_the_others_back_but_not_for_ever)
{
	struct rig *rig = rig_create();
	struct wl_record *slow = reserve(rig->rings[0], 10, 1, 0);

	commit(reserve(rig->rings[1], 20, 2, 0), 0);
	EXPECT_FALSE(drain_pass(rig->drain, 30));
	EXPECT_EQ(0, rig->delivered->len);

	EXPECT_FALSE(drain_pass(rig->drain, NSEC_PER_SEC / 2));

	EXPECT_TRUE(drain_pass(rig->drain, 2 * NSEC_PER_SEC));
	commit(slow, 0);
	drain_pass(rig->drain, 3 * NSEC_PER_SEC);
	EXPECT_EQ(1, drain_overtaken(rig->drain));
	ASSERT_EQ(2, rig->delivered->len);
	EXPECT_EQ(1, delivered(rig, 1).field[0]);
	EXPECT_GE(delivered(rig, 1).time, delivered(rig, 0).time);
}

TEST(a_ring_that_fills_up_cuts_the_wait_short)
{
	struct rig *rig = rig_create();

	reserve(rig->rings[0], 10, 1, 0);
	commit(reserve(rig->rings[1], 20, 2, RING_SIZE / 2), RING_SIZE / 2);
	EXPECT_FALSE(drain_pass(rig->drain, 30));
	EXPECT_TRUE(drain_pass(rig->drain, NSEC_PER_SEC / 10));
	EXPECT_EQ(1, rig->delivered->len);
}

TEST(a_scribbled_ring_is_reported_and_never_overrun)
{
	GRand *random = g_rand_new_with_seed(1);
	struct rig *rig = rig_create();
	bool reported = false;

	for (int round = 0; round < 2000; round++) {
		struct wl_ring *ring = rig->rings[0];

		ring->head = round % 2 ? ring->tail + g_rand_int_range(random, 0, RING_SIZE) :
					 (u64)g_rand_int(random) << 20;
		for (int i = 0; i < RING_SIZE; i++)
			ring->data[i] = g_rand_int(random) & (i % 8 < 4 ? 0x1f : 0);
		drain_finish(rig->drain, UINT64_MAX - 1);
	}
	for (guint i = 0; i < rig->delivered->len; i++)
		reported |= delivered(rig, i).type == WL_EV_LOST &&
			    delivered(rig, i).lost.cause == WL_LOSS_CORRUPT;
	EXPECT_TRUE(reported);
}

TEST_HARNESS_MAIN
