/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads an image's large parts in another thread. An image is for one thread at a time, so that
 * works on a twin, and the image then takes over whatever it has not read by itself meanwhile.
 */
#ifndef SYMBOLS_PRELOAD_H
#define SYMBOLS_PRELOAD_H

#include "symbols/image.h"

enum loaded {
	LOADED_NOTHING,
	LOADED_NAMES, /* and the unwind table */
	LOADED_LINES,
};

/* How much has yet to be read, to get that far. */
u64 image_preload_bytes(struct image *image, enum loaded wanted);
/* Whether its DWARF is compressed, in a separate debug file. */
bool image_lines_are_packed(struct image *image);

/* The same file and debug file, with nothing read. NULL on failure. */
struct image *image_open_twin(struct image *image);
/* In any thread. */
void image_preload(struct image *twin, enum loaded wanted);
/* Takes over the twin's reference too. */
void image_take_preloaded(struct image *image, struct image *twin);

#endif
