// SPDX-License-Identifier: GPL-2.0-only
/*
 * A listener whose accept queue is full drops a SYN, and no tracepoint says so. Only the counter
 * ListenOverflows does, of which each network namespace has one. So that is read a few times a
 * second, in the collector's namespace and in those of the chosen processes. When it has risen,
 * each listener's own count of drops tells whose queue it was.
 */
#include <stdlib.h>
#include <sys/stat.h>

#include "capture/feature.h"
#include "capture/procfs.h"
#include "capture/tcp_listeners.h"

#define READ_EVERY_NS (200 * NSEC_PER_MSEC)
#define MAX_NAMESPACES 16
#define MAX_PROCESSES_A_TICK 32

struct namespace
{
	u64 inode;
	u64 overflows;
	GArray *listeners; /* as they were when that last rose; NULL if they cannot be listed */
	u32 pid; /* of a process in it. An open file would keep the namespace alive. */
};

struct listen_overflows {
	struct namespace namespaces[MAX_NAMESPACES];
	u32 count;
	GHashTable *unplaced; /* pids whose namespace is not known yet */
	u64 read_at;
};

/* 0 if the process is gone. */
static u64 namespace_of(u32 pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/ns/net", pid);
	struct stat file;

	return stat(path, &file) ? 0 : file.st_ino;
}

/* The file's first line has the names, and its second their values. */
static bool read_counter(u32 pid, u64 *overflows)
{
	g_autofree char *text = procfs_read(NULL, "/proc/%u/net/netstat", pid);
	const char *name = text ? strstr(text, " ListenOverflows ") : NULL;
	const char *value = name ? strchr(name, '\n') : NULL;

	for (const char *at = text; value && at <= name; at++)
		if (*at == ' ')
			value = strchr(value + 1, ' ');
	if (value)
		*overflows = strtoull(value, NULL, 10);
	return value;
}

static GArray *listeners_of(const struct namespace *namespace)
{
	return tcp_listeners_beside(namespace->pid, namespace->inode == namespace_of(getpid()));
}

static void watch_namespace_of(struct listen_overflows *watch, u32 pid)
{
	struct namespace added = { .inode = namespace_of(pid), .pid = pid };

	for (u32 i = 0; i < watch->count; i++)
		if (watch->namespaces[i].inode == added.inode)
			return;
	if (!added.inode || watch->count == MAX_NAMESPACES || !read_counter(pid, &added.overflows))
		return;
	added.listeners = listeners_of(&added);
	watch->namespaces[watch->count++] = added;
}

static void place_processes(struct listen_overflows *watch)
{
	GHashTableIter pids;
	void *pid;

	g_hash_table_iter_init(&pids, watch->unplaced);
	for (int i = 0; i < MAX_PROCESSES_A_TICK && g_hash_table_iter_next(&pids, &pid, NULL);
	     i++) {
		watch_namespace_of(watch, KEY_INT(pid));
		g_hash_table_iter_remove(&pids);
	}
}

static void add_unplaced(void *pid, void *value, void *unplaced)
{
	g_hash_table_add(unplaced, pid);
}

static u32 new_drops(GArray *earlier, const struct tcp_listener *listener)
{
	guint index;

	if (!g_array_binary_search(earlier, listener, tcp_listener_compare, &index))
		return listener->drops;
	return listener->drops - g_array_index(earlier, struct tcp_listener, index).drops;
}

static void emit_overflows(struct capture *capture, struct wl_listen_overflows overflows)
{
	struct event ev = event_definition(WL_EV_LISTEN_OVERFLOWS, 0, NULL, 0);

	ev.listen_overflows = overflows;
	if (overflows.count && capture->groups & WL_GROUP_BIT(NET))
		capture_emit(capture, &ev);
}

/* A listener also counts what its socket filter drops. Then only a queue that is still full is sure. */
static void blame_listeners(struct namespace *namespace, struct capture *capture, u64 before,
			    u64 within_ns)
{
	g_autoptr(GArray) earlier = namespace->listeners;
	GArray *listeners = namespace->listeners = listeners_of(namespace);
	u64 drops = 0, after = namespace->overflows;

	if (!earlier || !listeners) {
		emit_overflows(capture, (struct wl_listen_overflows){ after - before, within_ns });
		return;
	}
	/* Again, since it may have gone on rising while they were listed. */
	read_counter(namespace->pid, &after);
	for (guint i = 0; i < listeners->len; i++)
		drops += new_drops(earlier, &g_array_index(listeners, struct tcp_listener, i));
	for (guint i = 0; i < listeners->len; i++) {
		const struct tcp_listener *it = &g_array_index(listeners, struct tcp_listener, i);

		if (it->is_full || drops <= after - before)
			emit_overflows(capture, (struct wl_listen_overflows){
							new_drops(earlier, it), within_ns, it->port,
							it->backlog });
	}
}

static void read_counters(struct listen_overflows *watch, struct capture *capture, u64 now)
{
	for (u32 i = watch->count; i--;) {
		struct namespace *namespace = &watch->namespaces[i];
		u64 before = namespace->overflows;

		if (read_counter(namespace->pid, &namespace->overflows) &&
		    namespace_of(namespace->pid) == namespace->inode) {
			if (namespace->overflows != before)
				blame_listeners(namespace, capture, before, now - watch->read_at);
			continue;
		}
		/* Another process may still be there. */
		g_clear_pointer(&namespace->listeners, g_array_unref);
		*namespace = watch->namespaces[--watch->count];
		g_hash_table_foreach(capture->processes, add_unplaced, watch->unplaced);
	}
	watch->read_at = now;
}

static void overflows_tick(void *state, struct capture *capture, u64 now)
{
	struct listen_overflows *watch = state;

	if (!capture->backend || now < watch->read_at + READ_EVERY_NS)
		return;
	read_counters(watch, capture, now);
	place_processes(watch);
}

static void overflows_process(void *state, struct capture *capture, u32 pid,
			      enum process_change change)
{
	struct listen_overflows *watch = state;

	if (change == PROCESS_EXITED)
		g_hash_table_remove(watch->unplaced, INT_KEY(pid));
	else if (change == PROCESS_FOUND)
		watch_namespace_of(watch, pid);
	else
		g_hash_table_add(watch->unplaced, INT_KEY(pid));
}

static int overflows_plan(void *state, struct capture *capture)
{
	struct listen_overflows *watch = state;

	watch->unplaced = g_hash_table_new(NULL, NULL);
	watch->read_at = monotonic_ns();
	watch_namespace_of(watch, getpid());
	return 0;
}

static void overflows_finish(void *state, struct capture *capture)
{
	if (capture->backend)
		read_counters(state, capture, monotonic_ns());
}

static void overflows_destroy(void *state)
{
	struct listen_overflows *watch = state;

	for (u32 i = 0; i < watch->count; i++)
		g_clear_pointer(&watch->namespaces[i].listeners, g_array_unref);
	g_clear_pointer(&watch->unplaced, g_hash_table_unref);
}

static const struct feature listen_overflows_feature = {
	.stage = STAGE_LISTEN_OVERFLOWS,
	.state_size = sizeof(struct listen_overflows),
	.plan = overflows_plan,
	.process = overflows_process,
	.tick = overflows_tick,
	.finish = overflows_finish,
	.destroy = overflows_destroy,
};
REGISTER_FEATURE(listen_overflows_feature);
