// SPDX-License-Identifier: GPL-2.0-only
/* ftrace and perf script text, through detection, the importer and the catalog. */
#include "input_file.h"
#include "trace/schema.h"
#include "trace/trace.h"

/* What struct stream_ops promises of every source. */
static void check_stream(struct stream *stream)
{
	struct catalog *catalog = catalog_create();
	struct event ev;
	u64 last = 0;

	while (stream->ops->next(stream, &ev) > 0) {
		if (ev.time < last || !event_schemas[ev.type].name || ev.tid > WL_TID_OTHER ||
		    (ev.cpu >= MAX_CPUS && ev.cpu != CPU_UNKNOWN))
			abort();
		last = ev.time;
		catalog_update(catalog, &ev);
	}
	catalog_destroy(catalog);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	struct stream *stream;

	if (!stream_open(input_file(bytes, size), &stream)) {
		check_stream(stream);
		stream_destroy(stream);
	}
	return 0;
}
