// SPDX-License-Identifier: GPL-2.0-only
#include "cli/recording/launch_log.h"

#include <sys/wait.h>

#include "base/ranking.h"
#include "base/units.h"

static char *describe_failure(int status)
{
	return WIFSIGNALED(status) ? g_strdup(strsignal(WTERMSIG(status))) :
				     g_strdup_printf("exit status %d", WEXITSTATUS(status));
}

void launch_log_launched(struct launch_log *log, const struct notice *notice)
{
	if (++log->launched <= MOST_LISTED) {
		remark("launched %u: %s", notice->launch.pid, notice->text);
		return;
	}
	if (!log->unlisted) {
		remark("further launches are only counted, unless they are among the first to fail");
		log->unlisted = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	}
	g_hash_table_insert(log->unlisted, INT_KEY(notice->launch.pid), g_strdup(notice->text));
}

void launch_log_ended(struct launch_log *log, const struct notice *notice)
{
	void *status = INT_KEY(notice->launch.wait_status & ~WCOREFLAG);
	g_autofree char *command_line = NULL, *how = NULL;
	u32 pid = notice->launch.pid;

	if (log->unlisted)
		g_hash_table_steal_extended(log->unlisted, INT_KEY(pid), NULL,
					    (void **)&command_line);
	if (!status)
		return;
	if (!log->failures)
		log->failures = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(log->failures, status,
			    INT_KEY(KEY_INT(g_hash_table_lookup(log->failures, status)) + 1));
	if (++log->failed > MOST_LISTED)
		return;
	how = describe_failure(notice->launch.wait_status);
	if (command_line)
		remark("launched %u: %s", pid, command_line);
	remark("failed   %u: %s after %s", pid, how, DURATION(notice->launch.duration_ns));
}

static int commonest_first(const void *a, const void *b, void *failures)
{
	return least_first(KEY_INT(g_hash_table_lookup(failures, b)), KEY_INT(g_hash_table_lookup(failures, a))) ?:
		       least_first(KEY_INT(a), KEY_INT(b));
}

static void sum_up_failures(const struct launch_log *log)
{
	g_autoptr(GList) statuses = g_list_sort_with_data(g_hash_table_get_keys(log->failures),
							  commonest_first, log->failures);
	g_autoptr(GString) text = g_string_new(NULL);
	GList *it = statuses;
	u64 left = log->failed;

	for (int shown = 0; it && shown < MOST_LISTED; it = it->next, shown++) {
		g_autofree char *how = describe_failure((int)KEY_INT(it->data));
		u64 count = KEY_INT(g_hash_table_lookup(log->failures, it->data));

		g_string_append_printf(text, "%s%s with %s", shown ? ", " : "", COUNT(count), how);
		left -= count;
	}
	if (left)
		g_string_append_printf(text, ", %s otherwise", COUNT(left));
	remark("%s launches failed: %s; 'wakeline report --json' lists them", COUNT(log->failed),
	       text->str);
}

void launch_log_finish(struct launch_log *log)
{
	if (log->failed > MOST_LISTED)
		sum_up_failures(log);
	g_clear_pointer(&log->unlisted, g_hash_table_unref);
	g_clear_pointer(&log->failures, g_hash_table_unref);
}
