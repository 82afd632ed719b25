// SPDX-License-Identifier: GPL-2.0-only
/*
 * The caller fills batches. Other threads encode them side by side, and then take
 * turns to update the checkpointer and write the chunk. Rotation and snapshots first wait
 * for all batches to come back; those threads are then idle, and the caller does
 * the work itself.
 */
#include "trace/writer.h"

#include <stdatomic.h>

#include "base/units.h"
#include "trace/checkpoint/checkpoint.h"
#include "trace/file/codec.h"
#include "trace/file/flight.h"
#include "trace/file/sink.h"
#include "trace/file/threads.h"

#define MAX_BATCHES 16
/* A time window reads up to this many events before it, unless checkpoints are large. */
#define CHECKPOINT_EVERY (UINT64_C(1) << 19)
#define EVENTS_PER_RESTATED 32

struct writer {
	struct batch *filling;
	int nr_spare; /* batches besides that one */
	struct writer_totals totals;
	bool finished;

	GThread *threads[MAX_CHUNK_THREADS];
	u32 nr_threads;
	u32 max_threads;
	GAsyncQueue *full;
	u64 nr_taken; /* from that queue, under its lock */
	GAsyncQueue *empty;
	atomic_int error;
	char *error_text; /* set before error */
	_Atomic u64 bytes;
	_Atomic u64 missed_switches; /* in the chunks written so far */

	GMutex lock;
	GCond turn_passed;
	u64 turn; /* how many batches have been written */

	/* For the thread whose turn it is. */
	bool in_memory;
	struct sink sink;
	struct flight flight;
	struct encoder *encoder; /* of what is restated */
	struct checkpointer *checkpointer;
	struct batch *restated;
	enum chunk_kind restated_kind;
	u64 nr_restated; /* by the last checkpoint */
	u64 since_checkpoint;
	u64 checkpoint_every;
	u64 lost_in_file;
	u64 missed_before_file;
};

static void keep_error(struct writer *writer, int err)
{
	if (!err || writer->error)
		return;
	writer->error_text = g_strdup(failure(err));
	writer->error = err;
}

static int kept_error(const struct writer *writer)
{
	int err = writer->error;

	return err ? fail(err, "%s", writer->error_text) : 0;
}

static u64 lost_in(const struct batch *batch)
{
	u64 lost = 0;

	for (u32 i = 0; i < batch->nr_events; i++)
		if (batch->heads[i].type == WL_EV_LOST)
			lost += ((const struct wl_lost *)&batch->words[batch->heads[i].row + 1])
					->count;
	return lost;
}

static void put_chunk(struct writer *writer, const struct batch *batch, struct chunk_header header,
		      const u8 *payload)
{
	u64 lost = header.nr_counted < header.nr_events ? lost_in(batch) : 0;
	u64 missed = header.kind != CHUNK_EVENTS ?
			     0 :
			     checkpointer_missed_switches(writer->checkpointer) -
				     writer->missed_switches;

	if (writer->error)
		return;
	writer->lost_in_file += lost;
	writer->missed_switches += missed;
	if (writer->in_memory)
		flight_put(&writer->flight, &header, payload, lost, missed);
	else
		keep_error(writer, sink_put(&writer->sink, header, payload));
	writer->bytes = writer->in_memory ? writer->flight.bytes : writer->sink.size;
}

static void put_restated(struct writer *writer)
{
	struct batch *batch = writer->restated;
	struct chunk_header header;
	const u8 *payload;

	if (!batch->nr_events)
		return;
	payload = encode_batch(writer->encoder, batch, writer->restated_kind, &header);
	put_chunk(writer, batch, header, payload);
	batch_clear(batch, 0);
}

static void restate(void *context, const struct event *ev)
{
	struct writer *writer = context;

	writer->nr_restated += writer->restated_kind == CHUNK_CHECKPOINT;
	batch_append(writer->restated, ev);
	if (batch_is_full(writer->restated))
		put_restated(writer);
}

static void put_checkpoint(struct writer *writer)
{
	if (writer->in_memory)
		flight_start_stretch(&writer->flight, checkpointer_time(writer->checkpointer));
	writer->nr_restated = 0;
	writer->since_checkpoint = 0;
	writer->restated_kind = CHUNK_CHECKPOINT;
	checkpointer_restate(writer->checkpointer);
	put_restated(writer);
}

static bool checkpoint_is_due(const struct writer *writer)
{
	if (writer->in_memory && writer->since_checkpoint &&
	    flight_wants_checkpoint(&writer->flight, checkpointer_time(writer->checkpointer)))
		return true;
	return writer->since_checkpoint >=
	       (writer->checkpoint_every ?:
			MAX(CHECKPOINT_EVERY, EVENTS_PER_RESTATED * writer->nr_restated));
}

/* Writes what a reader that starts late needs in order to understand the batch. */
static void introduce(struct writer *writer, const struct batch *batch)
{
	if (checkpoint_is_due(writer))
		put_checkpoint(writer);
	writer->since_checkpoint += batch->nr_events;
	writer->restated_kind = CHUNK_DEFINITIONS;
	checkpointer_follow(writer->checkpointer, batch);
	put_restated(writer);
}

/* The writer itself in the queue means that no more will come. */
static struct batch *take_full(struct writer *writer, u64 *turn)
{
	void *batch;

	g_async_queue_lock(writer->full);
	batch = g_async_queue_pop_unlocked(writer->full);
	*turn = writer->nr_taken++;
	g_async_queue_unlock(writer->full);
	return batch == writer ? NULL : batch;
}

static void *write_batches(void *context)
{
	struct encoder *encoder = encoder_create();
	struct writer *writer = context;
	u64 turn;

	for (struct batch *batch; (batch = take_full(writer, &turn));) {
		struct chunk_header header;
		const u8 *payload = encode_batch(encoder, batch, CHUNK_EVENTS, &header);

		g_mutex_lock(&writer->lock);
		while (writer->turn != turn)
			g_cond_wait(&writer->turn_passed, &writer->lock);
		introduce(writer, batch);
		put_chunk(writer, batch, header, payload);
		writer->turn++;
		g_cond_broadcast(&writer->turn_passed);
		g_mutex_unlock(&writer->lock);

		batch_clear(batch, 0);
		g_async_queue_push_front(writer->empty, batch);
	}
	encoder_destroy(encoder);
	return NULL;
}

static int add_thread(struct writer *writer)
{
	g_autoptr(GError) error = NULL;
	GThread *thread = g_thread_try_new("wakeline-write", write_batches, writer, &error);

	if (!thread) {
		writer->max_threads = writer->nr_threads;
		return fail(-EAGAIN, "out of memory or of threads for writing the trace: %s",
			    error->message);
	}
	writer->threads[writer->nr_threads++] = thread;
	return 0;
}

int writer_create(const struct writer_config *config, struct writer **out)
{
	struct writer *writer = g_new0(struct writer, 1);
	int err = 0;

	g_mutex_init(&writer->lock);
	g_cond_init(&writer->turn_passed);
	writer->max_threads = chunk_threads();
	writer->full = g_async_queue_new();
	writer->empty = g_async_queue_new_full((GDestroyNotify)batch_destroy);
	writer->filling = batch_create(BATCH_EVENTS);
	writer->restated = batch_create(BATCH_EVENTS);
	writer->encoder = encoder_create();
	writer->checkpointer = checkpointer_create(restate, writer);
	writer->checkpoint_every = config->checkpoint_every;
	writer->in_memory = config->fd < 0;
	writer->flight.keep_ns = config->keep_ns ?: UINT64_MAX;
	writer->flight.keep_bytes = config->keep_bytes ?: UINT64_MAX;
	if (!writer->in_memory)
		err = sink_start(&writer->sink, config->fd);
	writer->bytes = writer->sink.size;
	if (!err)
		err = add_thread(writer);
	if (err) {
		writer_destroy(writer);
		return err;
	}
	*out = writer;
	return 0;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	for (u32 i = 0; i < writer->nr_threads; i++)
		g_async_queue_push(writer->full, writer);
	for (u32 i = 0; i < writer->nr_threads; i++)
		g_thread_join(writer->threads[i]);
	g_cond_clear(&writer->turn_passed);
	g_mutex_clear(&writer->lock);
	g_async_queue_unref(writer->full);
	g_async_queue_unref(writer->empty);
	batch_destroy(writer->filling);
	batch_destroy(writer->restated);
	encoder_destroy(writer->encoder);
	checkpointer_destroy(writer->checkpointer);
	flight_release(&writer->flight);
	sink_release(&writer->sink);
	g_free(writer->error_text);
	g_free(writer);
}

/* Waits only if the other threads have fallen far behind. */
static struct batch *take_empty(struct writer *writer)
{
	if (g_async_queue_length(writer->empty) > 0 || writer->nr_spare == MAX_BATCHES - 1)
		return g_async_queue_pop(writer->empty);
	writer->nr_spare++;
	return batch_create(BATCH_EVENTS);
}

int writer_flush(struct writer *writer)
{
	if (writer->filling->nr_events) {
		/* A batch that no thread has taken yet shows that there are too few. */
		if (g_async_queue_length(writer->full) > 0 &&
		    writer->nr_threads < writer->max_threads)
			add_thread(writer);
		g_async_queue_push(writer->full, writer->filling);
		writer->filling = take_empty(writer);
	}
	return kept_error(writer);
}

int writer_add(struct writer *writer, const struct event *ev)
{
	if (unlikely(ev->type >= WL_MAX_TYPES || !event_schemas[ev->type].name))
		return fail(-EINVAL, "cannot write an event of unknown type %u", ev->type);
	writer->totals.events += event_counts(ev);
	if (unlikely(ev->type == WL_EV_LOST)) {
		writer->totals.lost += ev->lost.count;
		loss_counts_add(&writer->totals.losses, ev->lost.cause, ev->cpu, ev->lost.count);
	}
	batch_append(writer->filling, ev);
	return unlikely(batch_is_full(writer->filling)) ? writer_flush(writer) : 0;
}

struct batch *writer_batch(struct writer *writer)
{
	return writer->filling;
}

int writer_appended(struct writer *writer, u32 count)
{
	writer->totals.events += count;
	return batch_is_full(writer->filling) ? writer_flush(writer) : 0;
}

static int wait_until_idle(struct writer *writer)
{
	struct batch *batches[MAX_BATCHES];

	writer_flush(writer);
	for (int i = 0; i < writer->nr_spare; i++)
		batches[i] = g_async_queue_pop(writer->empty);
	for (int i = 0; i < writer->nr_spare; i++)
		g_async_queue_push(writer->empty, batches[i]);
	return kept_error(writer);
}

int writer_finish(struct writer *writer)
{
	if (!wait_until_idle(writer) && !writer->in_memory && !writer->finished) {
		keep_error(writer, sink_finish(&writer->sink));
		writer->bytes = writer->sink.size;
		writer->finished = true;
	}
	return kept_error(writer);
}

int writer_rotate(struct writer *writer, int fd)
{
	int err = writer->in_memory ? fail(-EINVAL, "a flight recorder has no file to rotate") :
				      writer_finish(writer);

	if (err)
		return err;
	sink_release(&writer->sink);
	writer->finished = false;
	writer->lost_in_file = 0;
	writer->missed_before_file = writer->missed_switches;
	keep_error(writer, sink_start(&writer->sink, fd));
	writer->bytes = writer->sink.size;
	put_checkpoint(writer);
	return kept_error(writer);
}

void writer_hold(struct writer *writer, u64 since)
{
	writer->flight.hold_since = since;
}

struct snapshot {
	struct writer *writer;
	struct sink sink;
	u64 lost;
	u64 missed_switches;
	bool has_window;
};

static void add_text(struct batch *batch, enum wl_event_type type, u64 time, char *text)
{
	struct event ev = event_definition(type, time, text, strlen(text));

	if (type == WL_EV_PROPERTY)
		*strchrnul(text, '=') = '\0';
	batch_append(batch, &ev);
	g_free(text);
}

/* All CPUs' events are dropped together, so the window is common to them. */
static int put_window(struct snapshot *snapshot)
{
	struct writer *writer = snapshot->writer;
	const struct flight *flight = &writer->flight;
	u64 start = flight_start_time(flight),
	    length = checkpointer_time(writer->checkpointer) - start;
	struct chunk_header header;
	const u8 *payload;

	add_text(writer->restated, WL_EV_PROPERTY, start,
		 g_strdup_printf("flight_window_ns=%" PRIu64, length));
	if (flight->cut_short && length < flight->keep_ns && flight->keep_ns != UINT64_MAX)
		add_text(writer->restated, WL_EV_NOTE, start,
			 g_strdup_printf("the flight recorder's %s held only the last %s, not %s",
					 SIZE(flight->keep_bytes), DURATION(length),
					 DURATION(flight->keep_ns)));
	payload = encode_batch(writer->encoder, writer->restated, CHUNK_EVENTS, &header);
	batch_clear(writer->restated, 0);
	snapshot->has_window = true;
	return sink_put(&snapshot->sink, header, payload);
}

static int put_held(void *context, const struct held_chunk *chunk)
{
	struct snapshot *snapshot = context;
	int err = 0;

	if (!snapshot->has_window && chunk->header.kind != CHUNK_CHECKPOINT)
		err = put_window(snapshot);
	snapshot->lost += chunk->lost;
	snapshot->missed_switches += chunk->missed_switches;
	return err ?: sink_put(&snapshot->sink, chunk->header, chunk->payload);
}

int writer_snapshot(struct writer *writer, int fd, struct writer_totals *written)
{
	struct snapshot snapshot = { .writer = writer };
	int err = wait_until_idle(writer);

	if (err)
		return err;
	if (writer->in_memory) {
		err = sink_start(&snapshot.sink, fd) ?:
			      flight_for_each(&writer->flight, put_held, &snapshot);
	} else {
		err = sink_start_copy(&snapshot.sink, fd, &writer->sink);
		snapshot.lost = writer->lost_in_file;
		snapshot.missed_switches = writer->missed_switches - writer->missed_before_file;
	}
	if (!err && !writer->finished)
		err = sink_finish(&snapshot.sink);
	if (written)
		*written = (struct writer_totals){ snapshot.sink.bounds.nr_counted, snapshot.lost,
						   snapshot.sink.size, snapshot.missed_switches };
	sink_release(&snapshot.sink);
	return err;
}

struct writer_totals writer_totals(const struct writer *writer)
{
	struct writer_totals totals = writer->totals;

	totals.bytes = writer->bytes;
	totals.missed_switches = writer->missed_switches;
	return totals;
}
