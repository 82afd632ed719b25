// SPDX-License-Identifier: GPL-2.0-only
/*
 * Syscalls' entries and returns, in all their spellings:
 *
 *	sys_enter, sys_exit				raw_syscalls, by number
 *	sys_enter_NAME, sys_exit_NAME			the kernel's syscalls group
 *	[compat_]syscall_entry_NAME, _exit_NAME		LTTng 2.6 and later
 *	[compat_]sys_NAME, exit_syscall			LTTng before that
 */
#include "import/syscall_names.h"

bool task_sleeps_on_clock(const struct task *task)
{
	const struct open_syscall *call = &task->syscall;

	return call->kind && !call->returned && call->kind->traits->kind == SYSCALL_SLEEP;
}

bool task_signals(const struct task *task)
{
	const struct open_syscall *call = task ? &task->syscall : NULL;

	if (!call || task->exiting)
		return call;
	return call->kind && !call->returned &&
	       (call->kind->traits->kind == SYSCALL_KILL ||
		call->kind->traits->kind == SYSCALL_EXIT);
}

static const char *name_in_tracepoint(const char *name, bool *compat)
{
	static const char *const prefixes[] = { "syscall_entry_", "syscall_exit_", "sys_enter_",
						"sys_exit_", "sys_" };

	*compat = g_str_has_prefix(name, "compat_");
	name += *compat ? strlen("compat_") : 0;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	return name;
}

/* LTTng leaves out pointers to results, so that only leading arguments keep their place. */
static void read_named_arguments(const struct tracepoint *tp, struct open_syscall *call)
{
	static const char *const path_fields[] = { "filename", "pathname", "path", "oldname" };
	const struct syscall_traits *traits = call->kind->traits;
	const char *field;
	size_t count = 0;

	for (size_t i = 0; count < NR_SYSCALL_ARGS && (field = tp->ops->field_name(tp, i)); i++)
		if (strcmp(field, "__syscall_nr") && strcmp(field, "nr"))
			call->args[count++] = field_or(tp, field, 0);
	call->flags = field_or(tp, "flags", 0);
	if (traits->extra_field)
		field_number(tp, traits->extra_field, (s64 *)&call->args[traits->plan.extra - 1]);
	if (traits->effect == EFFECT_CONNECTS)
		field_peer(tp, "dport", &call->peer);
	for (size_t i = 0; i < ARRAY_SIZE(path_fields) && !call->path; i++) {
		const char *path = field_text(tp, path_fields[i]);
		s64 pointer;

		if (path && *path && !field_number(tp, path_fields[i], &pointer))
			call->path = g_strndup(path, WL_MAX_PATH);
	}
}

static u64 argument(const struct open_syscall *call, u8 position)
{
	return position ? call->args[position - 1] : 0;
}

static void emit_entry(struct importer *im, const struct open_syscall *call)
{
	const struct syscall_traits *traits = call->kind->traits;
	struct wl_sys_enter *entry = &import_emit(im, WL_EV_SYS_ENTER, NULL, 0)->sys_enter;
	u64 arg = argument(call, traits->plan.arg);

	entry->id = call->kind->id;
	entry->arg = traits->arg_is_address ? arg : (u64)(s32)arg;
	entry->extra = (u32)argument(call, traits->plan.extra);
	if (traits->plan.flags & WL_SYSCALL_ARG_IS_FD)
		entry->object = descriptor_object(im->task, (s32)arg);
	if (traits->plan.flags & WL_SYSCALL_EXTRA_IS_FD)
		entry->extra = descriptor_object(im->task, (s32)entry->extra);
}

/* With both raw_syscalls and the syscalls group on, everything is reported twice. */
static bool repeats(const struct task *task, const struct open_syscall *call)
{
	return task && task->syscall.kind && task->syscall.returned == call->returned &&
	       task->syscall.numbered != call->numbered &&
	       !strcmp(task->syscall.kind->name, call->kind->name);
}

static bool enter(struct importer *im, struct open_syscall *call)
{
	const struct syscall_traits *traits = call->kind->traits;
	struct task *task = im->task;

	reasons_leave_interrupts(im);
	if (repeats(task, call)) {
		g_free(call->path);
		return true;
	}
	emit_entry(im, call);
	if (!task) {
		g_free(call->path);
		return true;
	}
	call->flags |= argument(call, traits->open_flags);
	if (traits->effect == EFFECT_CLONES)
		task->clone_flags = call->args[0];
	if (traits->effect == EFFECT_EXITS)
		task->process->exit_status = (call->args[0] & 0xff) << 8;
	g_free(task->syscall.path);
	task->syscall = *call;
	if (traits->effect == EFFECT_CONNECTS)
		descriptors_connecting(im);
	return true;
}

static bool on_numbered_entry(struct importer *im)
{
	struct open_syscall call = { .numbered = true };
	s64 number;

	if (!syscall_read_numbered(im->tp, &number, call.args))
		return false;
	call.kind = syscall_by_number(im, number, call.args);
	return enter(im, &call);
}

static bool on_named_entry(struct importer *im)
{
	struct open_syscall call = {};
	bool compat;
	const char *name = name_in_tracepoint(im->tp->name, &compat);

	call.kind = syscall_by_name(im, name, compat);
	read_named_arguments(im->tp, &call);
	return enter(im, &call);
}

static const struct named_syscall *entered(const struct importer *im)
{
	return im->task && !im->task->syscall.returned ? im->task->syscall.kind : NULL;
}

static bool leave(struct importer *im, const struct named_syscall *kind, bool numbered)
{
	struct open_syscall call = { .kind = kind, .returned = true, .numbered = numbered };
	struct task *task = im->task;
	bool paired = task && !task->syscall.returned && task->syscall.kind &&
		      task->syscall.kind->id == kind->id;
	struct event *ev;
	u64 object = 0;
	s64 ret;

	if (!field_number(im->tp, "ret", &ret))
		return false;
	/* A 32-bit kernel prints an error as an unsigned number in some formats. */
	if (ret > (s64)UINT32_MAX - 4095 && ret <= UINT32_MAX)
		ret = (s32)ret;
	reasons_leave_interrupts(im);
	if (repeats(task, &call))
		return true;
	if (paired)
		object = descriptors_follow(im, ret);
	ev = import_emit_text(im, WL_EV_SYS_EXIT, paired ? task->syscall.path : NULL);
	ev->sys_exit.id = kind->id;
	ev->sys_exit.ret = ret;
	ev->sys_exit.object = object;
	if (task) {
		g_free(task->syscall.path);
		task->syscall = call;
	}
	return true;
}

static bool on_numbered_exit(struct importer *im)
{
	const struct named_syscall *kind = entered(im);
	s64 number;

	if (!field_number(im->tp, "id", &number))
		return false;
	/* rt_sigreturn returns as -1, and an exec may return as another ABI's. */
	if (!kind || (number >= 0 && kind->traits->effect != EFFECT_EXECUTES))
		kind = syscall_by_number(im, number, NULL);
	return leave(im, kind, true);
}

static bool on_named_exit(struct importer *im)
{
	bool compat;
	const char *name = name_in_tracepoint(im->tp->name, &compat);

	return leave(im, syscall_by_name(im, name, compat), false);
}

static bool on_nameless_exit(struct importer *im)
{
	return leave(im, entered(im) ?: syscall_by_name(im, "unknown", false), false);
}

/* Old LTTng's entries for exit() and exit_group() look like the kernel's returns. */
static bool on_sys_exit(struct importer *im)
{
	s64 code;

	if (!field_number(im->tp, "error_code", &code))
		return strcmp(im->tp->name, "sys_exit") ? on_named_exit(im) : on_numbered_exit(im);
	return enter(im, &(struct open_syscall){
				 .kind = syscall_by_name(im, im->tp->name + strlen("sys_"), false),
				 .args = { code },
			 });
}

const struct translation syscall_translations[] = {
	{ "sys_enter *syscall_entry_unknown sys_unknown compat_sys_unknown", on_numbered_entry },
	{ "*syscall_exit_unknown", on_numbered_exit },
	{ "sys_exit sys_exit_*", on_sys_exit },
	{ "syscall_exit_* compat_syscall_exit_*", on_named_exit },
	{ "sys_* compat_sys_* syscall_entry_* compat_syscall_entry_*", on_named_entry },
	{ "exit_syscall", on_nameless_exit },
	{},
};
