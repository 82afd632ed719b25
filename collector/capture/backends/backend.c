// SPDX-License-Identifier: GPL-2.0-only
#include "capture/backends/backend.h"

static const struct backend_ops *backend_named(const char *name)
{
	for_each_registered(backends, ops)
		if (!strcmp((*ops)->name, name))
			return *ops;
	return NULL;
}

int backend_choose(const char *name, const struct backend_ops **ops)
{
	if (!name || !strcmp(name, "auto")) {
		*ops = backend_named("module");
		if (*ops && !(*ops)->check())
			return 0;
		name = "bpf";
	}
	*ops = backend_named(name);
	if (!*ops)
		return fail(-EUSAGE, "'%s' is not a back end; choose auto, bpf or module", name);
	return (*ops)->check();
}
