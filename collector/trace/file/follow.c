// SPDX-License-Identifier: GPL-2.0-only
#include "trace/follow.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "trace/reader.h"

#define POLL_US 50000
#define MAX_HEADER_POLLS 200

struct follow {
	struct stream stream;
	char *path;
	void (*idle)(void);
	struct stream *reader;
	int fd; /* the reader's */
	u64 time;
	bool rotated;
};

/* A writer holds a lock until its file is closed, however it ends. */
static bool is_being_written(int fd, bool if_unknown)
{
	struct flock lock = { .l_type = F_RDLCK };

	return fcntl(fd, F_OFD_GETLK, &lock) ? if_unknown : lock.l_type != F_UNLCK;
}

static bool was_replaced(const struct follow *follow)
{
	struct stat named, open;

	return !stat(follow->path, &named) && !fstat(follow->fd, &open) &&
	       (named.st_ino != open.st_ino || named.st_dev != open.st_dev);
}

static int open_current(struct follow *follow)
{
	int fd = open(follow->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd < 0)
		return fail_errno("%s", follow->path);
	/* A new file gets its header a moment after the old one has ended. */
	for (int tries = 0; tries < MAX_HEADER_POLLS && !fstat(fd, &status) && !status.st_size;
	     tries++)
		g_usleep(POLL_US);
	g_clear_pointer(&follow->reader, stream_destroy);
	follow->fd = fd;
	return reader_create_following(fd, follow->path, &follow->reader);
}

/* A file starts with a checkpoint at the time of the event before: else one was missed. */
static void note_time(struct follow *follow, const struct event *ev)
{
	if (follow->rotated && ev->time > follow->time)
		follow->stream.incomplete = true;
	follow->rotated = false;
	follow->time = MAX(follow->time, ev->time);
}

static int follow_next(struct stream *stream, struct event *ev)
{
	struct follow *follow = container_of(stream, struct follow, stream);
	bool abandoned = false;

	for (;;) {
		int got = follow->reader->ops->next(follow->reader, ev);

		stream->incomplete |= follow->reader->incomplete;
		if (got > 0)
			note_time(follow, ev);
		if (error_code(got) == -EAGAIN && abandoned) {
			stream->incomplete = true;
			return 0;
		}
		/* A finished file stays open until its successor, if any, has taken its name. */
		if (error_code(got) == -EAGAIN ||
		    (!got && is_being_written(follow->fd, false) && !was_replaced(follow))) {
			abandoned = !is_being_written(follow->fd, true);
			follow->idle();
			g_usleep(POLL_US);
			continue;
		}
		if (got || !was_replaced(follow))
			return got;
		follow->rotated = true;
		abandoned = false;
		got = open_current(follow);
		if (got)
			return got;
	}
}

static void follow_destroy(struct stream *stream)
{
	struct follow *follow = container_of(stream, struct follow, stream);

	stream_destroy(follow->reader);
	g_free(follow->path);
	g_free(follow);
}

int follow_create(const char *path, void (*idle)(void), struct stream **stream)
{
	static const struct stream_ops ops = { .next = follow_next, .destroy = follow_destroy };
	struct follow *follow = g_new0(struct follow, 1);
	int err;

	follow->stream.ops = &ops;
	follow->path = g_strdup(path);
	follow->idle = idle;
	err = open_current(follow);
	if (err) {
		follow_destroy(&follow->stream);
		return err;
	}
	*stream = &follow->stream;
	return 0;
}
