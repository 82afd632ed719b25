// SPDX-License-Identifier: GPL-2.0-only
/*
 * The address spaces of the chosen processes. The kernel's records of them are read
 * ahead of the events, so each area is kept with the times when it held:
 *
 *	0x7000-0x8000	a.so	from 10 until 30	dlopen, dlclose
 *	0x7000-0x9000	b.so	from 30 on		dlopen
 *
 * An event of time 20 then finds a.so at 0x7100, although b.so is there by now.
 */
#include "capture/mappings/mappings_private.h"

#define REREAD_NS (100 * NSEC_PER_MSEC)

#define for_each_area(space, area)                                                         \
	for (struct area *area = (void *)(space)->areas->data;                             \
	     (area) && (area) < (struct area *)(space)->areas->data + (space)->areas->len; \
	     (area)++)

void space_destroy(void *pointer)
{
	struct address_space *space = pointer;

	space_forget_names(space);
	g_array_unref(space->areas);
	g_free(space);
}

struct address_space *space_of(struct mappings *mappings, u32 pid, bool create)
{
	struct address_space *space = g_hash_table_lookup(mappings->spaces, INT_KEY(pid));

	if (space || !create)
		return space;
	space = g_new0(struct address_space, 1);
	space->pid = space->live_tid = pid;
	space->areas = g_array_new(FALSE, FALSE, sizeof(struct area));
	g_hash_table_insert(mappings->spaces, INT_KEY(pid), space);
	return space;
}

/* What lies partly in the range stays: a later area hides an earlier one. */
static void end_areas(struct mappings *mappings, struct address_space *space, u64 start, u64 end,
		      u64 time)
{
	bool any = false;

	for_each_area(space, area)
	{
		if (area->until <= time || area->region.end <= start || area->region.start >= end)
			continue;
		any = true;
		if (area->region.start >= start && area->region.end <= end)
			area->until = time;
	}
	if (any)
		g_array_append_val(mappings->changes, time);
}

static bool is_known(const struct address_space *space, const struct region *region)
{
	for (guint i = space->areas->len; i--;) {
		const struct area *area = &g_array_index(space->areas, struct area, i);
		const struct region *known = &area->region;

		if (area->until != UINT64_MAX || known->end <= region->start ||
		    known->start >= region->end)
			continue;
		return known->start <= region->start && known->end >= region->end &&
		       !strcmp(known->path, region->path) &&
		       (!known->inode || !region->inode || known->inode == region->inode) &&
		       (!*known->path ||
			known->start - known->file_offset == region->start - region->file_offset);
	}
	return false;
}

static void add_region(struct mappings *mappings, struct address_space *space,
		       const struct region *region, u64 time)
{
	struct area area = { .region = *region, .until = UINT64_MAX };

	area.region.path = g_string_chunk_insert_const(mappings->paths,
						       *region->path == '/' ? region->path : "");
	if (is_known(space, &area.region))
		return;
	end_areas(mappings, space, region->start, region->end, time);
	area.mapping = (struct mapping){ region->start,
					 region->end,
					 region->file_offset,
					 0,
					 area.region.path,
					 .since = time,
					 .is_vdso = !strcmp(region->path, VDSO_PATH) };
	g_array_append_val(space->areas, area);
	if (*area.region.path)
		g_ptr_array_add(mappings->to_announce, INT_KEY(space->pid));
}

bool mappings_is_chosen(const struct mappings *mappings, u32 pid)
{
	struct backend *backend = mappings->capture->backend;

	return g_hash_table_contains(mappings->capture->processes, INT_KEY(pid)) ||
	       (backend && backend->ops->get_scope(backend, pid) == WL_SCOPE_CHOSEN);
}

static struct address_space *start_afresh(struct mappings *mappings, u32 pid, u64 time)
{
	struct address_space *space = space_of(mappings, pid, true);

	end_areas(mappings, space, 0, UINT64_MAX, time);
	space->live_tid = pid;
	space->gone_at = 0;
	space->stale = false;
	return space;
}

static void inherit(struct mappings *mappings, const struct address_space *parent, u32 pid,
		    u64 time)
{
	struct address_space *child = start_afresh(mappings, pid, time);

	child->stale = parent->stale;
	for_each_area(parent, area)
	{
		struct area copy = *area;

		copy.mapping.since = time;
		copy.defined = false;
		if (area->until == UINT64_MAX)
			g_array_append_val(child->areas, copy);
	}
}

void space_mark_stale(void *pid, void *space, void *unused)
{
	((struct address_space *)space)->stale = true;
}

static void apply_record(void *context, const struct map_record *record)
{
	struct mappings *mappings = context;
	const struct capture *capture = mappings->capture;
	struct address_space *space = space_of(mappings, record->pid, false), *parent;

	switch (record->change) {
	case MAP_ADDED:
		if (space)
			add_region(mappings, space, &record->region, record->time);
		break;
	case MAP_FORKED:
		parent = space_of(mappings, record->parent_pid, false);
		if (parent)
			inherit(mappings, parent, record->pid, record->time);
		else if (space)
			start_afresh(mappings, record->pid, record->time)->stale = true;
		break;
	case MAP_EXECUTED:
		mappings->command_started |= (pid_t)record->pid == capture->command.pid;
		/* A launch may be over before we hear that it was chosen. */
		if (space || capture->launch_glob || capture->config.whole_machine ||
		    (pid_t)record->pid == capture->command.pid ||
		    mappings_is_chosen(mappings, record->pid))
			start_afresh(mappings, record->pid, record->time);
		break;
	case MAP_LOST:
		g_hash_table_foreach(mappings->spaces, space_mark_stale, NULL);
		break;
	}
}

void mappings_catch_up(struct mappings *mappings, u64 time)
{
	if (!mappings->feed || time <= mappings->fed_until)
		return;
	mappings->fed_until = monotonic_ns();
	map_feed_read(mappings->feed, mappings->fed_until, apply_record, mappings);
}

struct rereading {
	struct mappings *mappings;
	struct address_space *space;
	u64 time;
};

static void add_from_proc(void *context, const struct region *region)
{
	const struct rereading *rereading = context;

	add_region(rereading->mappings, rereading->space, region, rereading->time);
}

/* When these mappings were made is unknown: they are taken to hold from the time asked about. */
static void reread(struct mappings *mappings, struct address_space *space, u64 time)
{
	struct rereading rereading = { mappings, space, space->areas->len ? time : 0 };

	space->read_at = monotonic_ns();
	space->stale = false;
	space->live_tid = proc_maps_read(space->pid, add_from_proc, &rereading) ?: space->pid;
}

struct address_space *mappings_space(struct mappings *mappings, u32 pid, u64 time)
{
	struct address_space *space;

	mappings_catch_up(mappings, time);
	space = space_of(mappings, pid, true);
	if (space->stale || (!space->areas->len && !space->read_at))
		reread(mappings, space, time);
	return space;
}

static struct area *search(struct address_space *space, u64 address, u64 time)
{
	for (guint i = space->areas->len; i--;) {
		struct area *area = &g_array_index(space->areas, struct area, i);

		if (address >= area->region.start && address < area->region.end &&
		    area_holds_at(area, time))
			return area;
	}
	return NULL;
}

struct area *space_find(struct mappings *mappings, struct address_space *space, u64 address,
			u64 time)
{
	struct area *area = search(space, address, time);

	/* The feed misses mremap(), and a CPU that has just come online. */
	if (!area && !space->gone_at && time > space->read_at + REREAD_NS) {
		reread(mappings, space, time);
		area = search(space, address, time);
	}
	if (area)
		area_open(mappings, space, area);
	return area;
}

const struct mapping *mappings_find(struct mappings *mappings, u32 pid, u64 address, u64 time)
{
	struct area *area =
		space_find(mappings, mappings_space(mappings, pid, time), address, time);

	return area ? &area->mapping : NULL;
}

void mappings_for_each(struct mappings *mappings, u32 pid, u64 time,
		       void (*visit)(void *context, u32 pid, const struct mapping *mapping),
		       void *context)
{
	struct address_space *space = mappings_space(mappings, pid, time);

	/* By index and by copy: visit() may ask for more, and the array may move. */
	for (guint i = 0; i < space->areas->len; i++) {
		struct area *area = &g_array_index(space->areas, struct area, i);
		struct mapping mapping;

		if (!area_holds_at(area, time))
			continue;
		area_open(mappings, space, area);
		mapping = area->mapping;
		visit(context, pid, &mapping);
	}
}

void mappings_add(struct mappings *mappings, u32 pid, u64 time, u64 start, u64 end, u64 file_offset,
		  const char *path)
{
	/* The kernel's own account is the better one. */
	if (!mappings->feed)
		add_region(mappings, space_of(mappings, pid, true),
			   &(struct region){ start, end, file_offset, .path = path }, time);
}

u64 mappings_generation(struct mappings *mappings, u64 time)
{
	GArray *changes = mappings->changes;
	guint past = 0;

	mappings_catch_up(mappings, time);
	while (past < changes->len && g_array_index(changes, u64, past) <= time)
		past++;
	if (past) {
		g_array_remove_range(changes, 0, past);
		mappings->generation++;
	}
	return mappings->generation;
}

u64 mappings_unchanged_until(const struct mappings *mappings)
{
	u64 known = mappings->feed ? mappings->fed_until : UINT64_MAX;

	return mappings->changes->len ? MIN(known, g_array_index(mappings->changes, u64, 0) - 1) :
					known;
}
