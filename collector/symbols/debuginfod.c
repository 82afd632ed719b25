// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <stdlib.h>

#include "base/dynlib.h"
#include "symbols/image_private.h"

#define CLIENT_FUNCTIONS(F) F(debuginfod_begin) F(debuginfod_find_debuginfo) F(debuginfod_end)
DYNLIB_DECLARE(libdebuginfod, CLIENT_FUNCTIONS);
DYNLIB_DEFINE(libdebuginfod, CLIENT_FUNCTIONS, "libdebuginfod.so.1", "libdebuginfod1");

static int has_stopped, was_needed;

bool debuginfod_is_configured(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && *urls;
}

void debuginfod_stop_fetching(void)
{
	g_atomic_int_set(&has_stopped, true);
}

int debuginfod_trouble(void)
{
	return g_atomic_int_get(&was_needed) ? libdebuginfod_load() : 0;
}

static int fetch(const char *build_id)
{
	debuginfod_client *client;
	int fd;

	g_atomic_int_set(&was_needed, true);
	client = libdebuginfod_load() ? NULL : libdebuginfod.debuginfod_begin();
	if (!client)
		return -1;
	fd = libdebuginfod.debuginfod_find_debuginfo(client, (const u8 *)build_id, 0, NULL);
	libdebuginfod.debuginfod_end(client);
	/* A server that is down would cost its time-out again for each file. */
	if (error_code(fd) == -ETIME || error_code(fd) == -EHOSTUNREACH)
		debuginfod_stop_fetching();
	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

/* The library has no call that looks only in its cache, but the place is documented. */
static char *cached_path(const char *build_id)
{
	const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR);

	if (chosen)
		return g_build_filename(chosen, build_id, "debuginfo", NULL);
	return g_build_filename(g_get_user_cache_dir(), "debuginfod_client", build_id, "debuginfo",
				NULL);
}

struct image *debuginfod_image(const char *build_id)
{
	g_autofree char *path = NULL;
	int fd;

	/* The id may come from a trace, and becomes part of a path and of a URL. */
	if (!debuginfod_is_configured() || !*build_id ||
	    build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;
	path = cached_path(build_id);
	fd = g_atomic_int_get(&has_stopped) ? open_in_root(-1, path) : fetch(build_id);
	return image_open_build(fd, path, build_id);
}
