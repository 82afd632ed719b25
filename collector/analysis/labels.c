// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/labels.h"

const char *host_label(struct catalog *catalog, u16 host)
{
	const char *name = catalog_property(catalog, host, "hostname");
	g_autofree char *numbered = NULL;
	bool taken = false;

	for (u16 other = 0; name && other < host; other++)
		taken |= catalog_property(catalog, other, "hostname") == name;
	if (name && !taken)
		return name;
	numbered = g_strdup_printf("%s#%u", name ?: "host", host + 1);
	return catalog_intern(catalog, numbered);
}

char *thread_label(struct catalog *catalog, const struct thread *thread)
{
	GString *label = g_string_new(*thread->comm ? thread->comm : "?");

	if (thread->tid && thread->tid != WL_TID_OTHER)
		g_string_append_printf(label, "/%u", thread->tid % WL_TID_FOREIGN);
	if (catalog->nr_hosts > 1)
		g_string_append_printf(label, "@%s", host_label(catalog, thread->host));
	return g_string_free(label, FALSE);
}
