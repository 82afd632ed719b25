// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading_output.h"

#include <signal.h>
#include <sys/stat.h>

static const char *volatile unfinished_file;

int reading_refuse_input(const struct reading *reading, const char *path)
{
	struct stat target, input;

	if (stat(path, &target))
		return 0;
	for (guint i = 0; i < reading->inputs->len; i++)
		if (!stat(reading->inputs->pdata[i], &input) && input.st_dev == target.st_dev &&
		    input.st_ino == target.st_ino)
			return fail(-EUSAGE, "%s is the trace itself; name another file", path);
	return 0;
}

static void remove_unfinished(int number)
{
	if (unfinished_file)
		unlink(unfinished_file);
	signal(number, SIG_DFL);
	raise(number);
}

int reading_output_open(struct new_file *file, const char *path)
{
	static const int fatal[] = { SIGINT, SIGTERM, SIGHUP };
	int err = new_file_open(file, path);

	if (err)
		return err;
	unfinished_file = file->temporary;
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (signal(fatal[i], remove_unfinished) == SIG_IGN)
			signal(fatal[i], SIG_IGN);
	/* Going over a size limit is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	return 0;
}

int reading_output_close(struct new_file *file, int err)
{
	unfinished_file = NULL;
	return new_file_close(file, err);
}

int reading_output_finish(struct new_file *file, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(file->fd, bytes + done, size - done);

		if (written < 0)
			return reading_output_close(file,
						    fail_errno("cannot write %s", file->path));
		done += written;
	}
	return reading_output_close(file, 0);
}
