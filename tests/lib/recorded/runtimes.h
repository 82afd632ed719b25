/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests of language runtimes: a recording's stacks as text, and checks for any Python. */
#ifndef TESTS_RUNTIMES_H
#define TESTS_RUNTIMES_H

#include "base/base.h"
#include "helpers.h"

/*
 * The user stacks of the samples, or of the sleeps, in wakeline.data. Each is like
 * "|read|parse@app.py:12|main|", innermost first: frames that have a line say so, and the file's
 * base name. The array ends with NULL.
 */
char **recorded_stacks(bool of_sleeps);
/* How many of them match a regular expression. */
s64 count_matching(char **stacks, const char *pattern);
/* Fails the case unless some stack does. */
void require_stack(char **stacks, const char *pattern);
/* Fails it unless each function's share of the samples is within 5 points of its "NAME=NS". */
void require_shares(const char *truth, const char *const functions[]);
/* The trace's notes, a line each. */
char *recorded_notes(void);

/* Returns once it is recording the process. Closing its input ends it. option may be NULL. */
struct child *attach_recorder(pid_t pid, const char *option);

/* Records modes of workloads/runtimes/frames.py, attached before it starts; returns its output. */
char *record_python(const char *python, const char *modes);
/* These fail the case. Each needs the mode that it is named after; the sleeper, "waiting". */
void check_python_shares(const char *truth);
void check_python_sleeps(const char *truth);
void check_python_reuse(const char *truth);
void check_python_sleeper(const char *truth);
/* Records modes that end with "crowded", again if that is spoiled. also may be NULL. */
void check_python_lock(const char *python, const char *modes, void (*also)(const char *truth));

#endif
