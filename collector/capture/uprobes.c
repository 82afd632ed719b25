// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decides which processes get a set's breakpoints, and hands its hits out.
 *
 * A breakpoint in a file traps every process that maps it, but one limited to a
 * pid misses that process's children until we have heard of them. So:
 *
 *  - a program's probes are everywhere;
 *  - a library's, and any uretprobe, are everywhere only while no other process
 *    has the file. The first to open it is held until they have been narrowed;
 *  - narrow probes follow each child as fast as they can, and a note tells the gap.
 */
#include "capture/uprobes.h"

#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

#include "base/units.h"
#include "capture/feature.h"
#include "capture/gate.h"
#include "capture/mappings.h"
#include "capture/proc_maps.h"
#include "capture/procfs.h"
#include "capture/uprobe_links.h"

#define FILE_CHECK_NS (50 * NSEC_PER_MSEC)

enum reach {
	REACH_BY_BACKEND,
	REACH_EVERYWHERE,
	REACH_GUARDED,
	REACH_NARROW
};

struct uprobe_set {
	struct uprobes *service;
	struct uprobe_set_config config;
	u32 first_id;
	bool *removed;
	int detached;
	int overwritten;
	int lease; /* holds back whoever wants to write to the file; -1 if none could be had */

	/* Under the back end's lock. */
	struct backend_uprobes *attached;
	int reach; /* enum reach */
	u64 live_since;

	/* Under the state lock. */
	GArray *to_remove;
	u64 unreached_since; /* the fork of the oldest child that is still without probes */
	u64 nr_late_children;
	u64 longest_gap;
	char *trouble;
};

struct uprobes {
	struct capture *capture;
	GPtrArray *sets;
	GPtrArray *by_id;
	GThreadPool *worker;
	GThread *dismantler;
	struct gate *gate;
	u64 files_checked_at;
	GMutex backend_lock; /* taken first */
	GMutex state_lock;
	GArray *pids;
	GPtrArray *guarded; /* sets; under the state lock */
};

static const struct feature uprobes_feature;

static const struct uprobe_ops *ops_of(const struct uprobes *service)
{
	return service->capture->backend->ops->uprobes;
}

static guint index_of_pid(const struct uprobes *service, u32 pid)
{
	guint at = 0;

	while (at < service->pids->len && g_array_index(service->pids, u32, at) != pid)
		at++;
	return at;
}

/* The kernel knows of new children first, and we of the processes named at the start. */
static bool is_chosen(struct uprobes *service, u32 pid)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->state_lock);
	struct backend *backend = service->capture->backend;

	return index_of_pid(service, pid) < service->pids->len ||
	       backend->ops->get_scope(backend, pid) == WL_SCOPE_CHOSEN;
}

static GArray *pids_of(struct uprobe_set *set)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&set->service->state_lock);
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(u32));

	if (set->config.only_pid)
		return g_array_append_val(pids, set->config.only_pid);
	return g_array_append_vals(pids, set->service->pids->data, set->service->pids->len);
}

static void keep_trouble(struct uprobe_set *set, int err)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&set->service->state_lock);

	if (err && !set->trouble)
		set->trouble = g_strdup(failure());
}

static void reach_chosen(struct uprobe_set *set)
{
	g_autoptr(GArray) pids = pids_of(set);
	struct uprobe_reach reach = { false, (u32 *)pids->data, pids->len };

	keep_trouble(set, ops_of(set->service)->set_reach(set->attached, &reach));
}

static struct uprobe_set *take_guarded(struct uprobes *service, const struct stat *file)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->state_lock);

	for (guint i = 0; i < service->guarded->len; i++) {
		const struct uprobe_set *set = service->guarded->pdata[i];
		const struct stat *own = image_stat(set->config.image);

		if (own->st_dev == file->st_dev && own->st_ino == file->st_ino)
			return g_ptr_array_steal_index(service->guarded, i);
	}
	return NULL;
}

static void file_opened(void *context, struct gate *gate, u32 pid, int fd)
{
	struct uprobes *service = context;
	struct uprobe_set *set;
	struct stat file;

	if (!is_chosen(service, pid) && !fstat(fd, &file)) {
		g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->backend_lock);

		while ((set = take_guarded(service, &file))) {
			g_atomic_int_set(&set->reach, REACH_NARROW);
			if (set->attached)
				reach_chosen(set);
		}
		gate_forget(gate, fd);
	}
	gate_release(gate, fd);
}

struct user_search {
	u64 inode;
	bool found;
};

static void match_inode(void *context, const struct region *region)
{
	struct user_search *search = context;

	search->found |= region->inode == search->inode;
}

static bool has_other_user(struct uprobes *service, const struct image *image)
{
	g_autoptr(GArray) pids = procfs_numbers("/proc");
	struct user_search search = { image_stat(image)->st_ino };

	proc_maps_read(getpid(), match_inode, &search);
	for (guint i = 0; pids && i < pids->len && !search.found; i++)
		if (!is_chosen(service, g_array_index(pids, u32, i)))
			proc_maps_read(g_array_index(pids, u32, i), match_inode, &search);
	return search.found;
}

static bool start_guarding(struct uprobe_set *set)
{
	struct uprobes *service = set->service;
	struct image *image = set->config.image;
	struct statfs file_system;

	/* Other containers reach the same inode through overlays of their own, unseen. */
	if (fstatfs(image_fd(image), &file_system) || file_system.f_type == OVERLAYFS_SUPER_MAGIC)
		return false;
	/* Looking twice keeps the gate off a file that everybody opens. */
	if (has_other_user(service, image) ||
	    (!service->gate && gate_create(file_opened, service, &service->gate)) ||
	    gate_hold_opens(service->gate, image_fd(image)) || has_other_user(service, image))
		return false;
	g_mutex_lock(&service->state_lock);
	g_ptr_array_add(service->guarded, set);
	g_mutex_unlock(&service->state_lock);
	return true;
}

static bool is_for_everybody(const struct uprobe_set *set)
{
	for (u32 i = 0; i < set->config.nr_sites; i++)
		if (set->config.sites[i].record.flags & WL_SITE_RETURN)
			return false;
	return image_is_program(set->config.image) && !set->config.spare_others &&
	       !set->config.only_pid && !ops_of(set->service)->follows_scope;
}

static enum reach choose_reach(struct uprobe_set *set)
{
	if (ops_of(set->service)->follows_scope)
		return REACH_BY_BACKEND;
	if (set->config.only_pid)
		return REACH_NARROW;
	if (set->service->capture->config.whole_machine || is_for_everybody(set))
		return REACH_EVERYWHERE;
	return start_guarding(set) ? REACH_GUARDED : REACH_NARROW;
}

static int attach_now(struct uprobe_set *set)
{
	struct uprobes *service = set->service;
	struct uprobe_request request = { image_fd(set->config.image), set->config.sites,
					  set->config.nr_sites, set->first_id };
	g_autoptr(GArray) pids = NULL;
	struct uprobe_reach reach;
	int err;

	g_atomic_int_set(&set->reach, choose_reach(set));
	pids = pids_of(set);
	reach = (struct uprobe_reach){ set->reach != REACH_NARROW, (u32 *)pids->data, pids->len };
	err = ops_of(service)->attach(service->capture->backend, &request, &reach, &set->attached);
	if (err)
		return fail(err, "probing %s: %s", image_path(set->config.image), failure());
	__atomic_store_n(&set->live_since, monotonic_ns(), __ATOMIC_RELEASE);
	return 0;
}

static void follow_children(struct uprobe_set *set)
{
	GMutex *lock = &set->service->state_lock;
	u64 since;

	g_mutex_lock(lock);
	since = set->unreached_since;
	set->unreached_since = 0;
	g_mutex_unlock(lock);
	if (!since)
		return;
	reach_chosen(set);
	g_mutex_lock(lock);
	set->longest_gap = MAX(set->longest_gap, monotonic_ns() - since);
	g_mutex_unlock(lock);
}

static int take_lease(const struct image *image)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", image_fd(image));
	int fd = open(path, IMAGE_OPEN_FLAGS);

	/* The lease is polled; SIGURG is ignored, where SIGIO would kill. */
	if (fd < 0 || (!fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETLEASE, F_RDLCK)))
		return fd;
	close(fd);
	return -1;
}

static void release(struct uprobe_set *set)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(u32));
	const struct uprobe_ops *ops = ops_of(set->service);

	for (u32 i = 0; i < set->config.nr_sites; i++)
		g_array_append_val(all, i);
	/* Unlike a detach, this is done when it returns. */
	if (set->attached)
		ops->remove(set->attached, (u32 *)all->data, all->len);
	g_clear_pointer(&set->attached, ops->detach);
	if (set->lease >= 0)
		fcntl(set->lease, F_SETLEASE, F_UNLCK);
}

/* In the worker: does whatever the set is waiting for. */
static void bring_up_to_date(void *pointer, void *context)
{
	struct uprobe_set *set = pointer;
	struct uprobes *service = context;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->backend_lock);
	g_autoptr(GArray) to_remove = NULL;

	if (g_atomic_int_get(&set->detached) || g_atomic_int_get(&set->overwritten)) {
		release(set);
		return;
	}
	if (!set->live_since)
		keep_trouble(set, attach_now(set));
	if (!set->attached)
		return;
	follow_children(set);
	g_mutex_lock(&service->state_lock);
	to_remove = g_steal_pointer(&set->to_remove);
	g_mutex_unlock(&service->state_lock);
	if (to_remove)
		keep_trouble(set, ops_of(service)->remove(set->attached, (u32 *)to_remove->data,
							  to_remove->len));
}

static void queue_work(struct uprobe_set *set)
{
	struct uprobes *service = set->service;

	if (service->dismantler)
		return;
	if (!service->worker)
		service->worker = g_thread_pool_new(bring_up_to_date, service, 1, FALSE, NULL);
	g_thread_pool_push(service->worker, set, NULL);
}

int uprobes_attach(struct capture *capture, const struct uprobe_set_config *config,
		   struct uprobe_set **result)
{
	struct uprobes *service = capture_state(capture, &uprobes_feature);
	struct uprobe_set *set;
	int err = 0;

	if (!capture->backend || !ops_of(service))
		return fail(-EOPNOTSUPP, "uprobes need root, and a back end that has them");
	if (service->by_id->len + config->nr_sites > WL_UPROBE_MAX_SITES)
		return fail(-E2BIG, "more than %s probes; choose fewer",
			    COUNT(WL_UPROBE_MAX_SITES));
	set = g_new0(struct uprobe_set, 1);
	set->service = service;
	set->config = *config;
	set->config.image = image_ref(config->image);
	set->config.sites = g_memdup2(config->sites, config->nr_sites * sizeof(*config->sites));
	set->removed = g_new0(bool, config->nr_sites);
	set->lease = take_lease(config->image);
	set->first_id = service->by_id->len;
	g_ptr_array_add(service->sets, set);
	for (u32 i = 0; i < config->nr_sites; i++)
		g_ptr_array_add(service->by_id, set);
	if (config->in_background) {
		queue_work(set);
	} else {
		g_mutex_lock(&service->backend_lock);
		err = attach_now(set);
		g_mutex_unlock(&service->backend_lock);
	}
	if (err)
		uprobes_detach(set);
	*result = err ? NULL : set;
	return err;
}

u64 uprobes_live_since(const struct uprobe_set *set)
{
	return __atomic_load_n(&set->live_since, __ATOMIC_ACQUIRE) ?: UINT64_MAX;
}

bool uprobes_slow_others(const struct uprobe_set *set)
{
	return is_for_everybody(set) && !set->service->capture->config.whole_machine;
}

void uprobes_remove(struct uprobe_set *set, const u32 *sites, u32 count)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&set->service->state_lock);

	if (!count)
		return;
	for (u32 i = 0; i < count; i++)
		set->removed[sites[i]] = true;
	if (!set->to_remove)
		set->to_remove = g_array_new(FALSE, FALSE, sizeof(u32));
	g_array_append_vals(set->to_remove, sites, count);
	queue_work(set);
}

void uprobes_detach(struct uprobe_set *set)
{
	g_atomic_int_set(&set->detached, true);
	queue_work(set);
}

/* False if the record is not what the site asked for. */
static bool unpack(const struct event *ev, const struct wl_uprobe_site *site,
		   struct uprobe_hit *hit)
{
	const char *at = ev->data, *end = at + ev->size;

	if (ev->size < site->nr_values * sizeof(u64) +
			       (size_t)__builtin_popcount(site->strings) * WL_UPROBE_STRING_SIZE)
		return false;
	for (u32 i = 0; i < site->nr_values; i++, at += sizeof(u64))
		hit->values[i] = event_word(ev, i);
	for (u32 i = 0; site->strings >> i; i++) {
		if (!(site->strings >> i & 1))
			continue;
		hit->strings[i] = memchr(at, '\0', WL_UPROBE_STRING_SIZE) ? at : "";
		at += WL_UPROBE_STRING_SIZE;
	}
	if (ev->uprobe_hit.flags & WL_HIT_STACK && (size_t)(end - at) >= sizeof(hit->registers)) {
		memcpy(hit->registers, at, sizeof(hit->registers));
		hit->stack = (const u8 *)at + sizeof(hit->registers);
		hit->stack_size = (const u8 *)end - hit->stack;
	}
	return true;
}

static bool uprobes_event(void *state, struct capture *capture, struct event *ev)
{
	struct uprobes *service = state;
	const struct wl_uprobe_hit *record = &ev->uprobe_hit;
	struct uprobe_set *set =
		record->site < service->by_id->len ? service->by_id->pdata[record->site] : NULL;
	struct uprobe_hit hit = {
		.ev = ev, .ip = record->ip, .sp = record->sp, .unreadable = record->unreadable
	};

	if (!set || set->detached)
		return false;
	hit.site = record->site - set->first_id;
	hit.pid = mappings_pid_of(capture_mappings(capture), ev->tid);
	if (!set->removed[hit.site] && (!set->config.only_pid || hit.pid == set->config.only_pid) &&
	    unpack(ev, &set->config.sites[hit.site].record, &hit))
		set->config.hit(set->config.context, &hit);
	return false;
}

static void uprobes_process(void *state, struct capture *capture, u32 pid,
			    enum process_change change)
{
	struct uprobes *service = state;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->state_lock);
	guint at = index_of_pid(service, pid);

	if (change == PROCESS_EXITED && at < service->pids->len)
		g_array_remove_index(service->pids, at);
	else if (change != PROCESS_EXITED && at == service->pids->len)
		g_array_append_val(service->pids, pid);
	else
		return;
	for (guint i = 0; change != PROCESS_EXITED && i < service->sets->len; i++) {
		struct uprobe_set *set = service->sets->pdata[i];

		if (set->detached || set->config.only_pid ||
		    g_atomic_int_get(&set->reach) != REACH_NARROW)
			continue;
		set->nr_late_children++;
		if (!set->unreached_since)
			set->unreached_since = drain_time(capture->drain) ?: monotonic_ns();
		queue_work(set);
	}
}

/* Probes belong to the inode. After a cp over it they would lie inside other instructions. */
static void uprobes_tick(void *state, struct capture *capture, u64 now)
{
	struct uprobes *service = state;

	if (now - service->files_checked_at < FILE_CHECK_NS)
		return;
	service->files_checked_at = now;
	for (guint i = 0; i < service->sets->len; i++) {
		struct uprobe_set *set = service->sets->pdata[i];

		if (set->detached || set->overwritten ||
		    (set->lease >= 0 ? fcntl(set->lease, F_GETLEASE) == F_RDLCK :
				       !image_has_changed(set->config.image)))
			continue;
		g_atomic_int_set(&set->overwritten, true);
		queue_work(set);
		if (!set->config.only_helps)
			capture_note(capture, "%s is being written to, so its probes were removed",
				     image_path(set->config.image));
	}
}

static int uprobes_plan(void *state, struct capture *capture)
{
	struct uprobes *service = state;

	service->capture = capture;
	service->sets = g_ptr_array_new();
	service->guarded = g_ptr_array_new();
	service->pids = g_array_new(FALSE, FALSE, sizeof(u32));
	service->by_id = g_ptr_array_new();
	g_ptr_array_add(service->by_id, NULL);
	return 0;
}

static void add_process(void *pid, void *unused, void *context)
{
	struct uprobes *service = context;

	uprobes_process(service, service->capture, KEY_INT(pid), PROCESS_FOUND);
}

static int uprobes_start(void *state, struct capture *capture)
{
	g_hash_table_foreach(capture->processes, add_process, state);
	if (capture->command.pid)
		add_process(INT_KEY(capture->command.pid), NULL, state);
	if (capture->backend && !uprobe_multi_works())
		uprobe_events_sweep();
	capture_subscribe(capture, &uprobes_feature, WL_EV_UPROBE_HIT);
	return 0;
}

static void *dismantle(void *context)
{
	struct uprobes *service = context;

	if (service->worker)
		g_thread_pool_free(service->worker, TRUE, TRUE);
	/* The gate stays until the breakpoints are gone. */
	g_mutex_lock(&service->backend_lock);
	for (guint i = 0; i < service->sets->len; i++) {
		struct uprobe_set *set = service->sets->pdata[i];

		g_clear_pointer(&set->attached, ops_of(service)->detach);
	}
	g_mutex_unlock(&service->backend_lock);
	gate_destroy(service->gate);
	for (guint i = 0; i < service->sets->len; i++)
		close_if_open(&((struct uprobe_set *)service->sets->pdata[i])->lease);
	return NULL;
}

static void uprobes_finish(void *state, struct capture *capture)
{
	struct uprobes *service = state;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->state_lock);

	for (guint i = 0; i < service->sets->len; i++) {
		struct uprobe_set *set = service->sets->pdata[i];

		if (set->trouble)
			capture_note(capture, "calls may be missing: %s", set->trouble);
		if (set->unreached_since)
			set->longest_gap =
				MAX(set->longest_gap, monotonic_ns() - set->unreached_since);
		if (set->nr_late_children && !set->config.only_helps)
			capture_note(
				capture,
				"the probes in %s, which other processes use too, reached %s new process%s up to %s late; earlier calls may be missing",
				image_path(set->config.image), COUNT(set->nr_late_children),
				set->nr_late_children == 1 ? "" : "es", DURATION(set->longest_gap));
	}
}

static void uprobes_take_out(void *state)
{
	struct uprobes *service = state;

	if (service->sets->len)
		service->dismantler = g_thread_new("dismantle", dismantle, service);
}

static void uprobes_destroy(void *state)
{
	struct uprobes *service = state;

	if (!service->sets)
		return;
	if (service->dismantler)
		g_thread_join(service->dismantler);
	else
		dismantle(service);
	for (guint i = 0; i < service->sets->len; i++) {
		struct uprobe_set *set = service->sets->pdata[i];

		image_unref(set->config.image);
		g_clear_pointer(&set->to_remove, g_array_unref);
		g_free((void *)set->config.sites);
		g_free(set->removed);
		g_free(set->trouble);
		g_free(set);
	}
	g_ptr_array_unref(service->sets);
	g_ptr_array_unref(service->guarded);
	g_ptr_array_unref(service->by_id);
	g_array_unref(service->pids);
}

static const struct feature uprobes_feature = {
	.order = FEATURE_SERVICE,
	.state_size = sizeof(struct uprobes),
	.plan = uprobes_plan,
	.start = uprobes_start,
	.event = uprobes_event,
	.process = uprobes_process,
	.tick = uprobes_tick,
	.finish = uprobes_finish,
	.detach = uprobes_take_out,
	.destroy = uprobes_destroy,
};
REGISTER_FEATURE(uprobes_feature);
