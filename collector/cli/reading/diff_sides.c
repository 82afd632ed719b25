// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading/diff_sides.h"

#include "base/progress.h"
#include "cli/reading_output.h"
#include "import/ctf_folder.h"

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int list_folder(const char *folder, GPtrArray *paths)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GDir) dir = g_dir_open(folder, 0, &error);

	if (!dir)
		return fail(-EIO, "%s", error->message);
	for (const char *name; (name = g_dir_read_name(dir));) {
		/* record sets these aside when a folder's runs are made again, often of new code. */
		if (g_str_has_suffix(name, ".old"))
			remark("note: %s/%s is an earlier recording, and is left out", folder,
			       name);
		else if (*name != '.')
			g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
	}
	g_ptr_array_sort(paths, by_name);
	return 0;
}

static int add_run(struct reading *reading, struct comparison *comparison, enum side side)
{
	struct query_scope scope = reading_scope(reading);
	__autoquery struct query *query = comparison_query(comparison, reading->trace, &scope);
	int err = query_load(query) ?: reading_check_choice(reading, THREAD_TRACED);

	if (!err && query->requests)
		err = reading_require_requests(reading, query);
	if (!err && !comparison->question.function)
		err = reading_require_scheduling(reading, query);
	return err ?: comparison_add(comparison, side, query);
}

static int read_run(struct reading *reading, const char *const *outputs, size_t nr_outputs,
		    struct comparison *comparison, enum side side)
{
	const char *path = reading->inputs->pdata[0];
	int err = 0;

	for (size_t i = 0; i < nr_outputs && !err; i++)
		err = outputs[i] ? reading_refuse_input(reading, outputs[i]) : 0;
	if (!err) {
		err = add_run(reading, comparison, side);
		if (err)
			err = fail(err, "%s: %s", path, failure(err));
	}
	/* Its notes are advice on recording, and would be the same for every run. */
	reading_warn_of_gaps(reading->trace, path);
	g_clear_pointer(&reading->trace, trace_destroy);
	return err;
}

int diff_read_side(struct reading *reading, const char *name, const char *const *outputs,
		   size_t nr_outputs, struct comparison *comparison, enum side side)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) input = g_ptr_array_new();
	bool is_folder = g_file_test(name, G_FILE_TEST_IS_DIR) && !ctf_is_one_recording(name);
	int err = is_folder ? list_folder(name, paths) : 0;

	if (!is_folder)
		g_ptr_array_add(paths, g_strdup(name));
	comparison->sides[side].name = name;
	reading->inputs = input;
	for (guint i = 0; i < paths->len && !err; i++) {
		g_ptr_array_set_size(input, 0);
		g_ptr_array_add(input, paths->pdata[i]);
		progress_begin("reading");
		err = reading_open(reading, &reading->trace);
		if (!err)
			err = read_run(reading, outputs, nr_outputs, comparison, side);
		if (is_folder && error_code(err) == -EMEDIUMTYPE) {
			remark("note: %s is not a trace, and is left out", (char *)paths->pdata[i]);
			err = 0;
		}
		progress_end();
	}
	reading->inputs = NULL;
	if (!err && !comparison->sides[side].runs->len)
		err = fail(-ENODATA, "the folder %s holds no traces", name);
	return err;
}
