// SPDX-License-Identifier: GPL-2.0-only
/* The block group: every request, whoever made it. */
#include "cause.h"

#define REQ_OP_MASK 0xff

static __always_inline u32 disk_dev(struct gendisk *disk)
{
	return WL_DEV(disk->major, disk->first_minor);
}

static __always_inline enum wl_block_op block_op(u32 flags, u32 bytes)
{
	u32 preflush = 1U << bpf_core_enum_value(enum req_flag_bits, __REQ_PREFLUSH);
	u32 op = flags & REQ_OP_MASK;

	if (flags & preflush && !bytes)
		return WL_BLOCK_FLUSH;
	/* The kernel numbers its first four operations as we do. */
	return op < WL_BLOCK_OTHER ? op : WL_BLOCK_OTHER;
}

#define REQUEST_FIELDS(rq, bytes)                                                     \
	disk_dev((rq)->q->disk), (rq)->__sector == ~0ULL ? 0 : (rq)->__sector, bytes, \
		block_op((rq)->cmd_flags, (rq)->__data_len), opaque_id(address_of(rq))

SEC("tp_btf/block_bio_queue")
int BPF_PROG(block_queue, struct bio *bio)
{
	struct task_struct *task = bpf_get_current_task_btf();
	u64 ids = task_ids(task);

	if (scope_of(ids) == WL_SCOPE_COLLECTOR)
		return 0;
	announce(task, ids, is_traced(task, ids));
	ring_write(BLOCK_BIO_QUEUE, block_bio_queue, ids_tid(ids), disk_dev(bio->bi_bdev->bd_disk),
		   bio->bi_iter.bi_sector, bio->bi_iter.bi_size,
		   block_op(bio->bi_opf, bio->bi_iter.bi_size));
	return 0;
}

SEC("tp_btf/block_rq_insert")
int BPF_PROG(block_insert, struct request *rq)
{
	ring_write(BLOCK_RQ_INSERT, block_rq_insert, bystander_tid(),
		   REQUEST_FIELDS(rq, rq->__data_len));
	return 0;
}

SEC("tp_btf/block_rq_issue")
int BPF_PROG(block_issue, struct request *rq)
{
	ring_write(BLOCK_RQ_ISSUE, block_rq_issue, bystander_tid(),
		   REQUEST_FIELDS(rq, rq->__data_len));
	return 0;
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(block_cause_complete, struct request *rq, u8 status, unsigned int bytes)
{
	struct cause *cause = device_cause();
	u32 total = rq->__data_len;

	if (cause)
		*cause = (struct cause){ WL_CAUSE_DISK, opaque_id(address_of(rq)), 0 };
	if (group_is_on(BLOCK))
		ring_write(BLOCK_RQ_COMPLETE, block_rq_complete, bystander_tid(),
			   REQUEST_FIELDS(rq, bytes), total > bytes ? total - bytes : 0, status);
	return 0;
}
