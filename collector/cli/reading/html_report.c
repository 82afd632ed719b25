// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading/html_report.h"

#include "base/units.h"
#include "cli/reading/view.h"
#include "cli/reading_output.h"
#include "viewer/html_report.h"

int html_report_write(const struct reading *reading, const char *path)
{
	struct viewer_source source = view_source(reading);
	g_autoptr(GString) page = g_string_new(NULL);
	struct new_file file;
	int err = reading_refuse_input(reading, path) ?: reading_output_open(&file, path);

	if (err)
		return err;
	err = html_report_create(reading->trace, &source, page);
	err = err ?: reading_check_choice(reading, THREAD_TRACED);
	err = err ? reading_output_close(&file, err) :
		    reading_output_finish(&file, page->str, page->len);
	if (!err)
		remark("wrote %s: %s", path, SIZE(page->len));
	return err;
}
