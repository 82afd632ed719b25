// SPDX-License-Identifier: GPL-2.0-only
#include "trace/stream.h"

#include <fcntl.h>

#define HEAD_SIZE 65536

struct array_stream {
	struct stream stream;
	const struct event *events;
};

static int array_next(struct stream *stream, struct event *ev)
{
	struct array_stream *array = container_of(stream, struct array_stream, stream);

	if (stream->progress == stream->progress_total)
		return 0;
	*ev = array->events[stream->progress++];
	return 1;
}

static void array_destroy(struct stream *stream)
{
	g_free(container_of(stream, struct array_stream, stream));
}

struct stream *array_stream_create(const struct event *events, size_t count)
{
	static const struct stream_ops ops = { .next = array_next, .destroy = array_destroy };
	struct array_stream *array = g_new0(struct array_stream, 1);

	array->stream.ops = &ops;
	array->stream.progress_total = count;
	array->events = events;
	return &array->stream;
}

int stream_open(const char *path, struct stream **stream)
{
	__autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	g_autoptr(GString) known = g_string_new(NULL);
	u8 head[HEAD_SIZE + 1] = {};
	ssize_t size;

	if (fd < 0 && errno == ENOENT)
		return fail(-ENOENT, "%s: no such file; make one with 'wakeline record', %s", path,
			    "or name one with -i");
	if (fd < 0)
		return fail_errno("%s", path);
	size = pread(fd, head, HEAD_SIZE, 0);
	if (size < 0 && errno == ESPIPE)
		return fail(-ESPIPE, "%s is a pipe; save the trace to a file first", path);
	if (size < 0 && errno != EISDIR)
		return fail_errno("%s", path);
	if (!size)
		return fail(-ENODATA, "%s is empty, not a trace", path);

	for_each_registered(input_formats, format) {
		if ((*format)->detect(path, head, MAX(size, 0)))
			return (*format)->open(path, stream);
		g_string_append_printf(known, "%s%s", known->len ? ", " : "", (*format)->name);
	}
	return fail(-EINVAL, "%s is not a trace; these can be read: %s", path, known->str);
}
