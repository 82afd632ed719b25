// SPDX-License-Identifier: GPL-2.0-only
/* Every file of every chosen process comes here, so no table of symbols is built. */
#include "capture/runtimes/recognise.h"

#include "symbols/python.h"

static const char *const exports[WL_NR_RUNTIMES] = {
	[WL_RUNTIME_JVM] = "gHotSpotVMStructs",
	[WL_RUNTIME_V8] = "_ZN2v82V810GetVersionEv",
	[WL_RUNTIME_PYTHON] = "_PyEval_EvalFrameDefault",
};

static bool loads_runtime(const struct image *image)
{
	static const char *const libraries[] = { "libpython3", "libjli.so", "libnode.so" };

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (image_mentions(image, libraries[i]))
			return true;
	return false;
}

static enum wl_runtime runtime_in(struct image *image)
{
	if (image_is_go(image) && image_is_program(image))
		return WL_RUNTIME_GO;
	for (int runtime = 0; runtime < WL_NR_RUNTIMES; runtime++)
		if (exports[runtime] && image_exported(image, exports[runtime]))
			return runtime;
	return WL_RUNTIME_NONE;
}

struct runtime_file *runtime_file_create(struct image *image)
{
	struct runtime_file *file = g_new0(struct runtime_file, 1);
	int err = 0;

	file->runtime = runtime_in(image);
	if (!file->runtime)
		file->loads_runtime = image_is_program(image) && loads_runtime(image);
	else if (file->runtime == WL_RUNTIME_PYTHON)
		err = python_layout(image, &file->python);
	else if (file->runtime != WL_RUNTIME_GO)
		err = gc_sites_find(image, file->runtime, &file->gc);
	file->obstacle = err ? g_strdup(failure(err)) : NULL;
	if (file->runtime == WL_RUNTIME_JVM) {
		file->frame_pointer_flag = image_symbol_starting(image, "PreserveFramePointer");
		file->map_at_exit_flag = image_symbol_starting(image, "DumpPerfMapAtExit");
		file->no_attach_flag = image_symbol_starting(image, "DisableAttachMechanism");
	}
	return file;
}

void runtime_file_destroy(struct runtime_file *file)
{
	g_free(file->obstacle);
	g_free(file);
}
