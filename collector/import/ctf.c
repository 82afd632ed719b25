// SPDX-License-Identifier: GPL-2.0-only
/* LTTng's traces: a directory with one, or with several at any depth. */
#include "import/ctf.h"

#include "import/isolate.h"

static GPtrArray *traces_at(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);

	/* A file dialogue, or a shell's completion, leads to the metadata file. */
	if (!strcmp(name, "metadata") && g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return ctf_find_traces(directory);
	return ctf_find_traces(path);
}

static bool detect_ctf(const char *path, const u8 *head, size_t size)
{
	g_autoptr(GPtrArray) traces = traces_at(path);

	return traces->len;
}

/* Takes out of the list the traces that share the first one's clock. */
static GPtrArray *take_one_boot(GPtrArray *traces)
{
	g_autofree char *wanted = ctf_boot_id(traces->pdata[0]);
	GPtrArray *taken = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < traces->len;) {
		g_autofree char *boot = ctf_boot_id(traces->pdata[i]);

		if (!boot || !wanted || !strcmp(boot, wanted))
			g_ptr_array_add(taken, g_ptr_array_steal_index(traces, i));
		else
			i++;
	}
	return taken;
}

static int open_ctf(const char *path, struct stream **stream)
{
	g_autoptr(GPtrArray) traces = traces_at(path);
	g_autoptr(GPtrArray) boot = NULL;
	int err = bt_load();

	if (err)
		return fail(err, "%s is an LTTng trace: %s", path, failure());
	if (!traces->len)
		return fail(-ENOENT, "%s holds no trace", path);
	boot = take_one_boot(traces);
	if (traces->len)
		return fail(-EINVAL, "%s holds traces of several machines; give each with -i",
			    path);
	return import_stream_open_isolated(
		&(struct import_input){ path, "lttng", ctf_source_open, boot }, stream);
}

static const struct input_format ctf = { "LTTng CTF", detect_ctf, open_ctf };
REGISTER_INPUT_FORMAT(ctf);
