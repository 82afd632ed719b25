// SPDX-License-Identifier: GPL-2.0-only
#include "base/dynlib.h"

#include <dlfcn.h>

static int open_any(const struct dynlib *lib, void **handle)
{
	g_auto(GStrv) sonames = g_strsplit(lib->sonames, " ", -1);
	g_autofree char *first_error = NULL;

	for (char **soname = sonames; *soname; soname++) {
		*handle = dlopen(*soname, RTLD_NOW | RTLD_LOCAL);
		if (*handle)
			return 0;
		if (!first_error)
			first_error = g_strdup(dlerror());
	}
	/* dlopen() sets no errno, so a lack of memory cannot be told from a missing library. */
	return fail(-ELIBACC, "%s; if it is missing, install it with 'apt-get install %s'",
		    first_error, lib->package);
}

static int resolve(struct dynlib *lib)
{
	void **addresses = lib->addresses;
	void *handle = NULL;
	int err = open_any(lib, &handle);

	if (err)
		return err;
	for (size_t i = 0; lib->functions[i]; i++) {
		addresses[i] = dlsym(handle, lib->functions[i]);
		if (!addresses[i])
			return fail(-ELIBBAD, "%s has no %s(); upgrade the package %s",
				    lib->sonames, lib->functions[i], lib->package);
	}
	lib->loaded = true;
	return 0;
}

int dynlib_load(struct dynlib *lib)
{
	static GMutex lock;
	g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);

	(void)held;
	return lib->loaded ? 0 : resolve(lib);
}
