// SPDX-License-Identifier: GPL-2.0-only
/* LTTng's traces: a directory with one, or with several at any depth. */
#include "import/ctf.h"

#include "import/isolate.h"
#include "trace/merge.h"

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

static bool is_one_boot(const GPtrArray *traces)
{
	g_autofree char *first = NULL;

	for (guint i = 0; i < traces->len; i++) {
		g_autofree char *boot = ctf_boot_id(traces->pdata[i]);

		if (boot && first && strcmp(boot, first))
			return false;
		if (!first)
			first = g_steal_pointer(&boot);
	}
	return true;
}

/*
 * Merges the entries of the directory that lead to traces, which keeps each
 * machine's kernel and user-space traces together wherever they share a folder.
 */
static int open_machines(const char *path, const GPtrArray *traces, struct stream **stream)
{
	g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < traces->len; i++) {
		const char *trace = traces->pdata[i];
		size_t length = strlen(path) + strspn(trace + strlen(path), "/");
		g_autofree char *entry = g_strndup(trace, length + strcspn(trace + length, "/"));

		if (!g_ptr_array_find_with_equal_func(entries, entry, g_str_equal, NULL))
			g_ptr_array_add(entries, g_steal_pointer(&entry));
	}
	return merge_open((const char *const *)entries->pdata, entries->len, stream);
}

static int open_ctf(const char *path, struct stream **stream)
{
	g_autoptr(GPtrArray) traces = traces_at(path);
	int err = bt_load();

	if (err)
		return fail(err, "%s is an LTTng trace: %s", path, failure(err));
	if (!traces->len)
		return fail(-ENOENT, "%s holds no trace", path);
	if (!is_one_boot(traces))
		return open_machines(path, traces, stream);
	return import_stream_open_isolated(
		&(struct import_input){ path, "lttng", ctf_source_open, traces }, stream);
}

static const struct input_format ctf = { "LTTng CTF", detect_ctf, open_ctf };
REGISTER_INPUT_FORMAT(ctf);
