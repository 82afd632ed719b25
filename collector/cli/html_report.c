// SPDX-License-Identifier: GPL-2.0-only
#include "cli/html_report.h"

#include <sys/stat.h>

#include "base/new_file.h"
#include "base/units.h"
#include "cli/view.h"
#include "viewer/html_report.h"

static int refuse_input(const struct reading *reading, const char *path)
{
	struct stat output, input;

	for (guint i = 0; i < reading->inputs->len && !stat(path, &output); i++)
		if (!stat(reading->inputs->pdata[i], &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return fail(-EUSAGE, "%s is the trace; give --html another name", path);
	return 0;
}

static int write_page(const struct new_file *file, const GString *page)
{
	for (size_t done = 0; done < page->len;) {
		ssize_t written = write(file->fd, page->str + done, page->len - done);

		if (written < 0)
			return fail_errno("cannot write %s", file->path);
		done += written;
	}
	return 0;
}

int html_report_write(const struct reading *reading, const char *path)
{
	struct viewer_source source = view_source(reading);
	g_autoptr(GString) page = g_string_new(NULL);
	struct new_file file;
	int err = refuse_input(reading, path) ?: new_file_open(&file, path);

	if (err)
		return err;
	err = html_report_create(reading->trace, &source, page);
	if (!err)
		err = write_page(&file, page);
	err = new_file_close(&file, err);
	if (!err)
		remark("wrote %s: %s", path, SIZE(page->len));
	return err;
}
