// SPDX-License-Identifier: GPL-2.0-only
#include "base/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "base/base.h"

#define UPDATE_EVERY_US (250 * 1000)
#define LINE_SIZE 72

static struct {
	GMutex lock;
	GCond ended;
	pthread_t thread;
	pid_t owner; /* 0 if there is no thread; a forked child has none either */
	u64 began_at;
	const char *what; /* NULL tells the thread to end */
	int percent; /* negative if unknown */
	char shown[LINE_SIZE];
} progress;

/*
 * The cursor goes back to the start of the line, so that what another process
 * prints meanwhile takes the line's place. Spaces erase on every terminal.
 */
static void draw(const char *text)
{
	char line[LINE_SIZE + 1];
	int length;

	if (!strcmp(text, progress.shown))
		return;
	length = snprintf(line, sizeof(line), "%-*s\r", (int)strlen(progress.shown), text);
	if (write(STDERR_FILENO, line, length) == length)
		g_strlcpy(progress.shown, text, LINE_SIZE);
}

static bool is_background_job(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static void update(void)
{
	u64 seconds = (monotonic_ns() - progress.began_at) / NSEC_PER_SEC;
	char text[LINE_SIZE], percent[16] = "";

	if (!seconds || is_background_job())
		return;
	if (progress.percent >= 0)
		snprintf(percent, sizeof(percent), "%d%%, ", progress.percent);
	snprintf(text, sizeof(text), "%s: %s%" PRIu64 " s", progress.what, percent, seconds);
	draw(text);
}

static void *keep_drawing(void *unused)
{
	g_mutex_lock(&progress.lock);
	while (progress.what) {
		update();
		g_cond_wait_until(&progress.ended, &progress.lock,
				  g_get_monotonic_time() + UPDATE_EVERY_US);
	}
	draw("");
	g_mutex_unlock(&progress.lock);
	return NULL;
}

static bool is_running(void)
{
	return progress.owner && progress.owner == getpid();
}

void progress_begin(const char *what)
{
	sigset_t all, before;

	if (progress.owner || !isatty(STDERR_FILENO)) {
		progress_next(what);
		return;
	}
	progress.what = what;
	progress.percent = -1;
	progress.began_at = monotonic_ns();
	/* The thread must not take a signal that the caller means to wait for. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (!pthread_create(&progress.thread, NULL, keep_drawing, NULL))
		progress.owner = getpid();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_next(const char *what)
{
	if (!is_running())
		return;
	g_mutex_lock(&progress.lock);
	if (progress.what)
		progress.what = what;
	progress.percent = -1;
	g_mutex_unlock(&progress.lock);
}

void progress_set(double done)
{
	if (!is_running())
		return;
	g_mutex_lock(&progress.lock);
	progress.percent = done < 1 ? (int)(100 * done) : -1;
	g_mutex_unlock(&progress.lock);
}

void progress_hide(void)
{
	if (!is_running())
		return;
	g_mutex_lock(&progress.lock);
	draw("");
	g_mutex_unlock(&progress.lock);
}

void progress_end(void)
{
	if (!is_running())
		return;
	g_mutex_lock(&progress.lock);
	progress.what = NULL;
	g_cond_signal(&progress.ended);
	g_mutex_unlock(&progress.lock);
	pthread_join(progress.thread, NULL);
	progress.owner = 0;
}
