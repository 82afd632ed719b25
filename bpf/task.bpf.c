// SPDX-License-Identifier: GPL-2.0-only
/* The life of tasks. Always attached: the scope follows forks and execs. */
#include "task.h"

#define MAX_NAMESPACE_DEPTH 32
#define EXITED_SLOTS 1024

char LICENSE[] SEC("license") = "GPL";

struct bpf_control control;
u32 named_tasks[NAMED_SLOTS];

/* A task loses its struct pid before its last switch. Only used in a pid namespace. */
static struct exited_task {
	u32 global_tid;
	u64 ids;
} exited_tasks[EXITED_SLOTS];

/* A tracepoint's program never runs twice at once on a CPU, so it can keep a buffer there. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, 2 * 4096);
} launched_path SEC(".maps");

__noinline u32 namespace_id(u64 pid_address, u32 global_id)
{
	struct pid *pid = (void *)pid_address;
	u32 depth = BPF_CORE_READ(pid, level);
	struct upid *upid = pid->numbers;

	for (u32 level = 1; level <= MAX_NAMESPACE_DEPTH && level <= depth; level++) {
		upid = (void *)upid + bpf_core_type_size(struct upid);
		if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return global_id ? global_id + WL_TID_FOREIGN : 0;
}

__noinline u64 namespace_ids(u64 address)
{
	struct task_struct *task = (void *)address;
	u64 pid = (u64)BPF_CORE_READ(task, thread_pid);
	u32 global_tid = BPF_CORE_READ(task, pid);
	struct exited_task *exited = &exited_tasks[global_tid & (EXITED_SLOTS - 1)];

	if (!pid && exited->global_tid == global_tid)
		return exited->ids;
	return (u64)namespace_id((u64)BPF_CORE_READ(task, group_leader, thread_pid),
				 BPF_CORE_READ(task, tgid))
		       << 32 |
	       namespace_id(pid, global_tid);
}

__noinline int write_task(u64 address, u64 ids, u32 traced)
{
	struct task_struct *task = (void *)address;
	struct task_struct *parent = BPF_CORE_READ(task, real_parent);
	u32 parent_pid = settings.pid_namespace ? ids_pid(namespace_ids((u64)parent)) :
						  (u32)BPF_CORE_READ(parent, tgid);
	struct wl_record *record = ring_reserve_definition(WL_NR_FIELDS(task), WL_COMM_SIZE);
	struct wl_task *fields;

	if (!record)
		return 0;
	fields = (void *)record->field;
	fields->pid = ids_pid(ids);
	fields->parent_pid = traced ? parent_pid : 0;
	fields->flags = (traced ? 0 : WL_TASK_OUTSIDE) |
			(BPF_CORE_READ(task, flags) & PF_KTHREAD ? WL_TASK_KERNEL : 0);
	fields->key = opaque_id(address);
	bpf_core_read_str(fields + 1, WL_COMM_SIZE, &task->comm);
	ring_commit(record, WL_EV_TASK, WL_NR_FIELDS(task), WL_COMM_SIZE, ids_tid(ids));
	*named_slot(ids) = named_mark(address, ids, traced);
	return 0;
}

static __always_inline void set_scope(u64 ids, enum wl_scope scope)
{
	u64 pid = ids >> 32;

	barrier_var(pid);
	if (pid < WL_PID_LIMIT)
		control.scope[pid] = scope;
}

static __always_inline void tell_promptly(u64 ids)
{
	if (settings.prompt && scope_of(ids) == WL_SCOPE_CHOSEN)
		wake_collector();
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(task_fork, struct task_struct *parent, struct task_struct *child)
{
	u64 ids = task_ids(parent), child_ids = task_ids(child);
	bool is_process = ids_pid(child_ids) == ids_tid(child_ids);

	/* Whoever had these ids before is gone. */
	*named_slot(child_ids) = 0;
	if (is_process)
		set_scope(child_ids,
			  scope_of(ids) == WL_SCOPE_CHOSEN ? WL_SCOPE_CHOSEN : WL_SCOPE_NONE);
	if (!is_traced(parent, ids))
		return 0;
	announce(parent, ids, true);
	ring_write(SCHED_PROCESS_FORK, sched_process_fork, ids_tid(ids), ids_tid(child_ids),
		   ids_pid(child_ids));
	announce(child, child_ids, is_traced(child, child_ids));
	if (is_process)
		tell_promptly(ids);
	return 0;
}

/* By now the task's name is the start of the file's base name. */
static __always_inline bool launch_may_match(struct task_struct *task, const char *filename)
{
	u32 zero = 0, suffix_length = settings.launch.suffix_length;
	char *path = bpf_map_lookup_elem(&launched_path, &zero);
	char comm[WL_COMM_SIZE] = {};
	long length;

	if (!path)
		return false;
	bpf_core_read_str(comm, sizeof(comm), &task->comm);
	length = bpf_probe_read_kernel_str(path, 4096, filename) - 1;
	if (length < suffix_length)
		return false;
	path += (length - suffix_length) & 4095;
#pragma unroll
	for (u32 i = 0; i < WL_LAUNCH_AFFIX; i++)
		if ((i < settings.launch.prefix_length && comm[i] != settings.launch.prefix[i]) ||
		    (i < suffix_length && path[i] != settings.launch.suffix[i]))
			return false;
	return true;
}

static __always_inline void write_executable(u32 tid, const char *filename)
{
	struct wl_record *record = ring_reserve_definition(0, WL_MAX_PATH);

	if (!record)
		return;
	bpf_probe_read_kernel_str(record->field, WL_MAX_PATH, filename);
	ring_commit(record, WL_EV_EXECUTABLE, 0, WL_MAX_PATH, tid);
}

static __always_inline void write_exec(struct task_struct *task, u32 tid, u32 old_tid)
{
	u64 start = task->mm->arg_start, size = task->mm->arg_end - start;
	struct wl_record *record;

	barrier_var(size);
	if (size > WL_MAX_CMDLINE)
		size = WL_MAX_CMDLINE;
	record = ring_reserve(1, size);
	if (!record)
		return;
	record->field[0] = old_tid;
	bpf_probe_read_user(&record->field[1], size, (void *)start);
	ring_commit(record, WL_EV_SCHED_PROCESS_EXEC, 1, size, tid);
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(task_exec, struct task_struct *task, int old_tid, struct linux_binprm *binprm)
{
	u64 ids = task_ids(task);
	enum wl_scope scope = scope_of(ids);

	*named_slot(ids) = 0;
	if (scope == WL_SCOPE_AT_EXEC || (scope == WL_SCOPE_NONE && settings.launch.enabled &&
					  launch_may_match(task, binprm->filename)))
		set_scope(ids, WL_SCOPE_CHOSEN);
	if (!is_chosen(ids))
		return 0;
	announce(task, ids, true);
	write_executable(ids_tid(ids), binprm->filename);
	/* In a namespace the old id is gone; the announcement's key has linked the two. */
	write_exec(task, ids_tid(ids), settings.pid_namespace ? ids_tid(ids) : (u32)old_tid);
	tell_promptly(ids);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(task_exit, struct task_struct *task)
{
	struct signal_struct *signal = task->signal;
	bool is_last = !signal->live.counter;
	u64 ids = task_ids(task);

	if (settings.pid_namespace)
		exited_tasks[task->pid & (EXITED_SLOTS - 1)] =
			(struct exited_task){ task->pid, ids };
	if (!is_traced(task, ids))
		return 0;
	announce(task, ids, true);
	ring_write(SCHED_PROCESS_EXIT, sched_process_exit, ids_tid(ids),
		   signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code,
		   is_last);
	if (is_last)
		tell_promptly(ids);
	return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(task_rename, struct task_struct *task, const char *comm)
{
	u64 ids = task_ids(task);
	struct wl_record *record;
	u32 tid;

	if (!is_traced(task, ids)) {
		*named_slot(ids) = 0;
		return 0;
	}
	announce(task, ids, true);
	tid = bystander_tid();
	record = ring_reserve(1, WL_COMM_SIZE);
	if (!record)
		return 0;
	record->field[0] = ids_tid(ids);
	bpf_probe_read_kernel_str(&record->field[1], WL_COMM_SIZE, comm);
	ring_commit(record, WL_EV_TASK_RENAME, 1, WL_COMM_SIZE, tid);
	return 0;
}
