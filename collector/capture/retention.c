// SPDX-License-Identifier: GPL-2.0-only
/* What is kept of a recording: one file, files in rotation, or snapshots of its recent past. */
#include "base/units.h"
#include "capture/launches.h"
#include "capture/recording_private.h"

int retention_check(struct recording *recording)
{
	const struct recording_options *options = &recording->options;
	/* Leave room for the file that is being written. */
	u64 cap = options->max_size ? options->max_size - options->rotate_size : UINT64_MAX;
	bool rotates = options->rotate_size || options->rotate_age;
	int err = output_create(options->output, cap, &recording->file);

	recording->absolute_output = g_canonicalize_filename(options->output, NULL);
	if (err)
		return err;
	if (recording->scope.options.keep_failed && (rotates || options->flight))
		return fail(-EUSAGE, "--keep failed needs one file, not rotation or --flight");
	if (!output_is_regular(recording->file) &&
	    (rotates || recording->scope.options.keep_failed))
		return fail(-EUSAGE, "%s is not a regular file, so it can only be written once",
			    options->output);
	return 0;
}

int retention_start(struct recording *recording)
{
	const struct recording_options *options = &recording->options;
	struct writer_config config = { .fd = output_draft(recording->file) };

	if (config.fd < 0)
		return config.fd;
	/* A flight recorder has now seen that it can write when the time comes. */
	if (options->flight) {
		output_discard(recording->file);
		config = (struct writer_config){ -1, options->flight, options->flight_memory };
	}
	recording->file_started_at = recording->time;
	return writer_create(&config, &recording->writer);
}

int retention_publish(struct recording *recording)
{
	return recording->options.flight ? 0 : output_publish(recording->file, PREDECESSOR_OLD);
}

void recording_announce(const char *path, const struct writer_totals *totals)
{
	g_autofree char *quoted = g_shell_quote(path);
	bool is_default = !strcmp(path, "wakeline.data");

	if (!strpbrk(path, " \t\n'\"\\$`&|;<>()*?[]#~!{}"))
		g_strlcpy(quoted, path, strlen(quoted));
	remark("wrote %s: %" PRIu64 " events, %" PRIu64 " lost, %s; next: wakeline report%s%s",
	       path, totals->events, totals->lost, SIZE(totals->bytes), is_default ? "" : " -i ",
	       is_default ? "" : quoted);
}

static int write_snapshot(struct recording *recording)
{
	int fd = output_draft(recording->file), err;
	struct writer_totals totals;

	if (fd < 0)
		return fd;
	err = writer_snapshot(recording->writer, fd, &totals);
	if (err) {
		output_discard(recording->file);
		return fail(err, "cannot write %s: %s", recording->options.output, failure());
	}
	err = output_publish(recording->file,
			     recording->snapshots ? PREDECESSOR_NUMBERED : PREDECESSOR_OLD);
	if (err)
		return err;
	recording->snapshots++;
	recording_announce(recording->options.output, &totals);
	return 0;
}

static int rotate(struct recording *recording)
{
	int fd = output_draft(recording->file);

	recording->file_started_at = recording->time;
	if (fd < 0)
		return fd;
	return writer_rotate(recording->writer, fd) ?:
		       output_publish(recording->file, PREDECESSOR_NUMBERED);
}

void retention_tick(struct recording *recording, u64 now)
{
	const struct recording_options *options = &recording->options;

	/* A snapshot that fails costs nothing that a later one could not still save. */
	if (recording->snapshot_wanted && options->flight && write_snapshot(recording))
		remark("warning: %s", failure());
	recording->snapshot_wanted = false;

	if ((options->rotate_size &&
	     writer_totals(recording->writer).bytes >= options->rotate_size) ||
	    (options->rotate_age && now - recording->file_started_at >= options->rotate_age))
		capture_check_write(recording, rotate(recording));
}

static int finish_flight(struct recording *recording)
{
	if (recording->stop_signal || recording->snapshot_wanted || recording->command_status > 0)
		return write_snapshot(recording);
	if (!recording->snapshots)
		remark("nothing set off the flight recorder, so %s was not written",
		       recording->options.output);
	return 0;
}

int retention_finish(struct recording *recording)
{
	const char *path = recording->options.output;
	g_autofree char *earlier = output_earlier_files(recording->file);
	struct writer_totals totals;

	if (recording->options.flight)
		return finish_flight(recording);
	if (!recording->write_error)
		capture_check_write(recording, writer_finish(recording->writer));
	if (recording->write_error)
		return fail(recording->write_error,
			    "%s: %s; the recording ended early, and what was written can be read",
			    path, recording->write_failure);
	totals = writer_totals(recording->writer);
	if (recording->scope.options.keep_failed &&
	    launches_keep_failed(recording->scope.launches, recording->file, &totals))
		remark("warning: the runs that passed are still in %s: %s", path, failure());
	recording_announce(path, &totals);
	if (earlier)
		remark("those counts are of the whole recording; what came earlier is in %s",
		       earlier);
	if (totals.lost)
		remark("events were lost: 'wakeline info' says why; a larger --buffer may help");
	return 0;
}
