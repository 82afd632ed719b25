// SPDX-License-Identifier: GPL-2.0-only
/*
 * The address spaces of the chosen processes. The kernel's records of them are
 * read ahead of the events, so each mapping is kept with the times when it held.
 */
#include <sys/syscall.h>

#include "capture/mappings_private.h"
#include "capture/procfs.h"

#define KEEP_PAST_NS (10 * NSEC_PER_SEC)
#define REREAD_NS (100 * NSEC_PER_MSEC)
#define COMPAT_FUTEX (WL_SYSCALL_COMPAT + 240)

#define for_each_tenure(space, tenure)                                                   \
	for (struct tenure *tenure = (void *)(space)->tenures->data;                     \
	     (tenure) &&                                                                 \
	     (tenure) < (struct tenure *)(space)->tenures->data + (space)->tenures->len; \
	     (tenure)++)

struct watcher {
	void (*mapped)(void *context, u32 pid, const struct mapping *mapping);
	void *context;
};

static const struct feature mappings_feature;

struct mappings *capture_mappings(struct capture *capture)
{
	struct mappings *mappings = capture_state(capture, &mappings_feature);

	mappings->capture = capture;
	return mappings;
}

static void space_destroy(void *pointer)
{
	struct address_space *space = pointer;

	space_forget_names(space);
	g_array_unref(space->tenures);
	g_free(space);
}

static struct address_space *space_of(struct mappings *mappings, u32 pid, bool create)
{
	struct address_space *space = g_hash_table_lookup(mappings->spaces, INT_KEY(pid));

	if (space || !create)
		return space;
	space = g_new0(struct address_space, 1);
	space->pid = space->live_tid = pid;
	space->tenures = g_array_new(FALSE, FALSE, sizeof(struct tenure));
	g_hash_table_insert(mappings->spaces, INT_KEY(pid), space);
	return space;
}

/* What lies partly in the range stays: a later tenure hides an earlier one. */
static void end_tenures(struct mappings *mappings, struct address_space *space, u64 start, u64 end,
			u64 time)
{
	bool any = false;

	for_each_tenure(space, tenure) {
		if (tenure->until <= time || tenure->region.end <= start ||
		    tenure->region.start >= end)
			continue;
		any = true;
		if (tenure->region.start >= start && tenure->region.end <= end)
			tenure->until = time;
	}
	if (any)
		g_array_append_val(mappings->changes, time);
}

static bool is_known(const struct address_space *space, const struct region *region)
{
	for (guint i = space->tenures->len; i--;) {
		const struct tenure *tenure = &g_array_index(space->tenures, struct tenure, i);
		const struct region *known = &tenure->region;

		if (tenure->until != UINT64_MAX || known->end <= region->start ||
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
	struct tenure tenure = { .region = *region, .until = UINT64_MAX };

	tenure.region.path = g_string_chunk_insert_const(mappings->paths,
							 *region->path == '/' ? region->path : "");
	if (is_known(space, &tenure.region))
		return;
	end_tenures(mappings, space, region->start, region->end, time);
	tenure.mapping = (struct mapping){ region->start,      region->end,  region->file_offset, 0,
					   tenure.region.path, .since = time };
	g_array_append_val(space->tenures, tenure);
	if (*tenure.region.path)
		g_ptr_array_add(mappings->untold, INT_KEY(space->pid));
}

static bool is_chosen(const struct mappings *mappings, u32 pid)
{
	struct backend *backend = mappings->capture->backend;

	return g_hash_table_contains(mappings->capture->processes, INT_KEY(pid)) ||
	       (backend && backend->ops->get_scope(backend, pid) == WL_SCOPE_CHOSEN);
}

static struct address_space *start_afresh(struct mappings *mappings, u32 pid, u64 time)
{
	struct address_space *space = space_of(mappings, pid, true);

	end_tenures(mappings, space, 0, UINT64_MAX, time);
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
	for_each_tenure(parent, tenure) {
		struct tenure copy = *tenure;

		copy.mapping.since = time;
		copy.defined = false;
		if (tenure->until == UINT64_MAX)
			g_array_append_val(child->tenures, copy);
	}
}

static void mark_stale(void *pid, void *space, void *unused)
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
		    (pid_t)record->pid == capture->command.pid || is_chosen(mappings, record->pid))
			start_afresh(mappings, record->pid, record->time);
		break;
	case MAP_LOST:
		g_hash_table_foreach(mappings->spaces, mark_stale, NULL);
		break;
	}
}

static void catch_up(struct mappings *mappings, u64 time)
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
	struct rereading rereading = { mappings, space, space->tenures->len ? time : 0 };

	space->read_at = monotonic_ns();
	space->stale = false;
	space->live_tid = proc_maps_read(space->pid, add_from_proc, &rereading) ?: space->pid;
}

struct address_space *mappings_space(struct mappings *mappings, u32 pid, u64 time)
{
	struct address_space *space;

	catch_up(mappings, time);
	space = space_of(mappings, pid, true);
	if (space->stale || (!space->tenures->len && !space->read_at))
		reread(mappings, space, time);
	return space;
}

static struct tenure *search(struct address_space *space, u64 address, u64 time)
{
	for (guint i = space->tenures->len; i--;) {
		struct tenure *tenure = &g_array_index(space->tenures, struct tenure, i);

		if (address >= tenure->region.start && address < tenure->region.end &&
		    tenure_holds_at(tenure, time))
			return tenure;
	}
	return NULL;
}

struct tenure *space_find(struct mappings *mappings, struct address_space *space, u64 address,
			  u64 time)
{
	struct tenure *tenure = search(space, address, time);

	/* The feed misses mremap(), and a CPU that has just come online. */
	if (!tenure && !space->gone_at && time > space->read_at + REREAD_NS) {
		reread(mappings, space, time);
		tenure = search(space, address, time);
	}
	if (tenure)
		tenure_open(mappings, space, tenure);
	return tenure;
}

const struct mapping *mappings_find(struct mappings *mappings, u32 pid, u64 address, u64 time)
{
	struct tenure *tenure =
		space_find(mappings, mappings_space(mappings, pid, time), address, time);

	return tenure ? &tenure->mapping : NULL;
}

void mappings_for_each(struct mappings *mappings, u32 pid, u64 time,
		       void (*visit)(void *context, u32 pid, const struct mapping *mapping),
		       void *context)
{
	struct address_space *space = mappings_space(mappings, pid, time);

	/* By index and by copy: visit() may ask for more, and the array may move. */
	for (guint i = 0; i < space->tenures->len; i++) {
		struct tenure *tenure = &g_array_index(space->tenures, struct tenure, i);
		struct mapping mapping;

		if (!tenure_holds_at(tenure, time))
			continue;
		tenure_open(mappings, space, tenure);
		mapping = tenure->mapping;
		visit(context, pid, &mapping);
	}
}

void mappings_watch(struct mappings *mappings,
		    void (*mapped)(void *context, u32 pid, const struct mapping *mapping),
		    void *context)
{
	g_array_append_vals(mappings->watchers, &(struct watcher){ mapped, context }, 1);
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

	catch_up(mappings, time);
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

u32 mappings_pid_of(struct mappings *mappings, u32 tid)
{
	u32 pid = KEY_INT(g_hash_table_lookup(mappings->pids, INT_KEY(tid)));

	if (!pid) {
		pid = procfs_pid_of(tid);
		g_hash_table_insert(mappings->pids, INT_KEY(tid), INT_KEY(pid));
	}
	return pid;
}

/* Opening the files now, while the process has them, keeps them within reach. */
static void tell_of(struct mappings *mappings, struct address_space *space)
{
	for (guint i = 0; i < space->tenures->len; i++) {
		struct tenure *tenure = &g_array_index(space->tenures, struct tenure, i);
		struct mapping mapping;

		if (tenure->told || !*tenure->region.path)
			continue;
		tenure->told = true;
		tenure_open(mappings, space, tenure);
		mapping = tenure->mapping;
		if (mapping.image)
			mappings_binary_id(mappings, mapping.image);
		for (guint n = 0; mapping.image && n < mappings->watchers->len; n++) {
			struct watcher watcher =
				g_array_index(mappings->watchers, struct watcher, n);

			watcher.mapped(watcher.context, space->pid, &mapping);
		}
	}
}

static gboolean sweep_space(void *pid, void *pointer, void *context)
{
	const struct mappings *mappings = context;
	struct address_space *space = pointer;
	u64 past = drain_time(mappings->capture->drain);

	for (guint i = space->tenures->len; i--;)
		if (g_array_index(space->tenures, struct tenure, i).until <
		    past - MIN(past, KEEP_PAST_NS))
			g_array_remove_index(space->tenures, i);
	if (!space->gone_at && !g_hash_table_contains(mappings->capture->processes, pid) &&
	    !procfs_is_alive(space->pid))
		space->gone_at = mappings->swept_at;
	return space->gone_at && space->gone_at + NSEC_PER_SEC < past;
}

static gboolean is_of_gone_process(void *tid, void *pid, void *context)
{
	const struct mappings *mappings = context;

	return !g_hash_table_contains(mappings->spaces, pid) &&
	       !g_hash_table_contains(mappings->capture->processes, pid);
}

static void mappings_tick(void *state, struct capture *capture, u64 now)
{
	struct mappings *mappings = state;

	catch_up(mappings, now);
	for (guint i = 0; i < mappings->untold->len; i++) {
		struct address_space *space =
			g_hash_table_lookup(mappings->spaces, mappings->untold->pdata[i]);

		if (space && is_chosen(mappings, space->pid))
			tell_of(mappings, space);
	}
	g_ptr_array_set_size(mappings->untold, 0);
	if (now - mappings->swept_at < NSEC_PER_SEC)
		return;
	mappings->swept_at = now;
	mappings_generation(mappings, drain_time(capture->drain));
	if (g_hash_table_foreach_remove(mappings->spaces, sweep_space, mappings))
		g_hash_table_foreach_remove(mappings->pids, is_of_gone_process, mappings);
}

static void mappings_process(void *state, struct capture *capture, u32 pid,
			     enum process_change change)
{
	struct mappings *mappings = state;
	struct address_space *space;

	/* Until it executes, the command is a copy of the collector. */
	mappings->command_started |= (pid_t)pid == capture->command.pid &&
				     change == PROCESS_EXECUTED;
	if ((pid_t)pid == capture->command.pid && !mappings->command_started)
		return;
	if (change == PROCESS_EXITED && !space_of(mappings, pid, false))
		return;
	space = mappings_space(mappings, pid, drain_time(capture->drain) + 1);
	if (change == PROCESS_EXECUTED || change == PROCESS_FORKED) {
		space_forget_names(space);
		memset(mappings->futexes_seen, 0, sizeof(mappings->futexes_seen));
	}
	tell_of(mappings, space);
}

static bool mappings_event(void *state, struct capture *capture, struct event *ev)
{
	struct mappings *mappings = state;

	if (likely(ev->type == WL_EV_SYS_ENTER)) {
		if (ev->sys_enter.id == SYS_futex || ev->sys_enter.id == COMPAT_FUTEX)
			mappings_name_futex(mappings, ev);
	} else if (ev->type == WL_EV_TASK) {
		g_hash_table_insert(mappings->pids, INT_KEY(ev->tid), INT_KEY(ev->task.pid));
	} else if (ev->type == WL_EV_SCHED_PROCESS_FORK) {
		g_hash_table_insert(mappings->pids, INT_KEY(ev->sched_process_fork.child_tid),
				    INT_KEY(ev->sched_process_fork.child_pid));
	} else {
		g_hash_table_remove(mappings->pids, INT_KEY(ev->tid));
	}
	return true;
}

static int mappings_plan(void *state, struct capture *capture)
{
	struct mappings *mappings = state;

	mappings->capture = capture;
	mappings->spaces = g_hash_table_new_full(NULL, NULL, NULL, space_destroy);
	mappings->pids = g_hash_table_new(NULL, NULL);
	mappings->untold = g_ptr_array_new();
	mappings->watchers = g_array_new(FALSE, FALSE, sizeof(struct watcher));
	mappings->changes = g_array_new(FALSE, FALSE, sizeof(u64));
	mapped_files_init(mappings);
	return 0;
}

/* Waking the collector is enough: the tick before its pass reads the feed. */
static void feed_ready(void *context, int fd)
{
}

static void feed_opened(void *capture, int fd)
{
	capture_watch(capture, fd, feed_ready, NULL);
}

static int mappings_start(void *state, struct capture *capture)
{
	struct mappings *mappings = state;

	/* Only probes are in a hurry, and the feed tells of the whole machine. */
	mappings->feed =
		map_feed_create(capture->config.prompt && capture->groups & ~WL_KERNEL_GROUPS,
				feed_opened, capture);
	/* What plan() read from /proc may be out of date. */
	g_hash_table_foreach(mappings->spaces, mark_stale, NULL);
	capture_subscribe(capture, &mappings_feature, WL_EV_SYS_ENTER);
	capture_subscribe(capture, &mappings_feature, WL_EV_TASK);
	capture_subscribe(capture, &mappings_feature, WL_EV_SCHED_PROCESS_FORK);
	capture_subscribe(capture, &mappings_feature, WL_EV_SCHED_PROCESS_EXIT);
	return 0;
}

static void mappings_destroy(void *state)
{
	struct mappings *mappings = state;

	if (!mappings->spaces)
		return;
	map_feed_destroy(mappings->feed);
	g_hash_table_unref(mappings->spaces);
	g_hash_table_unref(mappings->pids);
	g_ptr_array_unref(mappings->untold);
	g_array_unref(mappings->watchers);
	g_array_unref(mappings->changes);
	mapped_files_release(mappings);
}

static const struct feature mappings_feature = {
	.order = FEATURE_SERVICE,
	.state_size = sizeof(struct mappings),
	.plan = mappings_plan,
	.start = mappings_start,
	.event = mappings_event,
	.process = mappings_process,
	.tick = mappings_tick,
	.destroy = mappings_destroy,
};
REGISTER_FEATURE(mappings_feature);
