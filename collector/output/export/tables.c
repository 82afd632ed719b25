// SPDX-License-Identifier: GPL-2.0-only
/* Makes each table's rows, in the order of the columns in table_schemas.c. */
#include "output/export/tables.h"

#include "analysis/call_stats.h"
#include "analysis/disks.h"
#include "analysis/waits.h"
#include "base/errno_name.h"
#include "trace/schema.h"

struct tables {
	struct export_job *job;
	const struct row_sink *sink;
	struct catalog *catalog;
	struct disks *disks;
	struct call_stats *stats;
};

static struct cell number_if(bool known, u64 value)
{
	return (struct cell){ known ? CELL_NUMBER : CELL_NULL, (s64)value };
}

static struct cell number(u64 value)
{
	return number_if(true, value);
}

static struct cell text(const char *value)
{
	return (struct cell){ value && *value ? CELL_TEXT : CELL_NULL, .text = value };
}

static struct cell thread_id(const struct thread *thread)
{
	return number_if(thread, thread ? thread->index : 0);
}

#define THREAD_CELLS(thread)                                                \
	thread_id(thread), number_if(thread, (thread) ? (thread)->tid : 0), \
		text((thread) ? (thread)->comm : NULL)
#define SPAN_CELLS(start, end) number(start), number(end), number((end) - (start))
#define PART_CELLS(total, self)                                                       \
	number((total)->ns[CALL_CPU]), number((total)->ns[CALL_RUNNABLE]),            \
		number(call_times_blocked(total)), number((total)->ns[CALL_UNKNOWN]), \
		number(call_times_wall(self)), number((self)->ns[CALL_CPU])

/* The cells that the timeline shares with its sources: thread, span and a name. */
#define TIMELINE_CELLS 7
#define TIMELINE_SOURCES                                                                \
	(TABLE_BIT(TABLE_STATES) | TABLE_BIT(TABLE_CALLS) | TABLE_BIT(TABLE_SYSCALLS) | \
	 TABLE_BIT(TABLE_IO) | TABLE_BIT(TABLE_PATH))

static bool wanted(const struct tables *tables, enum table_id table)
{
	u32 asked = tables->sink->tables;

	return (asked | (asked & TABLE_BIT(TABLE_TIMELINE) ? TIMELINE_SOURCES : 0)) &
	       TABLE_BIT(table);
}

static void put_row(const struct tables *tables, enum table_id table, const struct cell *cells,
		    u32 count)
{
	const struct row_sink *sink = tables->sink;
	struct cell shared[TIMELINE_CELLS + 1];

	if (sink->tables & TABLE_BIT(table))
		sink->row(sink->context, table, cells, count);
	if (!(sink->tables & TABLE_BIT(TABLE_TIMELINE) && TIMELINE_SOURCES & TABLE_BIT(table)))
		return;
	memcpy(shared, cells, TIMELINE_CELLS * sizeof(*cells));
	shared[TIMELINE_CELLS] = text(table_schemas[table].name);
	sink->row(sink->context, TABLE_TIMELINE, shared, ARRAY_SIZE(shared));
}

#define ROW(tables, table, ...)                                   \
	do {                                                      \
		const struct cell cells[] = { __VA_ARGS__ };      \
		put_row(tables, table, cells, ARRAY_SIZE(cells)); \
	} while (0)

static void on_call(void *context, const struct call *call)
{
	const struct tables *tables = context;
	g_autofree char *flags = call->flags ? call_flags_text(call->flags) : NULL;

	if (thread_filter_wants(&tables->job->filter, call->thread))
		ROW(tables, TABLE_CALLS, THREAD_CELLS(call->thread),
		    SPAN_CELLS(call->start, call->end), text(call->node->symbol->name),
		    text(call->flags & CALL_SPAN ? "span" : "function"), number(call->node->depth),
		    number(call->node->index), PART_CELLS(&call->total, &call->self), text(flags));
}

static void on_syscall(void *context, const struct thread *thread, const struct syscall_span *span)
{
	const struct tables *tables = context;
	const struct object *object = timeline_object(tables->job->timeline, span->object);
	bool returned = !(span->flags & SYSCALL_NO_EXIT);

	if (export_wants(tables->job, thread))
		ROW(tables, TABLE_SYSCALLS, THREAD_CELLS(thread),
		    SPAN_CELLS(span->start, span->end),
		    text(catalog_name(tables->catalog, thread->host, WL_EV_SYSCALL_NAME, span->id)),
		    number_if(returned, span->ret),
		    text(returned && is_errno(span->ret) ? errno_name(span->ret) : NULL),
		    text(object ? object->name : NULL),
		    text(timeline_text(tables->job->timeline, span->path)));
}

static void on_disk_request(void *context, const struct disk_request *request)
{
	const struct tables *tables = context;
	const struct export_job *job = tables->job;
	const struct thread *thread = request->submitters[0].thread;

	if (request->repeated || request->before_window)
		return;
	if (thread ? thread_filter_wants(&job->filter, thread) : !job->filter.wants)
		ROW(tables, TABLE_IO, THREAD_CELLS(thread),
		    SPAN_CELLS(request->queued, request->completed),
		    text(catalog_name(tables->catalog, request->host, WL_EV_DEVICE_NAME,
				      request->dev)),
		    text(enumerated_name(FIELD_BLOCK_OP, request->op)), number(request->sector),
		    number(request->bytes),
		    number_if(request->start_known, request->issued - request->queued),
		    number(request->failed));
}

static void on_packet(void *context, const struct event *ev)
{
	const struct tables *tables = context;
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	g_autofree char *source = NULL;
	g_autofree char *destination = NULL;
	struct wl_addresses addresses;

	if (ev->flags & EVENT_CONTEXT)
		return;
	if (ev->size >= sizeof(addresses)) {
		memcpy(&addresses, ev->data, sizeof(addresses));
		source = endpoint_text(addresses.source, packet->ports >> 16);
		destination = endpoint_text(addresses.destination, packet->ports);
	}
	ROW(tables, TABLE_PACKETS, number(ev->host), number(ev->time),
	    text(catalog_name(tables->catalog, ev->host, WL_EV_INTERFACE_NAME, packet->ifindex)),
	    text(ev->type == WL_EV_NET_DEV_QUEUE ? "sent" : "received"), number(packet->protocol),
	    text(source), text(destination), number(packet->bytes));
}

static void listen_for_rows(struct tables *tables)
{
	struct export_job *job = tables->job;
	struct timeline_listener syscalls = { .syscall = on_syscall, .context = tables };
	struct timeline_listener packets = { WL_GROUP_BIT(NET), on_packet, .context = tables };

	if (wanted(tables, TABLE_CALLS))
		calls_observe(job->calls, &(struct call_observer){ tables, on_call });
	if (wanted(tables, TABLE_FUNCTIONS))
		tables->stats = call_stats_create(job->calls, &job->filter, false);
	if (wanted(tables, TABLE_SYSCALLS))
		timeline_listen(job->timeline, &syscalls);
	if (wanted(tables, TABLE_PACKETS))
		timeline_listen(job->timeline, &packets);
	if (wanted(tables, TABLE_IO))
		tables->disks = disks_watch(job->timeline,
					    &(struct disks_sink){ on_disk_request, NULL, tables });
}

static void write_trace(const struct tables *tables)
{
	static const char *const properties[] = { "hostname", "kernel", "arch", "backend",
						  "groups" };
	const struct trace *trace = tables->job->trace;

	ROW(tables, TABLE_TRACE, text("start_realtime_ns"),
	    number_if(trace->start_realtime_ns, trace->start_realtime_ns));
	ROW(tables, TABLE_TRACE, text("start_ns"), number(tables->job->timeline->start));
	ROW(tables, TABLE_TRACE, text("end_ns"), number(tables->job->timeline->end));
	ROW(tables, TABLE_TRACE, text("lost"), number(trace->lost));
	ROW(tables, TABLE_TRACE, text("complete"), number(trace_is_complete(trace)));
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		ROW(tables, TABLE_TRACE, text(properties[i]),
		    text(catalog_property(tables->catalog, 0, properties[i])));
	for (guint i = 0; i < tables->catalog->notes->len; i++)
		ROW(tables, TABLE_TRACE, text("note"), text(tables->catalog->notes->pdata[i]));

	for (guint i = 0; i < trace->losses->len; i++) {
		const struct loss *loss = &g_array_index(trace->losses, struct loss, i);

		ROW(tables, TABLE_LOSSES, number(loss->host),
		    number_if(loss->cpu != CPU_UNKNOWN, loss->cpu),
		    SPAN_CELLS(loss->start, loss->end), number(loss->count),
		    text(enumerated_name(FIELD_LOSS, loss->cause)));
	}
}

static void write_thread(const struct tables *tables, const struct thread *thread)
{
	const struct timeline *timeline = tables->job->timeline;
	const struct life *life = states_life(timeline->states, thread);
	struct times times;

	states_times(timeline->states, thread, timeline->end, &times);
	ROW(tables, TABLE_THREADS, number(thread->index), number(thread->host),
	    number(thread->process->pid), number(thread->tid), text(thread->comm),
	    text(thread->process->command_line), thread_id(thread->parent),
	    number(!!(thread->flags & WL_TASK_KERNEL)), number_if(life, life ? life->start : 0),
	    number_if(life, life ? life->end : 0), number_if(life, times.ns[STATE_RUNNING]),
	    number_if(life, times.ns[STATE_RUNNABLE]), number_if(life, times_asleep(&times)),
	    number_if(life, times.ns[STATE_UNKNOWN]));
}

static void write_states(const struct tables *tables, const struct thread *thread)
{
	const struct timeline *timeline = tables->job->timeline;
	struct interval interval;

	for (u64 i = 0; series_get(timeline_states(timeline, thread), i, &interval); i++)
		ROW(tables, TABLE_STATES, THREAD_CELLS(thread),
		    SPAN_CELLS(interval.start, interval.end), text(state_names[interval.state]),
		    number_if(interval.state <= STATE_RUNNABLE && interval.cpu != CPU_UNKNOWN,
			      interval.cpu),
		    thread_id(timeline_thread(timeline, interval.waker)));
}

static void write_threads(const struct tables *tables)
{
	for (guint i = 0; i < tables->catalog->threads->len; i++) {
		const struct thread *thread = tables->catalog->threads->pdata[i];

		/* Beside other tables all are listed, since wakers and the path refer to them. */
		if (tables->sink->tables != TABLE_BIT(TABLE_THREADS) ||
		    export_wants(tables->job, thread))
			write_thread(tables, thread);
		if (wanted(tables, TABLE_STATES) && export_wants(tables->job, thread))
			write_states(tables, thread);
	}
}

static void write_stacks(const struct tables *tables)
{
	const struct call_tree *tree = calls_tree(tables->job->calls);

	for (u32 i = 0; i < tree->nodes->len; i++) {
		const struct call_node *node = call_tree_node(tree, i);

		ROW(tables, TABLE_STACKS, number(i),
		    number_if(node->parent, node->parent ? node->parent->index : 0),
		    text(node->symbol->name));
	}
}

static void write_functions(const struct tables *tables)
{
	g_autoptr(GPtrArray) functions = call_stats_functions(tables->stats, BY_WALL);

	for (guint i = 0; i < functions->len; i++) {
		const struct function_stats *function = functions->pdata[i];
		const struct histogram *durations = function_durations(function);
		const struct call_totals *totals = &function->totals;
		const struct symbol *symbol = totals->symbol;

		ROW(tables, TABLE_FUNCTIONS, text(symbol->name),
		    text(symbol->binary ? symbol->binary->path : NULL), text(symbol->file),
		    number_if(symbol->line, symbol->line), number(totals->calls),
		    number(call_times_wall(&totals->total)),
		    PART_CELLS(&totals->total, &totals->self), number(durations->min),
		    number(histogram_percentile(durations, 50)),
		    number(histogram_percentile(durations, 99)), number(function_max_ns(function)),
		    number(totals->probe_ns), number(symbol->truncated));
	}
}

static int write_path(const struct tables *tables)
{
	struct path_query query;
	struct segment segment;
	struct path *path;
	int got = export_choose_path(tables->job, &query);

	if (got <= 0)
		return got;
	path = path_create(tables->job->paths, &query);
	for (u64 i = 0; path_segment(path, i, &segment); i++) {
		const struct thread *thread =
			timeline_thread(tables->job->timeline, segment.thread);
		struct wait wait;

		segment_wait(tables->job->paths, &segment, &wait);
		ROW(tables, TABLE_PATH, THREAD_CELLS(thread),
		    SPAN_CELLS(segment.start, segment.end), text(state_names[segment.state]),
		    text(wait.function), text(wait.syscall), text(wait.object),
		    number(!!(segment.flags & SEGMENT_INFERRED)));
	}
	got = spool_error(path->spool);
	path_destroy(path);
	return got;
}

int tables_write(struct export_job *job, const struct row_sink *sink)
{
	struct tables tables = { job, sink, job->trace->catalog };
	int err;

	export_prepare(job, (wanted(&tables, TABLE_PATH) ? PATH_KEEP : 0) |
				    (wanted(&tables, TABLE_STATES) ? KEEP_STATES : 0));
	listen_for_rows(&tables);
	err = export_load(job);
	if (!err && wanted(&tables, TABLE_PATH))
		err = write_path(&tables);
	if (!err) {
		write_trace(&tables);
		write_threads(&tables);
		write_stacks(&tables);
		err = spool_error(job->timeline->spool);
	}
	if (!err && tables.stats)
		write_functions(&tables);
	call_stats_destroy(tables.stats);
	g_clear_pointer(&tables.disks, disks_destroy);
	return err;
}
