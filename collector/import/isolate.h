/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs an importer in a child process. Other tracers' libraries may abort,
 * crash or loop on a damaged file; what was read until then is kept.
 */
#ifndef IMPORT_ISOLATE_H
#define IMPORT_ISOLATE_H

#include "import/source.h"

/* As import_stream_open(). */
int import_stream_open_isolated(const struct import_input *input, struct stream **stream);

#endif
