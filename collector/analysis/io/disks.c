// SPDX-License-Identifier: GPL-2.0-only
/*
 * A request is paired with its completion by id. Its bios say who submitted it.
 *
 * A stacked device, such as dm or md, has no requests of its own, and no event links its bios to
 * those of the disk below. So the submitter is inferred: that of the oldest waiting bio of the same
 * size and kind.
 */
#include "analysis/io/disks.h"

#include "analysis/io/bios.h"
#include "base/ranking.h"

#define MAX_IN_FLIGHT 16384
#define MAX_DEVICES 8192
#define NR_RECENT 1024
#define MAX_STACKED_TRIES 256

struct finished {
	u64 queued;
	u64 completed;
	struct disk_share share;
};

struct device {
	u16 host;
	u32 dev;
	bool has_bios;
	bool has_requests;
	GQueue bios;
	GHashTable *requests; /* in flight, by id */
	GQueue unissued;
	const struct thread *last_writer;
	struct disk_request last_flush;
	struct disk_share last_flusher;
	GArray *recent; /* struct finished, as a ring */
	u64 nr_finished;
};

struct request {
	struct disk_request told;
	GList link; /* in unissued, while its data is set */
	u64 size;
	GArray *submitters;
};

struct disks {
	struct timeline *timeline; /* may be NULL */
	struct disks_sink sink;
	GHashTable *devices;
	GPtrArray *stacked; /* devices that have had bios but never a request */
	GArray *ahead;
};

static void request_destroy(void *pointer)
{
	struct request *request = pointer;

	g_array_unref(request->submitters);
	g_free(request);
}

static void device_destroy(void *pointer)
{
	struct device *device = pointer;

	g_queue_clear_full(&device->bios, g_free);
	g_hash_table_unref(device->requests);
	g_array_unref(device->recent);
	g_free(device);
}

struct disks *disks_create(const struct disks_sink *sink)
{
	struct disks *disks = g_new0(struct disks, 1);

	disks->sink = *sink;
	disks->devices = g_hash_table_new_full(NULL, NULL, NULL, device_destroy);
	disks->stacked = g_ptr_array_new();
	disks->ahead = g_array_new(FALSE, FALSE, sizeof(struct disk_share));
	return disks;
}

void disks_destroy(struct disks *disks)
{
	if (!disks)
		return;
	g_hash_table_unref(disks->devices);
	g_ptr_array_unref(disks->stacked);
	g_array_unref(disks->ahead);
	g_free(disks);
}

static struct device *device_of(struct disks *disks, const struct event *ev)
{
	u32 dev = ev->block_bio_queue.dev;
	void *key = INT_KEY((u64)ev->host << 32 | dev);
	struct device *device = g_hash_table_lookup(disks->devices, key);
	bool is_bio = ev->type == WL_EV_BLOCK_BIO_QUEUE;

	if (!device) {
		device = g_new0(struct device, 1);
		device->host = ev->host;
		device->dev = dev;
		device->requests = g_hash_table_new_full(NULL, NULL, NULL, request_destroy);
		device->recent = g_array_new(FALSE, FALSE, sizeof(struct finished));
		g_hash_table_insert(disks->devices, key, device);
		if (g_hash_table_size(disks->devices) > MAX_DEVICES && disks->timeline)
			timeline_refuse(disks->timeline, MAX_DEVICES, "block devices");
		if (is_bio)
			g_ptr_array_add(disks->stacked, device);
	}
	if (!is_bio && !device->has_requests)
		g_ptr_array_remove(disks->stacked, device);
	device->has_bios |= is_bio;
	device->has_requests |= !is_bio;
	return device;
}

static void on_bio(const struct disks *disks, struct device *device, const struct event *ev)
{
	const struct wl_block_bio_queue *queued = &ev->block_bio_queue;
	struct bio bio = { ev->time, queued->sector, queued->bytes, MIN(queued->op, WL_BLOCK_OTHER),
			   ev->thread };
	int tries = MAX_STACKED_TRIES;

	for (guint i = 0; i < disks->stacked->len && tries-- > 0; i++) {
		struct device *upper = disks->stacked->pdata[i];

		if (upper != device && upper->host == device->host &&
		    bios_hand_down(&upper->bios, &bio, &tries))
			break;
	}
	bios_add(&device->bios, &bio, ev->time);
	if (bio.op == WL_BLOCK_WRITE)
		device->last_writer = bio.thread;
}

static void take_bios(struct device *device, struct request *request)
{
	bios_take(&device->bios, &request->told, request->size, request->submitters);
}

static void tell_depth(const struct disks *disks, const struct device *device, u64 time)
{
	if (disks->sink.depth)
		disks->sink.depth(disks->sink.context, device->host, device->dev, time,
				  g_hash_table_size(device->requests));
}

static void unqueue(struct device *device, struct request *request)
{
	if (request->link.data)
		g_queue_unlink(&device->unissued, &request->link);
	request->link.data = NULL;
}

static void drop_request(struct device *device, struct request *request)
{
	unqueue(device, request);
	g_hash_table_remove(device->requests, INT_KEY(request->told.id));
}

static void drop_requests(struct device *device)
{
	g_queue_init(&device->unissued);
	g_hash_table_remove_all(device->requests);
}

static bool covers(const struct wl_block_rq_issue *outer, const struct request *inner)
{
	return inner->told.sector >= outer->sector &&
	       inner->told.sector < outer->sector + outer->bytes / SECTOR_SIZE;
}

/* A request that was merged into another is never heard of again. */
static void drop_merged(struct device *device, struct request *request, const struct event *ev)
{
	for (GList *link = device->unissued.head, *next; link; link = next) {
		struct request *other = link->data;

		next = link->next;
		if (other->told.op == request->told.op && covers(&ev->block_rq_issue, other)) {
			request->told.queued = MIN(request->told.queued, other->told.queued);
			drop_request(device, other);
		}
	}
}

/* Sources with no ids have only the sector to go by, and a flush has none. */
static u64 id_of(const struct event *ev)
{
	const struct wl_block_rq_issue *rq = &ev->block_rq_issue;

	return rq->request ?: ~(rq->op == WL_BLOCK_FLUSH ? 0 : rq->sector + 1);
}

static struct request *request_of(struct device *device, const struct event *ev)
{
	const struct wl_block_rq_issue *rq = &ev->block_rq_issue;
	struct request *request = g_hash_table_lookup(device->requests, INT_KEY(id_of(ev)));
	bool completes = ev->type == WL_EV_BLOCK_RQ_COMPLETE;

	if (request && (completes || request->told.bytes || request->told.sector == rq->sector ||
			(request->link.data && covers(rq, request))))
		return request;
	if (request)
		drop_request(device, request);
	if (g_hash_table_size(device->requests) == MAX_IN_FLIGHT)
		drop_requests(device);
	request = g_new0(struct request, 1);
	request->told = (struct disk_request){
		.id = id_of(ev),
		.host = device->host,
		.dev = device->dev,
		.op = MIN(rq->op, WL_BLOCK_OTHER),
		.sector = rq->sector,
		.start_known = !completes,
		.queued = ev->time,
		.issued = ev->time,
	};
	request->size = rq->bytes;
	request->submitters = g_array_new(FALSE, FALSE, sizeof(struct disk_share));
	if (!device->has_bios && !completes && ev->tid)
		add_share(request->submitters, (struct disk_share){ ev->thread, 0, rq->bytes });
	g_hash_table_insert(device->requests, INT_KEY(request->told.id), request);
	return request;
}

static void on_insert(struct device *device, const struct event *ev)
{
	struct request *request = request_of(device, ev);

	unqueue(device, request);
	request->link.data = request;
	g_queue_push_tail_link(&device->unissued, &request->link);
}

static void on_issue(struct device *device, const struct event *ev)
{
	struct request *request = request_of(device, ev);
	bool has_grown = ev->block_rq_issue.bytes > request->size;

	unqueue(device, request);
	request->told.issued = ev->time;
	if (has_grown) {
		request->told.sector = ev->block_rq_issue.sector;
		request->size = ev->block_rq_issue.bytes;
		drop_merged(device, request, ev);
	}
	if (!request->submitters->len)
		take_bios(device, request);
	/* The flush before or after a journal's commit has no bio of its own. */
	if (!request->submitters->len && request->told.op == WL_BLOCK_FLUSH)
		add_share(request->submitters, (struct disk_share){ device->last_writer });
}

static int by_bytes(const void *left, const void *right)
{
	const struct disk_share *a = left, *b = right;

	return most_first(a->bytes, b->bytes);
}

static void find_ahead(struct disks *disks, const struct device *device, struct disk_request *told)
{
	g_array_set_size(disks->ahead, 0);
	for (u64 back = 1; back <= device->recent->len; back++) {
		const struct finished *other = &g_array_index(
			device->recent, struct finished, (device->nr_finished - back) % NR_RECENT);

		if (other->completed <= told->queued)
			break;
		if (other->queued <= told->queued) {
			told->requests_ahead++;
			add_share(disks->ahead, other->share);
		}
	}
	g_array_sort(disks->ahead, by_bytes);
	for (guint i = 0; i < MIN(disks->ahead->len, DISK_AHEAD_THREADS); i++)
		told->ahead[i] = g_array_index(disks->ahead, struct disk_share, i);
}

/* Makes the shares sum to the bytes completed, and counts the request to the first. */
static void settle_shares(struct request *request)
{
	GArray *shares = request->submitters;
	u64 left = request->told.bytes;

	for (guint i = 0; i < shares->len; i++) {
		struct disk_share *share = &g_array_index(shares, struct disk_share, i);

		share->bytes = MIN(share->bytes, left);
		left -= share->bytes;
	}
	if (left || !shares->len)
		add_share(shares, (struct disk_share){ .bytes = left });
	g_array_index(shares, struct disk_share, 0).requests = 1;
	request->told.submitters = (struct disk_share *)shares->data;
	request->told.nr_submitters = shares->len;
}

static void remember(struct device *device, const struct disk_request *told)
{
	if (device->recent->len < NR_RECENT)
		g_array_set_size(device->recent, device->recent->len + 1);
	g_array_index(device->recent, struct finished, device->nr_finished++ % NR_RECENT) =
		(struct finished){ told->queued,
				   told->completed,
				   { told->submitters[0].thread, 1, told->bytes } };
	if (told->op == WL_BLOCK_FLUSH) {
		device->last_flusher = told->submitters[0];
		device->last_flush = *told;
		device->last_flush.submitters = &device->last_flusher;
		device->last_flush.nr_submitters = 1;
		device->last_flush.repeated = true;
	}
}

static void tell_completed(const struct disks *disks, const struct disk_request *told)
{
	if (disks->sink.completed)
		disks->sink.completed(disks->sink.context, told);
}

static void on_complete(struct disks *disks, struct device *device, const struct event *ev)
{
	const struct wl_block_rq_complete *done = &ev->block_rq_complete;
	struct request *request = g_hash_table_lookup(device->requests, INT_KEY(id_of(ev)));

	/* A request that needed a flush ends after it, without reaching the device (again). */
	if (!done->bytes && (!request || request->link.data)) {
		if (request)
			drop_request(device, request);
		device->last_flush.id = id_of(ev);
		if (device->last_flush.repeated)
			tell_completed(disks, &device->last_flush);
		return;
	}
	request = request_of(device, ev);
	request->told.bytes += done->bytes;
	request->told.failed |= done->error != 0;
	if (done->bytes_left)
		return;
	if (!request->submitters->len && request->told.op != WL_BLOCK_FLUSH)
		take_bios(device, request);
	request->told.completed = ev->time;
	request->told.before_window = ev->flags & EVENT_CONTEXT;
	if (!request->told.start_known)
		request->told.queued = request->told.issued = ev->time;
	settle_shares(request);
	find_ahead(disks, device, &request->told);
	remember(device, &request->told);
	tell_completed(disks, &request->told);
	drop_request(device, request);
}

/* Completions may be among what was lost, and a later one with the same id must not pair. */
static void on_loss(const struct disks *disks, const struct event *ev)
{
	struct device *device;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, disks->devices);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&device)) {
		if (device->host != ev->host)
			continue;
		g_queue_clear_full(&device->bios, g_free);
		drop_requests(device);
		if (device->has_requests)
			tell_depth(disks, device, ev->time);
	}
}

void disks_feed(struct disks *disks, const struct event *ev)
{
	struct device *device;

	if (ev->type == WL_EV_LOST && ev->lost.cause != WL_LOSS_RECURSION)
		on_loss(disks, ev);
	if (ev->type < WL_EV_BLOCK_BIO_QUEUE || ev->type > WL_EV_BLOCK_RQ_COMPLETE)
		return;
	device = device_of(disks, ev);
	switch (ev->type) {
	case WL_EV_BLOCK_BIO_QUEUE:
		on_bio(disks, device, ev);
		return;
	case WL_EV_BLOCK_RQ_INSERT:
		on_insert(device, ev);
		break;
	case WL_EV_BLOCK_RQ_ISSUE:
		on_issue(device, ev);
		break;
	default:
		on_complete(disks, device, ev);
	}
	tell_depth(disks, device, ev->time);
}

static void on_event(void *disks, const struct event *ev)
{
	disks_feed(disks, ev);
}

struct disks *disks_watch(struct timeline *timeline, const struct disks_sink *sink)
{
	struct disks *disks = disks_create(sink);

	disks->timeline = timeline;
	for (int type = WL_EV_BLOCK_BIO_QUEUE; type <= WL_EV_BLOCK_RQ_COMPLETE; type++)
		timeline_listen_to(timeline, type, on_event, disks);
	timeline_listen_to(timeline, WL_EV_LOST, on_event, disks);
	return disks;
}
