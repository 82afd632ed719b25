// SPDX-License-Identifier: GPL-2.0-only
/* Archives of every kind that a bundle may be, through unpacking and into the trace's reader. */
#include "trace/bundle.h"

#include "input_file.h"
#include "trace/stream.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	struct stream *stream;
	struct event ev;
	int err = stream_open(input_file(bytes, size), &stream);

	if (err) {
		/* A bare errno would not say what is wrong with the file. */
		if (err == error_code(err))
			abort();
		return 0;
	}
	while (stream->ops->next(stream, &ev) > 0)
		;
	stream_destroy(stream);
	return 0;
}
