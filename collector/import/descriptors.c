// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each process's descriptors refer to, from the state dump and from its syscalls.
 *
 *   open("/log") = 3    3 is /log
 *   dup2(3, 1)          1 is /log
 *   fork                the child has a copy of the table
 *   write(1)            to /log
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "import/syscall_names.h"

/* An entry of a process's table is an object id, which leaves room for these. */
#define CLOSES_ON_EXEC (UINT64_C(1) << 63)
#define KIND_SHIFT 60
#define OBJECT_OF(entry) ((entry) & ((UINT64_C(1) << KIND_SHIFT) - 1))
#define KIND_OF(entry) ((enum wl_object_kind)((entry) >> KIND_SHIFT & 7))
#define ENTRY(object, kind) ((object) | (u64)(kind) << KIND_SHIFT)

/* Above every inode number, which is what the state dump's pipes and sockets go by. */
#define FIRST_MADE_UP_OBJECT (UINT64_C(1) << 40)
/* Descriptors times live processes: a short file can describe very many of both. */
#define MAX_INHERITED (1U << 24)
#define FEW_DESCRIPTORS 16
#define SOCKET_TYPE_MASK 0xf
#define CLOSE_RANGE_ON_EXEC 0x4

struct descriptor_state {
	GHashTable *named; /* entries, by path or by the state dump's name */
	GHashTable *owners; /* thread ids, by the address of their descriptor table */
	u64 nr_objects;
	/* The last connect(), whose first packet may wait for the peer's link address. */
	u64 connecting;
	struct flow connecting_to;
	u64 connected_late;
};

void descriptors_destroy(struct descriptor_state *descriptors)
{
	g_hash_table_unref(descriptors->named);
	g_hash_table_unref(descriptors->owners);
	g_free(descriptors);
}

static struct descriptor_state *state_of(struct importer *im)
{
	if (!im->descriptors) {
		im->descriptors = g_new0(struct descriptor_state, 1);
		im->descriptors->named =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		im->descriptors->owners = g_hash_table_new(NULL, NULL);
	}
	return im->descriptors;
}

static u64 get_entry(const struct import_process *process, s64 fd)
{
	return process->descriptors ?
		       KEY_INT(g_hash_table_lookup(process->descriptors, INT_KEY(fd))) :
		       0;
}

static void set_entry(struct import_process *process, s64 fd, u64 entry, u64 flags)
{
	if (!process->descriptors)
		process->descriptors = g_hash_table_new(NULL, NULL);
	entry = flags & O_CLOEXEC ? entry | CLOSES_ON_EXEC : entry & ~CLOSES_ON_EXEC;
	if (OBJECT_OF(entry))
		g_hash_table_insert(process->descriptors, INT_KEY(fd), INT_KEY(entry));
	else
		g_hash_table_remove(process->descriptors, INT_KEY(fd));
}

u64 descriptor_object(const struct task *task, s64 fd)
{
	return task ? OBJECT_OF(get_entry(task->process, fd)) : 0;
}

static void copy_entry(void *fd, void *entry, void *process)
{
	set_entry(process, (s64)KEY_INT(fd), KEY_INT(entry),
		  KEY_INT(entry) & CLOSES_ON_EXEC ? O_CLOEXEC : 0);
}

void descriptors_inherit(struct importer *im, struct import_process *child,
			 const struct import_process *parent)
{
	u64 count = parent->descriptors ? g_hash_table_size(parent->descriptors) : 0;

	if (count > FEW_DESCRIPTORS && count * g_hash_table_size(im->processes) > MAX_INHERITED)
		im->nr_bare_forks++;
	else if (count)
		g_hash_table_foreach(parent->descriptors, copy_entry, child);
}

static gboolean closes_on_exec(void *fd, void *entry, void *unused)
{
	return !!(KEY_INT(entry) & CLOSES_ON_EXEC);
}

void descriptors_exec(struct import_process *process)
{
	if (process->descriptors)
		g_hash_table_foreach_remove(process->descriptors, closes_on_exec, NULL);
}

static u64 new_object(struct importer *im)
{
	return FIRST_MADE_UP_OBJECT + ++state_of(im)->nr_objects;
}

static struct event *define(struct importer *im, u64 id, enum wl_object_kind kind, const char *name)
{
	struct event *ev = import_define(im, WL_EV_OBJECT, name, NULL);

	ev->object.id = id;
	ev->object.kind = kind;
	return ev;
}

static u64 named_entry(struct importer *im, const char *name)
{
	u64 entry = KEY_INT(g_hash_table_lookup(state_of(im)->named, name));
	enum wl_object_kind kind = WL_OBJECT_FILE;
	u64 id = 0;

	if (entry)
		return entry;
	if (g_str_has_prefix(name, "pipe:[")) {
		kind = WL_OBJECT_PIPE;
		id = (u32)strtoul(name + strlen("pipe:["), NULL, 10);
	} else if (name_is_listed("socket:* anon_inode:* /dev/*", name)) {
		kind = WL_OBJECT_OTHER;
	}
	id = id ?: new_object(im);
	define(im, id, kind, kind == WL_OBJECT_PIPE ? "" : name);
	g_hash_table_insert(im->descriptors->named, g_strdup(name), INT_KEY(ENTRY(id, kind)));
	return ENTRY(id, kind);
}

static enum wl_object_kind socket_kind(u64 family, u64 type)
{
	bool stream = (type & SOCKET_TYPE_MASK) == SOCK_STREAM;
	bool datagram = (type & SOCKET_TYPE_MASK) == SOCK_DGRAM;

	if (family == AF_UNIX)
		return datagram ? WL_OBJECT_UNIX_DGRAM : WL_OBJECT_UNIX_STREAM;
	if (family != AF_INET && family != AF_INET6)
		return WL_OBJECT_OTHER;
	return stream ? WL_OBJECT_TCP : datagram ? WL_OBJECT_UDP : WL_OBJECT_OTHER;
}

/* An internet socket stays a plain "socket" until its addresses are known. */
static u64 socket_entry(struct importer *im, enum wl_object_kind kind)
{
	u64 id = new_object(im);

	if (kind >= WL_OBJECT_UNIX_STREAM)
		define(im, id, kind, "");
	else
		define(im, id, WL_OBJECT_OTHER, "socket");
	return ENTRY(id, kind);
}

static void define_flow(struct importer *im, u64 entry, const struct flow *flow)
{
	struct event *ev = import_emit(im, WL_EV_OBJECT, &flow->addresses, sizeof(flow->addresses));

	ev->tid = WL_TID_OTHER;
	ev->object.id = OBJECT_OF(entry);
	ev->object.kind = KIND_OF(entry);
	ev->object.ports = flow->ports;
}

void descriptors_connecting(struct importer *im)
{
	const struct open_syscall *call = &im->task->syscall;
	u64 entry = get_entry(im->task->process, (s32)call->args[0]);

	if (KIND_OF(entry) != WL_OBJECT_TCP)
		return;
	state_of(im)->connecting = entry;
	im->descriptors->connecting_to = call->peer;
}

void descriptors_connected_late(struct importer *im, const struct flow *flow)
{
	struct descriptor_state *state = state_of(im);
	const struct flow *peer = &state->connecting_to;

	if (!state->connecting || (u16)flow->ports != peer->ports ||
	    memcmp(flow->addresses.destination, peer->addresses.destination, 16))
		return;
	define_flow(im, state->connecting, flow);
	state->connected_late = state->connecting;
	state->connecting = 0;
}

static u64 follow_connect(struct importer *im, const struct open_syscall *call, s64 ret)
{
	struct import_process *process = im->task->process;
	u64 entry = get_entry(process, (s32)call->args[0]);
	struct flow flow;

	if (net_flow_connected(im, im->tid, &flow)) {
		entry = ENTRY(OBJECT_OF(entry) ?: new_object(im), WL_OBJECT_TCP) |
			(entry & CLOSES_ON_EXEC);
		copy_entry(INT_KEY((s32)call->args[0]), INT_KEY(entry), process);
		define_flow(im, entry, &flow);
		state_of(im)->connecting = 0;
	} else if (call->peer.ports && entry != state_of(im)->connected_late &&
		   (!ret || ret == -EINPROGRESS) &&
		   (KIND_OF(entry) == WL_OBJECT_TCP || KIND_OF(entry) == WL_OBJECT_UDP)) {
		define_flow(im, entry, &call->peer);
	}
	return OBJECT_OF(entry);
}

static u64 accepted_entry(struct importer *im, const struct open_syscall *call)
{
	enum wl_object_kind kind = KIND_OF(get_entry(im->task->process, (s32)call->args[0]));
	struct flow flow = {};
	u64 entry;

	if (!field_peer(im->tp, "sport", &flow))
		return socket_entry(im, field_or(im->tp, "family", 0) == AF_UNIX ?
						WL_OBJECT_UNIX_STREAM :
						kind);
	net_flow_accepted(im, flow.ports, &flow);
	entry = ENTRY(new_object(im), WL_OBJECT_TCP);
	define_flow(im, entry, &flow);
	return entry;
}

/* Only LTTng records the two descriptors. */
static void follow_pair(struct importer *im, const struct open_syscall *call, const char *field)
{
	bool is_pipe = call->kind->traits->effect == EFFECT_PIPE;
	enum wl_object_kind kind = is_pipe ? WL_OBJECT_PIPE : socket_kind(AF_UNIX, call->args[1]);
	u64 fds[2], ids[2];

	if (im->tp->ops->array(im->tp, field, fds, 2) != 2)
		return;
	ids[0] = new_object(im);
	ids[1] = is_pipe ? ids[0] : new_object(im);
	define(im, ids[0], kind, "")->object.peer = is_pipe ? 0 : ids[1];
	if (!is_pipe)
		define(im, ids[1], kind, "")->object.peer = ids[0];
	for (int end = 0; end < 2; end++)
		set_entry(im->task->process, (s32)fds[end], ENTRY(ids[end], kind), call->flags);
}

static gboolean is_in_range(void *fd, void *entry, void *range)
{
	const u64 *ends = range;

	return KEY_INT(fd) >= (u32)ends[0] && KEY_INT(fd) <= (u32)ends[1];
}

static void follow_fcntl(struct import_process *process, const u64 *args, s64 ret)
{
	u64 entry = get_entry(process, (s32)args[0]);

	if (args[1] == F_DUPFD || args[1] == F_DUPFD_CLOEXEC)
		set_entry(process, ret, entry, args[1] == F_DUPFD ? 0 : O_CLOEXEC);
	else if (args[1] == F_SETFD)
		set_entry(process, (s32)args[0], entry, args[2] & FD_CLOEXEC ? O_CLOEXEC : 0);
}

/* The entry for the descriptor that a syscall returned; 0 if its object is not known. */
static u64 returned_entry(struct importer *im, const struct open_syscall *call)
{
	switch (call->kind->traits->effect) {
	case EFFECT_OPENS:
		return call->path ? named_entry(im, call->path) : 0;
	case EFFECT_SOCKET:
		return socket_entry(im, socket_kind((u32)call->args[0], call->args[1]));
	case EFFECT_ACCEPTS:
		return accepted_entry(im, call);
	case EFFECT_DUPLICATES:
		return get_entry(im->task->process, (s32)call->args[0]);
	default:
		return 0;
	}
}

u64 descriptors_follow(struct importer *im, s64 ret)
{
	struct open_syscall *call = &im->task->syscall;
	struct import_process *process = im->task->process;
	enum syscall_effect effect = call->kind->traits->effect;
	u64 entry;

	if (effect == EFFECT_CONNECTS)
		return follow_connect(im, call, ret);
	if (effect == EFFECT_CLOSES)
		set_entry(process, (s32)call->args[0], 0, 0);
	if (ret < 0)
		return 0;
	switch (effect) {
	case EFFECT_OPENS:
	case EFFECT_CREATES:
	case EFFECT_SOCKET:
	case EFFECT_ACCEPTS:
	case EFFECT_DUPLICATES:
		entry = returned_entry(im, call);
		set_entry(process, ret, entry, call->flags);
		return effect == EFFECT_ACCEPTS || effect == EFFECT_OPENS ? OBJECT_OF(entry) : 0;
	case EFFECT_PIPE:
		follow_pair(im, call, "fildes");
		return 0;
	case EFFECT_SOCKET_PAIR:
		follow_pair(im, call, "socket");
		return 0;
	case EFFECT_FCNTL:
		follow_fcntl(process, call->args, ret);
		return 0;
	case EFFECT_CLOSES_RANGE:
		if (process->descriptors && !(call->args[2] & CLOSE_RANGE_ON_EXEC))
			g_hash_table_foreach_remove(process->descriptors, is_in_range, call->args);
		return 0;
	default:
		return 0;
	}
}

/* From LTTng 2.12 on, a descriptor names its table, not its process. */
void descriptors_thread_found(struct importer *im, u32 tid)
{
	s64 table = field_or(im->tp, "file_table_address", 0);

	if (table)
		g_hash_table_insert(state_of(im)->owners, INT_KEY(table), INT_KEY(tid));
}

static bool on_dumped_descriptor(struct importer *im)
{
	const struct tracepoint *tp = im->tp;
	const char *name = field_text(tp, "filename");
	s64 table = field_or(tp, "file_table_address", 0), fd = field_or(tp, "fd", -1);
	s64 tid = (s64)KEY_INT(g_hash_table_lookup(state_of(im)->owners, INT_KEY(table)));
	struct task *task = task_find(im, field_or(tp, "pid", tid));
	struct event *ev;
	u64 entry;

	if (!name || fd < 0)
		return false;
	if (!task)
		return true;
	entry = named_entry(im, name);
	/* The dump puts FD_CLOEXEC where O_WRONLY is, so only the flag from open() tells. */
	set_entry(task->process, fd, entry, field_or(tp, "flags", 0));
	ev = import_emit(im, WL_EV_DESCRIPTOR, NULL, 0);
	ev->tid = task->tid;
	ev->descriptor.fd = fd;
	ev->descriptor.object = OBJECT_OF(entry);
	return true;
}

const struct translation descriptor_translations[] = {
	{ "lttng_statedump_file_descriptor", on_dumped_descriptor },
	{},
};
