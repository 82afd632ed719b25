/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Drives a headless Chromium through its DevTools pipe, with real mouse and key events. An
 * exception in the page, an error on its console and a request to any other place all fail the
 * case. $CHROMIUM names the program if it is not "chromium" on PATH.
 */
#ifndef TESTS_BROWSER_H
#define TESTS_BROWSER_H

#include "helpers.h"

#define BROWSER_WIDTH 1440
#define BROWSER_HEIGHT 900

enum {
	BROWSER_CTRL = 2,
	BROWSER_SHIFT = 8
};

struct browser;

struct point {
	double x, y;
};

struct browser *browser_start(void);
void browser_stop(struct browser *browser);

/* A command of the DevTools protocol; its parameters are JSON. */
json_t *browser_call(struct browser *browser, const char *method, const char *format, ...)
	TEST_PRINTF(3);

/* Loads a page afresh, without waiting for it. */
void browser_navigate(struct browser *browser, const char *url);
/* The same, and waits until no element of it is aria-busy. So do the gestures below. */
void browser_open(struct browser *browser, const char *url);

/* The value of JavaScript, awaited. $ and $$ are querySelector() and querySelectorAll(). */
json_t *browser_eval(struct browser *browser, const char *format, ...) TEST_PRINTF(2);
void browser_wait_for(struct browser *browser, const char *format, ...) TEST_PRINTF(2);
const char *browser_text(struct browser *browser, const char *selector);

/* The middle of the element that this JavaScript gives, scrolled into view. */
struct point browser_locate(struct browser *browser, const char *format, ...) TEST_PRINTF(2);

void browser_hover(struct browser *browser, struct point at);
void browser_click_at(struct browser *browser, struct point at);
/* The second click is this many pixels to the right of the first. */
void browser_double_click(struct browser *browser, struct point at, double drift);
void browser_click(struct browser *browser, const char *selector);
/* The element of this kind that has exactly this text. */
void browser_click_text(struct browser *browser, const char *selector, const char *text);
void browser_drag(struct browser *browser, struct point from, struct point to, int modifiers);
void browser_wheel(struct browser *browser, struct point at, double pixels, int modifiers);
/* A lower-case letter, a digit, or a name such as "Enter", "Tab", "Space" or "ArrowDown". */
void browser_key(struct browser *browser, const char *key);
void browser_key_with(struct browser *browser, const char *key, int modifiers);
/* Until the next page is opened. */
void browser_resize(struct browser *browser, int width, int height);

#endif
