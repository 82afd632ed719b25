// SPDX-License-Identifier: GPL-2.0-only
/* perf.data, through perf script: the format is perf's own, and changes with it. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "import/text.h"
#include "trace/input.h"

#define MAX_COMPLAINT 400

struct perf_source {
	struct source source;
	struct source *text;
	char *path;
	GPid pid; /* 0 once it is reaped */
	int stderr_fd;
	bool gave_any;
};

/* What perf said on stderr, as one line. */
static char *complaint(const struct perf_source *perf)
{
	char *text = g_malloc0(MAX_COMPLAINT + 1);

	if (pread(perf->stderr_fd, text, MAX_COMPLAINT, 0) < 0)
		text[0] = '\0';
	return g_strstrip(g_strdelimit(text, "\n\t", ' '));
}

static int reap(struct perf_source *perf)
{
	int status = 0;

	while (waitpid(perf->pid, &status, 0) < 0 && errno == EINTR)
		;
	perf->pid = 0;
	return status;
}

static int perf_next(struct source *source, const struct tracepoint **tp)
{
	struct perf_source *perf = container_of(source, struct perf_source, source);
	int got = perf->text->next(perf->text, tp), status;
	g_autofree char *said = NULL;

	perf->gave_any |= got > 0;
	if (got > 0 || !perf->pid)
		return got;
	status = reap(perf);
	said = complaint(perf);
	if (status || (!got && !perf->gave_any && *said))
		return fail(-EIO, "%s: perf script %s: %s", perf->path,
			    perf->gave_any ? "stopped early" : "cannot read it", said);
	if (strstr(said, "properly terminated") || strstr(said, "truncated"))
		import_damage(source->importer, "%s: %s", perf->path, said);
	return got;
}

static void perf_reject(struct source *source)
{
	struct source *text = container_of(source, struct perf_source, source)->text;

	text->reject(text);
}

static void perf_destroy(struct source *source)
{
	struct perf_source *perf = container_of(source, struct perf_source, source);

	if (perf->pid) {
		kill(perf->pid, SIGKILL);
		reap(perf);
	}
	perf->text->destroy(perf->text);
	close(perf->stderr_fd);
	g_free(perf->path);
	g_free(perf);
}

static int open_perf_source(const struct import_input *input, struct importer *importer,
			    struct source **source)
{
	const char *path = input->path;
	g_autofree char *file = g_canonicalize_filename(input_file(path), NULL);
	/* --force: perf otherwise refuses a file that belongs to someone else. */
	const char *const argv[] = {
		"perf",	       "script",	"--input", file,
		"--force",     "--header",	"--ns",	   "--show-lost-events",
		"--no-inline", "--fields=+pid", NULL
	};
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
	int stderr_fd = memfd_create("perf-stderr", MFD_CLOEXEC), out;
	g_autoptr(GError) error = NULL;
	g_autofree char *name = NULL;
	struct perf_source *perf;
	GPid pid;

	if (stderr_fd < 0)
		return fail_errno("memfd_create");
	if (!g_spawn_async_with_pipes_and_fds(NULL, argv, (const char *const *)environment,
					      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
					      NULL, -1, -1, stderr_fd, NULL, NULL, 0, &pid, NULL,
					      &out, NULL, &error)) {
		close(stderr_fd);
		return fail(-ENOENT, "%s is perf's, and is read by running perf: %s; %s", path,
			    error->message, "install it with 'apt-get install linux-perf'");
	}
	name = g_strdup_printf("%s, as 'perf script' prints it", path);
	perf = g_new0(struct perf_source, 1);
	perf->source = (struct source){ perf_next, perf_reject, perf_destroy, importer };
	perf->text = text_source_create(out, name, DIALECT_PERF, importer);
	perf->path = g_strdup(path);
	perf->pid = pid;
	perf->stderr_fd = stderr_fd;
	*source = &perf->source;
	return 0;
}

/* Either byte order. */
static bool detect_perf_data(const char *path, const u8 *head, size_t size)
{
	return size >= 8 && (!memcmp(head, "PERFILE2", 8) || !memcmp(head, "2ELIFREP", 8));
}

static int open_perf_data(const char *path, struct stream **stream)
{
	return import_stream_open(&(struct import_input){ path, "perf", open_perf_source }, stream);
}

static const struct input_format perf_data = { "perf.data", detect_perf_data, open_perf_data };
REGISTER_INPUT_FORMAT(perf_data);
