// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading/view.h"

#include <signal.h>

#include "base/progress.h"
#include "cli/reading.h"
#include "output/format/json.h"
#include "viewer/server.h"

struct view_options {
	u64 port;
};

static const struct option_spec specs[] = {
	OPTION(0, "port", "PORT", option_count, struct view_options, port,
	       "listen on this port of 127.0.0.1 (default: any that is free)"),
	{},
};

struct viewer_source view_source(const struct reading *reading)
{
	g_autofree char *name = g_path_get_basename(reading->inputs->pdata[0]);
	g_autofree char *title =
		reading->inputs->len > 1 ?
			g_strdup_printf("%s and %u more", name, reading->inputs->len - 1) :
			g_strdup(name);

	return (struct viewer_source){
		.title = g_intern_string(title),
		.scope = reading_scope(reading),
	};
}

/* The signal stays blocked and pending, so that every thread can see it. */
static bool told_to_stop(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static void announce(const struct reading *reading, const struct server *server)
{
	/* From here on the page shows how far reading has got. */
	progress_end();
	if (reading->json) {
		struct json *json = json_begin_answer();

		json_put_string(json, "url", server_url(server));
		json_end_answer(json);
	} else {
		puts(server_url(server));
	}
	fflush(stdout);
	remark("open that address in a browser; Ctrl-C stops the viewer");
}

static int answer(struct reading *reading, void *data)
{
	struct viewer_source source = view_source(reading);
	const struct view_options *options = data;
	struct server *server;
	struct model *model;
	sigset_t stops;
	int err, which;

	if (options->port > UINT16_MAX)
		return fail(-EUSAGE, "--port takes a number up to %u", UINT16_MAX);
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);
	source.interrupted = told_to_stop;

	model = model_create(reading->trace, &source);
	err = server_create(model, options->port, &server);
	if (!err) {
		announce(reading, server);
		err = model_load(model);
		if (!err)
			sigwait(&stops, &which);
		server_destroy(server);
	}
	model_destroy(model);
	return err;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct view_options options = {};

	return reading_run(verb, argc, argv, specs, &options, answer);
}

static const struct verb view_verb = {
	.name = "view",
	.section = VERB_ANSWERS,
	.summary = "look at the trace in a browser",
	.examples = "  wakeline view\n"
		    "  ssh -tL 8123:127.0.0.1:8123 server wakeline view --port 8123\n",
	.run = run,
};
REGISTER_VERB(view_verb);
