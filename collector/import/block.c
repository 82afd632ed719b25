// SPDX-License-Identifier: GPL-2.0-only
/*
 * Disk requests. Tracepoints do not identify them, so they are paired by device and sector.
 *
 *   insert     8,0 sector 100    request 1
 *   issue      8,0 sector 100    request 1
 *   insert     8,0 sector 100    request 2
 *   complete   8,0 sector 100    request 1, the oldest there
 */
#include "import/importer.h"

#define SECTOR_SIZE 512
/* More than any queue holds: beyond it, completions are not in the trace. */
#define MAX_REQUESTS 65536

/* LTTng's rwbs is a set of bits; the kernel's is letters. */
#define LTTNG_WRITE 0x001
#define LTTNG_DISCARD 0x002
#define LTTNG_READ 0x004
#define LTTNG_FLUSHES 0x500

struct place {
	u64 dev;
	u64 sector;
};

struct request {
	u64 id;
	u64 bytes;
	bool issued;
};

struct block_state {
	GHashTable *places; /* each a queue of requests, oldest first */
	u64 nr_requests;
	u64 last_id;
};

static guint place_hash(const void *key)
{
	const struct place *place = key;

	return place->dev * 31 + place->sector / 8;
}

static gboolean place_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct place));
}

static void queue_free(void *queue)
{
	g_queue_free_full(queue, g_free);
}

void block_destroy(struct block_state *block)
{
	g_hash_table_unref(block->places);
	g_free(block);
}

void block_forget_requests(struct importer *im)
{
	if (!im->block)
		return;
	g_hash_table_remove_all(im->block->places);
	im->block->nr_requests = 0;
}

static struct block_state *state_of(struct importer *im)
{
	if (!im->block) {
		im->block = g_new0(struct block_state, 1);
		im->block->places =
			g_hash_table_new_full(place_hash, place_equal, g_free, queue_free);
	}
	return im->block;
}

static enum wl_block_op operation(const struct tracepoint *tp, u64 bytes)
{
	const char *letters = field_text(tp, "rwbs");
	s64 bits = letters ? 0 : field_or(tp, "rwbs", 0);

	if (letters)
		bits = (letters[0] == 'F' ? LTTNG_FLUSHES : 0) |
		       (strchr(letters, 'W') ? LTTNG_WRITE : 0) |
		       (strchr(letters, 'D') ? LTTNG_DISCARD : 0) |
		       (strchr(letters, 'R') ? LTTNG_READ : 0);
	if (!bytes && bits & LTTNG_FLUSHES)
		return WL_BLOCK_FLUSH;
	if (bits & LTTNG_DISCARD)
		return WL_BLOCK_DISCARD;
	if (bits & LTTNG_WRITE)
		return WL_BLOCK_WRITE;
	return bits & LTTNG_READ ? WL_BLOCK_READ : WL_BLOCK_OTHER;
}

/* All four block events start with the same fields. */
static struct event *emit_block(struct importer *im, enum wl_event_type type, struct place *place)
{
	s64 dev, sector, sectors;
	struct event *ev;

	if (!field_number(im->tp, "dev", &dev) || !field_number(im->tp, "sector", &sector) ||
	    !field_number(im->tp, "nr_sector", &sectors))
		return NULL;
	/* A flush has no data, and its sector differs between issue and completion. */
	*place = (struct place){ (u32)dev, sectors ? (u64)sector : UINT64_MAX };
	ev = import_emit(im, type, NULL, 0);
	ev->block_bio_queue.dev = place->dev;
	ev->block_bio_queue.sector = sectors ? sector : 0;
	ev->block_bio_queue.bytes = (u64)(u32)sectors * SECTOR_SIZE;
	ev->block_bio_queue.op = operation(im->tp, ev->block_bio_queue.bytes);
	return ev;
}

static void put_request(struct importer *im, const struct place *place, struct request *request)
{
	struct block_state *block = state_of(im);
	GQueue *queue;

	if (block->nr_requests >= MAX_REQUESTS)
		block_forget_requests(im);
	block->nr_requests++;
	queue = g_hash_table_lookup(block->places, place);
	if (!queue) {
		queue = g_queue_new();
		g_hash_table_insert(block->places, g_memdup2(place, sizeof(*place)), queue);
	}
	g_queue_push_tail(queue, request);
}

/* Removes the oldest request at that place which was issued, or was not; may be NULL. */
static struct request *take_request(struct importer *im, const struct place *place, bool issued)
{
	struct block_state *block = state_of(im);
	GQueue *queue = g_hash_table_lookup(block->places, place);

	for (GList *link = queue ? queue->head : NULL; link; link = link->next) {
		struct request *request = link->data;

		if (request->issued != issued)
			continue;
		g_queue_delete_link(queue, link);
		if (!queue->length)
			g_hash_table_remove(block->places, place);
		block->nr_requests--;
		return request;
	}
	return NULL;
}

static struct request *request_create(struct importer *im, u64 bytes)
{
	struct request *request = g_new0(struct request, 1);

	request->id = ++state_of(im)->last_id;
	request->bytes = bytes;
	return request;
}

static bool on_bio_queue(struct importer *im)
{
	struct place place;

	return emit_block(im, WL_EV_BLOCK_BIO_QUEUE, &place);
}

static bool submit(struct importer *im, bool issued)
{
	struct place place;
	struct event *ev =
		emit_block(im, issued ? WL_EV_BLOCK_RQ_ISSUE : WL_EV_BLOCK_RQ_INSERT, &place);
	struct request *request;

	if (!ev)
		return false;
	request = take_request(im, &place, false) ?: request_create(im, 0);
	request->bytes = ev->block_rq_issue.bytes;
	request->issued = issued;
	ev->block_rq_issue.request = request->id;
	put_request(im, &place, request);
	return true;
}

static bool on_insert(struct importer *im)
{
	return submit(im, false);
}

static bool on_issue(struct importer *im)
{
	return submit(im, true);
}

static bool on_requeue(struct importer *im)
{
	const struct tracepoint *tp = im->tp;
	struct place place = { (u32)field_or(tp, "dev", 0), field_or(tp, "sector", 0) };
	struct request *request;

	if (!field_or(tp, "nr_sector", 0))
		place.sector = UINT64_MAX;
	request = take_request(im, &place, true);
	if (request) {
		request->issued = false;
		put_request(im, &place, request);
	}
	return translate_other(im);
}

static bool on_complete(struct importer *im)
{
	struct place place;
	struct event *ev = emit_block(im, WL_EV_BLOCK_RQ_COMPLETE, &place);
	struct request *request;
	s64 error;
	u64 bytes;

	if (!ev)
		return false;
	bytes = ev->block_rq_complete.bytes;
	request = take_request(im, &place, true) ?: take_request(im, &place, false);
	request = request ?: request_create(im, bytes);
	request->bytes -= MIN(request->bytes, bytes);
	error = (s32)field_or(im->tp, "error", field_or(im->tp, "errors", 0));
	ev->block_rq_complete.request = request->id;
	ev->block_rq_complete.bytes_left = request->bytes;
	ev->block_rq_complete.error = ABS(error);
	reason_set(im, WL_CAUSE_DISK, request->id, 0);

	place.sector += bytes / SECTOR_SIZE;
	if (request->bytes)
		put_request(im, &place, request);
	else
		g_free(request);
	return true;
}

static bool on_dumped_device(struct importer *im)
{
	const char *name = field_text(im->tp, "diskname");

	if (name)
		import_define(im, WL_EV_DEVICE_NAME, name, NULL)->device_name.dev =
			(u32)field_or(im->tp, "dev", 0);
	return name;
}

const struct translation block_translations[] = {
	{ "block_bio_queue", on_bio_queue },
	{ "block_rq_insert", on_insert },
	{ "block_rq_issue", on_issue },
	{ "block_rq_requeue", on_requeue },
	{ "block_rq_complete", on_complete },
	{ "lttng_statedump_block_device", on_dumped_device },
	{},
};
