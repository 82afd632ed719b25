// SPDX-License-Identifier: GPL-2.0-only
/* A trace file as a stream: which chunks are needed, and what damage between them means. */
#include "trace/reader.h"

#include <fcntl.h>

#include "trace/file/prefetch.h"
#include "trace/file/threads.h"
#include "trace/input.h"

/* Below this size a thread costs more than it saves. */
#define MIN_PREFETCHED (256U << 10)

/* Texts are kept once read, so a small file must not unpack to gigabytes of them. */
#define MAX_DATA_EXPANSION 256
#define MIN_DATA_BUDGET (256U << 20)

enum checkpoint_use {
	CHECKPOINT_WHOLE, /* reading starts here */
	CHECKPOINT_SKIPPED,
	CHECKPOINT_WANTED, /* after damage: its definitions make up for those that were lost */
	CHECKPOINT_TAKEN,
};

struct reader {
	struct stream stream;
	bool follows;
	bool economises;
	bool has_path; /* at which the file can be opened again */
	struct scanner scanner;
	struct prefetch *prefetch; /* from the first event on */
	struct event_choice choice;

	const struct batch *batch; /* the chunk's, or own */
	u32 position;
	struct batch *own; /* empty, or with the loss that stands for a gap */
	struct fetched *chunk;
	int error;
	char *error_text;

	enum checkpoint_use checkpoint;
	bool wants_definitions;
	bool ended;
	bool in_gap;
	bool has_chunk; /* read, but put off until the gap before it is reported */
	bool knows_count;
	u64 counted; /* in the file, before the next chunk */
	u64 time;
	u64 data_bytes;
};

static void enter_gap(struct reader *reader)
{
	reader->stream.incomplete = true;
	reader->in_gap = true;
}

/* Damage is a loss on all CPUs, up to the next good chunk. */
static void report_gap(struct reader *reader, u64 end, u64 counted)
{
	u64 start = reader->time ?: MIN(reader->scanner.bounds.first_time, end);
	struct event ev = event_definition(WL_EV_LOST, start, NULL, 0);

	ev.lost.cause = WL_LOSS_DAMAGED;
	ev.lost.count = reader->knows_count ? counted - MIN(counted, reader->counted) : 0;
	ev.lost.duration_ns = end - MIN(end, start);
	batch_append(reader->own, &ev);
	reader->counted = counted;
	reader->in_gap = false;
	reader->wants_definitions = true;
	reader->checkpoint = CHECKPOINT_WANTED;
}

static bool needs_chunk(const struct reader *reader, u32 kind)
{
	return kind == CHUNK_EVENTS || (kind == CHUNK_DEFINITIONS && reader->wants_definitions) ||
	       (kind == CHUNK_CHECKPOINT && reader->checkpoint != CHECKPOINT_SKIPPED);
}

static int take_batch(struct reader *reader, const struct batch *batch)
{
	const struct chunk_header *header = &reader->chunk->header;

	reader->data_bytes += batch->data->len;
	if (reader->data_bytes > MIN_DATA_BUDGET + MAX_DATA_EXPANSION * reader->chunk->file_size)
		return fail(-EFBIG, "%s unpacks to over %d times its size, as no recording does",
			    reader->scanner.path, MAX_DATA_EXPANSION);
	reader->counted += header->nr_counted;
	reader->time = MAX(header->start_time, header->last_counted_time);
	if (batch->nr_events) {
		reader->time = MAX(reader->time, batch->heads[batch->nr_events - 1].time);
		reader->batch = batch;
	}
	return 0;
}

static int take_chunk(struct reader *reader)
{
	const struct chunk_header *header = &reader->chunk->header;
	struct event_choice choice = reader->choice;
	const struct batch *batch;

	if (header->kind == CHUNK_CHECKPOINT && reader->checkpoint >= CHECKPOINT_WANTED) {
		/* Its open calls may have been seen to start, and must not start twice. */
		choice.wanted = (struct event_types){};
		event_types_add_groups(&choice.wanted, WL_GROUP_BIT(META));
		reader->checkpoint = CHECKPOINT_TAKEN;
	} else if (header->kind == CHUNK_CHECKPOINT) {
		reader->wants_definitions |= reader->checkpoint == CHECKPOINT_WHOLE;
	} else if (reader->checkpoint != CHECKPOINT_WANTED) {
		reader->checkpoint = CHECKPOINT_SKIPPED;
	}
	reader->knows_count = true;
	reader->counted = header->counted_before;
	if (header->kind == CHUNK_END) {
		reader->ended = true;
		reader->stream.incomplete |= !reader->follows &&
					     reader->chunk->offset < reader->chunk->file_size;
	}
	if (!needs_chunk(reader, header->kind))
		return 0;
	batch = prefetch_decode(reader->prefetch, reader->chunk, &choice);
	if (batch)
		return take_batch(reader, batch);
	enter_gap(reader);
	return 0;
}

static int step(struct reader *reader)
{
	const struct file_bounds *bounds = &reader->scanner.bounds;
	const struct fetched *chunk;

	if (!reader->has_chunk)
		reader->chunk = prefetch_next(reader->prefetch);
	chunk = reader->chunk;
	reader->stream.progress = MAX(chunk->offset, 1);
	switch (chunk->found) {
	case SCAN_CHUNK:
		reader->has_chunk = reader->in_gap;
		if (!reader->in_gap)
			return take_chunk(reader);
		report_gap(reader, chunk->header.start_time, chunk->header.counted_before);
		return 0;
	case SCAN_BAD_PAYLOAD:
		reader->stream.incomplete = true;
		reader->in_gap |= needs_chunk(reader, chunk->header.kind);
		return 0;
	case SCAN_BAD_BYTES:
		enter_gap(reader);
		return 0;
	case SCAN_NO_MORE:
		if (reader->follows)
			return chunk->file_grew ? 0 : -EAGAIN;
		if (reader->in_gap)
			report_gap(reader, bounds->last_time, bounds->nr_counted);
		reader->stream.incomplete = true;
		reader->ended = true;
		return 0;
	default:
		return chunk->found;
	}
}

/* Out of line, so that reader_next() has no registers to save. */
static __attribute__((noinline)) int first_of_next_batch(struct reader *reader, struct event *ev)
{
	int err = 0;

	if (reader->error)
		return fail(reader->error, "%s", reader->error_text);
	if (!reader->prefetch) {
		bool is_large = !reader->follows && !reader->economises &&
				reader->scanner.size >= MIN_PREFETCHED;

		reader->choice.bare = reader->stream.bare;
		reader->prefetch = prefetch_create(&reader->scanner, &reader->choice,
						   is_large ? chunk_threads() : 0);
	}
	batch_clear(reader->own, 0);
	reader->batch = reader->own;
	reader->position = 0;
	if (reader->scanner.fd < 0 && !reader->ended)
		err = scanner_reopen(&reader->scanner, input_file(reader->scanner.path));
	while (!err && !reader->ended && !reader->batch->nr_events)
		err = step(reader);
	if (reader->economises && reader->has_path)
		scanner_close(&reader->scanner);
	if (err && error_code(err) != -EAGAIN) {
		reader->error = err;
		reader->error_text = g_strdup(failure(err));
	}
	if (err || !reader->batch->nr_events)
		return err;
	batch_get(reader->batch, reader->position++, ev);
	return 1;
}

static int reader_next(struct stream *stream, struct event *ev)
{
	struct reader *reader = container_of(stream, struct reader, stream);

	if (unlikely(reader->position == reader->batch->nr_events))
		return first_of_next_batch(reader, ev);
	batch_get(reader->batch, reader->position++, ev);
	return 1;
}

static void reader_select(struct stream *stream, const struct event_types *wanted)
{
	struct reader *reader = container_of(stream, struct reader, stream);

	if (!reader->prefetch)
		reader->choice.wanted = *wanted;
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

static void reader_economise(struct stream *stream)
{
	struct reader *reader = container_of(stream, struct reader, stream);

	reader->economises = true;
	if (reader->has_path)
		scanner_close(&reader->scanner);
}

static void reader_destroy(struct stream *stream)
{
	struct reader *reader = container_of(stream, struct reader, stream);

	prefetch_destroy(reader->prefetch);
	batch_destroy(reader->own);
	scanner_release(&reader->scanner);
	g_free(reader->error_text);
	g_free(reader);
}

static int create(int fd, const char *path, bool follows, struct stream **stream)
{
	static const struct stream_ops ops = {
		.next = reader_next,
		.select = reader_select,
		.seek = reader_seek,
		.destroy = reader_destroy,
		.economise = reader_economise,
	};
	struct reader *reader = g_new0(struct reader, 1);
	int err = scanner_open(&reader->scanner, fd, path);

	reader->follows = follows;
	reader->own = batch_create(1);
	reader->batch = reader->own;
	reader->knows_count = true;
	memset(&reader->choice.wanted, 0xff, sizeof(reader->choice.wanted));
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
	int fd = open(input_file(path), O_RDONLY | O_CLOEXEC);
	int err = fd < 0 ? fail_errno("%s", path) : reader_create(fd, path, stream);

	if (!err)
		container_of(*stream, struct reader, stream)->has_path = true;
	return err;
}

static const struct input_format wakeline_format = { "Wakeline", detect, open_file };
REGISTER_INPUT_FORMAT(wakeline_format);
