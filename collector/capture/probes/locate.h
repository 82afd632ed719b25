/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Guesses which files will be loaded. A probe that is there beforehand sees the
 * first call; one in a file that no chosen process loads records nothing.
 */
#ifndef CAPTURE_PROBES_LOCATE_H
#define CAPTURE_PROBES_LOCATE_H

#include "capture/capture.h"
#include "capture/probes/pattern.h"

/* Gets paths that may not exist, or not be ELF files. */
typedef void (*found_fn)(void *context, const char *path);

/* Whether it can run other programs, as sh, env, make and test drivers do. */
bool locate_is_launcher(struct image *program);
void locate_arguments(const struct command *command, bool is_script, found_fn found, void *context);
/* Those that its arguments mention, as in "cd out" or "out/test_$i". */
void locate_directories(const struct command *command, found_fn found, void *context);
void locate_launches(const struct capture *capture, found_fn found, void *context);
/* Also looks where these images would have the loader look. */
void locate_binary(const struct capture *capture, const GPtrArray *loaders,
		   const struct pattern *pattern, found_fn found, void *context);

#endif
