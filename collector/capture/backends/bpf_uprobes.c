// SPDX-License-Identifier: GPL-2.0-only
/* User-space probes for the BPF back end: the collector's half of bpf/uprobe.bpf.c. */
#include <sys/mman.h>

#include "../../../bpf/uprobe_table.h"
#include "capture/backends/bpf_backend.h"
#include "capture/backends/uprobe_backend.h"
#include "capture/backends/uprobe_links.h"

/* Each close waits for a grace period; side by side they share it. */
#define CLOSING_THREADS 32
#define MAX_CLOSING_BACKLOG 128

/* Loaded when it is first needed. */
struct program {
	struct bpf_object *object;
	int fd;
};

/* The programs, loaded while any request is attached. */
static struct {
	struct backend *backend;
	struct program programs[2];
	const struct link_method *loading;
	struct uprobe_table *table;
	u32 nr_recipes;
	u32 users;
	GThreadPool *closing;
} loaded;

/* The entry or the return sites of one generation. */
struct links {
	const struct link_method *method;
	struct link_sites sites;
	GHashTable *fds; /* a GArray of them, by pid; 0 is all */
	GArray *kept; /* those that have to be closed last */
};

struct backend_uprobes {
	struct uprobe_request request;
	u16 *recipes; /* by site; 0 once removed */
	u32 generation;
	GArray *pids;
	const struct link_method *method;
	struct links *links[2];
};

static void prepare_program(struct bpf_program *program)
{
	bpf_program__set_autoload(program,
				  !strcmp(bpf_program__name(program), loaded.loading->program));
	bpf_program__set_expected_attach_type(program, loaded.loading->attach_type);
}

static void close_all(void *fds)
{
	GArray *array = fds;

	for (guint i = 0; i < array->len; i++)
		close(g_array_index(array, int, i));
	g_array_unref(array);
}

static void links_destroy(struct links *links)
{
	if (!links)
		return;
	g_hash_table_unref(links->fds);
	g_clear_pointer(&links->kept, close_all);
	if (links->method->undefine)
		links->method->undefine(&links->sites);
	g_array_unref(links->sites.offsets);
	g_array_unref(links->sites.semaphores);
	g_array_unref(links->sites.cookies);
	g_free(links);
}

/* One of the two. */
struct closing {
	struct links *links;
	GArray *fds;
};

static void close_in_pool(void *pointer, void *unused)
{
	g_autofree struct closing *closing = pointer;

	links_destroy(closing->links);
	g_clear_pointer(&closing->fds, close_all);
}

static void close_in_background(struct closing closing)
{
	g_thread_pool_push(loaded.closing, g_memdup2(&closing, sizeof(closing)), NULL);
}

static struct program *program_of(const struct link_method *method)
{
	return &loaded.programs[method == &uprobe_multi_method];
}

static int load_program(const struct link_method *method)
{
	struct program *program = program_of(method);
	int err;

	if (program->object)
		return 0;
	loaded.loading = method;
	err = bpf_backend_load_uprobes(loaded.backend, prepare_program, &program->object);
	if (!err)
		program->fd = bpf_program__fd(
			bpf_object__find_program_by_name(program->object, method->program));
	return err;
}

static void close_programs(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(loaded.programs); i++)
		g_clear_pointer(&loaded.programs[i].object, bpf_object__close);
}

static int load(struct backend *backend, const struct link_method *method)
{
	int err;

	loaded.backend = backend;
	err = load_program(method);
	if (err || loaded.users++)
		return err;
	loaded.table = mmap(
		NULL, sizeof(*loaded.table), PROT_READ | PROT_WRITE, MAP_SHARED,
		bpf_object__find_map_fd_by_name(program_of(method)->object, "uprobe_table"), 0);
	if (loaded.table == MAP_FAILED) {
		err = fail_errno("mapping the table of probes");
		loaded.users = 0;
		close_programs();
		return err;
	}
	loaded.closing = g_thread_pool_new(close_in_pool, NULL, CLOSING_THREADS, FALSE, NULL);
	loaded.nr_recipes = 1;
	return 0;
}

static void unload(void)
{
	if (--loaded.users)
		return;
	g_thread_pool_free(loaded.closing, FALSE, TRUE);
	munmap(loaded.table, sizeof(*loaded.table));
	close_programs();
}

/* 0 if there is no room. */
static u16 recipe_for(const struct wl_uprobe_site *record)
{
	for (u32 i = 1; i < loaded.nr_recipes; i++)
		if (!memcmp(&loaded.table->recipes[i], record, sizeof(*record)))
			return i;
	if (loaded.nr_recipes == UPROBE_RECIPES)
		return 0;
	loaded.table->recipes[loaded.nr_recipes] = *record;
	return loaded.nr_recipes++;
}

static void publish(const struct backend_uprobes *attached, bool overlapping)
{
	for (u32 i = 0; i < attached->request.nr_sites; i++) {
		union uprobe_state state = { { attached->recipes[i], overlapping,
					       attached->generation } };

		__atomic_store_n(&loaded.table->sites[attached->request.first_id + i].whole,
				 state.whole, __ATOMIC_RELEASE);
	}
}

/* NULL if there are no such sites. */
static struct links *links_create(const struct backend_uprobes *attached, bool on_return)
{
	const struct uprobe_request *request = &attached->request;
	struct links *links = g_new0(struct links, 1);
	struct link_sites *sites = &links->sites;

	links->fds = g_hash_table_new_full(NULL, NULL, NULL, close_all);
	links->method = attached->method;
	*sites = (struct link_sites){ request->fd, program_of(links->method)->fd, on_return };
	sites->offsets = g_array_new(FALSE, FALSE, sizeof(u64));
	sites->semaphores = g_array_new(FALSE, FALSE, sizeof(u64));
	sites->cookies = g_array_new(FALSE, FALSE, sizeof(u64));
	for (u32 i = 0; i < request->nr_sites; i++) {
		const struct uprobe_site *site = &request->sites[i];
		u64 cookie = UPROBE_COOKIE(request->first_id + i, attached->generation);

		if (!attached->recipes[i] || !!(site->record.flags & WL_SITE_RETURN) != on_return)
			continue;
		g_array_append_val(sites->offsets, site->offset);
		g_array_append_val(sites->semaphores, site->semaphore);
		g_array_append_val(sites->cookies, cookie);
	}
	if (!sites->offsets->len)
		g_clear_pointer(&links, links_destroy);
	return links;
}

static int links_add(struct links *links, u32 pid)
{
	GArray *fds = g_array_new(FALSE, FALSE, sizeof(int));
	int err = links->method->open(&links->sites, pid, !links->kept, fds);

	if (!err && !links->kept) {
		links->kept = g_array_new(FALSE, FALSE, sizeof(int));
		if (links->method->define) {
			g_array_append_vals(links->kept, fds->data, 1);
			g_array_remove_index(fds, 0);
		}
	}
	g_hash_table_insert(links->fds, INT_KEY(pid), fds);
	return error_code(err) == -ESRCH ? 0 : err;
}

/*
 * A process may be held meanwhile, and closing them all in turn would take seconds. A definition can
 * go only after its links, so those cannot be left to the background: one of them is closed at a time.
 * So it is when the background cannot keep up, or descriptors would run out.
 */
static void close_unwanted(struct links *links, GHashTable *wanted)
{
	GHashTableIter iter;
	void *pid, *fds;

	g_hash_table_iter_init(&iter, links->fds);
	while (g_hash_table_iter_next(&iter, &pid, &fds)) {
		if (g_hash_table_contains(wanted, pid))
			continue;
		if (links->method->undefine ||
		    g_thread_pool_unprocessed(loaded.closing) > MAX_CLOSING_BACKLOG) {
			g_hash_table_iter_remove(&iter);
			return;
		}
		g_hash_table_iter_steal(&iter);
		close_in_background((struct closing){ .fds = fds });
	}
}

static int links_reach(struct links *links, const GArray *pids)
{
	g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
	int err = 0;

	/* The newest process first: it may be held until it has its probes. */
	for (guint i = pids->len; links && !err && i--;) {
		u32 pid = g_array_index(pids, u32, i);

		g_hash_table_add(wanted, INT_KEY(pid));
		if (!g_hash_table_contains(links->fds, INT_KEY(pid)))
			err = links_add(links, pid);
	}
	/* Closing is slow, and a link to a process that is gone costs only its descriptor. */
	if (links && !err && g_hash_table_size(links->fds) > 2 * pids->len + CLOSING_THREADS)
		close_unwanted(links, wanted);
	return err;
}

static int replace_links(struct backend_uprobes *attached)
{
	struct links *fresh[2];
	int err = 0;

	attached->generation++;
	publish(attached, attached->generation > 1);
	/* Returns first, so that no entry is recorded whose return would not be. */
	for (int on_return = 1; on_return >= 0; on_return--) {
		struct links *links = fresh[on_return] = links_create(attached, on_return);

		if (!err && links && links->method->define)
			err = links->method->define(&links->sites);
		err = err ?: links_reach(links, attached->pids);
	}
	for (int i = 0; i < 2; i++) {
		links_destroy(err ? fresh[i] : attached->links[i]);
		if (!err)
			attached->links[i] = fresh[i];
	}
	attached->generation -= !!err;
	publish(attached, false);
	return err;
}

static bool reaches_everywhere(const struct backend_uprobes *attached)
{
	return attached->pids->len && !g_array_index(attached->pids, u32, 0);
}

static const struct link_method *method_for(const struct uprobe_reach *reach)
{
	return uprobe_multi_works() && (reach->everywhere || !reach->inherited) ?
		       &uprobe_multi_method :
		       &uprobe_event_method;
}

static void keep_reach(struct backend_uprobes *attached, const struct uprobe_reach *reach)
{
	attached->method = method_for(reach);
	g_array_set_size(attached->pids, 0);
	if (reach->everywhere)
		g_array_set_size(attached->pids, 1);
	else
		g_array_append_vals(attached->pids, reach->pids, reach->nr_pids);
}

static int bpf_set_reach(struct backend_uprobes *attached, const struct uprobe_reach *reach)
{
	bool was_everywhere = reaches_everywhere(attached);
	int err = load_program(method_for(reach));

	if (err)
		return err;
	keep_reach(attached, reach);
	if (was_everywhere != reach->everywhere)
		return replace_links(attached);
	return links_reach(attached->links[1], attached->pids) ?:
		       links_reach(attached->links[0], attached->pids);
}

static int bpf_remove(struct backend_uprobes *attached, const u32 *indexes, u32 count)
{
	for (u32 i = 0; i < count; i++)
		attached->recipes[indexes[i]] = 0;
	return replace_links(attached);
}

static void bpf_detach(struct backend_uprobes *attached)
{
	memset(attached->recipes, 0, attached->request.nr_sites * sizeof(u16));
	publish(attached, false);
	for (int i = 0; i < 2; i++)
		if (attached->links[i])
			close_in_background((struct closing){ .links = attached->links[i] });
	g_array_unref(attached->pids);
	g_free(attached->recipes);
	g_free(attached);
	unload();
}

static int bpf_attach(struct backend *backend, const struct uprobe_request *request,
		      const struct uprobe_reach *reach, struct backend_uprobes **result)
{
	struct backend_uprobes *attached;
	int err = load(backend, method_for(reach));

	if (err)
		return err;
	attached = g_new0(struct backend_uprobes, 1);
	attached->request = *request;
	attached->recipes = g_new0(u16, request->nr_sites);
	attached->pids = g_array_new(FALSE, TRUE, sizeof(u32));
	keep_reach(attached, reach);
	for (u32 i = 0; !err && i < request->nr_sites; i++) {
		attached->recipes[i] = recipe_for(&request->sites[i].record);
		if (!attached->recipes[i])
			err = fail(-E2BIG, "more than %d kinds of probe; choose fewer",
				   UPROBE_RECIPES);
	}
	err = err ?: replace_links(attached);
	if (err)
		bpf_detach(attached);
	else
		*result = attached;
	return err;
}

const struct uprobe_ops bpf_uprobe_ops = {
	.children_can_inherit = uprobe_events_are_used,
	.attach = bpf_attach,
	.set_reach = bpf_set_reach,
	.remove = bpf_remove,
	.detach = bpf_detach,
};
