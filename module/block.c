// SPDX-License-Identifier: GPL-2.0-only
/* The block group: every request, whoever made it. */
#include <linux/blk-mq.h>
#include <trace/events/block.h>

#include "cause.h"
#include "hooks.h"

/* Commands to a controller, such as NVMe's administrative ones, have no disk. */
static u32 disk_dev(const struct gendisk *disk)
{
	return disk ? WL_DEV(disk->major, disk->first_minor) : 0;
}

static enum wl_block_op block_op(blk_opf_t flags, u32 bytes)
{
	if (flags & REQ_PREFLUSH && !bytes)
		return WL_BLOCK_FLUSH;
	/* The kernel numbers its first four operations as we do. */
	return min_t(u32, (__force u32)(flags & REQ_OP_MASK), WL_BLOCK_OTHER);
}

#define REQUEST_FIELDS(s, rq, bytes)                                                  \
	disk_dev((rq)->q->disk), blk_rq_pos(rq) == ~0ULL ? 0 : blk_rq_pos(rq), bytes, \
		block_op((rq)->cmd_flags, blk_rq_bytes(rq)), opaque_id(s, rq)

static void on_queue(void *data, struct bio *bio)
{
	struct session *s = data;
	struct ids ids = task_ids(s, current);

	if (scope_of(s, ids) == WL_SCOPE_COLLECTOR)
		return;
	announce(s, current, ids, is_traced(s, current, ids));
	ring_write(s, BLOCK_BIO_QUEUE, block_bio_queue, ids.tid, disk_dev(bio->bi_bdev->bd_disk),
		   bio->bi_iter.bi_sector, bio->bi_iter.bi_size,
		   block_op(bio->bi_opf, bio->bi_iter.bi_size));
}

static void on_insert(void *data, struct request *rq)
{
	ring_write(data, BLOCK_RQ_INSERT, block_rq_insert, bystander_tid(data),
		   REQUEST_FIELDS(data, rq, blk_rq_bytes(rq)));
}

static void on_issue(void *data, struct request *rq)
{
	ring_write(data, BLOCK_RQ_ISSUE, block_rq_issue, bystander_tid(data),
		   REQUEST_FIELDS(data, rq, blk_rq_bytes(rq)));
}

static void on_complete(void *data, struct request *rq, blk_status_t status, unsigned int bytes)
{
	struct session *s = data;

	note_device_cause(s, WL_CAUSE_DISK, opaque_id(s, rq), 0);
	if (group_is_on(s, BLOCK))
		ring_write(s, BLOCK_RQ_COMPLETE, block_rq_complete, bystander_tid(s),
			   REQUEST_FIELDS(s, rq, bytes),
			   blk_rq_bytes(rq) - min(bytes, blk_rq_bytes(rq)), (__force u8)status);
}

/* Devices without requests, such as device-mapper's, finish their I/O here. */
static void on_bio_done(void *data, struct request_queue *queue, struct bio *bio)
{
	if (cause_in(data, current_context())->kind != WL_CAUSE_DISK)
		note_device_cause(data, WL_CAUSE_DISK, 0, 0);
}

const struct hook block_hooks[] = {
	HOOK(block_bio_complete, on_bio_done, WL_GROUP_BIT(SCHED)),
	HOOK(block_rq_complete, on_complete, WITH_SCHED(BLOCK)),
	HOOK(block_rq_issue, on_issue, WL_GROUP_BIT(BLOCK)),
	HOOK(block_rq_insert, on_insert, WL_GROUP_BIT(BLOCK)),
	HOOK(block_bio_queue, on_queue, WL_GROUP_BIT(BLOCK)),
	{},
};
