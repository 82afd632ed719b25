// SPDX-License-Identifier: GPL-2.0-only
#include "capture/heap/probes.h"

#include "capture/heap/hits.h"
#include "capture/mappings/mappings.h"
#include "capture/procfs.h"

struct attachment {
	struct heap_probes *probes;
	struct image *image;
	u32 only_pid;
	struct allocator *allocator;
	struct uprobe_set *set;
};

struct heap_probes {
	struct capture *capture;
	struct heap_log *log;
	struct heap_hits *hits;
	bool watches_all;
	GHashTable *pids; /* the value is the one file to probe, or NULL for all */
	GPtrArray *attachments;
	int error; /* of the last look at a process's mappings */
};

static void look_for_allocator(void *found, u32 pid, const struct mapping *mapping)
{
	*(bool *)found |= mapping->image && image_has_allocator(mapping->image);
}

bool process_has_allocator(struct capture *capture, u32 pid)
{
	bool found = false;

	mappings_for_each(capture_mappings(capture), pid, monotonic_ns(), look_for_allocator,
			  &found);
	return found;
}

static void on_hit(void *context, const struct uprobe_hit *hit)
{
	const struct attachment *attachment = context;
	struct heap_probes *probes = attachment->probes;

	/* While the probes were being placed, an entry could be seen without its exit. */
	if (hit->ev->time >= uprobes_live_since(attachment->set) &&
	    heap_probes_watches(probes, hit->pid))
		heap_hits_add(probes->hits,
			      &g_array_index(attachment->allocator->sites, struct allocator_site,
					     hit->site),
			      hit);
}

static void attachment_destroy(void *pointer)
{
	struct attachment *attachment = pointer;

	allocator_destroy(attachment->allocator);
	g_free(attachment);
}

/* From Linux 6.11 a uretprobe makes a syscall, which some kernels let a filter see. */
static bool is_sandboxed(u32 pid)
{
	g_autofree char *status = procfs_read(NULL, "/proc/%u/status", pid);

	return *(procfs_status_field(status, "Seccomp") ?: "0") != '0';
}

static bool any_is_sandboxed(const struct heap_probes *probes, u32 pid)
{
	g_autoptr(GList) others =
		probes->watches_all ? g_hash_table_get_keys(probes->capture->processes) : NULL;

	for (GList *other = others; other; other = other->next)
		if (is_sandboxed(KEY_INT(other->data)))
			return true;
	return is_sandboxed(pid);
}

bool heap_probes_are_in(const struct heap_probes *probes, const struct image *image, u32 pid)
{
	for (guint i = 0; i < probes->attachments->len; i++) {
		const struct attachment *attachment = probes->attachments->pdata[i];

		if (attachment->image == image &&
		    (!attachment->only_pid || attachment->only_pid == pid))
			return true;
	}
	return false;
}

static int attach(struct heap_probes *probes, struct image *image, u32 pid)
{
	struct allocator_options options = { heap_log_sample_bytes(probes->log) };
	struct uprobe_set_config config = { .image = image, .hit = on_hit };
	struct attachment *attachment;
	int err;

	if (heap_probes_are_in(probes, image, pid) || !image_has_allocator(image))
		return 0;
	options.no_uretprobes = any_is_sandboxed(probes, pid);
	attachment = g_new(struct attachment, 1);
	*attachment = (struct attachment){ probes, image, probes->watches_all ? 0 : pid,
					   allocator_plan(image, &options) };
	config.sites = (const struct uprobe_site *)attachment->allocator->probes->data;
	config.nr_sites = attachment->allocator->probes->len;
	config.only_pid = attachment->only_pid;
	config.context = attachment;
	if (attachment->allocator->unprobed->len) {
		capture_note(probes->capture, "in %s these cannot be probed:%s", image_path(image),
			     attachment->allocator->unprobed->str);
		capture_set_property(probes->capture, "heap_interrupted", "1");
	}
	err = uprobes_attach(probes->capture, &config, &attachment->set);
	if (err)
		attachment_destroy(attachment);
	else
		g_ptr_array_add(probes->attachments, attachment);
	return err;
}

static void attach_to_mapping(void *context, u32 pid, const struct mapping *mapping)
{
	struct heap_probes *probes = context;

	if (!probes->error && mapping->image)
		probes->error = attach(probes, mapping->image, pid);
}

static void on_new_mapping(void *context, u32 pid, const struct mapping *mapping)
{
	struct heap_probes *probes = context;
	guint before = probes->attachments->len;
	int err;

	if (!heap_probes_watches(probes, pid) || g_hash_table_lookup(probes->pids, INT_KEY(pid)))
		return;
	err = attach(probes, mapping->image, pid);
	if (err)
		capture_note(probes->capture, "allocations are missing: %s", failure(err));
	else if (probes->attachments->len != before)
		capture_set_property(probes->capture, "heap_attached_late", "1");
}

struct heap_probes *heap_probes_create(struct capture *capture, struct heap_log *log,
				       bool watches_all)
{
	struct heap_probes *probes = g_new0(struct heap_probes, 1);

	probes->capture = capture;
	probes->log = log;
	probes->hits = heap_hits_create(capture, log);
	probes->watches_all = watches_all;
	probes->pids = g_hash_table_new(NULL, NULL);
	probes->attachments = g_ptr_array_new_with_free_func(attachment_destroy);
	mappings_watch(capture_mappings(capture), on_new_mapping, probes);
	return probes;
}

void heap_probes_destroy(struct heap_probes *probes)
{
	if (!probes)
		return;
	heap_hits_destroy(probes->hits);
	g_hash_table_unref(probes->pids);
	g_ptr_array_unref(probes->attachments);
	g_free(probes);
}

int heap_probes_watch(struct heap_probes *probes, u32 pid)
{
	g_hash_table_insert(probes->pids, INT_KEY(pid), NULL);
	probes->error = 0;
	mappings_for_each(capture_mappings(probes->capture), pid, monotonic_ns(), attach_to_mapping,
			  probes);
	return probes->error;
}

int heap_probes_watch_command(struct heap_probes *probes, struct image *program)
{
	g_hash_table_insert(probes->pids, INT_KEY(probes->capture->command.pid), NULL);
	return attach(probes, program, probes->capture->command.pid);
}

int heap_probes_watch_program(struct heap_probes *probes, u32 pid, struct image *program)
{
	g_hash_table_insert(probes->pids, INT_KEY(pid), program);
	if (!heap_probes_are_in(probes, program, pid))
		capture_set_property(probes->capture, "heap_attached_late", "1");
	return attach(probes, program, pid);
}

int heap_probes_expect_program(struct heap_probes *probes, struct image *program)
{
	return attach(probes, program, 0);
}

u64 heap_probes_unfinished(const struct heap_probes *probes)
{
	return heap_hits_unfinished(probes->hits);
}

bool heap_probes_watches(const struct heap_probes *probes, u32 pid)
{
	return g_hash_table_contains(probes->pids, INT_KEY(pid));
}

static void detach(struct heap_probes *probes, guint index)
{
	uprobes_detach(((struct attachment *)probes->attachments->pdata[index])->set);
	g_ptr_array_remove_index_fast(probes->attachments, index);
}

void heap_probes_forget(struct heap_probes *probes, u32 pid)
{
	g_hash_table_remove(probes->pids, INT_KEY(pid));
	for (guint i = probes->attachments->len; i--;)
		if (((struct attachment *)probes->attachments->pdata[i])->only_pid == pid)
			detach(probes, i);
}

void heap_probes_forget_all(struct heap_probes *probes)
{
	g_hash_table_remove_all(probes->pids);
	heap_hits_forget_all(probes->hits);
	while (probes->attachments->len)
		detach(probes, 0);
}

static int follow_fork(struct heap_probes *probes, u32 parent, u32 child)
{
	struct image *program = g_hash_table_lookup(probes->pids, INT_KEY(parent));

	if (program)
		return heap_probes_watch_program(probes, child, program);
	return heap_probes_watches(probes, parent) ? heap_probes_watch(probes, child) : 0;
}

int heap_probes_event(struct heap_probes *probes, const struct event *ev)
{
	const struct wl_sched_process_fork *fork = &ev->sched_process_fork;

	if (!g_hash_table_size(probes->pids))
		return 0;
	if (ev->type == WL_EV_LOST && ev->cpu != CPU_UNKNOWN)
		heap_hits_forget_all(probes->hits);
	else if (ev->type == WL_EV_SCHED_PROCESS_EXIT)
		heap_hits_forget_thread(probes->hits, ev->tid);
	else if (ev->type == WL_EV_SCHED_PROCESS_FORK && fork->child_pid == fork->child_tid)
		return follow_fork(probes,
				   mappings_pid_of(capture_mappings(probes->capture), ev->tid),
				   fork->child_pid);
	return 0;
}
