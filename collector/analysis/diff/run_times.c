// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each segment is filed under what it means, and under the round trips that it lay in:
 *
 *	app  === write ..... read = write ..... read =======
 *	db             =====              =====
 *	             |---------- to db -----------|
 *
 * The brief work between two questions to one peer belongs to them, since it comes with each.
 * A walk goes backwards, so it meets a trip's answer before all that the trip holds.
 */
#include "analysis/diff/run_times.h"

#include <xxhash.h>

#include "analysis/samples/frames.h"

/* The work between two trips is brief up to this, or to a few times the trip's own length. */
#define BRIEF_WORK_NS NSEC_PER_MSEC
#define BRIEF_TRIP_LENGTHS 3

const char *name_without_numbers(const char *name)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (const char *at = name; *at; at++)
		if (!g_ascii_isdigit(*at))
			g_string_append_c(text, *at);
		else if (!g_ascii_isdigit(at[1]))
			g_string_append_c(text, 'N');
	return g_intern_string(text->str);
}

static const char *converted(GHashTable *cache, const char *text,
			     const char *(*convert)(const char *text))
{
	const char *result = text ? g_hash_table_lookup(cache, text) : NULL;

	if (!result && text) {
		result = convert(text);
		g_hash_table_insert(cache, (void *)text, (void *)result);
	}
	return result;
}

static const char *lasting(struct run_times *times, const char *text)
{
	return converted(times->lasting, text, g_intern_string);
}

static const char *program_of(struct run_times *times, const char *comm)
{
	return converted(times->programs, comm, name_without_numbers);
}

guint meaning_hash(const void *meaning)
{
	return XXH3_64bits(meaning, sizeof(struct meaning));
}

gboolean meaning_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct meaning));
}

static struct spent *spent_on(struct run_times *times, const struct meaning *meaning,
			      const char *comm)
{
	struct spent *spent = g_hash_table_lookup(times->by_meaning, meaning);

	if (!spent) {
		spent = g_new0(struct spent, 1);
		spent->meaning = *meaning;
		spent->comm = comm;
		g_hash_table_add(times->by_meaning, spent);
		g_ptr_array_add(times->spent, spent);
	}
	if (spent->comm != comm)
		spent->comm = meaning->program;
	return spent;
}

static void join_batches(struct run_times *times)
{
	for (u32 to = 0; to < NR_BATCHES; to++) {
		bool is_used = to < NR_BATCHES / 2;
		u32 from = 2 * to;

		times->batch_paths[to] =
			is_used ? times->batch_paths[from] + times->batch_paths[from + 1] : 0;
		for (guint i = 0; i < times->spent->len; i++) {
			double *ns = ((struct spent *)times->spent->pdata[i])->batch_ns;

			ns[to] = is_used ? ns[from] + ns[from + 1] : 0;
		}
	}
	times->walks_per_batch *= 2;
}

static void on_paths(void *context, u64 count)
{
	struct run_times *times = context;

	if (times->nr_walks == NR_BATCHES * times->walks_per_batch)
		join_batches(times);
	times->batch = times->nr_walks++ / times->walks_per_batch;
	times->batch_paths[times->batch] += count;
	times->nr_paths += count;
	times->nr_trips = 0;
}

static const char *remote_address(struct run_times *times, const struct object *socket)
{
	const char *address = g_hash_table_lookup(times->lasting, socket);

	if (!address) {
		g_autofree char *text =
			endpoint_text(socket->addresses.destination, socket->remote_port);

		address = g_intern_string(text);
		g_hash_table_insert(times->lasting, (void *)socket, (void *)address);
	}
	return address;
}

/* A server that was not recorded has only its address, which a comparison may have to overlook. */
static const char *peer_name(struct run_times *times, const struct timeline *timeline,
			     const struct round_trip *trip)
{
	const struct object *connection = timeline_object(timeline, trip->object);
	const struct thread *server = timeline_thread(timeline, trip->server);

	if (server) {
		const struct thread *leader =
			catalog_find_thread(timeline->catalog, server->host, server->process->pid);

		return lasting(times, (leader ?: server)->comm);
	}
	return connection->remote_port ? remote_address(times, connection) :
					 lasting(times, connection->name);
}

static u64 start_with_work_before(struct series *trips, u64 index, const struct round_trip *trip)
{
	u64 brief = MAX(BRIEF_WORK_NS, BRIEF_TRIP_LENGTHS * (trip->answered - trip->asked));
	struct round_trip earlier;

	if (series_get(trips, index - 1, &earlier) && earlier.answered <= trip->asked &&
	    trip->asked - earlier.answered <= brief)
		return earlier.answered;
	return trip->asked;
}

static void open_trip(struct run_times *times, const char *peer, u64 from, u64 to,
		      struct meaning *counted)
{
	u32 depth = 0;

	while (depth < times->nr_trips && times->trips[depth].peer != peer)
		depth++;
	if (depth < times->nr_trips && times->trips[depth].from <= to) {
		times->trips[depth].from = MIN(times->trips[depth].from, from);
	} else {
		while (depth && times->trips[depth - 1].from >= to)
			depth--;
		depth = MIN(depth, MAX_NESTED_TRIPS - 1);
		times->trips[depth] = (struct open_trip){ peer, from, to };
	}
	times->nr_trips = depth + 1;
	for (u32 i = 0; i < times->nr_trips; i++)
		counted->peers[i] = times->trips[i].peer;
}

/* Those whose answers were read in this segment. */
static void open_trips(struct run_times *times, struct paths *paths, const struct segment *segment,
		       const char *comm, u64 count)
{
	struct series *own =
		messages_round_trips(graph_messages(paths_graph(paths)), segment->thread);
	struct round_trip trip;

	for (u64 i = own ? series_count_until(own, segment->end) : 0;
	     series_get(own, --i, &trip) && trip.answered > segment->start;) {
		struct meaning meaning = { program_of(times, comm), .state = STATE_NETWORK,
					   .is_trip = true };

		open_trip(times, peer_name(times, paths_timeline(paths), &trip),
			  start_with_work_before(own, i, &trip), trip.answered, &meaning);
		spent_on(times, &meaning, lasting(times, comm))->count += (double)count;
	}
}

static void find_peers(const struct run_times *times, const struct segment *segment,
		       struct meaning *meaning)
{
	u64 middle = segment->start + (segment->end - segment->start) / 2;

	for (u32 i = 0; i < times->nr_trips; i++) {
		if (middle < times->trips[i].from || middle >= times->trips[i].to)
			break;
		meaning->peers[i] = times->trips[i].peer;
	}
}

static const char *futex_variable(struct paths *paths, const struct wait_object *object)
{
	return object->process ? catalog_variable(paths_timeline(paths)->catalog, object->process,
						  object->address) :
				 NULL;
}

static const char *object_of(struct paths *paths, const struct segment *segment,
			     const struct place *place)
{
	const struct wait_object *object = &place->wait.object;

	return segment_evidence(paths, segment)->name ?:
		       object->name		      ?:
							futex_variable(paths, object);
}

static const char *lock_of(struct paths *paths, const struct place *waiter)
{
	if (!waiter || waiter->wait.object.kind != WAIT_FUTEX)
		return NULL;
	return futex_variable(paths, &waiter->wait.object) ?: "";
}

static const char *caller_of(struct run_times *times, const struct full_stack *stack)
{
	const struct symbol *caller = frame_caller(stack->user, stack->known_as);

	return caller ? lasting(times, caller->name) : NULL;
}

struct sampled_pool {
	struct spent *pool;
	u64 count;
};

static void add_sample(void *context, const struct cpu_sample *sample)
{
	const struct sampled_pool *to = context;

	tally_add(&to->pool->stacks, sample->stack, sample->period_ns * to->count);
	to->pool->samples++;
}

static void on_segment(void *context, struct paths *paths, const struct placed_segment *placed)
{
	const struct segment *segment = placed->segment;
	const struct place *place = placed->place;
	const struct full_stack *stack = place->wait.stack;
	u64 ns = (segment->end - segment->start) * placed->count;
	struct run_times *times = context;
	struct meaning meaning = {
		.program = program_of(times, place->comm),
		.function = lasting(times, place->wait.function),
		.syscall = lasting(times, place->wait.syscall),
		.object = lasting(times, object_of(paths, segment, place)),
		.lock = lasting(times, lock_of(paths, placed->waiter)),
		.state = place->state,
		.reason = place->reason,
		.queued = segment->flags & SEGMENT_QUEUED,
	};
	struct spent *spent;

	if (segment->state == STATE_RUNNING && !meaning.queued && !segment->for_request)
		open_trips(times, paths, segment, place->comm, placed->count);
	find_peers(times, segment, &meaning);
	if (stack && stack->known_as && stack->known_as->name == place->wait.function)
		meaning.caller = caller_of(times, stack);
	/* A connection's name is new each time, and there may be millions. */
	if (place->wait.object.kind == WAIT_CHANNEL && !place->reason)
		meaning.object = NULL;
	spent = spent_on(times, &meaning, lasting(times, place->comm));
	spent->ns += (double)ns;
	spent->batch_ns[times->batch] += (double)ns;
	spent->count += (double)placed->count;
	times->ns += ns;
	segment_each_sample(paths, segment, add_sample,
			    &(struct sampled_pool){ spent, placed->count });
}

struct run_times *run_times_create(void)
{
	struct run_times *times = g_new0(struct run_times, 1);

	times->spent = g_ptr_array_new_with_free_func(g_free);
	times->by_meaning = g_hash_table_new(meaning_hash, meaning_equal);
	times->lasting = g_hash_table_new(NULL, NULL);
	times->programs = g_hash_table_new(NULL, NULL);
	times->walks_per_batch = 1;
	times->observer = (struct place_observer){ on_paths, on_segment, times };
	return times;
}

static void move_part(struct spent *to, struct spent *from, const struct spent *whole, double part)
{
	to->ns += whole->ns * part;
	from->ns -= whole->ns * part;
	to->count += whole->count * part;
	from->count -= whole->count * part;
	to->samples += whole->samples * part;
	from->samples -= whole->samples * part;
	for (u32 i = 0; i < NR_BATCHES; i++) {
		to->batch_ns[i] += whole->batch_ns[i] * part;
		from->batch_ns[i] -= whole->batch_ns[i] * part;
	}
}

/* A helper in the C library, or an address in a stripped file, would not match or not help. */
static void divide_by_function(struct run_times *times, struct spent *pool)
{
	g_autoptr(GArray) stacks = tally_ranked(&pool->stacks);
	struct spent whole = *pool;
	u64 sampled_ns = 0;
	double covered;

	for (guint i = 0; i < stacks->len; i++)
		sampled_ns += g_array_index(stacks, struct tally_entry, i).amount;
	covered = (double)time_covered_by_samples((u64)pool->ns, sampled_ns, (u64)pool->samples);
	for (guint i = 0; i < stacks->len; i++) {
		const struct tally_entry *entry = &g_array_index(stacks, struct tally_entry, i);
		const struct full_stack *stack = entry->key;
		struct meaning meaning = whole.meaning;

		if (!stack->known_as)
			continue;
		meaning.sampled = lasting(times, stack->known_as->name);
		meaning.caller = caller_of(times, stack);
		move_part(spent_on(times, &meaning, whole.comm), pool, &whole,
			  covered / whole.ns * (double)entry->amount / (double)sampled_ns);
	}
	tally_release(&pool->stacks);
}

void run_times_finish(struct run_times *times)
{
	for (guint i = 0; i < times->spent->len; i++) {
		struct spent *pool = times->spent->pdata[i];

		if (tally_count(&pool->stacks))
			divide_by_function(times, pool);
	}
}

void run_times_destroy(struct run_times *times)
{
	for (guint i = 0; i < times->spent->len; i++)
		tally_release(&((struct spent *)times->spent->pdata[i])->stacks);
	g_hash_table_unref(times->programs);
	g_hash_table_unref(times->lasting);
	g_hash_table_unref(times->by_meaning);
	g_ptr_array_unref(times->spent);
	g_free(times);
}
