/* SPDX-License-Identifier: GPL-2.0-only */
/* Gets the names and lines of sampled binaries ready, without letting the rings overflow. */
#ifndef CAPTURE_SAMPLES_LOADING_H
#define CAPTURE_SAMPLES_LOADING_H

#include "capture/capture.h"
#include "symbols/preload.h"

struct loading;

struct loading *loading_create(struct capture *capture);
void loading_destroy(struct loading *loading);

/* How much of the image may be asked for now. It may wait for more, while that does no harm. */
enum loaded loading_want(struct loading *loading, struct image *image);
/* A sample was in this image's own code. */
void loading_count_sample(struct loading *loading, struct image *image);
/* Changes when loading_want() may have a new answer. */
u64 loading_generation(struct loading *loading);

#endif
