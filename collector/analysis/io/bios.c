// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/io/bios.h"

#define MAX_WAITING_BIOS 8192
#define MAX_BIO_AGE_NS (30 * NSEC_PER_SEC)

void add_share(GArray *shares, struct disk_share share)
{
	for (guint i = 0; i < shares->len; i++) {
		struct disk_share *known = &g_array_index(shares, struct disk_share, i);

		if (known->thread == share.thread) {
			known->requests += share.requests;
			known->bytes += share.bytes;
			return;
		}
	}
	g_array_append_val(shares, share);
}

void bios_add(GQueue *bios, const struct bio *bio, u64 now)
{
	const struct bio *oldest;

	while ((oldest = g_queue_peek_head(bios)) &&
	       (bios->length >= MAX_WAITING_BIOS || now - oldest->time > MAX_BIO_AGE_NS))
		g_free(g_queue_pop_head(bios));
	g_queue_push_tail(bios, g_memdup2(bio, sizeof(*bio)));
}

bool bios_hand_down(GQueue *upper, struct bio *bio, int *tries)
{
	for (GList *link = upper->head; link && (*tries)-- > 0; link = link->next) {
		struct bio *original = link->data;

		if (original->op != bio->op || original->bytes != bio->bytes ||
		    (original->thread != bio->thread && !(bio->thread->flags & WL_TASK_KERNEL)))
			continue;
		bio->thread = original->thread;
		bio->time = original->time;
		g_free(original);
		g_queue_delete_link(upper, link);
		return true;
	}
	return false;
}

/* Cuts the request's part out of a bio, which may have been split. Returns its bytes. */
static u64 take_overlap(GQueue *bios, GList *link, u64 sector, u64 size)
{
	struct bio *bio = link->data;
	u64 bio_end = bio->sector + bio->bytes / SECTOR_SIZE;
	u64 start = MAX(bio->sector, sector);
	u64 end = MIN(bio_end, sector + size / SECTOR_SIZE);

	if (start >= end)
		return 0;
	if (start > bio->sector && bios->length < 2 * MAX_WAITING_BIOS) {
		struct bio *front = g_memdup2(bio, sizeof(*bio));

		front->bytes = (start - bio->sector) * SECTOR_SIZE;
		g_queue_insert_before(bios, link, front);
	}
	bio->sector = end;
	bio->bytes = (bio_end - end) * SECTOR_SIZE;
	return (end - start) * SECTOR_SIZE;
}

void bios_take(GQueue *bios, struct disk_request *request, u64 size, GArray *submitters)
{
	bool is_flush = request->op == WL_BLOCK_FLUSH;
	u64 taken = 0;

	for (GList *link = bios->head, *next; link && (is_flush || taken < size); link = next) {
		struct bio *bio = link->data;
		u64 bytes = bio->op == request->op ?
				    take_overlap(bios, link, request->sector, size) :
				    0;

		next = link->next;
		if (!bytes && !(is_flush && bio->op == WL_BLOCK_FLUSH))
			continue;
		taken += bytes;
		request->queued = MIN(request->queued, bio->time);
		add_share(submitters, (struct disk_share){ .thread = bio->thread, .bytes = bytes });
		if (!bio->bytes) {
			g_free(bio);
			g_queue_delete_link(bios, link);
		}
	}
}
