// SPDX-License-Identifier: GPL-2.0-only
#include "output/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

static FILE *pager;

unsigned int terminal_columns(void)
{
	/* Remembered, because the pager replaces stdout. */
	static int columns = -1;
	struct winsize size = {};

	if (columns < 0) {
		columns = 0;
		if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
			columns = size.ws_col ? size.ws_col : 80;
	}
	return columns;
}

const char *terminal_style(enum style style)
{
	static const char *const codes[] = { "\033[0m",	 "\033[1m",  "\033[2m", "\033[31m",
					     "\033[32m", "\033[33m", "\033[34m" };
	const char *no_color = getenv("NO_COLOR");

	if (!terminal_columns() || (no_color && *no_color) || !g_strcmp0(getenv("TERM"), "dumb"))
		return "";
	return codes[style];
}

void pager_start(void)
{
	g_autofree char *less = g_find_program_in_path("less");
	const char *command = getenv("PAGER") ?: less;

	if (pager || !terminal_columns() || !command || !*command)
		return;
	/* Quit at once if it fits, pass colours, leave the text on the screen. */
	setenv("LESS", "FRX", 0);
	fflush(stdout);
	pager = popen(command, "we"); /* NOLINT(cert-env33-c): $PAGER is a shell command */
	if (pager)
		dup2(fileno(pager), STDOUT_FILENO);
}

void pager_stop(void)
{
	if (!pager)
		return;
	fflush(stdout);
	close(STDOUT_FILENO);
	pclose(pager);
	pager = NULL;
}

void terminal_progress(double done)
{
	static u64 next_update;
	static bool shown;
	u64 now = monotonic_ns();

	if (done >= 1) {
		if (shown)
			fputs("\r\033[K", stderr);
		shown = false;
		next_update = 0;
	} else if (!next_update) {
		next_update = now + NSEC_PER_SEC;
	} else if (now >= next_update && !pager && isatty(STDERR_FILENO)) {
		fprintf(stderr, "\rreading: %2.0f%%", 100 * done);
		shown = true;
		next_update = now + 100 * NSEC_PER_MSEC;
	}
}
