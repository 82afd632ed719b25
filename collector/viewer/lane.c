// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/lane.h"

#include "viewer/api.h"

static const char *const kind_names[NR_LANE_KINDS + 1] = {
	[LANE_STATES] = "states", [LANE_SYSCALLS] = "syscalls", [LANE_CALLS] = "calls",
	[LANE_CPU] = "cpu",	  [LANE_INTERRUPTS] = "irq",	[LANE_PATH] = "path",
	[LANE_LOAD] = "load",	  [LANE_METER] = "meter",	[LANE_HEAP] = "heap",
};

static bool parse_name(struct lane *lane, const char *name)
{
	g_auto(GStrv) words = g_strsplit(name, ".", 1 + ARRAY_SIZE(lane->numbers));
	u64 number;

	if (!words[0])
		return false;
	while (kind_names[lane->kind] && strcmp(kind_names[lane->kind], words[0]) != 0)
		lane->kind++;
	for (int i = 1; words[i]; i++) {
		if (!g_ascii_string_to_unsigned(words[i], 10, 0, NO_INDEX - 1, &number, NULL))
			return false;
		lane->numbers[i - 1] = number;
	}
	return kind_names[lane->kind];
}

static bool find_thread_series(struct lane *lane)
{
	struct timeline *timeline = lane->model->timeline;

	if (lane->numbers[0] >= timeline->catalog->threads->len)
		return false;
	lane->thread = timeline_thread(timeline, lane->numbers[0]);
	if (lane->kind == LANE_STATES)
		lane->series = timeline_states(timeline, lane->thread);
	else if (lane->kind == LANE_SYSCALLS)
		lane->series = timeline_syscalls(timeline, lane->thread);
	else if (lane->kind == LANE_HEAP)
		lane->series = meters_heap(lane->model->meters, lane->thread);
	return true;
}

static bool find_series(struct lane *lane)
{
	const struct model *model = lane->model;
	u32 first = lane->numbers[0], cpu = lane->numbers[1];
	const struct meter *meter;

	switch (lane->kind) {
	case LANE_CPU:
	case LANE_INTERRUPTS:
	case LANE_LOAD:
		if (first >= MAX_HOSTS)
			return false;
		lane->series = lane->kind == LANE_CPU ?
				       timeline_cpu(model->timeline, first, cpu) :
				       meters_interrupts(model->meters, first, cpu);
		return true;
	case LANE_METER:
		meter = meters_get(model->meters, first);
		lane->series = meter ? meter->transfers : NULL;
		return meter;
	case LANE_PATH:
		return true;
	default:
		return find_thread_series(lane);
	}
}

int lane_open(struct lane *lane, struct model *model, const struct params *params, const char *name)
{
	*lane = (struct lane){ .model = model };
	if (!parse_name(lane, name) || !find_series(lane))
		return fail(-EINVAL, "there is no lane '%s'", name);
	return lane->kind == LANE_PATH ? api_find_path(model, params, &lane->path) : 0;
}

static u32 cpu_part(const struct timeline *timeline, const struct occupancy *occupancy)
{
	const struct thread *thread = timeline_thread(timeline, occupancy->thread);

	if (!thread || !thread->tid)
		return CPU_IDLE;
	return thread_is_traced(thread) ? CPU_RECORDED : CPU_OTHERS;
}

/* Go gives an ended goroutine's record to the next, and between the two there is neither. */
static bool is_lived(const struct interval *interval)
{
	return interval->end > interval->start && !(interval->flags & INTERVAL_FORKED);
}

/* False if the record is not drawn. */
static bool read_slice(const struct lane *lane, const void *record, struct slice *slice)
{
	const struct timeline *timeline = lane->model->timeline;
	const struct interrupt_span *interrupt = record;
	const struct occupancy *occupancy = record;
	const struct interval *interval = record;

	slice->start = interval->start;
	slice->end = interval->end;
	slice->thread = lane->thread;
	switch (lane->kind) {
	case LANE_STATES:
		slice->name = state_names[interval->state];
		slice->style = interval->state;
		return is_lived(interval);
	case LANE_SYSCALLS:
		slice->syscall = *(const struct syscall_span *)record;
		slice->name = catalog_name(timeline->catalog, lane->thread->host,
					   WL_EV_SYSCALL_NAME, slice->syscall.id);
		slice->style = syscall_span_failed(&slice->syscall) ? SLICE_FAILED : 0;
		return true;
	case LANE_CPU:
		slice->style = cpu_part(timeline, occupancy);
		if (slice->style == CPU_IDLE)
			return false;
		slice->thread = timeline_thread(timeline, occupancy->thread);
		slice->name = slice->thread->comm;
		return true;
	default:
		slice->name = interrupt->name;
		slice->style = interrupt->is_soft;
		return true;
	}
}

static bool next_in_series(const struct lane *lane, u64 time, struct slice *slice)
{
	u64 record[SERIES_MAX_RECORD / sizeof(u64)];
	u64 started = series_count_until(lane->series, time);

	for (u64 i = started - !!started; series_get(lane->series, i, record); i++)
		if (record[1] > time && read_slice(lane, record, slice))
			return true;
	return false;
}

static bool next_call(const struct lane *lane, u64 time, struct slice *slice)
{
	if (!call_store_next(lane->model->query->call_store, lane->thread, lane->numbers[1], time,
			     &slice->call))
		return false;
	slice->start = slice->call.start;
	slice->end = slice->call.end;
	slice->name = slice->call.node->symbol->name;
	slice->style = 0;
	slice->thread = lane->thread;
	return true;
}

static bool next_segment(const struct lane *lane, u64 time, struct slice *slice)
{
	const struct segment *segment = &slice->segment;
	const struct path *path = lane->path->segments;

	if (!path_segment(path, path_seek(path, time), &slice->segment))
		return false;
	slice->start = segment->start;
	slice->end = segment->end;
	slice->thread = explanation_thread(lane->path, segment->thread);
	slice->name = slice->thread ? slice->thread->comm : "";
	slice->style = segment->state | (segment->flags & SEGMENT_INFERRED ? SLICE_INFERRED : 0);
	return true;
}

bool lane_next(const struct lane *lane, u64 time, struct slice *slice)
{
	if (lane->kind == LANE_CALLS)
		return next_call(lane, time, slice);
	if (lane->kind == LANE_PATH)
		return next_segment(lane, time, slice);
	return lane->kind < LANE_PATH && next_in_series(lane, time, slice);
}

/* Lanes are read forwards only, so this halves the times from which the next slice is too early. */
bool lane_previous(const struct lane *lane, u64 time, struct slice *slice)
{
	struct slice next;
	bool found = false;

	for (u64 low = 0, high = time; low < high;) {
		u64 middle = low + (high - low) / 2;

		if (lane_next(lane, middle, &next) && next.start < time) {
			*slice = next;
			found = true;
			low = MAX(middle + 1, next.end);
		} else {
			high = middle;
		}
	}
	return found;
}

static struct share time_share(u64 start, u64 end, u32 part)
{
	return (struct share){ start, end, end - start, part };
}

static struct share state_share(const void *timeline, const void *record)
{
	const struct interval *interval = record;

	return time_share(interval->start, is_lived(interval) ? interval->end : interval->start,
			  interval->state);
}

static struct share cpu_share(const void *timeline, const void *record)
{
	const struct occupancy *occupancy = record;

	return time_share(occupancy->start, occupancy->end, cpu_part(timeline, occupancy));
}

static struct share interrupt_share(const void *timeline, const void *record)
{
	const struct interrupt_span *span = record;

	return time_share(span->start, span->end, span->is_soft);
}

static struct share transfer_share(const void *timeline, const void *record)
{
	const struct transfer *transfer = record;

	return (struct share){ transfer->time, transfer->time, transfer->bytes,
			       transfer->is_outward };
}

struct totals *lane_totals(const struct lane *lane)
{
	static const struct {
		u32 nr_parts;
		share_fn share;
	} kinds[NR_LANE_KINDS] = {
		[LANE_STATES] = { NR_STATES, state_share },
		[LANE_CPU] = { NR_CPU_PARTS, cpu_share },
		[LANE_INTERRUPTS] = { 2, interrupt_share },
		[LANE_METER] = { 2, transfer_share },
	};
	struct totals *totals;

	if (!lane->series || !kinds[lane->kind].share)
		return NULL;
	totals = g_hash_table_lookup(lane->model->totals, lane->series);
	if (!totals) {
		totals = totals_create(lane->series, kinds[lane->kind].nr_parts,
				       kinds[lane->kind].share, lane->model->timeline);
		g_hash_table_insert(lane->model->totals, lane->series, totals);
	}
	return totals;
}
