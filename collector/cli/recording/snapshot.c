// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>

#include "capture/recording/output.h"
#include "capture/session/session.h"
#include "cli/recording/recording_verb.h"
#include "cli/recording/session_verb.h"

struct snapshot_options {
	const char *output;
};

static bool same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* The file is opened here, so that a session never writes where its user could not. */
static int take_snapshot(const char *name, const char *path, struct output *file)
{
	int fd = output_draft(file), err;
	struct session_reply reply;

	err = fd < 0 ? fd : session_call(name, SESSION_SNAPSHOT, fd, &reply);
	if (err)
		return err;
	if (!reply.status.flight_ns && same_file(path, reply.status.output))
		return fail(-EBUSY, "session '%s' is writing %s itself; name another file with -o",
			    name, path);
	err = output_publish(file, PREDECESSOR_OLD);
	if (err)
		return err;
	announce_trace(path, &(struct writer_totals){ reply.written.events, reply.written.lost,
						      reply.written.bytes, reply.missed_switches });
	return 0;
}

static int run_snapshot(const struct verb *verb, int argc, char **argv)
{
	static const struct option_spec specs[] = {
		OPTION('o', "output", "FILE", option_string, struct snapshot_options, output,
		       "where to write it (default wakeline.data)"),
		{},
	};
	struct snapshot_options options = { "wakeline.data" };
	const char *name = DEFAULT_SESSION;
	struct output *file = NULL;
	int err = session_verb_parse(verb, argc, argv, &name, specs, &options);

	err = err ?: output_create(options.output, UINT64_MAX, &file);
	err = err ?: take_snapshot(name, options.output, file);
	output_destroy(file);
	return err;
}

static const struct verb snapshot_verb = {
	.name = "snapshot",
	.section = VERB_SESSIONS,
	.priority = 5,
	.summary = "write what a session has so far as a complete trace",
	.examples = "  sudo wakeline snapshot --session web -o slow.data\n",
	.run = run_snapshot,
};
REGISTER_VERB(snapshot_verb);
