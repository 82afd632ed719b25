// SPDX-License-Identifier: GPL-2.0-only
#include "capture/scope/launches.h"

#include <fnmatch.h>

#define WILDCARDS "*?[]\\"

int launches_create(const char *glob, struct wl_launch_filter *filter, struct launches **created)
{
	const char *name = strrchr(glob, '/') ? strrchr(glob, '/') + 1 : glob;
	const char *end = name + strlen(name), *suffix = end;
	struct launches *launches;

	if (!*name)
		return fail(-EUSAGE, "--on-launch: '%s' names no file", glob);
	while (suffix > name && end - suffix < WL_LAUNCH_AFFIX && !strchr(WILDCARDS, suffix[-1]))
		suffix--;
	filter->enabled = true;
	filter->prefix_length = MIN(strcspn(name, WILDCARDS), WL_LAUNCH_AFFIX);
	filter->suffix_length = end - suffix;
	memcpy(filter->prefix, name, filter->prefix_length);
	memcpy(filter->suffix, suffix, filter->suffix_length);

	launches = g_new0(struct launches, 1);
	launches->runs = g_ptr_array_new_with_free_func(g_free);
	launches->running = g_hash_table_new(NULL, NULL);
	*created = launches;
	return 0;
}

void launches_destroy(struct launches *launches)
{
	if (!launches)
		return;
	g_ptr_array_unref(launches->runs);
	g_hash_table_unref(launches->running);
	g_free(launches);
}

bool capture_launch_matches(const struct capture *capture, const char *path)
{
	const char *glob = capture->launch_glob;
	g_autofree char *pattern = NULL;
	g_autofree char *whole = NULL;

	if (!glob)
		return false;
	if (!strchr(glob, '/'))
		return !fnmatch(glob, strrchr(path, '/') ? strrchr(path, '/') + 1 : path, 0);
	/* A pattern that starts with a wildcard matches in any directory. */
	if (*glob == '*')
		return !fnmatch(glob, path, 0);
	pattern = g_canonicalize_filename(glob, NULL);
	whole = g_canonicalize_filename(path, NULL);
	return !fnmatch(pattern, whole, FNM_PATHNAME);
}

void launches_begin(struct launches *launches, u32 pid, u64 time)
{
	struct launch *run = g_new(struct launch, 1);

	*run = (struct launch){ pid, time };
	g_ptr_array_add(launches->runs, run);
	g_hash_table_insert(launches->running, INT_KEY(pid), run);
}

struct launch *launches_find(const struct launches *launches, u32 pid)
{
	return g_hash_table_lookup(launches->running, INT_KEY(pid));
}

void launches_end(struct launches *launches, struct launch *run, bool passed)
{
	g_hash_table_remove(launches->running, INT_KEY(run->pid));
	run->passed = passed;
	launches->nr_passed += passed;
}
