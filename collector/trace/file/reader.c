// SPDX-License-Identifier: GPL-2.0-only
/* A second thread reads and decodes a few chunks ahead of the caller. */
#include "trace/reader.h"

#include <fcntl.h>
#include <stdatomic.h>

#include "trace/file/codec.h"
#include "trace/file/scanner.h"

#define NR_DELIVERIES 4
/* Below this size a thread costs more than it saves. */
#define MIN_PREFETCHED (256U << 10)

/* Texts are kept once read, so a small file must not unpack to gigabytes of them. */
#define MAX_DATA_EXPANSION 256
#define MIN_DATA_BUDGET (256U << 20)

/* A batch, and what reading it found out. */
struct delivery {
	struct batch *batch;
	int result; /* as next() gives it */
	char *error_text;
	bool incomplete;
	u64 offset;
};

enum checkpoint_use {
	CHECKPOINT_WHOLE, /* reading starts here */
	CHECKPOINT_SKIPPED,
	CHECKPOINT_WANTED, /* after damage: its definitions make up for those that were lost */
	CHECKPOINT_TAKEN,
};

struct reader {
	struct stream stream;
	bool follows;
	struct delivery *current;
	u32 position;

	struct delivery deliveries[NR_DELIVERIES];
	GThread *thread;
	GAsyncQueue *full;
	GAsyncQueue *empty;
	atomic_bool stopping;

	/* The second thread's, once it runs. */
	struct scanner scanner;
	struct decoder *decoder;
	struct event_types wanted;
	enum checkpoint_use checkpoint;
	bool wants_reminders;
	bool incomplete;
	bool ended;
	bool in_gap;
	bool has_chunk; /* read, but put off until the gap before it is reported */
	struct chunk_header header;
	bool knows_count;
	u64 counted; /* in the file, before the next chunk */
	u64 time;
	u64 data_bytes;
};

static void enter_gap(struct reader *reader)
{
	reader->incomplete = true;
	reader->in_gap = true;
}

/* Damage is a loss on all CPUs, up to the next good chunk. */
static void report_gap(struct reader *reader, struct batch *batch, u64 end, u64 counted)
{
	u64 start = reader->time ?: MIN(reader->scanner.bounds.first_time, end);
	struct event ev = event_definition(WL_EV_LOST, start, NULL, 0);

	ev.lost.cause = WL_LOSS_DAMAGED;
	ev.lost.count = reader->knows_count ? counted - MIN(counted, reader->counted) : 0;
	ev.lost.duration_ns = end - MIN(end, start);
	batch_append(batch, &ev);
	reader->counted = counted;
	reader->in_gap = false;
	reader->wants_reminders = true;
	reader->checkpoint = CHECKPOINT_WANTED;
}

static bool needs_chunk(const struct reader *reader, u32 kind)
{
	return kind == CHUNK_EVENTS || (kind == CHUNK_REMINDER && reader->wants_reminders) ||
	       (kind == CHUNK_CHECKPOINT && reader->checkpoint != CHECKPOINT_SKIPPED);
}

static void take_chunk(struct reader *reader, struct batch *batch)
{
	const struct chunk_header *header = &reader->header;
	struct event_types wanted = reader->wanted;

	if (header->kind == CHUNK_CHECKPOINT && reader->checkpoint >= CHECKPOINT_WANTED) {
		/* Its open calls may have been seen to start, and must not start twice. */
		wanted = (struct event_types){};
		event_types_add_groups(&wanted, WL_GROUP_BIT(META));
		reader->checkpoint = CHECKPOINT_TAKEN;
	} else if (header->kind == CHUNK_CHECKPOINT) {
		reader->wants_reminders |= reader->checkpoint == CHECKPOINT_WHOLE;
	} else if (reader->checkpoint != CHECKPOINT_WANTED) {
		reader->checkpoint = CHECKPOINT_SKIPPED;
	}
	reader->knows_count = true;
	reader->counted = header->counted_before;
	if (header->kind == CHUNK_END) {
		reader->ended = true;
		reader->incomplete |= !reader->follows &&
				      reader->scanner.offset < reader->scanner.size;
	}
	if (!needs_chunk(reader, header->kind))
		return;
	if (!decode_batch(reader->decoder, header, reader->scanner.payload->data, &wanted, batch)) {
		enter_gap(reader);
		return;
	}
	reader->counted += header->nr_counted;
	reader->time = MAX(header->start_time, header->last_counted_time);
	if (batch->nr_events)
		reader->time = MAX(reader->time, batch->heads[batch->nr_events - 1].time);
}

static int step(struct reader *reader, struct batch *batch)
{
	struct scanner *scanner = &reader->scanner;
	u64 size = scanner->size;
	int got = reader->has_chunk ? SCAN_CHUNK : scanner_next(scanner, &reader->header);

	switch (got) {
	case SCAN_CHUNK:
		reader->has_chunk = reader->in_gap;
		if (reader->in_gap)
			report_gap(reader, batch, reader->header.start_time,
				   reader->header.counted_before);
		else
			take_chunk(reader, batch);
		return 0;
	case SCAN_BAD_PAYLOAD:
		reader->incomplete = true;
		reader->in_gap |= needs_chunk(reader, reader->header.kind);
		return 0;
	case SCAN_BAD_BYTES:
		enter_gap(reader);
		return 0;
	case SCAN_NO_MORE:
		if (reader->follows)
			return scanner->size > size ? 0 : -EAGAIN;
		if (reader->in_gap)
			report_gap(reader, batch, scanner->bounds.last_time,
				   scanner->bounds.nr_counted);
		reader->incomplete = true;
		reader->ended = true;
		return 0;
	default:
		return got;
	}
}

static void fill(struct reader *reader, struct delivery *delivery)
{
	int err = 0;

	batch_clear(delivery->batch, 0);
	while (!err && !reader->ended && !delivery->batch->nr_events && !reader->stopping)
		err = step(reader, delivery->batch);
	reader->data_bytes += delivery->batch->data->len;
	if (reader->data_bytes > MIN_DATA_BUDGET + MAX_DATA_EXPANSION * reader->scanner.size) {
		batch_clear(delivery->batch, 0);
		err = fail(-EFBIG, "%s unpacks to over %d times its size, as no recording does",
			   reader->scanner.path, MAX_DATA_EXPANSION);
	}
	delivery->result = err ?: delivery->batch->nr_events > 0;
	delivery->incomplete = reader->incomplete;
	delivery->offset = reader->scanner.offset;
	if (err && err != -EAGAIN)
		delivery->error_text = g_strdup(failure());
}

/* The reader itself in the queue ends it. */
static void *prefetch(void *context)
{
	struct reader *reader = context;

	for (void *next; (next = g_async_queue_pop(reader->empty)) != reader;) {
		struct delivery *delivery = next;
		bool is_last;

		fill(reader, delivery);
		is_last = delivery->result <= 0;
		g_async_queue_push(reader->full, delivery);
		if (is_last)
			break;
	}
	return NULL;
}

static void start_prefetching(struct reader *reader)
{
	reader->thread = g_thread_try_new("wakeline-read", prefetch, reader, NULL);
	for (int i = 1; reader->thread && i < NR_DELIVERIES; i++) {
		reader->deliveries[i].batch = batch_create(1);
		g_async_queue_push(reader->empty, &reader->deliveries[i]);
	}
}

static int next_delivery(struct reader *reader)
{
	struct delivery *delivery = reader->current;

	if (!reader->stream.progress && !reader->follows && reader->scanner.size >= MIN_PREFETCHED)
		start_prefetching(reader);
	if (delivery->result > 0 || delivery->result == -EAGAIN) {
		if (reader->thread) {
			g_async_queue_push(reader->empty, delivery);
			delivery = g_async_queue_pop(reader->full);
		} else {
			fill(reader, delivery);
		}
	}
	reader->current = delivery;
	reader->position = 0;
	reader->stream.incomplete = delivery->incomplete;
	reader->stream.progress = MAX(delivery->offset, 1);
	if (delivery->error_text)
		return fail(delivery->result, "%s", delivery->error_text);
	return delivery->result;
}

static int reader_next(struct stream *stream, struct event *ev)
{
	struct reader *reader = container_of(stream, struct reader, stream);

	if (unlikely(reader->position == reader->current->batch->nr_events)) {
		int got = next_delivery(reader);

		if (got <= 0)
			return got;
	}
	batch_get(reader->current->batch, reader->position++, ev);
	return 1;
}

static void reader_select(struct stream *stream, const struct event_types *wanted)
{
	struct reader *reader = container_of(stream, struct reader, stream);

	if (!stream->progress)
		reader->wanted = *wanted;
}

static int reader_seek(struct stream *stream, u64 time)
{
	struct reader *reader = container_of(stream, struct reader, stream);

	scanner_seek(&reader->scanner, time);
	if (reader->scanner.offset != sizeof(struct file_header)) {
		reader->knows_count = false;
		reader->time = time;
	}
	return 0;
}

static void reader_destroy(struct stream *stream)
{
	struct reader *reader = container_of(stream, struct reader, stream);

	if (reader->thread) {
		reader->stopping = true;
		g_async_queue_push_front(reader->empty, reader);
		g_thread_join(reader->thread);
	}
	for (int i = 0; i < NR_DELIVERIES; i++) {
		batch_destroy(reader->deliveries[i].batch);
		g_free(reader->deliveries[i].error_text);
	}
	g_async_queue_unref(reader->full);
	g_async_queue_unref(reader->empty);
	decoder_destroy(reader->decoder);
	scanner_release(&reader->scanner);
	g_free(reader);
}

static int create(int fd, const char *path, bool follows, struct stream **stream)
{
	static const struct stream_ops ops = {
		.next = reader_next,
		.select = reader_select,
		.seek = reader_seek,
		.destroy = reader_destroy,
	};
	struct reader *reader = g_new0(struct reader, 1);
	int err = scanner_open(&reader->scanner, fd, path);

	reader->follows = follows;
	reader->current = &reader->deliveries[0];
	reader->current->batch = batch_create(1);
	reader->current->result = 1;
	reader->full = g_async_queue_new();
	reader->empty = g_async_queue_new();
	reader->decoder = decoder_create();
	reader->knows_count = true;
	memset(&reader->wanted, 0xff, sizeof(reader->wanted));
	reader->stream = (struct stream){
		.ops = &ops,
		.has_bounds = reader->scanner.bounds.nr_counted && !follows,
		.first_time = reader->scanner.bounds.first_time,
		.last_time = reader->scanner.bounds.last_time,
		.progress_total = follows ? 0 : reader->scanner.size,
	};
	if (err) {
		reader_destroy(&reader->stream);
		return err;
	}
	*stream = &reader->stream;
	return 0;
}

int reader_create(int fd, const char *path, struct stream **stream)
{
	return create(fd, path, false, stream);
}

int reader_create_following(int fd, const char *path, struct stream **stream)
{
	return create(fd, path, true, stream);
}

bool reader_recognises(const u8 *head, size_t size)
{
	return size && !memcmp(head, FILE_MAGIC, MIN(size, strlen(FILE_MAGIC)));
}

static bool detect(const char *path, const u8 *head, size_t size)
{
	return reader_recognises(head, size);
}

static int open_file(const char *path, struct stream **stream)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno("%s", path) : reader_create(fd, path, stream);
}

static const struct input_format wakeline_format = { "Wakeline", detect, open_file };
REGISTER_INPUT_FORMAT(wakeline_format);
