// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading_calls.h"

#include "import/advice.h"
#include "trace/schema.h"

static bool calls_were_asked_for(const struct trace *trace)
{
	g_auto(GStrv)
		groups = g_strsplit(catalog_property(trace->catalog, 0, "groups") ?: "", ",", -1);

	return g_strv_contains((const char *const *)groups, group_names[WL_GROUP_CALL]);
}

int fail_no_calls(const struct trace *trace)
{
	const char *advice =
		import_advice(catalog_property(trace->catalog, 0, "backend"), WL_GROUP_BIT(CALL));

	if (!advice && calls_were_asked_for(trace))
		advice = "functions were timed, but none was seen to run";
	return fail(-ENODATA, "the trace has no function calls; %s",
		    advice ? advice : "record with -F GLOB, --instrumented or --probe");
}
