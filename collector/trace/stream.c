// SPDX-License-Identifier: GPL-2.0-only
#include "trace/stream.h"

#include <fcntl.h>

#include "trace/foreign.h"
#include "trace/input.h"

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

static int compare_formats(const struct input_format *a, const struct input_format *b)
{
	return (int)a->detection - (int)b->detection ?: strcmp(a->name, b->name);
}
SORT_REGISTRY(input_formats, compare_formats)

static int refuse(const char *path, const u8 *head, size_t size)
{
	const struct foreign_format *foreign = foreign_format_of(path, head, size);
	g_autoptr(GString) known = g_string_new(NULL);

	for_each_registered(input_formats, format)
		g_string_append_printf(known, "%s%s", known->len ? ", " : "", (*format)->name);
	if (foreign)
		return fail(-EINVAL,
			    "%s is %s, which Wakeline does not read; %s. These can be read: %s",
			    path, foreign->name, foreign->advice, known->str);
	return fail(-EMEDIUMTYPE, "%s is not a trace; these can be read: %s", path, known->str);
}

static int open_detected(const char *path, struct stream **stream)
{
	int fd = open(input_file(path), O_RDONLY | O_CLOEXEC | O_NONBLOCK), err;
	g_autofree u8 *head = g_malloc(HEAD_SIZE + 1);
	ssize_t size;

	if (fd < 0 && errno == ENOENT)
		return fail(-ENOENT, "%s: no such file; make one with 'wakeline record', %s", path,
			    "or name one with -i");
	if (fd < 0)
		return fail_errno("%s", path);
	size = pread(fd, head, HEAD_SIZE, 0);
	err = size < 0 && errno != EISDIR ? fail_errno("%s", path) : 0;
	close(fd);
	if (err)
		return err;
	if (!size)
		return fail(-EMEDIUMTYPE, "%s is empty, not a trace", path);
	size = MAX(size, 0);
	head[size] = '\0';
	for_each_registered(input_formats, format)
		if ((*format)->detect(path, head, size))
			return (*format)->open(path, stream);
	return refuse(path, head, size);
}

int stream_open(const char *path, struct stream **stream)
{
	int err = input_copy_pipe(path) ?: open_detected(path, stream);
	const struct input_copy *copy = input_copy_of(path);

	if (!err && copy)
		(*stream)->incomplete |= copy->is_cut;
	return err;
}
