/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Drives a headless Firefox through Marionette, its own remote protocol. The case first moves to a
 * network namespace that has only loopback, so this needs root. $FIREFOX names the program if it
 * is not "firefox-esr" on PATH.
 */
#ifndef TESTS_FIREFOX_H
#define TESTS_FIREFOX_H

#include "helpers.h"

struct firefox;

struct firefox *firefox_start(void);
void firefox_stop(struct firefox *firefox);

/* Returns once the page has loaded, and so its modules have run. */
void firefox_open(struct firefox *firefox, const char *url);
/* The value of an expression. $ and $$ are querySelector() and querySelectorAll(). */
json_t *firefox_eval(struct firefox *firefox, const char *expression);
void firefox_click(struct firefox *firefox, const char *selector);
void firefox_type(struct firefox *firefox, const char *selector, const char *text);

#endif
