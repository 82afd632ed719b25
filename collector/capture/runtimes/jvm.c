// SPDX-License-Identifier: GPL-2.0-only
#include "capture/runtimes/jvm.h"

#include <signal.h>
#include <sys/wait.h>

#include "capture/procfs.h"

/* Each jcmd is a JVM, and takes some tenths of a second of CPU. */
#define FIRST_PAUSE NSEC_PER_SEC
#define LONGEST_PAUSE (64 * NSEC_PER_SEC)
#define LOOK_EVERY_US 5000

static u32 thread_named(u32 pid, const char *comm)
{
	g_autoptr(GArray) tids = procfs_numbers("/proc/%u/task", pid);
	struct task_status status;

	for (guint i = 0; tids && i < tids->len; i++)
		if (procfs_task_status(pid, g_array_index(tids, u32, i), &status) &&
		    !strcmp(status.comm, comm))
			return g_array_index(tids, u32, i);
	return 0;
}

u32 jvm_vm_thread(u32 pid)
{
	return thread_named(pid, "VM Thread");
}

bool jvm_flag(u32 pid, u64 address)
{
	u8 value = 0;

	return address && process_read_memory(pid, address, &value, 1) && value;
}

/* jcmd knocks with SIGQUIT, which kills a JVM that does not catch it yet, or runs with -Xrs. */
static bool can_be_asked(u32 pid)
{
	g_autofree char *status = procfs_read(NULL, "/proc/%u/status", pid);
	const char *caught = procfs_status_field(status, "SigCgt");

	return caught && g_ascii_strtoull(caught, NULL, 16) >> (SIGQUIT - 1) & 1 &&
	       thread_named(pid, "Signal Dispatch");
}

int jcmd_start(struct jcmd *jcmd, u32 pid, u64 now)
{
	g_autofree char *number = g_strdup_printf("%u", pid);
	const char *argv[] = { "jcmd", number, "Compiler.perfmap", NULL };
	g_autoptr(GError) error = NULL;

	if (jcmd->child || !can_be_asked(pid))
		return 0;
	jcmd->pause = CLAMP(2 * jcmd->pause, FIRST_PAUSE, LONGEST_PAUSE);
	jcmd->next_at = now + jcmd->pause;
	if (!g_spawn_async(NULL, (char **)argv, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
			   NULL, NULL, &jcmd->child, &error))
		return fail(-ENOENT, "%s", error->message);
	return 0;
}

bool jcmd_has_ended(struct jcmd *jcmd, u64 patience_ns)
{
	u64 deadline = monotonic_ns() + patience_ns;

	if (!jcmd->child)
		return false;
	while (!waitpid(jcmd->child, NULL, WNOHANG)) {
		if (monotonic_ns() >= deadline)
			return false;
		g_usleep(LOOK_EVERY_US);
	}
	jcmd->child = 0;
	return true;
}

void jcmd_stop(struct jcmd *jcmd)
{
	if (!jcmd->child)
		return;
	kill(jcmd->child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(jcmd->child, NULL, 0));
	jcmd->child = 0;
}
