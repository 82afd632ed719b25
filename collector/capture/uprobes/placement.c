// SPDX-License-Identifier: GPL-2.0-only
/*
 * The module puts breakpoints into exactly the chosen processes. BPF can only
 * have them in every process that maps the file, or in given pids, and a pid is
 * known too late for a child's first calls. So they start everywhere if that
 * reaches nobody else, and are narrowed before anybody else gets the file:
 *
 *   chosen   ./app --- fork --- child ------------------- exec ./app (held) ---
 *   other                            ./app (held) ------
 *   reach    everywhere .............| app, child ....... | and the new one
 *
 * Narrow probes reach a forked child at once where the kernel lets it inherit
 * them. Elsewhere ptrace holds the child, or a note tells the gap.
 *
 * Code that may be copied is never probed everywhere, and only in processes that
 * the ptracer follows: a copied breakpoint would kill any other.
 */
#include "capture/uprobes/placement.h"

#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

#include "base/units.h"
#include "capture/procfs.h"
#include "capture/uprobes/file_users.h"

enum reach {
	REACH_NONE,
	REACH_BY_BACKEND,
	REACH_EVERYWHERE,
	REACH_UNTIL_SHARED, /* everywhere, while the gate watches for another user */
	REACH_NARROW,
};

struct placement {
	struct placements *all;
	const struct uprobe_set_config *config;
	struct uprobe_request request;
	struct code_context *contexts; /* only if the code may be copied */
	u32 launching; /* the process that waited for it, if one did */
	bool is_system;
	bool may_fork;
	bool uses_ptrace;
	bool has_lease; /* it holds back whoever wants to write to the file */
	int detached;

	/* Written by whoever changes breakpoints. */
	int reach; /* enum reach */
	struct backend_uprobes *attached;
	GArray *pids;
	bool is_gated; /* each new user of the file waits at the gate */
	bool is_inherited;
	bool holds_children;
	u64 live_since;
	u64 listed_at; /* when the chosen processes were looked for */
	u64 followed_at; /* from when on ptrace has seen the forks of all of pids */
	u64 reached_at; /* when pids last grew */

	/* Under the state lock. */
	GArray *to_remove;
	u64 nr_late;
	u64 longest_gap;
	char *trouble;
};

struct placements {
	struct placements_config config;
	int has_narrow; /* some placement has to hear of new processes */
	struct gate *gate;
	struct ptracer *ptracer;

	GMutex state_lock;
	GPtrArray *list;
};

static const struct uprobe_ops *ops_of(const struct placements *all)
{
	return all->config.capture->backend->ops->uprobes;
}

static GPtrArray *live_placements(struct placements *all)
{
	LOCKED(&all->state_lock);
	GPtrArray *live = g_ptr_array_new();

	for (guint i = 0; i < all->list->len; i++)
		if (!g_atomic_int_get(&((struct placement *)all->list->pdata[i])->detached))
			g_ptr_array_add(live, all->list->pdata[i]);
	return live;
}

static bool is_of_file(const struct placement *placement, const struct stat *file)
{
	const struct stat *own = image_stat(placement->config->image);

	return own->st_dev == file->st_dev && own->st_ino == file->st_ino;
}

static bool is_in(const struct placement *placement, GHashTable *inodes)
{
	return g_hash_table_contains(inodes, INT_KEY(image_stat(placement->config->image)->st_ino));
}

static bool has_pid(const struct placement *placement, u32 pid)
{
	for (guint i = 0; i < placement->pids->len; i++)
		if (g_array_index(placement->pids, u32, i) == pid)
			return true;
	return false;
}

static void keep_trouble(struct placement *placement, int err)
{
	LOCKED(&placement->all->state_lock);

	if (err && !placement->trouble)
		placement->trouble = g_strdup(failure(err));
}

static void count_late(struct placement *placement, u64 since)
{
	LOCKED(&placement->all->state_lock);

	placement->nr_late++;
	placement->longest_gap = MAX(placement->longest_gap, monotonic_ns() - since);
}

/* Whether it has to hear of each new chosen process. */
static bool is_selective(const struct placement *placement)
{
	enum reach reach = g_atomic_int_get(&placement->reach);

	return !placement->config->only_pid &&
	       (reach == REACH_NARROW || (reach == REACH_BY_BACKEND && placement->contexts));
}

bool placements_must_hold(struct placements *all, const struct stat *file, bool by_chosen)
{
	g_autoptr(GPtrArray) live = live_placements(all);

	for (guint i = 0; i < live->len; i++) {
		const struct placement *placement = live->pdata[i];

		if (is_of_file(placement, file) &&
		    (by_chosen ? is_selective(placement) :
				 g_atomic_int_get(&placement->reach) == REACH_UNTIL_SHARED))
			return true;
	}
	return false;
}

bool placements_await_processes(const struct placements *all)
{
	return g_atomic_int_get(&all->has_narrow);
}

struct gate *placements_gate(const struct placements *all)
{
	return g_atomic_pointer_get(&all->gate);
}

struct ptracer *placements_ptracer(const struct placements *all)
{
	return g_atomic_pointer_get(&all->ptracer);
}

static bool gate_file(struct placement *placement, bool opens)
{
	struct placements *all = placement->all;

	placement->is_gated = (all->gate || !gate_create(all->config.file_opened,
							 all->config.client.context, &all->gate)) &&
			      !gate_hold_file(all->gate, placement->request.fd, opens);
	return placement->is_gated;
}

/* The gate's mark and the lease belong to the file, which other placements may share. */
static void let_go_of_file(struct placement *placement)
{
	g_autoptr(GPtrArray) live = live_placements(placement->all);
	bool is_gated = false, is_leased = false;

	placement->is_gated = false;
	for (guint i = 0; i < live->len; i++) {
		const struct placement *other = live->pdata[i];

		is_leased |= other->request.fd == placement->request.fd;
		is_gated |= other->request.fd == placement->request.fd && other->is_gated;
	}
	if (!is_gated && placement->all->gate)
		gate_forget_file(placement->all->gate, placement->request.fd);
	if (!is_leased)
		fcntl(placement->request.fd, F_SETLEASE, F_UNLCK);
}

static int start_ptracer(struct placements *all)
{
	return all->ptracer ? 0 : ptracer_create(&all->config.client, &all->ptracer);
}

static int fail_unguarded(int err)
{
	return fail(err, "%s; it could die of a copied breakpoint (--no-ptrace takes that risk)",
		    failure(err));
}

/* Adds the process to pids, unless breakpoints could kill it. */
static int add_pid(struct placement *placement, u32 pid)
{
	int err = 0;

	if (has_pid(placement, pid))
		return 0;
	if (placement->contexts || placement->holds_children)
		err = ptracer_follow(placement->all->ptracer, pid);
	if (err && placement->contexts)
		return fail_unguarded(err);
	/* Its children will not be held, so they must be probed late and be told of. */
	if (err)
		placement->holds_children = false;
	g_array_append_val(placement->pids, pid);
	return 0;
}

/* In a loop over many programs, a link from each to the shell would use up our descriptors. */
static int add_chosen_pids(struct placement *placement)
{
	struct placements *all = placement->all;
	g_autoptr(GArray) pids = procfs_numbers("/proc");
	bool only_users = placement->launching && placement->is_gated;
	int err = pids ? 0 : fail(-EMFILE, "the list of processes cannot be read");

	if (placement->config->only_pid)
		return add_pid(placement, placement->config->only_pid);
	for (guint i = 0; !err && i < pids->len; i++) {
		u32 pid = g_array_index(pids, u32, i);

		if (is_chosen(all->config.chosen, pid) &&
		    (!only_users || pid == placement->launching ||
		     uses_file(pid, placement->config->image)))
			err = add_pid(placement, pid);
	}
	return err;
}

/* Arranges to hear in time of each process that will need the probes, and lists the present ones. */
static int prepare_selective(struct placement *placement, enum reach reach)
{
	struct placements *all = placement->all;
	const struct uprobe_set_config *config = placement->config;
	bool by_backend = reach == REACH_BY_BACKEND, needs_gate;
	int err;

	/* Inheriting takes a descriptor more, which a loop over many programs cannot spare. */
	placement->is_inherited = by_backend || (ops_of(all)->children_can_inherit() &&
						 (placement->may_fork || !placement->launching));
	needs_gate = all->config.capture->launch_glob ||
		     (placement->contexts && !placement->is_system) ||
		     (!by_backend && (!placement->is_inherited || placement->launching));
	g_atomic_int_set(&placement->reach, reach);
	g_atomic_int_set(&all->has_narrow, true);
	/* Everybody opens a system library, and none of them should wait for us. */
	if (config->only_pid || !needs_gate ||
	    (placement->is_system && !image_is_program(config->image)))
		let_go_of_file(placement);
	else
		gate_file(placement, !placement->is_system);
	placement->holds_children = !placement->is_inherited && !config->only_pid &&
				    (placement->may_fork || placement->contexts) &&
				    !placement->uses_ptrace && all->config.may_ptrace &&
				    !start_ptracer(all);
	if (placement->holds_children)
		ptracer_hold_children(all->ptracer);
	placement->listed_at = monotonic_ns();
	err = add_chosen_pids(placement);
	placement->followed_at = monotonic_ns();
	return err;
}

static bool can_start_everywhere(struct placement *placement)
{
	struct statfs file_system;

	if (placement->config->only_pid || placement->contexts ||
	    (placement->is_system && ops_of(placement->all)->children_can_inherit()))
		return false;
	/* Other containers reach the same inode through overlays of their own, unseen. */
	if (fstatfs(placement->request.fd, &file_system) ||
	    file_system.f_type == OVERLAYFS_SUPER_MAGIC)
		return false;
	/* Looking twice keeps the gate off a file that everybody opens. */
	if (placement->is_system &&
	    has_other_user(placement->all->config.chosen, placement->config->image))
		return false;
	g_atomic_int_set(&placement->reach, REACH_UNTIL_SHARED);
	return gate_file(placement, true) &&
	       !has_other_user(placement->all->config.chosen, placement->config->image);
}

static int choose_reach(struct placement *placement)
{
	struct placements *all = placement->all;

	if (ops_of(all)->follows_scope && placement->contexts)
		return prepare_selective(placement, REACH_BY_BACKEND);
	if (ops_of(all)->follows_scope)
		g_atomic_int_set(&placement->reach, REACH_BY_BACKEND);
	else if (all->config.capture->config.whole_machine && !placement->config->only_pid)
		g_atomic_int_set(&placement->reach, REACH_EVERYWHERE);
	else if (!can_start_everywhere(placement))
		return prepare_selective(placement, REACH_NARROW);
	return 0;
}

static struct uprobe_reach reach_of(const struct placement *placement)
{
	return (struct uprobe_reach){ placement->reach != REACH_NARROW,
				      placement->is_inherited && !placement->config->only_pid,
				      (u32 *)placement->pids->data, placement->pids->len };
}

int placement_attach(struct placement *placement)
{
	struct placements *all = placement->all;
	struct uprobe_reach reach;
	int err = placement->contexts ? start_ptracer(all) : 0;

	if (!err && placement->contexts && placement->reach == REACH_NONE)
		err = ptracer_add_sites(all->ptracer, placement->contexts,
					placement->request.nr_sites);
	err = err ?: choose_reach(placement);
	reach = reach_of(placement);
	err = err   ?:
		      ops_of(all)->attach(all->config.capture->backend, &placement->request, &reach,
					  &placement->attached);
	if (err)
		return fail(err, "probing %s: %s", image_path(placement->config->image),
			    failure(err));
	placement->reached_at = monotonic_ns();
	__atomic_store_n(&placement->live_since, placement->reached_at, __ATOMIC_RELEASE);
	return 0;
}

static bool is_gone(u32 pid)
{
	return kill(pid, 0) && errno == ESRCH;
}

static int apply_reach(struct placement *placement)
{
	guint before = placement->pids->len;
	struct uprobe_reach reach;
	int err;

	for (guint i = before; i--;)
		if (is_gone(g_array_index(placement->pids, u32, i)))
			g_array_remove_index(placement->pids, i);
	if (placement->reach != REACH_NARROW)
		return 0;
	/* Inherited probes go with the link of the ancestor, so its heirs need their own. */
	if (placement->is_inherited && placement->pids->len < before)
		add_chosen_pids(placement);
	reach = reach_of(placement);
	err = ops_of(placement->all)->set_reach(placement->attached, &reach);
	placement->reached_at = monotonic_ns();
	return err;
}

void placements_narrow(struct placements *all, const struct stat *file)
{
	g_autoptr(GPtrArray) live = live_placements(all);

	for (guint i = 0; i < live->len; i++) {
		struct placement *placement = live->pdata[i];

		if (!placement->attached || placement->reach != REACH_UNTIL_SHARED ||
		    !(file ? is_of_file(placement, file) :
			     has_other_user(placement->all->config.chosen,
					    placement->config->image)))
			continue;
		placement->launching = 0;
		keep_trouble(placement, prepare_selective(placement, REACH_NARROW));
		keep_trouble(placement, apply_reach(placement));
	}
}

static bool lacks_probes(const struct placement *placement, const struct arrival *arrival)
{
	if (!placement->attached || !is_selective(placement) || has_pid(placement, arrival->pid))
		return false;
	/* It was listed, or had ended while the probes were still everywhere. */
	if (arrival->since && arrival->since < placement->listed_at && is_gone(arrival->pid))
		return false;
	if (arrival->is_fork && placement->is_inherited)
		return arrival->since && arrival->since < placement->reached_at;
	/* The ptracer's word has come first, or is about to. */
	return !(arrival->is_fork && placement->holds_children &&
		 arrival->since > placement->followed_at);
}

/*
 * Whether the process needs the probes now. If the file is gated, it can get them as it opens it.
 * *inodes keeps what it has mapped, once that had to be read; it is empty if the process is gone.
 */
static bool may_have_run(const struct placement *placement, u32 pid, GHashTable **inodes)
{
	if (!placement->is_gated)
		return true;
	*inodes = *inodes ?: mapped_inodes(pid);
	if (g_hash_table_size(*inodes))
		return is_in(placement, *inodes);
	return placement->may_fork || !image_is_program(placement->config->image);
}

static void release(struct placement *placement)
{
	g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(u32));
	const struct uprobe_ops *ops = ops_of(placement->all);

	for (u32 i = 0; i < placement->request.nr_sites; i++)
		g_array_append_val(sites, i);
	/* Unlike a detach, this is done when it returns. */
	if (placement->attached)
		ops->remove(placement->attached, (u32 *)sites->data, sites->len);
	g_clear_pointer(&placement->attached, ops->detach);
	let_go_of_file(placement);
}

/*
 * A process that opens code which may be copied can have slipped from the ptracer,
 * as a debugger's child has. If it cannot be followed again, it must get no
 * breakpoints; and those that it has inherited can only be taken from everybody.
 */
static bool guard(struct placement *placement, u32 pid)
{
	/* At an exec, the process still has its former program. */
	int err = !image_is_program(placement->config->image) && process_uses_ptrace(pid) ?
			  fail(-EBUSY, "process %u needs ptrace itself", pid) :
			  ptracer_follow(placement->all->ptracer, pid);

	if (!err)
		return true;
	keep_trouble(placement, fail_unguarded(err));
	if (placement->is_inherited || has_pid(placement, pid)) {
		placement_detach(placement);
		release(placement);
	}
	return false;
}

static void admit(struct placement *placement, const struct arrival *arrival)
{
	bool was_followed = arrival->is_fork && !arrival->since;
	int err = add_pid(placement, arrival->pid);

	if (!was_followed)
		placement->followed_at = monotonic_ns();
	keep_trouble(placement, err ?: apply_reach(placement));
	if (arrival->since && placement->reach == REACH_NARROW)
		count_late(placement, arrival->since);
}

void placements_count_missed(struct placements *all, const struct arrival *arrival)
{
	g_autoptr(GPtrArray) live = live_placements(all);
	g_autoptr(GHashTable) inodes = NULL;

	for (guint i = 0; i < live->len; i++) {
		struct placement *placement = live->pdata[i];

		if (placement->reach == REACH_NARROW && lacks_probes(placement, arrival) &&
		    may_have_run(placement, arrival->pid, &inodes))
			count_late(placement, arrival->since);
	}
}

void placements_admit(struct placements *all, const struct arrival *arrival,
		      const struct stat *file)
{
	g_autoptr(GPtrArray) live = live_placements(all);
	g_autoptr(GHashTable) inodes = NULL;

	for (guint i = 0; i < live->len; i++) {
		struct placement *placement = live->pdata[i];
		bool is_opening = file && is_of_file(placement, file);

		if (is_opening && placement->contexts && placement->attached &&
		    is_selective(placement) && !guard(placement, arrival->pid))
			continue;
		if (lacks_probes(placement, arrival) &&
		    (is_opening || may_have_run(placement, arrival->pid, &inodes)))
			admit(placement, arrival);
	}
}

void placement_update(struct placement *placement)
{
	struct placements *all = placement->all;
	g_autoptr(GArray) to_remove = NULL;

	if (g_atomic_int_get(&placement->detached)) {
		release(placement);
		return;
	}
	if (!placement->live_since)
		keep_trouble(placement, placement_attach(placement));
	if (!placement->attached)
		return;
	g_mutex_lock(&all->state_lock);
	to_remove = g_steal_pointer(&placement->to_remove);
	g_mutex_unlock(&all->state_lock);
	if (!to_remove)
		return;
	/* Removing makes new links, which those who only inherited the old ones would lack. */
	if (placement->reach == REACH_NARROW && placement->is_inherited)
		keep_trouble(placement, add_chosen_pids(placement) ?: apply_reach(placement));
	keep_trouble(placement, ops_of(all)->remove(placement->attached, (u32 *)to_remove->data,
						    to_remove->len));
	if (placement->is_inherited)
		placement->reached_at = monotonic_ns();
}

struct placement *placements_add(struct placements *all, const struct uprobe_set_config *config,
				 u32 first_id, u32 launching, bool may_be_copied)
{
	struct placement *placement = g_new0(struct placement, 1);
	int fd = image_fd(config->image);

	placement->all = all;
	placement->config = config;
	placement->launching = launching;
	placement->request =
		(struct uprobe_request){ fd, config->sites, config->nr_sites, first_id };
	placement->pids = g_array_new(FALSE, FALSE, sizeof(u32));
	placement->is_system = is_system_path(image_path(config->image));
	placement->may_fork = !config->only_helps && is_forking_program(config->image);
	placement->uses_ptrace = program_uses_ptrace(config->image);
	/* The lease is polled; SIGURG is ignored, where SIGIO would kill. */
	placement->has_lease = !fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETLEASE, F_RDLCK);
	if (may_be_copied)
		placement->contexts = code_contexts(config->image, &placement->request);
	g_mutex_lock(&all->state_lock);
	g_ptr_array_add(all->list, placement);
	g_mutex_unlock(&all->state_lock);
	return placement;
}

u64 placement_live_since(const struct placement *placement)
{
	return __atomic_load_n(&placement->live_since, __ATOMIC_ACQUIRE);
}

void placement_remove(struct placement *placement, const u32 *sites, u32 count)
{
	g_mutex_lock(&placement->all->state_lock);
	if (!placement->to_remove)
		placement->to_remove = g_array_new(FALSE, FALSE, sizeof(u32));
	g_array_append_vals(placement->to_remove, sites, count);
	g_mutex_unlock(&placement->all->state_lock);
}

void placement_detach(struct placement *placement)
{
	g_atomic_int_set(&placement->detached, true);
}

/* Probes belong to the inode. After a cp over it they would lie inside other instructions. */
GPtrArray *placements_detach_written(struct placements *all)
{
	g_autoptr(GPtrArray) live = live_placements(all);
	GPtrArray *written = g_ptr_array_new();

	for (guint i = 0; i < live->len; i++) {
		struct placement *placement = live->pdata[i];
		struct image *image = placement->config->image;

		if (placement->has_lease ? fcntl(image_fd(image), F_GETLEASE) == F_RDLCK :
					   !image_has_changed(image))
			continue;
		placement_detach(placement);
		g_ptr_array_add(written, placement);
		if (!placement->config->only_helps)
			capture_note(all->config.capture,
				     "%s is being written to, so its probes were removed",
				     image_path(image));
	}
	return written;
}

void placements_note_gaps(struct placements *all, u64 ended_at)
{
	LOCKED(&all->state_lock);

	for (guint i = 0; i < all->list->len; i++) {
		const struct placement *placement = all->list->pdata[i];
		const char *path = image_path(placement->config->image);
		u64 live_since = placement_live_since(placement);

		if (placement->trouble)
			capture_note(all->config.capture, "calls may be missing: %s",
				     placement->trouble);
		if (placement->config->only_helps)
			continue;
		if ((!live_since || live_since > ended_at) && !placement->detached &&
		    !placement->trouble)
			capture_note(all->config.capture,
				     "the recording ended before the probes in %s were in place",
				     path);
		if (placement->nr_late)
			capture_note(
				all->config.capture,
				"the probes in %s reached %s new process%s up to %s late; earlier calls may be missing",
				path, COUNT(placement->nr_late),
				placement->nr_late == 1 ? "" : "es",
				DURATION(placement->longest_gap));
	}
}

void placements_take_out(struct placements *all)
{
	/* The gate and the ptracer stay until the breakpoints are gone. */
	for (guint i = 0; i < all->list->len; i++) {
		struct placement *placement = all->list->pdata[i];

		g_clear_pointer(&placement->attached, ops_of(all)->detach);
	}
	gate_destroy(all->gate);
	ptracer_destroy(all->ptracer);
	for (guint i = 0; i < all->list->len; i++)
		fcntl(((struct placement *)all->list->pdata[i])->request.fd, F_SETLEASE, F_UNLCK);
}

static void placement_destroy(void *pointer)
{
	struct placement *placement = pointer;

	g_clear_pointer(&placement->to_remove, g_array_unref);
	g_array_unref(placement->pids);
	g_free(placement->contexts);
	g_free(placement->trouble);
	g_free(placement);
}

struct placements *placements_create(const struct placements_config *config)
{
	struct placements *all = g_new0(struct placements, 1);

	all->config = *config;
	all->list = g_ptr_array_new_with_free_func(placement_destroy);
	return all;
}

void placements_destroy(struct placements *all)
{
	g_ptr_array_unref(all->list);
	g_free(all);
}
