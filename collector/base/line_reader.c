// SPDX-License-Identifier: GPL-2.0-only
#include "base/line_reader.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct line_reader {
	GIOChannel *channel;
	GError *error;
	bool ended;
	bool is_wide;
	char last_end; /* of the line before */
	u64 position;
	size_t start;
	size_t end;
	char buffer[2 * MAX_LINE + 1];
};

/* A shell on Windows saves a command's output as UTF-16, with a byte-order mark. */
static const char *utf16_encoding(const u8 *head, size_t size)
{
	if (size >= 2 && head[0] == 0xff && head[1] == 0xfe)
		return "UTF-16LE";
	return size >= 2 && head[0] == 0xfe && head[1] == 0xff ? "UTF-16BE" : NULL;
}

struct line_reader *line_reader_create(int fd)
{
	struct line_reader *reader = g_new0(struct line_reader, 1);
	u8 head[2];

	reader->last_end = '\n';
	reader->channel = g_io_channel_unix_new(fd);
	g_io_channel_set_close_on_unref(reader->channel, TRUE);
	g_io_channel_set_encoding(reader->channel,
				  utf16_encoding(head, pread(fd, head, 2, 0) == 2 ? 2 : 0), NULL);
	/* Only a conversion needs the channel's own buffer. */
	reader->is_wide = g_io_channel_get_encoding(reader->channel);
	if (!reader->is_wide)
		g_io_channel_set_buffered(reader->channel, FALSE);
	return reader;
}

void line_reader_destroy(struct line_reader *reader)
{
	g_clear_pointer(&reader->channel, g_io_channel_unref);
	g_clear_error(&reader->error);
	g_free(reader);
}

static void refill(struct line_reader *reader)
{
	gsize got = 0;

	reader->end -= reader->start;
	memmove(reader->buffer, reader->buffer + reader->start, reader->end);
	reader->start = 0;
	reader->ended = g_io_channel_read_chars(reader->channel, reader->buffer + reader->end,
						MAX_LINE, &got,
						&reader->error) != G_IO_STATUS_NORMAL;
	/* At once, so that a merge of many small files needs few descriptors. */
	if (reader->ended)
		g_clear_pointer(&reader->channel, g_io_channel_unref);
	reader->end += got;
	reader->position += got;
	reader->buffer[reader->end] = '\0';
}

/* A line ends at LF, CR LF, CR, or a run of NULs, such as a crash leaves in a file. */
static void skip_rest_of_end(struct line_reader *reader)
{
	while (!reader->last_end && reader->start < reader->end && !reader->buffer[reader->start])
		reader->start++;
	if (reader->start == reader->end)
		return;
	reader->start += reader->last_end == '\r' && reader->buffer[reader->start] == '\n';
	reader->last_end = '\n';
}

int line_reader_next(struct line_reader *reader, char **line)
{
	bool too_long = false;
	size_t length;

	for (;; refill(reader)) {
		skip_rest_of_end(reader);
		*line = reader->buffer + reader->start;
		length = strcspn(*line, "\r\n");
		too_long |= length > MAX_LINE;
		if (reader->start + length < reader->end || reader->ended)
			break;
		if (too_long)
			reader->start = reader->end;
	}
	if (reader->start == reader->end && !too_long)
		return reader->error ? fail(-EIO, "%s", reader->error->message) : LINES_ENDED;
	reader->last_end = (*line)[length];
	(*line)[length] = '\0';
	reader->start = MIN(reader->start + length + 1, reader->end);
	/* Not only in the first line: files may have been joined. */
	if (g_str_has_prefix(*line, BYTE_ORDER_MARK))
		*line += strlen(BYTE_ORDER_MARK);
	return too_long ? LINE_TOO_LONG : LINE_READ;
}

u64 line_reader_position(const struct line_reader *reader)
{
	return reader->position * (reader->is_wide ? 2 : 1);
}
