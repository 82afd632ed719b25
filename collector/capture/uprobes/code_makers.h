/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells from their instructions which programs could run a copy of probed code. */
#ifndef CAPTURE_UPROBES_CODE_MAKERS_H
#define CAPTURE_UPROBES_CODE_MAKERS_H

#include "capture/capture.h"
#include "symbols/image.h"

/*
 * A file that asks for executable memory, as JIT compilers and huge-page loaders
 * do: the probed one, or one that is loaded beside it. NULL if there is none.
 * harmless is a set of images that keeps the results between calls.
 */
struct image *find_code_maker(struct capture *capture, struct image *probed, GHashTable *harmless);

#endif
